"""Rows that keep the server running. None of them is history."""

from django.db import models
from django.utils import timezone

from .cycles import Cycle


class Publication(models.Model):
    """What GitHub has been told of a cycle, and when it must be told more."""

    cycle = models.OneToOneField(Cycle, models.CASCADE, related_name="publication")
    branch = models.TextField(blank=True)
    pull = models.PositiveIntegerField(null=True)
    pull_url = models.TextField(blank=True)
    sent = models.JSONField(default=dict)  # the last commit status
    due_at = models.DateTimeField(null=True, db_index=True)
    attempts = models.PositiveIntegerField(default=0)
    problem = models.TextField(blank=True)

    @classmethod
    def due(cls) -> models.QuerySet["Publication"]:
        now = timezone.now()
        return cls.objects.filter(due_at__lte=now).exclude(cycle__project__github_paused_until__gt=now)


class Replay(models.Model):
    """The answer given to an API call with an Idempotency-Key, so that a retry has no second effect."""

    key = models.CharField(max_length=64, primary_key=True)
    fingerprint = models.CharField(max_length=64)
    attempt = models.CharField(max_length=32)  # the one try that may have an effect
    status = models.PositiveSmallIntegerField(null=True)
    sealed_body = models.TextField(blank=True)
    events = models.JSONField(default=list)  # the numbers of those that the call recorded
    created_at = models.DateTimeField(default=timezone.now, db_index=True)
