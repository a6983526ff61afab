"""The inbox: its lists, one message with its triage, and writing one."""

from typing import Any

from django.contrib import messages as notices
from django.db.models import Q
from django.http import HttpResponse
from django.shortcuts import redirect, render

from orchestration.actions import inbox, letters
from orchestration.models import Letter, Mailbox, Message
from orchestration.queries import access
from orchestration.queries import inbox as reads
from orchestration.queries.words import holding, words_of
from orchestration.rules.errors import BadInput, Refused
from orchestration.rules.inbox import Note, Triage

from .forms import Form, line, lines
from .pages import Visit, number, page, paged

TABS = {"open": "Open", "deferred": "Deferred", "closed": "Closed", "sent": "Sent", "recorded": "Recorded"}
# What each verb is for, and the fields that come with it.
VERBS = {
    "do": ("It can be done now", ("reply", "next_step")),
    "defer": ("It has to wait", ("blocker", "until")),
    "delegate": ("It is someone else's", ("to", "context")),
    "delete": ("Noise, or overtaken", ()),
}


class TriageForm(Form):
    rationale = line("Rationale", "One sentence. Others can read it.")
    reply = lines("Reply", rows=3, mono=False)
    next_step = line("Or the work that you did")
    blocker = line("Blocker")
    until = line("What brings it back", "A time (2030-01-31, 3d), cycle ID, request N, or sync.")
    to = line("New recipient")
    context = lines("Context", "Enough to spare a second triage. The message goes along.", rows=3, mono=False)


class LetterForm(Form):
    to = line("To")
    subject = line("Subject")
    body = lines("Text", "Markdown.", rows=3, mono=False)


def _theirs(request: Visit) -> list[Mailbox]:
    """The people's mailboxes that this person may work in."""
    boxes = access.mailboxes(request.actor).filter(for_people=True)
    return [box for box in boxes if reads.works_in(request.actor, box)]


def _row(message: Message) -> dict[str, Any]:
    described = {"flags": reads.flags(message), "stale": reads.is_stale(message), "returns": reads.returns(message)}
    return described | {"message": message}


@page("GET")
def index(request: Visit) -> HttpResponse:
    every = access.mailboxes(request.actor)
    chosen = every.filter(pk=pk) if (pk := number(request.GET.get("mailbox"))) else every
    tab, words = request.GET.get("tab", ""), request.GET.get("q", "")
    tab = tab if tab in TABS else "open"
    if tab == "sent":
        sent = Letter.objects.filter(mailbox__in=chosen).select_related("mailbox").order_by("-id")
        for word in words_of(words):
            sent = sent.filter(holding(word, "subject", "body", "to"))
        shown = paged(request, sent)
    else:
        found = access.messages(request.actor).filter(mailbox__in=chosen).defer("body").prefetch_related("closings")
        shown = paged(request, reads.search(found, tab, words))
    boxes = reads.with_counts(chosen.prefetch_related("peers"))
    context = {
        "every": every,
        "chosen": pk,
        "boxes": boxes,
        "yours": sum(
            box["waiting"] + box["held"]
            for box in boxes
            if box["mailbox"].for_people and reads.works_in(request.actor, box["mailbox"])
        ),
        "tabs": TABS,
        "tab": tab,
        "page": shown,
        "rows": [] if tab == "sent" else [_row(message) for message in shown],
    }
    return render(request, "inbox/index.html", context)


@page("POST")
def take(request: Visit) -> HttpResponse:
    return _take(request, number(request.POST.get("mailbox")))


def _take(request: Visit, only: int = 0) -> HttpResponse:
    """From the people's mailboxes: what is in hand already, or else the oldest."""
    theirs = access.messages(request.actor).filter(mailbox__in=_theirs(request)).order_by("sent_at", "id")
    theirs = theirs.filter(mailbox=only) if only else theirs
    first = theirs.filter(state="held", held_by=request.actor.name).first() or theirs.filter(state="waiting").first()
    return redirect((first and inbox.hand_out(request.actor, first.mailbox)) or "inbox")


@page("GET", "POST")
def show(request: Visit, number: int) -> HttpResponse:
    message = access.message(request.actor, number)
    form, verb = TriageForm(request.POST or None), request.POST.get("verb", "")
    if request.method == "POST" and form.is_valid():
        with form.showing_refusals():
            return _act(request, message, verb, form.cleaned_data)
    form.fields["to"].widget.attrs["list"] = "recipients"
    thread = message.thread or message.key
    related = access.messages(request.actor).filter(Q(thread=thread) | Q(key=thread), mailbox=message.mailbox)
    context = _row(message) | {
        "form": form,
        "verb": verb,
        "verbs": [(name, hint, [form[field] for field in fields]) for name, (hint, fields) in VERBS.items()],
        "may_close": reads.may_close(request.actor, message),
        "recipients": [name for name in reads.recipients(message.mailbox) if name != "operator"],
        "thread": related.exclude(pk=message.pk).defer("body").order_by("-sent_at")[:20],
        "places": message.sightings.order_by("id")[:5],
    }
    return render(request, "inbox/message.html", context, status=form.status)


def _act(request: Visit, message: Message, verb: str, typed: dict[str, str]) -> HttpResponse:
    if request.POST.get("do") == "line":
        if not inbox.put_in_line(request.actor, message.mailbox, Message.objects.filter(pk=message.pk)):
            raise Refused("It is in line already.")
        return redirect(message)
    fields = {name: typed[name] for name in ("rationale", *VERBS.get(verb, ("", ()))[1])}
    if fields.get("to", "").lower() == "operator" and not message.mailbox.for_people:
        raise BadInput("You are the operator. Settle it with Do, or name someone else.", field="to")
    inbox.close(request.actor, message, Triage.model_validate({"verb": verb, **fields}))
    notices.success(request, f"Message {message.pk} is closed with {verb.capitalize()}.")
    return _take(request) if message.mailbox.for_people and request.POST.get("do") != "stop" else redirect("inbox")


@page("GET", "POST")
def write(request: Visit) -> HttpResponse:
    senders = _theirs(request)
    wanted = number(request.POST.get("mailbox") or request.GET.get("mailbox"))
    mailbox: Mailbox | None = next((box for box in senders if box.pk == wanted), senders[0] if senders else None)
    if mailbox is None:
        return redirect("new_mailbox" if request.actor.is_admin else "inbox")
    form = LetterForm(request.POST or None, initial={"to": request.GET.get("to", "")})
    form.fields["to"].widget.attrs |= {"list": "recipients", "autofocus": not form.is_bound}
    if form.is_valid():
        with form.showing_refusals():
            letter = letters.send(request.actor, mailbox, Note(**form.cleaned_data))
            notices.success(request, letter.problem or f"Your message to {letter.to} is on its way.")
            return redirect("/inbox/?tab=sent")
    context = {"form": form, "senders": senders, "mailbox": mailbox, "recipients": reads.recipients(mailbox)}
    return render(request, "inbox/write.html", context, status=form.status)
