"""Sending a message, and taking one in. Copies are folded here."""

import secrets
from datetime import datetime

from django.db.models import Q
from django.utils import timezone

from orchestration.formats.front_matter import plain
from orchestration.formats.messages import Post
from orchestration.models import Letter, Mailbox, Message
from orchestration.queries.inbox import VIEWS, recipients
from orchestration.rules.errors import BadInput
from orchestration.rules.inbox import LOOP_COPIES, LOOP_WINDOW, Note, bare, handle, same_agent
from orchestration.rules.limits import require_within
from orchestration.rules.roles import BEYOND_REVIEW, CYCLEGATE, Actor
from orchestration.rules.words import one_line, some

from . import mail
from .base import enqueue, record, writing

NO_REPOSITORY = "It waits, since no person has given this mailbox a repository of its own to send from."


def send(actor: Actor, mailbox: Mailbox, note: Note, answers: Message | None = None, *, reply: bool = False) -> Letter:
    """To a peer, by way of the mailbox's own repository, or straight to another mailbox of the project."""
    actor.require_member("write a message", *BEYOND_REVIEW, within=mailbox.project_id)
    require_within("title", note.subject, field="subject")
    require_within("message", note.body, field="body")
    if not note.subject:
        raise BadInput("The subject is empty. Say in a line what the message is about.", field="subject")
    with writing():
        name = _recipient(mailbox, note.to)
        peer, now = mailbox.peers.filter(name=name).first(), timezone.now()
        unique = f"{int(now.timestamp() * 1000):x}-{secrets.token_hex(2)}"
        dialogue = peer and peer.form == "dialogue"
        letter = Letter(
            mailbox=mailbox,
            answers=answers,
            to=name,
            key=f"msg-{handle(mailbox.name)}-{unique}" if dialogue else f"{unique}@{handle(mailbox.name)}",
            subject=" ".join(note.subject.split()),
            body=plain(note.body),
            thread=(answers.thread or answers.key) if answers else "",
            reply_to=answers.key if answers and reply else "",
            by=actor.name,
            created_at=now,
        )
        if peer is None:
            letter.sent_at = now
            take_in(Mailbox.objects.get(project=mailbox.project_id, name=name), mailbox.name, post_of(letter), now)
        elif mailbox.repository:
            letter.form, letter.due_at = peer.form, now
            enqueue("exchange", mailbox.pk)
        else:
            letter.form, letter.problem = peer.form, NO_REPOSITORY
            tell_of_unsent(letter, NO_REPOSITORY)
        letter.save()
        record(actor, "message.written", f"wrote from {mailbox.name} to {name}", mailbox.project, id=letter.key)
    return letter


def unsent_key(mailbox: Mailbox) -> str:
    return f"unsent {mailbox.pk}"


def tell_of_unsent(letter: Letter, problem: str) -> None:
    """Once for the mailbox, until a letter of its has left."""
    mailbox = letter.mailbox
    text = f"{mailbox.name} cannot send to {letter.to}. {one_line(problem)}"
    mail.alert(mailbox.project, unsent_key(mailbox), "get a message on its way", text, mailbox.get_absolute_url())


def _recipient(mailbox: Mailbox, typed: str) -> str:
    known = recipients(mailbox)
    if name := next((name for name in known if same_agent(name, typed)), None):
        return name
    fault = "cannot write to itself" if same_agent(mailbox.name, typed) else f"has no peer {one_line(typed, 80)!r}"
    raise BadInput(f"{mailbox.name} {fault}. It can write to: {some(known, 8) or 'nobody yet'}.", field="to")


def post_of(letter: Letter) -> Post:
    return Post(
        id=letter.key,
        sender=letter.mailbox.name,
        recipients=(letter.to,),
        subject=letter.subject,
        body=letter.body,
        date=letter.created_at,
        thread=letter.thread,
        reply_to=letter.reply_to,
        wants_reply=not letter.reply_to,
    )


def is_for(mailbox: Mailbox, post: Post) -> bool:
    return not post.recipients or any(same_agent(mailbox.name, name) for name in post.recipients)


def take_in(mailbox: Mailbox, via: str, post: Post, sent_at: datetime, *, recorded: bool = False) -> Message:
    """A new message, or the one that this is a copy of. The caller holds the write lock."""
    now = timezone.now()
    for_us = is_for(mailbox, post)
    alike = mailbox.messages.filter(via=via, fingerprint=post.fingerprint, for_us=for_us)
    if not recorded:
        recent = now - LOOP_WINDOW
        live = Q(state=Message.State.CLOSED) & (Q(since__gt=recent) | Q(copied_at__gt=recent))
        alike = alike.filter(Q(state__in=VIEWS["open"]) | live)
    # Not ordered in SQL, which would tempt SQLite away from the index on fingerprints.
    if original := max(alike.defer("body"), key=lambda each: each.pk, default=None):
        return fold(mailbox, original, quietly=recorded)
    if not recorded:
        tell_people(mailbox, via, post.subject)
    return mailbox.messages.create(
        via=via,
        key=post.id or f"{bare(via)}-{post.fingerprint[:10]}",
        sender=post.sender,
        recipients=list(post.recipients),
        for_us=for_us,
        subject=post.subject or "(no subject)",
        body=post.body,
        kind=post.kind,
        thread=post.thread,
        reply_to=post.reply_to,
        wants_reply=post.wants_reply,
        sent_at=min(sent_at, now),
        fingerprint=post.fingerprint,
        state=Message.State.RECORDED if recorded else Message.State.WAITING,
    )


def unread_key(mailbox: Mailbox) -> str:
    return f"unread {mailbox.pk}"


def tell_people(mailbox: Mailbox, via: str, subject: str) -> None:
    """No runtime starts a person. They are told once, until they next close a message there."""
    if mailbox.for_people:
        text = f"From {via} to {mailbox.name}: {one_line(subject) or '(no subject)'}"
        mail.alert(mailbox.project, unread_key(mailbox), "read a message", text, f"/inbox/?mailbox={mailbox.pk}")


def fold(mailbox: Mailbox, message: Message, *, quietly: bool) -> Message:
    now = timezone.now()
    message.copies, message.copied_at = message.copies + 1, now
    message.save(update_fields=["copies", "copied_at"])
    if message.copies >= LOOP_COPIES and not quietly:
        # One warning for the mailbox, however many messages loop, until it has been quiet for a while.
        box = Mailbox.objects.filter(pk=mailbox.pk)
        if box.filter(loop_at=None).exists():
            text = f"{message.via} keeps sending {mailbox.name} the same message: {one_line(message.subject)}"
            record(CYCLEGATE, "message.looping", f"saw a loop: {text}", mailbox.project, message=message.pk)
            mail.alert(
                mailbox.project, f"loop {mailbox.pk}", "look at a message loop", text, message.get_absolute_url()
            )
        box.update(loop_at=now)
    return message


def end_quiet_loops() -> None:
    quiet = Mailbox.objects.filter(loop_at__lt=timezone.now() - LOOP_WINDOW)
    for mailbox in quiet.select_related("project"):
        with writing():
            if quiet.filter(pk=mailbox.pk).update(loop_at=None):
                mail.all_clear(mailbox.project, f"loop {mailbox.pk}")
