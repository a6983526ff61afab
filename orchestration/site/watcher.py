"""One watcher a process, which wakes everyone who waits for an event."""

import asyncio
import logging
from collections import defaultdict, deque
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from django.db import DatabaseError, connection

log = logging.getLogger(__name__)

POLL_SECONDS = 0.015  # for other processes' events; this process's own are seen at once
REMEMBERED = 2_000


class Watcher:
    def __init__(self) -> None:
        self._waiters: dict[str, dict[asyncio.Future[None], int]] = defaultdict(dict)
        self._recent: deque[tuple[int, set[str]]] = deque(maxlen=REMEMBERED)
        self._cursor = 0
        self._poked = asyncio.Event()
        self._thread = ThreadPoolExecutor(1, "watcher")
        self._task: asyncio.Task[None] | None = None

    def poke(self) -> None:
        self._poked.set()

    def watch(self, topic: str, after: int) -> asyncio.Future[None]:
        """Done once the topic has an event with a number above `after`, even one from before this call."""
        future = asyncio.get_running_loop().create_future()
        if self._task is None or self._task.done():
            self._cursor = after
            self._recent.clear()
            self._task = asyncio.create_task(self._poll())
        known_from = self._recent[0][0] - 1 if self._recent else self._cursor
        # Waking too early is harmless: the caller asks Django again, and gets a newer number to wait on.
        if after < known_from or any(number > after and topic in topics for number, topics in self._recent):
            future.set_result(None)
        self._waiters[topic][future] = after
        future.add_done_callback(lambda _: self._forget(topic, future))
        return future

    def _forget(self, topic: str, future: asyncio.Future[None]) -> None:
        del self._waiters[topic][future]
        if not self._waiters[topic]:
            del self._waiters[topic]

    async def _poll(self) -> None:
        while self._waiters:
            self._poked.clear()
            for number, project, cycle in await asyncio.get_running_loop().run_in_executor(self._thread, self._read):
                topics = {"all", f"project:{project}", f"cycle:{cycle}"}
                self._recent.append((number, topics))
                self._cursor = number
                for topic in topics:
                    for future, after in self._waiters.get(topic, {}).items():
                        if number > after and not future.done():
                            future.set_result(None)
            with suppress(TimeoutError):
                async with asyncio.timeout(POLL_SECONDS):
                    await self._poked.wait()

    def _read(self) -> list[tuple[int, int | None, int | None]]:
        try:
            with connection.cursor() as cursor:  # Plain SQL: building this query would cost more than running it.
                query = "SELECT number, project_id, cycle_id FROM orchestration_event WHERE number > %s ORDER BY number"
                cursor.execute(query, [self._cursor])
                return cursor.fetchall()
        except DatabaseError as error:
            log.debug("The database did not answer: %s", error)
            connection.close()
            return []
