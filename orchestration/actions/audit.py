"""Checking the history. A broken chain blocks every cycle until it is whole again."""

from orchestration.models import ChainHead, Cycle
from orchestration.queries import history
from orchestration.rules.verdict import CLOSED

from .base import writing
from .settle import resettle


def check_all() -> str:
    broken = history.first_break()
    if not broken and history.head().broken:  # A quick check may have found a decision without its event.
        broken = next(filter(None, map(history.break_in, Cycle.objects.exclude(stage__in=CLOSED))), "")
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
    for cycle in Cycle.objects.exclude(stage__in=CLOSED):
        resettle(cycle)
