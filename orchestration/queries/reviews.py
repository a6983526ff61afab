"""What a reviewer is shown."""

from dataclasses import replace

from orchestration.models import Cycle, Review
from orchestration.rules.chain import digest
from orchestration.rules.checklist import Item
from orchestration.rules.drift import AxisVerdict
from orchestration.rules.evidence import judge_item
from orchestration.rules.requirement import Requirement, Status, with_waivers
from orchestration.rules.review import axis_evidence

from .gate import facts_for


def subject(cycle: Cycle) -> str:
    """Names the change and the revision that were on screen. Empty while there is nothing to review."""
    merged = cycle.last_merge
    if cycle.change is None or merged is None or merged.revision_id != cycle.current_revision_id:
        return ""
    return digest([cycle.pk, cycle.revision.number, cycle.change.identity])[:12]


def history(cycle: Cycle) -> list[Review]:
    """Oldest first. A review that was carried to a later revision is a copy with the same time, and is left out."""
    return list({review.created_at: review for review in cycle.reviews.order_by("-id")}.values())[::-1]


def axes(cycle: Cycle, *, granting: bool = False) -> list[AxisVerdict]:
    """With `granting`, as they will stand once the exceptions that the writer asked for are granted."""
    if not subject(cycle):
        return []
    facts = facts_for(cycle)
    return axis_evidence(replace(facts, change=cycle.change), facts.pleaded if granting else ())


def items(cycle: Cycle) -> list[tuple[Item, Requirement]]:
    """Each checklist item that this cycle's gate holds, with how it stands."""
    if not cycle.brief.checklist:
        return []
    facts, found = facts_for(cycle), []
    by_number = {item.number: item for item in cycle.brief.checklist}
    for each in facts.items:
        item = by_number[each.number]
        if item.command and not facts.checks:
            found.append((item, Requirement("checklist", Status.WAITING, "its command has not run")))
        else:
            found.append((item, with_waivers(judge_item(each, facts), facts)))
    return found
