"""Every request is timed for the metrics, and logged."""

import logging
import time
from collections.abc import Callable

from django.http import HttpRequest, HttpResponse

from orchestration.actions import system
from orchestration.rules.roles import Actor

log = logging.getLogger(__name__)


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
