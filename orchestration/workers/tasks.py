"""Every task takes a row id, and is safe to deliver twice."""

import logging
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from celery import shared_task

from orchestration.actions import (
    audit,
    exchange,
    export,
    indexing,
    integration,
    issues,
    landing,
    outbox,
    projects,
    returns,
    runs,
    target,
)
from orchestration.models import Project, Run
from orchestration.queries import disk
from orchestration.rules.errors import GitFailed, Problem

from . import anchors, github, inspection, notifications, sweeps
from .enclosure import scratch_folder
from .patience import NO_DATABASE, every, patiently
from .verification import Verification

log = logging.getLogger(__name__)
SENDERS = threading.Semaphore(2)  # A mail server that hangs must leave threads for merges.


def _carry_out(run: Run, work: Callable[[], tuple[str, dict[str, Any]]]) -> None:
    with every(runs.LEASE.total_seconds() / 4, lambda: runs.renew(run)):
        try:
            state, observed = work()
        except Exception as error:
            state, problem = _mishap(run, error)
            observed = {"problem": problem}
        patiently(runs.finish, run, state, **observed)


def _mishap(run: Run, error: Exception) -> tuple[str, str]:
    """What was the server's own trouble is a lost run, which starts again by itself."""
    if disk.is_full(error):
        return Run.State.LOST, "the worker's disk was full"
    if isinstance(error, NO_DATABASE):
        return Run.State.LOST, "its worker lost the database"
    if isinstance(error, Problem):
        return Run.State.ERROR, error.message
    log.error("Run %s crashed", run.pk, exc_info=error)
    return Run.State.ERROR, f"{type(error).__name__} in the worker; see the server's log"


@shared_task(name="inspect")
def inspect(run_id: int) -> None:
    if run := runs.claim(run_id):
        _carry_out(run, lambda: (Run.State.DONE, {"result": inspection.inspect(run).model_dump(mode="json")}))


@shared_task(name="check")
def check(_run_id: int) -> None:
    """The message only wakes a worker, which then takes the check whose turn it is."""
    if shortage := disk.shortage():  # The run stays queued, and the sweep sends it again.
        log.warning(shortage)
    elif run := runs.claim_next():
        with scratch_folder(run) as scratch:  # Removed after the result is stored, so nobody waits for that.
            _carry_out(run, lambda: _checked(run, Path(scratch)))


def _checked(run: Run, scratch: Path) -> tuple[str, dict[str, Any]]:
    if run.kind == Run.Kind.CAPTURE:
        from .capture import capture  # It brings NumPy, which a worker without screens never needs.

        return capture(run, scratch)
    return anchors.at_base(run, scratch) if run.kind == Run.Kind.RED else Verification(run, scratch).carry_out()


@shared_task(name="read_project")
def read_project(project_id: int) -> None:
    for project in Project.objects.filter(pk=project_id):
        projects.read_project(project)


@shared_task(name="read_records")
def read_records(project_id: int) -> None:
    for project in Project.objects.filter(pk=project_id, state__in=indexing.READABLE):
        indexing.read_records(project)


@shared_task(name="follow_records")
def follow_records() -> None:
    indexing.follow_all(often=True)


@shared_task(name="follow")
def follow(project_id: int) -> None:
    for project in Project.objects.filter(pk=project_id):
        # A failure is stored on the project, where the pages show it.
        with project.store.exclusive("follow") as alone, suppress(GitFailed):
            if alone:
                target.follow(project, fetch=True)
                target.catch_up(project)


@shared_task(name="land")
def land(project_id: int) -> None:
    for project in Project.objects.filter(pk=project_id):
        landing.land_waiting(project)


@shared_task(name="publish")
def publish(project_id: int) -> None:
    for project in Project.objects.filter(pk=project_id):
        github.publish_due(project)


@shared_task(name="integrate")
def integrate(cycle_id: int) -> None:
    integration.integrate(cycle_id)


@shared_task(name="read_issue")
def read_issue(cycle_id: int) -> None:
    issues.read_again(cycle_id)


@shared_task(name="log_repin")
def log_repin(cycle_id: int) -> None:
    export.commit_clarifications(cycle_id)


@shared_task(name="notify")
def notify() -> None:
    outbox.spread()
    if not SENDERS.acquire(blocking=False):  # Those at work will come to it, or else the next sweep.
        return
    try:
        while row := outbox.claim():
            with every(outbox.LEASE.total_seconds() / 4, partial(outbox.renew, row)):
                notifications.send(row)
    finally:
        SENDERS.release()


@shared_task(name="remind")
def remind() -> None:
    outbox.remind()


@shared_task(name="exchange")
def exchange_messages(mailbox_id: int) -> None:
    exchange.exchange(mailbox_id)


@shared_task(name="sweep_inbox")
def sweep_inbox() -> None:
    returns.sweep()
    exchange.send_due()


@shared_task(name="sweep")
def sweep() -> None:
    sweeps.sweep()


@shared_task(name="follow_remotes")
def follow_remotes() -> None:
    sweeps.follow_targets(remote=True)
    indexing.follow_all(often=False)


@shared_task(name="tidy")
def tidy() -> None:
    audit.check_some()
    sweeps.tidy()
