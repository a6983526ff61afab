"""Checking the history. A broken chain blocks every cycle until it is whole again."""

from orchestration.models import ChainHead, Cycle
from orchestration.queries import history
from orchestration.rules.verdict import OPEN

from .base import writing
from .settle import resettle

STRETCH = 20_000  # events; about a second of a worker


def check_some() -> None:
    """The hourly audit: the newest stretch of the history, and the next of the older ones in turn."""
    head = history.head()
    newest = max(head.number - STRETCH, 0)
    turn = head.audited if head.audited < newest else 0
    # Only the whole chain can say where it first breaks, or that it is whole again.
    if head.broken or history.first_break(newest) or (newest and history.first_break(turn, STRETCH)):
        check_all()
    elif newest:
        ChainHead.objects.update(audited=turn + STRETCH)


def check_all() -> str:
    broken = history.first_break()
    if not broken and history.head().broken:  # A quick check may have found a decision without its event.
        broken = next(filter(None, map(history.break_in, Cycle.objects.filter(stage__in=OPEN))), "")
    _store(broken)
    return broken


def check_cycle(cycle: Cycle) -> None:
    if broken := history.break_in(cycle):
        _store(broken)


def _store(broken: str) -> None:
    if broken == history.head().broken:
        return
    with writing():
        ChainHead.objects.update(broken=broken)
    for cycle in Cycle.objects.filter(stage__in=OPEN):
        resettle(cycle)
