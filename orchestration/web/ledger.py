"""The ledger: what is not verified yet, one task's history, and what the projects' own files record."""

from typing import Any

from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import redirect, render

from orchestration.actions import dispatching, outcomes
from orchestration.formats.ledger import RecordedTask
from orchestration.models import Project, Task
from orchestration.queries import access, ledger
from orchestration.queries.words import words_of
from orchestration.rules import failures
from orchestration.rules.errors import BadInput, NotFound, Problem

from .pages import Visit, long_paged, no_such_button, page, paged

FILTERS = {"open": "Not verified yet", "failed": "Failures", **{name: name for name in failures.STATUSES}, "all": "All"}
MOST_SHOWN = 20


def _frame(request: Visit) -> tuple[QuerySet[Project], dict[str, Any]]:
    projects, slug = access.projects(request.actor), request.GET.get("project", "")
    chosen = projects.filter(slug=slug) if slug else projects
    context = {
        "projects": projects,
        "filters": FILTERS,
        "status": request.GET.get("status", "open"),
        "files": list(filter(None, map(ledger.recorded, chosen))),
    }
    return chosen, context


@page("GET")
def index(request: Visit) -> HttpResponse:
    projects, context = _frame(request)
    tasks = ledger.tasks_of(projects)
    found = ledger.search(tasks, context["status"], request.GET.get("q", ""))
    untracked = ledger.without_a_task(projects)
    context |= {
        "page": long_paged(request, found, ledger.whole_tasks()),
        "any_tasks": tasks.exists(),
        "unverified": tasks.filter(status__in=failures.OPEN).count(),
        "breakers": ledger.tripped(projects),
        "untracked": untracked.select_related("project")[:MOST_SHOWN],
        "untracked_count": untracked.count(),
    }
    return render(request, "ledger/index.html", context)


@page("GET")
def recorded(request: Visit) -> HttpResponse:
    _, context = _frame(request)
    words = words_of(request.GET.get("q", "").lower())
    rows = [
        (file.project, task)
        for file in context["files"]
        for task in (file.ledger.tasks.values() if file.ledger else ())
        if _matches(task, context["status"], words)
    ]
    return render(request, "ledger/recorded.html", context | {"page": paged(request, rows), "recorded": True})


def _matches(task: RecordedTask, status: str, words: list[str]) -> bool:
    wanted = {"open": task.status not in failures.CLOSED, "failed": bool(task.hint), "all": True}
    text = " ".join(filter(None, (task.task_id, task.lane, task.model, task.note))).lower()
    return wanted.get(status, task.status == status) and all(word in text for word in words)


@page("GET", "POST")
def show(request: Visit, number: int) -> HttpResponse:
    if (task := ledger.tasks_of(access.projects(request.actor)).filter(pk=number).first()) is None:
        raise NotFound(f"The ledger has no task {number}.")
    refusal = None
    if request.method == "POST":
        try:
            return redirect(_act(request, task))
        except Problem as problem:
            refusal = problem
    newest = ledger.current_tasks(task.cycle)[task.role]
    context = {
        "task": task,
        "cycle": task.cycle,
        "marks": task.marks.select_related("dispatch__revision"),
        "successor": newest if newest != task else None,
        "can_act": newest == task and not task.cycle.landed and task.cycle.halt != "cancelled",
        "classes": outcomes.CLASSES,
        "refusal": refusal,
        "typed": request.POST,
    }
    return render(request, "ledger/task.html", context, status=422 if refusal else 200)


def _act(request: Visit, task: Task) -> Task:
    def typed(*names: str) -> dict[str, Any]:
        return {name: request.POST.get(name, "") for name in names}

    match request.POST.get("do"):
        case "report":
            said = typed("failed", "note", "answered_by")
            return outcomes.report(request.actor, task.cycle, task.role, seen=task.key, **said)
        case "send":
            sending = dispatching.Sending(
                params=task.dispatch.other_params, **typed("model", "channel", "only", "anyway")
            )
            handout = dispatching.dispatch(request.actor, task.cycle, task.role, sending)
            if handout.notice:
                raise BadInput(handout.notice)
            return handout.task or task
    raise no_such_button()
