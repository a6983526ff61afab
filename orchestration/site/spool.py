"""The embedded broker: a Kombu transport with a folder for each queue and a file for each message.

Kombu's own filesystem transport creates a message under its final name before writing it, and a worker that reads it
in between crashes. Nothing here survives a crash on purpose: the database does, and the sweep sends again.

Each folder has a named pipe, its bell. A sender rings it, so that a worker starts at once and need seldom look.
"""

import os
import select
import time
import uuid
from contextlib import suppress
from pathlib import Path
from queue import Empty
from typing import Any

from kombu.transport import virtual
from kombu.utils.json import dumps, loads

BELL = "bell"
LOOK_SECONDS = 0.2  # Where there are no named pipes, this is the longest that a message waits.


class Channel(virtual.Channel):
    def basic_consume(self, queue: str, *args: Any, **kwargs: Any) -> None:
        super().basic_consume(queue, *args, **kwargs)
        self.connection.listen(queue, Path(self._folder(queue), BELL))

    def basic_ack(self, *args: Any, **kwargs: Any) -> None:
        super().basic_ack(*args, **kwargs)
        for queue in self._active_queues:  # A message may have waited for this thread.
            if self._names(queue):
                self._ring(queue)

    def _ring(self, queue: str) -> None:
        with suppress(OSError):  # Nobody listens, or it has been rung more than enough.
            bell = os.open(os.path.join(self._folder(queue), BELL), os.O_WRONLY | os.O_NONBLOCK)
            try:
                os.write(bell, b"!")
            finally:
                os.close(bell)

    def _folder(self, queue: str) -> str:
        return os.path.join(self.connection.client.transport_options["root"], queue)

    def _names(self, queue: str) -> list[str]:
        try:
            return sorted(name for name in os.listdir(self._folder(queue)) if name.endswith(".message"))
        except FileNotFoundError:
            return []

    def _size(self, queue: str) -> int:
        return len(self._names(queue))

    def _put(self, queue: str, message: Any, **kwargs: Any) -> None:
        draft = Path(self._folder(queue), f"{time.time_ns()}-{uuid.uuid4().hex}")
        draft.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        try:
            draft.write_text(dumps(message))
            draft.rename(draft.with_suffix(".message"))
        except OSError:  # A full disk would collect an empty file for every message.
            draft.unlink(missing_ok=True)
            raise
        self._ring(queue)

    def _get(self, queue: str, timeout: float | None = None) -> Any:
        for name in self._names(queue):
            file = Path(self._folder(queue), name)
            try:
                text = file.read_text()
                file.unlink()  # Exactly one consumer succeeds at this.
                return loads(text)
            except (FileNotFoundError, ValueError):  # Taken by another, or cut short by a power failure.
                continue
        raise Empty

    def _purge(self, queue: str) -> int:
        names = self._names(queue)
        for name in names:
            Path(self._folder(queue), name).unlink(missing_ok=True)
        return len(names)


class Transport(virtual.Transport):
    Channel = Channel
    driver_type = driver_name = "spool"
    cycle: Any
    bells: dict[str, int] = {}  # by queue, and open for as long as the process lives

    def listen(self, queue: str, bell: Path) -> None:
        with suppress(OSError):
            bell.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not bell.exists():
                os.mkfifo(bell, 0o600)
            if queue not in self.bells:  # For writing too, or it would read as closed after the first ring.
                self.bells[queue] = os.open(bell, os.O_RDWR | os.O_NONBLOCK)

    def drain_events(self, connection: Any, timeout: float | None = None, **options: Any) -> None:
        """Returns with a message or without, since Celery calls it again, and sees in between whether to stop."""
        try:
            self.cycle.get(self._deliver, timeout=timeout)
        except Empty:
            for bell in select.select(list(self.bells.values()), [], [], LOOK_SECONDS)[0]:
                os.read(bell, 4096)
            raise TimeoutError from None
