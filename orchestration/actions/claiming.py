"""A runner asks for work. It gets the next turn that the gate, the retry rules and the budget allow."""

from collections.abc import Collection, Iterator
from datetime import timedelta

from django.db.models import Q, QuerySet
from django.utils import timezone

from orchestration.models import AgentRun, Assignment, Cycle, Decision, Dispatch, Overlap, Runner
from orchestration.queries import access
from orchestration.queries.gate import verdict_for
from orchestration.queries.runner import a_person_had_a_say, open_requests, policy
from orchestration.rules import kinds
from orchestration.rules.errors import Refused
from orchestration.rules.failures import TRANSPORT
from orchestration.rules.limits import limit, setting_name
from orchestration.rules.roles import CYCLEGATE, Actor
from orchestration.rules.runner import ENDINGS, Offer, family_of, repair_focus, turn, waits_on_others
from orchestration.rules.verdict import Verdict
from orchestration.rules.words import count

from . import agent_runs, budgets, dispatching, mail, runner_inbox
from .agent_runs import Started
from .base import record, writing


class Claim:
    def __init__(self, actor: Actor, runner: Runner, branches: Collection[str]):
        self.actor, self.runner, self.branches = actor, runner, set(branches)
        self.started: Started | None = None
        self.soon = False  # There will be more to do without a person's say.

    def look(self) -> None:
        rules = policy(self.runner.project)
        if rules.paused_by or self.runner.runs.filter(ending="").count() >= self.runner.jobs:
            return
        for cycle in self._candidates():
            verdict = verdict_for(cycle)
            self.soon |= verdict.stage == "checking" and verdict.actor != "operator" and not waits_on_others(verdict)
            job = turn(verdict)
            if not self.runner.offers(job) or (job == "writer" and cycle.brief.workstreams):
                continue
            if not self._is_free(cycle, job) or budgets.ask_if_spent(cycle, rules.budget):
                continue
            dollars = self._share(cycle, rules.budget.dollars) if rules.budget.dollars else None
            if dollars == 0:  # Agents at work hold the rest. What they leave over is given out when they end.
                self.soon = True
                continue
            self.started = self._start(cycle, job, verdict, dollars)
            if self.started:
                return
        self.started = self._start_on_a_message(rules.budget.dollars)

    def _cycles(self) -> QuerySet[Cycle]:
        found = access.cycles(self.actor).filter(stage__in=("working", "checking", "review"))
        only = self.runner.only
        return found.filter(Q(key__in=only) | Q(whole__key__in=only)) if only else found

    def _candidates(self) -> Iterator[Cycle]:
        for cycle in self._approved_and_untouched():
            if not cycle.on_target and not self.branches & {cycle.branch, *_branches_of_parts(cycle)}:
                Assignment.objects.create(cycle=cycle)
                record(self.actor, "runner.assigned", "took it, since nobody had begun", cycle)
        ours = self._cycles().filter(Q(assignment__halted="") | Q(assignment=None, whole__assignment__halted=""))
        # What is nearly done goes first.
        yield from ours.exclude(next_actor="operator").order_by("stage", "id")

    def _approved_and_untouched(self) -> QuerySet[Cycle]:
        """An agent that opens a small cycle means to do it itself, so a person must have had a say."""
        # Task packages are sent out by their controller.
        found = self._cycles().filter(whole=None, assignment=None, submission=None, has_packages=False)
        found = found.exclude(revisions__dispatches__role="writer").exclude(workstreams__submission__isnull=False)
        found = found.exclude(workstreams__revisions__dispatches__role="writer")
        found = found.filter(a_person_had_a_say())
        return found if self.runner.offers("writer") else found.none()

    def _share(self, cycle: Cycle, budget: float) -> float:
        """Of what is left of the budget. The workstreams that could start now get equal parts."""
        others = self._cycles().filter(whole=cycle.root).exclude(pk=cycle.pk)
        others = others.filter(Q(assignment=None) | Q(assignment__halted="", assignment__stuck=""))
        ready = sum(turn(verdict_for(other)) == "writer" and self._is_free(other, "writer") for other in others)
        return max(round(budgets.unpromised(cycle, budget) / (ready + 1), 9), 0)

    def _is_free(self, cycle: Cycle, job: str) -> bool:
        if not self._is_over(cycle.agent_runs.all()) or open_requests(cycle.agent_runs.all()).exists():
            return False
        return job != "writer" or not _overlaps_with_a_writer(cycle)

    def _is_over(self, runs: QuerySet[AgentRun]) -> bool:
        """The last of them has ended, and so has the wait that follows a transport failure."""
        if (last := runs.order_by("id").last()) is None or last.ended_at is None:
            return last is None
        wait = self.runner.retry_seconds if ENDINGS[last.ending].failure == TRANSPORT else 0
        waiting = timezone.now() < last.ended_at + timedelta(seconds=wait)
        self.soon |= waiting
        return not waiting

    def _start_on_a_message(self, dollars: float | None) -> Started | None:
        runner = self.runner
        free = runner.offers("inbox") and self._is_over(runner.runs.filter(job="inbox"))
        offer = runner_inbox.choose_agent(runner) if free else None
        if offer and (message := runner_inbox.take_message(self.actor, runner)):
            return agent_runs.begin(runner, "inbox", offer, None, dollars, message=message)
        return None

    def _start(self, cycle: Cycle, job: str, verdict: Verdict, dollars: float | None) -> Started | None:
        assignment, _ = Assignment.objects.get_or_create(cycle=cycle)
        try:
            _require_runs_left(cycle, job, assignment)
            offer, dispatch = self._dispatch(cycle, job, verdict, assignment.overruled_by)
        except Refused as refusal:
            if assignment.stuck != refusal.message:
                Assignment.objects.filter(pk=assignment.pk).update(stuck=refusal.message)
                record(CYCLEGATE, "runner.stuck", f"will not start the {job} again", cycle, note=refusal.message)
                agent_runs.tell_held_up(cycle, refusal.message)
            return None
        Assignment.objects.filter(pk=assignment.pk).update(stuck="", overruled_by="")
        mail.all_clear(cycle, agent_runs.alert_key(cycle))
        return agent_runs.begin(self.runner, job, offer, cycle, dollars, dispatch=dispatch)

    def _dispatch(self, cycle: Cycle, job: str, verdict: Verdict, overruled_by: str) -> tuple[Offer, Dispatch]:
        offers, last = self.runner.offers(job), cycle.agent_runs.filter(job=job).order_by("id").last()
        if job == "reviewer" and (wrote := cycle.agent_runs.filter(job="writer").order_by("id").last()):
            # A model is blind to the faults of its own family.
            offers.sort(key=lambda offer: family_of(offer.model or offer.name) == family_of(wrote.model or wrote.agent))
        # Repairs go back to the same agent.
        offers.sort(key=lambda offer: last is None or offer.name != last.agent)
        only = repair_focus(verdict) if job == "writer" else ""
        if last and last.ending == "malformed":
            wanted = "finish the work, in a form" if job == "writer" else "give a verdict"
            only = ", and ".join(filter(None, (only, f"{wanted} that can be used. The last could not be: {last.note}")))
        return dispatching.send_to_runner(self.actor, cycle, job, verdict, offers, only, overruled_by)


def claim(actor: Actor, runner: Runner, holding: Collection[int], branches: Collection[str]) -> Claim:
    """`holding` are the runs that the runner knows of. Any other was in an answer that never reached it."""
    found = Claim(actor, runner, branches)
    with writing():
        agent_runs.heard_from(runner)
        for run in runner.runs.filter(ending="").exclude(pk__in=holding):
            agent_runs.end(run, "interrupted", "the runner does not know of this run")
        found.look()
    return found


def _branches_of_parts(cycle: Cycle) -> list[str]:
    return list(cycle.workstreams.values_list("branch", flat=True))


def _overlaps_with_a_writer(cycle: Cycle) -> bool:
    """The workstreams of one cycle are disjoint already."""
    busy = AgentRun.objects.filter(project=cycle.project_id, job="writer", ending="")
    roots = [whole or own for own, whole in busy.values_list("cycle", "cycle__whole")]
    return Overlap.objects.filter(Q(cycle=cycle.root, other__in=roots) | Q(other=cycle.root, cycle__in=roots)).exists()


def _require_runs_left(cycle: Cycle, job: str, assignment: Assignment) -> None:
    decided = Decision.objects.filter(
        request__cycle__in=(cycle.pk, cycle.root.pk), request__kind__in=(kinds.PLAN, kinds.ACCEPT)
    )
    since = max([assignment.started_at, *decided.values_list("created_at", flat=True)])
    counted = [name for name, ending in ENDINGS.items() if ending.counts]
    had = cycle.agent_runs.filter(job=job, started_at__gte=since, ending__in=counted).count()
    if had >= limit("agent_runs"):
        raise Refused(
            f"The {job.replace('_', ' ')} has had {count(had, 'run')} since a person last decided, "
            f"which is the limit ({setting_name('agent_runs')})."
        )
