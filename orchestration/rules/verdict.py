"""The gate's result in sum: the stage, who acts next, and what to ask a person."""

from dataclasses import dataclass, replace

from .facts import Facts
from .gate import BEFORE_DISPATCH, gate
from .requirement import COORDINATOR, OPERATOR, WORKER, WRITER, Requirement, Status

STAGES = ("planning", "working", "checking", "review", "accepted", "landed", "held", "cancelled")
CLOSED = ("landed", "cancelled")
# Queries name the stages that they want. "Not closed" can use no index, and would read the whole history.
OPEN = tuple(stage for stage in STAGES if stage not in CLOSED)


@dataclass(frozen=True)
class Verdict:
    requirements: list[Requirement]
    stage: str
    state: str  # accepted, blocked or waiting
    actor: str = ""
    action: str = ""
    ask: str = ""  # the request that belongs in the queue: plan or accept

    @property
    def ok(self) -> bool:
        return self.state == "accepted"

    @property
    def next(self) -> str:
        return f"{self.actor}: {self.action}" if self.actor else ""

    @property
    def under_way(self) -> bool:
        """It is green, or only the worker has anything left to do. Nothing else may stand in line to land."""
        return self.ok or (self.state == "waiting" and self.actor == WORKER)

    @property
    def undispatchable(self) -> list[Requirement]:
        return [r for r in self.requirements if r.key in BEFORE_DISPATCH and not r.through]

    def get(self, key: str) -> Requirement | None:
        return next((requirement for requirement in self.requirements if requirement.key == key), None)


def judge(facts: Facts) -> Verdict:
    requirements = gate(facts)
    if facts.halt:
        why = f" ({facts.halt_reason})" if facts.halt_reason else ""
        return Verdict(requirements, facts.halt, "blocked", OPERATOR, f"reopen this {facts.halt} cycle{why}")
    left = [requirement for requirement in requirements if not requirement.through]
    if not left:
        return Verdict(requirements, "accepted", "accepted", *_towards_landing(facts))

    first, last = left[0], left[-1]
    if first.key in BEFORE_DISPATCH:
        ask = "plan" if first.key == "plan" and first.status == Status.WAITING and not facts.whole else ""
        return Verdict(
            requirements, "planning", "blocked" if first.blocks else "waiting", first.actor, first.action, ask
        )
    if last.key == "accept" and last.actor == OPERATOR:
        return Verdict(requirements, "review", "waiting", OPERATOR, last.action, "accept")

    running = any(requirement.status == Status.RUNNING for requirement in left)
    if blocking := [r for r in left if r.blocks or (r.key == "accept" and r.actor == WRITER)]:
        owned = [r for r in blocking if r.actor] or blocking
        actor = WRITER if any(r.actor == WRITER for r in owned) else owned[0].actor
        # What the writer has asked an exception for is the operator's to answer, once the rest is settled.
        steps = [r.action for r in owned if r.actor == actor and r.key not in facts.pleaded] or [owned[0].action]
        if any(r.actor == WRITER and r.status == Status.FAIL for r in owned) and not facts.moved_to:
            steps.append("submit that workstream again" if facts.parts else "submit again")
        return Verdict(requirements, "checking" if running else "working", "blocked", actor, ", ".join(steps))
    if running:
        return Verdict(requirements, "checking", "waiting", WORKER, "finish the checks")
    if due := next((r for r in left if r.key == "results"), None):
        return Verdict(requirements, "working", "waiting", due.actor, due.action)
    if turn := next(
        (r for r in left if r.key in ("screens", "integration", "review") and r.actor and not r.awaits), None
    ):
        return Verdict(
            requirements, "working" if turn.actor == WRITER else "review", "waiting", turn.actor, turn.action
        )
    if facts.whole and first.key == "accept":
        if facts.whole_verdict:
            return Verdict(requirements, "review", "waiting", COORDINATOR, f"land cycle {facts.whole}")
        return Verdict(requirements, "review", "waiting", WORKER, f"merge this with the rest of cycle {facts.whole}")
    if facts.commit:  # Results are stale and about to be redone, or a parent cycle is not ready.
        return Verdict(requirements, "checking", "waiting", WORKER, f"goes on by itself ({first.reason})")
    return Verdict(requirements, "working", "waiting", WRITER, next(r.action for r in left if r.actor == WRITER))


def alone(facts: Facts) -> str:
    """How a workstream stands by itself. Only one that is ready may be merged with the others."""
    *others, accept = requirements = gate(replace(facts, whole_fails="", whole_verdict=""))
    if any(r.status in (Status.FAIL, Status.UNKNOWN) for r in requirements):
        return "faulted"
    return "ready" if not facts.halt and all(r.through for r in others) and not accept.actor else "pending"


def _towards_landing(facts: Facts) -> tuple[str, str]:
    if facts.land_problem:
        return OPERATOR, f"remove what stopped the landing, then run `cyclegate land {facts.cycle}`"
    if parent := next((cycle for cycle, stage in facts.parents.items() if stage != "landed"), None):
        return COORDINATOR, f"land cycle {parent} first: `cyclegate land {parent}`"
    return COORDINATOR, f"land it: `cyclegate land {facts.cycle}`"


def landed(requirements: list[Requirement], accepted: bool) -> Verdict:
    """The verdict is frozen when the work lands."""
    return Verdict(requirements, "landed", "accepted" if accepted else "blocked")
