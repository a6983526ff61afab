"""A design's rounds with their verdicts."""

from collections import defaultdict
from collections.abc import Sequence

from orchestration.models import Cycle, Design, DesignRound, Request
from orchestration.rules import designs, kinds
from orchestration.rules.batches import Candidate
from orchestration.rules.designs import Part, Round

from .answers import Standing, by_key


def all_rounds(shown: Sequence[Design]) -> dict[int, list[Round]]:
    """By design."""
    rows, found = list(DesignRound.objects.filter(design__in=shown)), defaultdict(list)
    standing = by_key(Request.objects.filter(kind=kinds.DESIGN, key__in=[row.request_key for row in rows]))
    for row in rows:
        found[row.design_id].append(as_round(row, standing[row.request_key]))
    return found


def rounds_of(design: Design) -> list[Round]:
    return all_rounds([design])[design.pk]


def as_round(row: DesignRound, standing: Standing) -> Round:
    request, decision = standing
    state = designs.STATES[decision.outcome] if decision else "pending" if standing.is_open else "overtaken"
    said = (decision.option, decision.note, decision.instead, decision.by) if decision else ()
    candidates = [Candidate(*each) for each in row.candidates]
    return Round(row.number, row.region, row.basis, row.prompt, row.refusal, candidates, state, request.pk, *said)


def unaccepted_for(cycle: Cycle) -> dict[str, list[Part]]:
    """For each design that its brief names. One that was never opened has an unaccepted layout."""
    if not (surfaces := cycle.brief.designs):
        return {}
    opened = {
        design.surface: design for design in Design.objects.filter(project=cycle.project_id, surface__in=surfaces)
    }
    rounds = all_rounds(list(opened.values()))
    return {
        surface: designs.unaccepted(rounds[opened[surface].pk] if surface in opened else []) for surface in surfaces
    }
