"""Finding the manifests of a change, and reading each of them once."""

import configparser
import re
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

from ..change import FileChange
from ..places import place
from ..words import one_line
from . import other_manifests, python_manifests
from .diff import MOST_READS, POINTERS, UNREAD, Diff, folder_of, name_of
from .manifest import Entry, Manifest, line_of
from .verdicts import MOST_REMARKS, Finding, finding


class Format(NamedTuple):
    ecosystem: str
    parse: Callable[[str, str], Manifest]


FORMATS = {
    "pyproject.toml": Format("Python", python_manifests.pyproject),
    "setup.cfg": Format("Python", python_manifests.setup_cfg),
    "setup.py": Format("Python", python_manifests.setup_py),
    "package.json": Format("Node", other_manifests.package_json),
    "go.mod": Format("Go", other_manifests.go_mod),
    "Cargo.toml": Format("Rust", other_manifests.cargo_toml),
}
REQUIREMENTS = Format("Python", python_manifests.requirements)
UNSUPPORTED = re.compile(
    r"Pipfile|environment\.ya?ml|Gemfile|pom\.xml|build\.(?:gradle(?:\.kts)?|sbt|zig\.zon)|libs\.versions\.toml"
    r"|composer\.json|mix\.exs|Package\.swift|pubspec\.yaml|deno\.jsonc?|dune-project|vcpkg\.json|conanfile\.(?:txt|py)"
    r"|.*\.(?:gemspec|csproj|fsproj|cabal|opam)"
)
UNPARSABLE = (ValueError, SyntaxError, RecursionError, MemoryError, configparser.Error)


def format_of(path: str) -> Format | None:
    if "requirements" in path and python_manifests.REQUIREMENTS_FILE.fullmatch(path):
        return REQUIREMENTS
    return FORMATS.get(name_of(path))


def is_shipped(path: str) -> bool:
    return place(path) in ("product", "tooling")


class Changed(NamedTuple):
    file: FileChange
    ecosystem: str
    old: Manifest
    new: Manifest


class Manifests:
    """Those of examples, tests, fixtures and vendored code say nothing about the product, and are never read."""

    def __init__(self, diff: Diff):
        self.diff = diff
        self.changed: list[Changed] = []
        self.unreadable: list[Finding] = []
        self.unsupported: list[Finding] = []
        self.obscure: set[str] = set()  # folders whose earlier declarations we cannot know
        self._parsed: dict[tuple[str, str], tuple[Manifest, str]] = {}
        self._located = 0
        for file in diff.files:
            if (kind := format_of(file.path)) and is_shipped(file.path):
                self._add(file, kind)
            elif UNSUPPORTED.fullmatch(name_of(file.path)) and is_shipped(file.path):
                if file.status == "D":
                    self.obscure.add(folder_of(file.path))
                else:
                    self.unsupported.append(finding(file, "warning", "changed, and its format is not one that we read"))

    def _add(self, file: FileChange, kind: Format) -> None:
        old = None
        if len(self.changed) + len(self.unreadable) >= MOST_READS:
            fault = UNREAD
        elif file.new_mode in POINTERS or file.old_mode in POINTERS:
            fault = "is a link, so its content cannot be compared"
        else:
            try:
                old = self._parse(file.path, file.old_blob)
                self.changed.append(Changed(file, kind.ecosystem, old, self._parse(file.path, file.new_blob)))
                return
            except UNPARSABLE as error:
                fault = f"cannot be parsed{'' if old else ' as it was before'} ({one_line(str(error), 120)})"
        if old is None and file.status != "A":
            self.obscure.add(folder_of(file.path))
        self.unreadable.append(finding(file, "warning", fault))

    def _parse(self, path: str, blob: str) -> Manifest:
        if (path, blob) not in self._parsed:
            kind, text = format_of(path), self.diff.read(blob).decode("utf-8-sig")
            manifest = kind.parse(path, text) if kind and text else Manifest()
            if not "".join([manifest.name, *manifest.names, *(each.name for each in manifest.programs)]).isprintable():
                raise ValueError("a name holds a character that cannot be shown")
            self._parsed[path, blob] = manifest, text
        return self._parsed[path, blob][0]

    def at(self, path: str, tree: dict[str, str]) -> Manifest:
        """A manifest that is only context: if it is absent or broken, it declares nothing."""
        try:
            return self._parse(path, tree.get(path, ""))
        except UNPARSABLE:
            return Manifest()

    def earlier(self, ecosystem: str) -> dict[str, Manifest]:
        """The ecosystem's manifests before the change, all over the repository."""
        paths = [path for path, kind in self._earlier_paths if kind.ecosystem == ecosystem]
        return {path: self.at(path, self.diff.before) for path in paths[:MOST_READS]}

    @cached_property
    def _earlier_paths(self) -> list[tuple[str, Format]]:
        return [(path, kind) for path in self.diff.before if (kind := format_of(path)) and is_shipped(path)]

    def line(self, file: FileChange, entry: Entry) -> int | None:
        """Each search reads the whole text, so only as many are made as a person would follow."""
        self._located += 1
        if self._located > MOST_REMARKS and not isinstance(entry.where, int):
            return None
        return line_of(entry, self._parsed[file.path, file.new_blob][1])
