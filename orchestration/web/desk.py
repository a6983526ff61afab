"""δ's desk: the cycles that wait on a row, and one contract, row by row."""

from typing import Any

from django.http import HttpResponse
from django.shortcuts import render

from orchestration.actions import desk
from orchestration.models import Cycle, Project, Request
from orchestration.queries import access
from orchestration.queries.cycles import search
from orchestration.queries.desk import coverage, in_flight, log, rows, target_paths
from orchestration.rules import kinds
from orchestration.rules.brief import Why
from orchestration.rules.contract import SCOPING, THE_BOUNDARY, is_pinned, unpinned
from orchestration.rules.drift import propose_scope
from orchestration.rules.errors import BadInput
from orchestration.rules.strict import as_patterns

from .forms import SUGGESTIONS
from .pages import Visit, page, paged

DEEDS = ("pin", "convention", "escalate", "ask")


@page("GET")
def index(request: Visit) -> HttpResponse:
    found = search(access.cycles(request.actor, request.GET.get("project", "")), "unpinned", request.GET.get("q", ""))
    shown = paged(request, found.order_by("id"))
    escalated = Request.objects.filter(kind=kinds.ESCALATION, state=Request.State.OPEN).values_list("cycle", "axis")
    cycles = [(cycle, _waiting_rows(cycle, [axis for of, axis in escalated if of == cycle.pk])) for cycle in shown]
    context = {"page": shown, "cycles": cycles, "projects": access.projects(request.actor)}
    return render(request, "desk/index.html", context)


def _waiting_rows(cycle: Cycle, escalated: list[str]) -> dict[str, str]:
    return (
        dict.fromkeys(unpinned(cycle.brief.contract), "")
        | dict.fromkeys(cycle.asked_rows, "with γ")
        | dict.fromkeys(escalated, "escalated")
    )


def tab(request: Visit, cycle: Cycle) -> dict[str, Any]:
    found = rows(cycle)
    first = next((row for row in found if not row["pinned"] and not row["request"] and not row["question"]), None)
    for row in found:
        typed = request.POST if request.POST.get("axis") == row["axis"] else {}
        row |= {
            "typed": typed,
            "usual": SUGGESTIONS.get(row["key"], []),
            "open": bool(typed) or (row is first and not request.POST),
        }
        row["draft"] = typed.get("value", row["value"] if row["pinned"] else "")
        if row["axis"] == SCOPING:
            row["globs"] = typed.get("scope", "\n".join(cycle.brief.scope))
            row["scope"] = scope_view(cycle.project, row["draft"], row["globs"])
    return {"rows": found, "in_flight": in_flight(cycle), "log": log(cycle).order_by("-number")[:100]}


def act(request: Visit, cycle: Cycle) -> None:
    actor, form = request.actor, request.POST
    axis, question = form.get("axis", ""), form.get("question", "")
    why = Why(form.get("reason", ""), form.get("affects", ""))
    match form["do"]:
        case "pin":
            value, scope = form.get("value", ""), form.get("scope")
            was, was_scope = form.get("was", ""), form.get("was_scope", "")
            desk.pin(actor, cycle, axis, value, why, was=was, was_scope=was_scope, scope=scope, save="save" in form)
        case "convention":
            desk.pin(actor, cycle, axis, None, why, was=form.get("was", ""))
        case "escalate":
            suggested = [value] if is_pinned(value := form.get("value", "")) and value != form.get("was") else []
            desk.escalate(actor, cycle, axis, question, suggested, why.affects)
        case "ask":
            desk.ask_coordinator(actor, cycle, axis, question)


def scope_view(project: Project, prose: str, typed: str) -> dict[str, Any]:
    """The files that the typed globs cover or, with none typed, those that the row's words suggest."""
    try:
        globs = as_patterns(typed, "scope")
    except BadInput as problem:
        return {"problem": problem.message}
    proposed = not globs and is_pinned(prose) and prose != THE_BOUNDARY
    globs = propose_scope(prose, target_paths(project)) if proposed else globs
    return {"globs": globs, "proposed": proposed, "coverage": coverage(project, globs) if globs else None}


@page("POST")
def scope_preview(request: Visit, slug: str) -> HttpResponse:
    view = scope_view(access.project(request.actor, slug), request.POST.get("value", ""), request.POST.get("scope", ""))
    return render(request, "parts/scope.html", {"scope": view})
