"""A cycle at its end: the self-check before delivery, and the receipt after it."""

from django.http import HttpResponse
from django.shortcuts import render

from orchestration.formats.receipt import DECIDED, HASHES, receipt_markdown, tests_text
from orchestration.queries import access
from orchestration.queries.ledger import tasks_of
from orchestration.queries.receipt import receipt as receipt_of
from orchestration.queries.self_check import describe_self_check
from orchestration.rules.errors import Refused

from .cycles import judged
from .pages import Visit, page


@page("GET")
def self_check(request: Visit, slug: str, key: str) -> HttpResponse:
    verdict = judged(cycle := access.cycle(request.actor, key, slug))
    context = {"cycle": cycle, "verdict": verdict, "check": describe_self_check(cycle, verdict)}
    return render(request, "delivery/self_check.html", context)


@page("GET")
def receipt(request: Visit, slug: str, key: str) -> HttpResponse:
    verdict = judged(cycle := access.cycle(request.actor, key, slug))
    try:
        found = receipt_of(cycle, verdict)
    except Refused as refusal:
        return render(
            request, "delivery/receipt.html", {"cycle": cycle, "verdict": verdict, "missing": refusal.message}
        )
    context = {
        "cycle": cycle,
        "verdict": verdict,
        "receipt": found,
        "markdown": receipt_markdown(found),
        "hashes": [(label, name, found["hashes"][name]) for name, label in HASHES.items() if found["hashes"][name]],
        "decisions": [(DECIDED[decision["kind"]], decision) for decision in found["decisions"]],
        "tasks": tasks_of([cycle.project]).filter(cycle__key__in=[cycle.key, *cycle.part_keys()]),
        "runs": [(run, tests_text(run["tests"])) for run in found["runs"]],
    }
    return render(request, "delivery/receipt.html", context)
