"""One watcher a process, which wakes everyone who waits for an event."""

import asyncio
import json
import logging
from collections import defaultdict, deque
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, NamedTuple

from django.db import DatabaseError, connection
from django.utils import timezone

from orchestration.actions.requests import committed
from orchestration.models import Event, Token
from orchestration.models.prepared import prepared

log = logging.getLogger(__name__)

POLL_SECONDS = 0.015  # for other processes' events; this process's own are seen at once
REMEMBERED = 2_000
# Plain SQL: building this query would cost more than running it.
NEW_EVENTS = """
    SELECT number, kind, actor, project_id, cycle_id, CASE WHEN kind LIKE 'request.%%' THEN data END
    FROM orchestration_event WHERE number > %s ORDER BY number
"""
_live = prepared(lambda tokens, now: Token.live(now).filter(pk__in=tokens).values_list("pk", flat=True))

News = asyncio.Future[Event | None]


class Waiter(NamedTuple):
    after: int
    token: int | None


class Watcher:
    def __init__(self) -> None:
        self._waiters: dict[str, dict[News, Waiter]] = defaultdict(dict)
        self._recent: deque[tuple[int, set[str]]] = deque(maxlen=REMEMBERED)
        self._cursor = 0
        self._poked = asyncio.Event()
        self._thread = ThreadPoolExecutor(1, "watcher")
        self._task: asyncio.Task[None] | None = None
        committed.connect(self._look_now)

    def poke(self) -> None:
        self._poked.set()

    def waiting(self) -> int:
        """Safe to call from another thread."""
        return sum(map(len, list(self._waiters.values())))

    def watch(self, topic: str, after: int, token: int | None = None) -> News:
        """Done once the topic has an event with a number above `after`, even one from before this call.

        Its result is that event if it decided a request and `token` is still live. Otherwise the view must run again.
        """
        future: News = asyncio.get_running_loop().create_future()
        if self._task is None or self._task.done():
            self._cursor = after
            self._recent.clear()
            self._task = asyncio.create_task(self._poll())
        known_from = self._recent[0][0] - 1 if self._recent else self._cursor
        # Waking too early is harmless: the caller asks Django again, and gets a newer number to wait on.
        if after < known_from or any(number > after and topic in topics for number, topics in self._recent):
            future.set_result(None)
        self._waiters[topic][future] = Waiter(after, token)
        future.add_done_callback(lambda _: self._forget(topic, future))
        return future

    def _forget(self, topic: str, future: News) -> None:
        del self._waiters[topic][future]
        if not self._waiters[topic]:
            del self._waiters[topic]

    async def _poll(self) -> None:
        while self._waiters:
            self._poked.clear()
            self._wake(*await asyncio.get_running_loop().run_in_executor(self._thread, self._read))
            with suppress(TimeoutError):
                async with asyncio.timeout(POLL_SECONDS):
                    await self._poked.wait()

    def _look_now(self, **signal: Any) -> None:
        """In the thread that decided, so that the agent hears before the person's page is even built."""
        if self._waiters and self._task:
            self._task.get_loop().call_soon_threadsafe(self._wake, *self._read())

    def _wake(self, since: int, events: list[Event], live: set[int]) -> None:
        for event in events:
            if not since <= self._cursor < event.number:  # Another thread's read came first.
                continue
            self._recent.append((event.number, topics := _topics(event)))
            self._cursor = event.number
            for topic in list(self._waiters) if event.kind == "project.removed" else topics:
                for future, (after, token) in self._waiters.get(topic, {}).items():
                    if event.number > after and not future.done():
                        future.set_result(event if event.kind == "request.decided" and token in live else None)

    def _read(self) -> tuple[int, list[Event], set[int]]:
        """Where it read from, the events since, and which tokens are live among those that wait for them."""
        since = self._cursor
        try:
            with connection.cursor() as cursor:
                cursor.execute(NEW_EVENTS, [since])
                events = [
                    Event(
                        number=n, kind=kind, actor=by, project_id=project, cycle_id=cycle, data=json.loads(data or "{}")
                    )
                    for n, kind, by, project, cycle, data in cursor.fetchall()
                ]
            # Copied, since the event loop goes on meanwhile. A waiter that is missed here asks the view again.
            waiters = (self._waiters.get(f"request:{event.data.get('request')}", {}).copy() for event in events)
            tokens = {waiter.token for each in waiters for waiter in each.values() if waiter.token}
            return since, events, set(_live(list(tokens), timezone.now()) if tokens else ())
        except DatabaseError as error:
            log.debug("The database did not answer: %s", error)
            connection.close()
            return since, [], set()


def _topics(event: Event) -> set[str]:
    return {"all", f"project:{event.project_id}", f"cycle:{event.cycle_id}", f"request:{event.data.get('request')}"}
