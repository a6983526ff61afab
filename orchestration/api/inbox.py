"""Mailboxes, their peers, and triage. `mailbox` can be left out where the caller has one."""

from typing import Any, Literal

from django.http import HttpResponse
from ninja import Body, Router
from pydantic import Field

from orchestration.actions import inbox, letters, mailboxes
from orchestration.models import Mailbox
from orchestration.queries import access, history
from orchestration.queries.inbox import describe_letter, describe_mailboxes, describe_message, describe_row, search
from orchestration.rules.errors import BadInput, NotFound
from orchestration.rules.inbox import Note, Triage, same_agent
from orchestration.rules.strict import Strict

from .auth import Call
from .schemas import Document, Items, Number, PageSize, Seconds, all_of, page_of

router = Router(tags=["inbox"])


class ClosingIn(Triage):
    output: str = Field("", description="The text of `state/output.md`, in place of all the other fields.")


class ReleaseIn(Strict):
    reason: str = ""


class PeersIn(Strict):
    peers: str = Field(description="The text of `state/peers.md`.")


NO_REASON = Body(ReleaseIn())


def _described(call: Call, mailbox: Mailbox) -> Document:
    return describe_mailboxes(access.mailboxes(call.auth).filter(pk=mailbox.pk))[0]


@router.get("/mailboxes", response=Items[Document])
def list_mailboxes(request: Call, project: str = "") -> Any:
    """The mailboxes that the caller can read, each with its backlog, its leaks and its peers' last sync."""
    return all_of(describe_mailboxes(access.mailboxes(request.auth, project)))


@router.post("/mailboxes", response=Document)
def save_mailbox(request: Call, data: mailboxes.MailboxSettings, project: str = "") -> Any:
    """Add a mailbox, or replace the settings of the one with this name. Only an administrator can."""
    return _described(request, mailboxes.save_mailbox(request.auth, access.project(request.auth, project), data))


@router.get("/inbox", response=Document)
def get_inbox(
    request: Call, response: HttpResponse, mailbox: str = "", project: str = "", after: Number = 0, wait: Seconds = 0
) -> Any:
    """One mailbox. With `wait`, the answer is held until its project has an event later than `after`."""
    event, box = history.head().number, access.mailbox(request.auth, mailbox, project)
    history.hold(response, box.project, after, wait, event)
    return _described(request, box) | {"event": event}


@router.post("/inbox/next", response=Document)
def next_message(request: Call, mailbox: str = "", project: str = "") -> Any:
    """Take the oldest message: `{message}`, null if none waits. Until it is closed, this gives it again."""
    message = inbox.hand_out(request.auth, access.mailbox(request.auth, mailbox, project))
    return {"message": message and describe_message(request.auth, message)}


@router.post("/inbox/send", response=Document)
def send_message(request: Call, data: Note, mailbox: str = "", project: str = "") -> Any:
    """Write to a peer, or to another mailbox of the project such as `operator`."""
    return describe_letter(letters.send(request.auth, access.mailbox(request.auth, mailbox, project), data))


@router.post("/inbox/sync", response=Document)
def sync_inbox(request: Call, mailbox: str = "", project: str = "") -> Any:
    """Fetch from the peers now. Each is `syncing` until that has ended."""
    event, box = history.head().number, access.mailbox(request.auth, mailbox, project)
    mailboxes.ask_sync(request.auth, box)
    return _described(request, box) | {"event": event}


@router.post("/inbox/peers", response=Document)
def save_peer(request: Call, data: mailboxes.PeerSettings, mailbox: str = "", project: str = "") -> Any:
    """Add a peer, or replace the settings of the one with this name. Only an administrator can."""
    return _described(
        request, mailboxes.save_peer(request.auth, access.mailbox(request.auth, mailbox, project), data).mailbox
    )


@router.post("/inbox/peers/import", response=Document)
def import_peers(request: Call, data: PeersIn, mailbox: str = "", project: str = "") -> Any:
    """Add the peers of a `state/peers.md`. Only an administrator can."""
    added, faults = mailboxes.import_peers(request.auth, access.mailbox(request.auth, mailbox, project), data.peers)
    return {"added": added, "problems": faults}


@router.delete("/inbox/peers", response=Document)
def remove_peer(request: Call, name: str, mailbox: str = "", project: str = "") -> Any:
    """Stop fetching from a peer. Its messages stay. Only an administrator can."""
    box = access.mailbox(request.auth, mailbox, project)
    if not (peer := next((peer for peer in box.peers.all() if same_agent(peer.name, name)), None)):
        raise NotFound(f"{box.name} has no such peer. Check the name.")
    mailboxes.remove_peer(request.auth, peer)
    return _described(request, box)


@router.get("/messages", response=Items[Document])
def list_messages(
    request: Call,
    state: Literal["open", "deferred", "closed", "recorded", "all"] = "open",
    mailbox: str = "",
    project: str = "",
    limit: PageSize = 100,
    offset: Number = 0,
) -> Any:
    """Messages without their text. The open ones come in the order in which they are handed out."""
    found = access.messages(request.auth, project).defer("body")
    found = search(found.filter(mailbox=access.mailbox(request.auth, mailbox, project)) if mailbox else found, state)
    return page_of(found, offset, limit, describe_row)


@router.get("/messages/{number}", response=Document)
def get_message(request: Call, number: Number) -> Any:
    """One message, with its closing records and what was sent in answer."""
    return describe_message(request.auth, access.message(request.auth, number))


@router.post("/messages/{number}/close", response=Document)
def close_message(request: Call, number: Number, data: ClosingIn) -> Any:
    """Close the message in hand with exactly one verb and a rationale. A refusal names what is missing."""
    message, triage = access.message(request.auth, number), Triage(**data.model_dump(exclude={"output"}))
    if data.output and triage != Triage():
        raise BadInput("Give either `output` or the separate fields.", field="output")
    if data.output:
        inbox.close_with_output(request.auth, message, data.output)
    else:
        inbox.close(request.auth, message, triage)
    return get_message(request, number)


@router.post("/messages/{number}/release", response=Document)
def release_message(request: Call, number: Number, data: ReleaseIn = NO_REASON) -> Any:
    """Give the message in hand back unclosed. It is flagged, and after three times it waits for a person."""
    inbox.release(request.auth, access.message(request.auth, number), data.reason)
    return get_message(request, number)


@router.post("/messages/{number}/reopen", response=Document)
def reopen_message(request: Call, number: Number) -> Any:
    """Put a recorded, stuck, deferred or closed message in line. Only a person can."""
    mailbox = access.message(request.auth, number).mailbox
    inbox.put_in_line(request.auth, mailbox, mailbox.messages.filter(pk=number))
    return get_message(request, number)
