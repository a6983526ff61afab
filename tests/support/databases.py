"""Databases that are quick to get and to empty: migrating one, or Django's own flush, takes longer than most tests."""

import os
import secrets
import shutil
from contextlib import contextmanager
from urllib.parse import urlsplit

import psycopg
from django.db import connection, transaction

from .server import Server

POSTGRES = os.environ.get("TEST_DATABASE_URL")


def empty(*_):
    with transaction.atomic(), connection.cursor() as cursor:
        tables = connection.introspection.django_table_names()
        statements = [f"DELETE FROM {table}" for table in tables]
        for statement in [";".join(statements)] if POSTGRES else statements:
            cursor.execute(statement)


@contextmanager
def postgres(template="template0"):
    """Gives the URL of a new database."""
    name = f"cyclegate_{secrets.token_hex(4)}"

    def execute(statement):
        with psycopg.connect(POSTGRES, autocommit=True) as server:
            server.execute(statement)

    execute(f"CREATE DATABASE {name} TEMPLATE {template} STRATEGY FILE_COPY")
    try:
        yield urlsplit(POSTGRES)._replace(path=f"/{name}").geturl()
    finally:
        execute(f"DROP DATABASE {name} WITH (FORCE)")


@contextmanager
def migrated(folder):
    """Gives a way to get the settings of a migrated, empty database for a server whose data is in a given folder."""
    if POSTGRES:
        with postgres() as template:
            assert Server(folder, DATABASE_URL=template).cli("audit").code == 0

            @contextmanager
            def copy_of_template(home):
                with postgres(template.rpartition("/")[2]) as url:
                    yield {"DATABASE_URL": url}

            yield copy_of_template
        return
    assert Server(folder).cli("audit").code == 0

    @contextmanager
    def copy_of_file(home):
        home.mkdir(mode=0o700, parents=True)
        for file in folder.glob("data/cyclegate.sqlite3*"):
            shutil.copy(file, home)
        yield {}

    yield copy_of_file
