"""The outbox. Notices are spread to those who hear of them, gather there, and leave under a lease."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from django.conf import settings
from django.contrib.auth.models import User
from django.db.models import Q, QuerySet
from django.utils import timezone

from orchestration.formats.notifications import Item
from orchestration.models import Notice, Notification, Preferences, Webhook
from orchestration.models.sealed import seal
from orchestration.queries.notifications import audience, is_answered, standing
from orchestration.rules import pacing
from orchestration.rules.words import one_line

from .base import enqueue, writing

LEASE = timedelta(seconds=60)
RETENTION = timedelta(days=30)
SPREAD_AT_ONCE = 200
PACED = (Notification.Purpose.NEWS, Notification.Purpose.REMINDER)


class Undelivered(Exception):
    """`final` when the same attempt cannot work later; `gone` when the receiver asked never to be called again."""

    def __init__(self, message: str, *, final: bool = False, gone: bool = False, pause: float = 0):
        super().__init__(message)
        self.final, self.gone, self.pause = final or gone, gone, pause


def channel(to: User | Webhook) -> str:
    return f"{'user' if isinstance(to, User) else 'webhook'}:{to.pk}"


def add(to: User | Webhook, purpose: str = Notification.Purpose.NEWS) -> Notification:
    user, webhook = (to, None) if isinstance(to, User) else (None, to)
    return Notification.objects.create(user=user, webhook=webhook, channel=channel(to), purpose=purpose)


def letter(address: str, subject: str, text: str, label: str, link: str) -> None:
    """A mail with a secret link. No preference holds it back."""
    if settings.SENDS_MAIL:
        sealed = seal({"text": text, "label": label, "link": link})
        purpose = Notification.Purpose.LETTER
        Notification.objects.create(
            address=address, channel=address, purpose=purpose, subject=subject, sealed_letter=sealed
        )
        enqueue("notify")


def queued() -> QuerySet[Notification]:
    return Notification.objects.filter(state=Notification.State.QUEUED)


def _due() -> QuerySet[Notification]:
    """One at a time for each receiver, so that a slow one cannot take every worker."""
    now = timezone.now()
    return queued().filter(due_at__lte=now).exclude(channel__in=queued().filter(lease_until__gt=now).values("channel"))


def has_work() -> bool:
    return Notice.objects.filter(spread=False).exists() or _due().exists()


def spread() -> None:
    while Notice.objects.filter(spread=False).exists():
        with writing():
            numbers = list(Notice.objects.filter(spread=False).values_list("pk", flat=True)[:SPREAD_AT_ONCE])
            fresh = Notice.objects.filter(pk__in=numbers)
            items = standing(fresh.filter(project__is_demo=False))
            for user, heard in audience(items).items():
                if Preferences.of(user).mail:
                    _gather(user, heard)
            for webhook in Webhook.objects.filter(gone=False):
                heard = [item for item in items if webhook.project_id in (None, item.project_id)]
                if not webhook.gathers:
                    for item in heard:
                        add(webhook).notices.add(item.notice)
                elif heard:
                    _gather(webhook, heard)
            fresh.update(spread=True)


def _gather(to: User | Webhook, items: Sequence[Item]) -> Notification:
    """They join whatever has not left yet, and that is how a burst becomes a digest."""
    waiting = queued().filter(channel=channel(to), purpose__in=PACED, lease_until=None).first() or add(to)
    waiting.notices.add(*(item.notice for item in items))
    if waiting.user_id and not waiting.problem and waiting.due_at > (now := timezone.now()):
        Notification.objects.filter(pk=waiting.pk).update(due_at=now)  # The last mail may have been answered by now.
    return waiting


def remind() -> None:
    """One mail with all that still blocks, once the oldest of it has waited for as long as the person chose."""
    now = timezone.now()
    blocking = Notice.objects.filter(spread=True, project__is_demo=False).exclude(kind=Notice.Kind.ALERT)
    for user, items in audience(standing(blocking)).items():
        wishes = Preferences.of(user)
        oldest = min(item.since for item in items)
        due = max(oldest, wishes.reminded_at or oldest) + timedelta(hours=wishes.remind_hours)
        if not (wishes.mail and wishes.remind_hours) or due > now:
            continue
        with writing():
            Preferences.objects.get_or_create(user=user)
            if Preferences.objects.filter(user=user, reminded_at=wishes.reminded_at).update(reminded_at=now):
                Notification.objects.filter(pk=_gather(user, items).pk).update(purpose=Notification.Purpose.REMINDER)
                enqueue("notify")


def claim() -> Notification | None:
    while _due().exists():
        with writing():
            now = timezone.now()
            row = _due().select_related("user__preferences", "webhook").order_by("due_at", "id").first()
            if row is None:
                break
            row.due_at = _earliest(row, now)
            if row.due_at <= now:
                row.attempts, row.lease_until = row.attempts + 1, now + LEASE
            row.save()
        if row.due_at <= now:
            return row
    return None


def _earliest(row: Notification, now: datetime) -> datetime:
    """A mail waits out the gap after the last one, so a shorter burst makes two at most, unless that was answered."""
    if row.purpose not in PACED or (row.webhook and not row.webhook.gathers):
        return now
    wishes = Preferences.of(row.user) if row.user else None
    gap = timedelta(minutes=wishes.gap_minutes) if wishes else pacing.CHANNEL_GAP
    recent = Notification.objects.filter(channel=row.channel, purpose__in=PACED, sent_at__gt=now - gap)
    last = recent.order_by("sent_at").last()
    moment = last.sent_at + gap if last and last.sent_at and not (wishes and is_answered(last)) else now
    return wishes.after_quiet(moment) if wishes else moment


def _held(row: Notification) -> QuerySet[Notification]:
    return queued().filter(pk=row.pk, attempts=row.attempts).exclude(lease_until=None)


def renew(row: Notification) -> None:
    _held(row).update(lease_until=timezone.now() + LEASE)


def drop(row: Notification) -> None:
    """It has nothing left to say."""
    with writing():
        _held(row).delete()


def finish(row: Notification, state: str) -> None:
    words = {"subject": row.subject, "text": row.text, "problem": "", "sealed_letter": ""}
    _held(row).update(state=state, lease_until=None, sent_at=timezone.now(), **words)


def fail(row: Notification, error: Undelivered) -> None:
    now = timezone.now()
    again = now + pacing.retry_wait(row.attempts, error.pause)
    tired = row.user is None and now - row.created_at > pacing.PATIENCE
    # Someone is waiting for a test's result, and has no use for it later.
    final = error.final or tired or row.purpose == Notification.Purpose.TEST
    state = Notification.State.FAILED if final else Notification.State.QUEUED
    words = {"subject": row.subject, "text": row.text, "problem": one_line(str(error).replace("\0", ""), 300)}
    with writing():
        if not _held(row).update(state=state, lease_until=None, due_at=again, **words):
            return
        others = queued().filter(channel=row.channel, purpose__in=PACED)
        if error.gone:
            Webhook.objects.filter(pk=row.webhook_id or 0).update(gone=True)
            others.update(state=Notification.State.FAILED, problem=words["problem"])
        elif not final:
            others.filter(due_at__lt=again).update(due_at=again)


def tidy() -> None:
    """Closes the notices that no longer stand, so that reminders read only the rest, and forgets old rows."""
    settled = Notice.objects.filter(over=False).exclude(kind=Notice.Kind.ALERT)
    unsent = queued().exclude(notices=None).values("notices")
    long_ago = timezone.now() - RETENTION
    with writing():
        stand = [item.notice for item in standing(settled, snoozed=True)]
        settled.filter(spread=True).exclude(Q(pk__in=stand) | Q(pk__in=unsent)).update(over=True)
        Notification.objects.filter(created_at__lt=long_ago).exclude(state=Notification.State.QUEUED).delete()
        Notice.objects.filter(over=True, created_at__lt=long_ago).delete()
