"""The state of the server: for people under Settings, for Prometheus, and for a health check."""

from django.conf import settings
from django.contrib import messages
from django.db import connection
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.utils.crypto import constant_time_compare
from django.views.decorators.http import require_safe

from orchestration.actions import turns
from orchestration.formats.metrics import CONTENT_TYPE, exposition
from orchestration.queries import access, health, history
from orchestration.queries.notifications import outbox
from orchestration.queries.system import metrics as families
from orchestration.queries.system import overview
from orchestration.rules.errors import Problem

from .pages import Visit, number, page


@page("GET")
def general(request: Visit) -> HttpResponse:
    context = {
        "projects": access.projects(request.actor),
        "failing": outbox(request.actor, "failing").count(),
        "head": history.head(),
        "sends_mail": settings.SENDS_MAIL,
        "database": connection.display_name,
        "broker": "Redis" if settings.REDIS_URL else "embedded",
        "home": settings.HOME,
    }
    return render(request, "settings/general.html", context)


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


def healthz(request: HttpRequest) -> HttpResponse:
    parts = {"web": True} | {part.key: part.up for part in health.parts()}
    return JsonResponse({"ok": all(parts.values()), "parts": parts}, status=200 if all(parts.values()) else 503)
