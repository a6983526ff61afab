"""Putting a question to a person."""

from collections.abc import Sequence
from typing import Any

from django.db.models import F

from orchestration.formats.text import folded
from orchestration.models import Cycle, Project, Request
from orchestration.rules import kinds
from orchestration.rules.chain import digest
from orchestration.rules.errors import BadInput
from orchestration.rules.limits import require_within
from orchestration.rules.roles import READERS, Actor

from . import mail
from .base import record, writing
from .settle import require_open

MOST_OPTIONS = 20


def ask(actor: Actor, project: Project, cycle: Cycle | None, question: str, options: Sequence[str]) -> Request:
    actor.require_role("ask a question", *READERS, within=project.pk)
    question, options = cleaned(question, options)
    subject = digest([project.folder, cycle and cycle.key, question, options])
    wording = [" ".join(folded(text).split()) for text in (question, *options)]
    with writing():
        if cycle:
            require_open(Cycle.objects.get(pk=cycle.pk))
        fields = {"kind": kinds.QUESTION, "text": question, "options": options}
        request, new = put(actor, project, cycle, f"question:{digest([cycle and cycle.key, wording])}", subject, fields)
        if new:
            record(actor, "request.opened", "asked a question", cycle or project, request=request.pk, note=question)
        else:
            join(actor, request)
    return request


def join(actor: Actor, request: Request) -> None:
    """Count one more asking of an open request. The caller holds the write lock."""
    if not request.askers.filter(name=actor.name, token=actor.token_id).update(times=F("times") + 1):
        request.askers.create(name=actor.name, token_id=actor.token_id)
    text = f"asked request {request.pk} again"
    record(actor, "request.repeated", text, request.cycle or request.project, request=request.pk)


def cleaned(question: str, options: Sequence[str]) -> tuple[str, list[str]]:
    question, options = question.strip(), list(dict.fromkeys(filter(None, map(str.strip, options))))
    require_within("note", question + "".join(options), field="question")
    if not question:
        raise BadInput("The question is empty. Say what you need to know.", field="question")
    if len(options) > MOST_OPTIONS:
        raise BadInput(f"A question can have {MOST_OPTIONS} options, and this has {len(options)}.", field="options")
    return question, options


def put(
    actor: Actor, project: Project, cycle: Cycle | None, key: str, subject: str, fields: dict[str, Any]
) -> tuple[Request, bool]:
    """The same question, asked again while it is open, joins the open one. The caller holds the write lock."""
    defaults = {"cycle": cycle, "subject": subject, "asked_by": actor.name, "token_id": actor.token_id, **fields}
    request, new = Request.objects.get_or_create(project=project, key=key, state=Request.State.OPEN, defaults=defaults)
    if new:
        mail.request_opened(request)
    return request, new
