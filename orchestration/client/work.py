"""Submitting work, and asking for an exception to its gate."""

import tempfile
from argparse import Namespace
from typing import Any

from orchestration.git.compare import raw_changes
from orchestration.git.workspace import Workspace
from orchestration.rules.errors import BadInput, Problem
from orchestration.rules.globs import split_patterns
from orchestration.rules.words import count, short, some

from . import screens
from .api import Api, Document
from .console import PASSED, complain, read_text, say
from .cycles import report, wait_for_runs
from .lookup import cycle_here, cycle_id
from .requests import after_asking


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
    # Only a snapshot needs more of the brief than its branch.
    pinned = api.call("get_brief", id=cycle_id(api, args)) if args.id or args.uncommitted else cycle_here(api, here)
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
    branch = pinned["branch"]
    tip = here.branches(branch).get(branch)
    work: dict[str, Any] = {"tip": tip}
    if tip is None and not args.commit and here.commit_id(f"refs/remotes/origin/{branch}"):
        raise BadInput(
            f"Cycle {pinned['id']} is on {branch}, which is not checked out here. Run `git switch {branch}`."
        )
    if tip is None and not args.commit and (current := here.current_branch()):
        work = {"tip": here.resolve("HEAD"), "branch": current}  # The cycle's own branch was never made.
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
