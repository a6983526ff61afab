"""What the server's processes say of themselves. It is in the database, so that any one of them can answer for all."""

from django.db import models
from django.utils import timezone


class Heartbeat(models.Model):
    """One running process. The last sweep has a row too, whichever process made it."""

    key = models.CharField(max_length=32, primary_key=True)
    part = models.CharField(max_length=16)
    host = models.TextField()
    pid = models.PositiveIntegerField()
    threads = models.PositiveIntegerField(default=0)
    busy = models.PositiveIntegerField(default=0)  # a worker's tasks, or the clients that wait at a web process
    isolation = models.CharField(max_length=8, blank=True)
    started_at = models.DateTimeField(default=timezone.now)
    at = models.DateTimeField()


class Tally(models.Model):
    """One bucket of a histogram. Every process adds to it, so it never goes back when one of them ends."""

    family = models.CharField(max_length=16)
    labels = models.CharField(max_length=200)
    bucket = models.CharField(max_length=8)
    value = models.FloatField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["family", "labels", "bucket"], name="one_tally_a_bucket")]
