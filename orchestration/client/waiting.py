"""Waiting for the server to have news."""

import time
from collections.abc import Callable

from .api import Api, Document
from .console import complain
from .session import CURRENT
from .transport import Unreachable

POLL_SECONDS = 45


def poll(
    now: Document, done: Callable[[Document], bool], ask: Callable[[Document, float], Document], timeout: float | None
) -> Document:
    """Ask until done or out of time. The server may restart meanwhile: all that we wait for is in its database."""
    deadline = time.monotonic() + (float("inf") if timeout is None else timeout)
    if session := CURRENT.get():
        deadline = min(deadline, session.deadline)
    away = False
    while not done(now) and (left := deadline - time.monotonic()) > 0:
        try:
            now, away = ask(now, round(min(left, POLL_SECONDS), 3)), False
        except Unreachable as error:
            if not away and error.status != 429:
                complain("The server is not answering. Still waiting.")
            away = True
            (session.api.pause if session else time.sleep)(min(left, error.data.get("retry_after", 0.25)))
    if session and not done(now):
        session.out_of_time = True
    return now


def wait_until(api: Api, cycle: Document, done: Callable[[Document], bool], timeout: float | None) -> Document:
    return poll(
        cycle, done, lambda now, wait: api.call("get_cycle", id=now["id"], after=now["event"], wait=wait), timeout
    )


def until_answered(api: Api, request: Document, timeout: float | None) -> Document:
    return poll(
        request,
        lambda now: now["state"] != "open",
        lambda now, wait: api.call("get_request", id=now["id"], wait=wait),
        timeout,
    )
