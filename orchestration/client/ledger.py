"""`cyclegate ledger`: what is not verified yet, and the ledger's file."""

import hashlib
import os
from argparse import Namespace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from orchestration.formats import ledger_file
from orchestration.formats.ledger import Entry, Ledger, file_summary, not_yet_in, timestamp
from orchestration.formats.text import visible_line
from orchestration.git.workspace import Workspace
from orchestration.rules.errors import BadInput
from orchestration.rules.failures import ACTIONS, DISPATCHED
from orchestration.rules.words import count, one_line, some

from .api import Api
from .console import PASSED, complain, reading, say

MOST_WARNINGS = 20


def status(args: Namespace) -> int:
    if args.ledger is None and (api := _server()):
        found = api.call("ledger_status")
        lines = ["from the server", *_summary_lines(found), *_server_lines(found)]
        if os.path.lexists(path := _path(args)):
            lines.append(f"There is a ledger file too: `cyclegate ledger status --ledger {path}`")
    else:
        ledger = ledger_file.load(path := _path(args))
        _warn([*_corrupt(ledger), *(f"line {flag.line}: {flag.message}" for flag in ledger.flags)])
        found = file_summary(ledger) | {"source": "file"}
        lines = [f"from {path} (recorded, not proven)", *_summary_lines(found)]
    say(args, found, "\n".join(map(visible_line, lines)))
    return PASSED


def append(args: Namespace) -> int:
    if empty := next((name for name in ("task_id", "lane", "model") if not getattr(args, name).strip()), None):
        raise BadInput(f"--{empty.replace('_', '-')} is empty. Give it a value.")
    draft = {
        "event": "append",
        "lane": args.lane,
        "model": args.model,
        "brief_sha256": _sha256(args.brief_file),
        "params_sha256": _sha256(args.params_file),
        "output_path": args.output_file,
        "status": DISPATCHED,
    }
    return _write(args, draft)


def mark(args: Namespace) -> int:
    return _write(args, {"event": "mark", "status": args.status})


def export(args: Namespace) -> int:
    api, path, entries = Api.connected(), _path(args), list[Entry]()
    while page := api.call("ledger_entries", offset=len(entries), limit=1_000)["items"]:
        entries += page
    written, ledger = ledger_file.extend(path, lambda ledger: not_yet_in(ledger, entries))
    _warn(_corrupt(ledger))
    text = f"added {count(len(written), 'line')} to {path}" if written else f"{path} is up to date."
    say(args, {"ledger": str(path), "added": len(written)}, text)
    return PASSED


def _write(args: Namespace, draft: Entry) -> int:
    appending, name = draft["event"] == "append", one_line(args.task_id, 80)
    warnings: list[str] = []
    flags = 0

    def drafts(ledger: Ledger) -> list[Entry]:
        nonlocal flags
        task = ledger.tasks.get(args.task_id)
        if not appending and not (task and task.appended):
            raise BadInput(f"The ledger has no task {name!r}. Check the id, or append the task first.")
        if appending and task:
            warnings.append(f"the id {name} is in the ledger already, so this reopens that task")
        flags = len(task.flags) if task else 0
        return [draft | {"ts": timestamp(datetime.now(UTC)), "task_id": args.task_id, "note": args.note}]

    (entry,), ledger = ledger_file.extend(_path(args), drafts, create=appending)
    _warn([*warnings, *(flag.message for flag in ledger.tasks[args.task_id].flags[flags:]), *_corrupt(ledger)])
    action = f"\nnext: {ACTIONS[entry['status']]}" if entry["status"] in ACTIONS else ""
    say(args, entry, f"{name}: {entry['status']} (seq {entry['seq']}){action}")
    return PASSED


def _server() -> Api | None:
    try:
        return Api.connected()
    except BadInput as problem:
        if problem.code != "not_connected":
            raise
        return None


def _path(args: Namespace) -> Path:
    if args.ledger is not None:
        return Path(os.path.realpath(args.ledger))  # A link that the caller names is the caller's choice.
    here = Workspace(".")
    at_hand = os.path.lexists(ledger_file.USUAL_PLACE) or here.common_dir is None
    return (Path() if at_hand else here.location("--show-toplevel")) / ledger_file.USUAL_PLACE


def _sha256(name: str | None) -> str | None:
    if name is None:
        return None
    with reading(name), open(name, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _corrupt(ledger: Ledger) -> list[str]:
    return [f"line {remark.line} is corrupt and was skipped: {remark.message}" for remark in ledger.corrupt]


def _warn(warnings: list[str]) -> None:
    for warning in warnings[:MOST_WARNINGS]:
        complain(f"warning: {visible_line(warning)}")
    if len(warnings) > MOST_WARNINGS:
        complain(f"warning: and {len(warnings) - MOST_WARNINGS:,} more")


def _summary_lines(found: dict[str, Any]) -> list[str]:
    tally = ", ".join(f"{number:,} {status}" for status, number in found["statuses"].items())
    lines = [f"{count(found['total'], 'task')}: {tally}" if tally else "no tasks"]
    if found["corrupt_lines"]:
        lines.append(f"{count(found['corrupt_lines'], 'corrupt line')} skipped, so this may be incomplete")
    lines.append(f"not verified yet: {len(found['open']):,}" if found["open"] else "no task is open")
    width = min(40, max((len(item["task_id"]) for item in found["open"]), default=0))
    for item in found["open"]:
        lines.append(f"  {item['task_id']:<{width}}  {item['status']:<17}  lane {item['lane'] or '?'}")
        lines += [f"    {label}: {item[key]}" for key, label in (("note", "note"), ("hint", "next")) if item.get(key)]
    return lines


def _server_lines(found: dict[str, Any]) -> list[str]:
    lines = [f"warning: {flag['message']}" for flag in found["flags"]]
    if cycles := found["cycles_without_a_task"]:
        lines.append(f"not accepted yet, and without an open task: cycle {some(cycles, 20)}")
    return lines
