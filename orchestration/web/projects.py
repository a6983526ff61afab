"""Adding a repository, its conventions, and its page."""

import shlex
import shutil
import sys
from pathlib import Path
from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render

from orchestration.actions import accounts, connect_codes, demo, github, projects, runs, target
from orchestration.models import Project, Run
from orchestration.queries import access
from orchestration.queries.cycles import unacknowledged
from orchestration.queries.screen_offer import offer
from orchestration.rules import shell
from orchestration.rules.errors import BadInput
from orchestration.rules.roles import ROLES, spoken

from .conventions import ConventionsForm
from .forms import Form, access_token, line
from .pages import Visit, number, page
from .runs import run_view


class RepositoryForm(Form):
    repository = line(
        "Path or URL", "A folder on this machine, or an https or ssh address.", mono=True, placeholder="~/code/shop"
    )
    target_branch = line(
        "Target branch", "Where accepted work lands. Leave it empty for the default branch.", mono=True
    )
    slug = line("Name", "Leave it empty to use the repository's.")
    access_token = access_token("For a private https repository: a token, or user:password. Stored encrypted.")


class CredentialForm(Form):
    access_token = access_token("Replaces the stored one.")


class GitHubForm(Form):
    repository = line("Repository", mono=True, placeholder="owner/name")
    token = access_token("It must be able to write contents, pull requests and commit statuses. Stored encrypted.")
    api_url = line("API address", "Only for GitHub Enterprise: https://host/api/v3", mono=True)


class TokenForm(Form):
    name = line("Name", placeholder="claude")
    roles = forms.MultipleChoiceField(
        choices=[(role, spoken(role)) for role in ROLES], required=False, widget=forms.CheckboxSelectMultiple
    )
    days = forms.TypedChoiceField(
        label="Expires",
        choices={7: "In a week", 30: "In 30 days", 90: "In 90 days", 365: "In a year", "": "Never"},
        coerce=int,
        empty_value=None,
        required=False,
        initial=90,
    )


FORMS: dict[str, type[Form]] = {"token": TokenForm, "github": GitHubForm, "credential": CredentialForm}


@page("GET", "POST")
def add(request: Visit) -> HttpResponse:
    request.actor.require_admin("add a repository")
    form = RepositoryForm(request.POST or None)
    if form.is_valid():
        with form.showing_refusals():
            typed = [form.cleaned_data[name] for name in ("repository", "slug", "target_branch", "access_token")]
            return redirect("conventions", projects.add_project(request.actor, *typed).slug)
    return render(request, "projects/add.html", {"form": form}, status=form.status)


@page("POST")
def start_demo(request: Visit) -> HttpResponse:
    project = demo.start_demo(request.actor)
    messages.success(
        request,
        "A scripted agent has opened some cycles in a small real repository. The worker is checking its claims.",
    )
    return redirect(f"/cycles/?project={project.slug}")


@page("GET", "POST")
def conventions(request: Visit, slug: str) -> HttpResponse:
    project = access.project(request.actor, slug)
    confirms = project.state == Project.State.PROPOSED and request.actor.operates(project.pk)
    if project.state != Project.State.READY and not confirms:
        return render(request, "projects/reading.html", {"project": project})
    request.actor.require_person("confirm conventions", within=project.pk)
    form = ConventionsForm(request.POST or None, project)
    form.keep_for_administrators(request.actor)
    if form.is_valid():
        with form.showing_refusals():
            projects.confirm_conventions(request.actor, project, *form.typed())
            if project.state == Project.State.PROPOSED:  # The first time ends with the line that connects an agent.
                code = connect_codes.make(request.actor, project)
                return _show(request, access.project(request.actor, slug), code=code)
            messages.success(request, "Confirmed the conventions.")
            return redirect(project)
    return render(request, "projects/conventions.html", {"project": project, "form": form}, status=form.status)


@page("GET", "POST")
def show(request: Visit, slug: str) -> HttpResponse:
    project = access.project(request.actor, slug)
    if project.state != Project.State.READY and request.POST.get("do") != "remove":
        return redirect("conventions", slug)
    if (doing := request.POST.get("do", "")) in FORMS:
        form = FORMS[doing](request.POST)
        if form.is_valid():
            with form.showing_refusals():
                return _apply(request, project, doing, form.cleaned_data)
        return _show(request, project, status=422, forms={f"{doing}_form": form})
    match doing:
        case "invite":
            return _show(request, project, code=connect_codes.make(request.actor, project))
        case "github-off":
            github.turn_off(request.actor, project)
        case "revoke":
            accounts.revoke_token(request.actor, project, number(request.POST.get("token")))
        case "try":
            request.actor.require_person("try the project's commands", within=project.pk)
            target.follow(project, fetch=True)
            runs.try_commands(request.actor, project)
        case "acknowledge":
            target.acknowledge(request.actor, project, [number(stray) for stray in request.POST.getlist("stray")])
        case "remove":
            if project.cycles.exists() and request.POST.get("confirm") != slug:
                raise BadInput(f"Nothing was removed. Type {slug} to confirm.")
            projects.remove_project(request.actor, project)
            messages.success(request, f"Removed {slug}. Its repository was not touched.")
            return redirect("settings")
        case _:
            return _show(request, project)
    return redirect(project)


def _apply(request: Visit, project: Project, doing: str, typed: dict[str, Any]) -> HttpResponse:
    if doing == "token":
        return _show(request, project, secret=accounts.create_token(request.actor, project, **typed))
    if doing == "github":
        github.turn_on(request.actor, project, **typed)
    else:
        projects.set_credential(request.actor, project, typed["access_token"])
    messages.success(request, "Saved.")
    return redirect(project)


def _show(
    request: Visit,
    project: Project,
    *,
    secret: str = "",
    code: str = "",
    status: int = 200,
    forms: dict[str, Form] | None = None,
) -> HttpResponse:
    checks = project.conventions.checks
    newest = project.runs.filter(kind=Run.Kind.TARGET, basis__trial=True).order_by("-id")[: len(checks)]
    context: dict[str, Any] = {
        "project": project,
        "trials": [run_view(run, tail=4_000) for run in reversed(newest)],
        "hazards": list(dict.fromkeys(warning for check in checks for warning in shell.hazards(check.verify))),
        "tokens": access.tokens(request.actor, project),
        "ui_offer": request.actor.operates(project.pk) and offer(project),
        "strays": unacknowledged(project),
        "connect": secret and f"{program()} connect {settings.BASE_URL} {secret}",
        "init": code and f"{program()} init {settings.BASE_URL} {code}",
        "on_path": program() == "cyclegate",
        "bin": Path(sys.executable).parent,
        "token_form": TokenForm(initial={"roles": ["coordinator", "writer"]}),
        "held": [spoken(role) for role in request.actor.memberships.get(project.pk, ())],
        "may_invite": all(request.actor.holds(role, within=project.pk) for role in connect_codes.GRANTS),
        "github_form": GitHubForm(initial=project.github),
        "credential_form": CredentialForm(),
    }
    context |= forms or {}
    roles = context["token_form"].fields["roles"]
    roles.choices = [choice for choice in roles.choices if request.actor.holds(choice[0], within=project.pk)]
    return render(request, "projects/show.html", context, status=status)


def program() -> str:
    """After `make run`, the command is in the clone's own environment and not on anyone's PATH."""
    return "cyclegate" if shutil.which("cyclegate") else shlex.quote(str(Path(sys.executable).with_name("cyclegate")))
