"""A backup is one zip file: the tables, the stored files, the judged commits, and the key to the secrets."""

import json
import os
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from django.conf import settings
from django.core.files import File
from django.core.files.storage import default_storage
from django.db import connection, transaction
from django.utils import timezone
from django.utils.crypto import salted_hmac

from orchestration.git.store import Store
from orchestration.models import Project
from orchestration.models.copies import FOLDER as PACKS
from orchestration.queries import files
from orchestration.rules.errors import BadInput, Refused

from . import tables

FORMAT = 1
MANIFEST = "cyclegate.json"
PACK_TABLE = "orchestration_pack"  # The commits travel whole, so the machines' packs are made anew.


def _key_print() -> str:
    return salted_hmac("cyclegate.backup", "", algorithm="sha256").hexdigest()


def _entry(archive: zipfile.ZipFile, name: str, *, compress: bool = False) -> IO[bytes]:
    """Images, logs and packs are compressed already."""
    archive.compression = zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED
    return archive.open(name, "w", force_zip64=True)


@contextmanager
def _new_archive(path: Path) -> Iterator[zipfile.ZipFile]:
    """Only its owner can read it, and it gets its name once it is whole and on disk."""
    if path.exists():
        raise Refused(f"{path} exists already. Choose another name.")
    try:
        with tempfile.NamedTemporaryFile(dir=path.parent, prefix=f".{path.name}.") as draft:
            with zipfile.ZipFile(draft, "w", compresslevel=1) as archive:
                yield archive
            draft.flush()
            os.fsync(draft.fileno())
            os.replace(draft.name, path)
            Path(draft.name).touch()  # for the temporary file's own removal
    except OSError as error:
        raise BadInput(f"Cannot write the backup {path}: {error.strerror or error}. Nothing was changed.") from None


def write(path: Path, *, tables_only: bool = False) -> dict[str, Any]:
    """The tables come first. Files and commits are stored before a row names them, so none can then be missing."""
    with _new_archive(path) as archive:
        with tables.snapshot():
            migrations = tables.applied()
            tables.require_known(migrations, "The database")
            if not migrations:
                raise BadInput(f"There is no data in {settings.HOME}. Check CYCLEGATE_HOME and DATABASE_URL.")
            models = tables.models_at(migrations)
            own_tables = {name: model for name, model in models.items() if name != PACK_TABLE or tables_only}
            for name, model in own_tables.items():
                with _entry(archive, f"tables/{name}.jsonl", compress=True) as sink:
                    tables.dump(model, sink)
            projects = list(models["orchestration_project"]._base_manager.values_list("pk", "folder"))
            manifest = {
                "format": FORMAT,
                "made_at": timezone.now().isoformat(),
                "migrations": migrations,
                "last_ids": {name: tables.last_id(model) for name, model in own_tables.items()},
                "key_print": _key_print(),
                # A key from the environment is kept wherever the operator keeps such things.
                "key": None if os.environ.get("CYCLEGATE_SECRET_KEY") else settings.SECRET_KEY,
                "projects": len(projects),
                "events": models["orchestration_event"]._base_manager.count(),
                "tables_only": tables_only,
            }
        if not tables_only:
            manifest["repositories"] = _write_commits(archive, [Project(pk=pk, folder=name) for pk, name in projects])
            for name in files.under(without=(PACKS,)):
                with (
                    suppress(FileNotFoundError),  # It expired meanwhile.
                    default_storage.open(name) as source,
                    _entry(archive, f"files/{name}") as sink,
                ):
                    shutil.copyfileobj(source, sink)
        with _entry(archive, MANIFEST, compress=True) as sink:
            sink.write(json.dumps(manifest, indent=1).encode())
    return manifest


def _write_commits(archive: zipfile.ZipFile, projects: list[Project]) -> dict[str, dict[str, list[str]]]:
    written = {}
    for project in projects:
        store = project.store
        if store.path.exists() and (commits := store.kept()):
            written[project.folder] = {"commits": commits, "cut": store.cut()}
            with tempfile.TemporaryFile() as pack, _entry(archive, f"repositories/{project.folder}.pack") as sink:
                store.write_pack(commits, [], pack)
                pack.seek(0)
                shutil.copyfileobj(pack, sink)
    return written


@contextmanager
def _opened(path: Path) -> Iterator[tuple[zipfile.ZipFile, dict[str, Any]]]:
    try:
        archive = zipfile.ZipFile(path)
        manifest = json.loads(archive.read(MANIFEST))
        damaged = archive.testzip()
    except OSError as error:
        raise BadInput(f"Cannot read {path}: {error.strerror}.") from None
    except (zipfile.BadZipFile, zlib.error, KeyError, ValueError):
        raise BadInput(f"{path} is not a whole Cyclegate backup. It may have been cut short or damaged.") from None
    with archive:
        if damaged:
            raise BadInput(f"{path} is damaged, in {damaged}. Use another backup.")
        if manifest["format"] > FORMAT:
            raise BadInput(f"{path} was written by a newer Cyclegate. Upgrade first.")
        yield archive, manifest


def restore(path: Path) -> dict[str, Any]:
    """Into a database that holds nothing, so that a mistake loses nothing. The caller migrates afterwards."""
    with _opened(path) as (archive, manifest):
        migrations = [(app, name) for app, name in manifest["migrations"]]
        tables.require_known(migrations, str(path))
        _require_room(manifest)
        # The tables come last and at once, so a restore that was cut off can simply be run again.
        tables.start_over(migrations)
        _restore_key(manifest)
        for name in archive.namelist():
            if (stored := name.removeprefix("files/")) != name:
                default_storage.delete(stored)
                with archive.open(name) as source:
                    default_storage.save(stored, File(source))
        for folder, held in manifest.get("repositories", {}).items():
            with archive.open(f"repositories/{folder}.pack") as pack:
                Store(Project(folder=Path(folder).name).store_path).adopt(pack, held["commits"], held["cut"])
        models = tables.models_at(migrations)
        with transaction.atomic():
            for name, last in manifest["last_ids"].items():
                with archive.open(f"tables/{name}.jsonl") as lines:
                    tables.load(models[name], lines)
                tables.continue_after(models[name], last)
    return manifest


def _require_room(manifest: dict[str, Any]) -> None:
    present = set(connection.introspection.table_names())
    with connection.cursor() as cursor:
        for table in present & {"auth_user", "orchestration_event"}:
            cursor.execute(f"SELECT 1 FROM {table} LIMIT 1")
            if cursor.fetchone():
                aside = "set DATABASE_URL to an empty database"
                if connection.vendor == "sqlite":
                    aside = f"move {connection.settings_dict['NAME']} aside, or set another CYCLEGATE_HOME"
                raise Refused(f"This server has data, and a restore never overwrites any. To go on, {aside}.")
    tables.require_known(tables.applied(), "The empty database")
    if manifest["tables_only"] and manifest["key_print"] != _key_print():
        raise Refused("This backup holds only the database, so it can be restored only where it was made.")
    if manifest["key_print"] != _key_print() and (os.environ.get("CYCLEGATE_SECRET_KEY") or not manifest["key"]):
        advice = "Unset CYCLEGATE_SECRET_KEY" if manifest["key"] else "Set CYCLEGATE_SECRET_KEY as it was then"
        raise Refused(f"The backup's secrets were encrypted under another key. {advice}, and restore again.")


def _restore_key(manifest: dict[str, Any]) -> None:
    if manifest["key_print"] != _key_print():
        file = settings.HOME / "secret_key"
        # The old one may belong to a database that was moved aside.
        shutil.copy(file, file.with_name(f"secret_key.before-{timezone.now():%Y%m%d-%H%M%S}"))
        file.write_text(manifest["key"])
        settings.SECRET_KEY = manifest["key"]
