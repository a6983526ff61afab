"""Messages, `state/output.md` and triggers, as agents really write them."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from orchestration.formats import messages
from orchestration.formats.inbox import closing_record, read_output
from orchestration.formats.text import require_storable
from orchestration.rules.errors import BadInput
from orchestration.rules.inbox import Trigger, checked, same_agent, trigger

NOW = datetime(2030, 1, 1, tzinfo=UTC)


def triage(text):
    return checked(read_output(text, "m1", "alice").triage).model_dump(exclude_defaults=True)


def actions(*lines, body=""):
    return "---\nid: m1\n" + "\n".join(lines) + f"\n---\n{body}"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            closing_record("do", "Easy.", "review", "") + "\n\nFine.\n\nTo: you",
            {"skill": "review", "reply": "Fine.\n\nTo: you"},
        ),
        (
            "# Reply\n\nFine.\n\n```\nVerb: Do\nRationale: Easy\n  enough.\n```",
            {"rationale": "Easy enough.", "reply": "# Reply\n\nFine."},
        ),
        (
            "- **Verb:** DELETE\n- **Rationale:** Old.\n\nSee 12.",
            {"verb": "delete", "rationale": "Old.", "note": "See 12."},
        ),
        (
            closing_record("defer", "No key.", "", "After the next sync"),
            {"blocker": "No key.", "until": "After the next sync"},
        ),
        (
            closing_record("delegate", "Hers.", "", "Forward to eve for review"),
            {"to": "eve", "context": "Forward to eve for review"},
        ),
        (
            "Verb: Delegate to operator\nRationale: It costs.\nGround: Money\n\nBuy it?",
            {"ground": "money", "context": "Buy it?"},
        ),
        (actions("ack: m1", "reply: m1|Yes | no"), {"verb": "do", "rationale": "Yes | no", "reply": "Yes | no"}),
        (actions("done: m1", body="Fixed in 3f9c."), {"verb": "do", "next_step": "Fixed in 3f9c.", "reply": None}),
        (actions("defer: m1|2031-01-01", "rationale: No key."), {"verb": "defer", "until": "2031-01-01"}),
        (actions("delegate: m1|eve", body="She owns it."), {"to": "eve", "context": "She owns it."}),
        (
            actions("delete: m1|Spam", "surface: Odd mail"),
            {"sends": [{"to": "operator", "subject": "Odd mail", "body": "Odd mail"}]},
        ),
        (
            actions("reply: m1|Sure", "send: alice|Sure|a|b"),
            {"reply": None, "sends": [{"to": "alice", "subject": "Sure", "body": "a|b"}]},
        ),
    ],
)
def test_both_shapes_of_output_are_read(text, expected):
    for saved in (text, "\ufeff" + text.replace("\n", "\r\n"), f"\n\n{text}\n\n"):
        assert {name: triage(saved).get(name) for name in expected} == expected


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("Interesting, noted.", "The verb is missing"),
        ("Verb: Do | Delete | Defer | Delegate\nRationale: x", "are 4 verbs"),
        ("Verb: Do\nRationale: x\n\nVerb: Defer\nRationale: y", "Do and defer are 2 verbs"),
        ("Verb: Delete\nRationale: Noted.", "needs a rationale"),
        (closing_record("do", "Easy.", "", ""), "needs a reply"),
        (closing_record("defer", "Busy.", "", "later"), "what brings it back"),
        ("Verb: Delegate\nRationale: Not mine.", "the new recipient (to); and context"),
        ("Verb: Do\nRationale: Easy.\nUntil: 3d\n\nYes", "belongs to defer"),
        (actions("ack: m1"), "only notes"),
        (actions("done: m1", "delete: m1", body="Why"), "2 verbs"),
        (actions("delete: m1", "reply: m1|Bye"), "Delete sends no reply"),
        (actions("done: m0", body="Why"), "the message in hand is m1"),
    ],
)
def test_verb_drift_is_refused_by_name(text, why):
    with pytest.raises(BadInput) as refusal:
        triage(text)
    assert why in refusal.value.message


def test_fail_gives_the_message_back():
    assert read_output(actions("fail: m1|No network"), "m1", "alice").failed == "No network"


def test_triggers_are_found_inside_sentences():
    assert {
        text: trigger(text, NOW)
        for text in ("when cycle 7a lands", "Request #4", "in 2 days", "after next cn sync", "pull request 47 merges")
    } == {
        "when cycle 7a lands": Trigger(cycle="7a"),
        "Request #4": Trigger(request=4),
        "in 2 days": Trigger(at=NOW + timedelta(days=2)),
        "after next cn sync": Trigger(sync=True),
        "pull request 47 merges": Trigger(),
    }
    assert trigger("2030-01-02T09:00+07:00", NOW).at == datetime(2030, 1, 2, 2, tzinfo=UTC)
    for text in ("2029-12-31", "2030-13-45"):
        with pytest.raises(BadInput):
            trigger(text, NOW)


def test_an_agent_is_known_by_its_short_name_but_not_under_another_owner():
    assert same_agent("Sigma", "acme/cn-sigma") and not same_agent("other/cn-sigma", "acme/cn-sigma")


WORDS = st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0\r"), max_size=30)
PIECES = ["---\n", "to:", "from:", "id:", "ts:", "Verb:", "send:", "\n  - agent:", "\n", " ", "[", "{", '"', "|", "*a"]
PIECES += ["\\0", "\\ud800", "\\UFFFFFFFF", "\0", "do", "m1", "0001-01-01T00:00+09:00", "? "]


@settings(max_examples=60)
@given(WORDS.map(lambda text: " ".join(text.split())).filter(bool), WORDS.map(str.strip))
def test_what_is_written_is_read_back_in_every_form(subject, body):
    post = messages.Post("1@alice", "alice", ("bob",), subject, body, NOW, thread=subject, reply_to=subject)
    files, dialogue = messages.write_packet(post, "topic"), messages.write_dialogue(post)
    assert messages.read_packet("refs/cn/msg/alice/1@alice", files[messages.ENVELOPE], files[messages.PAYLOAD]) == post
    assert messages.read_message(messages.write_message(post)) == post
    assert messages.read_message(dialogue).fingerprint == post.fingerprint
    assert yaml.safe_load(dialogue.split("\n---\n")[0])["subject"] == subject


@settings(max_examples=150)
@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join))
def test_any_header_is_read_as_storable_text_or_refused(header):
    text = f"---\n{header}\n---\nText"
    require_storable(vars(messages.read_message(text)) | {"date": None}, "It")
    with suppress(BadInput):
        require_storable(triage(text), "It")
