"""Did the change stay inside the files it was given?"""

import posixpath
from collections.abc import Iterable
from itertools import dropwhile

from .change import SUBMODULE, FileChange, Violation
from .globs import Globs
from .words import some

ANYWHERE = ["**"]


def spelt_out(patterns: list[str]) -> str:
    """A boundary as the contract's scoping row gives it."""
    return "Anywhere in the repository" if patterns == ANYWHERE else ", ".join(f"`{each}`" for each in patterns)


def violations(files: Iterable[FileChange], boundary: Globs, forbidden: Globs) -> list[Violation]:
    """Judge each path. Renames must arrive as a deletion and an addition, so that both names are judged."""
    return [
        Violation(file.path, reason, file.version) for file in files if (reason := _fault(file, boundary, forbidden))
    ]


def _fault(file: FileChange, boundary: Globs, forbidden: Globs) -> str:
    inside = boundary.covers(file.path)
    if forbidden.covers(file.path):
        return "is forbidden by the brief"
    if not inside:
        kind = "is a submodule" if SUBMODULE in (file.old_mode, file.new_mode) else "is"
        return f"{kind} outside {some(boundary.patterns)}"
    if file.link_target is not None and not _stays_inside(file.path, file.link_target, boundary, forbidden):
        return f"is a link to {file.link_target}, which leaves the boundary"
    return ""


def _stays_inside(path: str, target: str, boundary: Globs, forbidden: Globs) -> bool:
    # In `a/../b`, `a` may itself be a link, and then the text says nothing about where this leads.
    if target.startswith("/") or ".." in dropwhile(lambda part: part in (".", ".."), target.split("/")):
        return False
    resolved = posixpath.normpath(posixpath.join(posixpath.dirname(path), target))
    if resolved.split("/")[0] in ("..", ".git"):
        return False
    as_file_or_folder = (resolved, f"{resolved}/\0/\0")
    return any(map(boundary.covers, as_file_or_folder)) and not any(map(forbidden.covers, as_file_or_folder))
