"""Offering a commit as done."""

from collections.abc import Callable, Sequence
from typing import Any

from orchestration.formats.report import claimed_exits, lint_report
from orchestration.git.repo import check_branch, check_revision
from orchestration.models import Cycle, Review
from orchestration.queries.gate import verdict_for
from orchestration.rules.errors import BadInput, Forbidden, Refused
from orchestration.rules.limits import require_within
from orchestration.rules.requirement import OPERATOR, Status
from orchestration.rules.roles import Actor
from orchestration.rules.words import short, some

from . import findings, intake, issues
from .base import record
from .settle import changing, require_open
from .target import follow


def submit(
    actor: Actor,
    cycle: Cycle,
    revision: str = "",
    *,
    summary: str = "",
    claimed_exit: int | None = None,
    left_uncommitted: Sequence[str] = (),
    submitter_tip: str = "",
    branch: str = "",
    report: str = "",
    fixed: Sequence[int] = (),
    along: Callable[[Cycle], None] | None = None,
) -> None:
    """`revision` is resolved once, here. With none, the tip of the cycle's branch is meant.

    `along` writes what belongs in the same transaction.
    """
    actor.require_role("submit work", "writer", within=cycle.project_id)
    require_within("document", summary, field="summary")
    require_within("document", report, field="report")
    require_open(cycle)
    _require_turn(actor, cycle)
    project = cycle.project
    tips = project.source.branches(cycle.branch, check_branch(branch or cycle.branch))
    # A cycle whose own branch was never made takes the branch that its first work comes from.
    branch = branch if branch and cycle.submission is None and cycle.branch not in tips else cycle.branch
    if cycle.whole and branch == project.target_branch:
        raise Refused(f"A workstream needs a branch of its own. Run `cyclegate switch {cycle.key}`, and work there.")
    tip = tips.get(branch, "")
    commit = intake.named(project, check_revision(revision)) if revision else tip
    if revision and not commit:
        raise BadInput(f"{project.repository} has no commit or branch {revision!r}. Check the name.", field="commit")
    if not commit:
        message = f"{project.repository} has no branch {cycle.branch}. Commit the work there, or name a commit."
        raise BadInput(message, field="commit")
    # The target is read after the commit is named, so that work done on the target is part of it.
    follow(project, fetch=True)
    intake.bring_in(project, commit, branch, [cycle.head])
    _require_one_place(cycle, commit)
    read = _read_report(report) if report.strip() else {}
    with changing(cycle) as cycle:
        if cycle.halt:
            raise Refused(f"Cycle {cycle.key} is held. Wait for the operator to reopen it.")
        seen = sorted({tip, submitter_tip} - {""})
        said: dict[str, Any] = {"commit": commit, "branch_tips": seen, "token_id": actor.token_id, "summary": summary}
        said |= {"claimed_exit": claimed_exit, "report": ""} | read
        last = cycle.submission if cycle.stage == "checking" and not fixed and not along else None
        if last and all(getattr(last, name) == value for name, value in said.items()):
            return  # A retry, which would only start its checks over.
        cycle.submission = cycle.submissions.create(
            number=cycle.submissions.count() + 1, left_uncommitted=list(left_uncommitted[:100]), by=actor.name, **said
        )
        issues.read_soon(cycle.root)
        for number in fixed:
            findings.mark(actor, cycle, number, "fixed")
        cycle.branch, cycle.inspection, cycle.land_problem = branch, None, ""
        record(
            actor,
            "work.submitted",
            f"submitted {short(commit)} on {branch}",
            cycle,
            commit=commit,
            claimed_exit=claimed_exit,
        )
        if along:
            along(cycle)


def _require_turn(actor: Actor, cycle: Cycle) -> None:
    if cycle.brief.workstreams:
        raise Refused(
            f"Cycle {cycle.key} is made by merging its workstreams. Submit one: {some(cycle.part_keys(), 20)}."
        )
    if actor.operates(cycle.project_id):
        return
    if Review.objects.filter(cycle__in=cycle.root.family(), token=actor.token_id).exclude(token=None):
        raise Forbidden("This token reviewed the cycle, and a reviewer never fixes. Send findings to the writer.")
    for each in dict.fromkeys((cycle, cycle.root)):
        verdict = verdict_for(each) if each.next_actor == OPERATOR else None
        if verdict and verdict.ask and any(r.awaits and r.status == Status.FAIL for r in verdict.requirements):
            raise Refused(
                f"Its one repair round is used up, so the operator decides. Run `cyclegate wait {cycle.key}`."
            )


def _read_report(report: str) -> dict[str, Any]:
    faults = [f"{fault.location}: {fault.message}" for fault in lint_report(report) if fault.severity == "error"]
    exits = [[claim.command, claim.exit_code] for claim in claimed_exits(report)]
    return {"report": report, "report_faults": faults[:100], "report_exits": exits[-100:]}


def _require_one_place(cycle: Cycle, commit: str) -> None:
    """Work beside the target is judged from its tip, which would pass over this cycle's own commits there."""
    project, inside = cycle.project, cycle.project.store.is_ancestor
    if not (cycle.on_target and cycle.head) or inside(cycle.head, cycle.opened_tip):
        return
    if inside(cycle.head, project.target_tip) and not inside(commit, project.target_tip):
        target = project.target_branch
        raise Refused(f"Cycle {cycle.key} already has commits on {target}. Put this work there too, and submit again.")
