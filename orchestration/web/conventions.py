"""The form in which the operator confirms a project's conventions."""

from typing import Any

from django import forms

from orchestration.models import Project
from orchestration.rules.conventions import Conventions, parse
from orchestration.rules.errors import BadInput

from .forms import PinningForm, line, lines

LISTS = ("protected", "bookkeeping", "skills", "copy_in", "sockets")
PROMPTS = ("role_skill", "write_skill", "issue_command", "commit_clarifications")
PLAIN = ("start", "stop", "turns", "timeout", "require_isolation", "default_path", "merge_method", *PROMPTS)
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

    role_skill = line(
        "Role skill", "A path with {role} for gamma, alpha or beta. Empty means the built-in guides.", mono=True
    )
    write_skill = line("Write skill", "A path. Empty means the built-in guide.", mono=True)
    issue_command = line("Issue command", "With {id} for the cycle. Empty means whichever holds the issue.", mono=True)
    skills = lines("Skill files", "When one changes on the target, the cycles in flight are told.", rows=3)
    commit_clarifications = forms.BooleanField(
        label="Commit each re-pin to the cycle's branch, as gamma-clarification.md, before announcing it",
        required=False,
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

    def protocol(self) -> list[forms.BoundField]:
        return [self[name] for name in (*PROMPTS, "skills")]

    def typed(self) -> tuple[Conventions, dict[str, str | None]]:
        data = self.cleaned_data
        given = {name: data[name] for name in (*PLAIN, "protected", "bookkeeping", "skills")}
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
