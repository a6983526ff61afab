"""Which commits a recorded cycle made. Commit ids quoted in records outlive no rewrite, so only history is asked."""

import heapq
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from orchestration.formats.cdd import layout
from orchestration.formats.text import path_text

from .recorded import Folder
from .repo import Repo

FAR_AHEAD = 100  # A branch this far ahead sits on an old copy of the history.
LOG = (
    *("log", "--stdin", "-z", "--date-order", "--format=%x00%H %P%n%s", "--full-history", "--sparse"),
    *("--root", "--name-status", "--no-renames", "--diff-merges=first-parent", "--no-show-signature"),
)


class Range(NamedTuple):
    base: str = ""  # empty if the history begins with the cycle, as a shallow clone's may
    head: str = ""
    rule: str = ""  # "merge", "branch" or "records"


@dataclass
class Commit:
    place: int  # Children come before their parents.
    parents: list[str]
    subject: str
    written: set[str] = field(default_factory=set)  # the cycle folders in which it adds or changes a file
    added: set[str] = field(default_factory=set)  # the ids of the cycles to which it adds a file


def find_ranges(
    repo: Repo, target: str, target_branch: str, tips: Mapping[str, str], folders: list[Folder]
) -> dict[str, Range]:
    if not folders:
        return {}
    history = History(repo, target, [tips[folder.key] for folder in folders if folder.key in tips])
    return {
        folder.key: history.by_merge(folder, target_branch)
        or history.by_branch(tips.get(folder.key, ""))
        or history.by_records(folder, tips.get(folder.key, ""))
        for folder in folders
    }


class History:
    """The commit graph, from one `git log`. Asking git about each cycle would take hundreds of processes."""

    def __init__(self, repo: Repo, target: str, tips: Iterable[str]):
        feed = "".join(f"{commit}\n" for commit in (target, *tips)).encode()
        self.commits = _parse(repo.run(*LOG, "--", layout.ROOT, feed=feed).stdout)
        self.on_target = self._reachable(target, set())
        self.merges: dict[str, list[Commit]] = defaultdict(list)  # by the id that they add, oldest first
        self.writers: dict[str, list[str]] = defaultdict(list)  # by the folder that they write to, oldest first
        for name, commit in reversed(self.commits.items()):
            if len(commit.parents) < 2:
                for location in commit.written:
                    self.writers[location].append(name)
            elif len(commit.added) == 1 and name in self.on_target:
                self.merges[min(commit.added)].append(commit)

    def by_merge(self, folder: Folder, target_branch: str) -> Range | None:
        # The target being merged into a branch brings other cycles with it, and its parents are the wrong way round.
        backwards = rf"merge (?:(?:remote-tracking )?branch )?'?(?:\w+/)?{re.escape(target_branch)}(?![\w/-])"
        for merge in [] if folder.branch else self.merges[folder.key]:
            if re.search(layout.mention(folder.key), merge.subject, re.IGNORECASE) and not re.match(
                backwards, merge.subject, re.IGNORECASE
            ):
                return Range(self._merge_base(*merge.parents[:2]), merge.parents[1], "merge")
        return None

    def by_branch(self, tip: str) -> Range | None:
        ahead = self._reachable(tip, self.on_target, FAR_AHEAD) if tip else set()
        forks = {parent for name in ahead for parent in self.commits[name].parents if parent in self.on_target}
        if not forks or len(ahead) >= FAR_AHEAD:
            return None
        return Range(min(forks, key=lambda name: self.commits[name].place), tip, "branch")

    def by_records(self, folder: Folder, tip: str) -> Range:
        within = self._reachable(tip, self.on_target) if folder.branch else self.on_target
        for location in (f"{layout.UNRELEASED}/{folder.key}", folder.location):
            if writers := [name for name in self.writers[location] if name in within]:
                return Range(next(iter(self.commits[writers[0]].parents), ""), writers[-1], "records")
        return Range()

    def _reachable(self, start: str, stop: set[str], most: float = float("inf")) -> set[str]:
        seen: set[str] = set()
        waiting = [start]
        while waiting and len(seen) < most:
            if (name := waiting.pop()) not in seen and name not in stop:
                seen.add(name)
                waiting += self.commits[name].parents
        return seen

    def _merge_base(self, one: str, other: str) -> str:
        """Walk down from both, newest first, to the first commit that both sides reach."""
        sides: dict[str, int] = defaultdict(int)
        sides[one] |= 1
        sides[other] |= 2
        waiting = sorted((self.commits[name].place, name) for name in sides)
        while waiting:
            _, name = heapq.heappop(waiting)
            if sides[name] == 3:
                return name
            for parent in self.commits[name].parents:
                if parent not in sides:
                    heapq.heappush(waiting, (self.commits[parent].place, parent))
                sides[parent] |= sides[name]
        return ""


def _parse(log: bytes) -> dict[str, Commit]:
    """An empty field comes before each commit, and pairs of status and path after it."""
    commits: dict[str, Commit] = {}
    fields = iter(log.split(b"\0")[:-1])
    for first in fields:
        second = next(fields)
        if not first:
            header, _, subject = second.decode(errors="replace").partition("\n")
            name, *parents = header.split(" ")
            commit = commits[name] = Commit(len(commits), list(filter(None, parents)), subject)
        elif (status := first.strip()) != b"D" and (parts := layout.split_path(path_text(second))):
            commit.written.add(parts[0])
            if status == b"A" and layout.is_cycle(parts[1], [parts[2]]):
                commit.added.add(parts[1])
    return commits
