"""The queue: everything that waits for a person, and what has been decided."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from django.contrib import messages
from django.db.models import Q, QuerySet
from django.http import HttpResponse, QueryDict
from django.shortcuts import redirect, render

from orchestration.actions import revoking
from orchestration.models import Cycle, Decision, Project, Request
from orchestration.models.prepared import prepared
from orchestration.queries import access, navigation, requests
from orchestration.rules.errors import Problem
from orchestration.rules.kinds import KINDS
from orchestration.rules.requirement import OPERATOR
from orchestration.rules.verdict import OPEN

from .cards import card, for_cards
from .pages import Visit, long_paged, page

CARDS_A_PAGE = 25
OPEN_CARDS = 3  # The rest start folded, and load their evidence when they are opened.
FILTERS = ("q", "project", "kind", "cycle", "assigned")
NEEDS_YOU = Q(blocked=True, next_actor=OPERATOR) | Q(stage="accepted", land_asked_at=None)


def _in_motion(within: Q) -> QuerySet[Cycle]:
    cycles = Cycle.objects.filter(within, stage__in=OPEN).exclude(stage="held")
    return cycles.exclude(stage="planning", whole__isnull=False)


@prepared
def _stuck(within: Q) -> QuerySet[Cycle]:
    return _in_motion(within).filter(NEEDS_YOU).select_related("project").order_by("-blocked", "-changed_at")[:10]


@prepared
def _under_way(within: Q) -> QuerySet[Cycle]:
    return _in_motion(within).exclude(NEEDS_YOU).exclude(stage="review")


def _matching(request: Visit) -> QuerySet[Request]:
    return requests.search(access.requests(request.actor), *(request.GET.get(name, "") for name in FILTERS))


def _frame(request: Visit, tab: str) -> dict[str, Any]:
    return {
        "tab": tab,
        "projects": list(access.projects(request.actor)),
        "kinds": KINDS,
        "filtered": any(request.GET.get(name) for name in (*FILTERS, "outcome")),
        "snoozed": navigation.waiting(request.actor, snoozed=True),
    }


@page("GET")
def queue(request: Visit) -> HttpResponse:
    return shown(request, None, {})


def shown(
    request: Visit, typed: QueryDict | None, errors: Mapping[int, str], report: Sequence[object] = ()
) -> HttpResponse:
    context = _frame(request, "snoozed" if request.GET.get("snoozed") else "open")
    if not context["projects"]:
        return render(request, "queue/welcome.html")
    found = requests.waiting(_matching(request), snoozed=context["tab"] == "snoozed")
    rows = long_paged(
        request, requests.in_rounds(found), partial(for_cards, projects=context["projects"]), CARDS_A_PAGE
    )
    within = access.reach(request.actor, "project")
    context |= {
        "page": rows,
        "cards": [
            card(row, typed, errors.get(row.pk, ""), unfolded=place < OPEN_CARDS) for place, row in enumerate(rows)
        ],
        "unready": [each for each in context["projects"] if each.state != Project.State.READY or each.problem],
        "stuck": _stuck(within),
        "under_way": partial(_under_way.count, within),
        "lost_notes": _lost_notes(request, typed, errors, {row.key for row in rows}) if typed else [],
        "report": report,
        "errors": errors,
    }
    return render(request, "queue/queue.html", context, status=409 if errors else 200)


def _lost_notes(request: Visit, typed: QueryDict, errors: Mapping[int, str], on_page: set[str]) -> list[str]:
    """What was typed for a refused request that has no card here. It is shown, so that it can be copied."""
    gone = access.requests(request.actor).filter(pk__in=errors).exclude(key__in=on_page).values_list("pk", flat=True)
    return [str(text) for pk in gone for name in ("note", "instead") if (text := typed.get(f"{name}-{pk}"))]


@page("GET")
def decided(request: Visit) -> HttpResponse:
    rows = requests.history(_matching(request), request.GET.get("outcome", ""))
    whole = Request.objects.select_related("project", "cycle").prefetch_related("decisions")
    context = {"page": long_paged(request, rows, whole), "outcomes": Decision.Outcome.values}
    return render(request, "queue/decided.html", _frame(request, "decided") | context)


@page("GET", "POST")
def show(request: Visit, number: int) -> HttpResponse:
    asked, refused = access.request(request.actor, number), ""
    if request.method == "POST":
        try:
            revoking.revoke(request.actor, asked, request.POST.get("reason", ""))
            messages.success(request, "Revoked the decision.")
            return redirect(asked.cycle or "queue")
        except Problem as problem:
            refused = problem.message
    if request.htmx:
        return render(request, "queue/card_body.html", {"card": card(asked)})
    if asked.state == Request.State.WITHDRAWN:  # A link in a mail leads to whatever took its place.
        successor = asked.project.requests.filter(key=asked.key, state=Request.State.OPEN).first()
        messages.info(request, f"Request {number} was overtaken, and has left the queue.")
        return redirect(successor or asked.cycle or "queue")
    context: dict[str, Any] = {"asked": asked, "refused": refused}
    if asked.state == Request.State.OPEN:
        context["cards"] = [card(asked)]
    else:
        context["obstacle"] = revoking.obstacle(asked)
    return render(request, "queue/request.html", context, status=409 if refused else 200)
