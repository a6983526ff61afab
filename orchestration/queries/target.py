"""Accounting for a move of the target branch: which cycles landed, and which commits belong to none."""

from itertools import pairwise
from typing import NamedTuple

from orchestration.git.compare import Step, alike, merge, raw_changes, steps
from orchestration.git.store import Store
from orchestration.models import Cycle, Project, Stray
from orchestration.rules.change import without_bookkeeping
from orchestration.rules.errors import GitFailed
from orchestration.rules.facts import Change
from orchestration.rules.verdict import Verdict
from orchestration.rules.words import count, short

from .access import whole_cycles
from .cycles import unacknowledged
from .gate import verdict_for

MOST_STEPS = 200  # A longer move is shown as one step.


class Landing(NamedTuple):
    cycle: Cycle
    verdict: Verdict
    start: int  # It took the target from this place in the chain ...
    end: int  # ... to this one.
    accepted: bool  # Exactly the change that a person accepted, and nothing besides.
    verified: bool  # Exactly the tree that our worker checked.

    @property
    def green(self) -> bool:
        return self.verdict.ok and self.accepted and self.verified


class Account(NamedTuple):
    chain: list[Step]  # the old tip, then each step
    landings: list[Landing]
    strays: list[Stray]  # not saved yet
    dropped: list[Stray]  # those that a rewrite took off the branch
    touched: set[str]


def account_for(project: Project, old: str, new: str) -> Account:
    store, dropped = project.store, []
    if not store.is_ancestor(old, new):
        # Count from before the first of these, or rewording a commit would hide what it changed.
        dropped = [stray for stray in unacknowledged(project) if not store.is_ancestor(stray.commit, new)]
        old = dropped[0].previous if dropped else old
    first = Step(old, store.tree_of(old), "", "")
    if not store.is_ancestor(old, new):
        chain = [first, Step(new, store.tree_of(new), "", f"{project.target_branch} was rewritten from {short(old)}")]
    elif len(later := steps(store, old, new)) > MOST_STEPS:
        chain = [first, later[-1]._replace(author="", subject=count(len(later), "commit"))]
    else:
        chain = [first, *later]
    moves = [list(raw_changes(store, a.commit, b.commit).values()) for a, b in pairwise(chain)]
    touched = [{file.path for file in files} for files in moves]

    landings = []
    for cycle in whole_cycles().filter(project=project, landed="", whole=None).exclude(last_merge=None):
        if (landing := _landing(cycle, chain, touched)) and (landing.accepted or not cycle.on_target):
            landings.append(landing)
    accepted = {place: each for each in landings if each.accepted for place in range(each.start, each.end)}
    # A cancelled cycle did not land just because its successor holds the same lines.
    landings = [each for each in landings if each.accepted or not each.cycle.halt or each.end - 1 not in accepted]
    bookkeeping = project.conventions.bookkeeping
    strays = [
        Stray(
            project=project,
            commit=b.commit,
            previous=a.commit,
            author=b.author,
            subject=b.subject,
            files=sorted(paths),
            on_cards=place not in accepted,
        )
        for place, ((a, b), files, paths) in enumerate(zip(pairwise(chain), moves, touched, strict=True))
        if not (place in accepted and accepted[place].green) and without_bookkeeping(files, bookkeeping)
    ]
    return Account(chain, landings, strays, dropped, set().union(*touched))


def _landing(cycle: Cycle, chain: list[Step], touched: list[set[str]]) -> Landing | None:
    """By trees, not by commit ids, so that a squash or a rebase is recognised like a merge."""
    change = cycle.last_merge.change if cycle.last_merge else None
    if change is None or change.own_commits is not None or cycle.brief.base:
        return None
    store, bookkeeping = cycle.project.store, cycle.brief.bookkeeping
    near = [
        end
        for end, paths in enumerate(touched, 1)
        if paths.intersection(change.first_paths) or (paths and change.file_count > len(change.first_paths))
    ]
    holding = [end for end in near if _merged(store, chain[end], change) == chain[end].tree]
    # Our own landing names its commit, which matters when the last commits of a branch undo each other.
    ends = [end for end, step in enumerate(chain) if step.commit in (cycle.landing, cycle.head) and end] or holding
    if not ends or not change.file_count or _merged(store, chain[0], change) == chain[0].tree:
        return None
    end = ends[-1] if chain[ends[-1]].commit == cycle.landing else ends[0]
    start = next(
        (s for s in range(end) if alike(store, _merged(store, chain[s], change), chain[end].tree, bookkeeping)), None
    )
    verdict = verdict_for(cycle)
    agreed = all(r.through for r in verdict.requirements if r.key in ("accept", "dependencies"))
    return Landing(
        cycle,
        verdict,
        end - 1 if start is None else start,
        end,
        accepted=agreed and start is not None,
        verified=alike(store, change.tree, chain[end].tree, bookkeeping),
    )


def _merged(store: Store, step: Step, change: Change) -> str | None:
    try:
        return merge(store, step.commit, change.merged).clean_tree
    except GitFailed:  # After a rewrite the two may share no history.
        return None
