from django.db import models
from django.utils import timezone

from orchestration.rules import failures
from orchestration.rules.chain import digest

from .cycles import Cycle, Revision, Submission
from .projects import Project
from .searchable import Searchable, SearchIndex, TrigramIndex


class Dispatch(models.Model):
    """A prompt exactly as it was handed out, and how that one try went."""

    revision = models.ForeignKey(Revision, models.CASCADE, related_name="dispatches")
    role = models.CharField(max_length=16)
    prompt = models.TextField()
    only = models.TextField(blank=True)  # the part of the job that it was narrowed to
    # Tunables. They stand apart from the brief, so that trying another model revises nothing.
    model = models.TextField(blank=True)
    channel = models.TextField(blank=True)
    other_params = models.JSONField(default=dict)
    by = models.TextField()
    created_at = models.DateTimeField(default=timezone.now)

    last_try = models.BooleanField(default=False)  # It follows a protocol failure.
    answered_by = models.TextField(blank=True)  # the model that really answered, by the coordinator's word
    failed = models.BooleanField(null=True)  # for the circuit breaker; null while that is not known
    ill_defined = models.BooleanField(default=False)

    @property
    def params(self) -> dict[str, str]:
        named = {"model": self.model, "channel": self.channel}
        return {name: value for name, value in named.items() if value} | dict(sorted(self.other_params.items()))

    @property
    def params_digest(self) -> str | None:
        return digest(self.params) if self.params else None

    @property
    def substituted(self) -> bool:
        return failures.is_substituted(self.model, self.answered_by)


class Breaker(models.Model):
    """How the last tries went that a project gave to one model, or to one channel."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="breakers")
    kind = models.CharField(max_length=8)  # model or channel
    name = models.TextField()
    tries = models.JSONField(default=list)  # each dispatch's id and whether it failed, the newest first
    tripped = models.BooleanField(default=False)

    class Meta:
        ordering = ["-kind", "name"]


class Task(models.Model):
    """One role's job on a cycle, as the ledger knows it. Only the newest of a role can be open."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="+", db_index=False)  # its cycle's
    cycle = models.ForeignKey(Cycle, models.CASCADE, related_name="tasks")
    key = models.TextField()  # the ledger's task id
    role = models.CharField(max_length=16)
    dispatch = models.ForeignKey(Dispatch, models.CASCADE, related_name="tasks")  # the newest try
    status = models.CharField(max_length=20)
    failure = models.CharField(max_length=20, blank=True)  # its status, or the definition failure that voided it
    note = models.TextField(blank=True)
    retried = models.BooleanField(default=False)  # It has gone from a protocol failure back to dispatched.
    # The newest submission or review that is no answer to it: one from before it was sent, failed or closed.
    seen = models.PositiveBigIntegerField(default=0)
    void_work = models.ForeignKey(Submission, models.SET_NULL, null=True, related_name="voided_with")
    search = Searchable()
    changed_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["cycle", "key"], name="one_task_an_id")]
        indexes = [
            models.Index(fields=["-changed_at", "-id"]),
            SearchIndex(fields=["project", "status", "-changed_at", "-id", "search"]),
            TrigramIndex(fields=["search"], name="words_of_tasks"),
            models.Index(fields=["project", "cycle"], condition=models.Q(status__in=failures.OPEN), name="open_tasks"),
            models.Index(fields=["project", "failure"]),
        ]

    def get_absolute_url(self) -> str:
        return f"/ledger/{self.pk}/"

    def words(self) -> list[str]:
        sent = self.dispatch
        return [self.key, self.cycle.title, self.note, sent.model, sent.channel, sent.answered_by]

    @property
    def lane(self) -> str:
        return self.cycle.key

    @property
    def hint(self) -> str:
        return failures.ACTIONS.get(self.failure, "")


class Mark(models.Model):
    """One line of the ledger. Append-only."""

    task = models.ForeignKey(Task, models.CASCADE, related_name="marks")
    dispatch = models.ForeignKey(Dispatch, models.CASCADE, null=True, related_name="+")  # set on an `append`
    status = models.CharField(max_length=20)
    note = models.TextField(blank=True)
    by = models.TextField()
    at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["id"]
