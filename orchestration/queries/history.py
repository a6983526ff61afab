"""Reading the event history, and checking that it is whole."""

from django.db.models import OuterRef, Q, QuerySet, Subquery
from django.http import HttpResponse

from orchestration.models import ChainHead, Cycle, Decision, Event, Project, Request
from orchestration.models.prepared import prepared
from orchestration.queries import access
from orchestration.rules.roles import Actor

WAIT_HEADER = "X-Cyclegate-Wait"
LONGEST_WAIT = 50  # seconds; proxies and agent clients commonly give up at 60


_head = prepared(lambda: ChainHead.objects.all())
_events = prepared(lambda condition: Event.objects.filter(condition))


def head() -> ChainHead:
    return _head.first() or ChainHead()


@prepared
def _latest(projects: Q) -> QuerySet[Project, int | None]:
    last = Event.objects.filter(project_id=OuterRef("pk")).order_by("-number").values("number")[:1]
    return Project.objects.filter(projects).order_by().values_list(Subquery(last), flat=True)


def latest_for(actor: Actor) -> int:
    """The number of the last event that a person may know of."""
    return head().number if actor.is_admin else max(filter(None, _latest(access.reach(actor, "pk"))), default=0)


def first_break(after: int = 0, most: int | None = None) -> str:
    """Walk the whole chain, or at `most` so many events `after` one, and say where it breaks."""
    end, number = head(), after
    last = min(end.number, after + most) if most else end.number
    previous = Event.objects.filter(number=after).values_list("hash", flat=True).first() or ""
    for event in Event.objects.filter(number__gt=after, number__lte=last).iterator(chunk_size=2_000):
        number += 1
        if event.number != number:
            return f"event {number} is missing from the history"
        if event.previous != previous or event.hash != event.computed_hash():
            return _altered(event)
        previous = event.hash
    whole = number == last and (last < end.number or previous == end.hash)
    return "" if whole else f"the history after event {number} is missing"


@prepared
def _decided(cycle: int) -> QuerySet[Decision, tuple[int, int, str]]:
    return Decision.objects.filter(request__cycle=cycle).values_list("request", "event", "outcome")


def break_in(cycle: Cycle) -> str:
    """The quick check, for one cycle: its own events are unaltered, and each decision has its event."""
    # Decisions first: one that is made meanwhile then has its event in the second read.
    decided = _decided(cycle.pk)
    events = {event.number: event for event in _events(Q(cycle_id=cycle.pk))}
    for event in events.values():
        if event.hash != event.computed_hash():
            return _altered(event)
    for request, number, outcome in decided:
        said = events[number].data if number in events else {}
        if (said.get("request"), said.get("outcome")) != (request, outcome):
            return f"the decision on request {request} is not in the history"
    return ""


def _altered(event: Event) -> str:
    return f"event {event.number} was altered after it was written"


def hold(response: HttpResponse, about: Cycle | Project | None, after: int, seconds: float, now_at: int) -> None:
    """Ask for the answer to be held back, unless there has been an event since `after`.

    `now_at` is the head's number from before the caller read its answer, so that nothing in between is missed.
    """
    events, topic = Q(), "all"
    if isinstance(about, Cycle):
        events, topic = Q(cycle_id=about.pk), f"cycle:{about.pk}"
    elif about:
        events, topic = Q(project_id=about.pk), f"project:{about.pk}"
    if seconds > 0 and not _events.exists(events & Q(number__gt=after)):
        response[WAIT_HEADER] = f"{topic} {now_at} {min(seconds, LONGEST_WAIT)}"


def hold_for(response: HttpResponse, request: Request, after: int, seconds: float, token: int | None) -> None:
    """The same, until an event names this request. While `token` is live, the decision's own event can answer."""
    if seconds > 0:
        response[WAIT_HEADER] = f"request:{request.pk} {after} {min(seconds, LONGEST_WAIT)} {token or ''}".strip()
