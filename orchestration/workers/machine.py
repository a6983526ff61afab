"""Tidying this machine's own disk. Every machine does it for itself, since a task would reach only one."""

import shutil
import tempfile
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

from django.conf import settings
from django.db.models import Q
from django.utils import timezone

from orchestration.models import Project, Run
from orchestration.rules.errors import GitFailed

from .enclosure import scratch_prefix


def tidy() -> None:
    _checkouts()
    _caches()
    # Listed before the projects are read, so that a new one is never taken for removed.
    copies = set((settings.HOME / "repositories").glob("*.git"))
    hubs = set((settings.HOME / "hubs").glob("*"))
    for project in Project.objects.all():
        if project.store_path in copies and project.state == Project.State.READY:
            with suppress(GitFailed):
                project.store.tidy()
        copies.discard(project.store_path)
        hubs.discard(project.hubs)
    if settings.SHARED_STORAGE:  # Otherwise a copy may be the only one, and the database may be the wrong one.
        for copy in copies | hubs:
            shutil.rmtree(copy, ignore_errors=True)


def _checkouts() -> None:
    """Those that a killed worker left."""
    folders = list(Path(tempfile.gettempdir()).glob(f"{scratch_prefix()}*"))
    busy = {str(pk) for pk in Run.objects.exclude(lease_until=None).values_list("pk", flat=True)}
    for folder in folders:
        if folder.name.removeprefix(scratch_prefix()).partition("-")[0] not in busy:
            shutil.rmtree(folder, ignore_errors=True)


def _caches() -> None:
    """The downloads of projects that have run nothing for a long time."""
    since = timezone.now() - timedelta(days=settings.KEEP_CACHES_DAYS)
    for cache in (settings.HOME / "caches").glob("*"):
        if not Run.objects.filter(Q(finished_at=None) | Q(finished_at__gt=since), project__folder=cache.name).exists():
            shutil.rmtree(cache, ignore_errors=True)
