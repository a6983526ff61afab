"""The form in which the operator says what a project's UI is, and how its screens are taken."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render

from orchestration.actions import projects, screens
from orchestration.models import Project, Run
from orchestration.queries import access
from orchestration.queries.screen_offer import proposed_app, proposed_paths
from orchestration.rules.conventions import Conventions, parse
from orchestration.rules.errors import BadInput
from orchestration.rules.screens import APP, SCHEMES, Page

from .forms import Form, as_yaml, line, lines
from .pages import Visit, page
from .runs import run_view

PLAIN = (*APP, "criteria", "viewports", "schemes", "documents", "uploads")


class ScreensForm(Form):
    ui = lines("UI paths", "A change to one of these needs screenshots. One pattern a line.", rows=3)
    start = lines("Start the app", "It must listen on 127.0.0.1:$PORT.", rows=1)
    folder = line("Or serve this folder", "Static files, committed or built by the set-up.", mono=True)
    pages = lines("Pages", "One path a line, such as /cart. With none, the writer uploads screenshots instead.")
    viewports = line("Viewports", "desktop, tablet, phone or a size such as 1920x1080.", placeholder="desktop")
    schemes = forms.MultipleChoiceField(
        label="Colour schemes",
        choices=[(name, name) for name in SCHEMES],
        required=False,
        widget=forms.CheckboxSelectMultiple,
    )
    criteria = lines("Criteria", "What every screen is judged against.", mono=False)
    directory = line("Folder", "Where the commands run. Empty means the root.", mono=True)
    setup = lines("Set-up", "Installs and builds.", rows=1)
    seed = lines("Seeding", "Fills the database, before the app starts.", rows=1)
    ready = line("Ready when this path answers", "Empty means as soon as the port does.", mono=True)
    steps = lines(
        "Signing in, steps and masks",
        "YAML with the keys sign_in, masks and pages. The manual has an example.",
        rows=3,
        placeholder="masks: [time]\nsign_in:\n- goto: /login\n- {fill: '#password', text: $PASSWORD}\n- press: Enter",
    )
    screen_hosts = lines("Hosts that the browser may reach", "Beside the app, such as fonts.example.org.", rows=1)
    documents = lines("Documents", "Patterns for PDFs and slides. Each page is a screen.", rows=1)
    uploads = lines("Required uploads", "Names of screens that the worker cannot take. One a line.", rows=1, mono=False)

    def __init__(self, data: Any, conventions: Conventions):
        self.old, usual = conventions, conventions.screens
        # Pages keep their order, so the plain ones at the start are the only ones that stand by themselves.
        plain = next((place for place, each in enumerate(usual.pages) if each != Page(path=each.path)), None)
        rest = usual.model_copy(update={"pages": [] if plain is None else usual.pages[plain:]})
        steps = rest.model_dump(include={"sign_in", "masks", "pages"}, exclude_defaults=True)
        lists = {"ui": conventions.ui, "screen_hosts": conventions.screen_hosts, "documents": usual.documents}
        lists |= {"pages": [each.path for each in usual.pages[:plain]], "uploads": usual.uploads}
        initial = {name: getattr(usual, name) for name in (*APP, "criteria")} | {
            **{name: "\n".join(listed) for name, listed in lists.items()},
            "viewports": ", ".join(usual.viewports),
            "schemes": usual.schemes or ["light"],
            "steps": as_yaml(steps),
        }
        super().__init__(data, initial=initial)

    def groups(self) -> list[tuple[str, list[forms.BoundField], bool]]:
        """Each with whether it has something in it."""
        fields = list(self)
        named = {"": fields[:7], "Building and seeding": fields[7:11], "Steps, masks and hosts": fields[11:13]}
        named["Documents and uploads"] = fields[13:]
        return [(name, group, any(field.value() or field.errors for field in group)) for name, group in named.items()]

    def typed(self) -> Conventions:
        data, steps = self.cleaned_data, self.typed_yaml("steps")
        if steps.keys() - {"sign_in", "masks", "pages"} or not isinstance(steps.get("pages", []), list):
            raise BadInput("Use the keys sign_in, masks and pages, each with a list.", field="steps")
        pages = [path.strip() for path in data["pages"].splitlines() if path.strip()] + steps.get("pages", [])
        own = {name: data[name] for name in PLAIN} | steps | {"pages": pages}
        if not pages:
            own |= {"viewports": [], "schemes": []}
        given = {"ui": data["ui"], "screen_hosts": data["screen_hosts"], "screens": own}
        return parse(Conventions, self.old.model_dump() | given)


@page("GET", "POST")
def setup(request: Visit, slug: str) -> HttpResponse:
    project = access.project(request.actor, slug)
    request.actor.require_person("set up screens", within=project.pk)
    if project.state != Project.State.READY:
        return redirect("conventions", slug)
    if request.POST.get("do") == "decline":
        screens.decline(request.actor, project)
        messages.success(request, "This project will not be asked for screenshots.")
        return redirect(project)
    conventions = project.conventions
    if proposed := not (conventions.ui or conventions.screens.named):
        conventions = conventions.model_copy(update={"ui": proposed_paths(project), "screens": proposed_app(project)})
    form = ScreensForm(request.POST or None, conventions)
    form.keep_for_administrators(request.actor)
    if form.is_valid():
        with form.showing_refusals():
            projects.confirm_conventions(request.actor, project, form.typed())
            screens.try_screens(request.actor, project)
            messages.success(request, "Confirmed the screens.")
            return redirect("screens_setup", slug)
    trial = project.runs.filter(kind=Run.Kind.CAPTURE, cycle=None).last() if conventions.screens.taken else None
    context = {"project": project, "form": form, "proposed": proposed}
    if trial and not proposed:
        context |= {"view": run_view(trial, tail=4_000), "shots": trial.shots.select_related("picture")}
    return render(request, "screens/setup.html", context, status=form.status)
