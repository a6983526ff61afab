"""Offering a commit as done, and asking for an exception for it."""

from collections.abc import Callable, Sequence
from typing import IO, Any

from orchestration.formats.report import claimed_exits, lint_report
from orchestration.git.repo import check_branch, check_revision, is_commit_id
from orchestration.models import Cycle, Project, Request, Review, Submission
from orchestration.queries.gate import verdict_for
from orchestration.rules import kinds
from orchestration.rules.errors import BadInput, Forbidden, Refused
from orchestration.rules.globs import Globs, clean_patterns
from orchestration.rules.limits import require_within
from orchestration.rules.requirement import OPERATOR, Status
from orchestration.rules.roles import Actor
from orchestration.rules.words import short, some

from . import findings, issues, widening
from .base import record
from .settle import changing, require_open
from .target import follow
from .waivers import failure, require_reason, waivable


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
    commit = _resolve(cycle, revision) if revision else tip
    if not commit:
        message = f"{project.repository} has no branch {cycle.branch}. Commit the work there, or name a commit."
        raise BadInput(message, field="commit")
    # The target is read after the commit is named, so that work done on the target is part of it.
    follow(project, fetch=True)
    bring_in(project, commit, branch, [cycle.head])
    _require_one_place(cycle, commit)
    read = _read_report(report) if report.strip() else {}
    with changing(cycle) as cycle:
        if cycle.halt:
            raise Refused(f"Cycle {cycle.key} is held. Wait for the operator to reopen it.")
        seen = sorted({tip, submitter_tip} - {""})
        said = (commit, seen, actor.token_id, summary, claimed_exit, read.get("report", ""))
        last = cycle.submission if cycle.stage == "checking" and not fixed and not along else None
        if last and said == (
            last.commit,
            last.branch_tips,
            last.token_id,
            last.summary,
            last.claimed_exit,
            last.report,
        ):
            return  # A retry, which would only start its checks over.
        cycle.submission = Submission.objects.create(
            cycle=cycle,
            number=cycle.submissions.count() + 1,
            commit=commit,
            branch_tips=seen,
            summary=summary,
            claimed_exit=claimed_exit,
            **read,
            left_uncommitted=list(left_uncommitted[:100]),
            by=actor.name,
            token_id=actor.token_id,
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


def _resolve(cycle: Cycle, revision: str) -> str:
    if is_commit_id(check_revision(revision)):
        return revision
    source = cycle.project.source
    commit = source.branches(revision).get(revision) or (source.local or cycle.project.store).commit_id(revision)
    if commit is None:
        raise BadInput(f"{source.location} has no commit or branch {revision!r}. Check the name.", field="commit")
    return commit


def bring_in(project: Project, commit: str, branch: str, known: Sequence[str] = ()) -> None:
    have = [known_commit for known_commit in (project.target_tip, *known) if known_commit]
    if not project.store.take(project.source, commit, branch, known=have):
        message = f"The server cannot find commit {short(commit)} in {project.repository}. Push it, or upload a bundle."
        raise BadInput(message, field="commit", code="commit_unreachable", data={"have": have})


def upload_bundle(actor: Actor, project: Project, bundle: IO[bytes]) -> list[str]:
    actor.require_role("upload commits", "writer", "coordinator", within=project.pk)
    return project.store.unbundle(bundle)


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
                return widening.ask(actor, cycle, patterns, reason)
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
