"""Moving the ledger's tasks, by what the gate shows and by what is reported. Callers hold the write lock."""

from django.db.models import Q, QuerySet
from django.utils import timezone

from orchestration.models import Breaker, Cycle, Dispatch, Mark, Task
from orchestration.queries.access import whole_cycle, whole_cycles
from orchestration.queries.cycles import current_checks
from orchestration.queries.gate import claimed_exit, verdict_for
from orchestration.queries.ledger import current_tasks, delivery, with_tasks
from orchestration.rules import failures
from orchestration.rules.failures import COMPLETED, DEFINITION, DISPATCHED, PROTOCOL, SUCCEEDED, VERIFIED, VOIDED
from orchestration.rules.outcomes import is_judged, protocol_fault
from orchestration.rules.roles import CYCLEGATE, JUDGES, Actor
from orchestration.rules.verdict import Verdict
from orchestration.rules.words import one_line, short

from .base import record


def follow(cycle: Cycle, verdict: Verdict) -> list[Cycle]:
    """Bring the tasks of a cycle, and of its whole and workstreams, in line with the gate.

    Gives the other cycles whose work became void. The caller settles them.
    """
    root, voided = cycle.root, []
    members = list(map(whole_cycle, with_tasks(root.pk)))
    # Passing alone proves too little, so a workstream's tasks are verified with the whole.
    final = verdict_for(root) if members and cycle.whole else verdict
    for member in members:
        own = verdict if member.pk == cycle.pk else verdict_for(member)
        for role in current_tasks(member):
            task = current_tasks(member)[role]  # Read again, since one task's failure can void the next.
            if fault := _follow(task, own, final):
                voided += fail(CYCLEGATE, task, PROTOCOL, fault)
    return voided


def _follow(task: Task, own: Verdict, final: Verdict) -> str:
    """Gives the protocol failure that is new, if there is one."""
    cycle = task.cycle
    answered = delivery(cycle, task.role) > task.seen
    if cycle.halt == "cancelled":
        void(CYCLEGATE, task, "the cycle was cancelled")
    # A passed gate vouches for the work, whenever it came, but not for a review that was never given.
    elif final.ok and (answered or task.role not in JUDGES or task.status in (VERIFIED, COMPLETED)):
        if task.status != (wanted := COMPLETED if cycle.landed else VERIFIED):
            _close(task, cycle, wanted)
    elif cycle.landed:
        void(CYCLEGATE, task, f"the cycle landed without {'this review' if final.ok else 'passing the gate'}")
    elif task.status == VERIFIED:
        if answered or final.stage not in ("checking", "held"):
            return _follow(_move(CYCLEGATE, task, SUCCEEDED, "the gate no longer passes"), own, final)
    elif answered:
        return _follow_answer(task, cycle, own)
    return ""


def _claims_success(cycle: Cycle) -> bool:
    """Whether the writer said 0 of a check that we saw fail."""
    submission = cycle.submission
    failed = [run for run in current_checks(cycle) if run.failed]
    return submission is not None and any(claimed_exit(submission, run.commands.verify) == 0 for run in failed)


def _follow_answer(task: Task, cycle: Cycle, verdict: Verdict) -> str:
    writes = task.role == "writer"
    fault = protocol_fault(verdict, claims_success=_claims_success(cycle)) if writes else ""
    sound = not fault and (is_judged(verdict) or not writes)
    arrival = "reviewed" if task.role in JUDGES else f"submitted {short(cycle.head)}"
    if task.status in (PROTOCOL, VOIDED):
        # One dispatch fails once, however many submissions the writer needs to put it right.
        if sound:
            task = _move(CYCLEGATE, task, SUCCEEDED, f"put right without a new dispatch: {arrival}")
        fault = ""
    elif task.status != SUCCEEDED:
        task = _move(CYCLEGATE, task, SUCCEEDED, arrival)
    if sound:
        _end_try(task, failed=False)
    return fault


def _close(task: Task, cycle: Cycle, status: str) -> None:
    if task.status != VERIFIED:
        if delivery(cycle, task.role) > task.seen:
            _end_try(task, failed=False)
        task = _move(CYCLEGATE, task, VERIFIED, f"the gate passed at {short(cycle.head)}")
    if status == COMPLETED:
        task = _move(CYCLEGATE, task, COMPLETED, f"landed as {short(cycle.landed)}")
    Task.objects.filter(pk=task.pk).update(seen=delivery(cycle, task.role))


def start(actor: Actor, cycle: Cycle, dispatch: Dispatch, note: str = "", *, seen: int = 0) -> Task:
    number = cycle.tasks.filter(role=dispatch.role).count() + 1
    key = f"{cycle.key}-{dispatch.role}" + (f"-{number}" if number > 1 else "")
    task = Task(project_id=cycle.project_id, cycle=cycle, key=key, role=dispatch.role, dispatch=dispatch, seen=seen)
    mark(actor, task, DISPATCHED, note, appending=True)
    return task


def mark(actor: Actor, task: Task, status: str, note: str = "", *, appending: bool = False) -> None:
    task.retried |= (task.status, status) == (PROTOCOL, DISPATCHED)
    task.failure = status if status in failures.ACTIONS else ""
    task.status, task.note, task.changed_at = status, note, timezone.now()
    task.save()
    dispatch = task.dispatch if appending else None
    Mark.objects.create(task=task, dispatch=dispatch, status=status, note=note, by=actor.name, at=task.changed_at)


def _move(actor: Actor, task: Task, status: str, note: str) -> Task:
    """The protocol has no way back from some statuses. The work then goes on under a new id, which this gives."""
    steps = failures.route(task.status, status, retried=task.retried)
    if steps is None:
        void(actor, task, f"goes on under a new id, because {note}" if task.status == VERIFIED else "goes on anew")
        return _move(actor, start(actor, task.cycle, task.dispatch, f"continues {task.key}"), status, note)
    for step in steps:
        mark(actor, task, step, note)
    return task


def void(actor: Actor, task: Task, note: str) -> None:
    if task.status not in (VOIDED, COMPLETED):
        task.seen = delivery(task.cycle, task.role)
        mark(actor, task, VOIDED, note)


def _end_try(task: Task, *, failed: bool) -> None:
    if (dispatch := task.dispatch).failed == failed:
        return
    dispatch.failed = failed
    dispatch.save(update_fields=["failed"])
    for kind in ("model", "channel"):
        if name := getattr(dispatch, kind):
            breaker, _ = Breaker.objects.get_or_create(project_id=task.project_id, kind=kind, name=name)
            others = [each for each in breaker.tries if each[0] != dispatch.pk]
            breaker.tries = [[dispatch.pk, failed], *others][: failures.FAILURES_THAT_TRIP]
            breaker.tripped = failures.breaker_is_open([outcome for _, outcome in breaker.tries])
            breaker.save()


def find_anew(tasks: QuerySet[Task]) -> None:
    """The cycle's title or the dispatch has changed, and a task is found by their words too."""
    for task in tasks:
        task.save(update_fields=["search"])


def fail(actor: Actor, task: Task, failure: str, note: str) -> list[Cycle]:
    """Gives the other cycles whose work became void. The caller settles them."""
    if failure != DEFINITION:
        _end_try(task, failed=True)
        task = _move(actor, task, failure, note)
    classified = failures.classify(failure, narrowed=task.dispatch.last_try)
    note = note if classified == failure else f"a second protocol failure: {note}"
    record(actor, "task.failed", f"marked {task.key} {classified}", task.cycle, task=task.key, note=note)
    if classified != DEFINITION:
        return []
    Dispatch.objects.filter(pk=task.dispatch_id).update(ill_defined=True)
    if failures.may_follow(task.status, DEFINITION, retried=task.retried):
        mark(actor, task, DEFINITION, note)
    void(actor, task, f"{DEFINITION}: {note}")
    # What we observed fails the gate already, and should not need two waivers.
    reported = actor != CYCLEGATE and task.role not in JUDGES
    Task.objects.filter(pk=task.pk).update(failure=DEFINITION, void_work=task.cycle.submission if reported else None)
    return [] if task.role in JUDGES else _void_what_rests_on(actor, task, note)


def _void_what_rests_on(actor: Actor, origin: Task, why: str) -> list[Cycle]:
    note, voided = f"rests on {origin.key}, which was wrongly defined: {one_line(why, 300)}", []
    for cycle in _resting_on(origin.cycle):
        tasks = [task for task in current_tasks(cycle).values() if task.status not in (VOIDED, COMPLETED)]
        # The coordinator is who writes the new dispatch, so its own job goes on.
        tasks = [task for task in tasks if task.role != "coordinator" or origin.role == "coordinator"]
        for task in tasks:
            task.void_work = cycle.submission if cycle.pk != origin.cycle_id else None
            void(actor, task, note)
            record(actor, "task.voided", f"voided {task.key}", cycle, task=task.key, note=note)
        if tasks and cycle.pk != origin.cycle_id:
            voided.append(cycle)
    return voided


def _resting_on(origin: Cycle) -> list[Cycle]:
    """The cycle, its workstreams, what is stacked on any of them, and each whole that would merge one of them."""
    found, seen = [(origin, True)], {origin.pk}
    for cycle, with_parts in found:
        below = Q(parents=cycle) | Q(whole=cycle) if with_parts else Q(parents=cycle)
        for other in whole_cycles().filter(below | Q(pk=cycle.whole_id), landed="").exclude(pk__in=seen).distinct():
            seen.add(other.pk)
            found.append((other, other.pk != cycle.whole_id))  # Its siblings do not rest on a workstream.
    return [cycle for cycle, _ in found]
