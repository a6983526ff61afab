"""Setting up mailboxes and their peers. Only an administrator gives the server a path or a URL."""

import shutil
from typing import Literal

from django.utils import timezone
from pydantic import Field

from orchestration.formats.inbox import read_peers
from orchestration.git.source import URL, locate
from orchestration.models import Mailbox, Peer, Project
from orchestration.models.sealed import seal
from orchestration.queries.inbox import recipients
from orchestration.rules.errors import BadInput, Problem, Refused
from orchestration.rules.inbox import OPERATOR, check_name, same_agent
from orchestration.rules.limits import require_within
from orchestration.rules.roles import BEYOND_REVIEW, Actor
from orchestration.rules.strict import Strict

from .base import enqueue, record, writing


class Located(Strict):
    name: str
    repository: str = ""
    credential: str = Field("", description="An access token. Left empty, the stored one stays while the URL does.")


class MailboxSettings(Located):
    """`repository` is the mailbox's own, and the only one that it ever writes to."""

    for_people: bool = False
    token_name: str = Field("", max_length=100, description="Only tokens of this name read it. Empty: every agent.")
    sync_minutes: int = Field(5, ge=1, le=10_080)
    stale_hours: int = Field(24, ge=1, le=8_760)


class PeerSettings(Located):
    form: Literal["packet", "branch", "dialogue"] = Field("packet", description="How we write to it. All are read.")


def _place(row: Mailbox | Peer, location: str, credential: str) -> None:
    require_within("title", credential, field="credential")
    if credential or location != row.repository:  # A token for one host must not follow the row to another.
        row.sealed_credential = seal(credential)
    row.repository = location


def save_mailbox(actor: Actor, project: Project, given: MailboxSettings) -> Mailbox:
    """Add one, or change the one of this name. A project's first brings the operator's with it."""
    actor.require_admin("set up a mailbox")
    name = check_name(given.name)
    location, embedded = locate(given.repository) if given.repository else ("", "")
    with writing():
        Mailbox.objects.get_or_create(project=project, name=OPERATOR, defaults={"for_people": True})
        mailbox = next((box for box in project.mailboxes.all() if same_agent(box.name, name)), None)
        mailbox = mailbox or Mailbox(project=project, name=name)
        for field, value in given.model_dump(exclude=set(Located.model_fields)).items():
            setattr(mailbox, field, value)
        mailbox.for_people |= mailbox.name == OPERATOR
        _place(mailbox, location, given.credential or embedded)
        mailbox.save()
        if location and mailbox.letters.filter(sent_at=None).update(due_at=timezone.now(), problem=""):
            enqueue("exchange", mailbox.pk)
        sends = f"sends from {location}" if location else "sends nothing to peers"
        record(actor, "mailbox.saved", f"set up the mailbox {mailbox.name}, which {sends}", project)
    return mailbox


def save_peer(actor: Actor, mailbox: Mailbox, given: PeerSettings) -> Peer:
    """Add one, or change the one of this name. It is fetched at once."""
    actor.require_admin("add a peer")
    name = check_name(given.name)
    location, embedded = locate(given.repository)
    with writing():
        peer = next((peer for peer in mailbox.peers.all() if same_agent(peer.name, name)), None)
        if not peer and any(same_agent(name, taken) for taken in (mailbox.name, *recipients(mailbox))):
            raise Refused(f"{name} is a mailbox of this project, which needs no peer to be written to.", field="name")
        peer = peer or Peer(mailbox=mailbox, name=name)
        if location != peer.repository:
            peer.tips, peer.synced_at = {}, None
        _place(peer, location, given.credential or embedded)
        peer.form, peer.due_at, peer.asked, peer.problem = given.form, timezone.now(), True, ""
        peer.save()
        record(actor, "peer.saved", f"made {peer.name} at {location} a peer of {mailbox.name}", mailbox.project)
        enqueue("exchange", mailbox.pk)
    return peer


def import_peers(actor: Actor, mailbox: Mailbox, text: str) -> tuple[list[str], list[str]]:
    """From `state/peers.md`. Gives the names that were added, and what was wrong with the others."""
    actor.require_admin("add a peer")
    require_within("note", text, field="peers")
    if not (entries := read_peers(text)):
        raise BadInput("That names no peer with a `clone:`. Entries start with `- name:`.", field="peers")
    added, faults = [], []
    for entry in entries:
        # A clone has its hub's messages only after someone fetches there, so the hub comes first.
        location = entry["hub"] if URL.fullmatch(entry.get("hub", "")) else entry["clone"]
        try:
            added.append(save_peer(actor, mailbox, PeerSettings(name=entry["name"], repository=location)).name)
        except Problem as problem:
            faults.append(f"{entry['name']}: {problem.message}")
    return added, faults


def remove_peer(actor: Actor, peer: Peer) -> None:
    """Its messages stay."""
    actor.require_admin("remove a peer")
    mailbox, copy = peer.mailbox, peer.mailbox.hub(f"peer-{peer.pk}").path
    with writing():
        record(actor, "peer.removed", f"removed the peer {peer.name} of {mailbox.name}", mailbox.project)
        peer.delete()
    shutil.rmtree(copy, ignore_errors=True)


def remove_mailbox(actor: Actor, mailbox: Mailbox) -> None:
    """Only one that was never used, since nothing is erased."""
    actor.require_admin("remove a mailbox")
    with writing():
        if mailbox.messages.exists() or mailbox.letters.exists() or mailbox.peers.exists():
            raise Refused(f"{mailbox.name} has peers or messages, and no message is ever erased. It stays.")
        if mailbox.name == OPERATOR and mailbox.project.mailboxes.count() > 1:
            raise Refused("The other mailboxes write to the operator's. Remove them first.")
        record(actor, "mailbox.removed", f"removed the mailbox {mailbox.name}", mailbox.project)
        mailbox.delete()


def ask_sync(actor: Actor, mailbox: Mailbox) -> None:
    actor.require_member("fetch from the peers", *BEYOND_REVIEW, within=mailbox.project_id)
    with writing():
        if not mailbox.peers.update(due_at=timezone.now(), asked=True):
            raise Refused(f"{mailbox.name} has no peers to fetch from. The operator adds them under Inbox.")
        mailbox.letters.exclude(due_at=None).update(due_at=timezone.now())
        enqueue("exchange", mailbox.pk)
