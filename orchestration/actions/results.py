"""Recording a target's result: a claim, and with it the submission that the gate then judges."""

import json
from contextlib import suppress
from typing import Any, NamedTuple

from django.utils import timezone

from orchestration.formats.ledger import timestamp
from orchestration.formats.wakeflow.alignment import held_to_plan
from orchestration.formats.wakeflow.base import (
    Document,
    Faulty,
    Reason,
    listed,
    present,
    read_json,
    shaped,
    without_threads,
)
from orchestration.formats.wakeflow.package import URL
from orchestration.formats.wakeflow.result import Judged, Result, cited_path, judge_result
from orchestration.git.results import held, newest
from orchestration.models import Cycle, Delivery, Demand, DispatchGroup, TargetResult, TargetTask, WindowLease
from orchestration.queries import access
from orchestration.queries.packages import LATE, demand_of, state_of
from orchestration.rules.chain import digest
from orchestration.rules.errors import BadInput, Problem
from orchestration.rules.limits import require_within
from orchestration.rules.roles import Actor
from orchestration.rules.words import short, some

from . import alignment, submissions
from .base import record, writing
from .settle import changing

MOST_REFUSED = 100
FORBIDDEN = ["target-result-is-controller-acceptance", "target-result-is-proof"]


class Offer(NamedTuple):
    envelope: str | Document
    submission: dict[str, Any]  # the rest of what `submit` takes
    supersede: bool = False
    located: tuple[str, ...] = ()  # the evidence refs that the target found on its own disk
    commit: str = ""  # By default, the newest that the envelope names.


class Placed(NamedTuple):
    task: TargetTask
    group: DispatchGroup | None
    judged: Judged
    same: TargetResult | None

    @property
    def late(self) -> bool:
        return self.group != self.task.round


class Repeated(Exception):
    """The same envelope came twice at once."""


def record_result(actor: Actor, cycle: Cycle, offer: Offer) -> tuple[TargetResult, bool]:
    """Gives the result, and whether it is new. A refused envelope is kept with its reasons, and has no effect."""
    actor.require_role("return a result", "writer", within=cycle.project_id)
    demand = demand_of(actor, cycle)
    text = offer.envelope if isinstance(offer.envelope, str) else json.dumps(offer.envelope, ensure_ascii=False)
    require_within("document", text, field="envelope")
    try:
        text = json.dumps(document := read_json(text, "envelope"), ensure_ascii=False, indent=2)
        result = shaped(Result, document, "envelope")
        with suppress(Repeated):
            return _record(actor, demand, result, offer), True
        same = _place(demand, result, offer).same
        assert same
        return same, False
    except Problem as problem:
        if problem.code != "commit_unreachable":  # That one is sent again, after a bundle.
            _keep_refused(actor, demand, without_threads(text), problem)
        raise


def _keep_refused(actor: Actor, demand: Demand, text: str, problem: Problem) -> None:
    reasons = problem.reasons if isinstance(problem, Faulty) else [Reason(problem.code, problem.message, "")]
    with writing():
        kept = {"text": text, "reasons": listed(reasons), "by": actor.name}
        if demand.refused.update_or_create(digest=digest(text), defaults=kept)[1]:
            codes = some(list(dict.fromkeys(reason.code for reason in reasons)), 5)
            record(actor, "result.refused", f"sent a result that was refused: {codes}", demand.cycle)
            demand.refused.filter(pk__in=list(demand.refused.values_list("pk", flat=True)[MOST_REFUSED:])).delete()


def _refuse(code: str, message: str, fix: str) -> Faulty:
    return _refusal([Reason(code, message, fix)])


def _refusal(reasons: list[Reason]) -> Faulty:
    error = Faulty("The result is kept, but not recorded", reasons)
    error.status = 409
    return error


def _place(demand: Demand, result: Result, offer: Offer) -> Placed:
    name = result.target_task_id
    if (task := demand.tasks.filter(key=name).select_related("package", "round").first()) is None:
        raise _refuse("unknown-task", f"{demand.key} has no task {name}", "copy taskId from the prompt")
    delivery = task.deliveries.filter(version="", group__key=result.dispatch_group or "").first()
    placed = Placed(task, delivery.group if delivery else None, judge_result(result, task.package.terms), None)
    if task.package.terms.test_execution and result.status == "completed" and not placed.late:
        placed = placed._replace(judged=held_to_plan(placed.judged, alignment.last_verdict(task)))
    if placed.judged.refusals:
        raise _refusal(placed.judged.refusals)
    if delivery is None and result.dispatch_group:
        raise _refuse("unknown-dispatch-group", f"{name} was not sent in that group", "copy it from the prompt")
    if delivery is None and task.round:
        raise _refuse("dispatch-group-missing", f"{name} was delivered", "copy dispatchGroup from the prompt")
    rivals = task.results.filter(group=placed.group) if placed.late else task.results.filter(history_reason="")
    if same := rivals.filter(digest=digest(result.content())).first():
        return placed._replace(same=same)
    if (state := state_of(demand)) in ("completed", "cancelled"):
        raise _refuse("demand-closed", f"the demand is {state}", "stop")
    if task.status in ("accepted", "superseded"):
        raise _refuse(f"task-already-{task.status}", f"{name} is {task.status}", "only the controller reopens it")
    if not placed.late and not offer.supersede and rivals.filter(group=placed.group).exists():
        raise _refuse("supersede-required", f"{name} has another result in this round", "say that this supersedes it")
    if TargetResult.objects.filter(task__demand=demand, content__resultId=_id(result)).exclude(task=task).exists():
        raise _refuse("result-id-taken", "another task's result has this resultId", "leave it out")
    return placed


def _id(result: Result) -> str:
    return result.result_id or f"tr-{result.target_task_id}"


def _record(actor: Actor, demand: Demand, result: Result, offer: Offer) -> TargetResult:
    placed, stored = _place(demand, result, offer), []
    if placed.same:
        raise Repeated
    cycle = access.cycle(actor, placed.task.cycle.key, demand.cycle.project.slug)
    worked = result.commit_disposition != "no-changes" and (offer.commit or result.commits)
    submits = bool(worked) and result.status == "completed" and not placed.late
    commit = (offer.commit or _newest(cycle, result)) if submits else ""
    unresolved = _unresolved(cycle, commit, [ref for ref in result.evidence_refs if ref not in offer.located])

    def store(cycle: Cycle) -> None:
        fresh = demand_of(actor, cycle)
        if (now := _place(fresh, result, offer)).same:
            raise Repeated
        if now.late != placed.late:
            raise _refuse("moved", "the task was sent again just now", "send this once more")
        stored.append(_store(actor, fresh, cycle, now, result, unresolved, submitted=submits))

    if submits:
        submissions.submit(actor, cycle, commit, summary=result.summary, along=store, **offer.submission)
    else:
        with changing(cycle) as cycle:
            store(cycle)
    return stored[0]


def _newest(cycle: Cycle, result: Result) -> str:
    if not (named := result.commit_ids()):
        raise BadInput("No entry of `commits` holds a commit id. Give the hashes.", code="commit-id-missing")
    return newest(cycle.project.source.local or cycle.project.store, named)


def _unresolved(cycle: Cycle, commit: str, refs: list[str]) -> list[Reason]:
    """A URL is never fetched, so it passes."""
    if not (refs := [ref for ref in refs if not URL.match(ref)]):
        return []
    store, local = cycle.project.store, cycle.project.source.local
    tree = commit or cycle.head or cycle.project.target_tip
    repo = next((each for each in (store, local) if each and each.commit_id(tree)), None)
    there = held(repo, tree, [cited_path(ref) for ref in refs]) if repo else set()
    fix = "commit the file, or record the result from where it is"
    return [
        Reason("evidence-ref-unresolved", f"there is no {ref}", fix) for ref in refs if cited_path(ref) not in there
    ]


def _store(
    actor: Actor, demand: Demand, cycle: Cycle, placed: Placed, result: Result, notes: list[Reason], *, submitted: bool
) -> TargetResult:
    task, group, late = placed.task, placed.group, placed.late
    old = None if late else task.results.filter(history_reason="").first()
    revision = task.results.filter(history_reason=LATE).count() + 1 if late else old.revision + 1 if old else 1
    if old:
        old.history_reason = "superseded" if old.group == group else "new-dispatch-round"
        old.save()
    delivery = task.deliveries.filter(group=group, version="").first()
    filed = {
        "schemaVersion": 1,
        "resultId": _id(result),
        "demandKey": demand.key,
        "taskPackageId": task.package.key,
        "stateRoot": demand.state_root,
        "resultMapping": placed.judged.mapping,
        "deliveryContext": _context(demand, delivery),
        "controllerActionRequired": not late,
        "createdAt": timestamp(timezone.now()),
        "wakeflowTrace": {"demandKey": demand.key, "stateRevision": demand.revision},
        "stateRevisionObserved": demand.revision,
        "forbiddenConclusions": FORBIDDEN,
        "supersedes": old and {"resultId": old.content["resultId"], "resultRevision": old.revision},
        "submittedCommit": cycle.head if submitted else None,
        "forReview": listed([*placed.judged.for_review, *notes]),
    }
    stored = task.results.create(
        group=group,
        submission=cycle.submission if submitted else None,
        digest=digest(result.content()),
        content=result.written() | present(filed),
        revision=revision,
        history_reason=LATE if late else "",
    )
    if not late:
        task.status, task.decision, task.reason = result.status, "", result.summary
        task.save()
        WindowLease.objects.filter(delivery=delivery).delete()
    how = ", too late for its group" if late else f" at {short(cycle.head)}" if submitted else ""
    record(actor, "result.recorded", f"returned {task.key} as {result.status}{how}", cycle, note=result.summary)
    return stored


def _context(demand: Demand, delivery: Delivery | None) -> Document:
    if delivery is None:
        return {"deliveryEnvelopeFound": False, "controllerReturnRequired": False}
    return {
        "deliveryId": delivery.key,
        "deliveryFile": delivery.file,
        "deliveryEnvelopeFound": True,
        "dispatchGroup": delivery.group.key,
        "returnRoute": delivery.group.route,
        "returnPolicy": {"mode": delivery.group.policy},
        "controllerWindow": demand.controller,
        "controllerReturnRequired": delivery.group.route == "controller",
    }
