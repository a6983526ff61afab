"""Handing out one message at a time, and closing it with one verb."""

from datetime import datetime
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone

from orchestration.formats.inbox import read_output
from orchestration.models import Closing, Mailbox, Message, Request
from orchestration.queries import access
from orchestration.queries.inbox import State, in_hand, may_close
from orchestration.rules import kinds
from orchestration.rules.chain import digest
from orchestration.rules.errors import BadInput, Problem, Refused
from orchestration.rules.inbox import GRAVE, GROUNDS, LEASE, OPERATOR, Note, Triage, checked, same_agent, trigger
from orchestration.rules.limits import require_within
from orchestration.rules.roles import BEYOND_REVIEW, Actor
from orchestration.rules.words import count, one_line

from . import letters, mail, questions, returns
from .base import record, writing


def hand_out(actor: Actor, mailbox: Mailbox) -> Message | None:
    """The oldest message, under a lease. Asking again before closing it gives the same one, and renews the lease."""
    actor.require_member("take a message", *BEYOND_REVIEW, within=mailbox.project_id)
    if actor.is_person and not mailbox.for_people:
        raise Refused(f"An agent reads {mailbox.name}. Open one of its messages to close it in the agent's place.")
    with writing():
        message = in_hand(actor, mailbox)
        if message is None:
            returns.bring_back(mailbox.messages.all())
            message = mailbox.messages.filter(state=State.WAITING).order_by("sent_at", "id").first()
            if message is None:
                return None
            record(actor, "message.taken", f"took message {message.pk}", mailbox.project, message=message.pk)
        message.state, message.held_by, message.until = State.HELD, actor.name, timezone.now() + LEASE
        message.save()
    return message


def _own(actor: Actor, message: Message) -> Message:
    message = access.message(actor, message.pk)
    actor.require_member("close a message", *BEYOND_REVIEW, within=message.mailbox.project_id)
    if may_close(actor, message):
        return message
    if message.state in (State.CLOSED, State.DEFERRED, State.ESCALATED) and (last := message.closings.last()):
        raise Refused(f"{last.by} has closed message {message.pk} with {last.verb.capitalize()}. Take the next one.")
    raise Refused(f"Message {message.pk} is not in your hand. Take the next one: they are handed out one at a time.")


def release(actor: Actor, message: Message, reason: str = "") -> None:
    """Give the message back unclosed. That counts as a drop."""
    require_within("note", reason, field="reason")
    with writing():
        message = _own(actor, message)
        if message.state == State.HELD:
            returns.drop(actor, message, f"{actor.name} gave it back: {one_line(reason, 500) or 'no reason was given'}")


def close_with_output(actor: Actor, message: Message, text: str) -> None:
    require_within("message", text, field="output")
    output = read_output(text, message.key, message.via)
    if output.failed:
        release(actor, message, output.failed)
    else:
        close(actor, message, output.triage)


def close(actor: Actor, message: Message, triage: Triage) -> None:
    triage = checked(triage)
    with writing():
        message = _own(actor, message)
        mailbox, now = message.mailbox, timezone.now()
        closing = Closing(message=message, by=actor.name, **triage.model_dump(exclude={"sends"}))
        changes: dict[str, Any] = returns.NO_TRIGGER | {"state": State.CLOSED, "since": now, "note": "", "drops": 0}
        step = f"The reply goes to {message.via}." if triage.reply else ""
        if triage.verb == "defer":
            changes |= {"state": State.DEFERRED} | _deferral(actor, mailbox, triage.until, now)
            step = f"Revisit: {triage.until}"
        elif triage.verb == "delegate" and same_agent(triage.to, OPERATOR) and not mailbox.for_people:
            closing.request = _escalate(actor, message, triage)
            changes |= {"state": State.ESCALATED, "until_request": closing.request}
            step = f"The operator decides request {closing.request.pk}."
        elif triage.verb == "delegate":
            closing.ground = ""
            step = f"{letters.send(actor, mailbox, _forwarded(message, triage), message).to} takes it from here."
        if triage.reply:
            subject = one_line(f"Re: {message.subject.removeprefix('Re: ')}", 500)
            letters.send(actor, mailbox, Note(to=message.via, subject=subject, body=triage.reply), message, reply=True)
        for note in triage.sends:
            letters.send(actor, mailbox, note, message, reply=same_agent(note.to, message.via))
        closing.next_step = triage.next_step or step
        closing.save()
        mail.all_clear(mailbox.project, returns.stuck_key(message))
        mail.all_clear(mailbox.project, letters.unread_key(mailbox))
        Message.objects.filter(pk=message.pk).update(held_by="", **changes)
        text = f"closed message {message.pk} with {triage.verb.capitalize()}"
        record(actor, "message.closed", text, mailbox.project, message=message.pk, note=closing.record)


def _deferral(actor: Actor, mailbox: Mailbox, until: str, now: datetime) -> dict[str, Any]:
    when = trigger(until, now)
    try:
        if when.cycle:
            cycle = access.cycle(actor, when.cycle, mailbox.project.slug)
            if cycle.landed or cycle.halt == "cancelled":
                raise BadInput(f"Cycle {cycle.key} has already ended, so it blocks nothing.")
            return {"until_cycle": cycle}
        if when.request is not None:
            request = access.request(actor, when.request)
            if request.state != Request.State.OPEN:
                raise BadInput(f"Request {request.pk} is already {request.state}, so it blocks nothing.")
            if request.project_id != mailbox.project_id:
                raise BadInput(f"Request {request.pk} belongs to another project. Defer until a time instead.")
            return {"until_request": request}
    except Problem as problem:
        raise BadInput(problem.message, field="until") from None
    if when.sync and not mailbox.peers.exists():
        raise BadInput(f"{mailbox.name} has no peers, so it never syncs. Defer until a time instead.", field="until")
    # What we cannot watch for comes back for another look, since it would otherwise be dropped in silence.
    return {"until_sync": True} if when.sync else {"until": when.at or now + mailbox.stale_after}


def _escalate(actor: Actor, message: Message, triage: Triage) -> Request:
    require_within("note", triage.context, field="context")
    detail = {"message": message.pk, "ground": triage.ground, "rationale": triage.rationale}
    if triage.ground in GRAVE:
        detail["alone"] = GROUNDS[triage.ground]
    project, subject = message.mailbox.project, digest([message.pk, message.closings.count(), triage.model_dump()])
    fields = {"kind": kinds.DELEGATION, "text": triage.context, "detail": detail}
    request, _ = questions.put(actor, project, None, f"message:{subject}", subject, fields)
    record(
        actor, "request.opened", f"asked about message {message.pk}", project, request=request.pk, note=triage.context
    )
    return request


def _forwarded(message: Message, triage: Triage) -> Note:
    lead = f"{triage.context}\n\nWhy you: {triage.rationale}\n\nThe message from {message.via}:"
    quoted = "\n".join(f"> {line}".rstrip() for line in message.body.split("\n"))
    return Note(to=triage.to, subject=one_line(f"Fwd: {message.subject}", 500), body=f"{lead}\n\n{quoted}")


def put_in_line(actor: Actor, mailbox: Mailbox, messages: QuerySet[Message]) -> int:
    """Have recorded, stuck, deferred or closed messages triaged now."""
    actor.require_person("put a message back in line", *BEYOND_REVIEW, within=mailbox.project_id)
    with writing():
        chosen = messages.filter(mailbox=mailbox).exclude(state__in=(State.WAITING, State.HELD, State.ESCALATED))
        news, stuck = f"{actor.name} put it in line.", list(chosen.filter(state=State.STUCK))
        moved = returns.to_waiting(chosen, news, drops=0)
        for message in stuck:
            Message.objects.filter(pk=message.pk).update(note=returns.noted(message, news))
            mail.all_clear(mailbox.project, returns.stuck_key(message))
        if moved:
            text = f"put {count(moved, 'message')} in line for {mailbox.name}"
            record(actor, "message.returned", text, mailbox.project)
    return moved
