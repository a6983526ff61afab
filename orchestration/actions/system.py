"""Each process reports that it is alive, and what it has timed. None of it is history, so it takes no write lock."""

import os
import secrets
import socket
import threading
from collections import defaultdict
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import F
from django.utils import timezone

from orchestration.formats.metrics import SUM, bucket_of, labels
from orchestration.models import Heartbeat, Tally

PROCESS = secrets.token_hex(8)  # In containers, neither the host's name nor the pid tells two starts apart.
FORGET_AFTER = timedelta(hours=1)
_unsaved: dict[tuple[str, str, str], float] = defaultdict(float)
_lock = threading.Lock()


def timed(family: str, seconds: float, **named: object) -> None:
    """Kept in memory until the next heartbeat, so that no request waits for it."""
    series = labels(**named)
    with _lock:
        _unsaved[family, series, bucket_of(seconds)] += 1
        _unsaved[family, series, SUM] += seconds


def beat(part: str, key: str = PROCESS, **state: Any) -> None:
    state |= {"part": part, "host": socket.gethostname(), "pid": os.getpid(), "at": timezone.now()}
    if not Heartbeat.objects.filter(key=key).update(**state):
        Heartbeat.objects.bulk_create([Heartbeat(key=key, **state)], ignore_conflicts=True)


def report(part: str, **state: Any) -> None:
    with _lock:
        saving = sorted(_unsaved.items())  # In one order everywhere, so that two processes cannot deadlock.
    with transaction.atomic():
        beat(part, **state)
        for (family, series, bucket), value in saving:
            row = {"family": family, "labels": series, "bucket": bucket}
            if not Tally.objects.filter(**row).update(value=F("value") + value):
                Tally.objects.bulk_create([Tally(**row)], ignore_conflicts=True)
                Tally.objects.filter(**row).update(value=F("value") + value)
    with _lock:  # Only now, so that nothing is lost while the database is away.
        for key, value in saving:
            if left := _unsaved.pop(key) - value:
                _unsaved[key] = left


def leave() -> None:
    Heartbeat.objects.filter(key=PROCESS).delete()


def forget_silent() -> None:
    Heartbeat.objects.filter(at__lt=timezone.now() - FORGET_AFTER).delete()
