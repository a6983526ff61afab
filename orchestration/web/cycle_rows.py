"""The rows of the list of cycles. Models and a template's loop would take longer than all the rest of the page."""

from collections.abc import Iterable
from datetime import datetime
from functools import cache, lru_cache
from typing import Any, NamedTuple

from django.db.models import QuerySet
from django.template.loader import render_to_string
from django.utils.safestring import SafeString, mark_safe

from orchestration.models import Cycle
from orchestration.models.prepared import prepared

from .filters import ago, line, sentence


class Row(NamedTuple):
    pk: int
    project__slug: str
    key: str
    title: str
    stage: str
    blocked: bool
    landed_accepted: bool
    next_actor: str
    next_action: str
    changed_at: datetime


@prepared
def _values(ids: list[int]) -> QuerySet[Cycle, Any]:
    return Cycle.objects.filter(pk__in=ids).values_list(*Row._fields)


def read(ids: list[int]) -> list[Row]:
    return list(map(Row._make, _values(ids)))


def html(rows: Iterable[Row]) -> SafeString:
    items = (f'<li>{_start(row)}<span class="muted when">{ago(row.changed_at)}</span></a></li>\n' for row in rows)
    return mark_safe("".join(items))


@lru_cache(maxsize=500)  # An open list is drawn again at every event, and few of its rows have changed.
def _start(row: Row) -> str:
    slug, key = line(row.project__slug), line(row.key)
    turn = sentence(f"{row.next_actor}: {row.next_action}") if row.next_actor else ""
    return (
        f'<a class="row" data-row href="/projects/{slug}/cycles/{key}/">'
        f'<span class="id">{slug} {key}</span><span class="grow title">{line(row.title)}</span> '
        f'<span class="muted next">{turn}</span> '
        f'<span class="stage">{_tag(row.stage, row.blocked, row.landed_accepted)}</span>'
    )


@cache
def _tag(stage: str, blocked: bool, green: bool) -> str:
    return render_to_string("parts/stage.html", {"stage": stage, "blocked": blocked, "green": green})
