"""Nothing is dropped in silence: leases end, deferrals come back, and a stale backlog is reported."""

from collections.abc import Iterator
from typing import Any

from django.db.models import Exists, Min, OuterRef, Q, QuerySet
from django.utils import timezone

from orchestration.models import Closing, Event, Mailbox, Message, Peer, Request
from orchestration.queries.inbox import AWAY, UNTRIAGED, State
from orchestration.rules.errors import Refused
from orchestration.rules.inbox import MOST_DROPS
from orchestration.rules.kinds import verb
from orchestration.rules.roles import CYCLEGATE, Actor
from orchestration.rules.words import count, one_line

from . import letters, mail
from .answers import Deciding
from .base import record, writing

NO_TRIGGER: dict[str, Any] = {"until": None, "until_cycle": None, "until_request": None, "until_sync": False}


def to_waiting(messages: QuerySet[Message], note: str, **more: Any) -> int:
    return messages.update(state=State.WAITING, since=timezone.now(), note=note, held_by="", **NO_TRIGGER, **more)


def stuck_key(message: Message) -> str:
    return f"stuck message {message.pk}"


def noted(message: Message, news: str) -> str:
    """What it came back with, such as the operator's answer, must still reach the next reader."""
    return "\n".join(filter(None, [message.note.partition("\n")[0] if message.closings.exists() else "", news]))


def drop(actor: Actor, message: Message, why: str, *, for_good: bool = False) -> None:
    """It keeps its age and its place in line. The caller holds the write lock."""
    mailbox = message.mailbox
    message.drops, message.until = message.drops + 1, None
    message.note = noted(message, why)
    stuck = (for_good or message.drops >= MOST_DROPS) and not mailbox.for_people
    message.state = State.STUCK if stuck else State.WAITING
    message.save()
    record(actor, "message.dropped", f"put back message {message.pk}: {why}", mailbox.project, message=message.pk)
    if stuck:
        text = f"{mailbox.name} took this {count(message.drops, 'time')} and never closed it: "
        text += one_line(message.subject)
        key = stuck_key(message)
        mail.alert(mailbox.project, key, "close a message that an agent cannot", text, message.get_absolute_url())


def _due(messages: QuerySet[Message]) -> QuerySet[Message]:
    synced = Peer.objects.filter(mailbox=OuterRef("mailbox"), synced_at__gt=OuterRef("since"))
    come = (
        Q(until__lte=timezone.now())
        | Q(until_cycle__landed__gt="")
        | Q(until_cycle__halt="cancelled")
        | Q(until_request__state__in=(Request.State.DECIDED, Request.State.WITHDRAWN))
        | (Q(until_sync=True) & (Exists(synced) | ~Exists(Peer.objects.filter(mailbox=OuterRef("mailbox")))))
        | Q(**NO_TRIGGER)  # What it waited for was removed.
    )
    due = messages.filter(come, state__in=(State.HELD, *AWAY))
    return due.select_related("mailbox__project", "until_cycle", "until_request")


def bring_back(messages: QuerySet[Message]) -> None:
    if not _due(messages).exists():
        return
    with writing():
        for message in _due(messages):
            if message.state == State.HELD:
                drop(CYCLEGATE, message, f"{message.held_by} did not close it in time.")
                continue
            if _follows_revocation(message):
                continue
            note = " ".join(_why(message))
            to_waiting(Message.objects.filter(pk=message.pk), note)
            letters.tell_people(message.mailbox, message.via, message.subject)
            text = f"brought back message {message.pk}"
            said = {"message": message.pk, "note": note, "answer": message.until_request_id}
            record(CYCLEGATE, "message.returned", text, message.mailbox.project, **said)


def wait_again(request: Request) -> None:
    """A message that came back with a decision must not be handed out with it once it is revoked."""
    decided = request.decisions.all()[0].event
    for event in Event.objects.filter(number__gt=decided, kind="message.returned", data__answer=request.pk):
        back = Message.objects.filter(pk=event.data["message"], state=State.WAITING)
        back.filter(note__startswith=event.data["note"]).update(state=State.DEFERRED, until_request=request, note="")


def _follows_revocation(message: Message) -> bool:
    """A revoked decision is no answer, so the message waits for the request that took its place."""
    request = message.until_request
    last = request.decisions.last() if request else None
    if not request or not last or not (again := last.detail.get("asked_again")):
        return False
    request.closings.update(request=int(again))
    Message.objects.filter(pk=message.pk).update(until_request=int(again))
    return True


def _why(message: Message) -> Iterator[str]:
    closing, request = message.closings.last(), message.until_request
    if closing and closing.verb == "defer":
        yield f"It was deferred until {closing.until} ({closing.blocker})."
    if cycle := message.until_cycle:
        yield f"Cycle {cycle.key} {'has landed' if cycle.landed else 'was cancelled'}."
    elif request and (decision := request.decisions.last()):
        yield f"{decision.people} {verb(request.kind, decision.outcome)} request {request.pk}"
        yield f"({one_line(request.text)})."
        said = (decision.option, decision.note, decision.instead and f"Instead: {decision.instead}")
        yield from (" ".join(words.split()) for words in said if words)
    elif request:
        yield f"Request {request.pk} was withdrawn, with no answer."


def count_leak(now: Deciding) -> None:
    """Like any message that waits for a request, a delegated one then comes back with the answer."""
    if now.answer.outcome == "revise":
        asked = Closing.objects.filter(message=now.request.detail["message"]).exclude(ground="")
        Closing.objects.filter(pk=asked.latest("id").pk).update(leak=True, request=now.request)


def take_answer_back(actor: Actor, request: Request) -> None:
    number, decided = request.detail["message"], request.decisions.all()[0].event
    if Event.objects.filter(
        number__gt=decided, kind__in=("message.taken", "message.closed"), data__message=number
    ).exists():
        raise Refused(f"Message {number} was taken up with this answer, so it stands. Write to the agent.")
    request.closings.update(leak=False)
    Message.objects.filter(pk=number).update(state=State.ESCALATED, until_request=request, note="")


def sweep() -> None:
    bring_back(Message.objects.all())
    letters.end_quiet_loops()
    now = timezone.now()
    oldest = dict(Message.objects.filter(state__in=UNTRIAGED).values_list("mailbox").annotate(Min("since")))
    for mailbox in Mailbox.objects.filter(Q(pk__in=oldest) | Q(stale_told=True)).select_related("project"):
        stale = now - oldest.get(mailbox.pk, now) > mailbox.stale_after
        if stale != mailbox.stale_told:
            _report(mailbox, stale)


def _report(mailbox: Mailbox, stale: bool) -> None:
    """Once for each spell of staleness, however many messages it takes in."""
    key = f"inbox stale {mailbox.pk}"
    with writing():
        if not Mailbox.objects.filter(pk=mailbox.pk, stale_told=not stale).update(stale_told=stale):
            return
        if not stale:
            mail.all_clear(mailbox.project, key)
            return
        waiting = count(mailbox.messages.filter(state__in=UNTRIAGED).count(), "message")
        text = f"{mailbox.name} has {waiting} to triage, the oldest for over {count(mailbox.stale_hours, 'hour')}."
        record(CYCLEGATE, "mailbox.stale", f"found a stale backlog: {text}", mailbox.project)
        mail.alert(mailbox.project, key, "look at a stale inbox", text, f"/inbox/?mailbox={mailbox.pk}")
