"""The embedded broker: a Kombu transport with a folder for each queue and a file for each message.

Kombu's own filesystem transport creates a message under its final name before writing it, and a worker that reads it
in between crashes. Nothing here survives a crash on purpose: the database does, and the sweep sends again.
"""

import os
import time
import uuid
from pathlib import Path
from queue import Empty
from typing import Any

from kombu.transport import virtual
from kombu.utils.json import dumps, loads


class Channel(virtual.Channel):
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
