from typing import Any

from ninja import Router
from pydantic import BaseModel, Field

from orchestration.actions.reviews import review
from orchestration.models import Review
from orchestration.queries import access, reviews
from orchestration.rules.conventions import Strict
from orchestration.rules.drift import AxisVerdict
from orchestration.rules.review import Judgement

from .auth import Call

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
    base: str
    commit: str
    axes: list[AxisOut]
    reviews: list[ReviewOut]


class ReviewIn(Strict):
    subject: str
    approve: bool = Field(description="With a drift, the verdict is a request for changes all the same.")
    confirms: list[str] = Field([], description="Axes that you checked. Those that conform need no mention.")
    drifts: dict[str, str] = Field({}, description="For an axis, how the change departs from it.")
    note: str = ""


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
        "base": cycle.change.target if cycle.change else "",
        "commit": cycle.head,
        "axes": [verdict.model_dump() | {"row": rows[verdict.axis]} for verdict in reviews.axes(cycle)],
        "reviews": [_out(given) for given in reviews.history(cycle)],
    }


@router.post("/cycles/{id}/review", response=ReviewOut)
def give_review(request: Call, id: str, data: ReviewIn, project: str = "") -> Any:
    """Judge the seven axes. Approval is refused while one is unconfirmed."""
    cycle = access.cycle(request.auth, id, project)
    return _out(review(request.auth, cycle, data.subject, data.confirms, data.drifts, data.approve, data.note))
