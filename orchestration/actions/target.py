"""Following the target branch: cycles that landed on it, commits that bypassed the gate, results gone stale."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from django.db.models import Exists, F, OuterRef, Q, QuerySet

from orchestration.models import Cycle, Project, Request, Run, Stray
from orchestration.models.prepared import prepared
from orchestration.queries.access import whole_cycle, whole_cycles
from orchestration.queries.desk import SKILLS_CHANGED, in_flight
from orchestration.queries.target import Account, Landing, account_for
from orchestration.rules import kinds
from orchestration.rules.chain import digest
from orchestration.rules.errors import GitFailed
from orchestration.rules.globs import Globs
from orchestration.rules.requirement import Requirement, Status
from orchestration.rules.roles import CYCLEGATE, Actor
from orchestration.rules.verdict import OPEN
from orchestration.rules.words import count, short, some

from . import approvals
from .base import record, withdraw, writing
from .settle import mark_landed, resettle, settle

AT_ONCE = 20  # More stale cycles than this are left to the sweep, so that no request waits for them all.
_stored_tip = prepared(lambda project: Project.objects.filter(pk=project).values_list("target_tip", flat=True))


def follow(project: Project, *, fetch: bool = False) -> bool:
    """Read the target's tip, and say whether it moved. A URL is asked only with `fetch`, since that takes a while."""
    if not (project.source.local or fetch):
        return False
    seen = project.target_tip
    try:
        # The stored tip is read first. In the other order, a move in between would look like a rewrite.
        while (old := _stored_tip.get(project.pk)) != (new := _tip(project)):
            if not project.store.take(project.source, new, project.target_branch, known=[old], check=False):
                raise GitFailed(f"The tip of {project.target_branch} could not be copied. Check it with `git fsck`.")
            if _store_move(project, old, new, account_for(project, old, new)):
                project.target_tip = new
                catch_up(project, AT_ONCE)
                break
    except GitFailed as error:
        _note_problem(project, error.message)
        raise
    _note_problem(project, "")
    project.target_tip = new
    return new != seen


def _tip(project: Project) -> str:
    if tip := project.source.branches(project.target_branch).get(project.target_branch):
        return tip
    raise GitFailed(f"{project.repository} no longer has the branch {project.target_branch}. Bring it back.")


def _note_problem(project: Project, problem: str) -> None:
    if problem != project.problem:
        project.problem = problem
        with writing():
            Project.objects.filter(pk=project.pk).update(problem=problem)
            record(
                CYCLEGATE,
                "target.read",
                "cannot read the repository" if problem else "can read the repository again",
                project,
            )


def _store_move(project: Project, old: str, new: str, account: Account) -> bool:
    with writing():
        if not Project.objects.filter(pk=project.pk, target_tip=old).update(target_tip=new):
            return False  # Someone else followed it first.
        record(
            CYCLEGATE, "target.moved", f"saw {project.target_branch} move to {short(new)}", project, old=old, new=new
        )
        _store_strays(project, account)
        for landing in account.landings:
            cycle = whole_cycle(landing.cycle.pk)
            start, end = account.chain[landing.start].commit, account.chain[landing.end].commit
            gate = [_as_landed(requirement, landing) for requirement in landing.verdict.requirements]
            mark_landed(cycle, start, end, gate, green=landing.green)
            cycle.save()
            if landing.green:  # A push of these may have been refused before they were accepted.
                steps = [step.commit for step in account.chain[landing.start + 1 : landing.end + 1]]
                project.strays.filter(commit__in=steps, acknowledged_by="").update(acknowledged_by=f"cycle {cycle.key}")
        for landing in account.landings:
            settle(whole_cycle(landing.cycle.pk))
        _announce_skills(project, new, account.touched)
    return True


def _announce_skills(project: Project, tip: str, touched: set[str]) -> None:
    """An agent that is at work loaded these before they changed."""
    usual = sorted(filter(Globs(project.conventions.skills).covers, touched))
    cycles = project.cycles.filter(stage__in=OPEN, whole=None).select_related("current_revision")
    for cycle in cycles if usual else cycles.exclude(current_revision__content__skills=[]):
        changed = sorted({*usual, *filter(Globs(cycle.brief.skills).covers, touched)})
        if changed and (cycle.stage != "planning" or in_flight(cycle)):
            text = f"saw that {some(changed)} changed on {project.target_branch}"
            record(CYCLEGATE, SKILLS_CHANGED, text, cycle, paths=changed[:200], commit=tip)


def _store_strays(project: Project, account: Account) -> None:
    if not project.source.local:
        # An agent can move a local branch, but a remote has its own guards. Its commits are kept only so that a
        # person can take them out of a cycle on the target branch.
        if not project.cycles.filter(branch=project.target_branch, landed="").exclude(halt="cancelled").exists():
            return
        for stray in account.strays:
            stray.acknowledged_by = "the remote"
    project.strays.filter(pk__in=[stray.pk for stray in account.dropped]).update(on_cards=False)
    Stray.objects.bulk_create(
        account.strays,
        update_conflicts=True,
        unique_fields=["project", "commit", "previous"],
        update_fields=["on_cards"],
    )


def _as_landed(requirement: Requirement, landing: Landing) -> Requirement:
    if requirement.key == "accept" and not landing.accepted:
        return replace(requirement, status=Status.FAIL, reason="what reached the target was not accepted")
    if requirement.status in (Status.RUNNING, Status.WAITING):
        return replace(requirement, status=Status.UNKNOWN, reason="was not settled when the work reached the target")
    if requirement.key == "verify" and requirement.through and not landing.verified:
        return replace(requirement, status=Status.STALE, reason="the tree that landed is not the one that was verified")
    return requirement


@prepared
def _kept_current(project: int) -> QuerySet[Cycle, tuple[int, Any]]:
    """Each with what its results were judged against."""
    targets_fault = Run.objects.filter(inspection=OuterRef("inspection"), on_target__failed_step__gt="")
    return (
        Cycle.objects.filter(
            Q(stage__in=("checking", "review", "accepted"), blocked=False)
            | Q(Exists(targets_fault), stage__in=("working", "checking")),
            project=project,
            stage__in=OPEN,
        )
        .filter(current_revision__content__base="", inspection__isnull=False)
        .order_by(F("land_asked_at").asc(nulls_last=True), "id")
        .values_list("pk", "inspection__basis")
    )


def catch_up(project: Project, most: int | None = None) -> None:
    """Settle the cycles whose results the target has overtaken. Those that wait to land come first."""
    overtaken = [cycle for cycle, basis in _kept_current(project.pk) if basis["target"] != project.target_tip]
    for cycle in overtaken[:most]:
        resettle(Cycle(pk=cycle))


def mark_acknowledged(actor: Actor, project: Project, strays: Sequence[int]) -> None:
    """The caller holds the write lock."""
    new = project.strays.filter(pk__in=strays, acknowledged_by="")
    if not (commits := list(new.values_list("commit", flat=True))):
        return
    new.update(acknowledged_by=actor.name)
    text = f"acknowledged {count(len(commits), 'commit')} that bypassed the gate"
    record(actor, "commits.acknowledged", text, project, commits=commits)
    for push in project.requests.filter(kind=kinds.COMMITS, state=Request.State.OPEN):
        if not project.strays.filter(pk__in=push.strays, acknowledged_by="").exists():
            withdraw(project.requests.filter(pk=push.pk))


def acknowledge(actor: Actor, project: Project, strays: Sequence[int]) -> None:
    """A person owns these commits, so a cycle on the target branch is no longer blamed for them either."""
    actor.require_person("acknowledge commits", within=project.pk)
    approvals.require_may_decide(actor, project, kinds.COMMITS)
    with writing():
        if project.rule_for(kinds.COMMITS).people == 1:
            mark_acknowledged(actor, project, strays)
            mark_foreign(project, strays, True)
        elif ids := sorted(project.strays.filter(pk__in=strays).values_list("pk", flat=True)):
            text = f"Acknowledge {count(len(ids), 'commit')} that bypassed the gate"
            fields = {"kind": kinds.COMMITS, "text": text, "strays": ids, "detail": {"owned": True}}
            approvals.ask_for_second(actor, project, None, digest([project.folder, "owned", ids]), fields)


def mark_foreign(project: Project, strays: Sequence[int], foreign: bool) -> None:
    """The caller holds the write lock."""
    project.strays.filter(pk__in=strays).update(foreign=foreign)
    for cycle in whole_cycles().filter(project=project, branch=project.target_branch, landed="", landing=""):
        cycle.inspection = None
        settle(cycle)
