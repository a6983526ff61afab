"""Everything the gate may know about a cycle, as plain values."""

from dataclasses import dataclass, field
from typing import Any

from pydantic import BaseModel

from .change import Violation
from .designs import Part
from .drift.verdicts import AxisVerdict


class Change(BaseModel):
    """What a worker found when it merged a submission with the target."""

    target: str  # the target's tip, or the fixed base
    base: str = ""  # what the diff starts from: the target, with any parent cycles merged in
    merged: str = ""  # a commit holding the tree that we verify
    tree: str = ""
    # Equal for two submissions only if one is a clean rebase or merge of the other. Judgements hang on it.
    identity: str = ""
    parents: list[str] = []  # the identities of the changes that this one is stacked on
    file_count: int = 0
    first_paths: list[str] = []
    own_commits: list[str] | None = None  # set when the work was done on the target branch itself
    # The change that a person last judged, merged onto the same base, and the files that differ from it.
    earlier: str = ""
    since_earlier: list[str] = []
    behind: int = 0
    conflicts: list[str] = []
    outside: list[Violation] = []
    protected: list[Violation] = []
    axes: list[AxisVerdict] = []
    scoped_by_boundary: bool = False  # The scoping row is held to the boundary, and has no globs of its own.
    edited_tests: list[str] = []
    history_only: list[str] = []  # touched by some commit, and yet the same in the end
    warnings: list[str] = []
    checks: list[int] = []  # which of the brief's checks apply
    needs_screens: bool = False
    ui_paths: list[str] = []  # the first of the files that make it so
    ui_identity: str = ""  # Equal for two submissions that leave all those files the same. Empty if there are none.


@dataclass(frozen=True)
class RunFacts:
    state: str  # queued, running, done, timed_out, cancelled, lost or error
    exit_code: int | None = None
    seconds: float = 0
    attempt: int = 1
    failed_before: bool = False
    failed_step: str = ""  # start, setup, verify, or count when it exited 0 with too few tests
    problem: str = ""
    on_target: "RunFacts | None" = None  # the same check without the change
    tests: dict[str, Any] | None = None  # as on the run

    @property
    def active(self) -> bool:
        return self.state in ("queued", "running")

    @property
    def passed(self) -> bool:
        return self.state == "done" and self.exit_code == 0

    @property
    def fails_on_target(self) -> bool:
        return self.on_target is not None and bool(self.on_target.exit_code or self.on_target.failed_step)


@dataclass(frozen=True)
class CheckFacts:
    command: str
    directory: str = ""
    run: RunFacts | None = None
    position: int = 0
    axis: str = ""
    item: int = 0  # the checklist item that it settles
    min_tests: int = 1
    claimed: int | None = None  # the exit code that the submitter gave for it
    anchor: str = ""  # the anchor that it probes. Then its run's `on_target` is the run at the base.


@dataclass(frozen=True)
class ItemFacts:
    number: int
    text: str
    severity: str = "P1"
    verdicts: list["Answer"] = field(default_factory=list)  # pass or fail, each with its reference as the note


@dataclass(frozen=True)
class PartFacts:
    """One workstream, as the whole cycle sees it."""

    cycle: str
    alone: str = "pending"
    merged: bool = False  # Its present submission is in the cycle's.
    stuck: str = ""


@dataclass(frozen=True)
class TaskFacts:
    """One task of a task package."""

    number: int
    key: str
    status: str
    decision: str  # the controller's, unless it was to accept
    reason: str


@dataclass(frozen=True)
class Answer:
    outcome: str  # approve, reject or revise; for a review, its verdict
    by: str
    note: str = ""
    current: bool = True  # False when it was given for another change or another revision
    event: int = 0


@dataclass(frozen=True)
class ShotFacts:
    name: str
    pixels: str = ""  # their hash; empty if there is no picture
    base: str = ""
    uploaded: bool = False
    in_document: bool = False
    blank: bool = False
    problem: str = ""
    repeats: str = ""  # the earlier screen that an upload has the pixels of
    verdict: Answer | None = None  # pass or fail


@dataclass(frozen=True)
class ScreenFacts:
    ui_paths: list[str] = field(default_factory=list)
    taken: bool = False  # The worker takes pictures of this change.
    confirmed: bool = True  # A person chose what it takes, so it means something if none of that changed.
    run: RunFacts | None = None
    shots: list[ShotFacts] = field(default_factory=list)
    has_judge: bool = False  # An agent will judge, so the operator is asked only afterwards.


@dataclass(frozen=True)
class WaiverFacts:
    """A waiver for single versions of files, or else for the present revision and change."""

    requirement: str
    by: str
    reason: str
    paths: dict[str, str] = field(default_factory=dict)
    checks: list[int] = field(default_factory=list)


@dataclass(frozen=True)
class Facts:
    cycle: str
    unpinned: list[str] = field(default_factory=list)
    escalated: list[str] = field(default_factory=list)  # rows with a question in the operator's queue
    asked: dict[str, str] = field(default_factory=dict)  # rows with a question for the coordinator
    from_conventions: bool = True
    plan_reasons: list[str] = field(default_factory=list)
    plan: Answer | None = None
    parents: dict[str, str] = field(default_factory=dict)  # id to stage, or "unaccepted" if it landed unaccepted
    designs: dict[str, list[Part]] = field(default_factory=dict)  # what is unaccepted in each that the brief names
    boundary: list[str] = field(default_factory=list)
    has_commands: bool = True
    has_probes: bool = False

    commit: str = ""
    report_faults: list[str] | None = None  # None when the submission has no report
    needs_report: bool = False
    inspection: RunFacts | None = None
    stale: str = ""  # what changed since the inspection: the brief or the target
    unsubmitted_parents: list[str] = field(default_factory=list)
    change: Change | None = None
    checks: list[CheckFacts] = field(default_factory=list)
    waivers: list[WaiverFacts] = field(default_factory=list)
    pleaded: frozenset[str] = frozenset()  # failing requirements for which the writer asked an exception
    items: list[ItemFacts] = field(default_factory=list)
    screens: ScreenFacts | None = None  # None when the change needs no pictures
    parts: list[PartFacts] = field(default_factory=list)
    tasks: list[TaskFacts] = field(default_factory=list)
    merge_problem: str = ""  # why the workstreams could not be merged
    whole: str = ""  # for a workstream: the cycle that it is part of
    whole_fails: str = ""  # what is wrong with a merge that holds this submission
    whole_verdict: str = ""  # accepted or rejected
    open_findings: dict[int, str] = field(default_factory=dict)  # those that block, by the event that last opened one
    has_findings: bool = False
    second_failure: bool = False  # A repair round has failed its review too.
    needs_review: bool = False
    has_reviewer: bool = False  # An agent will review, so the operator is asked only afterwards.
    reviews: list[Answer] = field(default_factory=list)  # each reviewer's newest, of this change and revision
    acceptance: Answer | None = None
    acceptance_open: bool = False

    moved_to: str = ""  # the branch's tip, when it is no longer what was submitted
    unreadable: str = ""  # why the repository could not be read just now
    voided: str = ""  # why the submission is void, when the dispatch behind it was wrongly defined
    broken_history: str = ""
    land_problem: str = ""
    halt: str = ""  # held or cancelled
    halt_reason: str = ""
