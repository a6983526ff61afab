"""Where a question stands that may have been put more than once under one key."""

from typing import NamedTuple

from django.db.models import QuerySet

from orchestration.models import Decision, Request


class Standing(NamedTuple):
    request: Request
    decision: Decision | None  # None once it is revoked

    @property
    def is_open(self) -> bool:
        return self.request.state == Request.State.OPEN


def by_key(requests: QuerySet[Request]) -> dict[str, Standing]:
    """The newest request under each key."""
    found = {}
    for request in requests.order_by("id").prefetch_related("decisions"):
        last = [None, *request.decisions.all()][-1]
        found[request.key] = Standing(request, last if last and last.outcome != Decision.Outcome.REVOKE else None)
    return found
