"""The brief's form, with the three prompts previewed beside it."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse, QueryDict
from django.shortcuts import redirect, render

from orchestration.actions import briefs, requests
from orchestration.formats import prompts
from orchestration.formats.contract_faults import Fault, contract_faults, contract_in
from orchestration.formats.prompt_lint import lint_prompt
from orchestration.formats.prompt_parts import read_pasted
from orchestration.models import Cycle, Project
from orchestration.queries import access
from orchestration.queries.cycles import command_warnings, cycle_setting, prompt_setting
from orchestration.queries.desk import coverage, in_flight
from orchestration.rules import contract
from orchestration.rules.boundary import ANYWHERE
from orchestration.rules.brief import Brief, Draft, Why, first_brief, plan_reasons, revised
from orchestration.rules.conventions import Check, parse
from orchestration.rules.errors import BadInput
from orchestration.rules.findings import SEVERITIES
from orchestration.rules.limits import require_within

from .desk import scope_view
from .forms import CHECK_FIELDS, PinningForm, as_yaml, check_fields, filled, line, lines
from .pages import Visit, number, page

TEXTS = ("title", "issue", "plan", "path", "base", "interface")
ITEM_FIELDS = ("text", "bar", "severity", "command", "workstream")
ANCHOR_FIELDS = ("id", "claim", "probe", "expected", "command", "tests", "workstream", "package")
STREAM_FIELDS = ("name", "boundary", "verify", "setup", "shared")
LISTS = ("forbidden", "scope", "skills", "designs")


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
    scope = lines("Globs for Package scoping", "For a row in prose: the files that it is checked against.", rows=1)
    skills = lines("More skills", "For the writer to load, beside the usual ones.", rows=1)
    designs = lines("Designs", "Surfaces whose design must be accepted before the work starts.", rows=1)
    screens = lines("Screens", "YAML, added to the project's screens.", rows=1, placeholder="pages: [/cart]")
    interface = lines("Frozen interface", "Signatures, data shapes and paths. It stands in every prompt.", mono=False)
    from_issue = line("GitHub issue", "A number or URL. Its title and text are taken when you save.", mono=True)
    pasted = lines("Prompt or contract", "A dispatch prompt, or a table of the seven axes.", rows=3)
    reason = line("Reason", "Needed if you change a pinned row, since the writer has started.")
    affects = line("Affects", "The criteria, non-goals, constraints or files that this bears on.")
    seen = forms.CharField(required=False, widget=forms.HiddenInput)

    def __init__(self, data: Any, brief: Brief, cycle: Cycle | None):
        initial = {name: getattr(brief, name) for name in TEXTS} | {
            "boundary": "" if brief.boundary == ANYWHERE else "\n".join(brief.boundary),
            **{name: "\n".join(getattr(brief, name)) for name in LISTS},
            "screens": as_yaml(brief.screens.model_dump(exclude_defaults=True)),
            "seen": cycle.revision.number if cycle else "",
        }
        super().__init__(data, initial, brief.contract, brief.checks)
        self.severities = [("" if name == "P1" else name, name) for name in SEVERITIES]  # An untouched row is empty.
        self.items = self.repeated("item", ITEM_FIELDS, [item.model_dump() for item in brief.checklist])
        anchors = [each.model_dump() | {"tests": ", ".join(each.tests)} for each in brief.anchors]
        self.anchors = self.repeated("anchor", ANCHOR_FIELDS, anchors)
        streams = [each.model_dump() | {"boundary": ", ".join(each.boundary)} for each in brief.workstreams]
        self.streams = self.repeated("stream", STREAM_FIELDS, streams)
        for name in ("id", "branch", "after") if cycle else ():
            del self.fields[name]

    def rare(self) -> list[forms.BoundField]:
        return [
            self[name]
            for name in ("forbidden", "skills", "designs", "screens", "base", "id", "branch", "after")
            if name in self.fields
        ]

    def draft(self) -> Draft:
        data = self.cleaned_data
        given = {name: data[name] for name in (*TEXTS, *LISTS)} | {"boundary": data["boundary"] or ANYWHERE}
        given["screens"] = self.typed_yaml("screens")
        given["checklist"] = [{"text": ""} | row for row in filled(self.items)]
        given["anchors"] = [{"claim": ""} | row for row in filled(self.anchors)]
        given["workstreams"] = [{"name": "", "boundary": ""} | row for row in filled(self.streams)]
        return parse(Draft, given | {"contract": self.typed_contract(), "checks": self.typed_checks()})


def prompt_views(brief: Brief, setting: prompts.Setting) -> list[dict[str, Any]]:
    roles = [role for role in prompts.ROLES if role != "writer" or not brief.workstreams]  # Each of those has its own.
    texts = {role: prompts.prompt(role, brief, setting) for role in roles}
    return [
        # An unpinned row is said once, above all three.
        {
            "role": role,
            "letter": prompts.ROLES[role][0],
            "text": text,
            "faults": [f for f in lint_prompt(text) if not f.axis],
        }
        for role, text in texts.items()
    ]


def _filled(data: QueryDict, brief: Brief) -> list[Fault]:
    """Put what a pasted prompt or contract says into the form's fields, and give the faults of what was pasted."""
    require_within("document", text := data.get("pasted", ""), field="pasted")
    pasted = read_pasted(text)
    if not pasted.role and not pasted.contract:
        raise BadInput(
            "This holds neither a prompt nor a table of the seven axes, so nothing was filled.", field="pasted"
        )
    given = {f"axis_{key}": pasted.contract[axis] for key, axis in contract.AXES.items() if axis in pasted.contract}
    said = {
        "id": pasted.cycle,
        "branch": pasted.branch,
        "skills": "\n".join(pasted.skills),
        "boundary": "\n".join(pasted.boundary),
        "forbidden": "\n".join(pasted.forbidden),
    }
    for name, value in (given | {name: value for name, value in said.items() if value}).items():
        data[name] = value
    if pasted.checks:  # A prompt names no set-up, so a check that we know keeps its own.
        known = {(check.directory, check.verify): check for check in brief.checks}
        checks = [
            known.get(each) or parse(Check, {"directory": each.directory, "verify": each.command})
            for each in pasted.checks
        ]
        for name in CHECK_FIELDS:
            data.setlist(f"check_{name}", [check_fields(check)[name] for check in checks])
    return lint_prompt(text) if pasted.role else contract_faults(contract_in(text))


@page("GET", "POST")
def new(request: Visit) -> HttpResponse:
    ready = list(access.projects(request.actor).filter(state=Project.State.READY))
    ready = [each for each in ready if request.actor.holds("coordinator", within=each.pk)]
    project = next((p for p in ready if p.slug == request.GET.get("project") or len(ready) == 1), None)
    if project is None:
        return render(request, "briefs/choose.html", {"projects": ready})
    return _form(request, project, None, first_brief(project.conventions))


@page("GET", "POST")
def edit(request: Visit, slug: str, key: str) -> HttpResponse:
    cycle = access.cycle(request.actor, key, slug)
    request.actor.require_role("revise a brief", "coordinator", within=cycle.project_id)
    return _form(request, cycle.project, cycle, cycle.brief)


def _form(request: Visit, project: Project, cycle: Cycle | None, brief: Brief) -> HttpResponse:
    data, filling, pasted_faults, unreadable = request.POST.copy(), "fill" in request.POST, None, ""
    if filling:
        try:
            pasted_faults = _filled(data, brief)
        except BadInput as problem:
            unreadable = problem.message
    form, saving = BriefForm(data or None, brief, cycle), not filling and not request.htmx
    if form.is_valid():
        with form.showing_refusals():
            draft = form.draft()
            brief = revised(brief, draft.model_copy(update={"title": draft.title or "Untitled"}))
            if saving:
                return _save(request, form, project, cycle, draft)
    if unreadable:
        form.add_error("pasted", unreadable)
    if cycle and form.refused == "moved":  # They have been told of the newer revision now.
        form.data["seen"] = str(access.cycle(request.actor, cycle.key, project.slug).revision.number)  # type: ignore[index]
    typed = getattr(form, "cleaned_data", {})
    key = cycle.key if cycle else typed.get("id") or str(project.last_number + 1)
    context = {
        "project": project,
        "cycle": cycle,
        "form": form,
        "prompts": prompt_views(
            brief,
            cycle_setting(cycle) if cycle else prompt_setting(project, key, typed.get("branch") or f"cycle/{key}"),
        ),
        "pasted_faults": pasted_faults,
        "in_flight": cycle and in_flight(cycle),
        "covered": None if brief.boundary == ANYWHERE else coverage(project, brief.boundary),
        "scope": scope_view(project, brief.contract.get(contract.SCOPING, ""), "\n".join(brief.scope)),
        "unpinned": contract.unpinned(brief.contract),
        "plan_reasons": plan_reasons(
            brief, project.conventions, repinned=False, settled=cycle.revision.settled_rows if cycle else {}
        )
        or (cycle and cycle.stage == "planning" and cycle.revision.plan_reasons),
        "hazards": command_warnings(brief),
    }
    if request.htmx:
        return render(request, "briefs/preview.html", context)
    return render(request, "briefs/form.html", context, status=form.status)


def _save(request: Visit, form: BriefForm, project: Project, cycle: Cycle | None, draft: Draft) -> HttpResponse:
    data = form.cleaned_data
    if cycle:
        why = Why(data["reason"], data["affects"])
        cycle = briefs.revise(
            request.actor, cycle, draft, why, seen=number(data["seen"]), from_issue=data["from_issue"]
        )
    else:
        after = data["after"].replace(",", " ").split()
        cycle = briefs.open_cycle(
            request.actor,
            project,
            draft,
            key=data["id"],
            branch=data["branch"],
            after=after,
            from_issue=data["from_issue"],
        )
    if "approve" in request.POST:
        for outcome in requests.approve_plan(request.actor, cycle):
            if outcome.error:
                messages.warning(request, f"The plan is still in the queue. {outcome.error}")
    messages.success(request, f"Pinned revision {cycle.revision.number} of cycle {cycle.key}.")
    return redirect(cycle)
