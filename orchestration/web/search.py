"""The page of results, and what the palette offers for the words typed so far."""

from typing import Any

from django.http import HttpResponse
from django.shortcuts import render

from orchestration.queries import access
from orchestration.queries.search import KINDS, find

from .commands import commands
from .pages import PAGE_SIZE, Visit, page, paged

IN_THE_OVERVIEW = 8
IN_THE_PALETTE = 5


@page("GET")
def index(request: Visit) -> HttpResponse:
    words, project = request.GET.get("q", ""), request.GET.get("project", "")
    kind = request.GET.get("kind")
    found = {
        each: find(request.actor, each, words, project, 0, IN_THE_OVERVIEW, counted=each == kind) for each in KINDS
    }
    context: dict[str, Any] = {
        "words": words.strip(),
        "found": found,
        "total": sum(each.total for each in found.values()),
        "projects": access.projects(request.actor),
    }
    if kind in found:
        shown = paged(request, range(found[kind].total))
        hits = find(request.actor, kind, words, project, (shown.number - 1) * PAGE_SIZE, PAGE_SIZE, counted=False).hits
        context |= {"chosen": kind, "page": shown, "hits": hits}
    return render(request, "search/index.html", context)


@page("GET")
def palette(request: Visit) -> HttpResponse:
    words = request.GET.get("q", "").strip()
    found = {kind: find(request.actor, kind, words, limit=IN_THE_PALETTE, counted=False) for kind in KINDS}
    context = {"words": words, "commands": commands(request.actor, words), "found": found}
    return render(request, "search/options.html", context)
