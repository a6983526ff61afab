"""What the views share: who is asking, and reading and answering a request."""

from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any

from django.contrib.auth.decorators import login_required
from django.contrib.auth.models import User
from django.core.paginator import Page, Paginator
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.utils.http import content_disposition_header
from django.views.decorators.http import require_http_methods
from django_htmx.middleware import HtmxDetails

from orchestration.queries import access, history
from orchestration.queries.paging import Shown, window
from orchestration.rules.errors import BadInput, Problem
from orchestration.rules.roles import Actor

from .errors import explain

View = Callable[..., HttpResponse]
PAGE_SIZE = 50


class Visit(HttpRequest):
    user: User
    actor: Actor
    event: int
    htmx: HtmxDetails


def page(*methods: str) -> Callable[[View], View]:
    """A view for someone who is signed in. It changes nothing on GET."""

    def decorate(view: View) -> View:
        @wraps(view)
        def wrapper(request: Visit, *args: Any, **kwargs: Any) -> HttpResponse:
            try:
                request.actor = access.person(request.user)
                if any("\0" in value for _, values in request.POST.lists() for value in values):
                    raise BadInput("The form holds a NUL character. Go back, and remove it.")
                # Before the view reads, so that the page misses nothing.
                request.event = history.latest_for(request.actor)
                return view(request, *args, **kwargs)
            except Problem as problem:
                return explain(request, problem)

        allowed = [*methods, *(["HEAD"] if "GET" in methods else [])]
        return login_required(require_http_methods(allowed)(wrapper))

    return decorate


def paged(request: HttpRequest, rows: QuerySet[Any] | Sequence[Any], size: int = PAGE_SIZE) -> Page[Any]:
    return Paginator(rows, size).get_page(request.GET.get("page"))


def long_paged(request: HttpRequest, found: QuerySet[Any], shown: Shown, size: int = PAGE_SIZE) -> Page[Any]:
    """The same for a list that grows with the history. `window` says what the two are."""
    place = number(request.GET.get("page")) or 1
    rows, total = window(found, shown, (place - 1) * size, size)
    pages = Paginator(range(total), size)
    if place > pages.num_pages:
        place = pages.num_pages
        rows, _ = window(found, shown, (place - 1) * size, size)
    return Page(rows, place, pages)


def number(text: str | None) -> int:
    return int(text) if text and text.isascii() and text.isdecimal() and len(text) < 19 else 0


def download(content: str | bytes, name: str, content_type: str = "application/octet-stream") -> HttpResponse:
    headers = {"Content-Disposition": content_disposition_header(True, name) or ""}
    return HttpResponse(content, content_type=content_type, headers=headers)


def no_such_button() -> BadInput:
    return BadInput("Nothing was done. Use one of the buttons.")
