"""Asking a person to allow one tool call of an agent's client."""

import json
from datetime import timedelta
from typing import Any

from django.utils import timezone

from orchestration.formats import streams
from orchestration.models import Cycle, Project, Request
from orchestration.rules import kinds
from orchestration.rules.chain import digest
from orchestration.rules.errors import BadInput, Refused
from orchestration.rules.limits import require_within
from orchestration.rules.roles import READERS, Actor
from orchestration.rules.words import one_line

from .base import record, writing
from .questions import put
from .settle import require_open

UNUSED_FOR = timedelta(hours=1)


def ask(actor: Actor, project: Project, cycle: Cycle | None, tool: str, given: dict[str, Any], use: str) -> Request:
    """An answer is good for one use. One that came after the caller had stopped waiting goes to its next try."""
    actor.require_role("ask for a permission", *READERS, within=project.pk)
    if not tool.strip():
        raise BadInput("Name the tool that is to be called.", field="tool")
    require_within("title", tool + use, field="tool")
    require_within("document", json.dumps(given), field="input")
    subject = digest([project.folder, cycle and cycle.key, actor.token_id, tool, given])
    with writing():
        if cycle:
            require_open(Cycle.objects.get(pk=cycle.pk))
        recent = timezone.now() - UNUSED_FOR
        answered = project.requests.filter(key=f"permission:{subject}", decisions__created_at__gt=recent)
        for request in answered.filter(state=Request.State.DECIDED).exclude(decisions__outcome="revoke").order_by("id"):
            if request.detail.setdefault("used_by", use) == use:
                request.save(update_fields=["detail"])
                return request
        gist = streams.gist(given)
        detail = {"tool": tool, "input": given, "alone": "lets an agent act on its machine"}
        fields = {"kind": kinds.PERMISSION, "text": one_line(f"{tool}: {gist}" if gist else tool), "detail": detail}
        request, new = put(actor, project, cycle, f"permission:{subject}", subject, fields)
        if new:
            record(actor, "request.opened", f"asked to use {request.text}", cycle or project, request=request.pk)
    return request


def require_unused(actor: Actor, request: Request) -> None:
    if "used_by" in request.detail:
        raise Refused("The agent has acted on this answer, so it stands.")
