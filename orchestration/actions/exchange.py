"""The transport. It is pull only: we push to a mailbox's own repository, and fetch from each of its peers'."""

import logging
import re
import threading
from collections.abc import Iterable
from datetime import datetime, timedelta
from itertools import islice

from django.db.models import Q, QuerySet
from django.utils import timezone

from orchestration.formats.messages import PACKET_REFS, packet_ref, write_dialogue, write_message, write_packet
from orchestration.git.inbox import HEADS, Found, form_of
from orchestration.models import Letter, Mailbox, Message, Peer, Sighting
from orchestration.rules.errors import GitFailed, Problem
from orchestration.rules.inbox import bare, handle, same_agent
from orchestration.rules.roles import CYCLEGATE
from orchestration.rules.words import count, some

from . import letters, mail
from .base import enqueue, record, writing

log = logging.getLogger(__name__)
# Peers that do not answer must leave the worker's other threads to merges and mail.
SLOTS = threading.BoundedSemaphore(2)
BATCH = 50  # messages a transaction
TRIES_BEFORE_TELLING = 6  # which take about three minutes
SENDING = timedelta(minutes=2)


def due() -> QuerySet[Mailbox]:
    now = timezone.now()
    peers, unsent = (model.objects.filter(due_at__lte=now).values("mailbox") for model in (Peer, Letter))
    return Mailbox.objects.filter(Q(pk__in=peers) | Q(pk__in=unsent))


def send_due() -> None:
    """A few at a time, since each exchange starts the next."""
    for mailbox in due().order_by("?").values_list("pk", flat=True)[:2]:
        enqueue("exchange", mailbox)


def exchange(mailbox_id: int) -> None:
    mailbox = due().filter(pk=mailbox_id).select_related("project").first()
    if mailbox is None or not SLOTS.acquire(blocking=False):
        return
    try:
        with mailbox.hub(f"own-{mailbox.pk}").exclusive("exchange") as alone:
            if not alone:
                return
            for letter in mailbox.letters.filter(due_at__lte=timezone.now()):
                _publish(letter)
            for peer in mailbox.peers.filter(due_at__lte=timezone.now()):
                _sync(peer)
    finally:
        SLOTS.release()
    send_due()


def _publish(letter: Letter) -> None:
    now, row = timezone.now(), Letter.objects.filter(pk=letter.pk)
    if not row.filter(due_at__lte=now).update(due_at=now + SENDING):
        return
    mailbox = Mailbox.objects.select_related("project").get(pk=letter.mailbox_id)  # A person may just have changed it.
    if not mailbox.repository:
        row.update(due_at=None, problem=letters.NO_REPOSITORY)
        letters.tell_of_unsent(letter, letters.NO_REPOSITORY)
        return
    ref, files = _parcel(letter, mailbox)
    try:
        mailbox.hub(f"own-{mailbox.pk}").publish(mailbox.source, ref, files, f"Message to {letter.to}", letter.form)
        sent, text = {"sent_at": timezone.now(), "due_at": None, "ref": ref}, f"sent {letter.key} to {letter.to}"
        problem = ""
    except Problem as error:
        pause = timedelta(seconds=min(5 * 2 ** min(letter.attempts, 10), 1800))
        sent, text, problem = {"due_at": timezone.now() + pause}, f"could not send {letter.key} yet", error.message
    with writing():
        row.update(attempts=letter.attempts + 1, problem=problem, **sent)
        if not problem:
            mail.all_clear(mailbox.project, letters.unsent_key(mailbox))
        elif letter.attempts + 1 >= TRIES_BEFORE_TELLING:
            letters.tell_of_unsent(letter, problem)
        if not problem or not letter.problem:
            record(CYCLEGATE, "message.sent" if not problem else "message.unsent", text, mailbox.project)


def _parcel(letter: Letter, mailbox: Mailbox) -> tuple[str, dict[str, bytes]]:
    post, own = letters.post_of(letter), handle(mailbox.name)
    topic = "-".join(re.findall("[a-z0-9]+", letter.subject.lower())[:6])[:60] or "message"
    if letter.form == "packet":
        return packet_ref(own, letter.key), write_packet(post, topic)
    if letter.form == "dialogue":
        return f"{HEADS}{own}/{mailbox.project.slug}/dialogue", {
            f"events/{letter.key}.md": write_dialogue(post).encode()
        }
    name = f"{topic}-{letter.key.partition('@')[0]}"
    return f"{HEADS}{bare(letter.to)}/{name}", {f"threads/in/{name}.md": write_message(post).encode()}


def _sync(peer: Peer) -> None:
    started, mailbox = timezone.now(), peer.mailbox
    row = Peer.objects.filter(pk=peer.pk, repository=peer.repository)
    next_due = started + timedelta(minutes=mailbox.sync_minutes)
    if not row.filter(due_at__lte=started).update(due_at=next_due):
        return
    try:
        tips, problem = _fetch(peer, started)
        outcome = {"tips": tips, "synced_at": started}
    except Problem as error:
        outcome, problem = {}, error.message
    except Exception as error:
        log.exception("The sync with peer %s crashed", peer.pk)
        outcome, problem = {}, f"{type(error).__name__} in the worker; see the server's log."
    with writing():
        # A sync that was asked for while this one ran is still to come.
        asked = row.filter(asked=True, due_at=next_due).update(asked=False)
        if row.update(problem=problem, **outcome) and (asked or bool(problem) != bool(peer.problem)):
            text = f"{'synced' if outcome else 'could not sync'} {mailbox.name} with {peer.name}"
            record(CYCLEGATE, "peer.synced", text, mailbox.project, note=problem)


def _fetch(peer: Peer, started: datetime) -> tuple[dict[str, str], str]:
    """Gives the refs that are now read, and what is wrong with the others."""
    mailbox, source = peer.mailbox, peer.source
    hub, refs = mailbox.hub(f"peer-{peer.pk}"), source.refs(HEADS, PACKET_REFS)
    forms = {ref: form for ref in refs if (form := form_of(ref, mailbox.name, peer.name))}
    bad: dict[str, str] = {}
    if moved := {ref: refs[ref] for ref in forms if peer.tips.get(ref) != refs[ref]}:
        main = hub.take_branch(source, refs) if any(forms[ref] != "packet" for ref in moved) else ""
        bad = hub.copy(source, moved)
        wanted = {ref: (forms[ref], tip) for ref, tip in moved.items() if ref not in bad}
        found = hub.messages(wanted, main, set(peer.sightings.values_list("mark", flat=True)))
        while batch := list(islice(found, BATCH)):
            _store(peer, batch, started)
        hub.tidy()
    problem = f"{some(list(bad))} could not be copied: {next(iter(bad.values()))}" if bad else ""
    return {ref: refs[ref] for ref in forms if ref not in bad}, problem


def _store(peer: Peer, batch: Iterable[Found], started: datetime) -> None:
    mailbox = peer.mailbox
    with writing():
        if not Peer.objects.filter(pk=peer.pk).exists():
            raise GitFailed(f"{peer.name} is no longer a peer.")
        # In a repository that several agents share, each one's refs are read for that agent alone.
        sharing = mailbox.peers.filter(repository=peer.repository).exclude(pk=peer.pk).values_list("name", flat=True)
        others = [*sharing, *([mailbox.name] if mailbox.repository == peer.repository else [])]
        sightings = [_sighting(peer, found, others, started) for found in batch]
        taken, refused = (sum(bool(getattr(each, name)) for each in sightings) for name in ("message_id", "problem"))
        if taken or refused:
            text = f"fetched {count(taken, 'message')} from {peer.name} for {mailbox.name}"
            text += f", and refused {refused}" if refused else ""
            record(CYCLEGATE, "message.fetched", text, mailbox.project)


def _sighting(peer: Peer, found: Found, others: list[str], started: datetime) -> Sighting:
    mailbox, post = peer.mailbox, found.post
    sighting, new = peer.sightings.get_or_create(
        mark=found.mark, defaults={"place": found.place, "problem": found.problem}
    )
    if not new or post is None:
        return sighting
    for_us = letters.is_for(mailbox, post)
    if found.form != "dialogue" and any(same_agent(post.sender, name) for name in others):
        return sighting
    if found.form == "packet" and not for_us:
        return sighting
    sent_at = post.date or found.committed or started
    # What was already stale when we first looked is history, which a person can still put in line.
    history = peer.synced_at is None and started - sent_at > mailbox.stale_after
    recorded = history or (found.form == "dialogue" and not for_us)
    known = _known(peer, post.id) if post.id else None
    if known and known.fingerprint != post.fingerprint:
        sighting.problem = f"Its id {post.id} is that of message {known.pk}, which says something else."
    elif known:
        sighting.key, sighting.message = post.id, letters.fold(mailbox, known, quietly=recorded)
    else:
        sighting.key, sighting.message = post.id, letters.take_in(mailbox, peer.name, post, sent_at, recorded=recorded)
    sighting.save()
    return sighting


def _known(peer: Peer, key: str) -> Message | None:
    """The message that has this id, or that a copy with this id was folded into."""
    sightings = peer.sightings.filter(key=key).values("message")
    return (
        Message.objects.filter(pk__in=sightings).first()
        or peer.mailbox.messages.filter(key=key, via=peer.name).first()  # from before the peer was last removed
    )
