"""What runners are doing, and what their agents have spent."""

from typing import Any

from django.conf import settings
from django.db.models import Count, Exists, OuterRef, Q, QuerySet, Sum

from orchestration.models import AgentRun, Assignment, Cycle, Decision, Project, Request, Runner, RunnerPolicy
from orchestration.rules import kinds
from orchestration.rules.errors import Refused
from orchestration.rules.roles import AGENT, Actor
from orchestration.rules.runner import Spend


def policy(project: Project) -> RunnerPolicy:
    return RunnerPolicy.objects.filter(project=project).first() or RunnerPolicy(project=project)


def family(cycle: Cycle) -> Q:
    """Rows of a cycle, and of its workstreams."""
    return Q(cycle__in=cycle.family())


def a_person_had_a_say() -> Q:
    """Cycles whose text may go to an agent on someone's machine."""
    approved = Decision.objects.filter(request__cycle=OuterRef("pk"), request__kind=kinds.PLAN, outcome="approve")
    return Q(Exists(approved)) | ~Q(opened_by__endswith=AGENT)


def spent(runs: QuerySet[AgentRun]) -> Spend:
    """A run that is still going may yet get its price."""
    ended = ~Q(ending="")
    sums = runs.exclude(ending="unstarted").aggregate(
        runs=Count("id", filter=ended),
        unpriced=Count("id", filter=ended & Q(cost=None)),
        dollars=Sum("cost", default=0),
        sent=Sum("input_tokens", default=0),
        received=Sum("output_tokens", default=0),
    )
    return Spend(sums["runs"], sums["unpriced"], sums["dollars"], sums["sent"] + sums["received"])


def spent_of_budget(cycle: Cycle) -> Spend:
    after = Assignment.objects.filter(cycle=cycle.root).values_list("budget_after", flat=True).first() or 0
    return spent(AgentRun.objects.filter(family(cycle.root), pk__gt=after))


def open_requests(runs: QuerySet[AgentRun]) -> QuerySet[Request]:
    """What these runs have asked, first or after someone else."""
    return Request.objects.filter(Q(token__agent_run__in=runs) | Q(askers__token__agent_run__in=runs), state="open")


def will_start(cycle: Cycle, job: str) -> bool:
    """A runner will start this judge, so the operator need not do its part."""
    runners = Runner.objects.filter(state=Runner.State.UP, agents__has_key=job, project=cycle.project_id)
    free = Assignment.objects.filter(cycle=cycle, halted="", stuck="")
    return free.exists() and any(not only or cycle.root.key in only for only in runners.values_list("only", flat=True))


def require_no_writer(actor: Actor, cycle: Cycle) -> None:
    """Whatever token a runner's writer comes by, it cannot judge its own work."""
    if not actor.is_person and AgentRun.objects.filter(family(cycle), job="writer", ending="").exists():
        raise Refused(f"The runner's writer is still at work on cycle {cycle.key}. Its judges come after it.")


def activity(run: AgentRun, after: int, most: int = 500) -> list[dict[str, Any]]:
    return [dict(line) for line in run.activity.filter(number__gt=after).values("number", "kind", "text")[:most]]


def describe_run(run: AgentRun) -> dict[str, Any]:
    plain = ("id", "job", "agent", "folder", "note", "started_at", "ended_at", "lines")
    usage = ("input_tokens", "cached_tokens", "output_tokens", "cost")
    return {name: getattr(run, name) for name in (*plain, *usage)} | {
        "cycle": run.cycle.key if run.cycle else None,
        "message": run.message_id,
        "runner": run.runner.name,
        "model": run.model or None,
        "ending": run.ending or None,
        "failure": (run.ended.failure or None) if run.ended else None,
        "spend": str(run.spend),
        "url": settings.BASE_URL + run.get_absolute_url(),
    }


def held_up(project: Project) -> QuerySet[Assignment]:
    found = Assignment.objects.filter(cycle__project=project).exclude(halted="", stuck="")
    return (
        found.filter(cycle__stage__in=("working", "review"))
        .select_related("cycle__project", "cycle__whole")
        .order_by("id")
    )


def describe_runners(project: Project) -> dict[str, Any]:
    rules = policy(project)
    return {
        "project": project.slug,
        "paused_by": rules.paused_by or None,
        "budget": rules.budget.model_dump(),
        "runners": list(
            project.runners.exclude(state=Runner.State.LEFT).values("id", "name", "state", "agents", "seen_at")
        ),
        "held_up": [
            {"cycle": each.cycle.key, "root": each.cycle.root.key, "reason": each.halted or each.stuck}
            for each in held_up(project)
        ],
    }
