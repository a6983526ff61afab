"""A cycle's workstreams, and the other cycles that could get in its way."""

from typing import Any

from django.db.models import Q, QuerySet

from orchestration.models import Cycle, Overlap
from orchestration.models.prepared import prepared
from orchestration.rules.facts import PartFacts
from orchestration.rules.globs import Globs
from orchestration.rules.requirement import COORDINATOR
from orchestration.rules.verdict import CLOSED

from .access import cycles_where


def parts_of(cycle: Cycle) -> list[Cycle]:
    """Those in the present brief, in the order in which they merge."""
    if not (keys := cycle.part_keys()):
        return []
    found = sorted(cycles_where(Q(whole=cycle.pk, key__in=keys)), key=lambda part: keys.index(part.key))
    for part in found:
        part.whole = cycle
    return found


def state_of(parts: list[Cycle]) -> dict[str, list[int | None]]:
    """What a merge of them is made from."""
    return {part.key: [part.submission_id, part.current_revision_id] for part in parts}


def workstream_facts(cycle: Cycle, parts: list[Cycle]) -> dict[str, Any]:
    if cycle.whole:
        return _of_the_whole(cycle, cycle.whole)
    now, problem = state_of(parts), cycle.merge_problem
    merged = bool(cycle.submission and cycle.submission.parts == now)
    return {
        "parts": [PartFacts(part.key, part.alone, merged, f"is {part.halt}" if part.halt else "") for part in parts],
        "merge_problem": problem["why"] if problem and problem["parts"] == now else "",
    }


def _of_the_whole(part: Cycle, whole: Cycle) -> dict[str, str]:
    """What became of a merge that holds this workstream as it is now."""
    own = state_of([part])[part.key]
    merged = bool(whole.submission and whole.submission.parts.get(part.key) == own)
    conflicted = bool(whole.merge_problem and whole.merge_problem["parts"].get(part.key) == own)
    failing = {key: why for key, why in whole.failing.items() if (conflicted if key == "integration" else merged)}
    if failing and failing.keys() <= {"review", "accept"}:
        paths = whole.all_findings().filter(state="open").values_list("path", flat=True)
        failing = failing if not paths or any(answers_for(part, path) for path in paths) else {}
    rejected = whole.blocked and whole.next_actor == COORDINATOR and whole.stage != "planning"
    verdict = "accepted" if whole.stage == "accepted" else "rejected" if rejected else ""
    return {"whole": whole.key, "whole_fails": next(iter(failing.values()), ""), "whole_verdict": verdict * merged}


def answers_for(part: Cycle, path: str) -> bool:
    """A finding goes to the writer of its file, or to all if the file is nobody's."""
    return Globs(part.brief.boundary).covers(path) or not Globs(part.root.brief.boundary).covers(path)


@prepared
def _overlaps(cycle: int) -> QuerySet[Overlap, tuple[str, str, str]]:
    found = Overlap.objects.filter(Q(cycle=cycle) | Q(other=cycle)).exclude(cycle__stage__in=CLOSED)
    return found.exclude(other__stage__in=CLOSED).values_list("cycle__key", "other__key", "path")[:20]


def overlaps(cycle: Cycle) -> dict[str, str]:
    """Other open cycles, each with a path that both could change."""
    return {other if one == cycle.key else one: path for one, other, path in _overlaps(cycle.pk)}
