"""The cycles that a repository records under `.cdd/`, on its target branch and on cycle branches."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import NamedTuple

from orchestration.formats.cdd import layout
from orchestration.formats.cdd.cycle import Content, Records, is_record
from orchestration.formats.text import path_text
from orchestration.formats.workflow.layout import ROOT as WORKFLOWS
from orchestration.rules.change import LINK, SUBMODULE
from orchestration.rules.errors import BadInput, GitFailed
from orchestration.rules.limits import require_within

from .repo import Repo, split0
from .source import Source
from .store import Store

ORIGIN = "refs/remotes/origin/"
MISSING = "The repository lacks this file's content, as a partial clone can."
BATCH = 100  # cycles whose records are in memory at once


class Folder(NamedTuple):
    key: str
    location: str
    branch: str  # empty on the target branch
    files: dict[str, str]  # blob ids, by name

    @property
    def state(self) -> str:
        return layout.state(self.location, on_target=not self.branch)


def known_branches(repo: Repo) -> dict[str, str]:
    """Local branches, and those of `origin` that have no local one: a fresh clone has its cycles only there."""
    listed = repo.text("for-each-ref", "--format=%(refname) %(objectname)", "refs/heads", ORIGIN)
    tips: dict[str, str] = {}
    for ref, tip in (line.split(" ") for line in listed.split("\n") if line):
        if ref != f"{ORIGIN}HEAD":
            tips.setdefault(ref.removeprefix(ORIGIN if ref.startswith(ORIGIN) else "refs/heads/"), tip)
    return tips


def cycle_tips(branches: Mapping[str, str]) -> dict[str, str]:
    """The tips of the `cycle/<id>` branches, by id."""
    named = {name.partition("/")[2]: tip for name, tip in branches.items() if name.startswith(layout.BRANCH_PREFIX)}
    return {key: tip for key, tip in named.items() if "/" not in key}


def has_records(repo: Repo, commits: Iterable[str]) -> bool:
    folders = (f"{commit}:{root}" for commit in commits for root in (layout.ROOT, WORKFLOWS))
    return any(kind == "tree" for _, kind, _ in repo.objects(folders))


def copy_branches(
    store: Store, source: Source, tips: Mapping[str, str], target: str, prefix: str = layout.BRANCH_PREFIX
) -> dict[str, str]:
    """Bring the branches in, and give those that arrived. One that git refuses does not stop the others."""

    def absent() -> dict[str, str]:
        kinds = (kind for _, kind, _ in store.objects(tips.values()))
        return {key: tip for (key, tip), kind in zip(tips.items(), kinds, strict=True) if kind != "commit"}

    if wanted := absent():
        with suppress(GitFailed):
            known = [target, *_without(tips, wanted).values()]
            store.take_refs(source, [f"refs/heads/{prefix}*"], wanted.values(), known=known)
        for key, tip in absent().items():
            with suppress(GitFailed):
                store.take(source, tip, prefix + key, known=[target])
    return _without(tips, absent())


def _without(tips: Mapping[str, str], others: Mapping[str, str]) -> dict[str, str]:
    return {key: tip for key, tip in tips.items() if key not in others}


def find_folders(repo: Repo, target: str, tips: Mapping[str, str]) -> list[Folder]:
    """The target wins. A branch speaks only for its own id, since it carries a stale copy of all the others."""
    by_location: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    for path, (mode, blob) in repo.entries(target, layout.ROOT).items():
        if mode not in (LINK, SUBMODULE) and (parts := layout.split_path(path_text(path))):
            by_location[parts[:2]][parts[2]] = blob
    found = {
        key: Folder(key, location, "", files)
        for (location, key), files in by_location.items()
        if layout.is_cycle(key, files)
    }
    others = {key: tip for key, tip in tips.items() if key not in found}
    named = repo.objects((f"{tip}:{layout.UNRELEASED}/{key}" for key, tip in others.items()))
    trees = {key: tree for key, (tree, kind, _) in zip(others, named, strict=True) if kind == "tree"}
    listed = list_trees(repo, set(trees.values()))
    for key, tree in trees.items():
        if listed[tree] and layout.is_cycle(key, listed[tree]):
            found[key] = Folder(key, f"{layout.UNRELEASED}/{key}", layout.BRANCH_PREFIX + key, listed[tree])
    return sorted(found.values(), key=lambda folder: (layout.number(folder.key), folder.key))


def list_trees(repo: Repo, trees: set[str]) -> dict[str, dict[str, str]]:
    """Many trees from one process, each as its difference from the empty tree."""
    files: dict[str, dict[str, str]] = defaultdict(dict)
    if not trees:
        return files
    empty = hashlib.new("sha1" if len(min(trees)) == 40 else "sha256", b"tree 0\0").hexdigest()
    feed = "".join(f"{empty} {tree}\n" for tree in trees).encode()
    fields = split0(repo.run("diff-tree", "--stdin", "-r", "-z", "--raw", "--no-abbrev", feed=feed).stdout)
    tree = ""
    for info, path in zip(fields[::2], fields[1::2], strict=True):
        *echoed, change = info.decode().split("\n")  # Git repeats each line of input before its answer.
        tree = echoed[-1].split()[1] if echoed else tree
        _, mode, _, blob, _ = change.split()
        if mode not in (LINK, SUBMODULE):
            files[tree][path_text(path)] = blob
    return files


def contents(repo: Repo, blobs: Iterable[str]) -> dict[str, Content]:
    found: dict[str, Content] = dict.fromkeys(blobs, MISSING)
    # In a partial clone, `cat-file` would die at the first blob that is not there.
    listing = ("rev-list", "--objects", "--no-object-names", "--missing=allow-any", "--ignore-missing", "--stdin")
    present = repo.text(*listing, feed="".join(f"{blob}\n" for blob in found).encode()).split() if found else []
    sizes = {}
    for blob, _, size in repo.objects(present):
        try:
            require_within("document", size)
            sizes[blob] = size
        except BadInput as problem:
            found[blob] = problem.message
    feed = "".join(f"{blob}\n" for blob in sizes).encode()
    output, at = repo.run("cat-file", "--batch=", feed=feed).stdout if sizes else b"", 0
    for blob, size in sizes.items():  # Each comes between two line feeds.
        found[blob] = output[at + 1 : at + 1 + size]
        at += size + 2
    return found


def read_records(repo: Repo, folders: list[Folder]) -> Iterable[tuple[Folder, Records]]:
    for start in range(0, len(folders), BATCH):
        batch = folders[start : start + BATCH]
        read = contents(repo, (blob for folder in batch for name, blob in folder.files.items() if is_record(name)))
        for folder in batch:
            yield folder, Records(folder.key, {n: read[blob] for n, blob in folder.files.items() if is_record(n)})
