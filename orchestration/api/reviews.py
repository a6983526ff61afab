from typing import Any, Literal

from ninja import Router
from pydantic import BaseModel, Field

from orchestration.actions import findings
from orchestration.actions.reviews import Given, review
from orchestration.models import Review
from orchestration.queries import access, reviews
from orchestration.queries.findings import for_writer
from orchestration.rules.drift import AxisVerdict
from orchestration.rules.review import Judgement
from orchestration.rules.strict import Strict

from .auth import Call
from .cycles import status
from .schemas import CycleOut, Items, Number, all_of

router = Router(tags=["reviews"])


class AxisOut(AxisVerdict):
    row: str


class ReviewOut(Judgement):
    by: str
    commit: str
    note: str


class FormOut(BaseModel):
    id: str
    subject: str = Field(description="Empty while there is nothing to review.")
    commit: str
    axes: list[AxisOut]
    items: list[dict[str, Any]]
    reviews: list[ReviewOut]


class FindingOut(BaseModel):
    number: int
    state: str
    severity: str
    uncertain: bool
    location: str
    path: str
    line: int
    outdated: bool
    text: str
    by: str
    answer: str


class AnswerIn(Strict):
    state: Literal["fixed", "declined", "open"]
    reason: str = ""


def _out(given: Review) -> dict[str, Any]:
    return {**given.judgement_data, "by": given.by, "commit": given.commit, "note": given.note}


@router.get("/cycles/{id}/review", response=FormOut)
def get_review(request: Call, id: str, project: str = "") -> Any:
    """The seven axes with what the worker found, and the reviews so far."""
    cycle = access.cycle(request.auth, id, project)
    rows = cycle.brief.rows()
    return {
        "id": cycle.key,
        "subject": reviews.subject(cycle),
        "commit": cycle.head,
        "axes": [verdict.model_dump() | {"row": rows[verdict.axis]} for verdict in reviews.axes(cycle)],
        "items": [item.model_dump() | {"status": r.status, "reason": r.reason} for item, r in reviews.items(cycle)],
        "reviews": [_out(given) for given in reviews.history(cycle)],
    }


@router.post("/cycles/{id}/review", response=ReviewOut)
def give_review(request: Call, id: str, data: Given, project: str = "") -> Any:
    """Judge the axes and the checklist, and send findings. Approval is refused while an axis is unconfirmed."""
    cycle = access.cycle(request.auth, id, project)
    return _out(review(request.auth, cycle, data))


@router.get("/cycles/{id}/findings", response=Items[FindingOut])
def list_findings(request: Call, id: str, project: str = "") -> Any:
    """Every finding that was sent, each where its lines are now."""
    items = [
        vars(each.finding) | {name: getattr(each, name) for name in ("location", "path", "line", "outdated")}
        for each in for_writer(access.cycle(request.auth, id, project))
    ]
    return all_of(items)


@router.post("/cycles/{id}/findings/{number}", response=CycleOut)
def answer_finding(request: Call, id: str, number: Number, data: AnswerIn, project: str = "") -> Any:
    """The writer marks a finding fixed, or declines it with a reason. A reviewer opens it again."""
    findings.answer(request.auth, access.cycle(request.auth, id, project), number, data.state, data.reason)
    return status(request, id, project)
