"""β's guard: each of the seven axes is confirmed against the diff, or the work goes back."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Literal

from pydantic import BaseModel

from .commands import judge_commands
from .contract import SCOPING
from .drift.verdicts import AxisVerdict, Outcome
from .errors import BadInput, Refused
from .evidence import drifting, judge_paths
from .facts import Facts
from .requirement import OPERATOR, REVIEWER, WRITER, Requirement, Status
from .words import one_line, some

APPROVED, CHANGES_REQUESTED = "approved", "changes_requested"
VERDICTS = {APPROVED: "APPROVED", CHANGES_REQUESTED: "REQUEST CHANGES"}
OUTCOMES: dict[Status, Outcome] = {Status.PASS: "conforms", Status.FAIL: "drifts"}
MOST_FINDINGS = 50  # for one axis; the gate's own line still names every file


class Departure(BaseModel):
    """A finding against the contract. D is the protocol's worst severity."""

    axis: str
    message: str
    location: str = ""
    severity: Literal["D"] = "D"
    type: Literal["implementation-contract"] = "implementation-contract"


class Judgement(BaseModel):
    verdict: str
    confirmed: list[str]
    findings: list[Departure]


def axis_evidence(facts: Facts, excusing: Iterable[str] = ()) -> list[AxisVerdict]:
    """What the machine can say of each axis now. A drift that is waived, or about to be, is left to judgement."""
    change, found = facts.change, []
    for verdict in change.axes if change else []:
        assert change
        if commands := [check for check in facts.checks if check.axis == verdict.axis]:
            standing = judge_commands("drift", commands, facts)
            update = {"outcome": OUTCOMES.get(standing.status, "judgement"), "reason": standing.reason}
        elif verdict.axis == SCOPING and change.scoped_by_boundary:
            standing, update = judge_paths("boundary", change.outside, facts, "", ""), {}
        else:
            standing, update = judge_paths("drift", drifting(change, verdict.axis), facts, "", ""), {}
        if standing.status == Status.WAIVED:
            update = {"outcome": "judgement", "reason": standing.reason}
        elif standing.blocks and standing.key in excusing:
            update["outcome"] = "judgement"
        found.append(verdict.model_copy(update=update))
    return found


def judge_review(
    axes: list[AxisVerdict], confirmed: Iterable[str], departures: Mapping[str, str], *, approve: bool, explained: bool
) -> Judgement:
    """What the machine proved needs no tick. A drift, whoever found it, makes the verdict REQUEST CHANGES."""
    if unexplained := [axis for axis, why in departures.items() if not why.strip()]:
        raise BadInput(f"Say how the change departs from {some(unexplained, 7)}.", field="drifts")
    findings = [found for verdict in axes if verdict.outcome == "drifts" for found in _departures(verdict)]
    findings += [Departure(axis=axis, message=" ".join(why.split())) for axis, why in departures.items()]
    ticked, faulty = set(confirmed), {found.axis for found in findings}
    good = [v.axis for v in axes if v.axis not in faulty and (v.outcome == "conforms" or v.axis in ticked)]
    if findings or not approve:
        if not findings and not explained:
            raise BadInput(
                "Say what should change: in the note, in a finding, or by marking an axis that drifts.", field="note"
            )
        return Judgement(verdict=CHANGES_REQUESTED, confirmed=good, findings=findings)
    if unconfirmed := [verdict.axis for verdict in axes if verdict.axis not in good]:
        message = f"Not approved, because {some(unconfirmed, 7)} is not confirmed. Check each against the diff."
        raise Refused(message.replace(" is not", " are not") if unconfirmed[1:] else message, code="unconfirmed")
    return Judgement(verdict=APPROVED, confirmed=good, findings=[])


def _departures(verdict: AxisVerdict) -> list[Departure]:
    located = [
        Departure(
            axis=verdict.axis, message=f"{f.path} {f.message}", location=f.path + (f":{f.line}" if f.line else "")
        )
        for f in verdict.findings[:MOST_FINDINGS]
        if f.level == "error"
    ]
    return located or [Departure(axis=verdict.axis, message=verdict.reason)]


def review(facts: Facts, others: list[Requirement]) -> Requirement:
    against = [given for given in facts.reviews if given.outcome == CHANGES_REQUESTED]
    if against or facts.open_findings:
        said = [
            f"REQUEST CHANGES by {given.by}" + (given.note and f": {one_line(given.note, 600)}") for given in against
        ]
        reason = "; ".join([*said[-1:], *filter(None, [some(list(facts.open_findings.values()))])])
        which = (*(given.event for given in against), *facts.open_findings)
        failed = Requirement("review", Status.FAIL, reason, waivable=True, checks=which)
        if facts.second_failure:
            reason = f"failed again after its one repair round; {reason}"
            return replace(failed, reason=reason, actor=OPERATOR, action="decide what happens", awaits=True)
        return replace(failed, actor=WRITER, action=f"do what the review asks (`cyclegate findings {facts.cycle}`)")
    if facts.reviews:
        return Requirement("review", Status.PASS, f"7 axes confirmed by {some([given.by for given in facts.reviews])}")
    if not facts.needs_review:
        return Requirement("review", Status.PASS, "no P0 or P1 finding is open")
    if not facts.commit:
        return Requirement("review", Status.WAITING, "needs a submission")
    if not facts.has_reviewer or facts.pleaded:
        reason = "the operator confirms the axes"
        return Requirement("review", Status.WAITING, reason, OPERATOR, "confirm the axes", awaits=True)
    if not all(requirement.through or requirement.awaits for requirement in others):
        return Requirement("review", Status.WAITING, "the reviewer, once the above pass")
    action = f"confirm the seven axes with `cyclegate review {facts.cycle}`"
    return Requirement("review", Status.WAITING, "with the reviewer", REVIEWER, action)
