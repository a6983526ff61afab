"""One page of a list that grows with the history."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

from django.db.models import QuerySet

AHEAD = 500  # ids past the page. A list that ends among them needs no count, so a rare word is searched for once.
FURTHEST = 2**62  # Beyond it, the offset and the limit together would overflow the database's numbers.

Shown: TypeAlias = "QuerySet[Any] | Callable[[list[int]], list[Any]]"


class Window(NamedTuple):
    rows: list[Any]
    total: int


def window(found: QuerySet[Any], shown: Shown, offset: int, limit: int, *, counted: bool = True) -> Window:
    """`found` filters and orders, on an index alone. Only the page's rows are read from `shown`, with its joins.

    Unless it is `counted`, a total above AHEAD is only a lower bound.
    """
    ids = list(found.values_list("pk", flat=True)[min(offset, FURTHEST) :][: limit + AHEAD])
    saw_the_end = len(ids) < limit + AHEAD and bool(ids or not offset)
    rows = {row.pk: row for row in shown(ids[:limit])} if callable(shown) else shown.in_bulk(ids[:limit])
    total = offset + len(ids) if saw_the_end or (ids and not counted) else found.count()
    return Window([rows[pk] for pk in ids if pk in rows], total)
