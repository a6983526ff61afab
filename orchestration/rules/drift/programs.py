"""The programs that a change adds and removes: console scripts, `bin`, Go's `main` packages and Cargo's binaries."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from ..change import FileChange
from ..places import place
from .diff import MOST_READS, UNREAD, folder_of, name_of
from .manifests import REQUIREMENTS, Manifests, format_of, is_shipped
from .verdicts import Finding, finding

CARGO_SOURCE = re.compile(r"(?P<crate>(?:.*/)?)(?P<source>src/(?:main|bin/(?P<name>[^/]+?)(?:/main)?)\.rs)")
GO_COMMENT = re.compile(r"//[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
GO_IGNORED = re.compile(r"(?m)^//(?:go:build| \+build) (?:ignore|tools|generate|mage)\b")


class Program(NamedTuple):
    name: str
    file: FileChange
    line: int | None = None
    certain: bool = True  # Not so for a development tool, or for a script that no manifest declares.


class Programs:
    def __init__(self, manifests: Manifests):
        self.manifests, self.diff = manifests, manifests.diff
        self.unknown: list[Finding] = [f for f in manifests.unreadable if format_of(f.path) is not REQUIREMENTS]
        self._old: list[Program] = []
        self._new: list[Program] = []
        self._declared()
        self._cargo()
        self._go()
        self._scripts()
        # By name, so that a program that only moves is neither added nor removed.
        self.added, self.removed = _missing(self._new, self._old), _missing(self._old, self._new)

    def _declared(self) -> None:
        manifests = self.manifests
        broken = {folder_of(found.path) for found in self.unknown}
        for file, ecosystem, old, new in manifests.changed:
            if ecosystem != "Rust":
                # Beside a manifest that we cannot read, a program may only have moved from one to the other.
                certain = folder_of(file.path) not in broken
                self._old += [Program(entry.name, file, None, certain) for entry in old.programs]
                self._new += [Program(entry.name, file, manifests.line(file, entry), certain) for entry in new.programs]

    def _cargo(self) -> None:
        crates = {
            changed.file.path.removesuffix("Cargo.toml"): changed.file
            for changed in self.manifests.changed
            if changed.ecosystem == "Rust"
        }
        for file in self.diff.regular:
            if file.status != "M" and (found := _cargo_source(file.path)):
                crates.setdefault(found["crate"], file)
        if not crates:
            return
        self.unknown += [finding(file, "warning", UNREAD) for file in list(crates.values())[MOST_READS:]]
        broken = {found.path for found in self.unknown}
        for programs, tree in ((self._old, self.diff.before), (self._new, self.diff.after)):
            sources = defaultdict(list)
            for found in filter(None, map(_cargo_source, tree)):
                sources[found["crate"]].append(found)
            for crate, file in list(crates.items())[:MOST_READS]:
                if f"{crate}Cargo.toml" not in broken:
                    programs += self._binaries(crate, file, tree, sources[crate])

    def _binaries(
        self, crate: str, file: FileChange, tree: dict[str, str], sources: list[re.Match[str]]
    ) -> Iterator[Program]:
        manifest = self.manifests.at(f"{crate}Cargo.toml", tree)
        located = tree is self.diff.after and file.path == f"{crate}Cargo.toml"
        for entry in manifest.programs:
            source = self.diff.by_path.get(crate + entry.detail)
            if not (source and source.path not in tree):
                yield Program(entry.name, file, self.manifests.line(file, entry) if located else None)
        declared = {entry.detail for entry in manifest.programs}
        for found in sources if manifest.finds_programs else []:
            if found["source"] not in declared:
                yield Program(found["name"] or manifest.name, self.diff.by_path.get(found[0], file))

    def _go(self) -> None:
        """The files of a folder share one package, so a folder that keeps any file unchanged is what it was."""
        folders = defaultdict(list)
        for file in self.diff.regular:
            if _is_go_source(file.path):
                folders[folder_of(file.path)].append(file)
        if not folders:
            return
        kept = {folder_of(path) for path in self.diff.after if path not in self.diff.by_path and _is_go_source(path)}
        candidates = [
            sorted(files, key=lambda file: name_of(file.path) != "main.go")
            for folder, files in folders.items()
            if folder not in kept
        ]
        candidates.sort(key=lambda files: name_of(files[0].path) != "main.go")
        self.unknown += [finding(files[0], "warning", UNREAD) for files in candidates[MOST_READS:]]
        for files in candidates[:MOST_READS]:
            self._old += self._go_main([(f, f.old_blob) for f in files if f.status != "A"], self.diff.before)
            self._new += self._go_main([(f, f.new_blob) for f in files if f.status != "D"], self.diff.after)

    def _go_main(self, files: list[tuple[FileChange, str]], tree: dict[str, str]) -> list[Program]:
        for file, blob in files[:10]:
            source = self.diff.read(blob).decode("utf-8-sig", errors="replace")
            if GO_IGNORED.search(source):
                continue  # a generator, which is no part of the folder's package
            code = GO_COMMENT.sub(lambda comment: "\n" * comment[0].count("\n"), source)
            if not (clause := re.match(r"\s*(package)\s+main\b", code)):
                break
            folder = folder_of(file.path)
            module = self.manifests.at(posixpath.join(folder, "go.mod"), tree).name
            line = code.count("\n", 0, clause.start(1)) + 1 if tree is self.diff.after else None
            return [Program(name_of(module or folder) or "main", file, line, "internal" not in folder.split("/"))]
        return []

    def _scripts(self) -> None:
        for file in self.diff.regular:
            folder, name = posixpath.split(file.path)
            command = name_of(folder) == "bin" and "100755" in (file.old_mode, file.new_mode)
            if file.status in ("A", "D") and (command or name == "__main__.py") and place(file.path) == "product":
                program = Program(name if command else f"python -m {name_of(folder)}", file, certain=False)
                (self._new if file.status == "A" else self._old).append(program)


def _cargo_source(path: str) -> re.Match[str] | None:
    return CARGO_SOURCE.fullmatch(path) if path.endswith(".rs") and is_shipped(path) else None


def _is_go_source(path: str) -> bool:
    return path.endswith(".go") and is_shipped(path)


def _missing(these: list[Program], those: list[Program]) -> list[Program]:
    names = {program.name for program in those}
    found: dict[str, Program] = {}
    for program in these:
        if program.name not in names:
            certain = program.certain and place(program.file.path) == "product"
            found.setdefault(program.name, program._replace(certain=certain))
    return list(found.values())
