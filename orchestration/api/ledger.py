"""Dispatches and what became of them, the self-check, and the receipt."""

from typing import Any, Literal

from django.http import HttpResponse
from ninja import Body, Router
from pydantic import Field

from orchestration.actions import cycles, dispatching, outcomes
from orchestration.formats.receipt import receipt_markdown
from orchestration.models import Dispatch, Project
from orchestration.queries import access, ledger
from orchestration.queries.paging import window
from orchestration.queries.receipt import receipt
from orchestration.queries.self_check import describe_self_check
from orchestration.rules.strict import Strict

from .auth import Call
from .schemas import Document, Items, Number, PageSize, all_of

router = Router(tags=["ledger"])


class SendingIn(Strict):
    model: str = ""
    channel: str = ""
    params: dict[str, str] = Field({}, description="Other tunables, such as a budget. They are no part of the brief.")
    only: str = Field("", description="The part of the job that is wanted. It is added to the prompt.")
    anyway: str = Field("", description="A reason to send what the failure rules refuse. Only a person can.")


class OutcomeIn(Strict):
    role: str = "writer"
    failed: Literal["", "transport", "protocol", "definition"] = ""
    note: str = Field("", description="What happened. A failure needs one.")
    answered_by: str = Field("", description="The model that really answered.")
    task: str = Field("", description="The task's id. If another has taken its place, this is refused.")


NO_BODY = Body(SendingIn())


def _project(call: Call, slug: str) -> Project:
    call.auth.require_more_than_reviewer("read the ledger")
    return access.project(call.auth, slug)


@router.post("/cycles/{id}/prompts/{role}", response=Document)
def dispatch(request: Call, id: str, role: str, data: SendingIn = NO_BODY, project: str = "") -> Any:
    """The prompt for a role, recorded as a task. Refused while a row is unpinned or the plan unapproved."""
    cycle = access.cycle(request.auth, id, project)
    prompt, task, notice = dispatching.dispatch(request.auth, cycle, role, dispatching.Sending(**data.model_dump()))
    return {"id": id, "role": role, "prompt": prompt, "task": task and ledger.describe_task(task), "notice": notice}


@router.get("/cycles/{id}/prompts", response=Items[Document])
def list_prompts(request: Call, id: str, project: str = "") -> Any:
    """Every prompt that was handed out, exactly as it was, oldest first."""
    sent = Dispatch.objects.filter(revision__cycle=access.cycle(request.auth, id, project)).order_by("id")
    if request.auth.only_reviews:
        sent = sent.filter(role="reviewer")
    items = [
        {
            "role": each.role,
            "revision": each.revision.number,
            "prompt": each.prompt,
            "params": each.params,
            "by": each.by,
            "at": each.created_at,
        }
        for each in sent.select_related("revision")
    ]
    return all_of(items)


@router.post("/cycles/{id}/outcomes", response=Document)
def report_outcome(request: Call, id: str, data: OutcomeIn, project: str = "") -> Any:
    """Say how a dispatch failed, or which model answered it. Gives the task, with what its failure calls for."""
    cycle, said = access.cycle(request.auth, id, project), data.model_dump(include={"failed", "note", "answered_by"})
    return ledger.describe_task(outcomes.report(request.auth, cycle, data.role, seen=data.task, **said))


@router.get("/ledger", response=Document)
def ledger_status(request: Call, project: str = "") -> Any:
    """What is not verified yet: the open tasks, and the unaccepted cycles that have none."""
    return ledger.status(_project(request, project))


@router.get("/ledger/entries", response=Items[Document])
def ledger_entries(request: Call, project: str = "", limit: PageSize = 100, offset: Number = 0) -> Any:
    """The ledger line by line, oldest first, as in `.dispatch/ledger.jsonl` but without `seq`."""
    marks, total = window(ledger.marks_of(_project(request, project)), ledger.whole_marks(), offset, limit)
    return {"items": [ledger.entry(mark) for mark in marks], "count": total}


@router.get("/cycles/{id}/self-check", response=Document)
def get_self_check(request: Call, id: str, project: str = "") -> Any:
    """The gate, arranged under the five questions to ask before delivery."""
    request.auth.require_more_than_reviewer("read the self-check")
    return describe_self_check(*cycles.look(access.cycle(request.auth, id, project)))


@router.get("/cycles/{id}/receipt", response=Document)
def get_receipt(request: Call, id: str, project: str = "") -> Any:
    """The hashes, runs, reviews, waivers and decisions of an accepted cycle. Refused for any other."""
    request.auth.require_more_than_reviewer("read a receipt")
    return receipt(*cycles.look(access.cycle(request.auth, id, project)))


@router.get("/cycles/{id}/receipt.md")
def get_receipt_markdown(request: Call, id: str, project: str = "") -> HttpResponse:
    """The same receipt as Markdown."""
    text = receipt_markdown(get_receipt(request, id, project))
    return HttpResponse(f"{text}\n", content_type="text/markdown; charset=utf-8")
