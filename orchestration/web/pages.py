"""What the pages share: who is asking, the frame around each, and live updates."""

from collections.abc import Callable
from functools import cache, partial, wraps
from typing import Any

from django.contrib.auth.decorators import login_required
from django.contrib.auth.models import User
from django.core.paginator import Page, Paginator
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.http import require_http_methods
from django_htmx.middleware import HtmxDetails

from orchestration.queries import access, disk, health, history, members, navigation
from orchestration.queries.paging import Shown, window
from orchestration.rules.boundary import ANYWHERE
from orchestration.rules.errors import BadInput, Problem
from orchestration.rules.roles import Actor

from .errors import explain

View = Callable[..., HttpResponse]
PAGE_SIZE = 50
# The part of the navigation that a module's pages belong to.
SECTIONS = {
    "screens_setup": "projects",
    "packages": "records",
    "briefs": "cycles",
    "runs": "cycles",
    "mailboxes": "inbox",
    "runner": "projects",
    "system": "projects",
    "workflows": "records",
    "designs": "records",
    "notifications": "accounts",
    "people": "accounts",
    "deciding": "queue",
    "members": "projects",
}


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


def frame(request: HttpRequest) -> dict[str, Any]:
    if not hasattr(request, "actor"):
        return {}
    module = request.resolver_match.func.__module__.rpartition(".")[2] if request.resolver_match else ""
    # An open page that looks again must not use up the notices that are meant for the next one.
    unseen = "Cyclegate-Live" in request.headers or "HX-Request" in request.headers
    return ({"messages": ()} if unseen else {}) | {
        "actor": request.actor,
        "section": SECTIONS.get(module, module),
        "waiting": cache(partial(navigation.waiting, request.actor)),
        "roster": cache(members.Roster),
        "has_records": partial(navigation.has_records, request.actor),
        "at_desk": cache(partial(navigation.at_desk, request.actor)),
        "in_inbox": cache(partial(navigation.in_inbox, request.actor)),
        "parts": health.parts,
        "disk_shortage": request.actor.is_admin and cache(disk.shortage),
        "anywhere": ANYWHERE,
    }


def paged(request: HttpRequest, rows: QuerySet[Any] | list[Any], size: int = PAGE_SIZE) -> Page[Any]:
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


@page("GET")
def live(request: Visit) -> HttpResponse:
    """Answers when there is a later event, so that an open page knows to look again."""
    response = JsonResponse({"event": request.event, "up": all(part.up for part in health.parts())})
    cycle = access.cycles(request.actor).select_related(None).filter(pk=number(request.GET.get("cycle"))).first()
    after, now_at = number(request.GET.get("after")), request.event
    if not request.actor.is_admin:
        now_at = history.head().number
        if not cycle and history.latest_for(request.actor) <= after:
            after = now_at  # Any event brings this view back, but only one of their own projects ends the wait.
    history.hold(response, cycle, after, number(request.GET.get("wait")), now_at)
    return response


def healthz(request: HttpRequest) -> HttpResponse:
    parts = {"web": True} | {part.key: part.up for part in health.parts()}
    return JsonResponse({"ok": all(parts.values()), "parts": parts}, status=200 if all(parts.values()) else 503)
