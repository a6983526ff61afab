import gzip
from functools import cached_property

from django.core.files.storage import default_storage
from django.db import models
from django.utils import timezone

from orchestration.rules.conventions import Check
from orchestration.rules.facts import Change

from .cycles import Cycle, Revision, Submission
from .projects import Project

ACTIVE = ("queued", "running")


class Run(models.Model):
    """What a worker saw. The row is the truth; a broker message carries only its id."""

    class Kind(models.TextChoices):
        INSPECT = "inspect"  # merge with the target, and judge the paths
        VERIFY = "verify"  # one check on the merged tree
        CAPTURE = "capture"  # the screens, without the change and with it
        TARGET = "target"  # one check on the target alone: a trial, or the comparison for a failure
        RED = "red"  # an anchor's command on the base, with the submission's tests laid over it

    class State(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        DONE = "done"
        TIMED_OUT = "timed_out"
        CANCELLED = "cancelled"
        LOST = "lost"
        ERROR = "error"

    project = models.ForeignKey(Project, models.CASCADE, related_name="runs", db_index=False)
    kind = models.CharField(max_length=16, choices=Kind)
    cycle = models.ForeignKey(Cycle, models.CASCADE, null=True, related_name="runs")
    submission = models.ForeignKey(Submission, models.CASCADE, null=True, related_name="runs")
    revision = models.ForeignKey(Revision, models.CASCADE, null=True, related_name="runs")
    inspection = models.ForeignKey("self", models.CASCADE, null=True, related_name="checks")
    on_target = models.ForeignKey("self", models.SET_NULL, null=True, related_name="compared")
    # For an inspection, what it is judged against. For a check, what makes two runs of it alike.
    basis = models.JSONField(default=dict)
    commit = models.CharField(max_length=64)
    position = models.PositiveIntegerField(default=0)  # among the brief's checks
    check_data = models.JSONField(default=dict)
    attempt = models.PositiveIntegerField(default=1)
    failed_before = models.BooleanField(default=False)

    state = models.CharField(max_length=16, choices=State, default=State.QUEUED)
    lease = models.CharField(max_length=32, blank=True)
    lease_until = models.DateTimeField(null=True, db_index=True)  # null unless a worker is busy with it
    shared_services = models.JSONField(default=list)
    created_at = models.DateTimeField(default=timezone.now)
    sent_at = models.DateTimeField(default=timezone.now)
    started_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)

    exit_code = models.IntegerField(null=True)
    failed_step = models.CharField(max_length=16, blank=True)
    problem = models.TextField(blank=True)
    isolation = models.CharField(max_length=8, blank=True)
    toolchain = models.JSONField(default=list)
    notes = models.JSONField(default=list)
    # {ran, failed, skipped, source}; or {problem} if a declared report cannot be used; or null if not counted.
    tests = models.JSONField(null=True)
    result = models.JSONField(null=True)
    log_expired = models.BooleanField(default=False)

    class Meta:
        indexes = [
            models.Index(fields=["state", "project"]),
            models.Index(fields=["project", "kind", "commit"]),
        ]
        constraints = [
            models.CheckConstraint(
                condition=models.Q(state="done") | models.Q(exit_code=None), name="only_a_finished_run_has_an_exit_code"
            )
        ]

    def get_absolute_url(self) -> str:
        return f"/runs/{self.pk}/"

    @cached_property
    def change(self) -> Change | None:
        return Change.model_validate(self.result) if self.result else None

    @property
    def commands(self) -> Check:
        return Check.model_validate(self.check_data)

    @property
    def active(self) -> bool:
        return self.state in ACTIVE

    @property
    def failed(self) -> bool:
        return bool(self.failed_step)

    @property
    def seconds(self) -> float:
        return ((self.finished_at or timezone.now()) - self.started_at).total_seconds() if self.started_at else 0


class LogChunk(models.Model):
    run = models.ForeignKey(Run, models.CASCADE, related_name="chunks")
    text = models.TextField()  # while the run is followed live. Afterwards it moves to a file in the storage.
    file = models.TextField(blank=True)

    class Meta:
        ordering = ["id"]
        indexes = [models.Index(fields=["run"], condition=models.Q(file=""), name="logs_in_the_database")]

    @property
    def content(self) -> str:
        if not self.file:
            return self.text
        with default_storage.open(self.file) as stored:
            return gzip.decompress(stored.read()).decode()
