import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from celery import current_app
from django.db import connection, transaction
from django.db.models import QuerySet
from django.utils import timezone

from orchestration.models import ChainHead, Cycle, Event, Project, Request
from orchestration.models.prepared import insert
from orchestration.rules.roles import CYCLEGATE, Actor

log = logging.getLogger(__name__)

# Every action runs these. They are plain SQL, since building each would cost ten times as much as running it.
LOCK = "UPDATE orchestration_chainhead SET number = number"
READ_HEAD = "SELECT number, hash FROM orchestration_chainhead"
MOVE_HEAD = "UPDATE orchestration_chainhead SET number = %s, hash = %s"

Witness = Callable[[Sequence[Event]], None]
_witness: ContextVar[Witness | None] = ContextVar("witness", default=None)


@contextmanager
def writing() -> Iterator[None]:
    """One writer at a time, on SQLite and PostgreSQL alike. Never run git, a command or SMTP inside."""
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute(LOCK)
        if not cursor.rowcount:
            ChainHead.objects.bulk_create([ChainHead(pk=1)], ignore_conflicts=True)
            cursor.execute(LOCK)
        yield


def record(actor: Actor, kind: str, text: str, about: Cycle | Project | None = None, **data: Any) -> Event:
    """Append to the history. `text` completes a sentence that starts with the actor's name."""
    event = event_for(actor, kind, text, about, **data)
    append([event])
    return event


def event_for(actor: Actor, kind: str, text: str, about: Cycle | Project | None = None, **data: Any) -> Event:
    event = Event(at=timezone.now(), kind=kind, actor=actor.name, text=text, data=data)
    if isinstance(about, Cycle):
        event.project_id, event.cycle_id = about.project_id, about.pk
    elif about:
        event.project_id = about.pk
    if event.project_id:
        actor.require_cleared(event.project_id)
    return event


def append(events: Sequence[Event]) -> None:
    """Number and chain them. The caller holds the write lock."""
    with connection.cursor() as cursor:
        cursor.execute(READ_HEAD)
        number, last = cursor.fetchone()
        for event in events:
            event.number, event.previous = number + 1, last
            event.hash = event.computed_hash()
            number, last = event.number, event.hash
        insert(events)
        cursor.execute(MOVE_HEAD, [number, last])
    if witness := _witness.get():
        witness(events)


@contextmanager
def witnessed(witness: Witness) -> Iterator[None]:
    """The witness sees each event of the block inside that event's transaction, which it can add to or break off."""
    token = _witness.set(witness)
    try:
        yield
    finally:
        _witness.reset(token)


def withdraw(requests: QuerySet[Request]) -> None:
    """Take out of the queue what no longer needs an answer."""
    for request in requests.filter(state=Request.State.OPEN):
        Request.objects.filter(pk=request.pk).update(state=Request.State.WITHDRAWN)
        about = request.cycle or request.project
        record(CYCLEGATE, "request.withdrawn", f"withdrew request {request.pk}", about, request=request.pk)


def enqueue(task: str, *row: int) -> None:
    """Send a task after commit. The row is the truth: if this message is lost, the sweep sends another."""

    def send() -> None:
        try:
            current_app.send_task(task, args=list(row), retry=False)
        except Exception as error:
            log.warning("The broker did not take %s %s, so the sweep will send it: %s", task, row, error)

    transaction.on_commit(send)
