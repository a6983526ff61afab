"""Asking for a wider boundary before the edit is made, as an agent must when a hook has stopped it."""

from orchestration.models import Cycle, Request
from orchestration.rules import kinds
from orchestration.rules.chain import digest
from orchestration.rules.errors import Refused
from orchestration.rules.roles import Actor
from orchestration.rules.words import some

from .base import record
from .questions import put


def ask(actor: Actor, cycle: Cycle, patterns: list[str], reason: str) -> Request:
    """The caller holds the write lock."""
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
