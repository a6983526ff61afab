"""Idempotency-Key: a call that is sent again gets the first call's answer, and has no second effect."""

import hashlib
from collections.abc import Callable
from functools import wraps
from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse, JsonResponse

from orchestration.models import Replay
from orchestration.models.sealed import seal, unseal
from orchestration.rules.chain import digest


def refusal(status: int, code: str, message: str, **more: Any) -> JsonResponse:
    return JsonResponse({"error": {"code": code, "message": message, **more}}, status=status)


def once(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    @wraps(view)
    def wrapper(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        named = request.headers.get("Idempotency-Key")
        if not named or request.method == "GET" or request.content_type != "application/json":
            return view(request, *args, **kwargs)
        caller = request.headers.get("Authorization") or request.COOKIES.get(settings.SESSION_COOKIE_NAME)
        fingerprint = hashlib.sha256(f"{request.method} {request.get_full_path()} ".encode() + request.body).hexdigest()
        replay, first = Replay.objects.get_or_create(key=digest([caller, named]), defaults={"fingerprint": fingerprint})
        if replay.fingerprint != fingerprint:
            return refusal(422, "key_reused", "This Idempotency-Key was used for another call. Use a new key.")
        if not first and replay.status is None:
            return refusal(
                409, "in_progress", "The first call with this key has not finished. Check its effect, or try again."
            )
        if not first:
            return HttpResponse(unseal(replay.sealed_body, ""), status=replay.status, content_type="application/json")
        response = view(request, *args, **kwargs)
        if 400 <= response.status_code < 500:  # Nothing was done, so it can be tried again.
            replay.delete()
        else:  # Sealed, since the answer may hold a new token.
            replay.status, replay.sealed_body = response.status_code, seal(response.content.decode())
            replay.save()
        return response

    return wrapper
