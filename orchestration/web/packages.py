"""A cycle's anchors and task packages, and the state roots that were imported."""

from typing import Any

from django.db.models import Q
from django.http import HttpResponse
from django.shortcuts import render

from orchestration.formats import ansi
from orchestration.models import Cycle, Run
from orchestration.queries import logs
from orchestration.queries import packages as queries
from orchestration.queries.anchors import proofs
from orchestration.queries.words import holding, words_of

from .pages import Visit, page, paged
from .records import section

LAST_LINES = 8


def tab(request: Visit, cycle: Cycle, name: str) -> dict[str, Any]:
    if name == "anchors":
        return {"proofs": [(proof, _ending(proof.red), _ending(proof.green)) for proof in proofs(cycle)]}
    account = queries.account(queries.demand_of(request.actor, cycle))
    tasks = [task for task in account["tasks"] if not cycle.whole or task["cycle"] == cycle.key]
    return {"account": account | {"tasks": tasks}}


def _ending(run: Run | None) -> str:
    return "\n".join(ansi.plain(logs.tail(run, 2_000)[0]).strip().split("\n")[-LAST_LINES:]) if run else ""


@page("GET")
def index(request: Visit) -> HttpResponse:
    context = section(request, "recorded_demands")
    found = queries.recorded_demands(request.actor).filter(project__in=context["shown"]).defer("account")
    for word in words_of(request.GET.get("q", "")):
        found = found.filter(holding(word, "title", "key") | Q(state=word))
    return render(request, "packages/index.html", context | {"page": paged(request, found)})


@page("GET")
def recorded(request: Visit, number: int) -> HttpResponse:
    row = queries.recorded_demand(request.actor, number)
    return render(request, "packages/recorded.html", {"row": row, "account": row.account})
