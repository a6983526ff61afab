"""Every failure as a page, or under /api/ as JSON, that names the cause and the next step."""

import sys

from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string

from orchestration.queries import access, disk
from orchestration.rules.errors import BadInput, Forbidden, NotFound, Problem

HEADINGS = {403: "Not allowed", 404: "Not found", 429: "Too many attempts", 500: "Something went wrong"}


def explain(request: HttpRequest, problem: Problem, *, bare: bool = False) -> HttpResponse:
    """`bare` leaves out the navigation, for when the session or the database cannot be relied on."""
    if request.path.startswith("/api/"):
        return JsonResponse({"error": {"code": problem.code, "message": problem.message}}, status=problem.status)
    context = {"heading": HEADINGS.get(problem.status, "That did not work"), "message": problem.message}
    return HttpResponse(
        render_to_string("error.html", context, None if bare else request),
        status=problem.status,
        headers=problem.headers,
    )


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    return explain(request, BadInput(f"The request could not be read. {exception}"), bare=True)


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    if not request.path.startswith("/api/") and request.user.is_authenticated:
        request.actor = access.person(request.user)  # type: ignore[attr-defined]  # They keep their navigation.
    return explain(request, NotFound("There is nothing at this address. Check the link."))


def crashed(request: HttpRequest) -> HttpResponse:
    error = sys.exception()
    if disk.is_full(error):
        status, code, message = 507, "disk_full", "The server's disk is full. Free some room there, and try again."
    elif isinstance(error, OperationalError | InterfaceError):
        status, code, message = 503, "no_database", "The server's database does not answer. Try again in a moment."
    else:
        status, code, message = 500, "server_error", "Cyclegate could not finish this. The server's log says why."
    problem = Problem(message, code=code)
    problem.status = status
    return explain(request, problem, bare=True)


def csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponse:
    problem = Forbidden(f"The form has expired, or did not come from this site. Go back and reload. ({reason})")
    return explain(request, problem)
