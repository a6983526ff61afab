"""The files that differ between two trees, each with why it deserves a look. This runs git."""

import hashlib
from collections import defaultdict
from contextlib import suppress
from typing import NamedTuple

from orchestration.git import blobs, compare
from orchestration.git.store import Store
from orchestration.rules import risk
from orchestration.rules.change import SUBMODULE, FileChange, is_test, without_bookkeeping
from orchestration.rules.errors import GitFailed
from orchestration.rules.facts import Change
from orchestration.rules.limits import limit


def anchor(path: str) -> str:
    """A file's name in links, whatever its path is made of."""
    return "f" + hashlib.sha256(path.encode()).hexdigest()[:16]


class Listed(NamedTuple):
    file: FileChange
    old_path: str
    flags: list[str]

    @property
    def anchor(self) -> str:
        return anchor(self.file.path)

    @property
    def version(self) -> str:
        """What a viewed mark is bound to. With both sides, since the same text over a newer target undoes something."""
        return f"{self.file.old_blob}:{self.file.version}"

    @property
    def rank(self) -> int:
        return risk.ORDER.index(self.flags[0] if self.flags else "")

    @property
    def sides(self) -> tuple[str, str]:
        """The blobs to compare. A submodule's id names a commit elsewhere, so that side has no lines."""
        file, nothing = self.file, "0" * len(self.file.old_blob)
        return (
            nothing if file.old_mode == SUBMODULE else file.old_blob,
            nothing if file.new_mode == SUBMODULE else file.new_blob,
        )


def faults_of(change: Change) -> dict[str, set[str]]:
    """What the worker found against each path."""
    drifting = [found for axis in change.axes for found in axis.findings if found.level == "error"]
    outside = {violation.path for violation in change.outside}
    flags = defaultdict(set)
    for flag, paths in (
        (risk.OUTSIDE, outside),
        (risk.PROTECTED, {violation.path for violation in change.protected}),
        (risk.DRIFTS, {found.path for found in drifting} - outside),  # Leaving the boundary is a drift of scope too.
    ):
        for path in paths:
            flags[path].add(flag)
    return flags


def listed(store: Store, old: str, new: str, bookkeeping: list[str], faults: dict[str, set[str]]) -> list[Listed]:
    """In git's order."""
    files = [Listed(file, old_path, []) for file, old_path in compare.shown(store, old, new)]
    both_names = [each.file._replace(path=path) for each in files for path in {each.file.path, each.old_path}]
    counted = {file.path for file in without_bookkeeping(both_names, bookkeeping)}
    skipping = _skipping(store, [each for each in files if risk.may_hold_tests(each.file.path)])
    for file, old_path, flags in files:
        # A file that moved answers for the place it left as well.
        found = {*faults.get(file.path, ()), *faults.get(old_path, ())}
        if file.path not in counted and old_path not in counted:
            found.add(risk.BOOKKEEPING)
        elif file.status != "A" and is_test(old_path):
            found.add(risk.DELETED_TEST if file.status == "D" or not is_test(file.path) else risk.EDITED_TEST)
        if file.path in skipping:
            found.add(risk.SKIPPED_TEST)
        if old_path == file.path or risk.quiet_kind(old_path):
            found.add(risk.quiet_kind(file.path))
        flags += risk.in_order(found)
    return files


def _skipping(store: Store, files: list[Listed]) -> set[str]:
    found: set[str] = set()
    if not files:
        return found
    with blobs.reading(store) as reader:
        for each in files:
            with suppress(GitFailed):  # Where its lines would be, the page says that they are missing.
                if max(map(reader.size, each.sides)) <= limit("diff") and risk.skips_more(
                    *map(reader.read, each.sides)
                ):
                    found.add(each.file.path)
    return found
