"""What only a coordinator or a runner sees of a dispatch: how it failed, and which model really answered."""

from orchestration.models import Cycle, Dispatch, Task
from orchestration.queries.access import whole_cycle
from orchestration.queries.ledger import current_tasks, delivery
from orchestration.rules import failures
from orchestration.rules.errors import BadInput, NotFound, Refused
from orchestration.rules.failures import DEFINITION, TRANSPORT
from orchestration.rules.limits import require_within
from orchestration.rules.roles import CYCLEGATE, Actor
from orchestration.rules.words import one_line

from . import ledger
from .base import record, writing
from .settle import require_open, resettle

CLASSES = {status.removeprefix("failed-"): status for status in failures.ACTIONS}


def report(
    actor: Actor, cycle: Cycle, role: str, *, failed: str = "", note: str = "", answered_by: str = "", seen: str = ""
) -> Task:
    """`seen` is the id of the task that the caller means. Without it, the role's newest is meant."""
    actor.require_role("report on a dispatch", "coordinator", within=cycle.project_id)
    note, answered_by = note.strip(), answered_by.strip()
    require_within("note", note, field="note")
    require_within("title", answered_by, field="answered_by")
    if not failed and not answered_by:
        raise BadInput("Say how it failed (--failed), or which model answered (--answered-by).", field="failed")
    if failed and failed not in CLASSES:
        raise BadInput(f"{one_line(failed)!r} is no class of failure. Use: {', '.join(CLASSES)}.", field="failed")
    if failed and not note:
        raise BadInput("A failure needs a note that says what happened (--note).", field="note")
    with writing():
        cycle = whole_cycle(cycle.pk)
        if (task := current_tasks(cycle).get(role)) is None:
            raise NotFound(f"No {one_line(role, 40)} was dispatched for cycle {cycle.key}. Check --role.")
        if seen not in ("", task.key):
            raise Refused(f"{task.key} has taken the place of {one_line(seen)}. Look at that one.", code="moved")
        if answered_by:
            _answered(actor, task, answered_by)
        if failed:
            require_open(cycle)
            for changed in [*_failed(actor, task, CLASSES[failed], note), cycle]:
                resettle(changed)
        return current_tasks(cycle)[role]


def observed(dispatch: Dispatch, failure: str, note: str, answered_by: str) -> None:
    """What a runner saw of one try. It counts only while that try is the task's newest. The caller holds the lock."""
    task = dispatch.tasks.select_related("cycle").last()
    if task and answered_by:
        _answered(CYCLEGATE, task, answered_by)
    if task and failure and task.status == failures.DISPATCHED:
        for changed in [*_failed(CYCLEGATE, task, failure, note), task.cycle]:
            resettle(changed)


def _answered(actor: Actor, task: Task, model: str) -> None:
    dispatch = task.dispatch
    if dispatch.answered_by != model:
        dispatch.answered_by = model
        dispatch.save(update_fields=["answered_by"])
        ledger.find_anew(dispatch.tasks.all())
        instead = f", and not by {one_line(dispatch.model, 80)}" if dispatch.substituted else ""
        text = f"reported that {task.key} was answered by {one_line(model, 80)}{instead}"
        record(actor, "task.answered", text, task.cycle, task=task.key, requested=dispatch.model, returned=model)


def _failed(actor: Actor, task: Task, failure: str, note: str) -> list[Cycle]:
    task.seen = delivery(task.cycle, task.role)
    if failure == task.failure:  # One try fails once, whoever says so and however often.
        Task.objects.filter(pk=task.pk).update(seen=task.seen)
        record(actor, "task.failed", f"confirmed that {task.key} is {failure}", task.cycle, task=task.key, note=note)
        return []
    if task.status == failures.VOIDED or (task.status == failures.VERIFIED and failure != DEFINITION):
        raise Refused(f"{task.key} is {task.status}, so it cannot fail in that way now. See `cyclegate ledger status`.")
    if failure == TRANSPORT and task.status != failures.DISPATCHED:
        raise Refused(f"{task.key} is {task.status}, so its answer did arrive. Report another class of failure.")
    return ledger.fail(actor, task, failure, note)
