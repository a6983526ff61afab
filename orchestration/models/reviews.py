from django.db import models
from django.utils import timezone

from orchestration.rules.review import Judgement

from .cycles import Cycle, Revision


class Review(models.Model):
    """A reviewer's judgement of one change under one revision. Append-only: each reviewer's newest counts."""

    cycle = models.ForeignKey(Cycle, models.CASCADE, related_name="reviews")
    revision = models.ForeignKey(Revision, models.CASCADE, related_name="+")
    identity = models.CharField(max_length=64)
    commit = models.CharField(max_length=64)
    judgement_data = models.JSONField()
    note = models.TextField(blank=True)
    by = models.TextField()
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["id"]

    @property
    def judgement(self) -> Judgement:
        return Judgement.model_validate(self.judgement_data)
