"""What the navigation shows a person. Every page asks."""

from datetime import datetime
from functools import reduce
from operator import or_

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from orchestration.models import (
    Cycle,
    Design,
    Mailbox,
    Message,
    Project,
    RecordedCycle,
    RecordedDemand,
    Request,
    Workflow,
)
from orchestration.models.prepared import prepared
from orchestration.rules.roles import Actor

from . import requests
from .access import reach
from .inbox import UNTRIAGED

_at_desk = prepared(lambda within: Cycle.objects.filter(within, stage="planning", at_desk=True))


@prepared
def _in_inbox(within: Q) -> QuerySet[Message]:
    theirs = Q(mailbox__for_people=True, state__in=UNTRIAGED) | Q(state=Message.State.STUCK)
    return Message.objects.filter(theirs, mailbox__in=Mailbox.objects.filter(within))


@prepared
def _waiting(within: Q, snoozed: bool, now: datetime) -> QuerySet[Request]:
    return requests.waiting(Request.objects.filter(within), snoozed=snoozed, now=now)


@prepared
def _with_records(within: Q) -> QuerySet[Project]:
    models = (RecordedCycle, RecordedDemand, Workflow, Design)
    kinds = (Exists(model.objects.filter(project=OuterRef("pk"))) for model in models)
    return Project.objects.filter(within, reduce(or_, kinds, Q(record_index__step__gt="")))


def waiting(person: Actor, *, snoozed: bool = False) -> int:
    return _waiting.count(reach(person, "project"), snoozed, timezone.now())


def at_desk(person: Actor) -> int:
    return _at_desk.count(reach(person, "project"))


def in_inbox(person: Actor) -> int:
    return _in_inbox.count(reach(person, "project"))


def has_records(person: Actor) -> bool:
    """Whether the Records pages have, or are about to have, anything on them."""
    return _with_records.exists(reach(person, "pk"))
