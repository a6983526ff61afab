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

from orchestration.actions import accounts, demo, projects, runs, target
from orchestration.models import Project, Run
from orchestration.queries import access
from orchestration.queries.cycles import unacknowledged
from orchestration.rules import shell
from orchestration.rules.conventions import Conventions, parse
from orchestration.rules.errors import BadInput
from orchestration.rules.roles import ROLES

from .forms import Form, PinningForm, line, lines
from .pages import Visit, number, page
from .runs import run_view

LISTS = ("protected", "bookkeeping", "copy_in", "sockets")
PLAIN = ("start", "stop", "turns", "timeout", "require_isolation", "default_path", "merge_method")
SURROUNDINGS = (
    "variables",
    "secrets",
    "remove_secrets",
    "copy_in",
    "sockets",
    "start",
    "stop",
    "turns",
    "timeout",
    "require_isolation",
)


class AccessTokenField(forms.CharField):
    def __init__(self, hint: str):
        widget = forms.PasswordInput({"autocomplete": "off"}, render_value=True)
        super().__init__(label="Access token", help_text=hint, required=False, widget=widget)


class RepositoryForm(Form):
    repository = line(
        "Path or URL", "A folder on this machine, or an https or ssh address.", mono=True, placeholder="~/code/shop"
    )
    target_branch = line(
        "Target branch", "Where accepted work lands. Leave it empty for the default branch.", mono=True
    )
    slug = line("Name", "Leave it empty to use the repository's.")
    access_token = AccessTokenField("For a private https repository: a token, or user:password. Stored encrypted.")


class CredentialForm(Form):
    access_token = AccessTokenField("Replaces the stored one.")


class TokenForm(Form):
    name = line("Name", placeholder="claude")
    roles = forms.MultipleChoiceField(
        choices=[(role, role.replace("_", " ")) for role in ROLES], required=False, widget=forms.CheckboxSelectMultiple
    )


class ConventionsForm(PinningForm):
    protected = lines(
        "Protected paths", "Changing one takes your waiver. Write file#key to protect one key of a manifest.", rows=5
    )
    bookkeeping = lines("Bookkeeping paths", "Shown in the diff, but outside every boundary check.", rows=3)
    variables = lines("Variables", "NAME=value, one a line.")
    secrets = lines("Secrets to add or replace", "NAME=value, one a line. Stored encrypted, and masked in logs.")
    remove_secrets = forms.MultipleChoiceField(
        label="Stored secrets to remove", required=False, widget=forms.CheckboxSelectMultiple
    )
    copy_in = lines("Files to copy in", "Ignored files of the repository's folder, such as .env. One a line.")
    sockets = lines("Sockets", "Unix sockets, or their folders, that the sandbox should show, such as /run/postgresql.")
    start = lines(
        "Start services", "Runs before the set-up. It can leave processes in the background, and use $PORT.", rows=1
    )
    stop = lines("Stop services", "Runs last, however the check ends.", rows=1)
    turns = forms.ChoiceField(
        label="Runs take turns",
        choices=[
            ("auto", "When they share a socket, a copied file or a service"),
            ("always", "Always"),
            ("never", "Never"),
        ],
    )
    timeout = forms.IntegerField(label="Time limit for a check, in seconds")
    require_isolation = forms.BooleanField(label="Never run without the sandbox", required=False)
    default_path = forms.ChoiceField(
        label="New cycles",
        choices=[("lite", "Lite: ask me once, at the end"), ("full", "Full: I approve each plan first")],
    )
    merge_method = forms.ChoiceField(
        label="Land by",
        choices=[
            ("merge", "Merge (fast-forward when it can)"),
            ("squash", "Squash"),
            ("fast-forward", "Fast-forward (rebase when it must)"),
        ],
    )

    def __init__(self, data: Any, project: Project):
        self.old = old = project.conventions
        initial = {name: "\n".join(getattr(old, name)) for name in LISTS} | {name: getattr(old, name) for name in PLAIN}
        initial["variables"] = "\n".join(f"{name}={value}" for name, value in old.variables.items())
        super().__init__(data, initial, old.contract, old.checks)
        self.fields["remove_secrets"].choices = [(name, name) for name in project.secrets]  # type: ignore[attr-defined]
        self.has_surroundings = bool(project.sealed_secrets or old.variables or old.copy_in or old.sockets or old.start)
        if not project.sealed_secrets:
            del self.fields["remove_secrets"]

    def surroundings(self) -> list[forms.BoundField]:
        return [self[name] for name in SURROUNDINGS if name in self.fields]

    def typed(self) -> tuple[Conventions, dict[str, str | None]]:
        data = self.cleaned_data
        given = {name: data[name] for name in (*PLAIN, "protected", "bookkeeping")}
        given |= {
            name: [item.strip() for item in data[name].splitlines() if item.strip()] for name in ("copy_in", "sockets")
        }
        given |= {"contract": self.typed_contract(), "variables": self._assignments("variables")}
        conventions = parse(Conventions, self.old.model_dump() | given).with_checks(self.typed_checks())
        return conventions, dict.fromkeys(data.get("remove_secrets", [])) | self._assignments("secrets")

    def _assignments(self, field: str) -> dict[str, str]:
        """Lines as they stand in a .env file."""
        found = {}
        for place, text in enumerate(map(str.strip, self.cleaned_data[field].splitlines()), 1):
            if text and not text.startswith("#"):
                name, equals, value = (part.strip() for part in text.removeprefix("export ").partition("="))
                if not equals:
                    raise BadInput(f"Line {place} has no `=`. Write NAME=value.", field=field)
                found[name] = value[1:-1] if len(value) > 1 and value[0] == value[-1] and value[0] in "'\"" else value
        return found


@page("GET", "POST")
def add(request: Visit) -> HttpResponse:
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
        "A scripted agent has opened four cycles in a small real repository. The worker is checking its claims.",
    )
    return redirect(f"/cycles/?project={project.slug}")


@page("GET", "POST")
def conventions(request: Visit, slug: str) -> HttpResponse:
    project = access.project(request.actor, slug)
    if project.state in (Project.State.READING, Project.State.FAILED):
        return render(request, "projects/reading.html", {"project": project})
    form = ConventionsForm(request.POST or None, project)
    if form.is_valid():
        with form.showing_refusals():
            projects.confirm_conventions(request.actor, project, *form.typed())
            if project.state == Project.State.PROPOSED:  # The first time ends with the line that connects an agent.
                secret = accounts.create_token(request.actor, project, "agent", ["coordinator", "writer"])
                return _show(request, access.project(request.actor, slug), secret=secret)
            messages.success(request, "Confirmed the conventions.")
            return redirect(project)
    return render(request, "projects/conventions.html", {"project": project, "form": form}, status=form.status)


@page("GET", "POST")
def show(request: Visit, slug: str) -> HttpResponse:
    project = access.project(request.actor, slug)
    if project.state != Project.State.READY and request.POST.get("do") != "remove":
        return redirect("conventions", slug)
    match request.POST.get("do"):
        case "token":
            form: Form = TokenForm(request.POST)
            if form.is_valid():
                with form.showing_refusals():
                    return _show(
                        request, project, secret=accounts.create_token(request.actor, project, **form.cleaned_data)
                    )
            return _show(request, project, token_form=form, status=422)
        case "credential":
            form = CredentialForm(request.POST)
            if form.is_valid():
                with form.showing_refusals():
                    projects.set_credential(request.actor, project, form.cleaned_data["access_token"])
                    messages.success(request, "Saved the access token.")
                    return redirect(project)
            return _show(request, project, credential_form=form, status=422)
        case "revoke":
            accounts.revoke_token(request.actor, project, number(request.POST.get("token")))
        case "try":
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


def _show(request: Visit, project: Project, *, secret: str = "", status: int = 200, **given: Form) -> HttpResponse:
    checks = project.conventions.checks
    newest = project.runs.filter(kind=Run.Kind.TARGET, basis__trial=True).order_by("-id")[: len(checks)]
    context = {
        "project": project,
        "trials": [run_view(run, tail=4_000) for run in reversed(newest)],
        "hazards": list(dict.fromkeys(warning for check in checks for warning in shell.hazards(check.verify))),
        "tokens": project.tokens.filter(revoked_at=None).order_by("id"),
        "strays": unacknowledged(project),
        "connect": secret and f"{_program()} connect {settings.BASE_URL} {secret}",
        "on_path": _program() == "cyclegate",
        "bin": Path(sys.executable).parent,
        "token_form": TokenForm(initial={"roles": ["coordinator", "writer"]}),
        "credential_form": CredentialForm(),
    }
    return render(request, "projects/show.html", context | given, status=status)


def _program() -> str:
    """After `make run`, the command is in the clone's own environment and not on anyone's PATH."""
    return "cyclegate" if shutil.which("cyclegate") else shlex.quote(str(Path(sys.executable).with_name("cyclegate")))
