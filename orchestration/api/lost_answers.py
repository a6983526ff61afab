"""The answer to a call that took effect, when the process that was writing it died."""

import json
from collections.abc import Sequence
from copy import copy
from urllib.parse import urlencode

from django.http import HttpRequest, HttpResponse, JsonResponse, QueryDict
from django.urls import resolve
from ninja.operation import Operation

from orchestration.models import Cycle, Event

from .cycles import ExceptionOut
from .requests import DecisionsOut
from .schemas import CycleOut, RequestOut


def rebuilt(request: HttpRequest, operation: Operation, events: Sequence[Event]) -> HttpResponse | None:
    """A cycle or a request as it stands now, or a batch's outcomes. `events` are those that the call recorded."""
    shape = operation.response_models[200].model_fields["response"].annotation
    named = request.resolver_match.kwargs.get("id") if request.resolver_match else None
    asked = [event.data["request"] for event in events if "request" in event.data]
    if shape is DecisionsOut:
        decided = {event.data["request"] for event in events if event.kind == "request.decided"}
        unknown = {"ok": False, "error": "This was not decided, and the reason was lost. Look at it again."}
        numbers = [int(item["request"]) for item in json.loads(request.body)["items"]]
        return JsonResponse({"items": [{"request": n} | ({"ok": True} if n in decided else unknown) for n in numbers]})
    if shape is RequestOut and (asked or named):
        return _get(request, f"requests/{named or asked[0]}")
    cycle = Cycle.objects.filter(pk=events[0].cycle_id or 0).select_related("project").first()
    if cycle is None or shape not in (CycleOut, ExceptionOut):
        return None
    answer = _get(request, f"cycles/{named or cycle.key}", project=cycle.project.slug)
    if shape is ExceptionOut and answer.status_code == 200:
        return JsonResponse(json.loads(answer.content) | {"request": asked[0] if asked else None})
    return answer


def _get(request: HttpRequest, path: str, **query: str) -> HttpResponse:
    """Through the operation itself, which checks the caller's rights."""
    reading, found = copy(request), resolve(f"/api/v1/{path}")
    reading.method, reading.GET = "GET", QueryDict(urlencode(query))
    answer: HttpResponse = found.func(reading, **found.kwargs)
    return answer
