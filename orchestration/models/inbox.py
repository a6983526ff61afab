from datetime import timedelta
from functools import cached_property

from django.db import models
from django.utils import timezone

from orchestration.formats.inbox import closing_record
from orchestration.git.inbox import Hub
from orchestration.git.source import Source

from .cycles import Cycle
from .projects import Project
from .requests import Request
from .sealed import unseal


class Correspondent(models.Model):
    name = models.CharField(max_length=100)
    repository = models.TextField(blank=True)
    sealed_credential = models.TextField(blank=True)

    class Meta:
        abstract = True

    @cached_property
    def source(self) -> Source:
        return Source(self.repository, unseal(self.sealed_credential, ""))


class Mailbox(Correspondent):
    """Its repository is the only one that it ever writes to. Without one, it sends nothing to peers."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="mailboxes")
    for_people = models.BooleanField(default=False)
    token_name = models.CharField(max_length=100, blank=True)  # Without it, the project's agents share the mailbox.
    sync_minutes = models.PositiveIntegerField(default=5)
    stale_hours = models.PositiveIntegerField(default=24)
    stale_told = models.BooleanField(default=False)
    loop_at = models.DateTimeField(null=True)  # during a loop: when a copy last came

    class Meta:
        ordering = ["project_id", "name"]
        constraints = [models.UniqueConstraint(fields=["project", "name"], name="one_mailbox_a_name")]

    def get_absolute_url(self) -> str:
        return f"/inbox/mailboxes/{self.pk}/"

    @property
    def stale_after(self) -> timedelta:
        return timedelta(hours=self.stale_hours)

    def hub(self, name: str) -> Hub:
        return Hub(self.project.hubs / f"{name}.git")


class Peer(Correspondent):
    mailbox = models.ForeignKey(Mailbox, models.CASCADE, related_name="peers")
    form = models.CharField(max_length=8)  # in which we write to it
    tips = models.JSONField(default=dict)  # the refs that have been read
    due_at = models.DateTimeField(default=timezone.now, db_index=True)
    asked = models.BooleanField(default=True)  # Someone waits to hear how the next sync ends.
    synced_at = models.DateTimeField(null=True)
    problem = models.TextField(blank=True)

    class Meta:
        ordering = ["name"]
        constraints = [models.UniqueConstraint(fields=["mailbox", "name"], name="one_peer_a_name")]


class Message(models.Model):
    class State(models.TextChoices):
        WAITING = "waiting"
        HELD = "held"
        DEFERRED = "deferred"
        ESCALATED = "escalated"
        STUCK = "stuck"  # dropped too often, so a person must look
        CLOSED = "closed"
        RECORDED = "recorded"  # a peer's earlier history, or its words to someone else

    mailbox = models.ForeignKey(Mailbox, models.CASCADE, related_name="messages")
    via = models.CharField(max_length=100)  # the peer or mailbox that it really came from, where a reply goes
    key = models.TextField()
    sender = models.TextField()  # as the message states it
    recipients = models.JSONField(default=list)
    for_us = models.BooleanField(default=True)
    subject = models.TextField()
    body = models.TextField()
    kind = models.CharField(max_length=40, blank=True)
    thread = models.TextField(blank=True)
    reply_to = models.TextField(blank=True)
    wants_reply = models.BooleanField(default=False)
    sent_at = models.DateTimeField()
    fingerprint = models.CharField(max_length=64)
    copies = models.PositiveIntegerField(default=1)
    copied_at = models.DateTimeField(null=True)

    state = models.CharField(max_length=16, choices=State)
    since = models.DateTimeField(default=timezone.now)  # when it came, came back or was closed
    note = models.TextField(blank=True)  # why it came back
    held_by = models.TextField(blank=True)
    drops = models.PositiveIntegerField(default=0)
    # When a lease ends or a deferral returns. The other triggers follow.
    until = models.DateTimeField(null=True)
    until_cycle = models.ForeignKey(Cycle, models.SET_NULL, null=True, related_name="+")
    until_request = models.ForeignKey(Request, models.SET_NULL, null=True, related_name="+")
    until_sync = models.BooleanField(default=False)

    class Meta:
        indexes = [
            models.Index(fields=["state", "mailbox", "sent_at"]),
            models.Index(fields=["mailbox", "fingerprint"]),
            models.Index(fields=["mailbox", "key"]),
        ]

    def get_absolute_url(self) -> str:
        return f"/inbox/{self.pk}/"


class Sighting(models.Model):
    """One version of a file or packet in a peer's repository, so that fetching it again is not a copy."""

    peer = models.ForeignKey(Peer, models.CASCADE, related_name="sightings")
    mark = models.CharField(max_length=64)
    place = models.TextField()
    key = models.CharField(max_length=200, blank=True)  # the id that it states
    message = models.ForeignKey(Message, models.CASCADE, null=True, related_name="sightings")
    problem = models.TextField(blank=True)  # why it was refused

    class Meta:
        constraints = [models.UniqueConstraint(fields=["peer", "mark"], name="one_sighting_a_version")]
        indexes = [models.Index(fields=["peer", "key"])]


class Closing(models.Model):
    """The record of one triage. A message that comes back gets another."""

    message = models.ForeignKey(Message, models.CASCADE, related_name="closings")
    verb = models.CharField(max_length=8)
    rationale = models.TextField()
    skill = models.TextField(blank=True)
    next_step = models.TextField(blank=True)
    reply = models.TextField(blank=True)
    blocker = models.TextField(blank=True)
    until = models.TextField(blank=True)
    to = models.TextField(blank=True)
    context = models.TextField(blank=True)
    note = models.TextField(blank=True)
    ground = models.CharField(max_length=16, blank=True)
    request = models.ForeignKey(Request, models.SET_NULL, null=True, related_name="closings")
    leak = models.BooleanField(default=False)  # The operator sent it back as in scope.
    by = models.TextField()
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["id"]
        constraints = [models.CheckConstraint(condition=~models.Q(rationale=""), name="a_closing_has_a_rationale")]

    @property
    def record(self) -> str:
        return closing_record(self.verb, self.rationale, self.skill, self.next_step)


class Letter(models.Model):
    """A message that a mailbox sent. One for a peer waits here until it is in the mailbox's own repository."""

    mailbox = models.ForeignKey(Mailbox, models.CASCADE, related_name="letters")
    answers = models.ForeignKey(Message, models.SET_NULL, null=True, related_name="letters")
    to = models.CharField(max_length=100)
    form = models.CharField(max_length=8, blank=True)  # empty for a mailbox of the same project
    key = models.TextField()
    subject = models.TextField()
    body = models.TextField()
    thread = models.TextField(blank=True)
    reply_to = models.TextField(blank=True)
    by = models.TextField()
    created_at = models.DateTimeField(default=timezone.now)
    due_at = models.DateTimeField(null=True, db_index=True)
    sent_at = models.DateTimeField(null=True)
    ref = models.TextField(blank=True)
    attempts = models.PositiveIntegerField(default=0)
    problem = models.TextField(blank=True)

    class Meta:
        ordering = ["id"]
