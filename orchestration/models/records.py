"""The index of what repositories record under `.cdd/`. Only the corrections cannot be rebuilt from git."""

from urllib.parse import quote

from django.db import models
from django.utils import timezone

from orchestration.git.recorded import Folder

from .projects import Project


class RecordIndex(models.Model):
    """How far a project's records have been read."""

    project = models.OneToOneField(Project, models.CASCADE, related_name="record_index")
    digest = models.CharField(max_length=64, blank=True)  # of the branch tips that were read; empty when all is due
    branches = models.CharField(max_length=64, blank=True)  # of all tips, when `.workflows/` was last read
    # Progress. `step` is empty except while someone waits for a whole reading.
    step = models.TextField(blank=True)
    done = models.PositiveIntegerField(default=0)
    total = models.PositiveIntegerField(default=0)
    problem = models.TextField(blank=True)


class RecordedCycle(models.Model):
    """What the lists need. A cycle's own pages read its files from our copy of the repository."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="recorded_cycles")
    key = models.TextField()
    number = models.PositiveIntegerField()  # for ordering
    location = models.TextField()
    branch = models.TextField(blank=True)  # empty once it is on the target branch
    files = models.JSONField()  # blob ids, by name
    state = models.CharField(max_length=16)

    title = models.TextField()
    progress = models.CharField(max_length=32)
    contract = models.JSONField(null=True)
    verdict = models.CharField(max_length=32)
    review_rounds = models.PositiveIntegerField()
    finding_count = models.PositiveIntegerField()
    unreadable = models.PositiveIntegerField()
    words = models.TextField()  # what a search looks through, in lower case

    base = models.CharField(max_length=64, blank=True)
    head = models.CharField(max_length=64, blank=True)
    rule = models.CharField(max_length=16, blank=True)

    class Meta:
        ordering = ["-number", "-key", "project_id"]
        constraints = [models.UniqueConstraint(fields=["project", "key"], name="one_recorded_cycle_an_id")]

    def get_absolute_url(self) -> str:
        return f"/projects/{self.project.slug}/records/{quote(self.key, safe='')}/"

    @property
    def folder(self) -> Folder:
        return Folder(self.key, self.location, self.branch, self.files)


class RangeCorrection(models.Model):
    """A person's word on a recorded cycle's commits. It goes by the id, so that it outlives any rebuilding."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="range_corrections")
    key = models.TextField()
    base = models.CharField(max_length=64)
    head = models.CharField(max_length=64)
    by = models.TextField()
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "key"], name="one_correction_an_id")]
