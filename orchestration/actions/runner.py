"""Runners coming and going, and the operator's switches: start, stop, pause and the budget."""

from collections.abc import Mapping, Sequence
from datetime import timedelta

from django.db.models import F, Q, QuerySet
from django.utils import timezone

from orchestration.models import AgentRun, Assignment, Cycle, Project, Request, Runner, Token
from orchestration.queries import access
from orchestration.queries.runner import a_person_had_a_say, family, policy
from orchestration.rules import kinds
from orchestration.rules.errors import Refused
from orchestration.rules.roles import CYCLEGATE, Actor
from orchestration.rules.runner import Budget, Offer
from orchestration.rules.verdict import CLOSED
from orchestration.rules.words import count, one_line

from . import agent_runs, mail
from .base import record, withdraw, writing
from .settle import changing, resettle

SILENCE = timedelta(seconds=30)
# Counted in sweeps and not in time, so that a server that was down or asleep gives its runners time to call again.
MOST_MISSED = 10


def sign_on(
    actor: Actor, name: str, agents: Mapping[str, list[Offer]], only: Sequence[str], jobs: int, retry_seconds: int
) -> Runner:
    actor.require_runner()
    project, cycles = access.project(actor), [access.cycle(actor, key).root for key in only]
    offered = {job: [offer.model_dump() for offer in offers] for job, offers in agents.items() if offers}
    with writing():
        for cycle in cycles:
            _hand_over(actor, cycle)
        for lost in project.runners.filter(state=Runner.State.LOST):
            mail.all_clear(project, f"runner:{lost.pk}")
        project.runners.filter(state=Runner.State.LOST).update(state=Runner.State.LEFT)
        runner = project.runners.create(
            token=Token.objects.get(pk=actor.token_id or 0),
            name=one_line(name, 100),
            agents=offered,
            only=[cycle.key for cycle in cycles],
            jobs=jobs,
            retry_seconds=retry_seconds,
        )
        record(actor, "runner.started", f"started a runner on {runner.name}", project, runner=runner.pk)
        _resettle_judged(project)
    return runner


def sign_off(actor: Actor, runner: Runner) -> None:
    with writing():
        if _retire(runner, Runner.State.LEFT, "interrupted"):
            record(actor, "runner.left", f"shut down the runner on {runner.name}", runner.project, runner=runner.pk)


def notice_lost() -> None:
    silent = Runner.objects.filter(state=Runner.State.UP, seen_at__lt=timezone.now() - SILENCE)
    if not silent.exists():
        return
    with writing():
        silent.update(missed=F("missed") + 1)
        for runner in silent.filter(missed__gte=MOST_MISSED).select_related("project"):
            busy = runner.runs.filter(ending="").count()
            _retire(runner, Runner.State.LOST, "lost")
            project = runner.project
            record(CYCLEGATE, "runner.lost", f"lost the runner on {runner.name}", project, runner=runner.pk)
            text = f"The runner on {runner.name} stopped answering, with {count(busy, 'agent')} at work. "
            text += "Their worktrees are kept, and `cyclegate run` on that machine goes on from there."
            mail.alert(project, f"runner:{runner.pk}", "start a runner again", text, runner.get_absolute_url())


def _retire(runner: Runner, state: str, ending: str) -> bool:
    if not Runner.objects.filter(pk=runner.pk, state=Runner.State.UP).update(state=state):
        return False
    for run in runner.runs.filter(ending=""):
        agent_runs.end(run, ending, f"the runner on {runner.name} is gone")
    _resettle_judged(runner.project)
    return True


def _resettle_judged(project: Project) -> None:
    """Whether an agent or the operator judges depends on which runners there are."""
    for cycle in project.cycles.filter(stage="review").exclude(assignment=None):
        resettle(cycle)


def _hand_over(actor: Actor, cycle: Cycle) -> None:
    if cycle.on_target:
        raise Refused(f"Cycle {cycle.key} is on the target branch, and a runner works only on a branch of its own.")
    if cycle.stage in CLOSED:
        raise Refused(f"Cycle {cycle.key} is {cycle.stage}, so there is nothing to run.", code="closed")
    if Assignment.objects.get_or_create(cycle=cycle)[1]:
        record(actor, "runner.assigned", "handed it to the runner", cycle)


def start(actor: Actor, cycle: Cycle) -> None:
    """Hand a cycle to the runners. A person also lifts whatever stopped it, for one more dispatch."""
    actor.require_role("hand a cycle to the runner", "coordinator", within=cycle.project_id)
    with changing(cycle) as cycle:
        allowed = Cycle.objects.filter(a_person_had_a_say() | Q(assignment__isnull=False), pk=cycle.root.pk)
        if not actor.is_person and not allowed.exists():
            raise Refused(
                f"An agent opened cycle {cycle.root.key}, and no person has had a say. "
                "Ask the operator to press “Hand to the runner” on its page."
            )
        _hand_over(actor, cycle.root)
        held = Assignment.objects.filter(family(cycle)).exclude(halted="", stuck="").select_related("cycle__project")
        for assignment in held:
            actor.require_person("start again what was stopped", within=cycle.project_id)
            assignment.overruled_by = actor.name if assignment.stuck else ""
            assignment.halted, assignment.stuck, assignment.started_at = "", "", timezone.now()
            assignment.save()
            mail.all_clear(assignment.cycle, agent_runs.alert_key(assignment.cycle))
            record(actor, "runner.assigned", "had the runner start it again", assignment.cycle)


def stop(actor: Actor, cycle: Cycle) -> None:
    """End the agents of a cycle and of its workstreams, and start none until a person says so."""
    actor.require_role("stop an agent", "coordinator", within=cycle.project_id)
    with changing(cycle) as cycle:
        Assignment.objects.get_or_create(cycle=cycle)
        Assignment.objects.filter(family(cycle)).update(halted=f"{actor.name} stopped it")
        _tell_to_stop(AgentRun.objects.filter(family(cycle)), "stopped")
        record(actor, "runner.stopped", "stopped the runner's agents", cycle)


def stop_run(actor: Actor, run: AgentRun) -> None:
    actor.require_role("stop an agent", "coordinator", within=run.project_id)
    if run.ending:
        raise Refused(f"Run {run.pk} has ended already.")
    if run.cycle:
        return stop(actor, run.cycle)
    with writing():
        _tell_to_stop(AgentRun.objects.filter(pk=run.pk), "stopped")
        record(actor, "runner.stopped", f"stopped {run.agent}", run.project)
    return None


def _tell_to_stop(runs: QuerySet[AgentRun], ending: str) -> None:
    """The token dies at once, so nothing more arrives from an agent that is slow to go."""
    running = runs.filter(ending="", stop="")
    Token.objects.filter(agent_run__in=running).update(revoked_at=timezone.now())
    running.update(stop=ending)


def pause(actor: Actor, project: Project, *, paused: bool) -> None:
    if paused:
        actor.require_role("pause the runners", "coordinator", "runner", within=project.pk)
    else:
        actor.require_person("let the runners go on", within=project.pk)
    with writing():
        rules = policy(project)
        if bool(rules.paused_by) != paused:
            rules.paused_by = actor.name if paused else ""
            rules.save()
            if paused:
                _tell_to_stop(project.agent_runs.all(), "paused")
            record(actor, "runner.paused", "paused the runners" if paused else "let the runners go on", project)


def set_budget(actor: Actor, project: Project, budget: Budget) -> None:
    actor.require_person("set the budget", within=project.pk)
    with writing():
        rules = policy(project)
        if rules.budget != budget:
            rules.budget_data = budget.model_dump()
            rules.save()
            withdraw(Request.objects.filter(project=project, kind=kinds.BUDGET))  # Asked again if it is still spent.
            record(actor, "runner.budget", "changed the agents' budget", project, **rules.budget_data)
