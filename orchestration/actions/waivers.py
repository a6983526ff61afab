"""A person's written exception to one requirement."""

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


def waive(actor: Actor, cycle: Cycle, key: str, reason: str, seen: str) -> None:
    actor.require_person("waive a requirement")
    require_reason(reason)
    with changing(cycle) as cycle:
        requirement = waivable(cycle, verdict_for(cycle), key)
        if seen != subject(cycle, requirement):
            raise Refused("This changed after you opened it. Look at what is new, then waive again.", code="moved")
        grant(actor, cycle, reason, **failure(requirement))


def failure(requirement: Requirement) -> dict[str, Any]:
    paths = {violation.path: violation.version for violation in requirement.paths}
    return {"requirement": requirement.key, "paths": paths, "checks": list(requirement.checks)}


def grant(actor: Actor, cycle: Cycle, reason: str, requirement: str, paths: dict[str, str], checks: list[int]) -> None:
    Waiver.objects.create(
        cycle=cycle,
        requirement=requirement,
        paths=paths,
        checks=checks,
        revision=cycle.revision,
        identity=cycle.change.identity if cycle.change else "",
        reason=reason.strip(),
        by=actor.name,
    )
    text = f"waived {requirement}" + (f" for {some(list(paths))}" if paths else "")
    record(actor, "requirement.waived", text, cycle, note=reason, paths=paths, commit=cycle.head)
