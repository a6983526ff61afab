"""One page of a list that grows with the history."""

from typing import Any, NamedTuple

from django.db.models import QuerySet

FURTHEST = 2**62  # Beyond it, the offset and the limit together would overflow the database's numbers.


class Window(NamedTuple):
    rows: list[Any]
    total: int


def window(found: QuerySet[Any], shown: QuerySet[Any], offset: int, limit: int) -> Window:
    """`found` filters and orders, on an index alone. Only the page's rows are read from `shown`, with its joins."""
    ids = list(found.values_list("pk", flat=True)[min(offset, FURTHEST) :][:limit])
    is_last = len(ids) < limit and bool(ids or not offset)  # A rare word then costs one search, and not two.
    rows = shown.in_bulk(ids)
    return Window([rows[pk] for pk in ids if pk in rows], offset + len(ids) if is_last else found.count())
