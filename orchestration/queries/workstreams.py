"""A cycle's workstreams, and the other cycles that could get in its way."""

from typing import Any

from django.db.models import Q

from orchestration.models import Cycle, Overlap
from orchestration.rules.facts import PartFacts
from orchestration.rules.verdict import CLOSED

from .access import whole_cycles


def parts_of(cycle: Cycle) -> list[Cycle]:
    """Those in the present brief, in the order in which they merge."""
    if not (keys := cycle.part_keys()):
        return []
    found = sorted(whole_cycles().filter(whole=cycle, key__in=keys), key=lambda part: keys.index(part.key))
    for part in found:
        part.whole = cycle
    return found


def state_of(parts: list[Cycle]) -> dict[str, list[int | None]]:
    """What a merge of them is made from."""
    return {part.key: [part.submission_id, part.current_revision_id] for part in parts}


def workstream_facts(cycle: Cycle, parts: list[Cycle]) -> dict[str, Any]:
    root = cycle.root
    merged = root.submission.parts if root.submission else {}
    if cycle.whole:
        holds_this = merged.get(cycle.key) == state_of([cycle])[cycle.key]
        conflicted = (root.merge_problem or {"parts": {}})["parts"].get(cycle.key) == state_of([cycle])[cycle.key]
        failing = {
            key: why for key, why in root.failing.items() if (conflicted if key == "integration" else holds_this)
        }
        return {"whole": root.key, "whole_fails": next(iter(failing.values()), "")}
    now, problem = state_of(parts), cycle.merge_problem
    return {
        "parts": [
            PartFacts(p.key, p.ready, merged == now and not _faulted(p), f"is {p.halt}" if p.halt else "")
            for p in parts
        ],
        "merge_problem": problem["why"] if problem and problem["parts"] == now else "",
    }


def _faulted(part: Cycle) -> bool:
    """It passed alone and was merged, but a reviewer has faulted it since."""
    return not part.ready and bool({"review", "accept"} & set(part.failing))


def overlaps(cycle: Cycle) -> dict[str, str]:
    """Other open cycles, each with a path that both could change."""
    found = Overlap.objects.filter(Q(cycle=cycle) | Q(other=cycle)).exclude(cycle__stage__in=CLOSED)
    rows = found.exclude(other__stage__in=CLOSED).values_list("cycle__key", "other__key", "path")[:20]
    return {other if one == cycle.key else one: path for one, other, path in rows}
