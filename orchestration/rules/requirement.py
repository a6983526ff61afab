"""One line of the gate: how it stands, why, and who acts next."""

from dataclasses import dataclass
from enum import StrEnum

from .change import Violation
from .facts import Facts
from .words import one_line


class Status(StrEnum):
    PASS = "pass"
    FAIL = "fail"
    RUNNING = "running"
    WAITING = "waiting"
    UNKNOWN = "unknown"
    STALE = "stale"
    WAIVED = "waived"


OPERATOR, COORDINATOR, WRITER, REVIEWER, WORKER = "operator", "coordinator", "writer", "reviewer", "worker"
VISUAL_JUDGE = "visual_judge"


@dataclass(frozen=True)
class Requirement:
    key: str
    status: Status
    reason: str
    actor: str = ""
    action: str = ""
    paths: tuple[Violation, ...] = ()  # the files at fault that no waiver covers
    waivable: bool = False
    checks: tuple[int, ...] = ()  # which checks, items or reviews are at fault and not waived
    awaits: bool = False  # It is settled by the judgement that comes last, so it holds nobody up before that.

    @property
    def through(self) -> bool:
        return self.status in (Status.PASS, Status.WAIVED)

    @property
    def blocks(self) -> bool:
        return self.status in (Status.FAIL, Status.UNKNOWN) and not self.awaits

    @property
    def next(self) -> str:
        return f"{self.actor}: {self.action}" if self.actor else ""


def with_waivers(requirement: Requirement, facts: Facts) -> Requirement:
    if requirement.waivable and not requirement.paths:
        for waiver in facts.waivers:
            covers = set(requirement.checks) <= set(waiver.checks)
            if waiver.requirement == requirement.key and not waiver.paths and covers:
                reason = f"waived by {waiver.by}: {one_line(waiver.reason)} ({requirement.reason})"
                return Requirement(requirement.key, Status.WAIVED, reason)
    return requirement
