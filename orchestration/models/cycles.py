from functools import cached_property
from typing import TYPE_CHECKING

from django.db import models
from django.utils import timezone

from orchestration.rules.brief import Brief
from orchestration.rules.facts import Change

from .projects import Project, Token
from .searchable import Searchable, SearchIndex, TrigramIndex

if TYPE_CHECKING:
    from .reviews import Finding


class Cycle(models.Model):
    # No index on the project alone, here and on the other long tables: SQLite would prefer it to the narrower ones.
    project = models.ForeignKey(Project, models.CASCADE, related_name="cycles", db_index=False)
    key = models.CharField(max_length=64)  # the id that people say
    title = models.TextField()
    branch = models.TextField()
    search = Searchable()
    opened_by = models.TextField()
    opened_at = models.DateTimeField(default=timezone.now)
    opened_tip = models.CharField(max_length=64)
    already_dirty = models.JSONField(default=dict)
    parents = models.ManyToManyField("self", symmetrical=False, related_name="children")
    # A workstream is a cycle of its own, held to its part of the whole's brief and gated alone, but never accepted.
    whole = models.ForeignKey("self", models.CASCADE, null=True, related_name="workstreams", db_index=False)
    alone = models.CharField(max_length=8, blank=True)  # how a workstream stands by itself: ready, faulted or pending
    has_packages = models.BooleanField(default=False)  # It has a demand, which only then is worth a query.
    merge_problem = models.JSONField(null=True)  # of the whole: the `parts` that would not merge, and `why`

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

    has_uploads = models.BooleanField(default=False)  # It saves the gate of most cycles a query for screens.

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
    failing = models.JSONField(default=dict)  # of the whole: what its workstreams' writers must mend
    at_desk = models.BooleanField(default=False)  # It waits on a contract row.
    next_actor = models.CharField(max_length=16, blank=True)
    next_action = models.TextField(blank=True)
    changed_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["key", "project"], name="one_cycle_an_id")]
        indexes = [
            models.Index(fields=["-changed_at"]),
            SearchIndex(fields=["stage", "-changed_at", "key", "search"]),
            SearchIndex(fields=["project", "stage", "-changed_at", "key", "search"]),
            TrigramIndex(fields=["search"], name="words_of_cycles"),
            models.Index(fields=["project", "branch"]),
            models.Index(fields=["project", "landed"]),
            models.Index(fields=["whole"], condition=models.Q(whole__isnull=False), name="workstreams_of_a_cycle"),
            models.Index(fields=["project"], condition=models.Q(land_asked_at__isnull=False), name="cycles_to_land"),
            models.Index(fields=["id"], condition=models.Q(log_due=True), name="cycles_to_log"),
        ]

    def get_absolute_url(self) -> str:
        return f"/projects/{self.project.slug}/cycles/{self.key}/"

    def words(self) -> list[str]:
        return [self.title, self.branch]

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
    def ready(self) -> bool:
        return self.alone == "ready"

    @property
    def root(self) -> "Cycle":
        """The cycle that holds the plan and the contract."""
        return self.whole or self

    def all_findings(self) -> "models.QuerySet[Finding]":
        """Its own, and those on its workstreams."""
        return self.findings.model.objects.filter(cycle__in=self.family())

    def family(self) -> "models.QuerySet[Cycle]":
        return family_of(self.pk)

    def part_keys(self) -> list[str]:
        """The ids of its workstreams, the shared ones first."""
        return [f"{self.key}.{each.name}" for each in sorted(self.brief.workstreams, key=lambda each: not each.shared)]

    @property
    def on_target(self) -> bool:
        return self.branch == self.project.target_branch


def family_of(cycle: int) -> models.QuerySet[Cycle]:
    """A cycle and its workstreams. Filter with `in` on this: an OR across a join reads the whole table."""
    return Cycle.objects.filter(models.Q(pk=cycle) | models.Q(whole=cycle))


class Revision(models.Model):
    cycle = models.ForeignKey(Cycle, models.CASCADE, related_name="revisions")
    number = models.PositiveIntegerField()
    digest = models.CharField(max_length=64)
    content = models.JSONField()
    plan_reasons = models.JSONField(default=list)
    # The earlier revision whose approval holds for this one, when all that is new had a person's say already.
    approved_with = models.ForeignKey("self", models.CASCADE, null=True, related_name="+")
    settled_rows = models.JSONField(default=dict)  # what a person pinned row by row, and need not approve again
    from_conventions = models.BooleanField()
    author = models.TextField()
    boundary_by = models.TextField()
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["cycle", "number"], name="one_revision_a_number")]

    @cached_property
    def brief(self) -> Brief:
        return Brief.model_validate(self.content)

    def shares_plan(self, revision: int | None) -> bool:
        """Whether a decision on the plan of that revision of the cycle holds for this one."""
        return (self.approved_with_id or self.pk) <= (revision or 0) <= self.pk


class Submission(models.Model):
    cycle = models.ForeignKey(Cycle, models.CASCADE, related_name="submissions")
    number = models.PositiveIntegerField()
    commit = models.CharField(max_length=64, db_index=True)
    # Where the branch stood, for the server and for the submitter. Any other tip is work that was not submitted.
    branch_tips = models.JSONField(default=list)
    parts = models.JSONField(default=dict)  # for a merge of workstreams: the submission and revision of each
    # Claims: the submitter's word, never evidence.
    summary = models.TextField(blank=True)
    claimed_exit = models.IntegerField(null=True)
    report = models.TextField(blank=True)
    report_faults = models.JSONField(null=True)
    report_exits = models.JSONField(default=list)  # each command that the report cites, and its exit code
    left_uncommitted = models.JSONField(default=list)
    score = models.JSONField(null=True)  # what the worker first found, for the insights
    by = models.TextField()
    token = models.ForeignKey(Token, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now, db_index=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["cycle", "number"], name="one_submission_a_number")]


class Overlap(models.Model):
    """Two cycles whose boundaries could hold the same file, found when the first one's brief was written."""

    cycle = models.ForeignKey(Cycle, models.CASCADE, related_name="+")
    other = models.ForeignKey(Cycle, models.CASCADE, related_name="+")
    path = models.TextField()
