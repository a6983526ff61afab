"""From rows to the gate's facts."""

from dataclasses import replace
from typing import Any

from django.db.models import F

from orchestration.git.compare import raw_changes
from orchestration.models import ChainHead, Cycle, Decision, Dispatch, Plea, Request, Review, Run
from orchestration.rules import contract
from orchestration.rules.change import without_bookkeeping
from orchestration.rules.errors import GitFailed
from orchestration.rules.facts import Answer, CheckFacts, Facts, RunFacts, WaiverFacts
from orchestration.rules.requirement import Requirement, Status
from orchestration.rules.verdict import Verdict, judge, landed


def verdict_for(cycle: Cycle, **observed: str) -> Verdict:
    """`observed` holds facts that are not in the database: `moved_to` and `unreadable`."""
    if cycle.landed:
        frozen = [Requirement(key, Status(status), reason) for key, status, reason in cycle.landed_gate]
        return landed(frozen, cycle.landed_accepted)
    return judge(replace(facts_for(cycle), **observed))  # type: ignore[arg-type]


def facts_for(cycle: Cycle) -> Facts:
    """The database alone, so that it can be asked inside a transaction."""
    revision, brief = cycle.revision, cycle.brief
    parents = parents_of(cycle)
    standing = standing_decisions(cycle)
    planned = revision.approved_with_id or revision.pk
    plans = [d for d in standing if d.request.kind == Request.Kind.PLAN and d.revision_id == planned]
    waiting = list(cycle.requests.filter(state=Request.State.OPEN).annotate(judged=F("inspection__submission")))
    reviews = list(cycle.reviews.all()) if cycle.submission_id else []
    needs_review = brief.path == "full" or bool(reviews)
    identity = cycle.change.identity if cycle.change else ""
    facts = Facts(
        cycle=cycle.key,
        unpinned=contract.unpinned(brief.contract),
        escalated=[request.axis for request in waiting if request.axis],
        asked=cycle.asked_rows,
        needs_review=needs_review,
        from_conventions=revision.from_conventions,
        plan_reasons=revision.plan_reasons,
        plan=_answer(plans[-1]) if plans else None,
        parents={p.key: "unaccepted" if p.landed and not _was_accepted(p) else p.stage for p in parents},
        boundary=brief.boundary,
        has_commands=any(not check.axis for check in brief.checks),
        waivers=[
            WaiverFacts(w.requirement, w.by, w.reason, w.paths, w.checks)
            for w in cycle.waivers.order_by("id")
            if w.paths or (w.revision_id == revision.pk and (w.requirement == "contract" or w.identity == identity))
        ],
        broken_history=ChainHead.objects.values_list("broken", flat=True).first() or "",
        land_problem=cycle.land_problem,
        halt=cycle.halt,
        halt_reason=cycle.halt_reason,
    )
    if cycle.submission is None:
        return facts

    inspection = cycle.inspection
    change = inspection.change if inspection else None
    runs = newest_checks(inspection) if inspection and change else {}
    stale = ""
    if inspection and inspection.revision_id != revision.pk:
        stale = "brief"
    elif inspection and inspection.basis != basis(cycle, parents):
        stale = "target"
    return replace(
        facts,
        commit=cycle.submission.commit,
        claimed_exit=cycle.submission.claimed_exit,
        inspection=_run(inspection),
        stale=stale,
        unsubmitted_parents=[parent.key for parent in parents if not parent.landed and not parent.last_merge],
        change=change,
        checks=[
            CheckFacts(check.verify, check.directory, _run(runs.get(place)), place, check.axis)
            for place, check in enumerate(brief.checks)
            if change and stale != "brief" and place in change.checks
        ],
        pleaded=frozenset(plea.requirement for plea in pleas_of(cycle)),
        acceptance=_acceptance(standing, revision.pk, identity) if identity else None,
        acceptance_open=any(r.revision_id == revision.pk and r.judged == cycle.submission_id for r in waiting),
        reviews=_reviews(reviews, revision.pk, identity),
        has_reviewer=needs_review and _has_reviewer(cycle),
    )


def _reviews(reviews: list[Review], revision: int, identity: str) -> list[Answer]:
    answers = []
    for review in {r.by: r for r in reviews if (r.revision_id, r.identity) == (revision, identity)}.values():
        judgement = review.judgement
        found = [f"D, implementation-contract, {each.axis}: {each.message}" for each in judgement.findings[:3]]
        answers.append(Answer(judgement.verdict, review.by, "; ".join(filter(None, (*found, review.note)))))
    return answers


def _has_reviewer(cycle: Cycle) -> bool:
    """Someone took β's prompt, and there is a token that could act on it. A look at the prompt alone is not enough."""
    if not Dispatch.objects.filter(revision__cycle=cycle, role="reviewer").exists():
        return False
    tokens = cycle.project.tokens.filter(revoked_at=None).exclude(pk__in=writers_of(cycle))
    return any("reviewer" in roles for roles in tokens.values_list("roles", flat=True))


def writers_of(cycle: Cycle) -> list[int]:
    return list(cycle.submissions.exclude(token=None).values_list("token", flat=True))


def parents_of(cycle: Cycle) -> list[Cycle]:
    return list(cycle.parents.select_related("last_merge").order_by("id"))


def pleas_of(cycle: Cycle) -> list[Plea]:
    return list(Plea.objects.filter(submission_id=cycle.submission_id or 0))


def standing_decisions(cycle: Cycle) -> list[Decision]:
    """Oldest first, without those that were revoked."""
    decisions = list(Decision.objects.filter(request__cycle=cycle).select_related("request"))
    revoked = {decision.request_id for decision in decisions if decision.outcome == Decision.Outcome.REVOKE}
    return [decision for decision in decisions if decision.request_id not in revoked]


def newest_checks(inspection: Run) -> dict[int, Run]:
    """The attempt that counts for each check is the newest."""
    return {run.position: run for run in inspection.checks.select_related("on_target").order_by("id")}


def basis(cycle: Cycle, parents: list[Cycle]) -> dict[str, Any]:
    """What a submission is judged against. Results are stale as soon as this differs."""
    if cycle.brief.base:
        return {"target": cycle.brief.base}
    found: dict[str, Any] = {"target": cycle.project.target_tip}
    if merged := [(parent, parent.last_merge.change) for parent in parents if parent.last_merge]:
        found["parents"] = [
            {"id": parent.key, "merged": change.merged, "identity": change.identity, "landed": bool(parent.landed)}
            for parent, change in merged
            if change
        ]
    if cycle.on_target:
        others = cycle.project.cycles.filter(changed_at__gte=cycle.opened_at).exclude(landed="").exclude(pk=cycle.pk)
        steps = [
            *others.filter(landed_accepted=True).values_list("landed", "landed_from"),
            *cycle.project.strays.filter(foreign=True).values_list("commit", "previous"),
        ]
        found["foreign"] = dict(steps)
    return found


def moved_to(cycle: Cycle, submitter_tip: str = "") -> str:
    """The branch's tip, if it holds work that was never submitted. This runs git, so keep it out of transactions."""
    # Later commits on the target branch itself are shown as having bypassed the gate.
    if cycle.submission is None or cycle.landed or cycle.on_target:
        return ""
    repo = cycle.project.source.local
    tips = [submitter_tip, *(repo.branches(cycle.branch).values() if repo else [])]
    for tip in tips:
        if tip and tip not in (cycle.head, *cycle.submission.branch_tips) and not _only_bookkeeping(cycle, tip):
            return tip
    return ""


def _only_bookkeeping(cycle: Cycle, tip: str) -> bool:
    try:
        files = raw_changes(cycle.project.source.local or cycle.project.store, cycle.head, tip).values()
    except GitFailed:
        return False
    return bool(files) and not without_bookkeeping(files, cycle.brief.bookkeeping)


def _was_accepted(cycle: Cycle) -> bool:
    return any(key == "accept" and status == Status.PASS for key, status, _ in cycle.landed_gate)


def _acceptance(standing: list[Decision], revision: int, identity: str) -> Answer | None:
    judged = [decision for decision in standing if decision.request.kind == Request.Kind.ACCEPT]
    if current := [d for d in judged if d.revision_id == revision and d.identity == identity]:
        return _answer(current[-1])
    return replace(_answer(judged[-1]), current=False) if judged else None


def _answer(decision: Decision) -> Answer:
    return Answer(decision.outcome, decision.by, decision.note)


def _run(run: Run | None) -> RunFacts | None:
    if run is None:
        return None
    on_target = _run(run.on_target) if run.on_target_id else None
    return RunFacts(
        run.state, run.exit_code, run.seconds, run.attempt, run.failed_before, run.failed_step, run.problem, on_target
    )
