"""Commands that hand commits to the server: submit, exception and gate."""

import os
import sys
import tempfile
from argparse import Namespace
from typing import Any

from orchestration.formats.status import status_text
from orchestration.git.compare import raw_changes
from orchestration.git.workspace import Workspace
from orchestration.rules.errors import BadInput, Problem, Refused
from orchestration.rules.globs import split_patterns
from orchestration.rules.words import count, short, some

from . import screens
from .api import Api
from .console import EXIT_CODES, PASSED, complain, read_text, say
from .cycles import Document, after_asking, cycle_id, report, wait_for_runs


def call_with_commit(api: Api, here: Workspace, operation: str, **arguments: Any) -> Document:
    """If the server cannot reach the commit, send it."""
    try:
        return dict(api.call(operation, **arguments))
    except Problem as problem:
        if problem.code != "commit_unreachable" or not here.common_dir or not here.commit_id(arguments["commit"]):
            raise
        with tempfile.TemporaryFile() as bundle:
            here.write_bundle(arguments["commit"], problem.data["have"], bundle)
            api.call("upload_bundle", upload=bundle)
    return dict(api.call(operation, **arguments))


def submit(args: Namespace) -> int:
    api, here = Api.connected(), Workspace(".")
    if args.all and not args.uncommitted:
        raise BadInput("--all goes with --uncommitted.")
    pictures = screens.named_files(args.screenshot)
    pinned = api.call("get_brief", id=cycle_id(api, args))
    # Outside a repository, the server looks the name up in the project's.
    work = pin(here.required(), pinned, args) if here.common_dir or args.uncommitted else {"commit": args.commit or ""}
    cycle = call_with_commit(
        api,
        here,
        "submit",
        id=pinned["id"],
        summary=args.summary,
        exit_code=args.exit_code,
        fixed=args.fixed,
        report=read_text(args.report) if args.report else "",
        **work,
    )
    if pictures:
        screens.send(api, cycle["id"], pictures)
        cycle = api.call("get_cycle", id=cycle["id"]) | {"news": cycle["news"]}
    if args.wait:
        return wait_for_runs(api, cycle, args)
    lines = [f"submitted {short(cycle['head'])} for cycle {cycle['id']}", *(f"news: {news}" for news in cycle["news"])]
    say(args, cycle, "\n".join([*lines, f"next: `cyclegate wait {cycle['id']}`"]))
    return PASSED


def pin(here: Workspace, pinned: Document, args: Namespace) -> dict[str, Any]:
    branch, current = pinned["branch"], here.current_branch()
    tip = here.branches(branch).get(branch)
    work: dict[str, Any] = {"tip": tip}
    if tip is None and not args.commit and here.commit_id(f"refs/remotes/origin/{branch}"):
        raise BadInput(
            f"Cycle {pinned['id']} is on {branch}, which is not checked out here. Run `git switch {branch}`."
        )
    if tip is None and current and not args.commit:  # The cycle's branch was never made, so the work is on this one.
        work = {"tip": here.resolve("HEAD"), "branch": current}
    if args.uncommitted:
        commit, left_out = here.snapshot(pinned["brief"]["title"], None if args.all else pinned["already_dirty"])
        if left_out:
            complain(
                f"note: left out what was already dirty when the cycle opened: {some(left_out, 5)}. --all includes it."
            )
        earlier = set() if args.all else set(pinned["already_dirty"]) - set(left_out)
        if mixed := earlier and sorted(earlier & {file.path for file in raw_changes(here, "HEAD", commit).values()}):
            complain(f"warning: this includes edits from before the cycle opened, in {some(mixed, 5)}.")
        return work | {"commit": commit}
    commit = here.resolve(args.commit) if args.commit else tip or here.resolve("HEAD")
    dirty = here.uncommitted() if commit == here.commit_id("HEAD") else []
    if dirty:
        complain(
            f"warning: {count(len(dirty), 'uncommitted file')} not submitted: {some(dirty, 5)}. "
            "Commit, or use --uncommitted."
        )
    return work | {"commit": commit, "uncommitted": dirty[:100]}


def exception(args: Namespace) -> int:
    api = Api.connected()
    widen = split_patterns(args.widen or "")
    cycle = api.call("ask_exception", id=cycle_id(api, args), reason=args.reason, waive=args.waive, widen=widen)
    if cycle["request"]:
        return after_asking(api, api.call("get_request", id=cycle["request"]), args)
    report(args, cycle)
    return PASSED


def gate(args: Namespace) -> int:
    api, here = Api.connected(), Workspace(".")
    if args.hook:
        return max([_rule(api, here, args, new, old) for old, new in _pushes(api)], default=PASSED)
    commit, since = (here.resolve(name) if name and here.common_dir else name for name in (args.revision, args.since))
    return _rule(api, here, args, commit, since)


def _rule(api: Api, here: Workspace, args: Namespace, commit: str, since: str | None) -> int:
    ruling = call_with_commit(api, here, "gate", commit=commit, since=since)
    say(args, ruling, ruling["reason"] + (f"\n{status_text(ruling['cycle'])}" if ruling["cycle"] else ""))
    return EXIT_CODES[ruling["state"]]


def _pushes(api: Api) -> list[tuple[str, str]]:
    """The old and new tip of each push to the target. Both kinds of hook get one line for each ref."""
    lines = [line.split() for line in sys.stdin if line.strip()]
    if any(len(fields) not in (3, 4) for fields in lines):
        raise BadInput("--hook reads what git gives a pre-push or pre-receive hook. Use `cyclegate gate REV` by hand.")
    updates = [(fields[3], fields[1], fields[2]) if len(fields) == 4 else tuple(fields) for fields in lines]
    # An installed hook names the target, so that a push to any other branch needs no server.
    target = os.environ.get("CYCLEGATE_TARGET") or api.call("list_projects")["items"][0]["target_branch"]
    pushes = [(old, new) for old, new, ref in updates if ref == f"refs/heads/{target}"]
    if any(not new.strip("0") for _, new in pushes):
        raise Refused(f"This push would delete {target}.")
    return pushes
