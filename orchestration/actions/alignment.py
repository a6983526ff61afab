"""A test target's plan, held against its card before it runs. The verdict is kept, and its result answers to it."""

from orchestration.formats.wakeflow.alignment import Plan, misaligned
from orchestration.formats.wakeflow.base import Document, Reason, read_json, shaped
from orchestration.models import Cycle, Event, TargetTask
from orchestration.queries.packages import demand_of, task_named
from orchestration.rules.roles import Actor
from orchestration.rules.words import count, some

from .base import record, writing

KIND = "test.planned"


def declare(actor: Actor, cycle: Cycle, task_key: str, given: str | Document) -> list[Reason]:
    actor.require_role("declare a test plan", "writer", within=cycle.project_id)
    plan = shaped(Plan, read_json(given, "plan"), "plan")
    with writing():
        demand = demand_of(actor, cycle)
        task = task_named(demand, task_key)
        reasons = misaligned(plan, task.package.terms)
        how = f"departs from its card: {some([each.message for each in reasons])}" if reasons else "keeps to its card"
        text = f"declared a plan of {count(len(plan.steps), 'step')} for {task.key}, which {how}"
        record(actor, KIND, text, demand.cycle, task=task.key, round=task.round_id or 0, aligned=not reasons)
    return reasons


def last_verdict(task: TargetTask) -> bool | None:
    """Whether the last plan of the task's present round kept to the card. None if it declared none."""
    plans = Event.objects.filter(cycle_id=task.demand.cycle_id, kind=KIND).order_by("-number")
    said = plans.values_list("data", flat=True)
    return next(
        (each["aligned"] for each in said if (each["task"], each["round"]) == (task.key, task.round_id or 0)), None
    )
