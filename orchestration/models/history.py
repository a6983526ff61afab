from django.db import models

from orchestration.rules.chain import digest


class ChainHead(models.Model):
    """The one row that every action updates first. That orders the writers, and numbers events without gaps."""

    number = models.PositiveBigIntegerField(default=0)
    hash = models.CharField(max_length=64, blank=True)
    broken = models.TextField(blank=True)  # what the last audit found
    audited = models.PositiveBigIntegerField(default=0)  # where the hourly audit goes on


class Event(models.Model):
    number = models.PositiveBigIntegerField(primary_key=True)
    at = models.DateTimeField()
    kind = models.CharField(max_length=32)
    actor = models.TextField()
    # Plain numbers, since the history outlives a removed project.
    project_id = models.PositiveBigIntegerField(null=True)
    cycle_id = models.PositiveBigIntegerField(null=True, db_index=True)
    text = models.TextField()
    data = models.JSONField(default=dict)
    previous = models.CharField(max_length=64, blank=True)
    hash = models.CharField(max_length=64)

    class Meta:
        ordering = ["number"]
        indexes = [models.Index(fields=["project_id", "number"], name="events_of_a_project")]

    def computed_hash(self) -> str:
        at = self.at.isoformat(timespec="microseconds")
        parts = [self.number, at, self.kind, self.actor, self.project_id, self.cycle_id, self.text, self.data]
        return digest([self.previous, *parts])
