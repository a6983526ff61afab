"""A process's heartbeat, and the timing of a worker's tasks."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from celery import signals
from django.db import DatabaseError, connection

from orchestration.actions import system
from orchestration.workers.patience import every

from .celery import SCHEDULE

log = logging.getLogger(__name__)
BEAT_SECONDS = 5


@contextmanager
def beating(part: str, state: Callable[[], dict[str, Any]] = dict) -> Iterator[None]:
    # The last beat must not overlap a regular one, which would save the same timings again, or bring the row back.
    turn, ended = threading.Lock(), threading.Event()

    def beat(*, last: bool = False) -> None:
        with turn:
            if ended.is_set():
                return
            if last:
                ended.set()
            system.report(part, **state())

    with suppress(DatabaseError):  # The next one says so.
        beat()
    connection.close()
    try:
        with every(BEAT_SECONDS, beat):
            yield
    finally:
        with suppress(DatabaseError):
            beat(last=True)
            system.leave()


@contextmanager
def as_worker(queue: str, threads: int, isolation: Callable[[], str]) -> Iterator[None]:
    """It beats only once it takes tasks, since /healthz goes by that."""
    started: dict[str, float] = {}

    def begun(task_id: str, **_: Any) -> None:
        started[task_id] = time.monotonic()

    def ended(task_id: str, task: Any, state: str, **_: Any) -> None:
        seconds = time.monotonic() - started.pop(task_id, time.monotonic())
        outcome = "ok" if state == "SUCCESS" else "failed"
        system.timed("task", seconds, task=task.name, outcome=outcome)
        if task.name not in SCHEDULE and task.name != "follow":  # Those come every few seconds.
            fields = {"task": task.name, "outcome": outcome, "ms": round(seconds * 1000, 1)}
            log.info("task", extra={"fields": fields})

    def state() -> dict[str, Any]:
        return {"threads": threads, "busy": len(started), "isolation": isolation()}

    signals.task_prerun.connect(begun, weak=False)
    signals.task_postrun.connect(ended, weak=False)
    with ExitStack() as stack:
        signals.worker_ready.connect(lambda **_: stack.enter_context(beating(queue, state)), weak=False)
        yield
