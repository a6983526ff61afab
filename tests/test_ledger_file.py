import json
import os
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise, product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orchestration.formats import ledger_file
from orchestration.formats.ledger import entry_line, file_summary, numbered, read_ledger
from orchestration.rules import failures
from orchestration.rules.errors import BadInput
from orchestration.rules.globs import Globs
from orchestration.rules.narrowing import Scope, all_within, is_narrower


def line(seq, status, task_id="a", event="mark", **more):
    return json.dumps({"seq": seq, "event": event, "task_id": task_id, "status": status, **more}).encode() + b"\n"


def history(*statuses):
    events = ["append" if status == "dispatched" else "mark" for status in statuses]
    return read_ledger(b"".join(line(seq, status, event=events[seq]) for seq, status in enumerate(statuses)))


def test_the_highest_seq_is_current_and_the_later_line_wins_a_tie():
    ledger = read_ledger(
        line(1, "dispatched", event="append", lane="old")
        + line(9, "verified")
        + line(9, "paused")
        + line(2.5, "dispatched", event="append", lane="new")
    )
    assert file_summary(ledger)["open"] == [{"task_id": "a", "lane": "new", "status": "paused", "last_ts": None}]
    assert ledger.next_seq == 10


@pytest.mark.parametrize(
    "corrupt",
    [
        *(b'{"seq":1,', b"[]", b"null", b"\xff\xfe", b"[" * 100_000),
        *(line(seq, "verified") for seq in ("7", True, None, float("nan"))),
        *(line(7, None), line(7, "verified", task_id=7), line(7, "verified", event=["mark"])),
    ],
    ids=lambda content: repr(content[:40]),
)
def test_a_corrupt_line_is_counted_and_changes_nothing(corrupt):
    ledger = read_ledger(b"\n" + corrupt.rstrip() + b"\r\n" + line(1, "dispatched", event="append"))
    assert [remark.line for remark in ledger.corrupt] == [2]
    assert (ledger.tasks["a"].status, ledger.next_seq) == ("dispatched", 2)


@pytest.mark.parametrize(
    ("statuses", "flagged"),
    [
        ("dispatched succeeded verified completed voided", []),
        ("dispatched failed-transport dispatched failed-transport succeeded failed-protocol dispatched", []),
        ("dispatched failed-protocol dispatched failed-protocol failed-definition", []),
        ("dispatched failed-protocol dispatched failed-protocol dispatched", [5]),
        ("dispatched verified succeeded", [2, 3]),
        ("dispatched failed-definition dispatched", [3]),
        ("verified", [1]),
    ],
)
def test_irregular_transitions_are_flagged(statuses, flagged):
    assert [flag.line for flag in history(*statuses.split()).flags] == flagged


def test_every_route_is_made_of_regular_steps():
    for old, new, retried in product(failures.STATUSES, failures.STATUSES, (False, True)):
        if (steps := failures.route(old, new, retried=retried)) is not None:
            assert [old, *steps][-1] == new
            assert all(failures.may_follow(*step, retried=retried) for step in pairwise([old, *steps]))
    assert failures.route("failed-protocol", "succeeded", retried=True) is None


TEXT = st.text(st.characters(), max_size=8)
DRAFTS = st.fixed_dictionaries(
    {
        "event": st.sampled_from(["append", "mark"]),
        "task_id": st.sampled_from(["a", "b", "é\n\u2028", "\udc80"]),
        "status": st.sampled_from([*failures.STATUSES, "paused"]),
        "lane": TEXT,
        "note": TEXT,
    }
)


@given(st.lists(DRAFTS, max_size=12), st.lists(st.binary(max_size=6), max_size=3), st.randoms())
def test_what_is_written_is_read_back_in_any_order_and_among_rubbish(drafts, rubbish, rng):
    lines = [entry_line(entry) for entry in numbered(read_ledger(b""), drafts)]
    lines += [b"!" + junk.replace(b"\n", b"") + b"\n" for junk in rubbish]
    rng.shuffle(lines)
    found = file_summary(read_ledger(b"".join(lines)))
    last = {draft["task_id"]: draft["status"] for draft in drafts}
    lanes = {draft["task_id"]: draft["lane"] for draft in drafts if draft["event"] == "append"}
    expected = [(key, last[key], lanes.get(key)) for key in sorted(last) if last[key] not in failures.CLOSED]
    assert [(item["task_id"], item["status"], item["lane"]) for item in found["open"]] == expected
    assert (found["total"], found["all_verified"], found["corrupt_lines"]) == (len(last), not expected, len(rubbish))


def add(path, task_id="a"):
    return ledger_file.extend(path, lambda _: [{"event": "append", "task_id": task_id, "status": "dispatched"}])


def test_writers_at_the_same_time_never_share_a_seq(tmp_path):
    path = tmp_path / ledger_file.USUAL_PLACE
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda number: add(path, str(number)), range(80)))
    assert [entry["seq"] for entry in ledger_file.load(path).entries] == list(range(1, 81))


def test_only_the_ledgers_own_folder_is_ignored(tmp_path):
    add(tmp_path / "ledger.jsonl")
    assert not (tmp_path / ".gitignore").exists()
    add(tmp_path / ledger_file.USUAL_PLACE)
    ignore = tmp_path / ".dispatch/.gitignore"
    assert ignore.read_text() == "*\n"
    ignore.write_text("mine\n")
    add(tmp_path / ledger_file.USUAL_PLACE)
    assert ignore.read_text() == "mine\n"


def test_links_and_pipes_are_refused(tmp_path):
    add(real := tmp_path / "real/ledger.jsonl")
    (tmp_path / "folder").symlink_to(real.parent)
    (tmp_path / "file").symlink_to(real)
    os.mkfifo(tmp_path / "pipe")
    for name, cause in (("folder/ledger.jsonl", "a link"), ("file", "a link"), ("pipe", "not a plain file")):
        for use in (ledger_file.load, add):
            with pytest.raises(BadInput, match=cause):
                use(tmp_path / name)
    assert len(ledger_file.load(real).entries) == 1


PATTERNS = st.lists(st.sampled_from(["a", "b", "/", "*", "**", "**/", "?"]), min_size=1, max_size=4).map("".join)
PATHS = ["".join(letters) for size in range(1, 6) for letters in product("ab/", repeat=size)]


@given(PATTERNS, st.lists(PATTERNS, min_size=5, max_size=5))
def test_a_pattern_is_called_contained_only_if_it_is(inner, others):
    paths = list(filter(Globs([inner]).covers, PATHS))
    for outer in [*others, "**"]:
        if all_within([inner], [outer]):
            assert all(map(Globs([outer]).covers, paths))
    assert all_within([inner], ["**"])


@pytest.mark.parametrize(
    ("new", "narrower"),
    [
        (Scope(["src/up/**/*.py"], [], ["1", "2"]), True),
        (Scope(["src/**", "**/*.md"], ["src/key.py", "src/db/**"], ["1", "2"]), True),
        (Scope(["src/**", "**/*.md"], ["src/key.py"], ["1"]), True),
        (Scope(["**/*.md", "src/**", "src/a.py"], ["src/key.py", "other.py"], ["1", "2"]), False),
        (Scope(["src/**"], [], ["1", "2"]), False),
        (Scope(["src/a.py", "lib/a.py"], [], ["1"]), False),
        (Scope(["src/a.py"], [], ["1", "3"]), False),
    ],
)
def test_narrower_means_less_and_nothing_new(new, narrower):
    assert is_narrower(new, Scope(["src/**", "**/*.md"], ["src/key.py"], ["1", "2"])) == narrower
