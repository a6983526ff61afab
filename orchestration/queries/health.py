"""Whether the parts of the server are alive."""

from datetime import datetime, timedelta
from typing import NamedTuple

from django.utils import timezone

from orchestration.models import Heartbeat
from orchestration.models.prepared import prepared

PARTS = {"checks": "The worker", "sweep": "The scheduler"}
SILENCE = timedelta(seconds=20)
WEAKEST_FIRST = ("none", "files", "full")

_beats = prepared(lambda: Heartbeat.objects.filter(part__in=PARTS).values_list("part", "at", "isolation"))


class Part(NamedTuple):
    key: str
    name: str
    up: bool
    seen: datetime | None
    isolation: str


def is_recent(seen: datetime) -> bool:
    return timezone.now() - seen < SILENCE


def parts() -> list[Part]:
    """A part is up while any of its processes is. Its isolation is the weakest that a check may get."""
    beats = _beats()
    found = []
    for key, name in PARTS.items():
        seen = max((at for part, at, _ in beats if part == key), default=None)
        offered = {isolation for part, at, isolation in beats if part == key and is_recent(at)}
        found.append(
            Part(key, name, bool(offered), seen, next((each for each in WEAKEST_FIRST if each in offered), ""))
        )
    return found
