"""Tools for doing the work, and for ending it."""

import re
from argparse import Namespace
from typing import Annotated, Any, Literal

from pydantic import Field

from orchestration.formats.status import status_text
from orchestration.git.workspace import FOLDER
from orchestration.rules.errors import BadInput
from orchestration.rules.roles import READERS

from ..api import Api
from ..console import Inline
from ..lookup import cycle_id
from ..waiting import wait_until
from .base import WAIT_SECONDS, Cycle, Timeout, run, tool


@tool("writer", local=("uncommitted", "directory"), then="`wait`")
def submit(
    cycle: Cycle = "",
    summary: Annotated[str, Field(description="What you did. It is shown as your claim.")] = "",
    exit_code: Annotated[int | None, Field(description="What the verification command gave when you ran it.")] = None,
    report: Annotated[
        str, Field(description="For the full path: Markdown with Conclusion, Findings, Verified, Not covered, Skipped.")
    ] = "",
    fixed: Annotated[tuple[int, ...], Field(description="The findings that this repairs.")] = (),
    commit: Annotated[str, Field(description="Its id. On stdio, by default the tip of the cycle's branch.")] = "",
    uncommitted: Annotated[bool, Field(description="Submit the working tree as it is.")] = False,
    directory: Annotated[str, Field(description="Your worktree, if the session started elsewhere.")] = "",
    timeout: Timeout = WAIT_SECONDS,
) -> str:
    """Offer committed work as done. The server runs the checks itself, and this returns the gate when they end."""
    if FOLDER.get() is None and not re.fullmatch("[0-9a-f]{7,64}", commit):
        # A branch's name could mean other work each time, and a retry could not be told from a new submission.
        raise BadInput("Over HTTP, give the `commit` as `git rev-parse HEAD` prints it, once the server can fetch it.")
    if directory:
        FOLDER.set(directory)
    claims = {"summary": summary, "exit_code": exit_code, "report": Inline(report), "fixed": list(fixed)}
    return run("submit", id=cycle, commit=commit, uncommitted=uncommitted, wait=True, timeout=timeout, **claims)


@tool(*READERS, then="go on as the operator said")
def ask(
    question: str,
    options: Annotated[tuple[str, ...], Field(description="Possible answers, your recommendation first.")] = (),
    axis: Annotated[str, Field(description="For an unpinned or unworkable contract row. The answer pins it.")] = "",
    to: Annotated[Literal["operator", "coordinator"], Field(description="For a contract owner.")] = "operator",
    cycle: Cycle = "",
    timeout: Timeout = WAIT_SECONDS,
) -> str:
    """Put a question in the operator's queue, and wait for the answer. Ask everything at once."""
    asking = {"question": question, "option": list(options), "id": cycle, "wait": True, "timeout": timeout}
    return run("escalate", axis=axis, to=to, **asking) if axis else run("ask", **asking)


@tool("writer", then="go on as the operator said")
def exception(
    cycle: Cycle = "",
    *,
    reason: str,
    widen: Annotated[str, Field(description="Globs to add to the boundary, separated by commas.")] = "",
    waive: Annotated[str, Field(description="The key of a requirement that fails.")] = "",
    timeout: Timeout = WAIT_SECONDS,
) -> str:
    """Ask the operator for a wider boundary or for a waiver. Only a person can grant either."""
    return run("exception", id=cycle, reason=reason, widen=widen, waive=waive, wait=True, timeout=timeout)


@tool("writer", "coordinator", then="`status`")
def act(
    what: Literal[
        "land", "rerun", "stop", "switch", "export", "hold", "cancel", "runner start", "runner stop", "runner pause"
    ],
    cycle: Cycle = "",
    reason: Annotated[str, Field(description="For hold and cancel.")] = "",
    timeout: Timeout = WAIT_SECONDS,
) -> str:
    """land: put accepted work on the target branch. rerun, stop: repeat or cancel the checks. switch: check out the
    cycle's branch. export: write its .cdd records. For a coordinator: hold or cancel it, hand it to the runner, stop
    its agents, or pause all of the project's."""
    if what in ("land", "rerun"):  # Once the first has ended, a second is meant.
        api, args = Api.connected(), Namespace(id=cycle)
        api.fixed_key = ""
        if what == "rerun" and (now := api.call("get_cycle", id=cycle_id(api, args)))["running"]:
            return status_text(wait_until(api, now, lambda later: not later["running"], timeout))
    options: dict[str, dict[str, Any]] = {
        "land": {"id": cycle, "timeout": timeout},
        "rerun": {"id": cycle, "timeout": timeout, "wait": True},
        "hold": {"id": cycle, "reason": reason},
        "cancel": {"id": cycle, "reason": reason},
        "runner pause": {},
    }
    return run(what, **options.get(what, {"id": cycle}))
