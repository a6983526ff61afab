"""A task package: the whole of one task, written by the controller."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cache
from typing import Annotated, Any, Literal
from urllib.parse import unquote

from pydantic import Field

from orchestration.formats import markup
from orchestration.rules.canonical import canonical_hash

from .base import Document, Faulty, Id, Reason, Shape, Text, Texts, Word, shaped

TARGET_SKILL, CRAFT_SKILL = "skills/wakeflow-target/SKILL.md", "skills/wakeflow-target-craft/SKILL.md"
URL = re.compile(r"[a-z][a-z0-9+.-]*://", re.IGNORECASE)
DIGESTED: dict[str, Any] = {
    **dict.fromkeys(("taskPackageId", "demandKey", "summary", "sourceRef", "contextVersion", "workType", "objective")),
    **dict.fromkeys(("boundaries", "commitExpectation", "designIntent", "evidenceContract", "testExecution")),
    "continuation": None,
    **{key: [] for key in ("contextSummary", "requirementRefs", "completionExpectations")},
    **{key: [] for key in ("dependsOnTaskIds", "acceptanceAnchors")},
}


class Task(Shape):
    target_task_id: Id
    task_package_id: Id
    target_window: Id
    summary: Text
    status: Text
    replaces_target_task_id: str | None = None


class Requirement(Shape):
    ref: Text
    role: Annotated[Literal["goal", "completion", "constraint", "validation", "design", "evidence"], Word]
    label: str | None = None


class Boundaries(Shape):
    in_scope: Texts = []
    out_of_scope: Texts = []
    forbidden: Texts = []


class Anchor(Shape):
    id: Id
    claim: Text
    probe: Text
    expected: Text
    probe_command: str | None = None  # These two are ours.
    probe_tests: Texts | None = None

    @property
    def command(self) -> str:
        """A probe is prose, unless all of it is one code span."""
        span = re.fullmatch(r"`([^`]+)`", self.probe)
        return self.probe_command or (span[1] if span else "")


class Kind(Shape):
    kind: Text


class EvidenceContract(Shape):
    required: list[Kind] = []


class Execution(Shape):
    test_card_id: Text
    test_card_ref: Text
    strategy_source: Any
    lineage_step: Any
    dispatch_attempt: int = Field(ge=1)
    requirement_goal: Text
    approved_plan: list[Text] = Field(min_length=1)
    allowed_skills: Texts
    restart_conditions: Texts
    change_control: Document
    mode: Annotated[Literal["initial", "resume", "restart"], Word]
    setup_policy: Annotated[Literal["reuse-existing", "fresh-once", "fresh-per-attempt"], Word]
    max_attempts: int = Field(ge=1, le=10)
    restart_reason: str = ""


class Package(Shape):
    schema_version: Literal[1]
    task_package_id: Id
    demand_key: Id
    summary: Text
    status: Text
    target_tasks: list[Task] = Field(min_length=1, max_length=100)
    source_ref: str = ""
    context_version: Literal[1] | None = None
    work_type: Annotated[Literal["implementation", "research", "documentation", "test"], Word] | None = None
    objective: str = ""
    context_summary: Texts = []
    completion_expectations: Texts = []
    requirement_refs: list[Requirement] = []
    boundaries: Boundaries = Boundaries()
    depends_on_task_ids: Texts = []
    commit_expectation: Annotated[Literal["commit", "leave-uncommitted"], Word] | None = None
    acceptance_anchors: list[Anchor] = []
    evidence_contract: EvidenceContract | None = None
    test_execution: Execution | None = None
    restart_reason: str = ""
    demand_authority_ref: str = ""
    file_boundary: Texts = []  # Ours: `boundaries` is free text, and only globs can be checked.

    @property
    def approved_restart(self) -> str:
        """The format does not say where the reason stands, so both places are read."""
        return self.test_execution.restart_reason or self.restart_reason if self.test_execution else ""

    def skills(self) -> list[str]:
        crafted = self.work_type == "implementation" or self.acceptance_anchors or self.evidence_contract
        allowed = self.test_execution.allowed_skills if self.test_execution else []
        return list(dict.fromkeys([TARGET_SKILL, *([CRAFT_SKILL] if crafted else []), *allowed]))


def read_package(document: Document) -> Package:
    package = shaped(Package, document, "package")
    if reasons := list(_faults(package)):
        raise Faulty(f"The package {package.task_package_id} cannot be used", reasons)
    return package


def package_digest(document: Document) -> str:
    return canonical_hash(
        {key: absent if document.get(key) is None else document[key] for key, absent in DIGESTED.items()}
    )


def _faults(package: Package) -> Iterator[Reason]:
    tasks = [task.target_task_id for task in package.target_tasks]
    lists = {
        "task": tasks,
        "acceptance-anchor": [anchor.id for anchor in package.acceptance_anchors],
        "dependency": package.depends_on_task_ids,
    }
    for noun, names in lists.items():
        for name in (name for name, times in Counter(names).items() if times > 1):
            yield Reason(f"{noun}-duplicate", f"{name} is listed twice", "list it once")
    for name in sorted(set(tasks) & set(package.depends_on_task_ids)):
        yield Reason("dependency-on-itself", f"{name} depends on itself", "take it out of dependsOnTaskIds")
    for task in package.target_tasks:
        if task.task_package_id != package.task_package_id:
            yield Reason("wrong-package", f"{task.target_task_id} names another package", "correct its taskPackageId")
    if (test := package.test_execution) and test.mode == "restart" and not package.approved_restart:
        yield Reason("restart-reason-missing", "mode is restart", "give the controller's restartReason")
    if test and test.dispatch_attempt > test.max_attempts:
        yield Reason("test-attempts-used-up", f"attempt {test.dispatch_attempt} is past maxAttempts", "revise the card")
    if package.context_version:
        yield from _context_faults(package)


def _context_faults(package: Package) -> Iterator[Reason]:
    needed = {
        "workType": package.work_type,
        "objective": package.objective,
        "contextSummary": package.context_summary,
        "completionExpectations": package.completion_expectations,
        "requirementRefs": package.requirement_refs,
        "boundaries.inScope": package.boundaries.in_scope,
        "commitExpectation": package.commit_expectation,
        "acceptanceAnchors": package.acceptance_anchors or package.work_type != "implementation",
    }
    for key in (key for key, value in needed.items() if not value):
        yield Reason("package-context-missing", f"{key} is missing or empty", "fill it in")
    if package.work_type and (package.work_type == "test") != bool(package.test_execution):
        yield Reason("work-type-mismatch", "workType is test exactly when there is a testExecution", "change one")
    for each in package.requirement_refs:
        path, _, section = each.ref.partition("#")
        if URL.match(path) or path.startswith("/") or ".." in path.split("/") or not path:
            yield Reason("requirement-ref-invalid", f"{each.ref} is not in the workspace", "give a relative path")
        elif not section and each.role != "evidence":
            yield Reason("requirement-section-missing", f"{each.ref} names no section", "add #heading")


def unlocated(package: Package, read: Callable[[str], str | None]) -> Iterator[Reason]:
    """The requirement documents and sections that the workspace lacks. `read` gives None for a missing file."""
    sections_of = cache(lambda path: None if (text := read(path)) is None else _sections(text))
    for each in package.requirement_refs if package.context_version else []:
        path, _, section = each.ref.partition("#")
        if (sections := sections_of(path)) is None:
            yield Reason("requirement-file-missing", f"the workspace has no {path}", "correct the path, or --workspace")
        elif each.role != "evidence" and _slug(unquote(section)) not in sections:
            yield Reason("requirement-section-missing", f"{path} has no heading {section}", "correct the section")


def _sections(text: str) -> set[str]:
    headings = (markup.heading(line.text)[1] for line in markup.read_lines(text) if not line.fenced)
    return {_slug(markup.plain(words)) for words in headings if words}


def _slug(words: str) -> str:
    return "-".join(re.sub(r"[^\w\s-]", "", words.lower()).replace("-", " ").split())
