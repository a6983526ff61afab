"""`cyclegate record`: keeping a record on disk and on the server the same, and waiting for its answers."""

import os
from argparse import Namespace
from pathlib import Path

from orchestration.formats.brief_file import read_brief
from orchestration.formats.status import decision_text
from orchestration.formats.text import visible_line
from orchestration.formats.workflow import layout
from orchestration.formats.workflow.record import cleaned
from orchestration.git.workspace import FOLDER, Workspace
from orchestration.rules.errors import BadInput, Refused
from orchestration.rules.words import count

from .api import Api, Document
from .console import FAILED, PASSED, WAITING, complain, listed, read_text, say, writing
from .lookup import open_cycle_here
from .waiting import poll
from .workflow_files import File, below_root, find, read_file, summary_line


def push(args: Namespace) -> int:
    api, found = Api.connected(), [file for path in args.paths or [str(_top())] for file in find(path)]
    for file in found:
        if file.unreadable:
            complain(visible_line(f"error: cannot read {file.file}. {file.unreadable}"))
    if not (files := [file for file in found if not file.unreadable]):
        raise BadInput(f"There is no record to send. They are .md files in {layout.ROOT}/<kind>/<app>/.")
    if (args.wait or args.append) and len(files) > 1:
        raise BadInput("Only one record can be waited for. Name it.")
    sent = _send(api, files, _cycle(api, args, guess=len(files) == 1))
    if args.wait or args.append:
        return _wait(api, files[0].file, sent["items"][0], args)
    say(args, sent, "\n".join(line for record in sent["items"] for line in _describe(record)))
    return FAILED if len(files) < len(found) or any(record["errors"] for record in sent["items"]) else PASSED


def push_text(path: str, text: str, cycle: str) -> str:
    """For a tool that is given the record, and not its file."""
    if not text.strip():
        raise BadInput("The server does not have your file. Give the record's `text`.")
    api = Api.connected()
    files = [{"path": _path(Path(path)), "text": text}]
    sent = api.call("push_workflows", files=files, cycle=cycle or open_cycle_here(api))
    return "\n".join(_describe(sent["items"][0]))


def wait(args: Namespace) -> int:
    api, file = Api.connected(), Path(args.path)
    if _is_here(file):
        _send(api, list(find(args.path)), None)
    return _wait(api, file, api.call("get_workflow", path=_path(file)), args)


def append(args: Namespace) -> int:
    api, file, phase = Api.connected(), Path(args.path), read_brief(read_text(args.file), "The phase")
    cycle = _cycle(api, args, guess=True)
    if _is_here(file):
        _send(api, list(find(args.path)), cycle)
    elif isinstance(context := phase.setdefault("context", {}), dict) and phase.get("phase") in ("plan", "start"):
        context.setdefault("Source", "the agent's checkout" if FOLDER.get() is None else str(_top()))
    if stray := next((key for key in ("name", "upload", "project") if key in phase), None):
        raise BadInput(f"A phase has no field `{stray}`. CONTEXT fields go under `context`.")
    record = api.call("append_phase", None, **phase | {"path": _path(file), "cycle": cycle})
    _write(file, record["text"])
    if args.wait or args.append:
        return _wait(api, file, record, args)
    say(args, record, "\n".join(_describe(record)))
    return PASSED


def pull(args: Namespace) -> int:
    file = Path(args.path)
    record = Api.connected().call("get_workflow", path=_path(file))
    say(args, record, f"wrote {file}" if _write(file, record["text"]) else f"{file} is up to date.")
    return PASSED


def list_records(args: Namespace) -> int:
    api, words = Api.connected(), " ".join(args.words)
    if args.table:
        found = api.call("list_open_rows", table=args.table, q=words)
        lines = [
            visible_line(f"{row['path']}:{row['line']}: {row['text']} ({row['detail']})") for row in found["items"]
        ]
    else:
        found = api.call("list_workflows", q=words)
        lines = [summary_line(record) for record in found["items"]]
    say(args, found, listed(lines, found["count"], "Narrow it with a word.") or "Nothing matches.")
    return PASSED


def _is_here(file: Path) -> bool:
    return FOLDER.get() is not None and file.exists()


def _top() -> Path:
    here = Workspace(".")
    return here.location("--show-toplevel") if here.common_dir else Path.cwd()


def _path(file: Path) -> str:
    # For a remote caller, the server's own folders and links must play no part.
    if not (path := below_root(file if FOLDER.get() else Path(os.devnull, os.path.normpath(f"/{file}").lstrip("/")))):
        raise BadInput(f"{file} is not in {layout.ROOT}/. A record's path is {layout.ROOT}/<kind>/<app>/<name>.md.")
    return path


def _cycle(api: Api, args: Namespace, *, guess: bool) -> str | None:
    if args.cycle or not guess:
        return str(args.cycle) if args.cycle else None
    return open_cycle_here(api)


def _send(api: Api, files: list[File], cycle: str | None) -> Document:
    if broken := next((file for file in files if file.unreadable), None):
        raise BadInput(f"Cannot read {broken.file}. {broken.unreadable}")
    sent = [{"path": file.path or _path(file.file), "text": file.text} for file in files]
    return dict(api.call("push_workflows", files=sent, cycle=cycle))


def _write(file: Path, text: str) -> bool:
    """Only what is new is added, with the file's own line ends, so that no old phase is reformatted."""
    if FOLDER.get() is None:  # The caller is on another machine, and writes it there.
        complain(f"Save this as {file}:\n\n{text}")
        return True
    old, unreadable = read_file(file) if file.exists() else ("", "")
    had = cleaned(old)
    if unreadable or not text.startswith(had.rstrip()):
        raise Refused(f"{file} has text that the server lacks, so it was left alone. Send it: `cyclegate record push`.")
    if not (new := text[len(had) if text.startswith(had) else len(had.rstrip()) :]).strip():
        return False
    with writing(file):
        file.parent.mkdir(parents=True, exist_ok=True)
        with file.open(
            "a", encoding="utf-8", newline=next((end for end in ("\r\n", "\n", "\r") if end in old), "\n")
        ) as stream:
            stream.write(new)
    return True


def _in_state(record: Document, state: str) -> list[Document]:
    return [question for question in record["questions"] if question["state"] == state]


def _problems(record: Document) -> list[str]:
    return [
        visible_line(f"  {p['severity']}, line {p['line']}: {p['message']}. Fix: {p['fix']}")
        for p in record["problems"]
    ]


def _describe(record: Document) -> list[str]:
    lines, path = [summary_line(record), *_problems(record)], visible_line(record["path"])
    if waiting := _in_state(record, "open"):
        lines.append(f"  {count(len(waiting), 'question')} in the operator's queue")
    if _in_state(record, "recorded"):
        lines.append(f"  its questions are not in the queue; to ask them: `cyclegate record push {path}`")
    elif record["questions"]:
        lines.append(f"next: `cyclegate record wait {path} --append`")
    return lines


def _wait(api: Api, file: Path, record: Document, args: Namespace) -> int:
    asked = record["hash"], len(record["questions"])
    record = poll(
        record,
        lambda now: not _in_state(now, "open") or now["hash"] != asked[0],
        lambda now, wait: api.call("get_workflow", path=now["path"], wait=wait),
        args.timeout,
    )
    if (record["hash"], len(record["questions"])) != asked:
        raise Refused(f"{record['path']} changed during the wait. Pull it, and read its last phase.", code="moved")
    if _in_state(record, "open"):
        say(args, record, "\n".join(_describe(record)))
        return WAITING
    questions, answered = record["questions"], _in_state(record, "answered")
    lines = [*_problems(record), *(f"{q['question']}\n{decision_text(q['decision'])}\n" for q in answered)]
    unproven = "" if questions else _unproven(record)
    if not record["answer"]:
        lines.append("Its questions were withdrawn." if questions else unproven or "Its last phase asks no question.")
    elif args.append:
        after = api.call("append_answers", path=record["path"])
        _write(file, after["text"])
        record = after | {"questions": questions, "answer": record["answer"]}
        lines.append(f"appended {after['tables'][-1]['title']} to {file}")
    else:
        lines += [f"Append this phase to {file}, or run this again with --append:\n", record["answer"]]
    say(args, record, "\n".join(lines))
    approved = sum(q["decision"]["outcome"] == "approve" for q in answered)
    return PASSED if approved == len(questions) and not unproven else FAILED


def _unproven(record: Document) -> str:
    """Writing `Approved revision` takes the questions out of the queue, and that must not read as a yes."""
    last = record["approvals"][-1] if record["approvals"] else None
    if last and last["state"] != "approved" and last["phase"] == len(record["phases"]) - 1:
        return visible_line(f"It says that {last['revision']} is approved, and nobody approved this text here.")
    return ""
