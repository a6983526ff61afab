"""The scheduler's rounds. They make the database the truth: whatever a lost message left undone is sent again."""

from datetime import timedelta

from django.contrib.sessions.backends.db import SessionStore
from django.db.models import Q
from django.utils import timezone

from orchestration.actions import outbox, pictures, retention, runner, runs, system, throttling, triage
from orchestration.actions.base import enqueue
from orchestration.models import Cycle, IssueLink, Project, Publication, Replay
from orchestration.rules.verdict import OPEN


def sweep() -> None:
    system.beat("sweep", key="sweep")
    now = timezone.now()
    runs.recover()
    runner.notice_lost()
    triage.end_snoozes()
    if outbox.has_work():
        enqueue("notify")
    for project in Project.objects.filter(state=Project.State.READING).values_list("pk", flat=True):
        enqueue("read_project", project)
    landing = Cycle.objects.filter(land_asked_at__isnull=False).filter(Q(stage="accepted") | ~Q(landing=""))
    for project in set(landing.values_list("project", flat=True)):
        enqueue("land", project)
    for project in set(Publication.due().values_list("cycle__project", flat=True)):
        enqueue("publish", project)
    for cycle in set(Cycle.objects.filter(stage="checking", workstreams__alone="ready").values_list("pk", flat=True)):
        enqueue("integrate", cycle)
    for cycle in Cycle.objects.filter(log_due=True).values_list("pk", flat=True):
        enqueue("log_repin", cycle)
    for cycle in IssueLink.objects.filter(due_at__lte=now, cycle__stage__in=OPEN).values_list("cycle", flat=True)[:20]:
        enqueue("read_issue", cycle)
    follow_targets(remote=False)


def follow_targets(*, remote: bool) -> None:
    """Only where work is under way. Elsewhere the target is read when someone next asks."""
    busy = Cycle.objects.filter(stage__in=("working", "checking", "review", "accepted", "held"))
    for project in Project.objects.filter(pk__in=busy.values("project")):
        if remote != project.repository.startswith("/"):
            enqueue("follow", project.pk)


def tidy() -> None:
    Replay.objects.filter(created_at__lt=timezone.now() - timedelta(days=1)).delete()
    SessionStore.clear_expired()
    system.forget_silent()
    outbox.tidy()
    throttling.tidy()
    retention.tidy()
    pictures.tidy()
