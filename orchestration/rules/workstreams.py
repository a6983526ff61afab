"""Parts of a cycle that different writers work on at once. No two may share a file, or what belongs together."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from itertools import combinations
from typing import Any

from pydantic import field_validator

from .conventions import Check, overridden
from .errors import BadInput
from .globs import Globs
from .overlap import common_path, example
from .strict import Strict, as_patterns, clean_command
from .words import one_line

MOST_WORKSTREAMS = 20
LOCKED = {
    "npm": "package.json package-lock.json npm-shrinkwrap.json yarn.lock pnpm-lock.yaml bun.lock",
    "Python": "pyproject.toml uv.lock poetry.lock pdm.lock Pipfile Pipfile.lock requirements.in requirements.txt",
    "Go": "go.mod go.sum",
    "Cargo": "Cargo.toml Cargo.lock",
    "Bundler": "Gemfile Gemfile.lock",
    "Composer": "composer.json composer.lock",
}
ECOSYSTEMS = {name: ecosystem for ecosystem, names in LOCKED.items() for name in names.split()}
SCHEMA = "the database's schema and migrations"
FOLDERS = {
    **dict.fromkeys(("migrations", "migrate", "migration", "alembic"), SCHEMA),
    **dict.fromkeys(("i18n", "l10n", "locale", "locales", "translations"), "the shared translations"),
    **dict.fromkeys(("config", "configs", "conf", "settings"), "the shared configuration"),
}
SCHEMA_FILES = ("schema.rb", "schema.sql", "structure.sql", "schema.prisma")


class Workstream(Strict):
    name: str
    boundary: list[str]
    verify: str = ""  # Empty means the cycle's own checks.
    setup: str | None = None
    shared: bool = False  # It holds the files that all need, so the others build on it.

    @field_validator("name")
    @classmethod
    def _name(cls, value: str) -> str:
        if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,23}", value := value.lower()) or value == "lock":
            message = f"{one_line(value)!r} cannot name a workstream. Use up to 24 letters, digits, - and _."
            raise BadInput(message, field="workstreams")
        return value

    @field_validator("boundary", mode="before")
    @classmethod
    def _boundary(cls, value: Any) -> Any:
        if not (patterns := as_patterns(value, "workstreams")):
            raise BadInput("A workstream needs a boundary. Say which files are its alone.", field="workstreams")
        return patterns

    @field_validator("verify", "setup")
    @classmethod
    def _command(cls, value: str | None) -> str | None:
        return value and clean_command(value, "workstreams")

    def checks(self, usual: list[Check]) -> list[Check]:
        return overridden(usual, self.setup, self.verify or None)


def require_apart(workstreams: list[Workstream], existing: Iterable[str] = ()) -> None:
    """`existing` are the target's paths, which show what a pattern such as `db/**` holds."""
    names = [each.name for each in workstreams]
    if len(names) == 1 or len(names) > MOST_WORKSTREAMS:
        raise BadInput(f"Give from 2 to {MOST_WORKSTREAMS} workstreams, or none.", field="workstreams")
    if twice := next((name for name in names if names.count(name) > 1), None):
        raise BadInput(f"Two workstreams are called {twice}. Give each its own name.", field="workstreams")
    grouped = {path: groups for path in existing if (groups := list(_groups(path)))} if workstreams else {}
    held = {each.name: _held(each, grouped) for each in workstreams}
    for one, other in combinations(workstreams, 2):
        pair = f"Workstreams {one.name} and {other.name}"
        advice = "Give that to one of them, or to a workstream of its own with `shared: true`, which goes first."
        if path := common_path(one.boundary, other.boundary):
            raise BadInput(f"{pair} overlap: both could change {path}. {advice}", field="workstreams", code="overlap")
        for group in held[one.name].keys() & held[other.name].keys():
            paths = f"{held[one.name][group]} and {held[other.name][group]}"
            raise BadInput(f"{pair} split {group[0]}: {paths}. {advice}", field="workstreams", code="overlap")


def _held(workstream: Workstream, grouped: dict[str, list[tuple[str, str]]]) -> dict[tuple[str, str], str]:
    globs = Globs(workstream.boundary)
    held = {group: path for path, groups in grouped.items() if globs.covers(path) for group in groups}
    for path in map(example, workstream.boundary):
        for group in _groups(path):
            held.setdefault(group, path)
            if group[0] == SCHEMA:  # To name migrations at all is to plan a change to the one schema.
                held.setdefault((SCHEMA, ""), path)
    return held


def _groups(path: str) -> Iterator[tuple[str, str]]:
    """What a path is part of that must have one writer, and where."""
    folder, name = posixpath.split(path)
    if name in ECOSYSTEMS:
        yield f"the {ECOSYSTEMS[name]} manifest and its lock file", folder
    if name in SCHEMA_FILES:
        yield SCHEMA, ""
    parts = folder.split("/")
    for depth, part in enumerate(parts, 1):
        if part.lower() in FOLDERS:
            yield FOLDERS[part.lower()], "/".join(parts[:depth])
