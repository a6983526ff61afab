"""Answering an agent's hooks. Nothing here counts as evidence: the worker's check of the commit does."""

from collections.abc import Sequence
from typing import Any

from orchestration.formats.text import visible
from orchestration.models import Cycle, Decision
from orchestration.queries import access
from orchestration.queries.gate import moved_to, verdict_for
from orchestration.rules import hooks, kinds
from orchestration.rules.brief import REPINNED, Brief
from orchestration.rules.globs import Globs
from orchestration.rules.roles import READERS, Actor
from orchestration.rules.verdict import OPEN
from orchestration.rules.words import short


def _on_branch(actor: Actor, branch: str) -> list[Cycle]:
    return list(access.cycles(actor).filter(branch=branch, stage__in=OPEN).order_by("-id")[:20])


def before_edit(actor: Actor, branch: str, paths: Sequence[str], outside: Sequence[str]) -> dict[str, Any]:
    if not (cycles := _on_branch(actor, branch)):
        return {}
    if actor.only_reviews:
        return {"cycle": cycles[0].key, "reason": "A reviewer finds and never fixes. Send a finding instead."}
    # Several cycles may share a branch, and then the edit has to suit one.
    refusals = [
        hooks.edit_refusal(cycle.key, _binding(cycle), paths, outside, shared=bool(cycle.root.brief.workstreams))
        for cycle in cycles
    ]
    return {"cycle": cycles[0].key, "reason": visible(refusals[0]) if all(refusals) else ""}


def _binding(cycle: Cycle) -> Brief:
    """An agent's own revision widens nothing until a person has approved it."""
    revision = cycle.revision
    if REPINNED not in revision.plan_reasons or cycle.stage != "planning":
        return cycle.brief
    plans = Decision.objects.filter(request__cycle=cycle, request__kind=kinds.PLAN)
    approved = set(plans.filter(outcome="approve").values_list("revision", flat=True))
    approved -= set(plans.filter(outcome="revoke").values_list("revision", flat=True))
    earlier = cycle.revisions.order_by("-number")
    return next((r for r in earlier if r.pk in approved or REPINNED not in r.plan_reasons), revision).brief


def before_stop(actor: Actor, branch: str, tip: str, paths: Sequence[str] | None) -> dict[str, Any]:
    """`paths` are the files that changed since `since`, which the hook is asked for only if they could matter."""
    if not set(actor.roles) & set(READERS) or not (cycles := _on_branch(actor, branch)):
        return {}
    cycle = cycles[0]
    ui, last = cycle.project.conventions.ui, cycle.submission
    if "writer" not in actor.roles or actor.for_one_job:  # A runner submits for its writer, and sends it back itself.
        return {"cycle": cycle.key}
    if paths is not None:
        unseen = list(filter(Globs(ui).covers, (path for path in paths if path not in cycle.already_dirty)))
        return {"cycle": cycle.key, "reason": visible(hooks.unseen_refusal(cycle.key, unseen))}
    # From the database alone, unless the branch has moved: asking git would take much of the hook's time.
    moved = moved_to(cycle, tip) if last and tip not in (last.commit, *last.branch_tips) else ""
    verdict = verdict_for(cycle, moved_to=moved)
    reason = visible(hooks.stop_refusal(cycle.key, short(cycle.head), verdict))
    # Git would still show a submitted snapshot of uncommitted work as changed.
    at_work = verdict.stage not in ("planning", "held") and (not last or last.commit in last.branch_tips)
    since = (cycle.head or cycle.project.target_tip) if ui and at_work and not reason else ""
    return {"cycle": cycle.key, "reason": reason, "since": since}
