import json
from typing import Any, Literal

from django.conf import settings
from django.http import HttpResponse
from ninja import Router
from pydantic import AwareDatetime, BaseModel, Field

from orchestration.actions import questions, requests, revoking, triage
from orchestration.actions.effects import EFFECTS
from orchestration.models import Event, Request
from orchestration.queries import access, history
from orchestration.queries.cycles import describe_decision
from orchestration.queries.paging import window
from orchestration.queries.requests import search, with_people
from orchestration.rules.errors import BadInput
from orchestration.rules.kinds import KINDS
from orchestration.rules.strict import Strict
from orchestration.rules.words import one_line

from .auth import Call
from .schemas import Items, Number, PageSize, RequestOut, Seconds

router = Router(tags=["requests"])


class QuestionIn(Strict):
    question: str
    options: list[str] = []
    cycle: str | None = None


class DecisionsIn(Strict):
    items: list[requests.Answer]


class SnoozeIn(Strict):
    until: AwareDatetime | None = Field(description="Up to 90 days ahead. Null brings it back now.")


class AssignIn(Strict):
    to: str | None = Field(description="A username, or null for nobody.")


class RevokeIn(Strict):
    reason: str = ""


class DecisionResult(BaseModel):
    request: int
    ok: bool = Field(description="The request is decided.")
    error: str | None = None
    pending: bool | None = Field(None, description="Yours was the first of two approvals.")


class DecisionsOut(BaseModel):
    items: list[DecisionResult]


def request_out(asked: Request) -> dict[str, Any]:
    decisions, first = list(asked.decisions.all()), getattr(asked, "first_approval", None)
    return {
        name: getattr(asked, name) for name in ("id", "kind", "subject", "state", "text", "options", "created_at")
    } | {
        "project": asked.project.slug,
        "cycle": asked.cycle.key if asked.cycle else None,
        "axis": asked.axis or None,
        "exceptions": asked.pleas,
        "alone": asked.alone or None,
        "asked_by": asked.askings(),
        "assigned_to": asked.assigned_to.username if asked.assigned_to else None,
        "snoozed_until": asked.snoozed_until,
        "needs": asked.rule,
        "first_approval_by": first.user.username if first else None,
        "decision": describe_decision(decisions[-1]) if decisions else None,
        "url": settings.BASE_URL + asked.get_absolute_url(),
    }


@router.get("/requests", response=Items[RequestOut])
def list_requests(
    request: Call,
    state: Literal["open", "decided", "withdrawn", "all"] = "open",
    project: str = "",
    kind: str = "",
    cycle: str = "",
    assigned: str = "",
    q: str = "",
    limit: PageSize = 1_000,
    offset: Number = 0,
) -> Any:
    """Requests, oldest first. `q` searches them and their answers. `assigned` is a username, or `-` for nobody."""
    if kind and kind not in KINDS:
        raise BadInput(f"{one_line(kind)!r} is not a kind of request. These are: {', '.join(KINDS)}.", field="kind")
    found = search(access.requests(request.auth), q, project, kind, cycle, assigned)
    found = found if state == "all" else found.filter(state=state)
    shown = with_people(Request.objects.select_related("project", "cycle")).prefetch_related("decisions", "inspection")
    rows, total = window(found.order_by("id"), shown, offset, limit)
    return {"items": [request_out(asked) for asked in rows], "count": total}


@router.post("/requests", response=RequestOut)
def ask(request: Call, data: QuestionIn, project: str = "") -> Any:
    """Ask the operator a question. Put the option that you recommend first."""
    cycle = access.cycle(request.auth, data.cycle, project) if data.cycle else None
    where = cycle.project if cycle else access.project(request.auth, project)
    return request_out(questions.ask(request.auth, where, cycle, data.question, data.options))


@router.get("/requests/{id}", response=RequestOut)
def get_request(request: Call, response: HttpResponse, id: Number, wait: Seconds = 0) -> Any:
    """One request. With `wait`, the answer is held while the request is open."""
    event = history.head().number
    asked = access.request(request.auth, id)
    if asked.state == Request.State.OPEN:
        # Another kind's effects may change more of this answer than the decision's event tells.
        told_by_event = asked.about.gate_asks or asked.kind not in EFFECTS
        history.hold_for(response, asked, event, wait, request.auth.token_id if told_by_event else None)
    return request_out(asked)


def with_decision(held: bytes, event: Event) -> bytes:
    """The answer of `get_request` that was held back, as it stands after the event that decides the request."""
    answer = json.loads(held)
    said = {name: value for name, value in event.data.items() if name != "subject"}
    decision = said | {"kind": answer["kind"], "by": event.actor, "event": event.number}
    return json.dumps(answer | {"state": "decided", "decision": decision}).encode()


@router.post("/decisions", response=DecisionsOut, exclude_none=True)
def decide(request: Call, data: DecisionsIn) -> Any:
    """Answer requests, each for the subject that was shown. Only a person can. Each row has its own outcome."""
    outcomes = requests.decide(request.auth, data.items)
    return {
        "items": [
            {"request": o.request, "ok": not o.error, "error": o.error or None, "pending": o.pending or None}
            for o in outcomes
        ]
    }


@router.post("/requests/{id}/revoke", response=RequestOut)
def revoke(request: Call, id: Number, data: RevokeIn = RevokeIn()) -> Any:  # noqa: B008
    """Take back a decision, until work has landed on it."""
    revoking.revoke(request.auth, access.request(request.auth, id), data.reason)
    return request_out(access.request(request.auth, id))


@router.delete("/requests/{id}/approval", response=RequestOut)
def take_back_approval(request: Call, id: Number) -> Any:
    """Take back your approval of a request that still waits for a second person."""
    revoking.take_back(request.auth, id)
    return request_out(access.request(request.auth, id))


@router.post("/requests/{id}/snooze", response=RequestOut)
def snooze(request: Call, id: Number, data: SnoozeIn) -> Any:
    """Keep a request out of the queue's page for a while. It stays open."""
    triage.snooze(request.auth, id, data.until)
    return request_out(access.request(request.auth, id))


@router.post("/requests/{id}/assign", response=RequestOut)
def assign(request: Call, id: Number, data: AssignIn) -> Any:
    """Say whose turn it is."""
    triage.assign(request.auth, id, data.to)
    return request_out(access.request(request.auth, id))
