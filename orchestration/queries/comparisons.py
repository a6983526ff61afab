"""Which two trees a cycle's diff compares. This runs git, so keep it out of transactions."""

from typing import NamedTuple

from django.db.models import Max

from orchestration.git import compare
from orchestration.models import Cycle, Decision, Run
from orchestration.rules import kinds
from orchestration.rules.errors import NotFound
from orchestration.rules.facts import Change
from orchestration.rules.roles import Actor


class Comparison(NamedTuple):
    old: str
    new: str
    conflicts: tuple[str, ...] = ()  # files whose earlier change no longer applies to the later target


def between(cycle: Cycle, first: int, last: int) -> Comparison:
    """From one submission to another, by number. A first of 0 stands for the target."""
    later = _change(cycle, last)
    if not first:
        return Comparison(later.base, later.tree)
    earlier, store = _change(cycle, first), cycle.project.store
    if earlier.base == later.base:
        return Comparison(earlier.tree, later.tree)
    # The earlier change is replayed on the later target, so that the target's own progress is on both sides.
    again = compare.apply_step(store, store.tree_of(later.base), earlier.base, earlier.merged)
    return Comparison(again.tree, later.tree, tuple(again.conflicts))


def _change(cycle: Cycle, number: int) -> Change:
    if cycle.submission and cycle.submission.number == number and cycle.change:
        return cycle.change
    for run in cycle.runs.filter(kind=Run.Kind.INSPECT, submission__number=number).order_by("-id").iterator(1):
        if run.change and run.change.merged:
            return run.change
    raise NotFound(f"Cycle {cycle.key} has no submission {number} that merged with the target. Choose another.")


def last_reviewed(cycle: Cycle, actor: Actor) -> int:
    """The number of the newest submission that this person reviewed or decided on, or 0."""
    decided = Decision.objects.filter(request__cycle=cycle, request__kind=kinds.ACCEPT, by=actor.name)
    reviewed = cycle.submissions.filter(commit__in=cycle.reviews.filter(by=actor.name).values("commit"))
    return max(
        decided.aggregate(last=Max("request__inspection__submission__number"))["last"] or 0,
        reviewed.aggregate(last=Max("number"))["last"] or 0,
    )
