"""Tools for opening a cycle, changing its brief, and handing it out."""

from typing import Annotated, Literal

from pydantic import Field

from orchestration.rules.roles import READERS

from ..console import Inline
from .base import EMPTY, Cycle, Picture, run, tool

Boundary = Annotated[str, Field(description="Globs of the files that may change, such as src/upload/**,tests/**")]
Issue = Annotated[str, Field(description="What is wanted, and how to tell that it is done.")]
More = Annotated[
    str,
    Field(
        description="Any other keys of the brief, as YAML or JSON: plan, forbidden, verify, contract {axis: value}, "
        "checklist [{text, severity, command}], workstreams [{name, boundary}], interface."
    ),
]
Role = Literal["coordinator", "writer", "reviewer"]


@tool("coordinator", name="open", local=("checkout",))
def open_cycle(
    title: str = "",
    boundary: Boundary = "",
    issue: Issue = "",
    full: Annotated[bool, Field(description="A person approves the plan first. For data or security.")] = False,
    brief: More = "",
    from_issue: Annotated[str, Field(description="A GitHub issue to take the title and text from.")] = "",
    after: Annotated[tuple[str, ...], Field(description="Cycles that this builds on.")] = (),
    branch: Annotated[str, Field(description="Default: cycle/ID.")] = "",
    adopt: Annotated[str, Field(description="Instead, put this cycle that .cdd/ records under the gate.")] = "",
    checkout: Annotated[
        Literal["", "switch", "worktree"], Field(description="Make the branch: here, or in a checkout of its own.")
    ] = "",
) -> str:
    """Open a cycle before you change files. Give the narrowest boundary that holds the work, its tests and docs."""
    if adopt:
        return run("adopt", id=adopt, title=title, boundary=boundary and [boundary])
    draft = {"title": title, "boundary": boundary and [boundary], "issue": issue, "file": Inline(brief), "full": full}
    where = {"branch": branch, "switch": checkout == "switch", "worktree": EMPTY if checkout == "worktree" else None}
    return run("open", from_issue=from_issue, after=list(after), **draft, **where)


@tool("coordinator", "contract_owner", "reviewer")
def revise(
    cycle: Cycle = "",
    boundary: Boundary = "",
    issue: Issue = "",
    brief: More = "",
    pin: Annotated[str, Field(description="An unpinned axis, to fill from the project's conventions.")] = "",
    reason: Annotated[str, Field(description="Why a pinned row changes.")] = "",
    affects: Annotated[str, Field(description="What that affects.")] = "",
) -> str:
    """Change a cycle's brief, which a person then approves. A contract owner can only pin, and a reviewer can only
    write the checklist."""
    why = {"id": cycle, "reason": reason, "affects": affects}
    filled = run("pin", axis=pin, convention=True, **why) if pin else ""
    if filled and not (boundary or issue or brief):
        return filled
    return run("revise", boundary=boundary and [boundary], issue=issue, file=Inline(brief), **why)


@tool(*READERS, verbatim=True)
def prompt(
    cycle: Cycle = "",
    role: Role = "writer",
    model: Annotated[str, Field(description="The model that it is sent to.")] = "",
    only: Annotated[str, Field(description="The part of the job that is wanted.")] = "",
) -> list[str | Picture]:
    """Dispatch a role: get the prompt to hand to its agent, unchanged."""
    text = run("prompt", id=cycle, role=role, model=model, only=only)
    return [text, f"next: give the text above to the {role}, unchanged, then `wait`"]


@tool("coordinator", then="`status`")
def outcome(
    cycle: Cycle = "",
    role: Role = "writer",
    failed: Annotated[
        Literal["", "transport", "protocol", "definition"], Field(description="definition voids the work on it.")
    ] = "",
    note: Annotated[str, Field(description="What happened. A failure needs one.")] = "",
    answered_by: Annotated[str, Field(description="The model that really answered.")] = "",
) -> str:
    """Report how a dispatch failed, or which model answered it."""
    return run("outcome", id=cycle, role=role, failed=failed, note=note, answered_by=answered_by)
