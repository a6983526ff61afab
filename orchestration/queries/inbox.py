"""Reading mailboxes and messages."""

import re
from typing import Any

from django.conf import settings
from django.db.models import Count, Min, Q, QuerySet
from django.utils import timezone

from orchestration.formats import front_matter
from orchestration.formats.messages import stamp
from orchestration.models import Closing, Letter, Mailbox, Message, Peer
from orchestration.rules.inbox import LOOP_COPIES, same_agent
from orchestration.rules.roles import BEYOND_REVIEW, Actor
from orchestration.rules.words import count, some

from .words import holding, words_of

Document = dict[str, Any]
State = Message.State
UNTRIAGED = (State.WAITING, State.HELD, State.STUCK)
AWAY = (State.DEFERRED, State.ESCALATED)
VIEWS = {"open": (*UNTRIAGED, *AWAY), "deferred": AWAY, "closed": (State.CLOSED,), "recorded": (State.RECORDED,)}


def with_counts(mailboxes: QuerySet[Mailbox]) -> list[Document]:
    """Each mailbox with its backlog and its escalations, in three queries."""
    rows = Message.objects.filter(mailbox__in=mailboxes, state__in=VIEWS["open"]).values("mailbox")
    untriaged = Q(state__in=UNTRIAGED)
    counted = rows.annotate(
        **{str(state): Count("id", filter=Q(state=state)) for state in VIEWS["open"]},
        oldest=Min("since", filter=untriaged),
    )
    backlog = {row["mailbox"]: row for row in counted}
    asked = Closing.objects.filter(message__mailbox__in=mailboxes).exclude(ground="").values("message__mailbox")
    escalations = {
        row["message__mailbox"]: row
        for row in asked.order_by().annotate(escalations=Count("id"), leaks=Count("id", filter=Q(leak=True)))
    }
    now, described = timezone.now(), []
    for box in mailboxes:
        found = backlog.get(box.pk, {}) | escalations.get(box.pk, {})
        oldest = found.get("oldest")
        described.append(
            {name: found.get(name, 0) for name in (*map(str, VIEWS["open"]), "escalations", "leaks")}
            | {"mailbox": box, "oldest": oldest, "stale": bool(oldest and now - oldest > box.stale_after)}
            | {"looping": bool(box.loop_at)}
        )
    return described


def describe_mailboxes(mailboxes: QuerySet[Mailbox]) -> list[Document]:
    described = []
    for row in with_counts(mailboxes.prefetch_related("peers")):
        box = row.pop("mailbox")
        row |= {
            name: getattr(box, name) for name in ("name", "for_people", "token_name", "sync_minutes", "stale_hours")
        }
        row |= {
            "project": box.project.slug,
            "sends": bool(box.repository),
            "url": settings.BASE_URL + box.get_absolute_url(),
        }
        described.append(row | {"peers": [_peer(peer) for peer in box.peers.all()]})
    return described


def _peer(peer: Peer) -> Document:
    said = {name: getattr(peer, name) for name in ("name", "repository", "form", "synced_at", "problem")}
    return said | {"syncing": peer.asked}


def search(messages: QuerySet[Message], view: str, words: str = "") -> QuerySet[Message]:
    """What is open comes in the order in which it is handed out, and the rest newest first."""
    found = messages.filter(state__in=VIEWS[view]) if view in VIEWS else messages
    for word in words_of(words):
        found = found.filter(holding(word, "subject", "body", "via", "key"))
    return found.order_by("sent_at", "id") if view == "open" else found.order_by("-sent_at", "-id")


def in_hand(actor: Actor, mailbox: Mailbox) -> Message | None:
    return mailbox.messages.filter(state=State.HELD, held_by=actor.name).order_by("sent_at").first()


def works_in(actor: Actor, mailbox: Mailbox) -> bool:
    return not actor.is_person or actor.holds(*BEYOND_REVIEW, within=mailbox.project_id)


def may_close(actor: Actor, message: Message) -> bool:
    """A recipient never picks from the pile. A person who clears an agent's mailbox is not its recipient."""
    if not works_in(actor, message.mailbox):
        return False
    if message.state in (State.HELD, State.WAITING) and message.held_by == actor.name:
        return True  # Work that outlasted its lease still counts, until someone else takes the message.
    supervising = actor.is_person and not message.mailbox.for_people
    return supervising and message.state in (State.WAITING, State.STUCK, State.DEFERRED)


def recipients(mailbox: Mailbox) -> list[str]:
    others = Mailbox.objects.filter(project=mailbox.project_id).exclude(pk=mailbox.pk)
    return [*mailbox.peers.values_list("name", flat=True), *others.values_list("name", flat=True)]


def flags(message: Message) -> dict[str, str]:
    """What the reader should know before believing it, by a short label."""
    found = {}
    if not message.sender:
        found["no sender"] = f"It names no sender. It was fetched from {message.via}."
    elif not same_agent(message.sender, message.via):
        found["other sender"] = f"It says that it is from {message.sender}, but it was fetched from {message.via}."
    if not message.for_us:
        found["for others"] = f"It is addressed to {some(message.recipients)}."
    if message.drops and message.state != State.CLOSED:
        found["dropped"] = f"It was handed out {count(message.drops, 'time')} without being closed."
    if message.copies >= LOOP_COPIES:
        found["loop"] = "So many copies point to a loop in the transport. They close together."
    return found


def is_stale(message: Message) -> bool:
    return message.state in UNTRIAGED and timezone.now() - message.since > message.mailbox.stale_after


def returns(message: Message) -> str:
    """Completes "It comes back …"."""
    if message.state not in AWAY:
        return ""
    if message.until_cycle:
        return f"when cycle {message.until_cycle.key} lands"
    if message.until_request_id:
        return f"when request {message.until_request_id} is decided"
    return "at the next sync" if message.until_sync else f"at {message.until:%Y-%m-%d %H:%M} UTC"


def input_file(message: Message) -> str:
    """`state/input.md`."""
    name = re.sub(r"[^\w@-]+", "-", message.key, flags=re.ASCII)[:150]
    fields = {
        "id": message.key,
        "type": "inbox",
        "from": message.sender or message.via,
        "to": ", ".join(message.recipients),
        "subject": message.subject,
        "date": stamp(message.sent_at),
        "path": f"threads/inbox/{name}.md",
        "number": str(message.pk),
        "class": message.kind,
        "thread": message.thread,
        "in_reply_to": message.reply_to,
        "requires_response": "true" if message.wants_reply else "",
        "copies": str(message.copies) if message.copies > 1 else "",
        "warning": " ".join(flags(message).values()),
        "returned": message.note,
    }
    return front_matter.joined(fields, message.body)


def describe_row(message: Message) -> Document:
    names = ("subject", "state", "copies", "drops", "sent_at", "since", "via", "thread", "wants_reply")
    return {name: getattr(message, name) for name in names} | {
        "number": message.pk,
        "id": message.key,
        "mailbox": message.mailbox.name,
        "from": message.sender,
        "to": message.recipients,
        "class": message.kind,
        "flags": list(flags(message).values()),
        "stale": is_stale(message),
        "returns": returns(message),
        "url": settings.BASE_URL + message.get_absolute_url(),
    }


def describe_message(actor: Actor, message: Message) -> Document:
    """An agent gets the text of a waiting message only by being handed it."""
    unread = not actor.is_person and message.state == State.WAITING and not message.held_by
    return describe_row(message) | {
        "body": None if unread else message.body,
        "input": None if unread else input_file(message),
        "note": message.note,
        "lease_until": message.until if message.state == State.HELD else None,
        "request": message.until_request_id,
        "closings": [_closing(closing) for closing in message.closings.all()],
        "letters": [describe_letter(letter) for letter in message.letters.all()],
    }


def _closing(closing: Closing) -> Document:
    names = ("verb", "rationale", "skill", "next_step", "reply", "blocker", "until", "to", "context", "ground")
    return {name: getattr(closing, name) for name in (*names, "note", "leak", "by", "record", "created_at")}


def describe_letter(letter: Letter) -> Document:
    return {"id": letter.key} | {name: getattr(letter, name) for name in ("to", "subject", "sent_at", "ref", "problem")}
