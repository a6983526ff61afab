from typing import Any, Literal

from django.conf import settings
from django.http import HttpResponse
from ninja import Router
from pydantic import BaseModel

from orchestration.actions import questions, requests
from orchestration.models import Request
from orchestration.queries import access, history
from orchestration.queries.cycles import describe_decision
from orchestration.rules.conventions import Strict

from .auth import Call
from .schemas import Items, Number, PageSize, RequestOut, Seconds

router = Router(tags=["requests"])


class QuestionIn(Strict):
    question: str
    options: list[str] = []
    cycle: str | None = None


class DecisionsIn(Strict):
    items: list[requests.Answer]


class DecisionResult(BaseModel):
    request: int
    ok: bool
    error: str | None = None


class DecisionsOut(BaseModel):
    items: list[DecisionResult]


def request_out(asked: Request) -> dict[str, Any]:
    decisions = list(asked.decisions.all())
    return {
        name: getattr(asked, name) for name in ("id", "kind", "subject", "state", "text", "options", "created_at")
    } | {
        "project": asked.project.slug,
        "cycle": asked.cycle.key if asked.cycle else None,
        "axis": asked.axis or None,
        "exceptions": asked.pleas,
        "decision": describe_decision(decisions[-1]) if decisions else None,
        "url": settings.BASE_URL + asked.get_absolute_url(),
    }


@router.get("/requests", response=Items[RequestOut])
def list_requests(
    request: Call,
    state: Literal["open", "decided", "withdrawn", "all"] = "open",
    project: str = "",
    limit: PageSize = 1_000,
    offset: Number = 0,
) -> Any:
    """Requests, oldest first. The open ones are the queue."""
    found = access.requests(request.auth).order_by("id").prefetch_related("decisions")
    found = found if state == "all" else found.filter(state=state)
    found = found.filter(project__slug=project) if project else found
    return {"items": [request_out(asked) for asked in found[offset:][:limit]], "count": found.count()}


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
        history.hold(response, asked.cycle or asked.project, event, wait, event)
    return request_out(asked)


@router.post("/decisions", response=DecisionsOut, exclude_none=True)
def decide(request: Call, data: DecisionsIn) -> Any:
    """Answer requests, each for the subject that was shown. Only a person can. Each row has its own outcome."""
    outcomes = requests.decide(request.auth, data.items)
    return {"items": [{"request": o.request, "ok": not o.error, "error": o.error or None} for o in outcomes]}


@router.post("/requests/{id}/revoke", response=RequestOut)
def revoke(request: Call, id: Number) -> Any:
    """Take back a decision on a plan or a change, until the work has landed."""
    requests.revoke(request.auth, access.request(request.auth, id))
    return request_out(access.request(request.auth, id))
