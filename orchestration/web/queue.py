"""The queue: everything that waits for a person, decided one at a time or many at once."""

from typing import Any

from django.contrib import messages
from django.db.models import Q
from django.http import HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.utils.http import url_has_allowed_host_and_scheme

from orchestration.actions import requests
from orchestration.models import Cycle, Project, Request
from orchestration.queries import access
from orchestration.rules.conventions import parse
from orchestration.rules.errors import BadInput
from orchestration.rules.kinds import KINDS
from orchestration.rules.requirement import OPERATOR
from orchestration.rules.verdict import CLOSED
from orchestration.rules.words import count, one_line

from .cards import card, detail, references
from .pages import Visit, number, page, paged

CARDS_A_PAGE = 25
OPEN_CARDS = 3  # The rest start folded, and load their evidence when they are opened.


def _requests(request: Visit) -> Any:
    found = access.requests(request.actor).select_related("cycle__project", "revision", "inspection")
    for name, lookup in (("project", "project__slug"), ("kind", "kind")):
        if value := request.GET.get(name):
            found = found.filter(**{lookup: value})
    for word in request.GET.get("q", "").split()[:20]:
        found = found.filter(Q(text__icontains=word) | Q(cycle__key=word))
    return found


@page("GET")
def queue(request: Visit) -> HttpResponse:
    return _queue(request, None, {})


def _queue(request: Visit, typed: QueryDict | None, errors: dict[int, str]) -> HttpResponse:
    projects = list(access.projects(request.actor))
    if not projects:
        return render(request, "queue/welcome.html")
    rows = paged(request, _requests(request).filter(state=Request.State.OPEN).order_by("id"), CARDS_A_PAGE)
    cycles = (
        Cycle.objects.exclude(stage__in=(*CLOSED, "held"))
        .exclude(stage="planning", whole__isnull=False)
        .select_related("project")
    )
    needs_you = Q(blocked=True, next_actor=OPERATOR) | Q(stage="accepted", land_asked_at=None)
    context = {
        "page": rows,
        "cards": [
            card(row, typed, errors.get(row.pk, ""), unfolded=place < OPEN_CARDS) for place, row in enumerate(rows)
        ],
        "projects": projects,
        "kinds": KINDS,
        "unready": [project for project in projects if project.state != Project.State.READY or project.problem],
        "stuck": cycles.filter(needs_you).order_by("-blocked", "-changed_at")[:10],
        "under_way": cycles.exclude(needs_you).exclude(stage="review").count,
        "filtered": any(request.GET.get(name) for name in ("project", "kind", "q")),
        "lost_notes": _lost_notes(typed, errors),
    }
    return render(request, "queue/queue.html", context, status=409 if errors else 200)


def _lost_notes(typed: QueryDict | None, errors: dict[int, str]) -> list[str]:
    """Notes for requests that left the queue with no successor. They are shown, so that they can be copied."""
    gone = Request.objects.filter(pk__in=errors).exclude(
        key__in=Request.objects.filter(state=Request.State.OPEN).values("key")
    )
    return [str(note) for pk in gone.values_list("pk", flat=True) if typed and (note := typed.get(f"note-{pk}"))]


@page("GET")
def decided(request: Visit) -> HttpResponse:
    rows = _requests(request).filter(state=Request.State.DECIDED).order_by("-id").prefetch_related("decisions")
    context = {"page": paged(request, rows), "projects": access.projects(request.actor), "kinds": KINDS}
    return render(request, "queue/decided.html", context)


@page("GET", "POST")
def show(request: Visit, number: int) -> HttpResponse:
    asked = access.request(request.actor, number)
    if request.method == "POST":
        requests.revoke(request.actor, asked)
        messages.success(request, "Revoked the decision.")
        return redirect(asked.cycle or "queue")
    if request.htmx:
        return render(request, "queue/card_body.html", {"card": card(asked)})
    if asked.state == Request.State.WITHDRAWN:  # A link in a mail leads to whatever took its place.
        successor = asked.project.requests.filter(key=asked.key, state=Request.State.OPEN).first()
        return redirect(successor or asked.cycle or "queue")
    return render(
        request,
        "queue/request.html",
        {"asked": asked, "cards": [card(asked)] if asked.state == Request.State.OPEN else []},
    )


def _option(request: Visit, pk: str) -> str | None:
    """Options travel by number, since a browser rewrites the line breaks in a value."""
    place = number(request.POST.get(f"option-{pk}"))
    options = access.request(request.actor, number(pk)).options if place else []
    return options[place - 1] if 0 < place <= len(options) else None


@page("POST")
def decide(request: Visit) -> HttpResponse:
    form = request.POST
    verb, _, one = form.get("do", "").partition(":")
    chosen = [one] if one else form.getlist("selected")
    if verb not in ("approve", "land", "revise", "reject"):
        raise BadInput("Nothing was decided. Use one of the buttons.")
    answers = [
        parse(
            requests.Answer,
            {
                "request": number(pk),
                "subject": form.get(f"subject-{pk}", ""),
                "outcome": "approve" if verb == "land" else verb,
                "option": _option(request, pk) if verb in ("approve", "land") else None,
                "note": form.get(f"note-{pk}") or (None if one else form.get("note")),
                "grants": [number(plea) for plea in form.getlist(f"grant-{pk}")],
                "confirms": form.getlist(f"confirm-{pk}"),
                "settles": references(form, pk),
                "detail": detail(form, pk),
                "land": verb == "land",
            },
        )
        for pk in chosen
    ]
    errors = {outcome.request: outcome.error for outcome in requests.decide(request.actor, answers) if outcome.error}
    if done := len(answers) - len(errors):
        past = {"approve": "Approved", "land": "Approved", "revise": "Sent back", "reject": "Rejected"}[verb]
        messages.success(
            request, f"{past} {count(done, 'request')}." + (" Landing has started." if verb == "land" else "")
        )
    for refused in access.requests(request.actor).filter(pk__in=errors):
        messages.error(request, f"Not decided: {one_line(refused.text, 80)}. {errors[refused.pk]}")
    if not answers:
        messages.error(request, "Nothing was selected. Tick the requests first.")
    unsent = any(form.get(f"note-{pk}") for pk in form.getlist("request") if pk not in chosen)
    if errors or unsent:  # Shown again, not redirected, so that nothing typed is lost.
        return _queue(request, form, errors)
    back = form.get("back", "")
    return redirect(back if back.startswith("/") and url_has_allowed_host_and_scheme(back, None) else "queue")
