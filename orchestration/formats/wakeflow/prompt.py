"""The compact prompts. They only orient: the package holds the task."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from orchestration.formats.markup import split_lines
from orchestration.rules.words import one_line

from .base import CURRENT, Reason, file_name
from .package import Package, Task

RECORD = re.compile(r"\s*[-*•]\s*(taskId|taskPackageId|stateRoot|stateRevision|dispatchGroup)\s*[:：]\s*(\S.*)")
OPENING = "Continue current window task:"
# Each is the start of its line, since upstream spells the rest of some in two ways.
LABELS = (
    "Current objective",
    "Read before execution",
    "Task package",
    "Repository instructions",
    "Current state root",
    "Required execution Skills",
    "Current responsibility window",
    "Only working repository",
    "Return requirement",
)


class Place(NamedTuple):
    cycle: str  # the demand's, which names its state root
    branch: str
    workspace: str
    repository: str

    @property
    def state_root(self) -> str:
        return f"{CURRENT}/{self.cycle}"

    def package_file(self, package: Package) -> str:
        return f"{self.workspace}/{self.state_root}/task-packages/{file_name(package.task_package_id)}.json"


def target_prompt(package: Package, task: Task, place: Place, revision: int, group: str) -> str:
    anchors, limits = package.acceptance_anchors, package.boundaries
    kinds = {"forbidden": limits.forbidden, "outOfScope": limits.out_of_scope, "inScope": limits.in_scope}
    kind, entries = next(((kind, found) for kind, found in kinds.items() if found), ("inScope", [task.summary]))
    focus = [f"- {one_line(each)}" for each in package.completion_expectations[:2]]
    claims = [f"- {one_line(anchor.id, 80)}: {one_line(anchor.claim, 180)}" for anchor in anchors[:4]]
    blocks = [
        [f"{OPENING} {task.target_window} / {task.target_task_id}."],
        [
            "Current objective (the task package is authoritative):",
            f"- {one_line(package.objective or task.summary, 240)}",
        ],
        _headed("Completion focus (full criteria are in the task package):", focus),
        [
            *(f"- Priority context: {one_line(each)}" for each in package.context_summary[:1]),
            f"- Critical boundary [{kind}]: {one_line(entries[0])}",
            *_headed("Key acceptance anchors (full probes and expectations are in the task package):", claims),
        ],
        ["Read before execution, in order:", *_reading(package, place)],
        ["Required execution Skills (execution-process authority):", *(f"- {one_line(s)}" for s in package.skills())],
        [
            "Identity (full boundaries are in the task package):",
            f"- Current responsibility window: {task.target_window}",
            f"- Only working repository: {place.repository}",
        ],
        ["Before coding: give each acceptanceAnchor a test that is RED. If one cannot be tested, return needs-review."]
        * bool(anchors),
        [
            "Return requirement:",
            f"- Do only this package, on the branch {place.branch}, and return a TargetResultEnvelope as "
            "`cyclegate guide target` says. A result is not acceptance.",
            *[f"- Test execution contract: {place.package_file(package)}#testExecution"] * bool(package.test_execution),
        ],
        [
            "Dispatch record (routing and trace only):",
            f"- taskId: {task.target_task_id}",
            f"- taskPackageId: {package.task_package_id}",
            f"- stateRoot: {place.state_root}",
            f"- stateRevision: {revision}",
            f"- dispatchGroup: {group}",
        ],
    ]
    return "\n\n".join("\n".join(block) for block in blocks if block)


def _headed(heading: str, lines: list[str]) -> list[str]:
    return [heading, *lines] if lines else []


def _reading(package: Package, place: Place) -> Iterator[str]:
    yield f"- Task package (complete task context): {place.package_file(package)}"
    if authority := one_line(package.demand_authority_ref, 4096):
        yield f"- Demand authority (type, testing decision, and background anchors): {authority}"
    refs = [(each.role, each.ref) for each in package.requirement_refs] or [("evidence", package.source_ref)]
    role, ref = next((each for each in refs if each[0] == "goal"), refs[0])
    if ref:
        yield f"- Requirement background entry (full anchors are in the task package) [{role}]: {one_line(ref, 4096)}"
    if place.workspace != place.repository:
        yield f"- Workspace instructions: {place.workspace}/AGENTS.md"
    yield f"- Repository instructions: {place.repository}/AGENTS.md"
    yield f"- Current state root: {place.workspace}/{place.state_root}"


def return_prompt(
    state_root: str, group: str, trigger: str, windows: list[str], others: Mapping[str, list[str]]
) -> str:
    lines = [
        f"Continue controller review: {', '.join(windows)} backfill.",
        "",
        "Review context:",
        f"- stateRoot: {state_root}",
        f"- dispatchGroup: {group}",
        f"- trigger: {trigger}",
        *(f"- {label}: {', '.join(names)}" for label, names in others.items() if names),
        "",
        "Required execution Skill:",
        "- skills/wakeflow-controller/SKILL.md",
    ]
    return "\n".join(lines)


def dispatch_record(text: str) -> dict[str, str]:
    """The five keys, which stay the same in every language."""
    return {found[1]: found[2].strip() for line in split_lines(text) if (found := RECORD.fullmatch(line))}


def is_target_prompt(text: str) -> bool:
    return OPENING in text or {"taskId", "stateRoot"} <= dispatch_record(text).keys()


def prompt_faults(text: str) -> Iterator[Reason]:
    record = dispatch_record(text)
    for key in (key for key in ("taskId", "taskPackageId", "stateRoot", "stateRevision") if key not in record):
        yield Reason("dispatch-record-incomplete", f"the dispatch record has no {key}", "prepare the delivery again")
    if OPENING in text:  # Otherwise the labels are translated.
        starts = [line.strip().lstrip("-*•# ") for line in split_lines(text)]
        for label in (label for label in LABELS if not any(line.startswith(label) for line in starts)):
            yield Reason("prompt-line-missing", f"there is no line for {label}", "prepare the delivery again")
