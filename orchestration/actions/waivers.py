"""A person's written exception to one requirement."""

from dataclasses import replace
from typing import Any

from orchestration.models import Cycle, Waiver
from orchestration.queries.gate import verdict_for
from orchestration.rules.chain import digest
from orchestration.rules.errors import BadInput, Refused
from orchestration.rules.gate import WAIVABLE
from orchestration.rules.limits import require_within
from orchestration.rules.requirement import Requirement
from orchestration.rules.roles import Actor
from orchestration.rules.verdict import Verdict
from orchestration.rules.words import one_line, some

from .base import record
from .settle import changing


def subject(cycle: Cycle, requirement: Requirement) -> str:
    """Names the failure that a page showed, so that a waiver cannot reach one that came later."""
    return digest([cycle.pk, cycle.revision.number, cycle.head, requirement.key, requirement.paths, requirement.checks])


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
    """`item` picks one checklist item."""
    actor.require_person("waive a requirement", within=cycle.project_id)
    require_reason(reason)
    with changing(cycle) as cycle:
        if key == "contract" and cycle.whole:
            raise Refused(f"The contract is that of cycle {cycle.whole.key}. Waive it there.")
        requirement = waivable(cycle, verdict_for(cycle), key)
        if seen != subject(cycle, requirement):
            raise Refused("This changed after you opened it. Look at what is new, then waive again.", code="moved")
        if item is not None:
            if key != "checklist" or item not in requirement.checks:
                raise Refused(f"There is no checklist item {item} to waive just now.")
            requirement = replace(requirement, checks=(item,))
        grant(actor, cycle, reason, **failure(requirement))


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
