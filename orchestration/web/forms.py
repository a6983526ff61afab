"""Forms only gather text. The rules judge it, and a refusal is shown beside its field with all that was typed."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import zip_longest
from typing import Any

import yaml
from django import forms

from orchestration.formats.brief_file import read_brief
from orchestration.rules import contract
from orchestration.rules.conventions import REACH_THE_HOST, Check, parse
from orchestration.rules.errors import BadInput, Problem
from orchestration.rules.roles import Actor

SUGGESTIONS = {
    "cli": ["A subcommand of the existing program", "Standalone binary", "Library only", "N/A"],
    "scoping": [contract.THE_BOUNDARY, "N/A"],
    "binary": ["Preserve", "Replace", "Deprecate", "N/A"],
    "dependencies": ["None new", "None"],
    "wire": ["Preserve as-is", "Explicit shape change with migration", "N/A"],
    "compatibility": ["Additive only", "Breaking change with a migration note"],
}
CHECK_FIELDS = ("directory", "setup", "verify", "when", "axis", "junit", "min_tests")


def line(label: str, hint: str = "", *, mono: bool = False, placeholder: str = "") -> forms.CharField:
    attributes = {
        "class": "mono" if mono else "",
        "placeholder": placeholder,
        "spellcheck": str(not mono).lower(),
        "autocomplete": "off",
    }
    return forms.CharField(label=label, help_text=hint, required=False, widget=forms.TextInput(attributes))


def lines(label: str, hint: str = "", *, rows: int = 2, mono: bool = True, placeholder: str = "") -> forms.CharField:
    attributes = {
        "class": "mono" if mono else "",
        "placeholder": placeholder,
        "spellcheck": str(not mono).lower(),
        "rows": rows,
    }
    return forms.CharField(label=label, help_text=hint, required=False, widget=forms.Textarea(attributes))


def access_token(hint: str) -> forms.CharField:
    widget = forms.PasswordInput({"autocomplete": "new-password"}, render_value=True)  # or a browser fills in ours
    return forms.CharField(label="Access token", help_text=hint, required=False, widget=widget)


def plain_passwords(form: Any) -> Any:
    """Shorter words for one of Django's forms that ask for a new password twice."""
    first, second = (field for name, field in form.fields.items() if name.endswith(("password1", "password2")))
    first.help_text, second.help_text, second.label = "At least 8 characters.", "", f"{first.label} again"
    for field in form.fields.values():
        field.widget.attrs.pop("autofocus", None)
    return form


def as_yaml(data: dict[str, Any]) -> str:
    return yaml.safe_dump(data, sort_keys=False, allow_unicode=True, width=1000) if data else ""


def check_fields(check: Check) -> dict[str, str]:
    return check.model_dump() | {
        "when": ", ".join(check.when),
        "min_tests": "" if check.min_tests == 1 else str(check.min_tests),
    }


class Form(forms.Form):
    refused = ""  # the code of the refusal

    @contextmanager
    def showing_refusals(self) -> Iterator[None]:
        try:
            yield
        except Problem as problem:
            self.refused = problem.code
            self.add_error(problem.field if problem.field in self.fields else None, problem.message)

    def keep_for_administrators(self, actor: Actor) -> None:
        for name in () if actor.is_admin else self.fields.keys() & REACH_THE_HOST.keys():
            field = self.fields[name]
            field.disabled, field.help_text = True, f"{field.help_text} Only an administrator can change this.".strip()

    def typed_yaml(self, field: str) -> dict[str, Any]:
        try:
            return read_brief(self.cleaned_data[field]) if self.cleaned_data[field] else {}
        except BadInput as problem:
            raise BadInput(problem.message.replace("The brief", "This"), field=field) from None

    @property
    def status(self) -> int:
        return 422 if self.errors else 200


class PinningForm(Form):
    """A form with the seven contract rows and a list of checks."""

    def __init__(self, data: Any, initial: dict[str, Any], rows: Mapping[str, str], checks: list[Check]):
        super().__init__(
            data, initial=initial | {f"axis_{key}": rows.get(axis, "") for key, axis in contract.AXES.items()}
        )
        for key, axis in contract.AXES.items():
            self.fields[f"axis_{key}"] = line(axis)
            self.fields[f"axis_{key}"].widget.attrs["list"] = f"usual_{key}"
        self.checks = self.repeated("check", CHECK_FIELDS, [check_fields(check) for check in checks])

    def repeated(self, prefix: str, names: tuple[str, ...], initial: list[dict[str, Any]]) -> list[dict[str, Any]]:
        """The rows of a list that grows in the browser. There is always one, to copy."""
        if self.is_bound:
            columns = [self.data.getlist(f"{prefix}_{name}") for name in names]  # type: ignore[attr-defined]
            initial = [dict(zip(names, row, strict=True)) for row in zip_longest(*columns, fillvalue="")]
        return initial or [dict.fromkeys(names, "")]

    def axes(self) -> list[dict[str, Any]]:
        return [{"key": key, "field": self[f"axis_{key}"], "usual": SUGGESTIONS.get(key, [])} for key in contract.AXES]

    def typed_contract(self) -> dict[str, str]:
        return {axis: self.cleaned_data[f"axis_{key}"] for key, axis in contract.AXES.items()}

    def typed_checks(self) -> list[Check]:
        return [parse(Check, {"verify": ""} | row) for row in filled(self.checks)]


def filled(rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Each row's fields that have something in them, so that the rest take their defaults."""
    return list(filter(None, ({name: value for name, value in row.items() if value.strip()} for row in rows)))
