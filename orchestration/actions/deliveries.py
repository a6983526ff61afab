"""Preparing envelopes, and recording what became of them. Cyclegate sends none itself: the host's own tool does."""

import secrets
from dataclasses import dataclass, field
from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from orchestration.formats.ledger import timestamp
from orchestration.formats.wakeflow import returns, transport
from orchestration.formats.wakeflow.base import Document, Faulty, present
from orchestration.formats.wakeflow.prompt import Place
from orchestration.formats.wakeflow.transport import ACCEPTED, REJECTED, Report, Send
from orchestration.models import Cycle, Delivery, Demand, DispatchGroup, TargetTask, WindowLease
from orchestration.queries import access
from orchestration.queries.gate import verdict_for
from orchestration.queries.ledger import current_tasks
from orchestration.queries.packages import demand_of, groups_of, leases, members_of, task_named, units_of
from orchestration.rules.chain import digest
from orchestration.rules.errors import BadInput, Forbidden, NotFound, Refused
from orchestration.rules.roles import Actor
from orchestration.rules.words import one_line, some

from . import dispatching
from .base import record, writing
from .packages import moving
from .settle import changing

LEASE = timedelta(seconds=7_200)
MOST_RUNS, MOST_READS = 20, 3


@dataclass(frozen=True)
class Order:
    """What is left empty is chosen: every task that is ready, in a new group."""

    tasks: list[str] = field(default_factory=list)
    later: list[str] = field(default_factory=list)  # members of the group that are not prepared yet
    group: str = ""
    policy: str = ""
    route: str = ""
    host: str = "codex"
    workspace: str = ""
    checkouts: dict[str, str] = field(default_factory=dict)  # the folder of each branch
    preview: bool = False
    expected: str = ""  # the digest of a preview


def preview_digest(deliveries: list[Delivery]) -> str:
    return digest([each.envelope["preparationDigest"] for each in deliveries])


def prepare(actor: Actor, cycle: Cycle, order: Order) -> list[Delivery]:
    """What was prepared and not yet sent is given again as it is."""
    if not actor.is_person and "coordinator" not in actor.roles:
        message = "A target never sends to another target. Report a blocker, and return to the controller."
        raise Forbidden(message, code="target-to-target")
    actor.require_member("prepare a delivery", "coordinator", within=cycle.project_id)
    with writing():
        with changing(cycle.root) as whole:
            deliveries = _prepare(actor, demand_of(actor, whole), order)
        if order.expected and order.expected != preview_digest(deliveries):
            raise Refused("The delivery is no longer what the preview showed. Preview it again.", code="moved")
        transaction.set_rollback(order.preview)
    return deliveries


def _prepare(actor: Actor, demand: Demand, order: Order) -> list[Delivery]:
    group = demand.groups.filter(key=order.group).first()
    tasks = [task_named(demand, key) for key in dict.fromkeys(order.tasks)] or _ready(demand, group, order.later)
    found = {task: made for task in tasks if (made := _prepared(task, group, order.group))}
    if new := [task for task in tasks if task not in found]:
        group = group or _new_group(demand, order, new)
    for each in {group, *(delivery.group for delivery in found.values())}:
        if each and (order.policy or each.policy, order.route or each.route) != (each.policy, each.route):
            raise Refused(f"The policy and route of {each.key} were fixed when it was made.", code="group-fixed")
    for task, delivery in found.items():
        if task.status == "pending" and task.round_id == delivery.group_id and not task.decision:
            _lease(demand, delivery)
    return [found.get(task) or _deliver(actor, demand, group, task, order) for task in tasks]


def _prepared(task: TargetTask, group: DispatchGroup | None, named: str) -> Delivery | None:
    unsent = task.round if task.status == "pending" and not task.decision else None
    return task.deliveries.filter(group=group if named else unsent, version="").first()


def _ready(demand: Demand, group: DispatchGroup | None, later: list[str]) -> list[TargetTask]:
    """One for each free window. If there is none, the first that waits, so that the refusal says why."""
    pending = (group.members if group else demand.tasks).filter(status="pending")
    waiting = list(pending.exclude(key__in=later).select_related("package"))
    if not waiting:
        raise Refused(f"No task of cycle {demand.cycle.key} waits to be sent.", code="nothing-to-dispatch")
    held = dict(leases().filter(project=demand.cycle.project_id).values_list("window", "delivery__task"))
    ready = [task for task in waiting if not _unmet(task) and held.setdefault(task.window, task.pk) == task.pk]
    return ready or waiting[:1]


def _unmet(task: TargetTask) -> list[str]:
    """A task that was redesigned is done when the one that replaces it is."""
    if not (names := task.package.terms.depends_on_task_ids):
        return []
    tasks = list(task.demand.tasks.prefetch_related("package"))
    done = {each.key for each in tasks if each.status == "accepted"}
    for each in reversed(tasks):
        done |= {each.terms.replaces_target_task_id or ""} if each.key in done else set()
    return [name for name in names if name not in done]


def _new_group(demand: Demand, order: Order, tasks: list[TargetTask]) -> DispatchGroup:
    taken = set(demand.groups.values_list("key", flat=True))
    key = order.group or next(name for n in range(len(taken) + 1, 2 * len(taken) + 2) if (name := f"G{n}") not in taken)
    fixed = {"policy": order.policy or "group-ready", "route": order.route or "controller", "host": order.host}
    group = demand.groups.create(key=key, state_revision=demand.revision, **fixed)
    group.members.set([*tasks, *(task_named(demand, name) for name in order.later)])
    return group


def _deliver(actor: Actor, demand: Demand, group: DispatchGroup | None, task: TargetTask, order: Order) -> Delivery:
    assert group
    package, cycle = task.package.terms, access.whole_cycle(task.cycle_id)
    if not group.members.contains(task) or (task.round_id or 0) > group.pk:
        raise Refused(f"The members of {group.key} are fixed. Send {task.key} in a new group.", code="group-fixed")
    if task.status not in ("pending", "sent"):
        raise Refused(f"{task.key} is {task.status}. To send it again, mark it for rework.", code="task-not-pending")
    if unmet := _unmet(task):
        raise Refused(f"{task.key} waits until the controller accepts {some(unmet)}.", code="dependency-not-accepted")
    dispatching.require_dispatchable(demand.cycle, verdict_for(cycle))
    if cycle.halt:
        raise Refused(f"Cycle {cycle.key} is {cycle.halt}. Wait for the operator to reopen it.")
    card = package.test_execution
    if card and card.dispatch_attempt + task.deliveries.filter(version="").count() > card.max_attempts:
        message = f"{task.key} has had its {card.max_attempts} attempts. Mark it for redesign, and revise the card."
        raise Refused(message, code="test-attempts-used-up")
    if not cycle.brief.workstreams and "writer" not in current_tasks(cycle):
        dispatching.dispatch(actor, cycle, "writer")  # so that it stands in the ledger like any other
    local = cycle.project.source.local
    workspace = order.workspace or (str(local.path) if local else ".")
    repository = order.checkouts.get(cycle.branch) or order.checkouts.get("") or workspace
    place = Place(demand.cycle.key, cycle.branch, workspace, repository)
    packet, envelope = transport.prepared(
        task.package.content, package, task.terms, place, demand.revision, group.terms
    )
    delivery = group.deliveries.create(task=task, key=envelope["deliveryId"], packet=packet, envelope=envelope)
    _lease(demand, delivery)
    task.status, task.round, task.decision, task.reason = "pending", group, "", ""
    task.save()
    record(actor, "delivery.prepared", f"prepared {task.key} for {task.window}, in group {group.key}", demand.cycle)
    return delivery


def _holder(demand: Demand, window: str) -> WindowLease | None:
    return leases().filter(project=demand.cycle.project_id, window=window).first()


def _lease(demand: Demand, delivery: Delivery) -> None:
    window, until = delivery.task.window, timezone.now() + LEASE
    if (held := _holder(demand, window)) is None:
        WindowLease.objects.filter(project=demand.cycle.project_id, window=window).delete()
        fields = {"project_id": demand.cycle.project_id, "window": window, "key": secrets.token_hex(16)}
        WindowLease.objects.create(delivery=delivery, expires_at=until, **fields)
    elif held.delivery_id == delivery.pk:
        WindowLease.objects.filter(pk=held.pk).update(expires_at=until)
    else:
        other = held.delivery.group.demand.cycle.key
        message = f"{window} is busy with {held.delivery.task.key} of cycle {other} until {held.expires_at:%H:%M} UTC."
        raise Refused(f"{message} Wait for its result, or run `cyclegate demand release`.", code="window-busy")


def release(actor: Actor, cycle: Cycle, window: str) -> None:
    actor.require_role("release a window", "coordinator", within=cycle.project_id)
    with writing():
        demand = demand_of(actor, cycle)
        if WindowLease.objects.filter(delivery__group__demand=demand, window=window).delete()[0]:
            record(actor, "lease.released", f"released the window {window} by hand", demand.cycle)
        elif not demand.tasks.filter(window=window).exists():
            raise NotFound(f"Cycle {demand.cycle.key} has no task for a window {one_line(window)!r}.")


def prepare_return(actor: Actor, cycle: Cycle, group_key: str, task_key: str, window: str = "") -> Delivery:
    """It goes to the group's stored controller, and to nobody else. It takes no lease."""
    actor.require_role("return to the controller", "writer", "coordinator", within=cycle.project_id)
    with writing():
        demand = demand_of(actor, cycle)
        task = task_named(demand, task_key)
        group = groups_of(demand).filter(**{"key": group_key} if group_key else {"pk": task.round_id or 0}).first()
        if group is None or task not in group.members.all():
            raise Refused(f"There is no such envelope for {task.key}. Stop, and say so.", code="unknown-dispatch-group")
        if window not in ("", task.window):
            raise Refused(f"{task.key} belongs to {task.window}.", code="wrong-window")
        if (unit := returns.unit_for(units_of(group), task.key)) is None:
            why = "no return is asked for" if group.route == "none" else "its result, or another's, is still to come"
            raise Refused(f"No return is due for {task.key}: {why}. Stop here.", code="return-not-due")
        if unit.step in (returns.REACHED, returns.UNCONFIRMED):
            raise Refused("The return for these results has gone out. Do not send it again.", code=unit.step)
        if unit.step == returns.SEND:
            return group.deliveries.get(version=unit.version)
        trigger = next(member for member in unit.members if member.task == task.key)
        state = {"stateRoot": demand.state_root, "demandKey": demand.key, "stateRevision": demand.revision}
        number = group.deliveries.exclude(version="").count() + 1
        envelope = returns.return_envelope(group.terms, number, unit, trigger, members_of(group), state)
        record(actor, "delivery.prepared", f"prepared the return of group {group.key} to the controller", demand.cycle)
        return group.deliveries.create(task=task, key=envelope["deliveryId"], version=unit.version, envelope=envelope)


def record_send(actor: Actor, cycle: Cycle, named: str, report: Report, envelope: Document | None = None) -> Delivery:
    """`named` is the envelope's id or file, and `envelope` is the sender's own copy, if it has one."""
    actor.require_role("record a delivery", "writer", "coordinator", within=cycle.project_id)
    with changing(cycle.root, even_closed=True) as whole:
        demand = demand_of(actor, whole)
        delivery = _delivery_named(demand, named)
        if not delivery.version and not actor.is_person and "coordinator" not in actor.roles:
            raise Forbidden("A target records only its own return to the controller.", code="target-to-target")
        if (delivery.packet and not transport.is_intact(delivery.packet, envelope or delivery.envelope)) or (
            envelope and envelope.get("prompt") != delivery.envelope["prompt"]
        ):
            message = f"{delivery.key} was changed after it was prepared. Run `cyclegate demand export` to restore it."
            raise Refused(message, code="digest-mismatch")
        send = report.send(delivery.key)
        if faults := list(transport.send_faults(send)):
            raise Faulty("This is not a run that can be recorded", faults)
        earlier = next((run for run in delivery.runs if run["deliveryRunId"] == send.delivery_run_id), None)
        if earlier:
            _observe(actor, demand, delivery, earlier, send)
        else:
            _add_run(actor, demand, delivery, send)
        delivery.save()
    return delivery


def _delivery_named(demand: Demand, named: str) -> Delivery:
    for group in demand.groups.prefetch_related("deliveries"):
        for delivery in group.deliveries.all():
            if named == delivery.key or named.rpartition("/")[2] == delivery.file.rpartition("/")[2]:
                return delivery
    raise NotFound(f"Cycle {demand.cycle.key} has no envelope {one_line(named)!r}.", code="unknown-delivery")


def _observe(actor: Actor, demand: Demand, delivery: Delivery, run: Document, send: Send) -> None:
    """The same run again changes nothing. Only a look at a thread that has not shown the prompt yet may follow."""
    old, reads = Send.model_validate(run), run["readback"]["attempts"]
    old.readback.attempts = None
    if old == send:
        return
    if (old.transport, send.transport) != (ACCEPTED, ACCEPTED) or old.seen == "confirmed" or reads >= MOST_READS:
        message = f"{send.delivery_run_id} is recorded with other content. Another try needs a new deliveryRunId."
        raise Refused(message, code="delivery-run-conflict")
    run["readback"] = send.readback.written() | {"attempts": reads + 1}
    record(actor, "delivery.observed", f"read back {delivery.key}: {send.seen}", demand.cycle)


def _add_run(actor: Actor, demand: Demand, delivery: Delivery, send: Send) -> None:
    if delivery.standing.startswith("sent"):
        raise Refused(f"The host accepted {delivery.key} already. It is never sent again.", code="already-sent")
    if len(delivery.runs) >= MOST_RUNS:
        raise BadInput(f"{delivery.key} has been tried {MOST_RUNS} times. Send the task in a new group.")
    others = Delivery.objects.filter(group__demand=demand).values_list("runs", flat=True)
    if any(run["deliveryRunId"] == send.delivery_run_id for runs in others for run in runs):
        raise Refused(f"Another delivery has a run {send.delivery_run_id}. Use a new id.", code="delivery-run-conflict")
    task, group = delivery.task, delivery.group
    window = demand.controller if delivery.version else task.window
    lease = WindowLease.objects.filter(delivery=delivery)
    send.readback.attempts = int(send.readback.checked)
    about = {
        "targetWindow": window,
        "taskId": task.key,
        "dispatchGroup": group.key,
        "triggerTarget": task.window if delivery.version else None,
        "windowLease": next(({"leaseId": held.key, "deliveryId": delivery.key} for held in lease), None),
        "thread": delivery.envelope["targetThread"],
        "hostAction": {"method": "send_message_to_thread"},
        "createdAt": timestamp(timezone.now()),
    }
    delivery.runs.append({"kind": "DirectThreadDeliveryRun", "version": 2, **send.written(), **present(about)})
    text = f"recorded {delivery.key} as {send.transport} by {window}, with readback {send.seen}"
    if send.transport != ACCEPTED or delivery.version:
        record(actor, "delivery.recorded", text, demand.cycle, note=send.error)
        if delivery.standing == REJECTED:
            lease.delete()
        return
    with moving(actor, demand, "delivery.sent", text):
        # A quick target may have answered before its sender got to say this.
        if (task.status, task.decision, task.round_id) == ("pending", "", group.pk):
            task.status = "sent"
            task.save()
            if (held := _holder(demand, window)) is None or held.delivery_id == delivery.pk:
                _lease(demand, delivery)
