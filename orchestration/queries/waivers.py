"""Which failure a waiver is for."""

from dataclasses import replace

from orchestration.models import Cycle, Request
from orchestration.rules.chain import digest
from orchestration.rules.narrowing import all_within
from orchestration.rules.requirement import Requirement
from orchestration.rules.verdict import Verdict


def waiver_subject(cycle: Cycle, requirement: Requirement) -> str:
    """Names the failure that a page showed, so that a waiver cannot reach one that came later."""
    return digest([cycle.pk, cycle.revision.number, cycle.head, requirement.key, requirement.paths, requirement.checks])


def narrowed(requirement: Requirement, item: int | None) -> Requirement:
    return replace(requirement, checks=(item,)) if item is not None and item in requirement.checks else requirement


def still_fails(cycle: Cycle, verdict: Verdict, request: Request) -> bool:
    """Whether the gate shows the very failure that this request would waive."""
    now = verdict.get(request.detail["failure"]["requirement"])
    return bool(
        now and now.waivable and waiver_subject(cycle, narrowed(now, request.detail["item"])) == request.subject
    )


def is_granted(cycle: Cycle, verdict: Verdict, widening: Request) -> bool:
    """A revision has done what this asks for, and needs no approval or has had it."""
    plan = verdict.get("plan")
    return (plan is None or plan.through) and all_within(widening.detail["patterns"], cycle.brief.boundary)
