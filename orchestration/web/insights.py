"""Plots of how each agent and model has done. They are plain SVG, and every figure stands beside its bar as text."""

from datetime import date
from typing import Any
from urllib.parse import urlencode

from django.http import HttpResponse
from django.shortcuts import render

from orchestration.formats.insights import MEASURES, bars, name_of
from orchestration.queries import access
from orchestration.queries.insights import Question, report
from orchestration.rules.conventions import parse

from .pages import Visit, page, paged

PERIODS = {7: "Last 7 days", 30: "Last 30 days", 90: "Last 90 days", 0: "All time"}
GROUPINGS = {"both": "By agent and model", "agent": "By agent", "model": "By model"}
HEADLINE = ("done_true_rate", "first_pass_rate", "cost_per_accepted", "median_waiting_seconds")
MOST_BARS = 8


@page("GET")
def index(request: Visit) -> HttpResponse:
    asked = parse(Question, request.GET.dict())
    found = report(request.actor, asked, with_cycles=False)
    total, listed = found["total"], paged(request, found["writers"])
    context = {
        "asked": asked,
        "query": urlencode(asked.model_dump()),
        "projects": access.projects(request.actor),
        "periods": {asked.days: f"Last {asked.days:,} days"} | PERIODS,
        "groupings": GROUPINGS,
        "total": total,
        "headline": [(each, each.value(total), each.basis(total)) for each in MEASURES if each.key in HEADLINE],
        "plots": [(each, bars(each, found["writers"][:MOST_BARS])) for each in MEASURES],
        "unplotted": max(0, len(found["writers"]) - MOST_BARS),
        "weeks": _columns(found["weeks"]),
        "measures": MEASURES,
        "page": listed,
        "table": [(name_of(row), row["cycles"], [each.value(row) for each in MEASURES]) for row in listed],
    }
    return render(request, "insights/index.html", context)


def _columns(weeks: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Each week's two heights, as percentages of the busiest."""
    most = max(week["said_done"] for week in weeks) or 1
    return [
        week
        | {"monday": date.fromisoformat(week["week"])}
        | {f"{name}_height": round(100 * week[name] / most, 1) for name in ("said_done", "done_true")}
        for week in weeks
    ]
