"""β's form: the seven axes, each beside what the worker found."""

from typing import Any

from django.contrib import messages
from django.http import QueryDict

from orchestration.actions import approvals, findings
from orchestration.actions.reviews import Given, Settled, review
from orchestration.models import Cycle
from orchestration.queries import reviews
from orchestration.queries.findings import placed, repair_prompt
from orchestration.queries.waivers import waiver_subject
from orchestration.rules.contract import AXES
from orchestration.rules.kinds import WAIVER
from orchestration.rules.review import APPROVED
from orchestration.rules.verdict import CLOSED, Verdict

from .pages import Visit, number

DEEDS = ("approve", "request-changes", "fixed", "declined", "open")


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


def tab(request: Visit, cycle: Cycle, verdict: Verdict) -> dict[str, Any]:
    subject = reviews.subject(cycle)
    typed = request.POST.copy()
    if typed.get("subject") != subject:  # The words are kept, but a tick was for other work.
        for key in AXES:
            if typed.get(f"mark-{key}") == "confirmed":
                del typed[f"mark-{key}"]
    gate = next((r for r in verdict.requirements if r.key == "checklist" and r.waivable), None)
    gate = None if approvals.barred(request.actor, cycle.project, WAIVER) else gate
    return {
        "judging": verdict.stage not in CLOSED and request.actor.holds("reviewer", within=cycle.project_id),
        "axes": axis_views(cycle, typed),
        "subject": subject,
        "items": [
            {
                "item": item,
                "standing": standing,
                "mark": typed.get(f"item-{item.number}", ""),
                "reference": typed.get(f"reference-{item.number}", ""),
                "waiver": waiver_subject(cycle, gate) if gate and item.number in gate.checks else "",
            }
            for item, standing in reviews.items(cycle)
        ],
        "findings": placed(cycle, request.actor),
        "repair": repair_prompt(cycle, verdict),
        "reviews": reviews.history(cycle)[::-1],
    }


def act(request: Visit, cycle: Cycle) -> None:
    form = request.POST
    if form["do"] in ("fixed", "declined", "open"):
        findings.answer(request.actor, cycle, number(form.get("number")), form["do"], form.get("reason", ""))
        return
    marks = {key: form.get(f"mark-{key}") for key in AXES}
    confirms = [key for key, mark in marks.items() if mark == "confirmed"]
    drifts = {key: form.get(f"why-{key}", "") for key, mark in marks.items() if mark == "drifts"}
    approve = form["do"] == "approve"
    items = {
        item.number: Settled(passed=mark == "pass", reference=form.get(f"reference-{item.number}", ""))
        for item in cycle.brief.checklist
        if (mark := form.get(f"item-{item.number}"))
    }
    said = {"subject": form.get("subject", ""), "note": form.get("note", "")}
    given = review(request.actor, cycle, Given(approve=approve, confirms=confirms, drifts=drifts, items=items, **said))
    if given.judgement.verdict == APPROVED:
        messages.success(request, "Approved: all seven axes are confirmed.")
    elif approve:
        messages.error(
            request,
            "Not approved: a drift makes the verdict REQUEST CHANGES, as a failed item, a P0 or a P1 does.",
        )
    else:
        messages.success(request, "Requested changes. The writer has been told.")
