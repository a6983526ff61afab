"""Every table as lines of JSON, and back: the same on SQLite and PostgreSQL, and at any point of the migrations."""

import json
from base64 import b64encode
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import IO, Any

from django.core.management.color import no_style
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from django.db.models import Model

from orchestration.rules.errors import BadInput
from orchestration.rules.words import some

Migration = tuple[str, str]
ROWS_AT_ONCE = 500


def applied() -> list[Migration]:
    return sorted(MigrationLoader(connection).applied_migrations)


def require_known(migrations: Iterable[Migration], what: str) -> None:
    """An older program would not know what the newer columns mean, and could take unfinished work for accepted."""
    loader = MigrationLoader(None)
    if newer := [f"{app}.{name}" for app, name in migrations if (app, name) not in loader.disk_migrations]:
        raise BadInput(
            f"{what} was written by a newer Cyclegate ({some(newer)}). "
            "Upgrade, or restore a backup that this version made."
        )


def models_at(migrations: list[Migration]) -> dict[str, type[Model]]:
    """The tables as those migrations leave them, by name."""
    apps = MigrationLoader(None).project_state(migrations).apps
    return {model._meta.db_table: model for model in apps.get_models(include_auto_created=True)}


def start_over(migrations: list[Migration]) -> None:
    """Leave the database with the tables of exactly those migrations, and no rows."""
    executor = MigrationExecutor(connection)
    if set(executor.loader.applied_migrations) - set(migrations):
        executor.migrate([(app, None) for app in executor.loader.migrated_apps])
    # Names start with their number, so the last of each app's is the one to reach.
    MigrationExecutor(connection).migrate(list(dict(sorted(migrations)).items()))
    connection.ops.execute_sql_flush(connection.ops.sql_flush(no_style(), list(models_at(migrations))))


@contextmanager
def snapshot() -> Iterator[None]:
    """One moment of the database, which holds up no writer. `atomic` would take SQLite's write lock."""
    with connection.cursor() as cursor:
        cursor.execute("BEGIN" if connection.vendor == "sqlite" else "BEGIN ISOLATION LEVEL REPEATABLE READ")
        try:
            yield
        finally:
            cursor.execute("ROLLBACK")


def _plain(value: Any) -> str:
    """Django's own encoder cuts times to milliseconds, which would break the history's hashes."""
    return b64encode(value).decode() if isinstance(value, bytes | memoryview) else str(value)


def dump(model: type[Model], sink: IO[bytes]) -> None:
    """A line of column names, then a line for each row."""
    names = [field.attname for field in model._meta.concrete_fields]
    encode = json.JSONEncoder(default=_plain, separators=(",", ":")).encode
    sink.write(f"{encode(names)}\n".encode())
    rows = model._base_manager.order_by("pk").values_list(*names).iterator(chunk_size=ROWS_AT_ONCE)
    while batch := list(islice(rows, ROWS_AT_ONCE)):
        sink.write("".join(f"{encode(row)}\n" for row in batch).encode())


def load(model: type[Model], lines: Iterator[bytes]) -> None:
    """In plain SQL, since saving a model may fill in times of its own."""
    by_name = {field.attname: field for field in model._meta.concrete_fields}
    fields = [by_name[name] for name in json.loads(next(lines))]
    quote = connection.ops.quote_name
    columns, blanks = ", ".join(quote(str(field.column)) for field in fields), ", ".join(["%s"] * len(fields))
    with connection.cursor() as cursor:
        while batch := list(islice(lines, ROWS_AT_ONCE)):
            rows = [
                [f.get_db_prep_save(f.to_python(v), cursor.db) for f, v in zip(fields, json.loads(line), strict=True)]
                for line in batch
            ]
            cursor.executemany(f"INSERT INTO {quote(model._meta.db_table)} ({columns}) VALUES ({blanks})", rows)


def last_id(model: type[Model]) -> int:
    """The last id that was handed out. The history names removed rows too, so their ids must never be used again."""
    if model._meta.auto_field is None:
        return 0
    table, column = model._meta.db_table, model._meta.auto_field.column
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute("SELECT max(seq) FROM sqlite_sequence WHERE name = %s", [table])
        else:
            cursor.execute("SELECT pg_sequence_last_value(pg_get_serial_sequence(%s, %s))", [table, column])
        return cursor.fetchone()[0] or 0


def continue_after(model: type[Model], last: int) -> None:
    if model._meta.auto_field is None or not last:
        return
    table, column = model._meta.db_table, model._meta.auto_field.column
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute("DELETE FROM sqlite_sequence WHERE name = %s", [table])
            cursor.execute("INSERT INTO sqlite_sequence (name, seq) VALUES (%s, %s)", [table, last])
        else:
            cursor.execute("SELECT setval(pg_get_serial_sequence(%s, %s), %s)", [table, column, last])
