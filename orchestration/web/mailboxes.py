"""Setting up a mailbox and its peers."""

from typing import Any

from django import forms
from django.contrib import messages as notices
from django.http import HttpResponse
from django.shortcuts import redirect, render

from orchestration.actions import inbox, mailboxes
from orchestration.models import Mailbox, Sighting
from orchestration.queries import access
from orchestration.queries.inbox import with_counts
from orchestration.rules.conventions import parse
from orchestration.rules.errors import BadInput, NotFound, Refused
from orchestration.rules.inbox import FORMS, OPERATOR, same_agent
from orchestration.rules.words import count, some

from .forms import Form, access_token, line, lines
from .pages import Visit, no_such_button, page

CREDENTIAL = "For a private https repository. Left empty, a stored one stays."


class MailboxForm(Form):
    name = line("Name", "What its peers call it.", placeholder="sigma")
    for_people = forms.BooleanField(label="People read it, on this page", required=False)
    token_name = line("Only for tokens named", "Left empty, any agent of the project can read it.")
    repository = line(
        "Its own repository",
        "A path or URL. Cyclegate pushes its messages there, and nowhere else. Left empty, it only receives.",
        mono=True,
    )
    credential = access_token(CREDENTIAL)
    sync_minutes = forms.IntegerField(label="Minutes between syncs", initial=5, min_value=1)
    stale_hours = forms.IntegerField(label="Hours until a backlog is stale", initial=24, min_value=1)


class PeerForm(Form):
    name = line("Peer's name", "The name of an existing peer changes that one.", placeholder="pi")
    repository = line("Peer's repository", "A path or URL. It is only ever read.", mono=True)
    credential = access_token(CREDENTIAL)
    form = forms.ChoiceField(label="Write to it in", help_text="All three forms are read.", choices=FORMS)


class PeersForm(Form):
    peers = lines("The text of state/peers.md", rows=3)


@page("GET", "POST")
def new(request: Visit) -> HttpResponse:
    request.actor.require_admin("set up a mailbox")
    projects = access.projects(request.actor)
    form = MailboxForm(request.POST or None)
    if form.is_valid():
        with form.showing_refusals():
            project = access.project(request.actor, request.POST.get("project", ""))
            if any(same_agent(box.name, form.cleaned_data["name"]) for box in project.mailboxes.all()):
                raise Refused(f"{project.slug} has a mailbox of that name. Choose another.", field="name")
            given = parse(mailboxes.MailboxSettings, form.cleaned_data)
            return redirect(mailboxes.save_mailbox(request.actor, project, given))
    return render(request, "inbox/new.html", {"form": form, "projects": projects}, status=form.status)


@page("GET", "POST")
def show(request: Visit, number: int) -> HttpResponse:
    found = access.mailboxes(request.actor).filter(pk=number)
    if (mailbox := found.first()) is None:
        raise NotFound(f"There is no mailbox {number}.")
    do = request.POST.get("do", "")
    editing = mailbox.peers.filter(name=request.GET.get("peer", "")).values("name", "repository", "form").first()
    stored = {name: getattr(mailbox, name) for name in MailboxForm.base_fields if name != "credential"}
    shown: dict[str, Form] = {
        "save": MailboxForm(request.POST if do == "save" else None, initial=stored),
        "peer": PeerForm(request.POST if do == "peer" else None, initial=dict(editing or {}), prefix="peer"),
        "import": PeersForm(request.POST if do == "import" else None),
    }
    shown["save"].fields["name"].disabled = True
    shown["save"].fields["for_people"].disabled = mailbox.name == OPERATOR
    form = shown.get(do, Form(request.POST or None))
    if form.is_valid():
        with form.showing_refusals():
            notices.success(request, _act(request, mailbox, do, form.cleaned_data))
            return redirect("inbox" if do == "remove" else mailbox.get_absolute_url())
    refused = Sighting.objects.filter(peer__mailbox=mailbox).exclude(problem="").select_related("peer")
    context = {
        "box": with_counts(found)[0],
        "mailbox": mailbox,
        "forms": shown,
        "form": None if do in shown else form,
        "editing": editing,
        "peers": [(peer, FORMS[peer.form].lower()) for peer in mailbox.peers.all()],
        "refused": refused.order_by("-id")[:20],
        "recorded": mailbox.messages.filter(state="recorded", for_us=True).count(),
        "unused": not mailbox.messages.exists() and not mailbox.letters.exists(),
    }
    return render(request, "inbox/mailbox.html", context, status=form.status)


def _act(request: Visit, mailbox: Mailbox, do: str, typed: dict[str, Any]) -> str:
    actor = request.actor
    match do:
        case "save":
            mailboxes.save_mailbox(actor, mailbox.project, parse(mailboxes.MailboxSettings, typed))
            return "Saved."
        case "peer":
            return f"{mailboxes.save_peer(actor, mailbox, parse(mailboxes.PeerSettings, typed)).name} is saved."
        case "import":
            added, faults = mailboxes.import_peers(actor, mailbox, typed["peers"])
            if faults:
                raise BadInput(f"Added: {some(added) or 'none'}. {' '.join(faults[:5])}", field="peers")
            return f"Added {some(added, 8)}."
        case "forget":
            for peer in mailbox.peers.filter(name=request.POST.get("name", "")):
                mailboxes.remove_peer(actor, peer)
            return "The peer is removed. Its messages stay."
        case "sync":
            mailboxes.ask_sync(actor, mailbox)
            return "Fetching from the peers."
        case "history":
            moved = inbox.put_in_line(actor, mailbox, mailbox.messages.filter(state="recorded", for_us=True))
            return f"Put {count(moved, 'message')} in line."
        case "remove":
            mailboxes.remove_mailbox(actor, mailbox)
            return f"Removed {mailbox.name}."
    raise no_such_button()
