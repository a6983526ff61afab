"""Finding requests, and the order of the queue."""

from datetime import datetime
from typing import Any

from django.db.models import F, Min, Q, QuerySet, Window
from django.db.models.functions import Coalesce
from django.utils import timezone

from orchestration.formats.text import folded
from orchestration.models import Cycle, Decision, Request
from orchestration.models.prepared import prepared
from orchestration.rules import kinds

MOST_WORDS = 20

# Asked first, since PostgreSQL uses no index for an `or` with a subquery.
_cycles_called = prepared(lambda key: Cycle.objects.filter(key=key).values_list("pk", flat=True))


def search(
    found: QuerySet[Request], words: str = "", project: str = "", kind: str = "", cycle: str = "", assigned: str = ""
) -> QuerySet[Request]:
    """Each word must be in the request or in a decision on it. `assigned` is a username, or - for nobody."""
    wanted = {"project__slug": project, "kind": kind, "cycle__key": cycle}
    found = found.filter(**{lookup: value for lookup, value in wanted.items() if value})
    if assigned:
        found = found.filter(assigned_to=None) if assigned == "-" else found.filter(assigned_to__username=assigned)
    for word in words.split()[:MOST_WORDS]:
        found = found.filter(Q(search__contains=folded(word)) | Q(cycle__in=_cycles_called(word)))
    return found


def waiting(found: QuerySet[Request], *, snoozed: bool = False, now: datetime | None = None) -> QuerySet[Request]:
    later = Q(snoozed_until__gt=now or timezone.now())
    return found.filter(later if snoozed else ~later, state=Request.State.OPEN)


def in_rounds(found: QuerySet[Request]) -> QuerySet[Request]:
    """A round is a cycle's requests with those of its workstreams. The one that has waited longest comes first."""
    oldest = Window(Min("id"), partition_by=[F("project"), Coalesce("cycle__whole", "cycle")])
    return found.annotate(round=oldest).order_by("round", "id")


def history(found: QuerySet[Request], outcome: str = "") -> QuerySet[Request]:
    """The latest decision first."""
    found = found.filter(state=Request.State.DECIDED)
    return (found.filter(last_outcome=outcome) if outcome else found).order_by("-decided_with")


def with_people(found: QuerySet[Request]) -> QuerySet[Request]:
    return found.select_related("assigned_to", "first_approval__user").prefetch_related("askers")


@prepared
def _revoked(cycles: list[int], project: int, since: datetime) -> QuerySet[Decision, tuple[str, int, Any]]:
    ours = Q(request__cycle__in=cycles) | Q(request__cycle=None, request__project=project, request__kind=kinds.QUESTION)
    revoked = Decision.objects.filter(ours, outcome=Decision.Outcome.REVOKE, created_at__gt=since)
    return revoked.values_list("by", "request", "detail")


def revocations(cycle: Cycle) -> list[str]:
    """Answers that were taken back since the writer last submitted. The gate itself speaks for its own kinds."""
    since = cycle.submission.created_at if cycle.submission else cycle.opened_at
    return [
        f"{by} revoked the decision on request {number}. Do not build on it: `cyclegate wait --request {again}`."
        for by, number, detail in _revoked([cycle.pk, cycle.root.pk], cycle.project_id, since)
        if (again := detail.get("asked_again"))
    ]
