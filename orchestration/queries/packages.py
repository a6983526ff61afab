"""A demand as the files of a state root. Its page and its export are both made from those."""

from collections import defaultdict
from typing import Any

from django.db.models import Q, QuerySet
from django.utils import timezone

from orchestration.formats.ledger import timestamp
from orchestration.formats.wakeflow import returns
from orchestration.formats.wakeflow.base import (
    EVENTS,
    OURS,
    STATE,
    TRANSPORT,
    Document,
    file_name,
    present,
    transport_file,
)
from orchestration.formats.wakeflow.root import Root
from orchestration.models import (
    Cycle,
    Delivery,
    Demand,
    DispatchGroup,
    Event,
    RecordedDemand,
    TargetResult,
    TargetTask,
    WindowLease,
)
from orchestration.rules.errors import NotFound
from orchestration.rules.roles import Actor
from orchestration.rules.verdict import CLOSED
from orchestration.rules.words import one_line, some

from . import access

LATE = "late-dispatch-group"
STATE_EVENT = "demand.event"
ENDINGS = {"accepted": "completed", "landed": "completed", "cancelled": "cancelled"}
ALLOWED = {
    "planned": ["add-task-package", "prepare-delivery"],
    "needs-rework": ["add-task-package", "prepare-delivery"],
    "review-ready": ["decide-review"],
    "blocked": ["add-task-package", "decide-review"],
}


def demand_of(actor: Actor, cycle: Cycle) -> Demand:
    actor.require_more_than_reviewer("read task packages and their results")
    if found := Demand.objects.filter(cycle=cycle.root).first():
        found.cycle = cycle.root
        return found
    raise NotFound(f"Cycle {cycle.key} has no task packages. `cyclegate demand open FILE` opens one that has.")


def in_use(actor: Actor) -> bool:
    if not {"writer", "coordinator"} & set(actor.roles):
        return False
    return access.cycles(actor).filter(Q(has_packages=True) | Q(whole__has_packages=True)).exists()


def recorded_demands(actor: Actor) -> QuerySet[RecordedDemand]:
    actor.require_more_than_reviewer("read recorded demands")
    return RecordedDemand.objects.filter(project__in=access.projects(actor)).select_related("project")


def recorded_demand(actor: Actor, number: int) -> RecordedDemand:
    if row := recorded_demands(actor).filter(pk=number).first():
        return row
    raise NotFound(f"There is no recorded demand {number}. Check the number.")


def task_named(demand: Demand, key: str) -> TargetTask:
    if task := demand.tasks.filter(key=key).select_related("package", "round").first():
        return task
    known = some(list(demand.tasks.values_list("key", flat=True)), 10)
    raise NotFound(f"Cycle {demand.cycle.key} has no task {one_line(key)!r}. It has {known}.", code="unknown-task")


def state_of(demand: Demand) -> str:
    """Only a person's acceptance completes a demand."""
    if demand.cycle.stage in ENDINGS:
        return ENDINGS[demand.cycle.stage]
    tasks = list(demand.tasks.values_list("status", "decision"))
    statuses, decisions = ({pair[place] for pair in tasks} for place in (0, 1))
    answered = statuses & {"completed", "blocked", "needs-review"}
    if "blocked" in decisions or decisions & {"rework", "redesign"}:
        return "blocked" if "blocked" in decisions else "needs-rework"
    if "sent" in statuses:
        return "waiting-results" if answered else "dispatched"
    return "review-ready" if answered else "planned" if tasks else "intake"


def leases() -> QuerySet[WindowLease]:
    """Those in force. A cycle that has ended holds nothing up."""
    return WindowLease.objects.filter(expires_at__gt=timezone.now()).exclude(delivery__task__cycle__stage__in=CLOSED)


def members_of(group: DispatchGroup) -> list[returns.Member]:
    """Each with its newest result in this group. A late one wakes nobody."""
    answers = {result.task_id: result for result in group.results.all() if result.history_reason != LATE}
    outward = [each for each in group.deliveries.all() if not each.version]
    tried = {each.task_id for each in outward if each.standing not in ("prepared", "rejected-before-send")}
    found = []
    for task in group.members.all():
        if result := answers.get(task.pk):
            found.append(returns.Member(task.window, task.key, True, result.content["status"], result.revision))
        elif task.status != "superseded" and (task.round_id or 0) <= group.pk:  # Otherwise it will never answer here.
            found.append(returns.Member(task.window, task.key, task.pk in tried))
    return found


def units_of(group: DispatchGroup) -> list[returns.Unit]:
    built = {each.version: each.standing for each in group.deliveries.all() if each.version}
    return returns.units(group.policy, members_of(group), built) if group.route == "controller" else []


def next_step(group: DispatchGroup | None, task: str) -> str:
    if group is None or group.route != "controller":
        return returns.NO_ROUTE
    found = units_of(group)
    unit = returns.unit_for(found, task) if task else next((u for u in found if u.step != returns.REACHED), None)
    return unit.step if unit else returns.REACHED if found and not task else returns.WAIT


def groups_of(demand: Demand) -> QuerySet[DispatchGroup]:
    return demand.groups.prefetch_related("members", "deliveries", "results")


def documents(demand: Demand) -> dict[str, Any]:
    """By their paths in a workspace. The events come before the state, as they must be written."""
    root, key = demand.state_root, demand.cycle.key
    files: dict[str, Any] = {
        f"{root}/task-packages/{file_name(package.key)}.json": package.content for package in demand.packages.all()
    }
    results = list(TargetResult.objects.filter(task__demand=demand).select_related("group"))
    files |= {f"{root}/target-results/{_result_name(result)}.json": result.document | OURS for result in results}
    groups = list(groups_of(demand))
    for group in groups:
        files[transport_file("dispatch-groups", key, group.key)] = _group(demand, group)
        for delivery in group.deliveries.all():
            files[delivery.file] = delivery.envelope
            if delivery.packet:
                files[transport_file("dispatch-packets", key, delivery.packet["id"])] = delivery.packet
            files |= {transport_file("delivery-runs", key, run["deliveryRunId"]): run for run in delivery.runs}
    for lease in leases().filter(delivery__group__demand=demand).select_related("delivery__group"):
        files[f"{TRANSPORT}/locks/{file_name(lease.window)}.json"] = _lock(lease, root)
    events = Event.objects.filter(cycle_id=demand.cycle_id, kind=STATE_EVENT)
    files[f"{root}/{EVENTS}"] = lines = [_event(event) for event in events]
    files[f"{root}/{STATE}"] = _state(demand, groups, results, lines[-1])
    return files


def _result_name(result: TargetResult) -> str:
    name = file_name(result.content["resultId"])
    if not result.history_reason:
        return name
    late = "late-" if result.history_reason == LATE else ""
    return f"history/{name}__{file_name(result.group.key) if result.group else 'none'}__{late}r{result.revision:04}"


def _group(demand: Demand, group: DispatchGroup) -> Document:
    return {
        "kind": "DispatchGroup",
        "version": 1,
        "groupId": group.key,
        "stateRef": {"stateRoot": demand.state_root, "demandKey": demand.key, "stateRevision": group.state_revision},
        "controllerWindow": demand.controller,
        "expectedTargets": [
            {"targetWindow": task.window, "taskId": task.key, "packetId": f"{group.key}__{task.window}__{task.key}"}
            for task in group.members.all()
        ],
        "membershipFinalized": True,
        "returnPolicy": {"mode": group.policy},
    }


def _lock(lease: WindowLease, root: str) -> Document:
    return {
        "kind": "WakeflowWindowDeliveryLock",
        "version": 2,
        "leaseId": lease.key,
        "windowName": lease.window,
        "host": lease.delivery.group.host,
        "deliveryId": lease.delivery.key,
        "createdAt": timestamp(lease.created_at),
        "expiresAt": timestamp(lease.expires_at),
        "stateRoot": root,
        **OURS,
    }


def _event(event: Event) -> Document:
    about = {"eventId": f"event-{event.number}", "createdAt": timestamp(event.at), "actor": event.actor}
    lists: Document = {"evidenceRefs": [], "allowedWrites": [STATE, EVENTS], "forbiddenConclusions": []}
    return about | lists | dict(event.data["line"]) | {"reason": event.text}


def _state(demand: Demand, groups: list[DispatchGroup], results: list[TargetResult], last: Document) -> Document:
    state, tasks = state_of(demand), list(demand.tasks.prefetch_related("package"))
    current = {result.task_id: result.content["resultId"] for result in results if not result.history_reason}
    sent = {(d.task_id, d.group_id): d for group in groups for d in group.deliveries.all() if not d.version}
    by_package, by_window = defaultdict(list), defaultdict(list)
    for task in tasks:
        by_package[task.package].append(task.status)
        by_window[task.window].append(task.key)

    def results_of(*statuses: str) -> list[str]:
        return [current[task.pk] for task in tasks if task.status in statuses and task.pk in current]

    return {
        "schemaVersion": 1,
        "demandKey": demand.key,
        "title": demand.cycle.title,
        "controllerWindow": demand.controller,
        "state": state,
        "stateReason": last["reason"],
        "revision": demand.revision,
        "activeStageId": None,
        "updatedAt": last["createdAt"],
        "allowedActions": ALLOWED.get(state, []),
        "blockers": [f"{task.key}: {task.reason}" for task in tasks if task.status == "blocked"],
        "decisionsRequired": [],
        "stages": [],
        "taskPackages": [
            {"taskPackageId": each.key, "summary": each.terms.summary, "status": _least(statuses)}
            for each, statuses in by_package.items()
        ],
        "targetTasks": [_task(task, sent.get((task.pk, task.round_id or 0)), current.get(task.pk)) for task in tasks],
        "windows": [{"windowName": window, "targetTaskIds": names} for window, names in by_window.items()],
        "review": {
            "readyResultIds": results_of("completed", "needs-review"),
            "blockedResultIds": results_of("blocked"),
        },
        "automation": {"enabled": False},
        "projection": {"status": "stale"},
        **OURS,
    }


def _least(statuses: list[str]) -> str:
    return next((status for status in statuses if status not in ("accepted", "superseded")), min(statuses))


def _task(task: TargetTask, delivery: Delivery | None, result: str | None) -> Document:
    decision = "accept" if task.status == "accepted" else task.decision
    live = {
        "status": task.status,
        "reviewDecision": decision or None,
        "reviewReason": task.reason if decision else None,
        "delivery": delivery
        and {"deliveryId": delivery.key, "deliveryFile": delivery.file, "dispatchGroup": delivery.group.key},
        "resultId": result,
    }
    return task.terms.written() | present(live)


def account(demand: Demand) -> Document:
    """The state root's own account, with what only the server knows."""
    found = Root(documents(demand), []).account()
    steps = {group.key: next_step(group, "") for group in groups_of(demand)}
    cycles = dict(demand.tasks.values_list("key", "cycle__key"))
    return found | {
        "cycle": demand.cycle.key,
        "state_root": demand.state_root,
        "tasks": [task | {"cycle": cycles[task["id"]]} for task in found["tasks"]],
        "groups": [group | {"return": steps[group["id"]]} for group in found["groups"]],
        "refused": list(demand.refused.values("id", "text", "reasons", "by", "created_at")[:20]),
    }


def review_pack(demand: Demand, group_key: str, task_key: str) -> Document:
    """One group's results, and whether the controller is to be woken. It is computed at each call."""
    task = task_named(demand, task_key) if task_key else None
    wanted = group_key or (task.round.key if task and task.round else "")
    group = groups_of(demand).filter(key=wanted).first() if wanted or task else groups_of(demand).last()
    if group is None:
        message = f"Cycle {demand.cycle.key} has no dispatch group {one_line(wanted)!r}. Copy it from the prompt."
        raise NotFound(message, code="unknown-dispatch-group")
    answers = {result.task_id: result.document for result in group.results.all() if result.history_reason != LATE}
    return {
        "stateRoot": demand.state_root,
        "stateRevision": demand.revision,
        "dispatchGroup": group.key,
        "controllerWindow": demand.controller,
        "returnPolicy": {"mode": group.policy},
        "targets": [
            {"targetWindow": each.window, "taskId": each.key, "status": each.status, "result": answers.get(each.pk)}
            for each in group.members.all()
        ],
        "callbackPlan": {"units": [unit.written() for unit in units_of(group)]},
        "controllerReturnNextStep": next_step(group, task_key),
    }
