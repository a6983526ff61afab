"""Merging and comparing trees, without a checkout."""

import re
from collections.abc import Sequence
from typing import IO, NamedTuple

from orchestration.formats.text import path_text
from orchestration.rules.change import LINK, FileChange, without_bookkeeping
from orchestration.rules.errors import GitFailed
from orchestration.rules.findings import Hunk
from orchestration.rules.limits import require_within
from orchestration.rules.words import short

from .repo import Repo, split0

DIFF_TREE = ("diff-tree", "-r", "-z", "--raw", "--no-abbrev", "--ignore-submodules=none")
DIFF_TREES = ("diff-tree", "-r", "--find-renames", "--ignore-submodules=none", "--no-ext-diff", "--no-textconv")
AS_TEXT = ("--text", "--no-ext-diff", "--no-textconv", "--no-color")
HUNK_HEADER = re.compile(rb"(?m)^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@")


class Merge(NamedTuple):
    tree: str
    conflicts: list[str]

    @property
    def clean_tree(self) -> str | None:
        return None if self.conflicts else self.tree


def merge(repo: Repo, target: str, head: str) -> Merge:
    try:
        result = repo.run("merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", target, head, ok=(0, 1))
    except GitFailed as error:
        if "unrelated histories" not in error.message:
            raise
        raise GitFailed(
            f"{short(head)} shares no history with {short(target)}. In a shallow clone, run `git fetch --unshallow`; "
            "otherwise rebase the work onto the target."
        ) from None
    if not result.stdout:  # Exit 1 means a conflict only when a tree comes with it.
        raise GitFailed(f"git could not merge {short(head)}: {result.stderr.decode(errors='replace').strip()}")
    tree, *paths = split0(result.stdout)
    conflicts = [path_text(path) for path in paths if path]
    return Merge(tree.decode(), conflicts or (["a renamed folder"] if result.returncode else []))


def apply_step(repo: Repo, tree: str, before: str, after: str) -> Merge:
    """`tree` with the difference from `before` to `after` applied: a cherry-pick, on any git from 2.38."""
    root = repo.make_commit(repo.tree_of(before), [], "before")
    ours, theirs = repo.make_commit(tree, [root], "ours"), repo.make_commit(repo.tree_of(after), [root], "after")
    return merge(repo, ours, theirs)


def raw_changes(repo: Repo, old: str, new: str) -> dict[bytes, FileChange]:
    """Each differing path. Renames are off, so that a move shows both of its names."""
    fields = split0(repo.run(*DIFF_TREE, "--no-renames", old, new).stdout)
    found = {}
    for info, path in zip(fields[::2], fields[1::2], strict=True):
        old_mode, new_mode, old_blob, new_blob, status = info[1:].decode().split()
        found[path] = FileChange(path_text(path), status, old_mode, new_mode, old_blob, new_blob)
    return found


def changes(repo: Repo, old: str, new: str) -> list[FileChange]:
    files = raw_changes(repo, old, new).values()
    require_within("files", len(files))
    return [f._replace(link_target=path_text(repo.blob(f.new_blob))) if f.new_mode == LINK else f for f in files]


def alike(repo: Repo, one: str | None, other: str, bookkeeping: list[str]) -> bool:
    """Whether two trees are the same, apart from bookkeeping. None stands for a merge that conflicted."""
    if one is None or one == other:
        return one is not None
    return not without_bookkeeping(raw_changes(repo, one, other).values(), bookkeeping)


def renames(repo: Repo, old: str, new: str) -> dict[str, str]:
    """New name to old name, for display only."""
    return {file.path: old_path for file, old_path in shown(repo, old, new) if file.status == "R"}


class Shown(NamedTuple):
    """A file as a reader sees it, where a move is one entry."""

    file: FileChange
    old_path: str  # differs from the file's path after a move


def shown(repo: Repo, old: str, new: str) -> list[Shown]:
    """For display only. What is judged is `changes`."""
    fields, found = iter(split0(repo.run(*DIFF_TREE, "--find-renames", old, new).stdout)), []
    for info in fields:
        old_mode, new_mode, old_blob, new_blob, status = info[1:].decode().split()
        old_path = path_text(next(fields))
        path = path_text(next(fields)) if status[0] == "R" else old_path
        found.append(Shown(FileChange(path, status[0], old_mode, new_mode, old_blob, new_blob), old_path))
    require_within("files", len(found))
    return found


def line_counts(repo: Repo, old: str, new: str) -> dict[str, tuple[int, int] | None]:
    """Lines added and removed, by the paths of `shown`. None for a file that holds NUL bytes."""
    fields = iter(split0(repo.run(*DIFF_TREES, "-z", "--numstat", old, new).stdout))
    found: dict[str, tuple[int, int] | None] = {}
    for field in fields:
        added, removed, path = field.split(b"\t", 2)
        if not path:  # The two names of a move follow.
            _, path = next(fields), next(fields)
        found[path_text(path)] = None if added == b"-" else (int(added), int(removed))
    return found


def write_patch(repo: Repo, old: str, new: str, sink: IO[bytes], *options: str) -> None:
    repo.run(*DIFF_TREES, "--patch", "--full-index", *options, old, new, sink=sink)


def touched_in_history(repo: Repo, target: str, head: str) -> set[str]:
    options = ("--format=", "--name-only", "-z", "--no-renames", "--ignore-submodules=none")
    return {path_text(path) for path in split0(repo.run("log", *options, f"{target}..{head}").stdout)}


def patch(repo: Repo, old_blob: str, new_blob: str, *options: str) -> bytes:
    """The difference between two blobs as text, whatever the repository's attributes or a NUL byte say."""
    blobs = [
        blob if blob.strip("0") else repo.text("hash-object", "-w", "-t", "blob", "--stdin")
        for blob in (old_blob, new_blob)
    ]
    return repo.run("diff", *AS_TEXT, *options, *blobs).stdout


def hunks(repo: Repo, pairs: Sequence[tuple[str, str]]) -> list[list[Hunk]]:
    """Which lines differ in each pair of blobs. They are put into two trees, so that one diff serves them all."""
    if not pairs:
        return []
    sides = ("".join(f"100644 blob {pair[side]}\t{at}\n" for at, pair in enumerate(pairs)) for side in (0, 1))
    old, new = repo.text("mktree", "--batch", "--missing", feed="\n".join(sides).encode()).split()
    diff = repo.run("diff-tree", "--patch", "--unified=0", *AS_TEXT, old, new).stdout
    found: list[list[Hunk]] = [[] for _ in pairs]
    for file in diff.removeprefix(b"diff --git a/").split(b"\ndiff --git a/") if diff else []:
        headers = HUNK_HEADER.findall(file)
        found[int(file.partition(b" ")[0])] = [Hunk(*(int(number or 1) for number in each)) for each in headers]
    return found


class Step(NamedTuple):
    commit: str
    tree: str
    author: str
    subject: str


def steps(repo: Repo, old: str, new: str) -> list[Step]:
    """How a branch got from `old` to `new`, oldest first."""
    log = repo.run("log", "-z", "--first-parent", "--reverse", "--format=%H%n%T%n%an%n%s", f"{old}..{new}").stdout
    return [Step(*entry.decode(errors="replace").split("\n", 3)) for entry in split0(log)]
