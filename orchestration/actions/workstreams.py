"""Keeping a cycle's workstreams, and its overlaps with other cycles, in step with its brief.

Callers hold the write lock, and settle the cycle afterwards.
"""

from contextlib import suppress

from django.db.models import Q

from orchestration.models import Cycle, Overlap, Revision
from orchestration.rules.boundary import ANYWHERE
from orchestration.rules.errors import BadInput, Refused
from orchestration.rules.overlap import common_path
from orchestration.rules.roles import Actor
from orchestration.rules.verdict import OPEN
from orchestration.rules.words import short
from orchestration.rules.workstreams import Workstream

from . import ledger
from .base import record, withdraw
from .scheduling import cancel

MOST_OVERLAPS = 10


def follow(actor: Actor, cycle: Cycle, previous: Revision | None) -> None:
    if previous is None or previous.brief.boundary != cycle.brief.boundary:
        _find_overlaps(cycle)
    if not cycle.brief.workstreams and not (previous and previous.brief.workstreams):
        return
    if cycle.on_target or cycle.brief.base:
        raise Refused("Workstreams need branches of their own, and no fixed base.", field="workstreams")
    before = [each.name for each in previous.brief.workstreams] if previous else []
    parts = [(each, _part(actor, cycle, each, new=each.name not in before)) for each in cycle.brief.workstreams]
    for each, part in parts:
        shared = [] if each.shared else [other for first, other in parts if first.shared]
        part.parents.set([*cycle.parents.all(), *shared])
    for dropped in cycle.workstreams.exclude(key__in=cycle.part_keys()).exclude(stage="cancelled"):
        cancel(dropped.runs.all(), "it was taken out of the brief")
        withdraw(dropped.requests.all())
        dropped.halt = dropped.stage = "cancelled"
        dropped.next_actor = dropped.next_action = ""
        dropped.save()
        record(actor, "cycle.cancelled", f"took it out of cycle {cycle.key}", dropped)


def _part(actor: Actor, cycle: Cycle, workstream: Workstream, *, new: bool) -> Cycle:
    key, brief = f"{cycle.key}.{workstream.name}", cycle.brief.of_workstream(workstream)
    part = cycle.project.cycles.filter(key=key).select_related("current_revision").first()
    if (part and part.whole_id != cycle.pk) or len(key) > 64:
        raise Refused(f"The id {key} is taken or too long. Give the workstream another name.", field="workstreams")
    if part is None:
        opening = {"opened_by": actor.name, "opened_tip": cycle.opened_tip, "already_dirty": cycle.already_dirty}
        part = cycle.workstreams.create(project=cycle.project, key=key, branch=f"cycle/{key}", **opening)
    previous, whole = part.current_revision, cycle.revision
    if previous is None or previous.digest != brief.digest():
        part.current_revision = revision = part.revisions.create(
            number=previous.number + 1 if previous else 1,
            digest=brief.digest(),
            content=brief.model_dump(),
            from_conventions=whole.from_conventions,
            author=whole.author,
            boundary_by=whole.boundary_by,
        )
        text = f"gave it its part of cycle {cycle.key}: revision {revision.number}, {short(revision.digest)}"
        record(actor, "brief.pinned", text, part, digest=revision.digest)
    if new:  # It may have been taken out of the brief earlier.
        part.halt, part.inspection = cycle.halt, None
    if part.title != brief.title:
        part.title = brief.title
        ledger.find_anew(part.tasks.all())
    part.save()
    return part


def _find_overlaps(cycle: Cycle) -> None:
    """A cycle with no boundary overlaps with all, which tells nobody anything."""
    Overlap.objects.filter(Q(cycle=cycle) | Q(other=cycle)).delete()
    if cycle.brief.boundary == ANYWHERE:
        return
    others = cycle.project.cycles.filter(whole=None, stage__in=OPEN).exclude(pk=cycle.pk)
    others = others.exclude(parents=cycle).exclude(children=cycle).order_by("-id")
    found: list[Overlap] = []
    for other, boundary in others.values_list("pk", "current_revision__content__boundary"):
        with suppress(BadInput):  # Too large to compare, and this only informs.
            if boundary != ANYWHERE and (path := common_path(cycle.brief.boundary, boundary)):
                found.append(Overlap(cycle=cycle, other_id=other, path=path))
        if len(found) == MOST_OVERLAPS:
            break
    Overlap.objects.bulk_create(found)
