"""Designs: each round's candidates side by side."""

import json
from typing import Any

from django.http import HttpResponse
from django.shortcuts import render

from orchestration.models import Design, DesignRound, Picture, Request
from orchestration.queries import access
from orchestration.queries.answers import Standing
from orchestration.queries.designs import all_rounds, as_round, rounds_of
from orchestration.queries.words import words_of
from orchestration.rules import designs
from orchestration.rules.canonical import canonical
from orchestration.rules.designs import Round

from .pages import Visit, download, page, paged
from .records import section

ROUNDS_A_PAGE = 20


@page("GET")
def index(request: Visit) -> HttpResponse:
    found = access.designs(request.actor, request.GET.get("project", ""))
    for word in words_of(request.GET.get("q", "").lower()):
        found = found.filter(surface__contains=word)
    shown = paged(request, found)
    rounds = all_rounds(list(shown))
    rows = [(design, _standing(design, rounds[design.pk])) for design in shown]
    return render(request, "designs/index.html", section(request, "designs") | {"page": shown, "rows": rows})


@page("GET")
def show(request: Visit, slug: str, surface: str) -> HttpResponse:
    rounds = rounds_of(design := access.design(request.actor, surface, slug))
    if "download" in request.GET:
        registry = designs.registry(design.key, slug, surface, design.progress, rounds)
        return download(json.dumps(registry, ensure_ascii=False, indent=2), f"{surface}.json", "application/json")
    shown = paged(request, rounds[::-1], ROUNDS_A_PAGE)
    context = {"design": design, "page": shown, "rounds": [_compared(each) for each in shown]}
    return render(request, "designs/show.html", context | _standing(design, rounds))


def _standing(design: Design, rounds: list[Round]) -> dict[str, Any]:
    parts = designs.parts(rounds)
    return {
        "reached": parts,
        "accepted": sum(bool(part.accepted) for part in parts),
        "pending": any(part.pending for part in parts),
        "phase": designs.phase_of(rounds, design.progress),
        "total": len(rounds),
    }


def _compared(round: Round) -> dict[str, Any]:
    """The axes are what candidates differ in, so they are shown first, in one order, with the differences marked."""
    entries = [candidate.entry for candidate in round.candidates]
    axes: list[dict[str, Any]] = [entry["axes"] if isinstance(entry.get("axes"), dict) else {} for entry in entries]
    values = {name: [_plain(own.get(name, "")) for own in axes] for own in axes for name in own}
    return {
        "round": round,
        "candidates": [
            {
                "candidate": candidate,
                "axes": [(name, each[place], len(set(each)) > 1) for name, each in values.items()],
                "picture": candidate.image and Picture(candidate.image).get_absolute_url(),
                "reason": _plain(entry.get("reason", "")),
                "departs": entry.get("citesPrecedent") == "none",
                "json": json.dumps(entry, ensure_ascii=False, indent=2),
            }
            for place, (candidate, entry) in enumerate(zip(round.candidates, entries, strict=True))
        ],
    }


def _plain(value: Any) -> str:
    return value if isinstance(value, str) else canonical(value)


def card(asked: Request) -> dict[str, Any]:
    row = DesignRound.objects.select_related("design").get(design=asked.detail["design"], number=asked.detail["round"])
    return {"surface": row.design.surface} | _compared(as_round(row, Standing(asked, None)))
