"""Idempotency-Key: a call that is sent again gets the first call's answer, and has no second effect.

A key is taken in the transaction of its call's first event. So a call that died before that has left nothing behind,
and of two tries that run at once, only the first to get there can commit.

A model that retries a tool call brings no key, so the key `auto` infers one: the same call is a retry for a few
minutes, unless someone has acted on its cycle since.
"""

import hashlib
import secrets
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import timedelta
from functools import partial, wraps
from typing import Any

from django.conf import settings
from django.db import DatabaseError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils import timezone

from orchestration.actions.base import witnessed
from orchestration.models import Event, Replay
from orchestration.models.prepared import prepared
from orchestration.models.sealed import seal, unseal
from orchestration.queries import access
from orchestration.rules.chain import digest
from orchestration.rules.roles import CYCLEGATE
from orchestration.rules.words import some

from .lost_answers import rebuilt

AUTO = "auto"
AUTO_WINDOW = timedelta(minutes=5)
_under_way: dict[str, str] = {}  # This process's keys, each with its attempt.
_stored = prepared(lambda key: Replay.objects.filter(key=key))


class Overtaken(Exception):
    """Not a Problem, since no action may catch it and go on."""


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
        ours = Replay(key=key, fingerprint=fingerprint, attempt=secrets.token_hex(16))
        if _under_way.setdefault(key, ours.attempt) != ours.attempt:
            return refusal(409, "in_progress", "The first call with this key has not finished. Try again in a moment.")
        try:
            answer = _try(ours, partial(view, request, *args, **kwargs), auto=named == AUTO)
        finally:
            del _under_way[key]
        if isinstance(answer, Replay):
            return _again(request, answer, fingerprint, view.__self__)  # type: ignore[attr-defined]
        return answer

    return wrapper


def _try(ours: Replay, call: Callable[[], HttpResponse], *, auto: bool) -> HttpResponse | Replay:
    """Our own answer, or else the row of the try that had the effect."""
    stored = Replay.objects.filter(key=ours.key)
    if earlier := _stored.first(ours.key):
        if not (auto and _is_past(earlier)):
            return earlier
        stored.filter(attempt=earlier.attempt).delete()
    try:
        with witnessed(partial(_take_key, ours)):
            response = call()
    except Overtaken:
        return _stored.first(ours.key) or _try(ours, call, auto=auto)
    # If another process came first, we may have been refused just because of that.
    if (taken := _stored.first(ours.key)) and taken.attempt != ours.attempt:
        return taken
    with suppress(DatabaseError):  # The effect is on disk, so the caller is better off with its answer.
        if 400 <= response.status_code < 500:  # Nothing was done, so it can be tried again.
            stored.filter(attempt=ours.attempt).delete()
        elif response.status_code < 400 and (taken or not auto):
            # Sealed, since the answer may hold a new token.
            ours.status, ours.sealed_body = response.status_code, seal(response.content.decode())
            if not stored.filter(attempt=ours.attempt).update(status=ours.status, sealed_body=ours.sealed_body):
                Replay.objects.bulk_create([ours], ignore_conflicts=True)
    return response


def _take_key(ours: Replay, events: Sequence[Event]) -> None:
    """Under the write lock. What the server only noticed on the way, such as a moved target, is not the effect."""
    if own := [event.number for event in events if event.actor != CYCLEGATE.name]:
        first = {"fingerprint": ours.fingerprint, "attempt": ours.attempt, "events": own}
        taken, new = Replay.objects.get_or_create(key=ours.key, defaults=first)
        if taken.attempt != ours.attempt:
            raise Overtaken
        if not new:
            Replay.objects.filter(key=ours.key).update(events=taken.events + own)


def _caller(request: HttpRequest) -> str:
    """Only a credential that still holds gets a stored answer."""
    if sent := request.headers.get("Authorization"):
        return sent if access.agent(sent.partition(" ")[2]) else ""
    return request.COOKIES[settings.SESSION_COOKIE_NAME] if request.user.is_authenticated else ""


def _is_past(replay: Replay) -> bool:
    if replay.created_at < timezone.now() - AUTO_WINDOW:
        return True
    last = Event.objects.get(number=replay.events[-1])
    since = Event.objects.filter(number__gt=last.number, project_id=last.project_id, cycle_id=last.cycle_id)
    return since.exclude(actor=CYCLEGATE.name).exists()


def _again(request: HttpRequest, replay: Replay, fingerprint: str, operation: Any) -> HttpResponse:
    if replay.fingerprint != fingerprint:
        return refusal(422, "key_reused", "This Idempotency-Key was used for another call. Use a new key.")
    if replay.status is not None:
        return HttpResponse(unseal(replay.sealed_body, ""), status=replay.status, content_type="application/json")
    events = list(Event.objects.filter(number__in=replay.events))
    if answer := rebuilt(request, operation, events):
        return answer
    done = some([f"{event.actor} {event.text}" for event in events])
    message = (
        f"This call took effect ({done}), but its answer was lost. Look at how things stand, and go on from there."
    )
    return refusal(409, "answer_lost", message, events=replay.events)
