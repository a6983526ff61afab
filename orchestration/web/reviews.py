"""β's form: the seven axes, each beside what the worker found."""

from typing import Any

from django.contrib import messages
from django.http import QueryDict

from orchestration.actions.reviews import review
from orchestration.models import Cycle
from orchestration.queries import reviews
from orchestration.rules.contract import AXES
from orchestration.rules.review import APPROVED

from .pages import Visit

DEEDS = ("approve", "request-changes")


def axis_views(cycle: Cycle, typed: QueryDict | None = None, *, granting: bool = False) -> list[dict[str, Any]]:
    rows, form = cycle.brief.rows(), typed or QueryDict()
    return [
        {
            "key": key,
            "verdict": verdict,
            "row": rows[verdict.axis],
            "mark": form.get(f"mark-{key}") or ("confirmed" if verdict.outcome == "conforms" else ""),
            "why": form.get(f"why-{key}", ""),
        }
        for key, verdict in zip(AXES, reviews.axes(cycle, granting=granting), strict=False)
    ]


def tab(request: Visit, cycle: Cycle) -> dict[str, Any]:
    subject = reviews.subject(cycle)
    typed = request.POST.copy()
    if typed.get("subject") != subject:  # The words are kept, but a tick was for other work.
        for key in AXES:
            if typed.get(f"mark-{key}") == "confirmed":
                del typed[f"mark-{key}"]
    return {"axes": axis_views(cycle, typed), "subject": subject, "reviews": reviews.history(cycle)[::-1]}


def act(request: Visit, cycle: Cycle) -> None:
    form = request.POST
    marks = {key: form.get(f"mark-{key}") for key in AXES}
    confirms = [key for key, mark in marks.items() if mark == "confirmed"]
    drifts = {key: form.get(f"why-{key}", "") for key, mark in marks.items() if mark == "drifts"}
    approve = form["do"] == "approve"
    given = review(request.actor, cycle, form.get("subject", ""), confirms, drifts, approve, form.get("note", ""))
    if given.judgement.verdict == APPROVED:
        messages.success(request, "Approved: all seven axes are confirmed.")
    elif approve:
        messages.error(request, "Not approved: a drift makes the verdict REQUEST CHANGES. The writer has been told.")
    else:
        messages.success(request, "Requested changes. The writer has been told.")
