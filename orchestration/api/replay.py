"""Idempotency-Key: a call that is sent again gets the first call's answer, and has no second effect.

A model that retries a tool call brings no key, so the key `auto` infers one: the same call is a retry for a few
minutes, unless someone has acted on its cycle since.
"""

import hashlib
from collections.abc import Callable
from datetime import timedelta
from functools import wraps
from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils import timezone

from orchestration.models import Event, Replay
from orchestration.models.sealed import seal, unseal
from orchestration.queries import access, history
from orchestration.rules.chain import digest
from orchestration.rules.roles import CYCLEGATE

AUTO = "auto"
AUTO_WINDOW = timedelta(minutes=5)


def refusal(status: int, code: str, message: str, **more: Any) -> JsonResponse:
    return JsonResponse({"error": {"code": code, "message": message, **more}}, status=status)


def once(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    @wraps(view)
    def wrapper(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        named = request.headers.get("Idempotency-Key")
        if not named or request.method == "GET" or request.content_type != "application/json":
            return view(request, *args, **kwargs)
        if not (caller := _caller(request)):  # The view refuses it.
            return view(request, *args, **kwargs)
        fingerprint = hashlib.sha256(f"{request.method} {request.get_full_path()} ".encode() + request.body).hexdigest()
        key = digest([caller, fingerprint if named == AUTO else None, named])
        if named == AUTO and (earlier := Replay.objects.filter(key=key).first()) and _is_past(earlier):
            Replay.objects.filter(key=key, created_at=earlier.created_at).delete()
        replay, first = Replay.objects.get_or_create(key=key, defaults={"fingerprint": fingerprint})
        if not first:
            return _again(replay, fingerprint)
        before = history.head().number if named == AUTO else 0
        response = view(request, *args, **kwargs)
        done = not 400 <= response.status_code < 500
        if done and named == AUTO:
            own = Event.objects.filter(number__gt=before, actor=request.auth.name).order_by("number").last()  # type: ignore[attr-defined]
            done, replay.event = own is not None, own.number if own else 0
        if done:  # Sealed, since the answer may hold a new token.
            replay.status, replay.sealed_body = response.status_code, seal(response.content.decode())
            replay.save()
        else:  # Nothing was done, so it can be tried again.
            replay.delete()
        return response

    return wrapper


def _caller(request: HttpRequest) -> str:
    """Only a credential that still holds gets a stored answer."""
    if sent := request.headers.get("Authorization"):
        return sent if access.agent(sent.partition(" ")[2]) else ""
    return request.COOKIES[settings.SESSION_COOKIE_NAME] if request.user.is_authenticated else ""


def _is_past(replay: Replay) -> bool:
    if replay.created_at < timezone.now() - AUTO_WINDOW:
        return True
    if not replay.event:
        return False
    last = Event.objects.get(number=replay.event)
    since = Event.objects.filter(number__gt=last.number, project_id=last.project_id, cycle_id=last.cycle_id)
    return since.exclude(actor=CYCLEGATE.name).exists()


def _again(replay: Replay, fingerprint: str) -> HttpResponse:
    if replay.fingerprint != fingerprint:
        return refusal(422, "key_reused", "This Idempotency-Key was used for another call. Use a new key.")
    if replay.status is None:
        message = "The first call with this key has not finished. Check its effect, or try again."
        return refusal(409, "in_progress", message)
    return HttpResponse(unseal(replay.sealed_body, ""), status=replay.status, content_type="application/json")
