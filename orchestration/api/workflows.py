"""Workflow records. A path has slashes, so it travels in the query or the body."""

from typing import Any, Literal

from django.conf import settings
from django.http import HttpResponse
from ninja import Router
from pydantic import BaseModel, ConfigDict, Field

from orchestration.actions import workflows
from orchestration.formats.workflow import layout
from orchestration.formats.workflow.record import Phase
from orchestration.formats.workflow.writing import NewPhase
from orchestration.models import Cycle, OpenRow, Project, Workflow
from orchestration.queries import access, history
from orchestration.queries import workflows as queries
from orchestration.queries.cycles import describe_decision
from orchestration.rules.strict import Strict

from .auth import Call
from .schemas import DecisionOut, Items, Number, PageSize, Seconds, all_of, page_of

router = Router(tags=["workflows"])


class FileIn(Strict):
    model_config = ConfigDict(str_strip_whitespace=False)

    path: str
    text: str


class PushIn(Strict):
    files: list[FileIn] = Field(min_length=1)
    cycle: str | None = None


class PathIn(Strict):
    path: str


class PhaseIn(NewPhase):
    path: str
    cycle: str | None = None


class WorkflowRow(BaseModel):
    path: str
    project: str
    title: str
    dialect: Literal["V", "S", "legacy"]
    phases: list[str]
    open_approvals: int
    open_owed: int
    errors: int
    url: str


class QuestionOut(BaseModel):
    question: str
    options: list[str]
    revision: str | None = Field(description="The label that an approval binds to this text.")
    state: Literal["open", "answered", "recorded"] = Field(description="`recorded` is not in the queue.")
    request: int | None
    decision: DecisionOut | None


class FaultOut(BaseModel):
    severity: Literal["error", "warning"]
    line: int
    message: str
    fix: str


class ApprovalOut(BaseModel):
    revision: str
    phase: int
    state: Literal["approved", "other text", "refused", "recorded"]
    by: str | None
    hash: str | None


class Checked(WorkflowRow):
    hash: str
    problems: list[FaultOut]
    questions: list[QuestionOut]
    approvals: list[ApprovalOut]
    answer: str | None = Field(description="The phase that records the answers so far, ready to append.")


class WorkflowOut(Checked):
    text: str
    tables: list[dict[str, Any]] = Field(description="For each phase: its title, its CONTEXT and its six tables.")


class OpenRowOut(BaseModel):
    path: str
    project: str
    line: int
    text: str
    detail: str


def _row(workflow: Workflow) -> dict[str, Any]:
    named = ("title", "dialect", "phases", "open_approvals", "open_owed", "errors")
    return {name: getattr(workflow, name) for name in named} | {
        "path": f"{layout.ROOT}/{workflow.path}",
        "project": workflow.project.slug,
        "url": settings.BASE_URL + workflow.get_absolute_url(),
    }


def _open_row(row: OpenRow) -> dict[str, Any]:
    place = {"path": f"{layout.ROOT}/{row.workflow.path}", "project": row.workflow.project.slug, "line": row.line}
    return place | {"text": row.text, "detail": row.detail}


def _checked(workflow: Workflow) -> dict[str, Any]:
    asked = queries.questions(workflow)
    return _row(workflow) | {
        "hash": workflow.record.hash,
        "problems": [fault._asdict() | {"severity": fault.level} for fault in queries.faults(workflow)],
        "questions": [
            {
                "question": each.question.text,
                "options": each.question.options,
                "revision": each.question.revision or None,
                "state": each.state,
                "request": each.standing.request.pk if each.standing and each.state != "recorded" else None,
                "decision": describe_decision(each.decision) if each.decision else None,
            }
            for each in asked
        ],
        "approvals": [
            {"revision": each.revision, "phase": each.phase.index, "state": each.state, "hash": each.hash or None}
            | {"by": each.decision.people if each.decision else None}
            for each in queries.approvals(workflow)
        ],
        "answer": queries.answer_phase(workflow, asked) or None,
    }


def _tables(phase: Phase) -> dict[str, Any]:
    context = {name: value.text for name, value in phase.context.items()}
    tables = {heading: [row.cells for row in phase.rows(heading)] for heading in layout.OUTPUTS}
    return {"title": phase.title, "line": phase.line, layout.CONTEXT: context} | tables


def _whole(workflow: Workflow) -> dict[str, Any]:
    return _checked(workflow) | {"text": workflow.text, "tables": [_tables(phase) for phase in workflow.record.phases]}


def _where(request: Call, cycle: str | None, slug: str) -> tuple[Project, Cycle | None]:
    own = access.cycles(request.auth).first() if request.auth.for_one_job else None
    found = access.cycle(request.auth, cycle, slug) if cycle else own
    return found.project if found else access.project(request.auth, slug), found


@router.get("/workflows", response=Items[WorkflowRow])
def list_workflows(
    request: Call,
    q: str = "",
    having: Literal["", "approvals", "owed", "errors"] = "",
    project: str = "",
    limit: PageSize = 1_000,
    offset: Number = 0,
) -> Any:
    """Workflow records, the last changed first."""
    found = queries.search(request.auth, project, q, having)
    return page_of(found, offset, limit, _row)


@router.post("/workflows", response=Items[Checked])
def push_workflows(request: Call, data: PushIn, project: str = "") -> Any:
    """Send records as they are on disk. A broken one is kept too, and comes back with its problems."""
    files = {file.path: file.text for file in data.files}
    stored = workflows.push(request.auth, *_where(request, data.cycle, project), files)
    return all_of(map(_checked, stored))


@router.get("/workflows/record", response=WorkflowOut)
def get_workflow(request: Call, response: HttpResponse, path: str, wait: Seconds = 0, project: str = "") -> Any:
    """One record. With `wait`, the answer is held while one of its questions is in the queue."""
    event = history.head().number
    workflow = access.workflow(request.auth, layout.record_path(path), project)
    whole = _whole(workflow)
    if any(question["state"] == "open" for question in whole["questions"]):
        history.hold(response, workflow.project, event, wait, event)
    return whole


@router.post("/workflows/phases", response=WorkflowOut)
def append_phase(request: Call, data: PhaseIn, project: str = "") -> Any:
    """Append a phase to a record, or begin a record with it. CONTEXT and the record lines are filled in."""
    return _whole(workflows.append(request.auth, *_where(request, data.cycle, project), data.path, data))


@router.post("/workflows/answers", response=WorkflowOut)
def append_answers(request: Call, data: PathIn, project: str = "") -> Any:
    """Append the phase that holds the answers, which is the record's `answer`."""
    workflow = access.workflow(request.auth, layout.record_path(data.path), project)
    return _whole(workflows.append_answers(request.auth, workflow))


@router.get("/workflows/rows", response=Items[OpenRowOut])
def list_open_rows(
    request: Call,
    table: Literal["owed", "warnings"],
    q: str = "",
    project: str = "",
    limit: PageSize = 1_000,
    offset: Number = 0,
) -> Any:
    """What the last phase of each record owes, or warns of."""
    return page_of(queries.open_rows(request.auth, project, table, q), offset, limit, _open_row)
