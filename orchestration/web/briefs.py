"""The brief's form, with the three prompts previewed beside it."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render

from orchestration.actions import briefs, requests
from orchestration.formats import prompts
from orchestration.models import Cycle, Project
from orchestration.queries import access
from orchestration.queries.cycles import command_warnings, prompt_setting
from orchestration.rules import contract
from orchestration.rules.boundary import ANYWHERE
from orchestration.rules.brief import Brief, Draft, first_brief, plan_reasons, revised
from orchestration.rules.conventions import parse

from .forms import PinningForm, line, lines
from .pages import Visit, number, page

TEXTS = ("title", "issue", "plan", "path", "base")


class BriefForm(PinningForm):
    title = line("Title", placeholder="Retry failed uploads")
    boundary = lines(
        "Boundary",
        "The files that may change, by line or comma. Empty means anywhere.",
        placeholder="src/upload/**, tests/upload/**",
    )
    issue = lines("Issue", "What is wanted, and how to tell that it is done. Markdown.", rows=3, mono=False)
    path = forms.ChoiceField(
        label="Path",
        choices=[("lite", "Lite: ask me once, at the end"), ("full", "Full: I approve the plan first")],
        widget=forms.RadioSelect,
    )
    plan = lines(
        "Plan",
        "Three to five lines: files, interfaces, ways to fail, how to judge it.",
        rows=3,
        mono=False,
        placeholder=" ",
    )
    forbidden = lines("Forbidden", "Files that may not change, even inside the boundary.", rows=1)
    base = line("Fixed base", "To judge old work: a commit to compare with, in place of the target's tip.", mono=True)
    id = line("Id", "Empty means the next number.", mono=True)
    branch = line("Branch", "Empty means cycle/ and the id.", mono=True)
    after = line("Builds on", "Ids of cycles that must be accepted first.", mono=True)
    seen = forms.CharField(required=False, widget=forms.HiddenInput)

    def __init__(self, data: Any, brief: Brief, cycle: Cycle | None):
        initial = {name: getattr(brief, name) for name in TEXTS} | {
            "boundary": "" if brief.boundary == ANYWHERE else "\n".join(brief.boundary),
            "forbidden": "\n".join(brief.forbidden),
            "seen": cycle.revision.number if cycle else "",
        }
        super().__init__(data, initial, brief.contract, brief.checks)
        for name in ("id", "branch", "after") if cycle else ():
            del self.fields[name]

    def rare(self) -> list[forms.BoundField]:
        return [self[name] for name in ("forbidden", "base", "id", "branch", "after") if name in self.fields]

    def draft(self) -> Draft:
        data = self.cleaned_data
        given = {name: data[name] for name in (*TEXTS, "forbidden")} | {"boundary": data["boundary"] or ANYWHERE}
        return parse(Draft, given | {"contract": self.typed_contract(), "checks": self.typed_checks()})


def prompt_views(brief: Brief, setting: prompts.Setting) -> list[dict[str, str]]:
    return [
        {"role": role, "letter": letter, "text": prompts.prompt(role, brief, setting)}
        for role, (letter, _) in prompts.ROLES.items()
    ]


@page("GET", "POST")
def new(request: Visit) -> HttpResponse:
    ready = list(access.projects(request.actor).filter(state=Project.State.READY))
    project = next((p for p in ready if p.slug == request.GET.get("project") or len(ready) == 1), None)
    if project is None:
        return render(request, "briefs/choose.html", {"projects": ready})
    return _form(request, project, None, first_brief(project.conventions))


@page("GET", "POST")
def edit(request: Visit, slug: str, key: str) -> HttpResponse:
    cycle = access.cycle(request.actor, key, slug)
    return _form(request, cycle.project, cycle, cycle.brief)


def _form(request: Visit, project: Project, cycle: Cycle | None, brief: Brief) -> HttpResponse:
    form = BriefForm(request.POST.copy() or None, brief, cycle)
    if form.is_valid():
        with form.showing_refusals():
            draft = form.draft()
            brief = revised(brief, draft.model_copy(update={"title": draft.title or "Untitled"}))
            if not request.htmx:
                return _save(request, form, project, cycle, draft)
    if cycle and form.is_bound and not request.htmx:  # They have been told of the newer revision now.
        form.data["seen"] = str(access.cycle(request.actor, cycle.key, project.slug).revision.number)  # type: ignore[index]
    typed = getattr(form, "cleaned_data", {})
    key = cycle.key if cycle else typed.get("id") or str(project.last_number + 1)
    context = {
        "project": project,
        "cycle": cycle,
        "form": form,
        "prompts": prompt_views(
            brief, prompt_setting(project, key, cycle.branch if cycle else typed.get("branch") or f"cycle/{key}")
        ),
        "unpinned": contract.unpinned(brief.contract),
        "plan_reasons": plan_reasons(brief, project.conventions, repinned=False)
        or (cycle and cycle.stage == "planning" and cycle.revision.plan_reasons),
        "hazards": command_warnings(brief),
    }
    if request.htmx:
        return render(request, "briefs/preview.html", context)
    return render(request, "briefs/form.html", context, status=form.status)


def _save(request: Visit, form: BriefForm, project: Project, cycle: Cycle | None, draft: Draft) -> HttpResponse:
    data = form.cleaned_data
    if cycle:
        cycle = briefs.revise(request.actor, cycle, draft, seen=number(data["seen"]))
    else:
        after = data["after"].replace(",", " ").split()
        cycle = briefs.open_cycle(request.actor, project, draft, key=data["id"], branch=data["branch"], after=after)
    if "approve" in request.POST:
        requests.approve_plan(request.actor, cycle)
    messages.success(request, f"Pinned revision {cycle.revision.number} of cycle {cycle.key}.")
    return redirect(cycle)
