"""The dispatch ledger, `.dispatch/ledger.jsonl`: one JSON object a line, only ever appended to."""

import json
import sys
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, NamedTuple

from orchestration.rules.failures import ACTIONS, CLOSED, DISPATCHED, PROTOCOL, STATUSES, may_follow
from orchestration.rules.words import one_line

Entry = dict[str, Any]
# In the order in which they are written.
KEYS = {
    "append": (
        *("seq", "ts", "event", "task_id", "lane", "model"),
        *("brief_sha256", "params_sha256", "output_path", "status", "note"),
    ),
    "mark": ("seq", "ts", "event", "task_id", "status", "note"),
}


class Remark(NamedTuple):
    line: int
    message: str
    text: str = ""  # the start of a corrupt line


@dataclass
class RecordedTask:
    task_id: str
    status: str = ""
    lane: str | None = None
    model: str | None = None
    last_ts: str | None = None
    note: str | None = None
    appended: bool = False
    flags: list[Remark] = field(default_factory=list)  # its irregular transitions

    @property
    def hint(self) -> str:
        return ACTIONS.get(self.status, "")


@dataclass
class Ledger:
    entries: list[Entry]
    tasks: dict[str, RecordedTask]  # by id, sorted
    corrupt: list[Remark]

    @property
    def flags(self) -> list[Remark]:
        return sorted(flag for task in self.tasks.values() for flag in task.flags)

    @property
    def next_seq(self) -> float:
        following = max([0, *(entry["seq"] for entry in self.entries)]) + 1
        return int(following) if following == int(following) else following


def read_ledger(content: bytes) -> Ledger:
    """Any order of statuses is read. What is irregular is flagged, and what is no entry is set aside."""
    numbered, corrupt = [], []
    for number, line in enumerate(content.decode("utf-8-sig", "replace").split("\n"), start=1):
        if not line.strip():
            continue
        try:
            numbered.append((number, _entry(line)))
        except ValueError as error:
            corrupt.append(Remark(number, str(error), one_line(line[:400], 120)))
    histories = defaultdict(list)
    for number, entry in sorted(numbered, key=lambda pair: pair[1]["seq"]):  # Stable, so the later line wins a tie.
        histories[entry["task_id"]].append((number, entry))
    tasks = {task_id: _task(task_id, histories[task_id]) for task_id in sorted(histories)}
    return Ledger([entry for _, entry in numbered], tasks, corrupt)


def _not_json(constant: str) -> None:
    raise ValueError(constant)


DECODER = json.JSONDecoder(parse_constant=_not_json)


def _entry(line: str) -> Entry:
    try:
        entry = DECODER.decode(line)
    except (ValueError, RecursionError):
        raise ValueError("it is not JSON") from None
    if not isinstance(entry, dict):
        raise ValueError("it is not an object")
    if entry.get("event") not in tuple(KEYS):
        raise ValueError("its event is neither append nor mark")
    if type(entry.get("seq")) not in (int, float) or abs(entry["seq"]) > sys.float_info.max:
        raise ValueError("its seq is not a number")
    for key in ("task_id", "status"):
        if not isinstance(entry.get(key), str):
            raise ValueError(f"its {key} is not a string")
    return entry


def _text(entry: Entry, key: str) -> str | None:
    return value if isinstance(value := entry.get(key), str) else None


def _task(task_id: str, history: list[tuple[int, Entry]]) -> RecordedTask:
    task, retried = RecordedTask(task_id), False
    for place, (number, entry) in enumerate(history):
        old, new = task.status if place else None, entry["status"]
        if fault := _irregularity(old, entry, retried=retried):
            task.flags.append(Remark(number, f"{one_line(task_id, 80)} {fault}"))
        retried |= (old, new) == (PROTOCOL, DISPATCHED)
        task.status, task.last_ts, task.note = new, _text(entry, "ts"), _text(entry, "note")
        if entry["event"] == "append":
            task.appended, task.lane, task.model = True, _text(entry, "lane"), _text(entry, "model")
    return task


def _irregularity(old: str | None, entry: Entry, *, retried: bool) -> str:
    new = entry["status"]
    if new not in STATUSES:
        return f"has the unknown status {one_line(new, 40)!r}"
    if old is None:
        return "" if (entry["event"], new) == ("append", DISPATCHED) else f"is {new} without having been dispatched"
    if may_follow(old, new, retried=retried):
        return ""
    if (old, new) == (PROTOCOL, DISPATCHED):
        return "is dispatched again after a second protocol failure"
    return f"goes from {one_line(old, 40)} to {new}"


def timestamp(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def numbered(ledger: Ledger, drafts: Iterable[Mapping[str, Any]]) -> list[Entry]:
    """The drafts as the ledger's next entries: each with its `seq`, and with exactly its event's keys."""
    first = ledger.next_seq
    return [
        {key: draft.get(key) for key in KEYS[draft["event"]]} | {"seq": first + place}
        for place, draft in enumerate(drafts)
    ]


def entry_line(entry: Entry) -> bytes:
    # Half a surrogate pair comes out as a \u escape, as it does in JavaScript.
    return json.dumps(entry, ensure_ascii=False, separators=(",", ":")).encode(errors="backslashreplace") + b"\n"


def not_yet_in(ledger: Ledger, drafts: Iterable[Entry]) -> list[Entry]:
    """An entry is known by its task, time, event and status, since each file gives it another `seq`."""

    def identity(entry: Entry) -> tuple[str | None, ...]:
        return tuple(_text(entry, key) for key in ("task_id", "ts", "event", "status"))

    present, missing = Counter(map(identity, ledger.entries)), []
    for draft in drafts:
        present[identity(draft)] -= 1
        if present[identity(draft)] < 0:
            missing.append(draft)
    return missing


def open_item(task_id: str, lane: str | None, status: str, last_ts: str | None) -> dict[str, Any]:
    hint = {"hint": ACTIONS[status]} if status in ACTIONS else {}
    return {"task_id": task_id, "lane": lane, "status": status, "last_ts": last_ts, **hint}


def summary(statuses: Mapping[str, int], unverified: list[dict[str, Any]], corrupt_lines: int = 0) -> dict[str, Any]:
    """The answer to "what is not verified yet", from a file and from the server alike."""
    return {
        "statuses": dict(statuses),
        "total": sum(statuses.values()),
        "open": sorted(unverified, key=lambda item: item["task_id"]),
        "all_verified": not unverified,
        "corrupt_lines": corrupt_lines,
    }


def file_summary(ledger: Ledger) -> dict[str, Any]:
    tasks = ledger.tasks.values()
    unverified = [open_item(t.task_id, t.lane, t.status, t.last_ts) for t in tasks if t.status not in CLOSED]
    return summary(Counter(task.status for task in tasks), unverified, len(ledger.corrupt)) | {
        "corrupt": [remark._asdict() for remark in ledger.corrupt],
        "flags": [{"line": flag.line, "message": flag.message} for flag in ledger.flags],
    }
