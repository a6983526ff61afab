"""Holding, cancelling and reopening a cycle, and asking how it stands right now."""

from orchestration.models import Cycle
from orchestration.queries.access import whole_cycle
from orchestration.queries.gate import moved_to, verdict_for
from orchestration.rules.errors import GitFailed, Refused
from orchestration.rules.limits import require_within
from orchestration.rules.requirement import Status
from orchestration.rules.roles import Actor
from orchestration.rules.verdict import Verdict

from . import audit
from .base import record
from .settle import changing, resettle
from .target import follow


def halt(actor: Actor, cycle: Cycle, how: str, reason: str = "") -> None:
    """`how` is held or cancelled."""
    actor.require_role("hold or cancel a cycle", "coordinator", within=cycle.project_id)
    require_within("note", reason, field="reason")
    with changing(cycle) as cycle:
        cycle.halt, cycle.halt_reason = how, reason
        cycle.workstreams.filter(key__in=cycle.part_keys()).update(halt=how, halt_reason=reason)
        record(actor, f"cycle.{how}", f"{how} the cycle", cycle, note=reason)


def reopen(actor: Actor, cycle: Cycle) -> None:
    actor.require_person("reopen a cycle", within=cycle.project_id)
    with changing(cycle, even_closed=True) as cycle:
        if cycle.landed_accepted:
            raise Refused(f"Cycle {cycle.key} has landed, and that used up its acceptance. Open a new cycle.")
        if not cycle.halt and not cycle.landed:
            raise Refused(f"Cycle {cycle.key} is open already.")
        if cycle.landed:  # It reached the target unaccepted. What is submitted next is a new change.
            cycle.submission = cycle.last_merge = None
        if cycle.halt != "held":
            cycle.inspection = None
        if cycle.whole and (cycle.whole.halt or cycle.whole.landed or cycle.key not in cycle.whole.part_keys()):
            raise Refused(f"This is part of cycle {cycle.whole.key}. Reopen that, or put this back into its brief.")
        anew = {"submission": None, "last_merge": None} if cycle.landed else {}
        parts = cycle.workstreams.filter(key__in=cycle.part_keys())
        parts.update(halt="", halt_reason="", landed="", landed_from="", inspection=None, **anew)
        cycle.halt = cycle.halt_reason = cycle.landed = cycle.landed_from = ""
        record(actor, "cycle.reopened", "reopened the cycle", cycle)


def look(
    cycle: Cycle, *, submitter_tip: str = "", thorough: bool = False, for_commit: bool = False
) -> tuple[Cycle, Verdict]:
    """The gate, after reading the repository afresh.

    `thorough` also asks a remote, and checks the history. `for_commit` answers for the submitted commit, wherever the
    branch has gone since.
    """
    observed = {}
    if not cycle.landed:
        try:
            if follow(cycle.project, fetch=thorough):
                cycle = whole_cycle(cycle.pk)
            observed["moved_to"] = "" if for_commit else moved_to(cycle, submitter_tip)
        except GitFailed as error:
            observed["unreadable"] = error.message
    if thorough:
        audit.check_cycle(cycle)
    verdict = verdict_for(cycle, **observed)
    if verdict.stage == "checking" and any(
        r.status == Status.STALE and r.key == "change" for r in verdict.requirements
    ):
        resettle(cycle)
        cycle = whole_cycle(cycle.pk)
        verdict = verdict_for(cycle, **observed)
    # The row and its runs are read at different moments. A run that was replaced in between would look like a failure.
    changed = Cycle.objects.filter(pk=cycle.pk).exclude(changed_at=cycle.changed_at)
    if verdict.state == "blocked" and changed.exists():
        fresh = whole_cycle(cycle.pk)
        return look(fresh, submitter_tip=submitter_tip, thorough=thorough, for_commit=for_commit)
    return cycle, verdict
