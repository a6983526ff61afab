"""What is said about one axis."""

from collections.abc import Iterable
from typing import Literal

from pydantic import BaseModel

from ..change import FileChange
from ..words import one_line

Level = Literal["error", "warning", "note"]
Outcome = Literal["conforms", "drifts", "judgement"]
# Errors are all kept, because each one needs its own waiver.
MOST_REMARKS = 200


class Finding(BaseModel):
    path: str
    line: int | None = None
    message: str  # completes a sentence that starts with the path
    level: Level
    version: str  # what a waiver is bound to


class AxisVerdict(BaseModel):
    """It drifts exactly when it has a finding that is an error."""

    axis: str
    outcome: Outcome
    reason: str
    findings: list[Finding] = []


def finding(file: FileChange, level: Level, message: str, line: int | None = None) -> Finding:
    return Finding(path=file.path, line=line, message=message, level=level, version=file.version)


def verdict(axis: str, outcome: Outcome, reason: str, findings: Iterable[Finding] = ()) -> AxisVerdict:
    ordered = sorted(findings, key=lambda found: ("error", "warning", "note").index(found.level))
    errors = sum(found.level == "error" for found in ordered)
    return AxisVerdict(axis=axis, outcome=outcome, reason=reason, findings=ordered[: errors + MOST_REMARKS])


def weighed(
    axis: str, findings: list[Finding], outcome: Outcome, reason: str, remarks: Iterable[Finding] = ()
) -> AxisVerdict:
    """An error is a drift and a warning needs judgement. With neither, the given outcome stands.

    `remarks` are shown, and decide nothing.
    """
    gravest: tuple[tuple[Level, Outcome], ...] = (("error", "drifts"), ("warning", "judgement"))
    for level, result in gravest:
        if worst := [found for found in findings if found.level == level]:
            more = f" (and {len(worst) - 1:,} more)" if len(worst) > 1 else ""
            outcome, reason = result, f"{one_line(worst[0].path)} {worst[0].message}{more}."
            break
    return verdict(axis, outcome, reason, [*findings, *remarks])
