"""What still waits for a person, and who hears of it."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

from django.conf import settings
from django.contrib.auth.models import User
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone
from django.utils.crypto import constant_time_compare, salted_hmac

from orchestration.formats.notifications import Item
from orchestration.models import Approval, Decision, Notice, Notification, Preferences, Project, Request, Webhook
from orchestration.queries import members
from orchestration.rules.errors import NotFound
from orchestration.rules.kinds import KINDS
from orchestration.rules.roles import Actor
from orchestration.rules.verdict import CLOSED

from .cycles import is_stuck

NEEDS = {Notice.Kind.STUCK.value: "unblock a cycle", Notice.Kind.NOT_LANDED.value: "clear the way for a landing"}
MOST_TEXT = 4_000


def topics() -> dict[str, str]:
    """What a person can choose to hear of."""
    return {name: kind.need for name, kind in KINDS.items()} | NEEDS | {Notice.Kind.ALERT.value: "look into an alert"}


def standing(notices: QuerySet[Notice], *, snoozed: bool = False) -> list[Item]:
    """Leaves out what was decided, withdrawn or mended meanwhile. A reworded request stands in for the one before."""
    rows = notices.filter(over=False).select_related("project", "cycle").order_by("id")
    newest = {(notice.project_id, notice.key): notice for notice in rows}
    waiting = Request.objects.filter(state=Request.State.OPEN, key__in=notices.values("key"))
    if not snoozed:
        waiting = waiting.exclude(snoozed_until__gt=timezone.now())
    asked = {(request.project_id, request.key): request for request in waiting.select_related("assigned_to")}
    return [item for key, notice in newest.items() if (item := _item(notice, asked.get(key)))]


def _item(notice: Notice, request: Request | None) -> Item | None:
    cycle, kind = notice.cycle, notice.kind
    own: dict[str, Any] = {"topic": kind}
    if kind == Notice.Kind.ALERT:
        need, text, path = notice.need, notice.text, notice.path
    elif kind == Notice.Kind.REQUEST and request:
        need, path = request.about.need, request.get_absolute_url()
        text = f"{request.axis}: {request.text}" if request.axis else request.text
        own = {
            "topic": request.kind,
            "request": request.pk,
            "options": [option[:200] for option in request.options],
            "assignee": request.assigned_to.username if request.assigned_to else "",
        }
    elif kind == Notice.Kind.STUCK and cycle and is_stuck(cycle):
        need, text, path = NEEDS[kind], f"{cycle.title}: {cycle.next_action}", cycle.get_absolute_url()
    elif kind == Notice.Kind.NOT_LANDED and cycle and cycle.land_problem and cycle.stage not in CLOSED:
        need, text, path = NEEDS[kind], f"{cycle.title}: {cycle.land_problem}", cycle.get_absolute_url()
    else:
        return None
    if cycle:
        own |= {"cycle": cycle.key, "cycle_id": cycle.pk, "cycle_title": cycle.title}
    return Item(
        notice=notice.pk,
        event=kind,
        need=need,
        text=text if len(text) <= MOST_TEXT else f"{text[:MOST_TEXT]}…",
        link=settings.BASE_URL + path,
        since=notice.created_at,
        project=notice.project.slug,
        project_id=notice.project_id,
        **own,
    )


def audience(items: Sequence[Item]) -> dict[User, list[Item]]:
    """Who hears of what, by mail or in a browser. It is asked again at the moment of sending.

    Of a project's administrators and members, those who can act; and of them the assignee alone, if there is one.
    """
    roster = members.Roster(members.people().select_related("preferences"))
    projects = Project.objects.in_bulk({item.project_id for item in items})
    approved = set(Approval.objects.filter(request__state=Request.State.OPEN).values_list("request", "user"))

    @cache
    def able(project: int, topic: str) -> list[User]:
        # When the last who could has left, the administrators must hear of it.
        found = roster.deciders(project, projects[project].rule_for(topic))
        return found or [user for user in roster.roles_in(project) if user.is_superuser]

    def hearers(item: Item) -> Iterator[User]:
        awaited = [user for user in able(item.project_id, item.topic) if (item.request, user.pk) not in approved]
        for user in [user for user in awaited if user.username == item.assignee] or awaited:
            wishes = Preferences.of(user)
            if item.topic not in wishes.muted_topics and item.project_id not in wishes.muted_projects:
                yield user

    heard: dict[User, list[Item]] = {}
    for item in items:
        for user in hearers(item):
            heard.setdefault(user, []).append(item)
    return heard


def is_answered(mail: Notification) -> bool:
    """None of its requests is open, and a person decided one since. Withdrawing and asking anew earns no mail."""
    told = Exists(mail.notices.filter(project=OuterRef("project"), key=OuterRef("key")))
    asked = Request.objects.filter(told, key__in=mail.notices.values("key"), created_at__lte=mail.sent_at)
    if asked.filter(state=Request.State.OPEN).exists():
        return False
    return Decision.objects.filter(request__in=asked, created_at__gte=mail.sent_at).exists()


def for_browser(user: User, after: int | None) -> tuple[int, list[Item]]:
    """What is new since the notice `after`, and the notice to ask from next time. Quiet hours hold it back."""
    now = timezone.now()
    theirs = Notice.objects.all() if user.is_superuser else Notice.objects.filter(project__members__user=user)
    latest = theirs.values_list("pk", flat=True).last() or 0
    if after is None or after >= latest:
        return latest, []
    if Preferences.of(user).after_quiet(now) > now:
        return after, []
    return latest, audience(standing(theirs.filter(pk__gt=after, pk__lte=latest))).get(user, [])


def outbox(actor: Actor, state: str = "", words: str = "") -> QuerySet[Notification]:
    """A person's own mail. An administrator also sees the others', and the webhooks."""
    actor.require_session("read the notifications")
    found = Notification.objects.select_related("user", "webhook").order_by("-id")
    if not actor.is_admin:
        found = found.filter(user=actor.user_id or 0)
    if state == "failing":
        found = found.filter(state__in=(Notification.State.QUEUED, Notification.State.FAILED)).exclude(problem="")
    elif state:
        found = found.filter(state=state)
    return found.filter(Q(subject__icontains=words) | Q(text__icontains=words)) if words else found


def unsubscribe_code(user: User) -> str:
    """It can stop this person's mail and do nothing else, and only while they have this address."""
    signature = salted_hmac("cyclegate.unsubscribe", f"{user.pk} {user.email}", algorithm="sha256").hexdigest()
    return f"{user.pk}-{signature[:32]}"


def unsubscriber(code: str) -> User:
    parts = re.fullmatch(r"([0-9]{1,9})-\w+", code)
    user = User.objects.filter(pk=parts[1]).first() if parts else None
    if user is None or not constant_time_compare(code, unsubscribe_code(user)):
        raise NotFound("This link is incomplete, or was sent to an earlier address. Sign in, and open Settings.")
    return user


def webhooks(actor: Actor) -> QuerySet[Webhook]:
    actor.require_admin("see or change webhooks")
    return Webhook.objects.select_related("project")
