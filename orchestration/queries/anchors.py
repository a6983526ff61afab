"""Each anchor of a cycle: what was claimed for it, and what the worker saw."""

from dataclasses import replace
from typing import Any, NamedTuple

from orchestration.formats.wakeflow.result import Result
from orchestration.formats.wakeflow.root import claims
from orchestration.models import Cycle, Run, TargetResult
from orchestration.rules.anchor_proof import judge_anchor, why_not_red
from orchestration.rules.anchors import Anchor
from orchestration.rules.evidence import judge_item
from orchestration.rules.facts import CheckFacts, Facts
from orchestration.rules.requirement import Requirement, Status, with_waivers

from .gate import facts_for
from .workstreams import parts_of

NOT_RUN = Requirement("anchors", Status.WAITING, "its command has not run on this submission")


class Proof(NamedTuple):
    anchor: Anchor
    standing: Requirement
    claim: dict[str, Any] | None = None
    green: Run | None = None
    red: Run | None = None
    is_red: bool = False


def proofs(cycle: Cycle) -> list[Proof]:
    """Until the workstreams are merged, an anchor stands as it does in its own."""
    parts = [] if cycle.submission else parts_of(cycle)
    early = {_name(proof.anchor): proof for part in parts for proof in _proofs(part) if proof.anchor.command}
    said: dict[tuple[str, str], dict[str, Any]] = {}
    current = TargetResult.objects.filter(task__demand__cycle=cycle.root, history_reason="")
    for content in current.values_list("content", flat=True):
        said |= {(content["taskPackageId"], name): each for name, each in claims(Result(**content)).items()}
    return [early.get(_name(p.anchor), p)._replace(claim=said.get(_name(p.anchor))) for p in _proofs(cycle)]


def _name(anchor: Anchor) -> tuple[str, str]:
    return anchor.package, anchor.id


def _proofs(cycle: Cycle) -> list[Proof]:
    if not cycle.brief.anchors:
        return []
    facts = facts_for(cycle)
    places = {_name(probe.anchor): place for place, probe in cycle.brief.probes().items()}
    checks = {check.position: check for check in facts.checks if check.run}
    runs = cycle.inspection.checks.select_related("on_target").order_by("id") if cycle.inspection else []
    newest, found = {run.position: run for run in runs}, []
    for anchor in cycle.brief.anchors:
        if not anchor.command:
            found.append(Proof(anchor, _as_item(anchor, facts)))
        elif check := checks.get(places[_name(anchor)]):
            found.append(_proof(anchor, check, newest[check.position], facts, landed=bool(cycle.landed)))
        else:
            found.append(Proof(anchor, NOT_RUN))
    return found


def _proof(anchor: Anchor, check: CheckFacts, green: Run, facts: Facts, *, landed: bool) -> Proof:
    standing = with_waivers(judge_anchor(check, facts), facts)
    if facts.stale and standing.through and not landed:
        standing = replace(standing, status=Status.STALE, reason=f"the {facts.stale} changed since this was checked")
    red = check.run.on_target if check.run else None
    return Proof(
        anchor, standing, None, green, green.on_target, bool(red and check.run and not why_not_red(red, check.run))
    )


def _as_item(anchor: Anchor, facts: Facts) -> Requirement:
    text = anchor.item().text
    if item := next((item for item in facts.items if item.text == text), None):
        return with_waivers(judge_item(item, facts), facts)
    return Requirement("checklist", Status.WAITING, "a reviewer settles it on the whole cycle")
