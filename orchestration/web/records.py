"""Recorded cycles: what a repository's `.cdd/` says happened. Nothing on these pages is evidence."""

import posixpath
from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from orchestration.actions import indexing, records
from orchestration.formats import markup
from orchestration.formats.cdd import layout
from orchestration.formats.cdd.cycle import Records
from orchestration.git import recorded as git
from orchestration.models import RecordedCycle, RecordIndex
from orchestration.queries import access
from orchestration.queries import records as queries
from orchestration.rules.brief import Draft
from orchestration.rules.contract import AXES, is_pinned
from orchestration.rules.conventions import parse
from orchestration.rules.errors import NotFound, Problem

from . import diffs
from .pages import Visit, download, no_such_button, page, paged

LISTS = {
    "records": "Cycles",
    "workflows": "Workflows",
    "owed": "Owed",
    "warnings": "Warnings",
    "designs": "Designs",
    "recorded_demands": "Demands",
}
TABS = ("contract", "review", "files", "diff")
FILTERS = {
    "state": {"": "Any state", "open": "Open", "merged": "Merged", "released": "Released"},
    "verdict": {"": "Any verdict", "approved": "Approved", "changes_requested": "Changes requested", "none": "None"},
    "having": {
        "": "With anything",
        "contract": "With a contract",
        "findings": "With findings",
        "unreadable": "With an unreadable record",
    },
}


def section(request: Visit, tab: str) -> dict[str, Any]:
    """What the lists under Records share."""
    slug, projects = request.GET.get("project", ""), access.projects(request.actor)
    shown = projects.filter(slug=slug) if slug else projects
    indexes = RecordIndex.objects.filter(project__in=shown).select_related("project")
    return {"tab": tab, "lists": LISTS, "projects": projects, "shown": shown, "indexes": indexes}


@page("GET", "POST")
def index(request: Visit) -> HttpResponse:
    slug, context = request.GET.get("project", ""), section(request, "records")
    if request.method == "POST":
        readable = context["shown"].filter(state__in=indexing.READABLE)
        theirs = [project for project in readable if request.actor.holds("coordinator", within=project.pk)]
        for project in theirs or readable:  # With none of theirs, the action says why not.
            indexing.read_again(request.actor, project)
        back = request.POST.get("list", "")
        return redirect(f"{reverse(back if back in LISTS else 'records')}?{request.GET.urlencode()}".rstrip("?"))
    everything = queries.recorded_cycles(request.actor, slug)
    if not request.GET and not everything.exists():  # The navigation leads to the first list that has something.
        for name, rows in (("workflows", access.workflows), ("designs", access.designs)):
            if rows(request.actor).exists():
                return redirect(name)
    found = queries.search(everything, *(request.GET.get(name, "") for name in ("q", *FILTERS)))
    context |= {
        "page": paged(request, found),
        "any_recorded": everything.exists,
        "filters": [(name, options, request.GET.get(name, "")) for name, options in FILTERS.items()],
    }
    return render(request, "records/index.html", context)


@page("GET")
def progress(request: Visit, slug: str) -> HttpResponse:
    """Progress is no event, so the page asks for it until the reading ends."""
    index = RecordIndex.objects.filter(project=access.project(request.actor, slug)).first()
    return render(request, "records/progress.html", {"index": index, "announce": True})


@page("GET", "POST")
def show(request: Visit, slug: str, key: str, tab: str = TABS[0], name: str = "") -> HttpResponse:
    recorded = queries.recorded_cycle(request.actor, key, slug)
    if tab not in TABS:
        raise NotFound(f"A recorded cycle has no tab called {tab}.")
    if name and "download" in request.GET:
        return download(recorded.project.store.blob(queries.blob_of(recorded, name)), posixpath.basename(name))
    refusal = None
    if request.method == "POST":
        try:
            return _act(request, recorded)
        except Problem as problem:
            refusal = problem
    context = {
        "recorded": recorded,
        "gated": queries.under_the_gate(recorded),
        "tab": tab,
        "tabs": TABS,
        "refusal": refusal,
        "typed": request.POST,
    }
    context |= _tab(request, recorded, tab, name)
    return render(request, f"records/{tab}.html", context, status=422 if refusal else 200)


def _act(request: Visit, recorded: RecordedCycle) -> HttpResponse:
    actor, form = request.actor, request.POST
    match form.get("do"):
        case "adopt":
            cycle = records.adopt(actor, recorded, parse(Draft, {"boundary": form.get("boundary", "").strip() or None}))
            messages.success(request, f"Cycle {cycle.key} is now under the gate.")
            return redirect(cycle)
        case "correct":
            records.correct_range(actor, recorded, form.get("base", ""), form.get("head", ""))
        case "forget":
            records.forget_correction(actor, recorded)
        case _:
            raise no_such_button()
    return redirect(request.path)


def _tab(request: Visit, recorded: RecordedCycle, tab: str, name: str) -> dict[str, Any]:
    if tab == "diff":
        span = queries.span_of(recorded)
        return {"span": span} | (diffs.between(request, recorded.project, span.base, span.head) if span.base else {})
    read = queries.records_of(recorded)
    if tab == "files":
        return _files(recorded, read, name, raw="raw" in request.GET)
    return {"records": read} | (_review(read) if tab == "review" else _contract(read))


def _contract(read: Records) -> dict[str, Any]:
    source, found = read.echo or (layout.SCAFFOLD, read.contract)
    rows = [(axis, found.rows.get(axis), is_pinned(found.rows.get(axis, ""))) for axis in AXES.values() if found]
    return {"source": source, "found": found, "rows": rows, "unreadable": read.problems.get(layout.SCAFFOLD)}


def _review(read: Records) -> dict[str, Any]:
    rounds = [
        (position, found, [finding for finding in read.findings if finding.round == position])
        for position, found in enumerate(read.review.rounds, 1)
    ]
    return {"rounds": rounds, "unreadable": read.problems.get(layout.REVIEW)}


def _files(recorded: RecordedCycle, read: Records, name: str, *, raw: bool) -> dict[str, Any]:
    names = [known for known in layout.PURPOSES if known in recorded.files]
    names += sorted(set(recorded.files) - set(names))
    name = name or (layout.SCAFFOLD if layout.SCAFFOLD in names else names[0])
    blob = queries.blob_of(recorded, name)
    context: dict[str, Any] = {
        "files": [(file, layout.PURPOSES.get(file, "Attachment"), file in read.problems) for file in names],
        "name": name,
        "unreadable": read.problems.get(name),
        "renders": name in read.texts and name not in read.problems,
    }
    if context["renders"] and not raw:
        front, body = markup.front_matter(read.texts[name].replace("\r\n", "\n"))
        return context | {"front": front.strip(), "body": body, "fields": read.requests.get(name)}
    content = git.contents(recorded.project.store, [blob])[blob]
    if isinstance(content, str):
        return context | {"unreadable": content, "withheld": True}
    if b"\0" in content and name not in read.problems:
        return context | {"unreadable": "It is not text.", "withheld": True}
    return context | {"raw": content.decode(errors="backslashreplace").replace("\r\n", "\n"), "is_raw": True}
