from django.db import models

from .cycles import Cycle


class IssueLink(models.Model):
    """The GitHub issue that a cycle was opened from: as it was pinned, and as it was last read."""

    cycle = models.OneToOneField(Cycle, models.CASCADE, related_name="issue_link")
    api_url = models.TextField()
    repository = models.TextField()
    number = models.PositiveBigIntegerField()
    url = models.TextField()
    pinned = models.JSONField()  # its title and body
    latest = models.JSONField()
    comments = models.JSONField(default=list)
    problem = models.TextField(blank=True)
    due_at = models.DateTimeField(db_index=True)

    @property
    def edited(self) -> bool:
        return bool(self.latest != self.pinned)
