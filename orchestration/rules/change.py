"""What a change is made of, and what is wrong with it."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from .globs import Globs

ABSENT, LINK, SUBMODULE = "000000", "120000", "160000"
BOOKKEEPING = [f"{folder}/**/*.{suffix}" for folder in (".cdd", ".workflows") for suffix in ("md", "yml", "yaml")]


class FileChange(NamedTuple):
    path: str
    status: str = "M"  # git's letter: A, M, D or T
    old_mode: str = ""
    new_mode: str = ""
    old_blob: str = ""
    new_blob: str = ""
    link_target: str | None = None

    @property
    def version(self) -> str:
        """What a waiver for this path is bound to."""
        return f"{self.new_mode}:{self.new_blob}"


class Violation(NamedTuple):
    path: str
    reason: str  # completes a sentence that starts with the path
    version: str


def without_bookkeeping(files: Iterable[FileChange], bookkeeping: Iterable[str]) -> list[FileChange]:
    """A link or a submodule is never bookkeeping, whatever it is called."""
    globs = Globs(bookkeeping)
    return [file for file in files if file.new_mode in (LINK, SUBMODULE) or not globs.covers(file.path)]


def collisions(added: Iterable[str], everything: Iterable[str]) -> list[list[str]]:
    """Added paths that macOS or Windows would take for another path of the tree."""
    twins: dict[str, list[str]] = defaultdict(list)
    wanted = {_folded(path) for path in added}
    for path in everything:
        if (folded := _folded(path)) in wanted:
            twins[folded].append(path)
    return [paths for paths in twins.values() if len(paths) > 1]


def _folded(path: str) -> str:
    return unicodedata.normalize("NFC", path).casefold()


def is_test(path: str) -> bool:
    *folders, name = path.lower().split("/")
    return (
        bool({"test", "tests", "__tests__", "spec", "testdata"} & set(folders))
        or name.startswith(("test_", "tests."))
        or any(mark in name for mark in ("_test.", ".test.", ".spec.", "_spec."))
    )


def edited_tests(files: Iterable[FileChange]) -> list[str]:
    """Tests that existed and were changed or removed: the cheapest way to make a suite pass."""
    return [file.path for file in files if file.status != "A" and is_test(file.path)]
