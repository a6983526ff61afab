"""Workflow records: each phase with its tables, and what is owed or warned of across a project."""

from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render

from orchestration.actions import workflows
from orchestration.formats.workflow import history, layout
from orchestration.formats.workflow.record import Phase, Record
from orchestration.models import Workflow
from orchestration.queries import access
from orchestration.queries import workflows as queries

from .pages import Visit, download, no_such_button, page, paged
from .records import section

HAVING = {"": "With anything", "approvals": "With questions", "owed": "With something owed", "errors": "With errors"}
PHASES_A_PAGE = 20
MOST_FAULTS = 200


@page("GET")
def index(request: Visit) -> HttpResponse:
    slug, having = request.GET.get("project", ""), request.GET.get("having", "")
    context = {
        "page": paged(request, queries.search(request.actor, slug, request.GET.get("q", ""), having)),
        "filters": [("having", HAVING, having)],
    }
    return render(request, "workflows/index.html", section(request, "workflows") | context)


@page("GET")
def rows(request: Visit, name: str) -> HttpResponse:
    found = queries.open_rows(request.actor, request.GET.get("project", ""), name, request.GET.get("q", ""))
    return render(request, "workflows/rows.html", section(request, name) | {"page": paged(request, found)})


@page("GET", "POST")
def show(request: Visit, slug: str, path: str) -> HttpResponse:
    workflow = access.workflow(request.actor, path, slug)
    if request.method == "POST":
        _act(request, workflow)
        return redirect(workflow)
    if "download" in request.GET:
        return download(workflow.text, path.rpartition("/")[2])
    record, asked, faults = workflow.record, queries.questions(workflow), queries.faults(workflow)
    approvals = {approval.phase.index: approval for approval in queries.approvals(workflow)}
    phases = paged(request, record.phases[::-1], PHASES_A_PAGE)
    context = {
        "workflow": workflow,
        "record": record,
        "faults": faults[:MOST_FAULTS],
        "more_faults": len(faults[MOST_FAULTS:]),
        "rewritten": any(history.rewritten(workflow.kept, record)),
        "asked": asked,
        "unasked": any(each.state == "recorded" for each in asked),
        "answer": queries.answer_phase(workflow, asked),
        "page": phases,
        "phases": [_phase(record, phase) | {"approval": approvals.get(phase.index)} for phase in phases],
        "opening": _opening(record),
    }
    if "source" in request.GET:
        marked = {fault.line: fault.level for fault in sorted(faults, key=lambda fault: fault.level == "error")}
        context["source"] = [(line.number, line.text, marked.get(line.number, "")) for line in record.lines]
    return render(request, "workflows/show.html", context)


def _act(request: Visit, workflow: Workflow) -> None:
    match request.POST.get("do"):
        case "ask":
            workflows.ask(request.actor, workflow)
            messages.success(request, "Its questions are in the queue.")
        case "accept":
            workflows.accept_rewriting(request.actor, workflow, request.POST.get("seen", ""))
            messages.success(request, "Later versions are now held to this text.")
        case _:
            raise no_such_button()


def _opening(record: Record) -> str:
    """What stands before the first phase, without the marker and the title."""
    shown = (line.text.replace(layout.MARKER, "") for line in record.opening if not line.text.startswith("# "))
    return "\n".join(shown).strip()


def _phase(record: Record, phase: Phase) -> dict[str, Any]:
    known = [phase.named.get(heading) for heading in (layout.CONTEXT, *layout.OUTPUTS)]
    if record.dialect == "legacy":  # Only real tables are taken out of the order that it was written in.
        known = [each if each and each.columns else None for each in known]
    tables = zip(layout.OUTPUTS, known[1:], strict=True)
    return {
        "phase": phase,
        "last": phase is record.phases[-1],
        "purpose": phase.said("Purpose"),
        "context": list(phase.context.items()) if known[0] else [],
        "lines": [(label, value.text) for label, value in phase.record_lines.items() if label != layout.BOUND],
        "others": [s for s in phase.sections if not any(s is each for each in known) and (s.heading or s.markdown)],
        "tables": [(heading, table) for heading, table in tables if table or record.dialect != "legacy"],
    }
