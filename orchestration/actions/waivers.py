"""A person's written exception to one requirement."""

from typing import Any

from orchestration.models import Cycle, Request, Waiver
from orchestration.queries.gate import verdict_for
from orchestration.queries.waivers import narrowed, still_fails, waiver_subject
from orchestration.rules import kinds
from orchestration.rules.errors import BadInput, Refused
from orchestration.rules.gate import WAIVABLE
from orchestration.rules.limits import require_within
from orchestration.rules.requirement import Requirement
from orchestration.rules.roles import Actor
from orchestration.rules.verdict import Verdict
from orchestration.rules.words import one_line, some

from . import approvals
from .answers import Deciding
from .base import record
from .settle import changing, require_open


def require_reason(reason: str) -> None:
    require_within("note", reason, field="reason")
    if not reason.strip():
        raise BadInput("An exception needs a written reason. Say why this is all right.", field="reason")


def waivable(cycle: Cycle, verdict: Verdict, key: str) -> Requirement:
    if key not in WAIVABLE:
        raise BadInput(f"{one_line(key)!r} cannot be waived. These can: {', '.join(WAIVABLE)}.", field="requirement")
    requirement = verdict.get(key)
    if requirement is None:
        raise Refused(f"There is nothing to waive: this cycle needs no {key}.")
    if not requirement.waivable:
        raise Refused(f"There is nothing to waive: {key} is {requirement.status} ({requirement.reason}).")
    return requirement


def waive(actor: Actor, cycle: Cycle, key: str, reason: str, seen: str, *, item: int | None = None) -> None:
    """`item` picks one checklist item. Where accepting takes two people, this only asks for the second."""
    actor.require_session("waive a requirement")
    approvals.require_may_decide(actor, cycle.project, kinds.WAIVER)
    require_reason(reason)
    with changing(cycle) as cycle:
        if key == "contract" and cycle.whole:
            raise Refused(f"The contract is that of cycle {cycle.whole.key}. Waive it there.")
        requirement = waivable(cycle, verdict_for(cycle), key)
        if seen != waiver_subject(cycle, requirement):
            raise Refused("This changed after you opened it. Look at what is new, then waive again.", code="moved")
        if item is not None and (key != "checklist" or item not in requirement.checks):
            raise Refused(f"There is no checklist item {item} to waive just now.")
        requirement = narrowed(requirement, item)
        if cycle.project.rule_for(kinds.WAIVER).people == 1:
            grant(actor, cycle, reason, **failure(requirement))
            return
        detail = {"failure": failure(requirement), "item": item, "fault": requirement.reason, "reason": reason.strip()}
        fields = {
            "kind": kinds.WAIVER,
            "text": f"Waive {key}" + (f" item {item}" if item else ""),
            "detail": detail | {"alone": "asks for an exception"},
        }
        approvals.ask_for_second(actor, cycle.project, cycle, waiver_subject(cycle, requirement), fields)


def require_same_failure(now: Deciding) -> None:
    assert now.cycle
    require_open(now.cycle)
    if now.approves and not still_fails(now.cycle, verdict_for(now.cycle), now.request):
        raise Refused("This changed after you opened it, so nothing was waived. Look at what is new.")


def grant_as_asked(now: Deciding) -> None:
    if now.cycle and now.approves:
        request, earlier = now.request, list(now.cycle.waivers.values_list("pk", flat=True))
        grant(now.actor, now.cycle, request.detail["reason"], **request.detail["failure"])
        now.cycle.waivers.exclude(pk__in=earlier).update(granted_with=request, by=request.decisions.get().people)


def take_back(actor: Actor, request: Request) -> None:
    """Those that were granted with a decision on this request."""
    assert request.cycle
    for waiver in request.cycle.waivers.filter(granted_with=request):
        text = f"took back the waiver of {waiver.requirement}"
        record(actor, "waiver.revoked", text, request.cycle, paths=waiver.paths)
        waiver.delete()


def failure(requirement: Requirement) -> dict[str, Any]:
    paths = {violation.path: violation.version for violation in requirement.paths}
    return {"requirement": requirement.key, "paths": paths, "checks": list(requirement.checks)}


def grant(actor: Actor, cycle: Cycle, reason: str, requirement: str, paths: dict[str, str], checks: list[int]) -> None:
    # A waiver for files outlasts the change, and one for checks does not, so they are kept apart.
    parts: list[dict[str, Any]] = [{"paths": paths}] if paths else []
    for covered in parts if paths and not checks else [*parts, {"checks": checks}]:
        Waiver.objects.create(
            cycle=cycle,
            requirement=requirement,
            revision=cycle.revision,
            identity=cycle.change.identity if cycle.change else "",
            reason=reason.strip(),
            by=actor.name,
            **covered,
        )
    text = f"waived {requirement}" + (f" for {some(list(paths))}" if paths else "")
    text += f" for item {some(list(map(str, checks)), 20)}" if requirement == "checklist" else ""
    record(actor, "requirement.waived", text, cycle, note=reason, paths=paths, commit=cycle.head)
