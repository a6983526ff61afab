from django.db import models
from django.utils import timezone

from orchestration.rules.review import Judgement

from .cycles import Cycle, Revision
from .projects import Token


class Review(models.Model):
    """A reviewer's judgement of one change under one revision. Append-only: each reviewer's newest counts."""

    cycle = models.ForeignKey(Cycle, models.CASCADE, related_name="reviews")
    revision = models.ForeignKey(Revision, models.CASCADE, related_name="+")
    identity = models.CharField(max_length=64)
    commit = models.CharField(max_length=64)
    judgement_data = models.JSONField()
    note = models.TextField(blank=True)
    by = models.TextField()
    token = models.ForeignKey(Token, models.SET_NULL, null=True, related_name="+")  # null for a person
    event = models.PositiveBigIntegerField()
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["id"]

    @property
    def judgement(self) -> Judgement:
        return Judgement.model_validate(self.judgement_data)


class Finding(models.Model):
    """A comment on lines of one version of a file. Only its author sees it until it is sent."""

    class State(models.TextChoices):
        DRAFT = "draft"
        OPEN = "open"
        FIXED = "fixed"  # the writer's word, like a decline: a person still judges the result
        DECLINED = "declined"

    cycle = models.ForeignKey(Cycle, models.CASCADE, related_name="findings")
    number = models.PositiveIntegerField(null=True)  # given when it is sent
    state = models.CharField(max_length=8, choices=State, default=State.DRAFT)
    path = models.TextField()
    side = models.CharField(max_length=3)  # new, or old for lines of the base
    line = models.PositiveIntegerField()
    end_line = models.PositiveIntegerField()
    blob = models.CharField(max_length=64)
    tree = models.CharField(max_length=64)  # that side's tree, for following a rename
    severity = models.CharField(max_length=2)
    uncertain = models.BooleanField(default=False)
    text = models.TextField(blank=True)
    by = models.TextField()
    sent_with = models.PositiveBigIntegerField(null=True)  # the event of its review or decision
    opened_with = models.PositiveBigIntegerField(default=0)  # the event that last opened it, which a waiver names
    answer = models.TextField(blank=True)
    answered_by = models.TextField(blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["cycle", "number"], name="one_finding_a_number")]


class ItemVerdict(models.Model):
    """A reviewer's word on one checklist item, for one change under one revision. Each reviewer's newest counts."""

    cycle = models.ForeignKey(Cycle, models.CASCADE, related_name="item_verdicts")
    revision = models.ForeignKey(Revision, models.CASCADE, related_name="+")
    identity = models.CharField(max_length=64)
    number = models.PositiveIntegerField()
    passed = models.BooleanField()
    reference = models.TextField()
    by = models.TextField()
    token = models.ForeignKey(Token, models.SET_NULL, null=True, related_name="+")

    class Meta:
        ordering = ["id"]


class Viewed(models.Model):
    """A person's mark on one version of a file in a cycle's diff."""

    cycle = models.ForeignKey(Cycle, models.CASCADE, related_name="viewed")
    by = models.TextField()
    path = models.TextField()
    version = models.CharField(max_length=160)
