"""Reading what agents print."""

import io
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from orchestration.client.agent_process import Tail
from orchestration.formats.masking import Masker, secrets_of
from orchestration.formats.runner_prompts import last_object
from orchestration.formats.runner_settings import Prices
from orchestration.formats.streams import Claude, Codex
from orchestration.rules.errors import BadInput
from orchestration.rules.runner import LINE_KINDS, Usage

WORDS = (
    "type subtype message content item usage model text result error assistant user system init tool_use tool_result"
)
WORDS += " item.completed turn.completed turn.failed input_tokens modelUsage total_cost_usd command_execution success"
words = st.sampled_from(WORDS.split())
values = st.recursive(
    words | st.none() | st.integers() | st.floats(),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(words, inner, max_size=4),
    max_leaves=8,
)


def read(stream, *events):
    lines = [line for number, event in enumerate(events, 1) for line in stream.read(number, json.dumps(event))]
    return stream, lines


def said(text, id="m1", model="model-a", parent=None, **usage):
    message = {"id": id, "model": model, "content": [{"type": "text", "text": text}], "usage": usage}
    return {"type": "assistant", "message": message, "parent_tool_use_id": parent}


def result(subtype="success", **more):
    return {"type": "result", "subtype": subtype, **more}


INIT = {"type": "system", "subtype": "init", "model": "model-a[1m]"}


def test_claude_s_totals_are_never_summed_and_a_subagent_s_model_is_no_substitution():
    stream, _ = read(Claude(), INIT, said("a", input_tokens=10), said("b", input_tokens=10, output_tokens=5))
    read(stream, said("c", id="m2", model="model-small", parent="toolu_1", input_tokens=7, cache_read_input_tokens=90))
    assert stream.usage == Usage(model="model-a[1m]", input_tokens=17, cached_tokens=90, output_tokens=5)
    models = {"model-a": {"inputTokens": 20, "cacheCreationInputTokens": 4}, "model-small": {"outputTokens": 9}}
    read(
        stream, result(total_cost_usd=0.1), result(result="Done", total_cost_usd=0.3, modelUsage=models), {"type": "x"}
    )
    assert (stream.ending, stream.answer, stream.usage.cost, stream.usage.input_tokens) == (
        "delivered",
        "Done",
        0.3,
        24,
    )
    assert read(stream, said("d", model="model-b"))[0].usage.substituted


@pytest.mark.parametrize(
    ("last", "ending"),
    [
        (result(is_error=True, result="Invalid API key"), "provider"),
        (result("error_max_budget_usd", errors=["Reached the budget"]), "budget"),
        (result("error_max_turns"), "overrun"),
        (result("error_of_the_future", total_cost_usd=0), "crashed"),
    ],
)
def test_a_failed_result_is_classified_and_unpriced(last, ending):
    stream, _ = read(Claude(), last)
    assert (stream.ending, stream.usage.cost) == (ending, None) and stream.note


def test_a_faulty_figure_does_not_cost_the_answer():
    stream, (line,) = read(Claude(), result(result="Done", total_cost_usd=-1))
    assert (stream.ending, stream.answer, line.kind) == ("delivered", "Done", "malformed")
    assert "total_cost_usd: Input should be greater than or equal to 0" in line.text


def test_codex_reconnects_and_reports_neither_model_nor_price():
    answer = {"type": "item.completed", "item": {"type": "agent_message", "text": "Done"}}
    end = {
        "type": "turn.completed",
        "usage": {"input_tokens": 3_000, "cached_input_tokens": 2_000, "output_tokens": 500},
    }
    stream, _ = read(Codex(), {"type": "error", "message": "Reconnecting... 1/5"}, answer, end)
    assert (stream.ending, stream.note, stream.answer) == ("delivered", "", "Done")
    assert stream.usage == Usage(input_tokens=1_000, cached_tokens=2_000, output_tokens=500)
    prices = Prices(input=2, cached=0.5, output=10)
    assert (prices.of(stream.usage), prices.of(Usage())) == (0.008, None)


@settings(max_examples=60)
@given(
    st.sampled_from([Claude, Codex]), st.lists(st.tuples(words, st.dictionaries(words, values, max_size=4)), max_size=3)
)
def test_no_event_breaks_a_reader_or_its_totals(reader, events):
    stream, lines = read(reader(), *(fields | {"type": kind} for kind, fields in events))
    assert all(line.kind in LINE_KINDS for line in lines)
    assert Usage.model_validate(stream.usage.model_dump()) == stream.usage


@settings(max_examples=40)
@given(st.lists(st.text("aé{", max_size=8), min_size=1, max_size=5), st.integers(1, 9))
def test_lines_are_the_same_however_they_arrive(lines, step):
    content, file = "\r\n".join([*lines, "last"]).encode(), io.BytesIO()
    tail, found = Tail(file), []
    for start in range(0, len(content), step):
        file.write(content[start : start + step]), file.seek(start)
        found += tail.lines(final=False)
    assert [*found, *tail.lines(final=True)] == [*lines, "last"]


def test_the_last_json_object_is_found_among_prose():
    assert last_object('See:\n{"a": 1}\nThen:\n```json\n{"b": [\n{"c": 2}]}\n```\nBye') == (
        'See:\n{"a": 1}\nThen:\n\nBye',
        {"b": [{"c": 2}]},
    )
    assert last_object("It has {braces}.") == ("It has {braces}.", None)
    with pytest.raises(BadInput, match="line 2"):
        last_object('{"approve": true}\n{"approve": fals')


def test_secrets_are_masked_by_name_and_by_shape():
    environment = {"MY_KEY": "first\nsecond-line", "GIT_AUTHOR_NAME": "Some Author", "DB": "postgres://u:hunter22@h/d"}
    mask = Masker(secrets_of(environment | {"SSH_AUTH_SOCK": "/run/agent.sock", "MAX_TOKENS": "10000000"}))
    kept = "Some Author /run/agent.sock 10000000 task-with-a-very-long-name-indeed"
    assert mask(f"second-line hunter22 sk-{'x' * 30} {kept}") == f"*** *** *** {kept}"
