"""`cyclegate init`: set up the agents' clients in this repository, or take that out again."""

import difflib
import os
import shutil
import sys
from argparse import Namespace
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from orchestration.formats.client_files import File, Judge, claude_files, codex_files
from orchestration.formats.guides import guide_text
from orchestration.formats.text import visible
from orchestration.git.workspace import Workspace
from orchestration.rules.errors import BadInput, Refused

from .api import Api
from .connections import connections_file, credentials, note, read_note, save_connection, saved_connections
from .console import PASSED, say, write, writing
from .setup import keep_connection
from .tools.spelling import respelt

CLIENTS = {"claude": claude_files, "codex": codex_files}


class Change(NamedTuple):
    file: File
    old: str
    new: str

    @property
    def verb(self) -> str:
        return "keep" if self.old == self.new else "delete" if not self.new else "change" if self.old else "create"

    def diff(self) -> str:
        lines = difflib.unified_diff(self.old.splitlines(), self.new.splitlines(), lineterm="", n=0)
        return "\n".join(line for line in list(lines)[2:] if not line.startswith("@@"))


def program() -> str:
    return "cyclegate" if shutil.which("cyclegate") else str(Path(sys.executable).with_name("cyclegate"))


def files_of(client: str, command: str) -> list[File]:
    judges = [
        Judge(
            "reviewer",
            "Reviews a Cyclegate cycle whose checks have passed. Give it only the cycle's id.",
            respelt(guide_text("reviewer")),
            ("Read", "Grep", "Glob"),
        ),
        Judge(
            "visual_judge",
            "Judges the screenshots of a Cyclegate cycle. Give it only the cycle's id.",
            guide_text("visual_judge_tools"),
            (),
        ),
    ]
    return CLIENTS[client](command, guide_text("agent"), judges)


def present_text(top: Path, name: str) -> str:
    file = (top / name).resolve()
    if not file.is_relative_to(top) or ".git" in file.relative_to(top).parts:
        raise Refused(
            f"{name} leads through a link to {file}, so nothing was written. Remove the link, or use --client."
        )
    try:
        return file.read_bytes().decode()
    except FileNotFoundError:
        return ""
    except (OSError, UnicodeDecodeError) as error:
        raise BadInput(f"Cannot read {name} ({error}). Mend it, and try again. Nothing was written.") from None


def init(args: Namespace) -> int:
    here = Workspace(".").required()
    top, folder = here.location("--show-toplevel").resolve(), str(here.common_dir)
    api = None if args.undo else _server(args)
    # What was there before the first run, so that undoing can give back each untouched file byte for byte.
    before = read_note("init", str(top)) or {"files": {}, "connection": saved_connections().get(folder)}
    files = [file for client in dict.fromkeys(args.client or CLIENTS) for file in files_of(client, program())]
    changes = [_change(file, present_text(top, file.path), before["files"], args.undo) for file in files]
    due = [change for change in changes if change.old != change.new]
    forgetting = args.undo and not args.client and before["connection"] != saved_connections().get(folder)
    summary: dict[str, Any] = {
        "files": [{"path": c.file.path, "action": c.verb, "diff": c.diff()} for c in changes],
        "written": not args.dry_run,
    }
    if not args.json:
        write(visible(_preview(due, args.dry_run)))
        if api or forgetting:
            write(f"{'save' if api else 'forget':<7} the tokens in {connections_file()}, outside the repository\n")
    if args.dry_run:
        say(args, summary, "Nothing was written.\nnext: the same without --dry-run")
        return PASSED
    if due and not args.yes and not args.json and sys.stdin.isatty():
        write("Go ahead? [Y/n] ")
        if sys.stdin.readline().lower() not in ("\n", "y\n", "yes\n"):
            raise Refused("Nothing was written.")
    if api:
        api = keep_connection(here, api)
    elif forgetting:
        save_connection(folder, before["connection"])
    _write(top, due, before, args.undo)
    if args.undo and not args.client:
        note(None, "init", str(top))
    say(args, summary, "\n".join(_after_init(api, folder, due) if api else _after_undo(due, forgetting)))
    return PASSED


def _server(args: Namespace) -> Api:
    if args.url and not args.code:
        raise BadInput("Give the code too: copy the whole line from “Connect an agent” on the project's page.")
    return Api(args.url, args.code) if args.url else Api.connected()


def _change(file: File, old: str, earlier: dict[str, list[str]], undo: bool) -> Change:
    original, written = earlier.get(file.path, ("", None))
    return Change(file, old, original if undo and old == written else file.applied(old, not undo))


def _preview(due: list[Change], whole: bool) -> str:
    lines = []
    for change in due:
        lines.append(f"{change.verb:<7} {change.file.path}: {change.file.purpose}")
        if whole or (change.verb == "change" and not change.file.prose):
            lines += [f"    {line}" for line in change.diff().splitlines()]
    return "".join(f"{line}\n" for line in lines) or "No file needs a change.\n"


def _write(top: Path, due: list[Change], before: dict[str, Any], undo: bool) -> None:
    for change in due:
        path, file = change.file.path, (top / change.file.path).resolve()
        original, written = before["files"].pop(path, (None, None))
        if not undo:
            without_ours = original if change.old == written else change.file.applied(change.old, False)
            before["files"][path] = [without_ours, change.new]
        with writing(path, "Mend that, and run `cyclegate init`."):
            if change.new:
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(change.new.encode())
            else:
                file.unlink()
                with suppress(OSError):  # It stops at the first folder that holds anything.
                    os.removedirs(file.parent)
    note(before, "init", str(top))


def _after_init(api: Api, folder: str, due: list[Change]) -> list[str]:
    lines = [f"connected to {api.call('get_caller')['project']} at {api.url}"]
    if not credentials(folder, "reviewer"):
        lines.append(
            "note: the reviewer has no token yet. The line from “Connect an agent” on the project's page brings it."
        )
    if due and program() != "cyclegate":
        lines.append(f"note: cyclegate is not on PATH, so the files name {program()}, which other machines lack.")
    if any(change.file.path == ".codex/hooks.json" for change in due):
        lines.append(
            "note: Codex loads all this once you trust the project, and runs the hooks once you trust them in /hooks."
        )
    if names := " ".join(dict.fromkeys(change.file.path.split("/")[0] for change in due)):
        lines.append(f"note: commit what changed in {names} now, or it counts as the next cycle's change.")
    return [*lines, "next: `cyclegate doctor`, then start a new session of your agent"]


def _after_undo(due: list[Change], forgot: bool) -> list[str]:
    lines = ["Undone." if due or forgot else "There was nothing to undo."]
    return lines + ["next: revoke the tokens on the project's page"] * forgot
