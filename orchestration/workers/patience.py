"""Working on through a restart of the database, which should not cost an hour of tests."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import ParamSpec, TypeVar

from django.db import InterfaceError, OperationalError, connection

log = logging.getLogger(__name__)

NO_DATABASE = (OperationalError, InterfaceError)
PATIENCE_SECONDS = 30  # By then the run's lease is over anyway.
PAUSE_SECONDS = 0.5
Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def patiently(job: Callable[Arguments, Result], /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
    """For a job that may be done twice, outside any transaction or lock: a new connection holds neither."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while True:
        try:
            return job(*args, **kwargs)
        except NO_DATABASE:
            connection.close()
            if time.monotonic() > deadline:
                raise
            time.sleep(PAUSE_SECONDS)


@contextmanager
def every(seconds: float, job: Callable[[], None]) -> Iterator[None]:
    """Repeat a job on a thread of its own while the block runs. Leases hang on it, so no error ends it."""
    done = threading.Event()

    def repeat() -> None:
        pause = seconds
        while not done.wait(pause):
            try:
                job()
                pause = seconds
            except NO_DATABASE as error:
                if pause == seconds:
                    log.warning("The database did not answer: %s", error)
                connection.close()
                pause = PAUSE_SECONDS
            except Exception:
                log.exception("A repeated job failed")
        connection.close()

    threading.Thread(target=repeat, daemon=True).start()
    try:
        yield
    finally:
        done.set()
