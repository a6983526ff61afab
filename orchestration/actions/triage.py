"""Putting a request off, or handing it to someone. Neither decides anything, and nor does the passing of time."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

from django.utils import timezone

from orchestration.models import Request
from orchestration.queries import access, members
from orchestration.rules.errors import BadInput, NotFound, Refused
from orchestration.rules.roles import CYCLEGATE, Actor
from orchestration.rules.words import one_line

from . import approvals, mail
from .base import record, writing

LONGEST_SNOOZE = timedelta(days=90)


@contextmanager
def _open(actor: Actor, number: int) -> Iterator[Request]:
    actor.require_session("snooze or assign a request")
    with writing():
        request = access.request(actor, number)
        approvals.require_may_decide(actor, request.project, request.kind)
        if request.state != Request.State.OPEN:
            raise Refused(f"This has left the queue: it was {request.state}.")
        yield request
        request.save(update_fields=["snoozed_until", "assigned_to"])


def snooze(actor: Actor, number: int, until: datetime | None) -> None:
    """None brings it back now."""
    with _open(actor, number) as request:
        if until and not timedelta() < until - timezone.now() <= LONGEST_SNOOZE:
            raise BadInput(f"A snooze ends within the next {LONGEST_SNOOZE.days} days.", field="until")
        request.snoozed_until = until
        text = f"until {until.astimezone(UTC):%Y-%m-%d %H:%M} UTC" if until else "no longer"
        _record(actor, "request.snoozed", f"snoozed request {number} {text}", request)


def assign(actor: Actor, number: int, username: str | None) -> None:
    """It says whose turn it is. Who may decide is for the project's rule to say."""
    with _open(actor, number) as request:
        user = next((user for user in members.roles_in(request.project) if user.username == username), None)
        if username and not user:
            raise NotFound(f"Nobody here is called {one_line(username)!r}. Name someone in {request.project.slug}.")
        if request.assigned_to_id and not user:  # So far, only the assignee has heard of it.
            mail.request_opened(request)
        request.assigned_to = user
        if user:
            approvals.require_may_decide(access.person(user), request.project, request.kind)
            request.snoozed_until = None  # One person's snooze must not hide it from the next.
            if user.pk != actor.user_id:
                mail.request_opened(request)
        _record(actor, "request.assigned", f"assigned request {number} to {username or 'nobody'}", request)


def end_snoozes() -> None:
    """The lists go by the clock anyway. The event is what tells a page that is open."""
    due = Request.objects.filter(state=Request.State.OPEN, snoozed_until__lte=timezone.now())
    if due.exists():
        with writing():
            for request in due.select_related("project", "cycle"):
                _record(CYCLEGATE, "request.woken", f"brought request {request.pk} back from its snooze", request)
                mail.request_opened(request)
            due.update(snoozed_until=None)


def _record(actor: Actor, kind: str, text: str, request: Request) -> None:
    record(actor, kind, text, request.cycle or request.project, request=request.pk)
