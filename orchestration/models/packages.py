"""A cycle that came in as task packages, and how its tasks travelled. None of this is evidence."""

from functools import cached_property
from typing import Any

from django.db import models
from django.utils import timezone

from orchestration.formats.wakeflow import package as packages
from orchestration.formats.wakeflow import transport
from orchestration.formats.wakeflow.base import CURRENT, transport_file

from .cycles import Cycle, Submission
from .projects import Project


class Demand(models.Model):
    cycle = models.OneToOneField(Cycle, models.CASCADE, related_name="demand")
    key = models.TextField()
    controller = models.TextField()  # its window
    revision = models.PositiveIntegerField(default=0)  # of the state: one for each of the protocol's events

    @property
    def state_root(self) -> str:
        return f"{CURRENT}/{self.cycle.key}"


class TaskPackage(models.Model):
    demand = models.ForeignKey(Demand, models.CASCADE, related_name="packages")
    key = models.TextField()
    content = models.JSONField()

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["demand", "key"], name="one_package_an_id")]

    @cached_property
    def terms(self) -> packages.Package:
        return packages.Package.model_validate(self.content)


class TargetTask(models.Model):
    demand = models.ForeignKey(Demand, models.CASCADE, related_name="tasks")
    package = models.ForeignKey(TaskPackage, models.CASCADE, related_name="tasks")
    cycle = models.ForeignKey(Cycle, models.CASCADE, related_name="target_tasks")  # the workstream, or the whole
    key = models.TextField()
    window = models.TextField()
    # pending, sent, a result's status, accepted or superseded. Accepted is the controller's word, never a person's.
    status = models.CharField(max_length=16, default="pending")
    round = models.ForeignKey("DispatchGroup", models.SET_NULL, null=True, related_name="+")
    decision = models.CharField(max_length=16, blank=True)  # the controller's, on the present result
    reason = models.TextField(blank=True)  # for the decision, or else the result's summary

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["demand", "key"], name="one_target_task_an_id")]

    @property
    def terms(self) -> packages.Task:
        return next(task for task in self.package.terms.target_tasks if task.target_task_id == self.key)


class DispatchGroup(models.Model):
    """All of it is fixed when its first delivery is prepared."""

    demand = models.ForeignKey(Demand, models.CASCADE, related_name="groups")
    key = models.TextField()
    members = models.ManyToManyField(TargetTask, related_name="groups")
    policy = models.CharField(max_length=16)
    route = models.CharField(max_length=16)
    host = models.CharField(max_length=16)
    state_revision = models.PositiveIntegerField()

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["demand", "key"], name="one_group_an_id")]

    @property
    def terms(self) -> transport.Round:
        return transport.Round(self.key, self.demand.controller, self.policy, self.route, self.host)


class Delivery(models.Model):
    """An envelope for a target, or a return to the controller that `task` set off."""

    group = models.ForeignKey(DispatchGroup, models.CASCADE, related_name="deliveries")
    task = models.ForeignKey(TargetTask, models.CASCADE, related_name="deliveries")
    key = models.TextField()
    version = models.CharField(max_length=16, blank=True)  # for a return: of the results that it covers
    packet = models.JSONField(null=True)
    envelope = models.JSONField()
    runs = models.JSONField(default=list)  # each try at sending it, oldest first

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["group", "task", "version"], name="one_delivery_a_round")]

    @property
    def standing(self) -> str:
        return transport.standing([transport.Send.model_validate(run) for run in self.runs])

    @property
    def file(self) -> str:
        return transport_file("delivery-envelopes", self.group.demand.cycle.key, self.key)


class WindowLease(models.Model):
    """One delivery is in flight to a window, whichever demand it is of. An expired lease is ignored."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="+")
    window = models.TextField()
    delivery = models.OneToOneField(Delivery, models.CASCADE, related_name="lease")
    key = models.CharField(max_length=32)
    created_at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "window"], name="one_lease_a_window")]


class TargetResult(models.Model):
    """A claim. One that was replaced, or came late, stays as history."""

    task = models.ForeignKey(TargetTask, models.CASCADE, related_name="results")
    group = models.ForeignKey(DispatchGroup, models.CASCADE, null=True, related_name="results")
    submission = models.ForeignKey(Submission, models.SET_NULL, null=True, related_name="+")
    digest = models.CharField(max_length=64)  # of what the target said
    content = models.JSONField()
    revision = models.PositiveIntegerField()  # Late ones are counted apart.
    history_reason = models.CharField(max_length=32, blank=True)  # empty while it is the current one

    class Meta:
        ordering = ["id"]
        constraints = [
            models.UniqueConstraint(fields=["task"], condition=models.Q(history_reason=""), name="one_current_result")
        ]

    @property
    def document(self) -> dict[str, Any]:
        past = {"historyReason": self.history_reason} if self.history_reason else {}
        return {**self.content, "currentResult": not past, "resultRevision": self.revision, **past}


class RefusedEnvelope(models.Model):
    """Kept as it came, so that a slip in its form loses nothing of what the target had to say."""

    demand = models.ForeignKey(Demand, models.CASCADE, related_name="refused")
    digest = models.CharField(max_length=64)
    text = models.TextField()
    reasons = models.JSONField()
    by = models.TextField()
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["-id"]
        constraints = [models.UniqueConstraint(fields=["demand", "digest"], name="one_copy_a_refusal")]


class RecordedDemand(models.Model):
    """What someone's own state root said when it was last read. It makes no runs, requests or decisions."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="recorded_demands")
    key = models.TextField()
    title = models.TextField()
    state = models.TextField()
    account = models.JSONField()
    by = models.TextField()
    read_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["-read_at"]
        constraints = [models.UniqueConstraint(fields=["project", "key"], name="one_recorded_demand_a_key")]

    def get_absolute_url(self) -> str:
        return f"/records/demands/{self.pk}/"
