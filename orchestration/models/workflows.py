"""Workflow records, from a repository's branches or from an agent."""

from functools import cached_property
from urllib.parse import quote

from django.db import models
from django.utils import timezone

from orchestration.formats.workflow.history import Kept
from orchestration.formats.workflow.record import Record

from .cycles import Cycle
from .projects import Project


class Workflow(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="workflows")
    path = models.TextField()  # below `.workflows/`
    cycle = models.ForeignKey(Cycle, models.SET_NULL, null=True, related_name="workflows")
    text = models.TextField(blank=True)
    unreadable = models.TextField(blank=True)  # why the file in the repository cannot be read
    kept_data = models.JSONField(default=list)  # each phase as it was first seen
    sent_by = models.TextField(blank=True)  # empty when the text is the repository's
    # The version that was last read from the repository, which `text` may be ahead of.
    branch = models.TextField(blank=True)
    blob = models.CharField(max_length=64, blank=True)
    changed_at = models.DateTimeField(default=timezone.now)

    # What the lists need.
    title = models.TextField()
    dialect = models.CharField(max_length=8)
    phases = models.JSONField(default=list)
    errors = models.PositiveIntegerField(default=0)
    open_approvals = models.PositiveIntegerField(default=0)
    open_owed = models.PositiveIntegerField(default=0)
    words = models.TextField(blank=True)

    class Meta:
        ordering = ["-changed_at", "path", "project_id"]
        constraints = [models.UniqueConstraint(fields=["project", "path"], name="one_workflow_a_path")]

    def get_absolute_url(self) -> str:
        return f"/projects/{self.project.slug}/workflows/{quote(self.path)}"

    @cached_property
    def record(self) -> Record:
        return Record(self.path, self.text)

    @property
    def kept(self) -> list[Kept]:
        return [Kept(*each) for each in self.kept_data]


class OpenRow(models.Model):
    """A row of a record's last phase, for the lists across a project."""

    workflow = models.ForeignKey(Workflow, models.CASCADE, related_name="open_rows")
    table = models.CharField(max_length=16)  # OWED or WARNINGS
    line = models.PositiveIntegerField()
    text = models.TextField()
    detail = models.TextField(blank=True)
    words = models.TextField()

    class Meta:
        ordering = ["-workflow__changed_at", "workflow_id", "line"]
