"""What people need to hear of, how they want to hear it, and the outbox. None of it is history."""

from django.db import models
from django.utils import timezone

from .cycles import Cycle
from .projects import Project
from .requests import Request


class Notice(models.Model):
    """Something that needs a person. It is all that the transaction which found it out has to write."""

    class Kind(models.TextChoices):
        REQUEST = "request.opened"
        STUCK = "cycle.stuck"
        NOT_LANDED = "landing.stopped"
        ALERT = "alert.raised"

    kind = models.CharField(max_length=16, choices=Kind)
    project = models.ForeignKey(Project, models.CASCADE, null=True, related_name="+")  # None for the server itself
    cycle = models.ForeignKey(Cycle, models.CASCADE, null=True, related_name="+")
    request = models.ForeignKey(Request, models.CASCADE, null=True, related_name="+")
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
