"""A writer asks for an exception: a waiver, or a wider boundary."""

from collections.abc import Sequence

from orchestration.models import Cycle, Request
from orchestration.queries.gate import verdict_for
from orchestration.rules import kinds
from orchestration.rules.chain import digest
from orchestration.rules.errors import BadInput, Refused
from orchestration.rules.globs import Globs, clean_patterns
from orchestration.rules.roles import Actor
from orchestration.rules.words import some

from .base import record
from .questions import put
from .settle import changing
from .waivers import failure, require_reason, waivable


def plead(actor: Actor, cycle: Cycle, reason: str, *, waive: str = "", widen: Sequence[str] = ()) -> Request | None:
    """Ask for a waiver or a wider boundary. The operator sees it on the acceptance card, with the rest.

    A boundary that nothing has crossed yet gets a request of its own, since the writer cannot go on without it.
    """
    actor.require_role("ask for an exception", "writer", within=cycle.project_id)
    require_reason(reason)
    patterns = clean_patterns(widen, "widen")
    if bool(waive) == bool(patterns):
        raise BadInput("Ask for one thing: a requirement to waive, or patterns to widen the boundary by.")
    if cycle.whole and cycle.ready and waive in cycle.whole.failing:  # It passes alone, so the failure is the merge's.
        cycle = cycle.whole
    with changing(cycle) as cycle:
        if patterns and not cycle.root.brief.workstreams:
            boundary = verdict_for(cycle).get("boundary")
            on_card = cycle.project.rule_for(kinds.ACCEPT).covers(cycle.project.rule_for(kinds.WIDENING))
            if cycle.submission is None or (boundary and boundary.through) or not on_card:
                return _ask_to_widen(actor, cycle, patterns, reason)
        if cycle.submission is None:
            raise Refused("An exception is asked for a submission. Submit the work first, then ask.")
        requirement = waivable(cycle, verdict_for(cycle), waive or "boundary")
        if requirement.awaits:
            raise Refused(f"There is nothing to ask for yet: {requirement.key} is still to be judged.")
        if patterns and cycle.root.brief.workstreams:
            raise Refused("A workstream's boundary is shared out with the others'. Ask for `--waive boundary` instead.")
        if patterns:
            wider, forbidden = Globs(cycle.brief.boundary + patterns), Globs(cycle.brief.forbidden)
            if left := [v.path for v in requirement.paths if not wider.covers(v.path) or forbidden.covers(v.path)]:
                raise BadInput(f"That would still leave {some(left)} outside. Add a pattern, or ask for a waiver.")
        # A new row, never an edit: the operator may be looking at the old one.
        cycle.submission.pleas.filter(requirement=requirement.key).delete()
        cycle.submission.pleas.create(widen=patterns, reason=reason, by=actor.name, **failure(requirement))
        wish = f"to widen the boundary by {some(patterns)}" if patterns else f"for a waiver of {requirement.key}"
        record(actor, "exception.asked", f"asked {wish}", cycle, note=reason)
    return None


def _ask_to_widen(actor: Actor, cycle: Cycle, patterns: list[str], reason: str) -> Request:
    if not (patterns := [pattern for pattern in patterns if pattern not in cycle.brief.boundary]):
        raise Refused("The boundary has all of that already. Go on with the work.")
    subject = digest([cycle.pk, patterns])
    detail = {"patterns": patterns, "reason": reason, "alone": "asks for a wider boundary"}
    fields = {"kind": kinds.WIDENING, "text": f"Widen the boundary by {some(patterns)}", "detail": detail}
    request, new = put(
        actor, cycle.project, cycle, f"widening:{subject}", subject, fields | {"revision": cycle.revision}
    )
    if new:
        text = f"asked to widen the boundary by {some(patterns)}"
        record(actor, "request.opened", text, cycle, request=request.pk, note=reason)
    return request
