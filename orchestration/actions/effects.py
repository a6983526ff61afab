"""What a decision on each kind of request does, besides answering whoever waits."""

from collections.abc import Callable
from typing import NamedTuple

from orchestration.models import Request
from orchestration.rules import kinds
from orchestration.rules.roles import Actor

from . import budgets, designs, gate_effects, permissions, policy, returns, waivers, workflows
from .answers import Deciding


class Effects(NamedTuple):
    """All run under the write lock. Raising a `Problem` refuses that one request, and undoes its writes."""

    check: Callable[[Deciding], None] | None = None  # Only reads. It also runs for the first of two approvers.
    before: Callable[[Deciding], None] | None = None  # just before the decision is written
    after: Callable[[Deciding], None] | None = None
    # On revoking, after which the request is put again. Without it, a decision that had an effect stands for good.
    undo: Callable[[Actor, Request], None] | None = None
    undone: Callable[[Request], None] | None = None  # once the revocation is written


EFFECTS = {
    kinds.PLAN: Effects(after=gate_effects.log_repins),
    kinds.ACCEPT: Effects(
        before=gate_effects.review_and_grant, after=gate_effects.send_and_land, undo=gate_effects.take_back_grants
    ),
    kinds.ESCALATION: Effects(
        check=gate_effects.require_value, after=gate_effects.pin_row, undo=gate_effects.unpin_row
    ),
    kinds.BUDGET: Effects(after=budgets.grant_or_halt, undo=budgets.take_back),
    kinds.POLICY: Effects(after=policy.set_as_asked),
    kinds.PERMISSION: Effects(undo=permissions.require_unused),
    kinds.COMMITS: Effects(after=gate_effects.acknowledge, undo=gate_effects.bar_push),
    kinds.DELEGATION: Effects(after=returns.count_leak, undo=returns.take_answer_back),
    kinds.RECORD: Effects(after=workflows.hold_to_answer, undo=workflows.require_unwritten),
    kinds.DESIGN: Effects(
        check=designs.require_choice,
        after=designs.follow_verdict,
        undo=designs.require_unexecuted,
        undone=designs.follow_request,
    ),
    kinds.WAIVER: Effects(check=waivers.require_same_failure, after=waivers.grant_as_asked, undo=waivers.take_back),
    kinds.WIDENING: Effects(before=gate_effects.widen_as_asked, undo=gate_effects.narrow_again),
}
