"""Bringing stored data up to this program's version, with a way back."""

import sys

from django.conf import settings
from django.contrib.auth.models import User
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.utils import timezone

from orchestration.models import Pack, Project
from orchestration.models.copies import SharedStore
from orchestration.models.locks import everywhere
from orchestration.rules.errors import BadInput

from . import backup, tables

NEEDED_FOR_A_BACKUP = {"auth_user", "orchestration_event", "orchestration_project"}


def migrate(*, back_up: bool = True) -> None:
    with everywhere("migrate", wait=True):  # Several machines may start together.
        executor = MigrationExecutor(connection)
        tables.require_known(executor.loader.applied_migrations, "The database")
        if not executor.migration_plan(executor.loader.graph.leaf_nodes()):
            return
        if back_up and set(connection.introspection.table_names()) >= NEEDED_FOR_A_BACKUP and User.objects.exists():
            (folder := settings.HOME / "backups").mkdir(mode=0o700, exist_ok=True)
            # A migration changes no file and no commit, so the tables are all that the way back needs.
            backup.write(path := folder / f"before-upgrade-{timezone.now():%Y%m%d-%H%M%S}.zip", tables_only=True)
            print(f"Upgrading the data. The database as it was is in {path}", file=sys.stderr)
        call_command("migrate", verbosity=0, interactive=False, skip_checks=True)


def publish_commits() -> None:
    """After a restore, the other machines must be able to get what is in this one's copies."""
    for project in Project.objects.exclude(pk__in=Pack.objects.values("project")):
        if isinstance(project.store, SharedStore) and project.store_path.exists():
            project.store.publish_all()


def require_same_storage() -> None:
    """With another storage than the data was written to, images and logs would be missing in silence."""
    ready = Project.objects.filter(state=Project.State.READY)
    if settings.SHARED_STORAGE:
        moved = ready.exclude(pk__in=Pack.objects.values("project")).exists()
    else:
        moved = Pack.objects.exists()
    if moved:
        was = "without STORAGE_URL" if settings.SHARED_STORAGE else "with STORAGE_URL set"
        raise BadInput(f"This data was written {was}. Start it that way, or move it with `backup` and `restore`.")
