from datetime import datetime
from functools import cached_property
from pathlib import Path

from django.conf import settings
from django.db import models
from django.utils import timezone

from orchestration.git.source import Source
from orchestration.git.store import Store
from orchestration.rules.approvals import USUAL, Rule
from orchestration.rules.conventions import Conventions
from orchestration.rules.kinds import RULED_AS

from .copies import SharedStore
from .sealed import unseal


class Project(models.Model):
    class State(models.TextChoices):
        READING = "reading"
        FAILED = "failed"
        PROPOSED = "proposed"
        READY = "ready"

    slug = models.SlugField(max_length=64, unique=True)
    # Names our copy on disk. It is random, since a slug can be used again.
    folder = models.CharField(max_length=100, unique=True)
    repository = models.TextField()
    target_branch = models.TextField()
    sealed_credential = models.TextField(blank=True)
    sealed_secrets = models.TextField(blank=True)
    github = models.JSONField(default=dict)  # its repository and API address, when it is turned on
    sealed_github_token = models.TextField(blank=True)
    github_paused_until = models.DateTimeField(null=True)  # set by a rate limit
    state = models.CharField(max_length=16, choices=State, default=State.READING)
    problem = models.TextField(blank=True)
    conventions_data = models.JSONField(default=dict)
    approval_rules = models.JSONField(default=dict)  # by kind of request
    target_tip = models.CharField(max_length=64, blank=True)
    last_number = models.PositiveIntegerField(default=0)
    declined_screens = models.BooleanField(default=False)
    checks_at_once = models.PositiveIntegerField(null=True)  # its own limit, over all workers
    last_turn = models.PositiveBigIntegerField(default=0)  # the event with which its last check started
    is_demo = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["slug"]

    def get_absolute_url(self) -> str:
        return f"/projects/{self.slug}/"

    @property
    def conventions(self) -> Conventions:
        return Conventions.model_validate(self.conventions_data)

    def rule_for(self, kind: str) -> Rule:
        kind = RULED_AS.get(kind, kind)
        return Rule.model_validate(self.approval_rules[kind]) if kind in self.approval_rules else USUAL

    @property
    def secrets(self) -> dict[str, str]:
        return unseal(self.sealed_secrets, {})

    @property
    def store_path(self) -> Path:
        return settings.HOME / "repositories" / f"{self.folder}.git"

    @cached_property
    def store(self) -> Store:
        return SharedStore(self.store_path, self.pk) if settings.SHARED_STORAGE else Store(self.store_path)

    @property
    def cache(self) -> Path:
        """Where its runs keep what they download."""
        return settings.HOME / "caches" / self.folder

    @property
    def hubs(self) -> Path:
        """Where the repositories of its mailboxes and their peers are copied to."""
        return settings.HOME / "hubs" / self.folder

    @cached_property
    def source(self) -> Source:
        return Source(self.repository, unseal(self.sealed_credential, ""))


class Token(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="tokens")
    name = models.CharField(max_length=100)
    roles = models.JSONField()
    digest = models.CharField(max_length=64, unique=True)
    created_at = models.DateTimeField(default=timezone.now)
    revoked_at = models.DateTimeField(null=True)
    expires_at = models.DateTimeField(null=True)
    made_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    # A runner's agent gets a token for one job. It reaches nothing but that job's cycle, if there is one.
    for_one_job = models.BooleanField(default=False)
    cycle = models.ForeignKey("Cycle", models.CASCADE, null=True, related_name="+")

    @property
    def expired(self) -> bool:
        return self.expires_at is not None and self.expires_at <= timezone.now()

    @classmethod
    def live(cls, now: datetime | None = None) -> models.QuerySet["Token"]:
        return cls.objects.filter(revoked_at=None).exclude(expires_at__lte=now or timezone.now())


class ConnectCode(models.Model):
    """A person's leave to fetch the tokens for one repository's agents, once."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="connect_codes")
    digest = models.CharField(max_length=64, unique=True)
    by = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    expires_at = models.DateTimeField()


class Stray(models.Model):
    """A commit that reached the target, or wants to, without passing the gate. A person acknowledges it."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="strays")
    commit = models.CharField(max_length=64)
    previous = models.CharField(max_length=64)
    author = models.TextField()  # as git states it, which proves nothing
    subject = models.TextField()
    files = models.JSONField()
    # False when it matters only to a push: it is not on the target, or is accepted work in a tree nobody verified.
    on_cards = models.BooleanField(default=True)
    acknowledged_by = models.TextField(blank=True)
    # Set when a person says that the commit is not part of the work of a cycle on the target branch.
    foreign = models.BooleanField(default=False)
    pushed = models.BooleanField(default=False)  # The gate has let a push of it through.

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["project", "commit", "previous"], name="one_row_a_step")]
        indexes = [models.Index(fields=["project"], condition=models.Q(acknowledged_by=""), name="unacknowledged")]
