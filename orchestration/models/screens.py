from django.db import models
from django.utils import timezone

from .cycles import Cycle, Submission
from .projects import Project, Token
from .runs import Run


class Picture(models.Model):
    """Stored once, however many screens show it."""

    pixels = models.CharField(max_length=64, primary_key=True)  # their SHA-256
    width = models.PositiveIntegerField()
    height = models.PositiveIntegerField()
    blank = models.BooleanField()
    used_at = models.DateTimeField(default=timezone.now)

    def get_absolute_url(self) -> str:
        return f"/api/v1/pictures/{self.pixels}"

    def file_name(self, *, thumbnail: bool = False) -> str:
        return f"screens/{self.pixels[:2]}/{self.pixels}.{'webp' if thumbnail else 'png'}"


class Shot(models.Model):
    """One screen of one commit. The worker's hang on its run. An upload has none, and is only a claim."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="shots")
    cycle = models.ForeignKey(Cycle, models.CASCADE, null=True, related_name="shots")  # null in a trial
    submission = models.ForeignKey(Submission, models.CASCADE, null=True, related_name="+")
    run = models.ForeignKey(Run, models.CASCADE, null=True, related_name="shots")
    name = models.TextField()
    in_document = models.BooleanField(default=False)
    picture = models.ForeignKey(Picture, models.PROTECT, null=True, related_name="shown")
    base = models.ForeignKey(Picture, models.PROTECT, null=True, related_name="based")
    highlight = models.ForeignKey(Picture, models.PROTECT, null=True, related_name="highlighted")
    changed = models.PositiveBigIntegerField(default=0)  # pixels
    first_change = models.JSONField(null=True)  # its x and y
    problem = models.TextField(blank=True)  # why the picture is not the screen that was asked for
    # Console errors, failed requests and error statuses, each with whether the base had it too.
    errors = models.JSONField(default=list)
    uploaded_by = models.TextField(blank=True)
    token = models.ForeignKey(Token, models.SET_NULL, null=True, related_name="+")
    withdrawn = models.BooleanField(default=False)

    class Meta:
        ordering = ["id"]

    @property
    def judged(self) -> str:
        """What a verdict on it is bound to. For a page that was removed, that is the page as it was."""
        return self.picture_id or (f"-{self.base_id}" if self.base_id else "")


class ScreenVerdict(models.Model):
    """It holds in a cycle and its workstreams for as long as the name, pixels and criteria do."""

    cycle = models.ForeignKey(Cycle, models.CASCADE, related_name="screen_verdicts")  # never a workstream
    name = models.TextField()
    pixels = models.CharField(max_length=65)
    criteria = models.CharField(max_length=64)  # their digest
    uploaded = models.BooleanField()
    passed = models.BooleanField()
    evidence = models.TextField(blank=True)
    issues = models.JSONField(default=list)
    by = models.TextField()
    by_agent = models.BooleanField()
    token = models.ForeignKey(Token, models.SET_NULL, null=True, related_name="+")
    event = models.PositiveBigIntegerField()
    # The acceptance whose tick gave it. Revoking that removes this, and only the history remembers it.
    ticked_with = models.ForeignKey("Request", models.CASCADE, null=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["id"]

    @property
    def notes(self) -> list[str]:
        return [f"{issue['category']}: {issue['problem']} ({issue['evidence']})" for issue in self.issues]
