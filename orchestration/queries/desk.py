"""The contract as δ sees it: each row with its history, and what the agents should be told."""

from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from django.db.models import Q, QuerySet

from orchestration.git.store import Store
from orchestration.models import Cycle, Event, Project, Request
from orchestration.models.prepared import prepared
from orchestration.rules import kinds
from orchestration.rules.contract import AXES, is_pinned
from orchestration.rules.globs import Globs

from .requests import revocations

PINNED, RAISED, SKILLS_CHANGED = "row.pinned", "row.raised", "skills.changed"
MOST_NEWS = 10


def in_flight(cycle: Cycle) -> bool:
    """Whether the writer has started."""
    return cycle.root.family().filter(Q(submission__isnull=False) | Q(revisions__dispatches__role="writer")).exists()


@prepared
def _log(root: int, since: datetime | None = None) -> QuerySet[Event]:
    events = Event.objects.filter(cycle_id=root, kind__in=(PINNED, RAISED, SKILLS_CHANGED))
    return events.filter(at__gt=since) if since else events


def log(cycle: Cycle) -> QuerySet[Event]:
    return _log.queryset(cycle.root.pk)


def news(cycle: Cycle) -> list[str]:
    """What changed under the writer's feet since it last submitted."""
    if cycle.landed or cycle.root.log_due:
        return []
    events = _log(cycle.root.pk, cycle.submission.created_at if cycle.submission else None)
    return [
        pin_text(event) if event.kind == PINNED else f"{event.actor} {event.text}. Read that again."
        for event in events
        if event.kind == SKILLS_CHANGED or (event.kind == PINNED and is_pinned(event.data["old"]))
    ][-MOST_NEWS:] + revocations(cycle)[-MOST_NEWS:]


def pin_text(event: Event) -> str:
    why = (
        f" {name.capitalize()}: {event.data[name].rstrip('.')}." for name in ("reason", "affects") if event.data[name]
    )
    return f"{event.actor} {event.text}.{''.join(why)}"


def rows(cycle: Cycle) -> list[dict[str, Any]]:
    cycle, usual = cycle.root, cycle.project.conventions.contract
    pins = {event.data["axis"]: event for event in log(cycle).filter(kind=PINNED)}
    escalated = dict(cycle.requests.filter(kind=kinds.ESCALATION, state=Request.State.OPEN).values_list("axis", "pk"))
    found = []
    for key, axis in AXES.items():
        value = cycle.brief.contract.get(axis, "")
        source = "the project's conventions" if value == usual.get(axis) else f"the brief, by {cycle.opened_by}"
        if pin := pins.get(axis):
            source = f"{pin.data['source'] or 'typed'}, by {pin.actor}"
        found.append(
            {
                "key": key,
                "axis": axis,
                "value": value,
                "pinned": is_pinned(value),
                "source": source if is_pinned(value) else "",
                "convention": usual[axis] if is_pinned(usual.get(axis, "")) else "",
                "request": escalated.get(axis),
                "question": cycle.asked_rows.get(axis, ""),
            }
        )
    return found


class Coverage(NamedTuple):
    files: list[str]
    unused: list[str]  # patterns that cover no file yet


def target_paths(project: Project) -> list[str]:
    return _paths(project.store.path, project.target_tip)


@lru_cache(maxsize=1)  # A live preview asks at every keystroke.
def _paths(store: Path, commit: str) -> list[str]:
    return Store(store).paths(commit)


def coverage(project: Project, patterns: list[str]) -> Coverage:
    globs = Globs(patterns)
    return Coverage([path for path in target_paths(project) if globs.covers(path)], globs.unused())
