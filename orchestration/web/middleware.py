import re
from collections.abc import Callable
from urllib.parse import unquote

from django.conf import settings
from django.core.exceptions import DisallowedHost
from django.http import HttpRequest, HttpResponse

from orchestration.rules.errors import BadInput, Problem
from orchestration.rules.limits import require_within

from .errors import explain

POLICY = (
    "default-src 'self'; img-src 'self'; object-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
)


def guard(get_response: Callable[[HttpRequest], HttpResponse]) -> Callable[[HttpRequest], HttpResponse]:
    """What holds for every request, static files included."""

    def middleware(request: HttpRequest) -> HttpResponse:
        try:
            _check(request)
        except Problem as problem:
            response = explain(request, problem, bare=True)
        else:
            response = get_response(request)
        response["Content-Security-Policy"] = POLICY
        response.headers.setdefault("Cache-Control", "no-store")
        return response

    return middleware


def _check(request: HttpRequest) -> None:
    try:
        request.get_host()
    except DisallowedHost:
        raise BadInput(
            f"Cyclegate does not answer to this host name. Use {settings.BASE_URL}, or set CYCLEGATE_BASE_URL."
        ) from None
    if "\0" in request.path + unquote(request.META.get("QUERY_STRING", "")):
        raise BadInput("The address holds a NUL character. Remove it.")
    size = request.headers.get("Content-Length", "")
    kind = "bundle" if request.path == "/api/v1/bundles" else "body"
    kind = "screenshot" if re.fullmatch(r"/api/v1/cycles/[^/]+/screens", request.path) else kind
    require_within(kind, int(size) if size.isdecimal() else 0)
