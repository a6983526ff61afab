"""Offering a commit as done, and asking for an exception for it."""

from collections.abc import Sequence
from typing import IO

from orchestration.git.repo import check_branch, check_revision, is_commit_id
from orchestration.models import Cycle, Project, Submission
from orchestration.queries.gate import verdict_for
from orchestration.rules.errors import BadInput, Refused
from orchestration.rules.globs import Globs, clean_patterns
from orchestration.rules.limits import require_within
from orchestration.rules.roles import Actor
from orchestration.rules.words import short, some

from . import issues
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
) -> None:
    """`revision` is resolved once, here. With none, the tip of the cycle's branch is meant."""
    actor.require_role("submit work", "writer")
    require_within("document", summary, field="summary")
    require_open(cycle)
    project = cycle.project
    tips = project.source.branches(cycle.branch, check_branch(branch or cycle.branch))
    # A cycle whose own branch was never made takes the branch that its first work comes from.
    branch = branch if branch and cycle.submission is None and cycle.branch not in tips else cycle.branch
    tip = tips.get(branch, "")
    commit = _resolve(cycle, revision) if revision else tip
    if not commit:
        message = f"{project.repository} has no branch {cycle.branch}. Commit the work there, or name a commit."
        raise BadInput(message, field="commit")
    # The target is read after the commit is named, so that work done on the target is part of it.
    follow(project, fetch=True)
    bring_in(project, commit, branch, [cycle.head])
    _require_one_place(cycle, commit)
    with changing(cycle) as cycle:
        if cycle.halt:
            raise Refused(f"Cycle {cycle.key} is held. Wait for the operator to reopen it.")
        cycle.submission = Submission.objects.create(
            cycle=cycle,
            number=cycle.submissions.count() + 1,
            commit=commit,
            branch_tips=sorted({tip, submitter_tip} - {""}),
            summary=summary,
            claimed_exit=claimed_exit,
            left_uncommitted=list(left_uncommitted[:100]),
            by=actor.name,
            token_id=actor.token_id,
        )
        issues.read_soon(cycle)
        cycle.branch, cycle.inspection, cycle.land_problem = branch, None, ""
        record(
            actor,
            "work.submitted",
            f"submitted {short(commit)} on {branch}",
            cycle,
            commit=commit,
            claimed_exit=claimed_exit,
        )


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
    actor.require_role("upload commits", "writer", "coordinator")
    return project.store.unbundle(bundle)


def plead(actor: Actor, cycle: Cycle, reason: str, *, waive: str = "", widen: Sequence[str] = ()) -> None:
    """Ask for a waiver or a wider boundary. The operator sees it on the acceptance card, with the rest."""
    actor.require_role("ask for an exception", "writer")
    require_reason(reason)
    patterns = clean_patterns(widen, "widen")
    if bool(waive) == bool(patterns):
        raise BadInput("Ask for one thing: a requirement to waive, or patterns to widen the boundary by.")
    with changing(cycle) as cycle:
        if cycle.submission is None:
            raise Refused("An exception is asked for a submission. Submit the work first, then ask.")
        requirement = waivable(cycle, verdict_for(cycle), waive or "boundary")
        if patterns:
            wider, forbidden = Globs(cycle.brief.boundary + patterns), Globs(cycle.brief.forbidden)
            if left := [v.path for v in requirement.paths if not wider.covers(v.path) or forbidden.covers(v.path)]:
                raise BadInput(f"That would still leave {some(left)} outside. Add a pattern, or ask for a waiver.")
        # A new row, never an edit: the operator may be looking at the old one.
        cycle.submission.pleas.filter(requirement=requirement.key).delete()
        cycle.submission.pleas.create(widen=patterns, reason=reason, by=actor.name, **failure(requirement))
        wish = f"to widen the boundary by {some(patterns)}" if patterns else f"for a waiver of {requirement.key}"
        record(actor, "exception.asked", f"asked {wish}", cycle, note=reason)
