"""A target's result envelope. Only its structure can be judged here: whether it is true is for the worker to see."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import AliasChoices, Field

from .base import Document, Id, Reason, Shape, Texts, Word
from .package import Package

V1, V2 = "target-result-envelope-v1", "target-result-envelope-v2"
DISPOSITIONS = ("committed", "left-uncommitted", "no-changes")
ANCHOR, STEP = "acceptance-anchor", "test-step"
COMMIT = re.compile(r"(?<![\w-])[0-9a-f]{7,64}(?![\w-])", re.IGNORECASE)
MOST_COMMITS = 50


class Result(Shape):
    """Both shapes: the state root's, and the transport folder's."""

    result_id: str | None = Field(None, max_length=300)
    demand_key: str | None = None
    task_package_id: str | None = None
    dispatch_group: str | None = None
    state_root: str | None = None
    state_ref: Document = Field({}, exclude=True)
    target_window: Id
    target_task_id: Id = Field(validation_alias=AliasChoices("targetTaskId", "taskId"))
    status: Annotated[Literal["completed", "blocked", "needs-review"], Word]
    summary: str = ""
    changed_repos: Texts = []
    commits: Texts = []
    evidence_refs: Texts = []
    verification: Texts = Field([], validation_alias=AliasChoices("verification", "verificationSummary"))
    risks: Texts = Field([], validation_alias=AliasChoices("risks", "riskSummary"))
    commit_disposition: Annotated[str, Word] | None = None
    craft_evidence: list[Document] = []

    def model_post_init(self, context: Any) -> None:
        named = {key: value for key, value in self.state_ref.items() if isinstance(value, str)}
        self.demand_key = self.demand_key or named.get("demandKey")
        self.task_package_id = self.task_package_id or named.get("taskPackageId")
        self.state_root = self.state_root or named.get("stateRoot")

    def entries(self, kind: str) -> list[Document]:
        return [entry for entry in self.craft_evidence if said(entry, "kind") == kind]

    def commit_ids(self) -> list[str]:
        """An entry may have a repository before the id, or a subject after it. Of very many, the two ends are read."""
        ends = self.commits[:MOST_COMMITS] + self.commits[MOST_COMMITS:][-MOST_COMMITS:]
        return [found[0].lower() for each in ends if (found := COMMIT.search(each))]

    def content(self) -> Document:
        """What the target says, apart from where it is filed."""
        return self.model_dump(by_alias=True, exclude={"result_id", "demand_key", "task_package_id", "state_root"})


class Judged(NamedTuple):
    refusals: list[Reason]
    for_review: list[Reason]  # They do not stop it from being recorded.
    mapping: Document


def said(entry: Document, key: str) -> str:
    return value.strip() if isinstance(value := entry.get(key), str) else ""


def cited_path(ref: str) -> str:
    """The file of `tests/a.py::test_b`, `docs/a.md#b` or `src/a.py:12`."""
    path = re.split(r"[#:\n]", ref, maxsplit=1)[0].strip()
    return path and posixpath.normpath(path)


def judge_result(result: Result, package: Package, contract: str = "") -> Judged:
    """`contract` is what the packet names, if there was one."""
    refusals, review = list(_misplaced(result, package)), list(_for_review(result, package))
    if not package.context_version and contract != V2:
        return Judged(refusals, review, {"contract": V1, "compatibility": "legacy", "status": "legacy-unenforced"})
    completed, mapped = result.status == "completed", [*_anchors(result, package), *_steps(result, package)]
    if not result.summary:
        code = "completed-summary-missing" if completed else "blocker-summary-missing"
        refusals.append(Reason(code, "there is no summary", "say what was done, or what stands in the way"))
    if completed:
        refusals += [*_inputs(result), *_commits(result), *mapped]
    mapping = {
        "contract": V2,
        "compatibility": "current",
        "status": "invalid" if refusals else "complete" if completed else "partial",
        "acceptanceAnchorIds": [name for entry in result.entries(ANCHOR) if (name := said(entry, "anchorId"))],
        "testPlanIndices": [index for entry in result.entries(STEP) if (index := plan_index(entry)) is not None],
    }
    partial = [{"reason": each.code, "message": each.message} for each in mapped if not completed]
    return Judged(refusals, review, mapping | ({"partialIssues": partial} if partial else {}))


def _misplaced(result: Result, package: Package) -> Iterator[Reason]:
    name = result.target_task_id
    task = next((task for task in package.target_tasks if task.target_task_id == name), None)
    if task is None:
        yield Reason("unknown-task", f"{package.task_package_id} has no task {name}", "copy taskId from the prompt")
    elif task.target_window != result.target_window:
        yield Reason("wrong-window", f"{name} belongs to {task.target_window}", "take only your own window's task")
    if result.demand_key not in (None, "", package.demand_key):
        yield Reason("wrong-demand", f"the package is of {package.demand_key}", "correct demandKey")
    if result.task_package_id not in (None, "", package.task_package_id):
        yield Reason("wrong-package", f"the package is {package.task_package_id}", "correct taskPackageId")
    for place, entry in enumerate(result.craft_evidence):
        kind = said(entry, "kind")
        if kind not in (ANCHOR, STEP) and not (kind and any(entry.get(key) for key in ("ref", "value", "commit"))):
            yield Reason("craft-evidence-invalid", f"craftEvidence.{place}", "give a kind, and a ref, value or commit")


def _inputs(result: Result) -> Iterator[Reason]:
    if not (result.evidence_refs or result.verification or result.commits or result.craft_evidence):
        fix = "give evidenceRefs, verification, commits or craftEvidence"
        yield Reason("completed-review-input-missing", "there is nothing to review", fix)


def _commits(result: Result) -> Iterator[Reason]:
    how = result.commit_disposition
    if how not in DISPOSITIONS:
        fix = f"set commitDisposition to one of {', '.join(DISPOSITIONS)}"
        yield Reason("commit-disposition-missing-or-invalid", "it does not say whether work was committed", fix)
        return
    if how == "committed" and not result.commits:
        yield Reason("committed-disposition-without-commit", "it says committed, and names no commit", "fill commits")
    if how != "committed" and result.commits:
        yield Reason("non-committed-disposition-with-commit", f"it says {how}, and names a commit", "say committed")
    if how == "no-changes" and result.changed_repos:
        code = "no-changes-disposition-with-changed-repository"
        yield Reason(code, "it says no-changes, and names a changed repository", "correct one of the two")


def _anchors(result: Result, package: Package) -> Iterator[Reason]:
    wanted = dict.fromkeys(anchor.id for anchor in package.acceptance_anchors)
    times: Counter[str] = Counter()
    for entry in result.entries(ANCHOR):
        if not (name := said(entry, "anchorId")):
            yield Reason("acceptance-anchor-id-missing", "an entry names no anchor", "give its anchorId")
            continue
        times[name] += 1
        if name not in wanted:
            yield Reason("unknown-acceptance-anchor", f"the package has no anchor {name}", "use the package's ids")
        for key in (key for key in ("red", "green", "ref") if not said(entry, key)):
            yield Reason(f"acceptance-anchor-{key}-missing", f"anchor {name} has no {key}", f"give its {key}")
    for name in wanted:
        yield from _once(ANCHOR, f"anchor {name}", times[name])


def plan_index(entry: Document) -> int | None:
    index = entry.get("planIndex")
    return index if type(index) is int and index >= 0 else None


def _steps(result: Result, package: Package) -> Iterator[Reason]:
    plan = package.test_execution.approved_plan if package.test_execution else []
    times: Counter[int] = Counter()
    for entry in result.entries(STEP):
        if (index := plan_index(entry)) is None:
            yield Reason("test-step-plan-index-invalid", "a step has no valid planIndex", "count the items from 0")
            continue
        times[index] += 1
        if index >= len(plan):
            yield Reason("unknown-test-step", f"the plan has no item {index}", "report only the approved plan")
        if not (step := said(entry, "step")):
            yield Reason("test-step-description-missing", f"step {index} has no text", "copy it from approvedPlan")
        elif index < len(plan) and step != plan[index]:
            yield Reason("test-step-description-mismatch", f"step {index} is not the plan's", "copy it word for word")
        if not said(entry, "ref"):
            yield Reason("test-step-ref-missing", f"step {index} has no ref", "say where its evidence is")
    for index in range(len(plan)):
        yield from _once(STEP, f"plan item {index}", times[index])


def _once(kind: str, name: str, times: int) -> Iterator[Reason]:
    if times != 1:
        code, message = ("duplicate", f"{times} entries") if times else ("missing", "no entry")
        yield Reason(f"{kind}-{code}", f"{name} has {message}", f"give exactly one craftEvidence entry of kind {kind}")


def _for_review(result: Result, package: Package) -> Iterator[Reason]:
    if result.status != "completed":
        return
    expected, committed = package.commit_expectation, result.commit_disposition == "committed"
    if expected and (expected == "commit") != committed:
        message = f"the package says {expected}, and the result says {result.commit_disposition or 'nothing'}"
        yield Reason("commit-expectation-not-met", message, "do as the package says, or say why not")
    given = {said(entry, "kind") for entry in result.craft_evidence}
    for each in package.evidence_contract.required if package.evidence_contract else []:
        if each.kind not in given:
            yield Reason("craft-evidence-missing", f"the package requires {each.kind}", "add an entry of that kind")
