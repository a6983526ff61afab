from collections import Counter
from typing import Any

from django.contrib.auth.models import User
from django.db import models
from django.utils import timezone

from orchestration.rules.approvals import Rule
from orchestration.rules.kinds import COMMITS, ESCALATION, KINDS, QUESTION, Kind, verb

from .cycles import Cycle, Revision, Submission
from .projects import Project, Token
from .runs import Run
from .searchable import Searchable, SearchIndex, TrigramIndex


class Request(models.Model):
    """A question for a person about one exact subject. A changed subject is a new request."""

    class State(models.TextChoices):
        OPEN = "open"
        DECIDED = "decided"
        WITHDRAWN = "withdrawn"

    project = models.ForeignKey(Project, models.CASCADE, related_name="requests", db_index=False)
    cycle = models.ForeignKey(Cycle, models.CASCADE, null=True, related_name="requests", db_index=False)
    kind = models.CharField(max_length=16)  # one of rules.kinds.KINDS
    key = models.CharField(max_length=80)  # At most one request is open for a key.
    subject = models.CharField(max_length=64)
    state = models.CharField(max_length=16, choices=State, default=State.OPEN)
    text = models.TextField()
    options = models.JSONField(default=list)
    axis = models.CharField(max_length=40, blank=True)
    affects = models.TextField(blank=True)
    revision = models.ForeignKey(Revision, models.CASCADE, null=True, related_name="+")
    inspection = models.ForeignKey(Run, models.CASCADE, null=True, related_name="+")
    # Ids of what an approval also grants or acknowledges. They are part of the subject.
    pleas = models.JSONField(default=list)
    strays = models.JSONField(default=list)
    detail = models.JSONField(default=dict)  # the kind's own
    asked_by = models.TextField()
    token = models.ForeignKey(Token, models.SET_NULL, null=True, related_name="+")
    assigned_to = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    snoozed_until = models.DateTimeField(null=True)
    # These three tell of its decisions, so that the history is searched and ordered without a join.
    search = Searchable()
    decided_with = models.PositiveBigIntegerField(default=0)  # the last one's event
    last_outcome = models.CharField(max_length=16, blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["project", "key"], condition=models.Q(state="open"), name="one_open_request"
            )
        ]
        indexes = [
            SearchIndex(fields=["state", "-decided_with", "kind", "last_outcome", "cycle", "search"]),
            SearchIndex(fields=["project", "state", "-decided_with", "kind", "last_outcome", "cycle", "search"]),
            models.Index(fields=["id"], condition=models.Q(state="open"), name="the_queue"),
            TrigramIndex(fields=["search"], name="words_of_requests"),
            models.Index(fields=["cycle", "state"]),
            models.Index(fields=["project", "key"]),
        ]

    def get_absolute_url(self) -> str:
        return f"/requests/{self.pk}/"

    def words(self) -> list[str]:
        return [self.text, self.axis, self.asked_by, *map(str, self.options)]

    def askings(self) -> dict[str, int]:
        """Who asked it, and how often."""
        counted = Counter({self.asked_by: 1})
        for asker in self.askers.all():
            counted[asker.name] += asker.times
        return dict(counted)

    @property
    def answered_in_words(self) -> bool:
        """Without an option, the note is the answer itself."""
        return bool(self.options) or self.kind in (QUESTION, ESCALATION)

    @property
    def rule(self) -> Rule:
        return self.project.rule_for(self.kind)

    @property
    def acknowledges(self) -> bool:
        """Whether approving it acknowledges its strays, and so lets them be pushed."""
        return self.rule.covers(self.project.rule_for(COMMITS))

    @property
    def about(self) -> Kind:
        return KINDS[self.kind]

    @property
    def alone(self) -> str:
        """Why it cannot be approved in a batch."""
        if reason := self.detail.get("alone"):
            return str(reason)
        if self.pleas:
            return "asks for an exception"
        if self.strays:
            return "has commits that bypassed the gate"
        change = self.inspection.change if self.inspection else None
        return "edits existing tests" if change and change.edited_tests else ""


class Asker(models.Model):
    """Someone who asked what was already in the queue, and how often. The first asking is not counted here."""

    request = models.ForeignKey(Request, models.CASCADE, related_name="askers")
    name = models.TextField()
    token = models.ForeignKey(Token, models.SET_NULL, null=True, related_name="+")
    times = models.PositiveIntegerField(default=1)

    class Meta:
        ordering = ["id"]


class Approval(models.Model):
    """The first of two. It is kept apart from the decisions, so that nothing can take it for one."""

    request = models.OneToOneField(Request, models.CASCADE, related_name="first_approval")
    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    answer = models.TextField(blank=True)
    detail = models.JSONField(default=dict)
    note = models.TextField(blank=True)


class Decision(models.Model):
    """Append-only. Revoking adds a row."""

    class Outcome(models.TextChoices):
        APPROVE = "approve"
        REJECT = "reject"
        REVISE = "revise"
        REVOKE = "revoke"

    request = models.ForeignKey(Request, models.CASCADE, related_name="decisions")
    outcome = models.CharField(max_length=16, choices=Outcome)
    option = models.TextField(blank=True)
    note = models.TextField(blank=True)
    instead = models.TextField(blank=True)  # what to do in place of what was rejected
    detail = models.JSONField(default=dict)  # the kind's own
    by = models.TextField()
    also_by = models.TextField(blank=True)  # who gave the first approval, where it took two
    # The revision it counts for. That is the next one when an acceptance also widened the boundary.
    revision = models.ForeignKey(Revision, models.CASCADE, null=True, related_name="+")
    identity = models.CharField(max_length=64, blank=True)  # of the change that was judged
    event = models.PositiveBigIntegerField()
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["id"]
        indexes = [models.Index(fields=["outcome", "created_at"])]
        constraints = [
            models.UniqueConstraint(fields=["request"], condition=~models.Q(outcome="revoke"), name="one_answer"),
            models.UniqueConstraint(fields=["request"], condition=models.Q(outcome="revoke"), name="one_revocation"),
        ]

    def words(self) -> list[str]:
        return [self.option, self.note, self.instead, self.by, self.also_by]

    def said(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("outcome", "option", "note", "instead", "detail", "also_by")}

    @property
    def verb(self) -> str:
        return verb(self.request.kind, self.outcome)

    @property
    def remarks(self) -> str:
        return f"{self.note}\n\nInstead: {self.instead}".strip() if self.instead else self.note

    @property
    def people(self) -> str:
        return f"{self.also_by} and {self.by}" if self.also_by else self.by


class Failure(models.Model):
    """Exactly what was wrong with one requirement."""

    requirement = models.CharField(max_length=16)
    paths = models.JSONField(default=dict)  # each file's version
    checks = models.JSONField(default=list)  # positions among the brief's checks

    class Meta:
        abstract = True


class Waiver(Failure):
    """A person's written exception: for versions of single files, or else for one revision and change."""

    cycle = models.ForeignKey(Cycle, models.CASCADE, related_name="waivers")
    revision = models.ForeignKey(Revision, models.CASCADE, related_name="+")
    identity = models.CharField(max_length=64, blank=True)
    granted_with = models.ForeignKey(Request, models.CASCADE, null=True, related_name="+")  # an acceptance
    reason = models.TextField()
    by = models.TextField()
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.CheckConstraint(condition=~models.Q(reason=""), name="a_waiver_has_a_reason")]


class Plea(Failure):
    """A writer's request for an exception, for one submission: a waiver, or patterns to add to the boundary."""

    submission = models.ForeignKey(Submission, models.CASCADE, related_name="pleas")
    widen = models.JSONField(default=list)
    reason = models.TextField()
    by = models.TextField()

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["submission", "requirement"], name="one_plea_a_requirement")]
