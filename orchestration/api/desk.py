"""The contract row by row, and the cycle as protocol files."""

from typing import Any

from ninja import Router
from pydantic import BaseModel, Field

from orchestration.actions import desk, export
from orchestration.queries import access
from orchestration.queries.desk import rows
from orchestration.queries.issues import issue
from orchestration.rules.brief import Why
from orchestration.rules.strict import Strict

from .auth import Call
from .cycles import status
from .requests import request_out
from .schemas import CycleOut, Items, RequestOut, all_of

router = Router(tags=["contracts"])


class RowOut(BaseModel):
    axis: str
    value: str
    pinned: bool
    source: str
    convention: str
    request: int | None = Field(description="Its open escalation.")
    question: str = Field(description="What δ is asking the coordinator.")


class PinIn(Strict):
    axis: str
    value: str | None = Field(None, description="Leave it out to take the project's convention.")
    was: str | None = Field(None, description="The value that you saw. Without it, a pinned row needs a `reason`.")
    reason: str = ""
    affects: str = ""
    scope: list[str] | None = None
    save: bool = Field(False, description="Also make it the project's convention. Only a person can.")


class RowQuestionIn(Strict):
    axis: str
    question: str = ""


class EscalationIn(RowQuestionIn):
    options: list[str] = []
    affects: str = ""


@router.get("/cycles/{id}/rows", response=Items[RowOut])
def list_rows(request: Call, id: str, project: str = "") -> Any:
    """The seven rows, each with where its value came from."""
    return all_of(rows(access.cycle(request.auth, id, project)))


@router.post("/cycles/{id}/rows", response=CycleOut)
def pin_row(request: Call, id: str, data: PinIn, project: str = "") -> Any:
    """Pin one row. A contract owner's token can only fill an unpinned row from the conventions."""
    cycle, why = access.cycle(request.auth, id, project), Why(data.reason, data.affects)
    desk.pin(request.auth, cycle, data.axis, data.value, why, was=data.was, scope=data.scope, save=data.save)
    return status(request, id, project)


@router.post("/cycles/{id}/escalations", response=RequestOut)
def escalate_row(request: Call, id: str, data: EscalationIn, project: str = "") -> Any:
    """Put an unpinned or unworkable row to the operator, whose answer pins it."""
    cycle = access.cycle(request.auth, id, project)
    return request_out(desk.escalate(request.auth, cycle, data.axis, data.question, data.options, data.affects))


@router.post("/cycles/{id}/rows/questions", response=CycleOut)
def ask_coordinator(request: Call, id: str, data: RowQuestionIn, project: str = "") -> Any:
    """Ask the coordinator what an unpinned row was meant to be."""
    desk.ask_coordinator(request.auth, access.cycle(request.auth, id, project), data.axis, data.question)
    return status(request, id, project)


@router.get("/cycles/{id}/issue", response=dict[str, Any])
def get_issue(request: Call, id: str, project: str = "") -> Any:
    """The cycle's issue and plan, with notes and pins as comments, in the shape that `gh issue view` prints."""
    return issue(access.cycle(request.auth, id, project))


@router.post("/cycles/{id}/export", response=Items[dict[str, Any]])
def export_records(request: Call, id: str, project: str = "") -> Any:
    """The cycle as `.cdd` files, each a path and its entries, for the caller to write."""
    return all_of(
        record._asdict() for record in export.hand_over(request.auth, access.cycle(request.auth, id, project))
    )
