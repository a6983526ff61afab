"""What people need to hear of, how they want to hear it, and the outbox. None of it is history."""

import uuid
from datetime import datetime

from django.contrib.auth.models import User
from django.db import models
from django.utils import timezone

from orchestration.rules import pacing

from .cycles import Cycle
from .projects import Project


class Notice(models.Model):
    """Something that needs a person. It is all that the transaction which found it out has to write."""

    class Kind(models.TextChoices):
        REQUEST = "request.waiting"
        STUCK = "cycle.stuck"
        NOT_LANDED = "landing.stopped"
        ALERT = "alert.raised"

    kind = models.CharField(max_length=16, choices=Kind)
    project = models.ForeignKey(Project, models.CASCADE, related_name="+")
    cycle = models.ForeignKey(Cycle, models.CASCADE, null=True, related_name="+")
    key = models.CharField(max_length=80)  # Notices of one project with the same key are about the same thing.
    # An alert's own words. The other kinds are described as they stand when they are sent.
    need = models.TextField(blank=True)
    text = models.TextField(blank=True)
    path = models.TextField(blank=True)
    spread = models.BooleanField(default=False)  # It is in the outbox for all who hear of it.
    over = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["id"]
        indexes = [
            models.Index(fields=["id"], condition=models.Q(spread=False), name="notices_to_spread"),
            models.Index(fields=["key"], condition=models.Q(over=False), name="notices_that_stand"),
        ]


class Preferences(models.Model):
    user = models.OneToOneField(User, models.CASCADE, primary_key=True, related_name="preferences")
    mail = models.BooleanField(default=True)
    # What is left out, so that a new kind or project is heard of until someone says otherwise.
    muted_topics = models.JSONField(default=list)
    muted_projects = models.JSONField(default=list)
    gap_minutes = models.PositiveSmallIntegerField(default=5)
    remind_hours = models.PositiveSmallIntegerField(default=24)  # 0 for never
    time_zone = models.CharField(max_length=64, default="UTC")
    quiet_from = models.TimeField(null=True)
    quiet_until = models.TimeField(null=True)
    quiet_weekends = models.BooleanField(default=False)
    reminded_at = models.DateTimeField(null=True)

    @classmethod
    def of(cls, user: User) -> "Preferences":
        return getattr(user, "preferences", None) or cls(user_id=user.pk)

    def after_quiet(self, moment: datetime) -> datetime:
        return pacing.after_quiet(moment, self.time_zone, self.quiet_from, self.quiet_until, self.quiet_weekends)


class Webhook(models.Model):
    class Style(models.TextChoices):
        SLACK = "slack", "Slack-compatible"
        SIGNED = "signed", "Signed JSON"

    style = models.CharField(max_length=8, choices=Style)
    name = models.CharField(max_length=100)
    project = models.ForeignKey(Project, models.CASCADE, null=True, related_name="+")  # None for every project
    host = models.TextField()  # The rest of the address is a secret: with Slack, it is the only one.
    sealed_url = models.TextField()
    sealed_secret = models.TextField(blank=True)
    gone = models.BooleanField(default=False)  # It answered 410.

    class Meta:
        ordering = ["id"]

    @property
    def gathers(self) -> bool:
        """People read a channel, so it gets digests. A program gets one call for each notice."""
        return self.style == self.Style.SLACK


class Notification(models.Model):
    """The outbox: one mail to one person, or one call to a webhook. It is worded when it is sent."""

    class State(models.TextChoices):
        QUEUED = "queued"
        SENT = "sent"
        KEPT = "kept"  # There is no mail server, or no address.
        FAILED = "failed"

    class Purpose(models.TextChoices):
        NEWS = "news"
        REMINDER = "reminder"
        TEST = "test"
        LETTER = "letter"  # an invitation, or a link to reset a password

    uid = models.UUIDField(default=uuid.uuid4)
    user = models.ForeignKey(User, models.CASCADE, null=True, related_name="+")
    webhook = models.ForeignKey(Webhook, models.CASCADE, null=True, related_name="notifications")
    address = models.EmailField(blank=True)  # for a letter
    channel = models.CharField(max_length=260)  # one name for any of the three
    purpose = models.CharField(max_length=8, choices=Purpose, default=Purpose.NEWS)
    notices = models.ManyToManyField(Notice, related_name="+")
    state = models.CharField(max_length=8, choices=State, default=State.QUEUED)
    due_at = models.DateTimeField(default=timezone.now)
    lease_until = models.DateTimeField(null=True)
    attempts = models.PositiveIntegerField(default=0)  # It also names the lease: each claim adds one.
    problem = models.TextField(blank=True)
    # As it was last worded, to be read under Settings.
    subject = models.TextField(blank=True)
    text = models.TextField(blank=True)
    sealed_letter = models.TextField(blank=True)  # Its link opens an account, so it is never shown or kept.
    created_at = models.DateTimeField(default=timezone.now)
    sent_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["id"]
        indexes = [models.Index(fields=["state", "due_at"]), models.Index(fields=["channel", "sent_at"])]

    @property
    def recipient(self) -> str:
        if self.webhook:
            return f"{self.webhook.name} ({self.webhook.host})"
        return (self.user.email or self.user.username) if self.user else self.address

    @property
    def standing(self) -> str:
        return ("retrying" if self.problem else "waiting") if self.state == self.State.QUEUED else self.state
