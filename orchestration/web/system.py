"""The System page, Prometheus's metrics, and the timing of every request."""

import logging
import time
from collections.abc import Callable

from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.crypto import constant_time_compare
from django.views.decorators.http import require_safe

from orchestration.actions import system, turns
from orchestration.formats.metrics import CONTENT_TYPE, exposition
from orchestration.queries import access
from orchestration.queries.system import metrics as families
from orchestration.queries.system import overview
from orchestration.rules.errors import Problem
from orchestration.rules.roles import Actor

from .pages import Visit, number, page

log = logging.getLogger(__name__)


@page("GET", "POST")
def show(request: Visit) -> HttpResponse:
    request.actor.require_admin("see the system")
    refusal = None
    if request.method == "POST":
        project, typed = access.project(request.actor, request.POST.get("project", "")), request.POST.get("most", "")
        try:
            turns.set_limit(request.actor, project, number(typed.strip()) if typed.strip() else None)
            messages.success(request, f"Saved the limit of {project.slug}.")
            return redirect("system")
        except Problem as problem:
            refusal = problem
    context = overview() | {
        "refusal": refusal,
        "default_limit": settings.CHECKS_PER_PROJECT,
        "metrics_token": bool(settings.METRICS_TOKEN),
        "log_format": settings.LOG_FORMAT,
    }
    return render(request, "settings/system.html", context, status=422 if refusal else 200)


def _may_scrape(request: HttpRequest) -> bool:
    if given := request.headers.get("Authorization"):
        scheme, _, token = given.partition(" ")
        return scheme.lower() == "bearer" and bool(token) and constant_time_compare(token, settings.METRICS_TOKEN)
    return request.user.is_authenticated and access.person(request.user).is_admin


@require_safe
def metrics(request: HttpRequest) -> HttpResponse:
    if not _may_scrape(request):
        advice = "Send CYCLEGATE_METRICS_TOKEN as `Authorization: Bearer`, or sign in as an administrator.\n"
        return HttpResponse(advice, "text/plain", status=401, headers={"WWW-Authenticate": "Bearer"})
    return HttpResponse(exposition(families()), CONTENT_TYPE)


def timing(get_response: Callable[[HttpRequest], HttpResponse]) -> Callable[[HttpRequest], HttpResponse]:
    def middleware(request: HttpRequest) -> HttpResponse:
        started = time.monotonic()
        response = get_response(request)
        seconds, status = time.monotonic() - started, response.status_code
        # The route, and never the path or the query: an address can hold a secret.
        route = f"/{request.resolver_match.route}" if request.resolver_match else ""
        if route not in ("/healthz", "/metrics", "/live/"):
            kind = "api" if route.startswith("/api/") else "page" if route else "other"
            system.timed("http", seconds, kind=kind, status=f"{status // 100}xx")
            actor = getattr(request, "actor", None) or getattr(request, "auth", None)
            fields = {"method": request.method, "route": route, "status": status, "ms": round(seconds * 1000, 1)}
            log.info("request", extra={"fields": fields | {"actor": actor.name if isinstance(actor, Actor) else None}})
        return response

    return middleware
