"""From rows to the gate's facts."""

from dataclasses import replace
from typing import Any

from django.db.models import F, QuerySet

from orchestration.git.compare import raw_changes
from orchestration.models import Cycle, Decision, Plea, Request, Run, Submission, TargetTask, Task, Waiver
from orchestration.models.prepared import prepared
from orchestration.rules import contract, kinds
from orchestration.rules.change import without_bookkeeping
from orchestration.rules.errors import GitFailed
from orchestration.rules.facts import Answer, CheckFacts, Facts, ItemFacts, RunFacts, TaskFacts, WaiverFacts
from orchestration.rules.requirement import Requirement, Status
from orchestration.rules.shell import same_command
from orchestration.rules.verdict import Verdict, judge, landed

from .access import whole_cycle
from .designs import unaccepted_for
from .history import head
from .judgements import Judgements
from .screens import Sheet
from .workstreams import parts_of, workstream_facts

_waivers_of = prepared(lambda cycles: Waiver.objects.filter(cycle__in=cycles).order_by("id"))
_pleas_of = prepared(lambda submission: Plea.objects.filter(submission=submission))
_decisions_on = prepared(lambda cycle: Decision.objects.filter(request__cycle=cycle).select_related("request"))
_checks_of = prepared(lambda inspection: Run.objects.filter(inspection=inspection).order_by("id"))
_parents = prepared(lambda cycle: Cycle.objects.filter(children=cycle).order_by("id").values_list("pk", flat=True))
_voiding = prepared(lambda submission: Task.objects.filter(void_work=submission))


@prepared
def _target_tasks(cycle: int) -> QuerySet[TargetTask, Any]:
    return TargetTask.objects.filter(cycle=cycle).values_list("pk", "key", "status", "decision", "reason")


@prepared
def open_requests(cycles: list[int]) -> QuerySet[Any]:
    found = Request.objects.filter(cycle__in=cycles, state=Request.State.OPEN)
    return found.annotate(judged=F("inspection__submission"))


def verdict_for(cycle: Cycle, **observed: str) -> Verdict:
    """`observed` holds facts that are not in the database: `moved_to` and `unreadable`."""
    if cycle.landed:
        frozen = [Requirement(key, Status(status), reason) for key, status, reason in cycle.landed_gate]
        return landed(frozen, cycle.landed_accepted)
    return judge(replace(facts_for(cycle), **observed))  # type: ignore[arg-type]


def facts_for(cycle: Cycle) -> Facts:
    """The database alone, so that it can be asked inside a transaction."""
    revision, brief, root = cycle.revision, cycle.brief, cycle.root
    parents = parents_of(cycle)
    standing = standing_decisions(cycle)
    identity = cycle.change.identity if cycle.change else ""
    plans = [
        decision
        for decision in (standing_decisions(root) if cycle.whole else standing)
        if decision.request.kind == kinds.PLAN and root.revision.shares_plan(decision.revision_id)
    ]
    waiting = open_requests([cycle.pk, root.pk])
    parts, probes = parts_of(cycle), brief.probes()
    facts = Facts(
        cycle=cycle.key,
        unpinned=contract.unpinned(brief.contract),
        escalated=[request.axis for request in waiting if request.axis],
        asked=root.asked_rows,
        from_conventions=root.revision.from_conventions,
        plan_reasons=root.revision.plan_reasons,
        plan=_answer(plans[-1]) if plans else None,
        parents={parent.key: _standing(parent, cycle) for parent in parents},
        designs=unaccepted_for(cycle),
        boundary=brief.boundary,
        has_commands=sum(not check.axis and not item for check, item in brief.commands()) > len(probes),
        has_probes=bool(probes),
        needs_report=brief.path == "full" and not parts,
        needs_review=brief.path == "full" and not cycle.whole,
        # What only a reviewer can settle is settled once, on the whole.
        items=[ItemFacts(i.number, i.text, i.severity) for i in brief.checklist if i.command or not cycle.whole],
        tasks=[TaskFacts(*row) for row in _target_tasks(cycle.pk)] if root.has_packages else [],
        waivers=_waivers(cycle, parts, identity),
        broken_history=head().broken,
        land_problem=cycle.land_problem,
        halt=cycle.halt,
        halt_reason=cycle.halt_reason,
        **workstream_facts(cycle, parts),
    )
    if (submission := cycle.submission) is None:
        return facts

    inspection = cycle.inspection
    change = inspection.change if inspection else None
    runs = newest_checks(inspection) if inspection and change else {}
    stale = ""
    if inspection and inspection.revision_id != revision.pk:
        stale = "brief"
    elif inspection and inspection.basis != basis(cycle, parents):
        stale = "target"
    judgements, sheet = Judgements(cycle, identity), Sheet(cycle, parts)
    return replace(
        facts,
        commit=submission.commit,
        voided=next((f"{task.key} is void ({task.note})" for task in _voiding(submission.pk)), ""),
        report_faults=submission.report_faults,
        inspection=_run(inspection),
        stale=stale,
        unsubmitted_parents=[parent.key for parent in parents if not parent.landed and not parent.last_merge],
        change=change,
        checks=[
            CheckFacts(
                check.verify,
                check.directory,
                _run(runs.get(place)),
                place,
                check.axis,
                item,
                check.min_tests,
                claimed_exit(submission, check.verify, usual=not (check.axis or item or place in probes)),
                probes[place].anchor.id if place in probes else "",
            )
            for place, (check, item) in enumerate(brief.commands())
            if change and stale != "brief" and place in change.checks
        ],
        screens=sheet.facts(_run(sheet.run)),
        pleaded=frozenset(plea.requirement for plea in pleas_of(cycle)),
        acceptance=_acceptance(standing, revision.pk, identity, judgements) if identity else None,
        acceptance_open=any(
            (r.kind, r.revision_id, r.judged) == (kinds.ACCEPT, revision.pk, cycle.submission_id) for r in waiting
        ),
        **judgements.facts(facts),
    )


def claimed_exit(submission: Submission, command: str, *, usual: bool = True) -> int | None:
    """The report's last word on this command, or else, for one of the usual checks, the exit code that was given."""
    cited = [code for text, code in submission.report_exits if same_command(text, command)]
    return cited[-1] if cited else submission.claimed_exit if usual else None


def _standing(parent: Cycle, cycle: Cycle) -> str:
    if parent.whole_id and parent.whole_id == cycle.whole_id:  # A shared workstream only has to pass alone.
        return "accepted" if parent.ready else "working"
    return "unaccepted" if parent.landed and not _was_accepted(parent) else parent.stage


def _waivers(cycle: Cycle, parts: list[Cycle], identity: str) -> list[WaiverFacts]:
    """One for a file holds in the merge of the workstreams too, and one for the contract holds in each of them."""
    root = cycle.root

    def holds(waiver: Waiver) -> bool:
        if waiver.requirement == "contract":
            return waiver.revision_id == root.current_revision_id
        return bool(waiver.paths) or (waiver.revision_id, waiver.identity) == (cycle.current_revision_id, identity)

    found = _waivers_of([cycle.pk, root.pk, *(part.pk for part in parts)])
    return [WaiverFacts(w.requirement, w.by, w.reason, w.paths, w.checks) for w in found if holds(w)]


def parents_of(cycle: Cycle) -> list[Cycle]:
    return list(map(whole_cycle, _parents(cycle.pk)))  # Most have none, and PostgreSQL is slow to plan the joins.


def pleas_of(cycle: Cycle) -> list[Plea]:
    return _pleas_of(cycle.submission_id) if cycle.submission_id else []


def standing_decisions(cycle: Cycle) -> list[Decision]:
    """Oldest first, without those that were revoked."""
    decisions = _decisions_on(cycle.pk)
    revoked = {decision.request_id for decision in decisions if decision.outcome == Decision.Outcome.REVOKE}
    return [decision for decision in decisions if decision.request_id not in revoked]


def newest_checks(inspection: Run) -> dict[int, Run]:
    """The attempt that counts for each check is the newest."""
    return {run.position: run for run in _checks_of(inspection.pk)}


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
    if cycle.brief.workstreams:
        return next(filter(None, map(moved_to, parts_of(cycle))), "")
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


def _acceptance(standing: list[Decision], revision: int, identity: str, judgements: Judgements) -> Answer | None:
    judged = [decision for decision in standing if decision.request.kind == kinds.ACCEPT]
    if current := [d for d in judged if d.revision_id == revision and d.identity == identity]:
        last = current[-1]
        answered = last.outcome == Decision.Outcome.REVISE and last.event in judgements.answered
        overtaken = last.outcome == Decision.Outcome.APPROVE and last.event < judgements.last_fault
        return replace(_answer(last), current=not (answered or overtaken))
    return replace(_answer(judged[-1]), current=False) if judged else None


def _answer(decision: Decision) -> Answer:
    return Answer(decision.outcome, decision.people, decision.remarks)


def _run(run: Run | None) -> RunFacts | None:
    if run is None:
        return None
    on_target = _run(run.on_target) if run.on_target_id else None
    return RunFacts(
        run.state,
        run.exit_code,
        run.seconds,
        run.attempt,
        run.failed_before,
        run.failed_step,
        run.problem,
        on_target,
        run.tests,
    )
