"""Queueing and cancelling runs. Callers hold the write lock."""

from typing import Any

from django.db.models import F, QuerySet
from django.utils import timezone

from orchestration.models import Cycle, Project, Run
from orchestration.models.runs import ACTIVE
from orchestration.queries.gate import basis, parents_of
from orchestration.rules.chain import digest
from orchestration.rules.conventions import Check
from orchestration.rules.facts import Facts
from orchestration.rules.verdict import Verdict

from .base import enqueue


def start_runs(cycle: Cycle, facts: Facts | None, verdict: Verdict) -> bool:
    """Queue what the gate is waiting for, and say whether anything was."""
    if facts is None or facts.halt == "cancelled":
        supersede(cycle, "the cycle has ended")
        return False
    if not facts.commit or facts.unsubmitted_parents or facts.halt or cycle.log_due:
        return False
    if facts.inspection is None:  # Paths can be judged before a plan is approved. Commands cannot run.
        inspect(cycle)
        return True
    if facts.stale:
        if facts.stale == "brief":
            supersede(cycle, "the brief changed")
        excused = {*facts.pleaded, *(["accept"] if facts.whole_fails else [])}  # That failure is the merge's.
        if verdict.undispatchable or any(r.blocks and r.key not in excused for r in verdict.requirements):
            return False
        inspect(cycle)
        return True
    if verdict.undispatchable or facts.change is None:
        return False
    missing = [position for position, check in zip(facts.change.checks, facts.checks, strict=True) if not check.run]
    for position in missing:
        verify(cycle, position)
    if untaken := bool(facts.screens and facts.screens.taken and not facts.screens.run):
        capture(cycle)
    return bool(missing) or untaken


def inspect(cycle: Cycle) -> None:
    supersede(cycle, "newer runs took its place")
    cycle.inspection = _queue_for(cycle, Run.Kind.INSPECT, commit=cycle.head, basis=basis(cycle, parents_of(cycle)))


def verify(cycle: Cycle, position: int) -> None:
    inspection = cycle.inspection
    assert inspection and inspection.change
    check = cycle.brief.all_checks()[position]
    cancel(inspection.checks.filter(position=position), "it was started again")
    # Counted by tree, so that submitting the same work again is one more attempt and not a clean slate.
    key = digest([inspection.change.tree, check.model_dump()])
    endings = _endings(cycle, Run.Kind.VERIFY, key)
    _queue_for(
        cycle,
        Run.Kind.VERIFY,
        inspection=inspection,
        commit=inspection.change.merged,
        basis={"key": key},
        position=position,
        check_data=check.model_dump(),
        attempt=len(endings) + 1,
        failed_before=any(failed or state == Run.State.TIMED_OUT for state, failed in endings),
    )


def at_base(cycle: Cycle, green: Run) -> Run:
    """The second half of an anchor's proof: the command that passed on the change, without the change."""
    assert green.inspection and green.inspection.change
    base = green.inspection.change.base
    key = digest([base, green.basis["key"]])
    endings = _endings(cycle, Run.Kind.RED, key)
    return _queue_for(
        cycle,
        Run.Kind.RED,
        submission=green.submission,
        revision=green.revision,
        commit=base,
        basis={"key": key, "merged": green.commit},
        position=green.position,
        check_data=green.check_data,
        attempt=len(endings) + 1,
        failed_before=(Run.State.DONE, "") in endings,  # For this run, to pass is to fail.
    )


def _endings(cycle: Cycle, kind: str, key: str) -> list[tuple[str, str]]:
    """The state and the failed step of each earlier attempt at the same thing."""
    earlier = cycle.runs.filter(kind=kind, basis__key=key).exclude(started_at=None)
    return list(earlier.values_list("state", "failed_step"))


def capture(cycle: Cycle) -> None:
    """It stands after the brief's checks, so that it is listed, logged and run again as they are."""
    inspection = cycle.inspection
    assert inspection and inspection.change
    earlier = inspection.checks.filter(kind=Run.Kind.CAPTURE)
    cancel(earlier, "it was started again")
    _queue_for(
        cycle,
        Run.Kind.CAPTURE,
        inspection=inspection,
        commit=inspection.change.merged,
        basis={"base": inspection.change.base},
        position=len(cycle.brief.all_checks()),
        check_data=Check(verify=cycle.brief.all_screens().label()).model_dump(),
        attempt=earlier.count() + 1,
    )


def capture_target(project: Project) -> None:
    cancel(project.runs.filter(kind=Run.Kind.CAPTURE, cycle=None), "a newer trial took its place")
    check = Check(verify=project.conventions.screens.label())
    queue(project, kind=Run.Kind.CAPTURE, commit=project.target_tip, check_data=check.model_dump())


def on_target(
    project: Project, commit: str, check: Check, *, position: int = 0, trial: bool = False, reuse: bool = False
) -> Run:
    """Run a check without any cycle's change. With `reuse`, a run that is alike in everything will do."""
    key = digest([check.model_dump(), project.conventions_data, project.sealed_secrets])
    if reuse:
        alike = project.runs.filter(kind=Run.Kind.TARGET, commit=commit, basis__key=key)
        if found := alike.filter(state__in=(*ACTIVE, Run.State.DONE)).last():
            return found
    basis = {"key": key, "trial": trial}
    return queue(
        project, kind=Run.Kind.TARGET, commit=commit, basis=basis, position=position, check_data=check.model_dump()
    )


def _queue_for(cycle: Cycle, kind: str, **fields: Any) -> Run:
    subject = {"cycle": cycle, "submission": cycle.submission, "revision": cycle.revision}
    return queue(cycle.project, kind=kind, **subject | fields)


def queue(project: Project, **fields: Any) -> Run:
    if fields["kind"] != Run.Kind.INSPECT:
        fields["shared_services"] = project.conventions.shared_services(project.slug)
    run = Run.objects.create(project=project, **fields)
    send(run)
    return run


def send(run: Run) -> None:
    enqueue("inspect" if run.kind == Run.Kind.INSPECT else "check", run.pk)


def cancel(runs: QuerySet[Run], why: str) -> None:
    """The worker finds out when it next renews its lease. Until it lets go, it still holds any shared service."""
    runs.filter(state__in=ACTIVE).update(state=Run.State.CANCELLED, problem=why, finished_at=timezone.now())


def supersede(cycle: Cycle, why: str) -> None:
    """Cancel a cycle's runs, and with them each comparison on the target that no other cycle waits for."""
    cancel(cycle.runs.all(), why)
    comparing = Run.objects.filter(state__in=ACTIVE, project=cycle.project_id, compared__cycle=cycle)
    for run in comparing:
        others = run.compared.filter(inspection=F("cycle__inspection"), cycle__landed="").exclude(cycle=cycle)
        if not run.basis.get("trial") and not others.exclude(cycle__halt="cancelled").exists():
            cancel(Run.objects.filter(pk=run.pk), why)
