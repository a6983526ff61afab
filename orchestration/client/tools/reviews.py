"""Tools for reviewing, and for answering findings."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from orchestration.rules.findings import Severity

from .base import Cycle, run, tool


class Finding(BaseModel, extra="forbid"):
    place: str = Field(description="FILE:LINE or FILE:FIRST-LAST")
    severity: Severity = Field(description="P0 and P1 block.")
    text: str = Field(description="What you observed.")
    uncertain: bool = False


ByNumber = Annotated[dict[int, str] | None, Field(description="Checklist items by number, each with what you saw.")]


@tool("reviewer", then="tell whoever asked for the review your verdict; the writer gets the findings from the gate")
def review(
    cycle: Cycle = "",
    subject: Annotated[str, Field(description="As the first call printed it.")] = "",
    approve: bool = False,
    confirm: Annotated[tuple[str, ...], Field(description="Axes that you checked against the diff.")] = (),
    drift: Annotated[dict[str, str] | None, Field(description="For an axis, how the change departs from it.")] = None,
    finding: tuple[Finding, ...] = (),
    pass_item: ByNumber = None,
    fail_item: ByNumber = None,
    note: str = "",
) -> str:
    """Without a subject: the seven axes with the server's evidence, and the subject to judge. With it: your verdict,
    which requests changes unless you approve."""
    return run(
        "review",
        id=cycle,
        subject=subject,
        approve=approve,
        request_changes=bool(subject) and not approve and bool(note),
        confirm=list(confirm),
        drift=list((drift or {}).items()),
        finding=[(each.place, each.severity + "?" * each.uncertain, each.text) for each in finding],
        pass_item=list((pass_item or {}).items()),
        fail_item=list((fail_item or {}).items()),
        note=note,
    )


@tool("writer", "reviewer", then="`status`")
def answer_finding(
    number: int, answer: Literal["fixed", "decline", "reopen"], reason: str = "", cycle: Cycle = ""
) -> str:
    """A writer marks a finding fixed, or declines it with a reason. A reviewer reopens one."""
    return run("findings", id=cycle, **{answer: [number if answer == "fixed" else (number, reason)]})
