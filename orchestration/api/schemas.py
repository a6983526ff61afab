"""What the API answers. What it accepts stands beside each operation."""

from collections.abc import Callable, Iterable
from datetime import datetime
from typing import Annotated, Any, Generic, Literal, TypeVar

from django.db.models import QuerySet
from pydantic import BaseModel, Field

from orchestration.rules.approvals import Rule
from orchestration.rules.brief import Brief

Document = dict[str, Any]
Item = TypeVar("Item")
State = Literal["accepted", "blocked", "waiting"]
Number = Annotated[int, Field(ge=0, lt=2**63)]
Seconds = Annotated[float, Field(ge=0, allow_inf_nan=False)]
PageSize = Annotated[int, Field(ge=1, le=1_000)]
# For `openapi_extra`: the body is a file's bytes.
FILE_BODY = {
    "requestBody": {"content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}}
}


class Items(BaseModel, Generic[Item]):
    items: list[Item]
    count: int


def all_of(items: Iterable[Any]) -> Document:
    """As `Items`, for a list that is never long."""
    return {"items": (listed := list(items)), "count": len(listed)}


def page_of(found: QuerySet[Any], offset: int, limit: int, describe: Callable[[Any], Any]) -> Document:
    total = found.count()
    return {"items": [describe(row) for row in found[min(offset, total) :][:limit]], "count": total}


class RequirementOut(BaseModel):
    key: str
    status: Literal["pass", "fail", "running", "waiting", "unknown", "stale", "waived"]
    reason: str
    next: str | None
    paths: list[str] = Field(description="The files at fault, for `boundary` and `protected`.")


class DecisionOut(BaseModel):
    request: int
    kind: str
    outcome: Literal["approve", "reject", "revise", "revoke"]
    option: str
    note: str
    instead: str = Field(description="What to do in place of what was refused.")
    detail: dict[str, str] = Field(description="The kind's own. After a revocation, `asked_again` is the new request.")
    by: str
    also_by: str = Field(description="Who gave the first approval, where it took two.")
    event: int


class CycleRow(BaseModel):
    id: str
    project: str
    title: str
    branch: str
    stage: str
    head: str | None
    next: str | None


class CycleOut(CycleRow):
    target_branch: str
    after: list[str]
    whole: str | None = Field(description="For a workstream: the cycle that it is part of.")
    whole_accepted: bool
    workstreams: list[dict[str, Any]]
    repair: str | None = Field(description="After a request for changes: the writer's prompt.")
    state: State
    ok: bool = Field(description="True only when every requirement is passed or waived.")
    requirements: list[RequirementOut]
    next_actor: str | None
    yours: bool = Field(False, description="The next step is for one of the caller's roles.")
    warnings: list[str]
    revision: str
    news: list[str] = Field(description="Re-pins and changed skills since the last submission.")
    logging: bool = Field(description="A re-pin is being committed to the branch. Wait for that before acting on it.")
    running: bool
    decision: DecisionOut | None
    decision_is_news: bool = Field(description="Nothing was submitted or revised since `decision`.")
    branch_tips: list[str]
    landing: bool
    landed: str | None
    pull_request: str | None
    url: str
    event: int = Field(description="Pass this as `after`, with `wait`, to hear of the next change.")


class BriefOut(BaseModel):
    id: str
    branch: str
    number: int
    digest: str
    brief: Brief
    contract: dict[str, str]
    already_dirty: dict[str, str]
    screens: list[str] = Field(description="The project's screens and the brief's own together, in words.")


class RequestOut(BaseModel):
    id: int
    kind: str
    project: str
    cycle: str | None
    subject: str
    state: Literal["open", "decided", "withdrawn"]
    text: str
    options: list[str]
    axis: str | None = Field(
        description="For an `escalation`: approving pins this row to the option, or else the note."
    )
    exceptions: list[int] = Field(description="Approving grants these, and must name them in `grants`.")
    alone: str | None = Field(description="Why it cannot be approved in a batch.")
    asked_by: dict[str, int] = Field(description="Who asked it, and how often.")
    assigned_to: str | None
    snoozed_until: datetime | None
    needs: Rule = Field(description="Who may decide it, and how many must approve.")
    first_approval_by: str | None = Field(description="One of two approvals. It decides nothing.")
    decision: DecisionOut | None
    created_at: datetime
    url: str


class RunOut(BaseModel):
    id: int
    kind: str
    commit: str
    command: str | None
    directory: str | None
    attempt: int
    state: str
    exit_code: int | None
    seconds: float
    problem: str
    remedy: str
    isolation: str
    toolchain: list[str]
    notes: list[str]
    tests: dict[str, Any] | None = None  # {ran, failed, skipped, source} or {problem}; null if not counted
    current: bool


class ProjectOut(BaseModel):
    slug: str
    repository: str
    target_branch: str
    state: str
    conventions: dict[str, Any]
    github: dict[str, str]
    secrets: list[str] = Field(description="Names only.")
