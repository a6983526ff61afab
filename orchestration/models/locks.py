"""A lock that holds across machines."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from django.db import DatabaseError, connection


@contextmanager
def everywhere(name: str, *, wait: bool = False) -> Iterator[bool]:
    """Gives whether we are alone at it. PostgreSQL frees the lock when its holder dies.

    SQLite serves one machine, where the caller's lock on a file is all that is needed.
    """
    if connection.vendor != "postgresql":
        yield True
        return
    key = int.from_bytes(hashlib.sha256(name.encode()).digest()[:8], signed=True)
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(%s)" if wait else "SELECT pg_try_advisory_lock(%s)", [key])
        alone = wait or cursor.fetchone()[0]
    try:
        yield alone
    finally:
        if alone:
            with suppress(DatabaseError), connection.cursor() as cursor:  # A lost connection took the lock with it.
                cursor.execute("SELECT pg_advisory_unlock(%s)", [key])
