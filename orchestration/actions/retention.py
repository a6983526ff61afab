"""What is moved out of the database, and what is removed in the end. Results and the history are kept for ever."""

import gzip
from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta

from django.conf import settings
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from orchestration.models import Activity, LogChunk, Project, Run
from orchestration.models.copies import FOLDER as PACKS
from orchestration.models.copies import SharedStore
from orchestration.queries import files
from orchestration.rules.errors import GitFailed
from orchestration.rules.verdict import CLOSED

LOGS = "logs"
CHUNKS_A_FILE = 64  # A chunk holds at most 64 KiB.
FOLLOWED_FOR = timedelta(minutes=10)  # Until then someone may hold a cursor that points between two chunks.


def tidy() -> None:
    # No `iterator()`: while a read is open, SQLite refuses to write as soon as anyone else has.
    now = timezone.now()
    if settings.KEEP_LOGS_DAYS:
        old = Run.objects.filter(log_expired=False, finished_at__lt=now - timedelta(days=settings.KEEP_LOGS_DAYS))
        ended = old.filter(Q(cycle=None) | Q(cycle__stage__in=CLOSED), pk__in=LogChunk.objects.values("run"))
        for run in ended.only("pk"):
            _expire(run)
        over = Q(run__cycle=None) | Q(run__cycle__stage__in=CLOSED)
        Activity.objects.filter(over, run__ended_at__lt=now - timedelta(days=settings.KEEP_LOGS_DAYS)).delete()
    live = Run.objects.filter(pk__in=LogChunk.objects.filter(file="").values("run"), lease_until=None)
    for run in live.filter(finished_at__lt=now - FOLLOWED_FOR).select_related("project").only("project__folder"):
        _move_log(run)
    if settings.SHARED_STORAGE:
        for project in Project.objects.filter(state=Project.State.READY):
            with suppress(GitFailed):
                SharedStore(project.store_path, project.pk).fold(now - timedelta(days=1))


def _pages(run: Run) -> Iterator[list[LogChunk]]:
    cursor = 0
    while page := list(run.chunks.filter(pk__gt=cursor, file="")[:CHUNKS_A_FILE]):
        yield page
        cursor = page[-1].pk


def _move_log(run: Run) -> None:
    for page in _pages(run):
        content = ContentFile(gzip.compress("".join(chunk.text for chunk in page).encode(), 6))
        file = default_storage.save(f"{LOGS}/{run.project.folder}/{run.pk}-{page[-1].pk}.gz", content)
        with transaction.atomic():
            if run.chunks.filter(pk=page[-1].pk, file="").update(text="", file=file):
                run.chunks.filter(pk__gte=page[0].pk, pk__lt=page[-1].pk, file="").delete()


def _expire(run: Run) -> None:
    Run.objects.filter(pk=run.pk).update(log_expired=True)
    for file in run.chunks.exclude(file="").values_list("file", flat=True):
        default_storage.delete(file)
    run.chunks.all().delete()


def remove_files_of(project: Project) -> None:
    for folder in (LOGS, PACKS):
        for name in files.under(f"{folder}/{project.folder}"):
            default_storage.delete(name)
