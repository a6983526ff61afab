"""Whether the parts of the server are alive."""

from datetime import datetime, timedelta
from typing import NamedTuple

from django.utils import timezone

from orchestration.models import Heartbeat

PARTS = {"checks": "The worker", "sweep": "The scheduler"}
SILENCE = timedelta(seconds=20)


class Part(NamedTuple):
    key: str
    name: str
    up: bool
    seen: datetime | None
    isolation: str


def parts() -> list[Part]:
    beats = Heartbeat.objects.in_bulk()
    recent = timezone.now() - SILENCE
    return [
        Part(key, name, beat.at > recent, beat.at, beat.isolation)
        if (beat := beats.get(key))
        else Part(key, name, False, None, "")
        for key, name in PARTS.items()
    ]
