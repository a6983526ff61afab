"""No text makes a reader crash, or give what a database cannot hold. TEST_FUZZ_ROUNDS and TEST_FUZZ_SEED try more."""

import json
import os
import random

import pytest
from pydantic_core import to_json

from orchestration.formats import prose
from orchestration.formats.report import claimed_exits
from orchestration.formats.text import normalized
from orchestration.rules.errors import Problem
from orchestration.rules.globs import Globs
from orchestration.rules.overlap import example

from .support.mutations import mutated
from .support.packages import envelope
from .support.readers import READERS

ROUNDS, SEED = int(os.environ.get("TEST_FUZZ_ROUNDS", "40")), os.environ.get("TEST_FUZZ_SEED", "")


def outcome(name, text):
    """What is read, as JSON, or else the refusal."""
    try:
        found = READERS[name][0](text)
    except Problem as problem:
        found = problem.message
    except Exception as error:
        error.add_note(f"{name} was given {text!r}")
        raise
    stored = to_json(found, fallback=vars).decode()  # This fails on half a surrogate pair.
    assert "\0" in text or "\\u0000" not in stored.replace("\\\\", ""), text
    return stored


@pytest.mark.parametrize("name", READERS)
def test_a_damaged_sample_is_read_or_refused(name):
    (read, samples), chance = READERS[name], random.Random(name + SEED)
    for sample in samples:
        read(sample)
    for _ in range(ROUNDS):
        outcome(name, mutated(chance, samples))


def case(name, text, said):
    return pytest.param(name, text, said, id=f"{name}: {said}")


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        case("brief_file", r'title: "\U7fffffff"', "out of range"),
        case("brief_file", r'title: "\UFFFFFFFF"', "an escape"),
        case("brief_file", "title: " + "[" * 30 + "]" * 30, "nested more than 20 deep"),
        case("cdd_request", r'note: "\UFFFFFFFF"', "out of range"),
        case("cdd_request", r'note: "a\0\ud800"', "a\ufffd\ufffd"),
        case("cdd_review", "# Review\r## Round 1\rVerdict: APPROVED\r", "approved"),
        case("cdd_scaffold", '---\ntitle: "a\\u0000\\ud800"\n---\n', "a\ufffd\ufffd"),
        case("inbox_output", "---\n" + "send: eve|Look\n" * 101 + "---\n", "at most 100 messages"),
        case("ledger_file", '{"event": "mark", "task_id": "a", "status": "", "seq": ' + "9" * 4_300 + "}", r"seq\":1,"),
        case("target_result", json.dumps(envelope(summary="thread\xa0id:\xa00123456789abcdef")), "[thread id]"),
        case("command", "make -C=", "Makefile"),
        case("command", "python -m " * 2_000, "python.py"),
        case("package.json", "[" * 2_000, "nested too deeply"),
        case("package.json", r'{"dependencies": {"a\u0000": "1"}, "bin": {"\ud800": ""}}', "cannot be shown"),
        case("pyproject.toml", "a = " + "[" * 2_000, "nested too deeply"),
        case("Cargo.toml", "a." * 60 + "a = 1", "nested too deeply"),
        case("older/setup.py", "-" * 10_000 + "1", "cannot be parsed"),
        case("old/setup.cfg", "[a]\n" + "b\n" * 60_000, "over 100,000 characters"),
    ],
)
def test_what_once_crashed_or_misled_a_reader(name, text, said):
    assert said in outcome(name, text)


def test_what_once_took_a_reader_quadratic_time():
    """Nothing is timed. Read as they once were, these would take a minute or more each."""
    assert "Hers." in outcome("inbox_output", f"Verb: Delegate to eve\nRationale: Hers.\nContext: {'!' * 200_000}a")
    assert normalized("NFC", "x" + "\u0301\u0316" * 200_000).count("\u0316") == 200_000
    assert "cannot be parsed" in outcome("old/setup.cfg", f"[a]\nb{' ' * 90_000}c")
    assert example("**/" * 600 + "a" * 600) == "a" * 600
    assert "hides the failure" in outcome("command", f"a{'&&' * 10_000} || true")
    assert '"F1"' in outcome("cdd_review", f"## Round 1\n### F1 ({'a' * 300_000}\n" + "b\n" * 10_000)


def test_little_text_never_becomes_much():
    assert prose.render(f"[a]: https://example.org/{'a' * 100}\n\n[a] [a]").count("example.org") == 1
    assert prose.render("|a" * 200 + "\n" + "|-" * 200 + "\n" + "a\n" * 200).count("<td") < 2_000
    assert claimed_exits(f"## Verified\n- `{'a' * 3_000}` exit 0, exit 0") == []
    paths = [f"src/part_{number}/main.py" for number in range(500)]
    globs = Globs(paths)
    assert globs.covers(paths[7]) and len(globs.unused()) == 499
    assert sum(bool(each._steps) for own in globs._by_name.values() for each in own) == 1
