"""A spent budget is a question for the operator. Callers hold the write lock."""

from django.db.models import Max

from orchestration.models import AgentRun, Assignment, Cycle, Event, Request
from orchestration.queries.runner import family, spent, spent_of_budget
from orchestration.rules import kinds
from orchestration.rules.chain import digest
from orchestration.rules.errors import Refused
from orchestration.rules.roles import CYCLEGATE, Actor
from orchestration.rules.runner import Budget

from .answers import Deciding
from .base import record
from .questions import put


def ask_if_spent(cycle: Cycle, budget: Budget) -> bool:
    root = cycle.root
    if not (over := spent_of_budget(root).exceeds(budget)):
        return False
    runs = AgentRun.objects.filter(family(root))
    subject = digest([root.pk, _newest(root), budget.model_dump()])
    detail = {"spent": str(spent(runs)), "alone": "lets the agents spend more"}
    fields = {"kind": kinds.BUDGET, "text": f"The agents have used {over}", "detail": detail}
    request, new = put(CYCLEGATE, root.project, root, f"budget:{root.pk}", subject, fields)
    if new:
        record(CYCLEGATE, "request.opened", "asked for more budget", root, request=request.pk, note=request.text)
    return True


def unpromised(cycle: Cycle, dollars: float) -> float:
    """A client names its cost only when it ends, so a run that is going counts with all that it was allowed."""
    going = dict(AgentRun.objects.filter(family(cycle.root), ending="").values_list("pk", "cost"))
    starts = Event.objects.filter(cycle_id__in=cycle.root.family(), kind="agent.started").values_list("data", flat=True)
    promised = (max((s.get("dollars") or 0) - (going[s["run"]] or 0), 0) for s in starts if s["run"] in going)
    return float(dollars - spent_of_budget(cycle).cost - sum(promised))


def _newest(root: Cycle) -> int:
    return int(AgentRun.objects.filter(family(root)).aggregate(newest=Max("id", default=0))["newest"])


def grant_or_halt(deciding: Deciding) -> None:
    root = deciding.cycle
    assert root
    before = Assignment.objects.filter(family(root)).values_list("pk", "budget_after", "halted")
    deciding.request.detail |= {"before": list(before), "newest": _newest(root)}
    deciding.request.save(update_fields=["detail"])
    if deciding.approves:
        Assignment.objects.filter(cycle=root).update(budget_after=_newest(root))
    else:
        Assignment.objects.filter(family(root)).update(halted=f"{deciding.actor.name} gave it no more budget")


def take_back(actor: Actor, request: Request) -> None:
    assert request.cycle
    if _newest(request.cycle) != request.detail["newest"]:
        raise Refused("An agent has run since this decision, so it stands. Stop the agents on the cycle's page.")
    for pk, budget_after, halted in request.detail["before"]:
        Assignment.objects.filter(pk=pk).update(budget_after=budget_after, halted=halted)
