"""What an open page asks, to learn that it should look again."""

from django.http import HttpResponse, JsonResponse

from orchestration.queries import access, health, history

from .pages import Visit, number, page


@page("GET")
def wait(request: Visit) -> HttpResponse:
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
