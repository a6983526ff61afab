"""The gate's line for a cycle that came in as task packages: each task must have come back."""

from .facts import Facts, TaskFacts
from .requirement import COORDINATOR, WRITER, Requirement, Status
from .words import count, one_line, some

DECISIONS = ("accept", "rework", "blocked", "redesign")


def results(facts: Facts) -> Requirement:
    left = [task for task in facts.tasks if task.status not in ("completed", "accepted", "superseded")]
    which = tuple(task.number for task in left)
    if stuck := [task for task in left if task.decision or task.status in ("blocked", "needs-review")]:
        action = _next_step(stuck[0], facts.whole or facts.cycle)
        reason = some([f"{task.key} {_how(task)}: {one_line(task.reason)}" for task in stuck], 2)
        return Requirement("results", Status.FAIL, reason, COORDINATOR, action, waivable=True, checks=which)
    if not left:
        returned = count(sum(task.status != "superseded" for task in facts.tasks), "task")
        return Requirement("results", Status.PASS, f"{returned} came back (still the targets' word)")
    reason = f"no result yet for {some([task.key for task in left], 5)}"
    actor, action = COORDINATOR, f"send it out: `cyclegate demand dispatch {facts.whole or facts.cycle}`"
    if any(task.status == "sent" for task in left):
        actor, action = WRITER, "return the result: `cyclegate demand result FILE`"
    return Requirement("results", Status.WAITING, reason, actor, action, waivable=bool(facts.commit), checks=which)


def _how(task: TaskFacts) -> str:
    return f"was marked {task.decision} by the controller" if task.decision else f"came back {task.status}"


def _next_step(task: TaskFacts, cycle: str) -> str:
    if task.decision == "rework":
        return f"send it out again: `cyclegate demand dispatch {cycle}`"
    if task.decision == "redesign":
        return f"add a package that replaces it: `cyclegate demand add FILE --cycle {cycle}`"
    return f"decide with `cyclegate demand review TASK DECISION --reason TEXT --cycle {cycle}`"
