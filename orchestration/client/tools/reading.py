"""Tools that change nothing."""

from typing import Annotated, Literal

from pydantic import Field

from orchestration.formats.guides import guide_text
from orchestration.rules.roles import READERS

from ..api import Api
from ..lookup import cycles_on_this_branch
from .base import WAIT_SECONDS, Cycle, Timeout, run, tool

PAGE = 24_000  # characters; clients cut a result at 25,000 tokens
GUIDED = ("coordinator", "writer", "reviewer", "visual_judge")


@tool(*READERS, reads=True, then="`status(cycle=ID)` shows a gate; a coordinator starts new work with `open`")
def status(
    cycle: Cycle = "",
    search: Annotated[str, Field(description="List the cycles with these words, at any stage. * lists all.")] = "",
) -> str:
    """A cycle's gate: each requirement, and who acts next. Without a cycle here, the open ones. Start with this."""
    if not search and (cycle or cycles_on_this_branch(Api.connected())[1]):
        return run("status", id=cycle)
    return paged(run("list", words=search.strip("*").split(), stage="all" if search else None), 0)


@tool(*READERS, reads=True, then="`status`")
def wait(
    cycle: Cycle = "",
    request: Annotated[int, Field(description="Wait for the answer to this request instead.")] = 0,
    timeout: Timeout = WAIT_SECONDS,
) -> str:
    """Wait for the operator's answer, or for anything else that makes it your turn. On "pending", call it again."""
    return run("wait", id=cycle, request=request or None, timeout=timeout)


@tool(*READERS, reads=True, verbatim=True)
def read(
    what: Literal[
        "brief",
        "issue",
        "rows",
        "diff",
        "log",
        "findings",
        "self-check",
        "receipt",
        "runner log",
        "requests",
        "ledger",
        "guide",
    ],
    cycle: Cycle = "",
    offset: Annotated[int | None, Field(ge=0, description="Where to go on from, in a long text.")] = None,
) -> str:
    """Read what a cycle is held to (brief, issue, the contract's rows), its judged change (diff), the output of its
    checks (log; the end comes first), its findings, self-check or receipt, or what people were asked and answered
    (requests). Also the project's unverified dispatches (ledger), and your role's guide."""
    if what == "guide":
        roles = Api.connected().call("get_caller")["roles"]
        text = "\n".join(guide_text(role) for role in roles if role in GUIDED) or guide_text("agent")
    elif what == "requests":
        text = run(what, cycle=cycle, state="all" if cycle else None)
    else:
        text = run("ledger status") if what == "ledger" else run(what.replace("issue", "issue view"), id=cycle)
    start = offset if offset is not None else max(len(text) - PAGE, 0) if what.endswith("log") else 0
    more = f"`read` with offset={start + PAGE} for the rest" if start + PAGE < len(text) else "`status` says who acts"
    return f"{paged(text, start)}\nnext: {more}"


def paged(text: str, start: int) -> str:
    page = text[start : start + PAGE]
    return page if page == text else f"{page}\n(characters {start} to {start + len(page)} of {len(text)})"
