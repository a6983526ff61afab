"""Machines that share no disk: each has its own copy of a repository, and they exchange packs through the storage.

Fetching from the source would not do. Merges that we made, uploaded bundles and commits whose branch is gone exist
nowhere else.
"""

import secrets
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

from django.core.files import File
from django.core.files.storage import default_storage
from django.db import models, transaction
from django.utils import timezone

from orchestration.git.store import Store

from .locks import everywhere

FOLDER = "packs"
OF_ONE_COPY = ("refs", "fetch")  # Every other job must run on one machine at a time.
RECENT = 50  # A new pack leaves out what the last so many hold. To leave out less is only wasteful.
FOLD_FROM = 100


class Pack(models.Model):
    """Kept commits, with the objects that earlier packs lack."""

    project = models.ForeignKey("Project", models.CASCADE, related_name="+")
    file = models.TextField()
    commits = models.JSONField()
    cut = models.JSONField()  # where the history ended, if it was shallow
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        indexes = [models.Index(fields=["project", "id"])]


class SharedStore(Store):
    """A copy that publishes what it keeps, and takes in what the others kept before each git command."""

    def __init__(self, path: Path, project_id: int):
        super().__init__(path)
        self._project_id, self._own = project_id, Store(path)
        self._packs = Pack.objects.filter(project=project_id).order_by("id")
        self._cursor = path / "cyclegate-last-pack"
        self._catch_up()

    def command(self, *args: str) -> list[str]:
        self._catch_up()
        return super().command(*args)

    @contextmanager
    def exclusive(self, job: str, *, wait: bool = False) -> Iterator[bool]:
        with super().exclusive(job, wait=wait) as here:
            if job in OF_ONE_COPY or not here:
                yield here
            else:
                with everywhere(f"{self._project_id}:{job}", wait=wait) as alone:
                    yield alone

    def keep(self, *commits: str) -> None:
        # One at a time, so that packs are numbered in the order in which they appear.
        with self.exclusive("publish", wait=True):
            new = sorted(set(commits) - set(self.kept(*commits)))
            recent, cut = list(self._packs.reverse()[:RECENT]), self.cut()
            # When a history grew deeper, what lies behind the published commits is new too.
            deeper = bool(recent) and not set(recent[0].cut) <= set(cut)
            if new or deeper:
                known = [commit for pack in recent for commit in pack.commits[:RECENT]]
                file = self._upload([*commits, *known], []) if deeper else self._upload(new, known)
                self._publish(file, new or list(commits))

    def publish_all(self) -> None:
        """For a copy that was filled before there was anyone to share it with."""
        with self.exclusive("publish", wait=True):
            commits = self.kept()
            self._publish(self._upload(commits, []), commits)

    def _publish(self, file: str, commits: list[str]) -> None:
        pack = Pack.objects.create(project_id=self._project_id, file=file, commits=commits, cut=self.cut())
        self._own.keep(*commits)
        with self._own.exclusive("copy", wait=True):
            self._note(pack)

    def fold(self, before: datetime) -> None:
        """Make one pack of many old ones, so that a new machine has few to download."""
        with self.exclusive("publish", wait=True):
            old = list(self._packs.filter(created_at__lt=before))
            if len(old) < FOLD_FROM:
                return
            commits = sorted({commit for pack in old for commit in pack.commits})
            file = self._upload(commits, [])
            with transaction.atomic():
                self._packs.filter(pk__lt=old[-1].pk).delete()
                self._packs.filter(pk=old[-1].pk).update(file=file, commits=commits)
        for pack in old:
            default_storage.delete(pack.file)

    def _upload(self, commits: Iterable[str], known: Iterable[str]) -> str:
        with tempfile.TemporaryFile() as pack:
            self._own.write_pack(commits, known, pack)
            pack.seek(0)
            return default_storage.save(f"{FOLDER}/{self.path.stem}/{secrets.token_hex(16)}.pack", File(pack))

    def _next_pack(self) -> Pack | None:
        """If the last one that we took is gone, folded or lost to a restore, we start again from the first."""
        last, _, made = (self._cursor.read_text() if self._cursor.exists() else "0").partition(" ")
        found = list(self._packs.filter(pk__gte=int(last)).defer("commits")[:2])
        if found and found[0].created_at.isoformat() == made:
            return found[1] if found[1:] else None
        return self._packs.first()

    def _catch_up(self) -> None:
        if self._next_pack():
            with self._own.exclusive("copy", wait=True):
                while pack := self._next_pack():
                    with default_storage.open(pack.file) as file:
                        self._own.adopt(file, pack.commits, pack.cut)
                    self._note(pack)

    def _note(self, pack: Pack) -> None:
        draft = self._cursor.with_suffix(".new")
        draft.write_text(f"{pack.pk} {pack.created_at.isoformat()}")
        draft.replace(self._cursor)
