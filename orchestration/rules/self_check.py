"""The protocol's five questions before delivery, each answered by pointing at lines of the gate."""

from collections.abc import Mapping
from typing import NamedTuple

from .commands import WORST_FIRST
from .failures import ACTIONS, DISPATCHED
from .requirement import Requirement, Status

NOT_APPLICABLE = "n/a"
LEDGER = "ledger"
ORDER = (*WORST_FIRST[:2], Status.STALE, *WORST_FIRST[2:])
# The question, the requirements that answer it, and what it means when the gate has none of them.
QUESTIONS = (
    ("Each checklist item is verified, or waived with a reason", ("checklist",), "The brief has no checklist."),
    (
        "Each finding has its place and evidence, and each P0 and P1 is fixed or declined",
        ("review",),
        "No review is required, and none was given.",
    ),
    (
        "A fresh run stands behind every “done”",
        ("change", "verify", "anchors", "report", "integration"),
        "Nothing has run.",
    ),
    ("Visual work has screenshots and verdicts", ("screens",), "The gate asks for no screenshots."),
    ("The ledger is complete", ("dispatch", LEDGER), "Nothing was dispatched."),
)


class Point(NamedTuple):
    number: int
    question: str
    status: str
    requirements: list[Requirement]
    note: str  # why it does not apply


def self_check(gate: list[Requirement], tasks: Mapping[str, str]) -> tuple[list[Point], list[Requirement]]:
    """The five points, and the rest of the gate. `tasks` holds the status of each role's newest task."""
    lines = [*gate, *(_task_line(task, status) for task, status in tasks.items())]
    points = []
    for number, (question, keys, absent) in enumerate(QUESTIONS, start=1):
        found = [line for line in lines if line.key in keys]
        status = min((line.status for line in found), key=ORDER.index, default=NOT_APPLICABLE)
        points.append(Point(number, question, str(status), found, "" if found else absent))
    asked = {key for _, keys, _ in QUESTIONS for key in keys}
    return points, [line for line in gate if line.key not in asked]


def _task_line(task: str, status: str) -> Requirement:
    if status in ACTIONS:
        return Requirement(LEDGER, Status.FAIL, f"{task} is {status}. {ACTIONS[status]}")
    if status == DISPATCHED:
        return Requirement(LEDGER, Status.WAITING, f"{task} has no outcome yet")
    return Requirement(LEDGER, Status.PASS, f"{task} has its outcome: {status}")
