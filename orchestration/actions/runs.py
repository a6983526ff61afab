"""The life of a run: claimed under a lease, and finished only by whoever still holds it."""

import secrets
from datetime import timedelta
from typing import Any

from django.db.models import Q, QuerySet
from django.utils import timezone

from orchestration.models import Cycle, LogChunk, Project, Run
from orchestration.models.prepared import prepared, update
from orchestration.queries.access import whole_cycle, whole_cycles
from orchestration.queries.cycles import current_checks
from orchestration.queries.gate import facts_for
from orchestration.rules.errors import Refused
from orchestration.rules.roles import CYCLEGATE, Actor
from orchestration.rules.words import count, duration, one_line, short

from . import scheduling, system, turns
from .base import record, writing
from .settle import changing, settle

LEASE = timedelta(seconds=20)
RESEND_AFTER = timedelta(seconds=10)
MOST_LOSSES = 3  # A command that kills its worker every time must not be started for ever.
_runs = prepared(lambda condition: Run.objects.filter(condition).select_related("project", "cycle"))


def claim(run_id: int) -> Run | None:
    """Take a queued run, unless another delivery has, or it must wait for a shared service or under a limit."""
    with writing():
        run = _runs.first(Q(pk=run_id, state=Run.State.QUEUED))
        if run is None or turns.must_wait(run):
            return None
        now = timezone.now()
        run.state, run.started_at = Run.State.RUNNING, now
        run.lease, run.lease_until = secrets.token_hex(16), now + LEASE
        update(run)
        if run.kind != Run.Kind.INSPECT:
            event = record(CYCLEGATE, "run.started", f"started {_name(run)}", run.cycle or run.project, run=run.pk)
            Project.objects.filter(pk=run.project_id).update(last_turn=event.number)
        system.timed("wait", (now - run.created_at).total_seconds(), kind=run.kind)
        return run


def claim_next() -> Run | None:
    with writing():
        return claim(turns.next_check())


def _held(run: Run) -> QuerySet[Run]:
    return Run.objects.filter(pk=run.pk, lease=run.lease, state=Run.State.RUNNING)


def is_wanted(run: Run) -> bool:
    return _held(run).exists()


def renew(run: Run) -> None:
    Run.objects.filter(pk=run.pk, lease=run.lease).exclude(lease_until=None).update(lease_until=timezone.now() + LEASE)


def append_log(run: Run, text: str) -> None:
    LogChunk.objects.create(run=run, text=text)


def finish(run: Run, state: str, **observed: Any) -> None:
    """Store what the worker saw. If the run was cancelled or given up for lost meanwhile, that is discarded."""
    with writing():
        held = _held(run).update(state=state, finished_at=timezone.now(), **observed)
        Run.objects.filter(pk=run.pk).update(lease_until=None)
        if held:
            _ended(_runs.get(Q(pk=run.pk)))
        turns.pass_on(run)


def _ended(run: Run) -> None:
    text = _ending(run)
    facts = {
        "run": run.pk,
        "commit": run.commit,
        "state": run.state,
        "exit_code": run.exit_code,
        "isolation": run.isolation,
    }
    if run.cycle_id is None:
        record(CYCLEGATE, "run.ended", text, run.project, **facts)
        for compared in Cycle.objects.filter(runs__on_target=run).distinct():
            record(CYCLEGATE, "run.ended", text, compared, **facts)
        return
    cycle = whole_cycle(run.cycle_id)
    record(CYCLEGATE, "run.ended", text, cycle, **facts)
    if run.change and not run.change.conflicts:
        cycle.last_merge = run
    if compared_with := _comparison(cycle, run):
        run.on_target = compared_with
        run.save(update_fields=["on_target"])
    losses = cycle.runs.filter(submission=run.submission_id, state=Run.State.LOST)
    if run.state == Run.State.LOST and losses.filter(kind=run.kind, position=run.position).count() < MOST_LOSSES:
        _again(cycle, run)
    settle(cycle)


def _comparison(cycle: Cycle, run: Run) -> Run | None:
    """The same command without the change: for an anchor once it has passed, and for a check once it has failed."""
    if run.kind != Run.Kind.INSPECT and run.revision and run.position in run.revision.brief.probes():
        green = run.kind == Run.Kind.VERIFY and run.state == Run.State.DONE and not run.failed
        return scheduling.at_base(cycle, run) if green else None
    if run.failed and run.kind != Run.Kind.CAPTURE and cycle.change:
        # On a later attempt the cause may have been outside, so the target is tried afresh too.
        return scheduling.on_target(run.project, cycle.change.base, run.commands, reuse=run.attempt == 1)
    return None


def _again(cycle: Cycle, run: Run) -> None:
    if run.kind in (Run.Kind.VERIFY, Run.Kind.RED):
        scheduling.verify(cycle, run.position)
    elif run.kind == Run.Kind.CAPTURE:
        scheduling.capture(cycle)
    else:
        scheduling.inspect(cycle)


def _name(run: Run) -> str:
    if run.kind == Run.Kind.INSPECT:
        return f"the merge of {short(run.commit)} with the target"
    where: dict[str, str] = {Run.Kind.TARGET: " on the target", Run.Kind.RED: " at the base"}
    return f"`{one_line(run.commands.verify, 80)}`{where.get(run.kind, '')}"


def _ending(run: Run) -> str:
    if run.change:
        conflicts = len(run.change.conflicts)
        found = count(conflicts, "conflict") if conflicts else count(run.change.file_count, "changed file")
        return f"merged {short(run.commit)} with {short(run.change.target)}: {found}"
    if run.state == Run.State.DONE:
        return f"ran {_name(run)}: exit {run.exit_code} in {duration(run.seconds)}"
    return f"could not finish {_name(run)}: {run.problem}"


def rerun(actor: Actor, cycle: Cycle) -> None:
    """Run again the checks that did not pass, or everything if there are none such. Every attempt is kept."""
    actor.require_role("run the checks again", "writer", "coordinator", within=cycle.project_id)
    with changing(cycle) as cycle:
        if cycle.submission is None:
            raise Refused(f"Cycle {cycle.key} has no submission to check. Run `cyclegate submit` first.")
        if cycle.halt:
            raise Refused(f"Cycle {cycle.key} is held. Wait for the operator to reopen it.")
        record(actor, "run.again", "ran the checks again", cycle)
        failed = [run for run in current_checks(cycle) if (run.failed or run.exit_code is None) and not run.active]
        if failed and cycle.inspection and not facts_for(cycle).stale:
            for run in failed:
                _again(cycle, run)
        else:
            cycle.inspection = None


def cancel(actor: Actor, run: Run) -> None:
    actor.require_role("cancel a run", "writer", "coordinator", within=run.project_id)
    with writing():
        if not Run.objects.get(pk=run.pk).active:
            raise Refused(f"Run {run.pk} has already ended.")
        scheduling.cancel(Run.objects.filter(pk=run.pk), f"stopped by {actor.name}")
        record(actor, "run.cancelled", f"cancelled {_name(run)}", run.cycle or run.project, run=run.pk)
        for cycle in whole_cycles().filter(Q(pk=run.cycle_id or 0) | Q(runs__on_target=run)).distinct():
            if cycle.pk != run.cycle_id:
                record(actor, "run.cancelled", f"cancelled {_name(run)}", cycle, run=run.pk)
            settle(cycle)


def try_commands(actor: Actor, project: Project) -> None:
    actor.require_person("try the project's commands", within=project.pk)
    with writing():
        project = Project.objects.get(pk=project.pk)
        scheduling.cancel(project.runs.filter(basis__trial=True), "a newer trial took its place")
        for position, check in enumerate(project.conventions.checks):
            scheduling.on_target(project, project.target_tip, check, position=position, trial=True)
        record(actor, "project.trial", f"tried the commands on {project.target_branch}", project)


def recover() -> None:
    """Give up on silent workers, and send again what may never have reached one."""
    now = timezone.now()
    for run in Run.objects.filter(lease_until__lt=now):
        with writing():
            if Run.objects.filter(pk=run.pk, lease_until__lt=now).exists():
                finish(run, Run.State.LOST, problem="its worker stopped answering")
    # The longer a run has waited, the more likely that the workers are merely busy, so the gaps double.
    for run in Run.objects.filter(state=Run.State.QUEUED, sent_at__lt=now - RESEND_AFTER).order_by("id"):
        if now - run.sent_at >= min(run.sent_at - run.created_at, timedelta(minutes=5)):
            Run.objects.filter(pk=run.pk).update(sent_at=now)
            scheduling.send(run)
