"""The self-check before delivery, as the page, the API and the command line show it."""

from typing import Any

from orchestration.models import Cycle
from orchestration.rules.requirement import Requirement
from orchestration.rules.self_check import self_check
from orchestration.rules.verdict import Verdict

from .ledger import current_tasks


def describe_self_check(cycle: Cycle, verdict: Verdict) -> dict[str, Any]:
    """Whether the work may be delivered is the gate's word alone: `ok`, `state` and `next` are copied from it."""
    tasks = {task.key: task.failure or task.status for task in current_tasks(cycle).values()}
    points, rest = self_check(verdict.requirements, tasks)
    return {
        "id": cycle.key,
        "head": cycle.head or None,
        "ok": verdict.ok,
        "state": verdict.state,
        "next": verdict.next or None,
        "points": [point._asdict() | {"requirements": describe_requirements(point.requirements)} for point in points],
        "other_requirements": describe_requirements(rest),
    }


def describe_requirements(requirements: list[Requirement]) -> list[dict[str, str]]:
    return [{"key": r.key, "status": r.status.value, "reason": r.reason} for r in requirements]
