"""What follows every action on a cycle: run the gate, start the runs it lacks, and open or withdraw its requests."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db.models import QuerySet
from django.utils import timezone

from orchestration.models import Cycle, Request
from orchestration.models.prepared import prepared, update
from orchestration.queries.access import whole_cycle
from orchestration.queries.cycles import is_stuck, strays_beside
from orchestration.queries.gate import facts_for, open_requests, pleas_of, verdict_for
from orchestration.queries.waivers import is_granted, still_fails
from orchestration.queries.workstreams import parts_of
from orchestration.rules import kinds
from orchestration.rules.chain import digest
from orchestration.rules.errors import Refused
from orchestration.rules.insights import score
from orchestration.rules.requirement import WRITER, Requirement, Status
from orchestration.rules.roles import CYCLEGATE
from orchestration.rules.verdict import CLOSED, Verdict, alone, judge
from orchestration.rules.words import short

from . import github, ledger, mail, scheduling
from .base import enqueue, record, withdraw, writing

MOST_ROUNDS = 4


@prepared
def _stacked_on(parents: list[int], root: int) -> QuerySet[Cycle, int]:
    children = Cycle.parents.through.objects.filter(to_cycle__in=parents).values("from_cycle")
    return Cycle.objects.filter(pk__in=children, landed="").exclude(whole=root).values_list("pk", flat=True)


@contextmanager
def changing(cycle: Cycle, *, even_closed: bool = False) -> Iterator[Cycle]:
    """The cycle as it is now that we hold the lock. It is saved and settled afterwards."""
    with writing():
        fresh = whole_cycle(cycle.pk)
        if not even_closed:
            require_open(fresh)
        yield fresh
        settle(fresh)


def require_open(cycle: Cycle) -> None:
    if cycle.landed or cycle.halt == "cancelled":
        ended = "has landed. Open" if cycle.landed else "was cancelled. Ask the operator to reopen it, or open"
        raise Refused(f"Cycle {cycle.key} {ended} a new cycle for more work.", code="closed")
    if cycle.root.landing:
        raise Refused(f"Cycle {cycle.key} is landing right now. Look again in a moment.", code="landing")


def resettle(cycle: Cycle) -> None:
    with changing(cycle, even_closed=True):
        pass


def settle(cycle: Cycle) -> Verdict:
    verdict = _settle(cycle)
    root = cycle.root
    if cycle.whole or root.brief.workstreams:
        # The whole and its workstreams each depend on how the others stand, so go round until none changes.
        for _ in range(MOST_ROUNDS):
            members = [cycle if part.pk == cycle.pk else part for part in parts_of(root)]
            changed = False
            for member in (*members, root):
                before = _standing(member)
                result = _settle(member)
                verdict = result if member is cycle else verdict
                if before != _standing(member):
                    changed = True
                    record(
                        CYCLEGATE, "cycle.moved", f"found it {result.state}; next: {result.next or 'nothing'}", member
                    )
            if not changed:
                break
    for voided in ledger.follow(cycle, verdict):
        settle(voided)
    for child in _stacked_on([cycle.pk, root.pk], root.pk):
        settle(whole_cycle(child))
    return verdict


def _standing(cycle: Cycle) -> tuple[object, ...]:
    return cycle.stage, cycle.next_actor, cycle.next_action, cycle.alone, dict(cycle.failing)


def _settle(cycle: Cycle) -> Verdict:
    was = (cycle.stage, cycle.next_actor, cycle.next_action)
    facts = None if cycle.landed else facts_for(cycle)
    verdict = judge(facts) if facts else verdict_for(cycle)
    if facts and cycle.submission and not cycle.submission.score and (scored := score(facts, verdict)):
        cycle.submission.score = scored
        cycle.submission.save(update_fields=["score"])
    if scheduling.start_runs(cycle, facts, verdict):
        verdict = verdict_for(cycle)
    if verdict.ok and not cycle.landed and cycle.change and cycle.change.own_commits is not None:
        verdict = _accept_in_place(cycle, verdict, cycle.change.own_commits)
    _requests(cycle, verdict)
    _landing(cycle, verdict)

    cycle.stage, cycle.blocked = verdict.stage, verdict.state == "blocked"
    cycle.alone = alone(facts_for(cycle)) if cycle.whole and facts else ""
    if cycle.brief.workstreams:
        cycle.failing = {r.key: f"{r.key}: {r.reason}" for r in verdict.requirements if r.blocks and r.actor == WRITER}
    if (merging := verdict.get("integration")) and merging.status == Status.RUNNING and not cycle.halt:
        enqueue("integrate", cycle.pk)
    cycle.at_desk = not cycle.whole and verdict.stage == "planning" and verdict.undispatchable[0].key == "contract"
    cycle.next_actor, cycle.next_action = verdict.actor, verdict.action
    cycle.changed_at = timezone.now()
    update(cycle)
    if was != (cycle.stage, cycle.next_actor, cycle.next_action) and is_stuck(cycle):
        mail.stuck(cycle)
    if cycle.project.github and not cycle.whole and cycle.submissions.exists():
        github.publish_later(cycle)
    return verdict


def mark_landed(cycle: Cycle, start: str, end: str, gate: list[Requirement], *, green: bool) -> None:
    cycle.landed_from, cycle.landed, cycle.landed_accepted = start, end, green
    cycle.landed_gate = [[requirement.key, requirement.status, requirement.reason] for requirement in gate]
    frozen = {name: getattr(cycle, name) for name in ("landed", "landed_from", "landed_accepted", "landed_gate")}
    cycle.workstreams.filter(key__in=cycle.part_keys()).update(halt="", **frozen)
    ours = cycle.landing == end
    cycle.landing = cycle.land_problem = cycle.halt = ""
    how = "landed it" if ours else "found it"
    text = f"{how} on {cycle.project.target_branch} as {short(end)}" + ("" if green else ", without passing the gate")
    record(CYCLEGATE, "cycle.landed", text, cycle, commit=end, start=start, green=green)


def _accept_in_place(cycle: Cycle, verdict: Verdict, own_commits: list[str]) -> Verdict:
    """Work that was done on the target branch has nowhere to go: once it is accepted, it has landed."""
    cycle.project.strays.filter(commit__in=own_commits, acknowledged_by="").update(acknowledged_by=f"cycle {cycle.key}")
    assert cycle.change
    mark_landed(cycle, cycle.change.base, cycle.change.merged, verdict.requirements, green=True)
    return verdict_for(cycle)


def _landing(cycle: Cycle, verdict: Verdict) -> None:
    if cycle.land_asked_at is None or cycle.landing:
        return
    accept = verdict.get("accept")
    if cycle.landed or not verdict.under_way or (cycle.change and accept and not accept.through):
        cycle.land_asked_at, cycle.land_asked_by = None, ""
        if not cycle.landed:
            record(CYCLEGATE, "landing.dropped", "will not land it, because the gate is no longer green", cycle)
        enqueue("land", cycle.project_id)  # The next in line may have been waiting for this one.
    elif verdict.ok:
        enqueue("land", cycle.project_id)


def _requests(cycle: Cycle, verdict: Verdict) -> None:
    waiting = open_requests([cycle.pk])
    wanted = _wanted(cycle, verdict, waiting) if verdict.ask else None
    for request in waiting:
        if wanted and request.subject == wanted.subject:
            if request.detail != wanted.detail:  # Screens were judged meanwhile, and the question is the same.
                Request.objects.filter(pk=request.pk).update(detail=wanted.detail)
            wanted = None
        elif (
            request.about.gate_asks
            or verdict.stage in CLOSED
            or (request.kind == kinds.WAIVER and not still_fails(cycle, verdict, request))
            or (request.kind == kinds.WIDENING and is_granted(cycle, verdict, request))
        ):
            withdraw(cycle.requests.filter(pk=request.pk))
    if wanted:
        # A question that only gained a line is not worth a second mail.
        reworded = any(r.key == wanted.key and r.revision_id == wanted.revision_id for r in waiting)
        wanted.assigned_to_id = next((r.assigned_to_id for r in waiting if r.key == wanted.key), None)
        wanted.save()
        record(CYCLEGATE, "request.opened", wanted.about.gate_asks, cycle, request=wanted.pk, subject=wanted.subject)
        if not reworded:
            mail.request_opened(wanted)


def _wanted(cycle: Cycle, verdict: Verdict, waiting: list[Request]) -> Request:
    request = Request(
        project=cycle.project,
        cycle=cycle,
        kind=verdict.ask,
        key=f"{verdict.ask}:{cycle.pk}",
        text=cycle.title,
        revision=cycle.revision,
        asked_by=CYCLEGATE.name,
    )
    subject: list[object] = [
        cycle.project.folder,
        cycle.key,
        request.kind,
        cycle.revision.number,
        cycle.revision.digest,
    ]
    if request.kind == kinds.ACCEPT:
        assert cycle.change
        shown = next((other for other in waiting if other.key == request.key), None)
        request.inspection = cycle.last_merge
        # Only a requirement that fails can be pleaded for, and while it is checked again the same pleas stand.
        failing = {r.key for r in verdict.requirements if r.blocks}
        undecided = {r.key for r in verdict.requirements if not r.through}
        request.pleas = [
            plea.pk
            for plea in pleas_of(cycle)
            if plea.requirement in failing or (shown and plea.pk in shown.pleas and plea.requirement in undecided)
        ]
        request.strays = [] if cycle.whole else [stray.pk for stray in strays_beside(cycle)]
        if shown and set(request.strays) <= set(shown.strays):  # Some were acknowledged elsewhere.
            request.strays = shown.strays
        if (screens := verdict.get("screens")) and screens.awaits:
            request.detail = {"alone": "has screens to judge"}
        # The target is not part of the subject: a judgement survives a clean merge with a newer one.
        subject += [cycle.submission_id, cycle.head, cycle.change.identity, request.pleas, request.strays]
        subject += [r.checks for r in verdict.requirements if r.awaits and r.status == Status.FAIL]
    request.subject = digest(subject)
    return request
