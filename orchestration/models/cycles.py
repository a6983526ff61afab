from functools import cached_property

from django.db import models
from django.utils import timezone

from orchestration.rules.brief import Brief
from orchestration.rules.facts import Change

from .projects import Project, Token


class Cycle(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="cycles")
    key = models.CharField(max_length=64)  # the id that people say
    title = models.TextField()
    branch = models.TextField()
    opened_by = models.TextField()
    opened_at = models.DateTimeField(default=timezone.now)
    opened_tip = models.CharField(max_length=64)
    already_dirty = models.JSONField(default=dict)
    parents = models.ManyToManyField("self", symmetrical=False, related_name="children")

    # The newest of each. Null only until the first one is written.
    current_revision = models.ForeignKey("Revision", models.SET_NULL, null=True, related_name="+")
    submission = models.ForeignKey("Submission", models.SET_NULL, null=True, related_name="+")
    inspection = models.ForeignKey("Run", models.SET_NULL, null=True, related_name="+")
    last_merge = models.ForeignKey(
        "Run", models.SET_NULL, null=True, related_name="+"
    )  # inspection that merged cleanly

    asked_rows = models.JSONField(default=dict)  # δ's open questions to the coordinator, by axis
    log_due = models.BooleanField(default=False)  # A re-pin must be committed to the branch before anyone hears of it.
    log_problem = models.TextField(blank=True)

    halt = models.CharField(max_length=16, blank=True)  # held or cancelled
    halt_reason = models.TextField(blank=True)

    land_asked_by = models.TextField(blank=True)
    land_asked_at = models.DateTimeField(null=True)
    land_problem = models.TextField(blank=True)
    landing = models.CharField(max_length=64, blank=True)  # the commit that is being put on the target right now
    landed = models.CharField(max_length=64, blank=True)
    landed_from = models.CharField(max_length=64, blank=True)
    landed_accepted = models.BooleanField(default=False)
    landed_gate = models.JSONField(default=list)

    # What `settle` last computed, for the lists. Nothing is decided on these.
    stage = models.CharField(max_length=16, default="planning")
    blocked = models.BooleanField(default=False)
    at_desk = models.BooleanField(default=False)  # It waits on a contract row.
    next_actor = models.CharField(max_length=16, blank=True)
    next_action = models.TextField(blank=True)
    changed_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "key"], name="one_cycle_an_id")]
        indexes = [
            models.Index(fields=["-changed_at"]),
            models.Index(fields=["stage", "-changed_at"]),
            models.Index(fields=["project", "branch"]),
        ]

    def get_absolute_url(self) -> str:
        return f"/projects/{self.project.slug}/cycles/{self.key}/"

    @property
    def revision(self) -> "Revision":
        assert self.current_revision is not None
        return self.current_revision

    @property
    def brief(self) -> Brief:
        return self.revision.brief

    @property
    def head(self) -> str:
        return self.submission.commit if self.submission else ""

    @property
    def change(self) -> Change | None:
        """The submission as it last merged. It may be stale; only the gate knows."""
        merged = self.last_merge
        return merged.change if merged and merged.submission_id == self.submission_id else None

    @property
    def on_target(self) -> bool:
        return self.branch == self.project.target_branch


class Revision(models.Model):
    cycle = models.ForeignKey(Cycle, models.CASCADE, related_name="revisions")
    number = models.PositiveIntegerField()
    digest = models.CharField(max_length=64)
    content = models.JSONField()
    plan_reasons = models.JSONField(default=list)
    # The earlier revision whose approval holds for this one, when all that is new had a person's say already.
    approved_with = models.ForeignKey("self", models.CASCADE, null=True, related_name="+")
    from_conventions = models.BooleanField()
    author = models.TextField()
    boundary_by = models.TextField()
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["cycle", "number"], name="one_revision_a_number")]

    @cached_property
    def brief(self) -> Brief:
        return Brief.model_validate(self.content)


class Dispatch(models.Model):
    """A prompt exactly as it was handed out."""

    revision = models.ForeignKey(Revision, models.CASCADE, related_name="dispatches")
    role = models.CharField(max_length=16)
    prompt = models.TextField()
    by = models.TextField()
    created_at = models.DateTimeField(default=timezone.now)


class Submission(models.Model):
    cycle = models.ForeignKey(Cycle, models.CASCADE, related_name="submissions")
    number = models.PositiveIntegerField()
    commit = models.CharField(max_length=64, db_index=True)
    # Where the branch stood, for the server and for the submitter. Any other tip is work that was not submitted.
    branch_tips = models.JSONField(default=list)
    # Claims: the submitter's word, never evidence.
    summary = models.TextField(blank=True)
    claimed_exit = models.IntegerField(null=True)
    left_uncommitted = models.JSONField(default=list)
    by = models.TextField()
    token = models.ForeignKey(Token, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["cycle", "number"], name="one_submission_a_number")]
