"""Runners, and the agents that they run."""

from django.db import models
from django.utils import timezone

from orchestration.rules.runner import ENDINGS, Budget, Ending, Offer, Spend

from .cycles import Cycle
from .inbox import Message
from .ledger import Dispatch
from .projects import Project, Token


class RunnerPolicy(models.Model):
    project = models.OneToOneField(Project, models.CASCADE, related_name="runner_policy")
    paused_by = models.TextField(blank=True)
    budget_data = models.JSONField(default=dict)

    @property
    def budget(self) -> Budget:
        return Budget.model_validate(self.budget_data)


class Runner(models.Model):
    """One `cyclegate run`, from its start to its end."""

    class State(models.TextChoices):
        UP = "up"
        LEFT = "left"
        LOST = "lost"

    project = models.ForeignKey(Project, models.CASCADE, related_name="runners")
    token = models.ForeignKey(Token, models.CASCADE, related_name="+")
    name = models.TextField()
    agents = models.JSONField()  # for each job, the agents in the order in which they are tried
    only = models.JSONField(default=list)  # the ids of the cycles that it keeps to
    jobs = models.PositiveSmallIntegerField()
    retry_seconds = models.PositiveIntegerField()
    state = models.CharField(max_length=8, choices=State, default=State.UP, db_index=True)
    seen_at = models.DateTimeField(default=timezone.now)
    missed = models.PositiveIntegerField(default=0)  # sweeps that found it silent

    def get_absolute_url(self) -> str:
        return f"/projects/{self.project.slug}/runner/"

    def offers(self, job: str) -> list[Offer]:
        return [Offer.model_validate(agent) for agent in self.agents.get(job, [])]


class Assignment(models.Model):
    """A cycle or a workstream is in the runners' hands."""

    cycle = models.OneToOneField(Cycle, models.CASCADE, related_name="assignment")
    started_at = models.DateTimeField(default=timezone.now)
    overruled_by = models.TextField(blank=True)  # A person started it again, so its next dispatch is not refused.
    halted = models.TextField(blank=True)  # why nothing starts until a person says so
    stuck = models.TextField(blank=True)  # why the retry rules refuse the next run. It can pass by itself.
    budget_after = models.PositiveBigIntegerField(default=0)  # Runs up to this one came out of earlier budgets.


class AgentRun(models.Model):
    """One start of an agent's program. All that it holds is the runner's word, and never evidence."""

    runner = models.ForeignKey(Runner, models.CASCADE, related_name="runs")
    project = models.ForeignKey(Project, models.CASCADE, related_name="agent_runs")
    cycle = models.ForeignKey(Cycle, models.CASCADE, null=True, related_name="agent_runs")
    dispatch = models.ForeignKey(Dispatch, models.CASCADE, null=True, related_name="+")
    message = models.ForeignKey(Message, models.SET_NULL, null=True, related_name="+")
    token = models.OneToOneField(Token, models.CASCADE, related_name="agent_run")
    job = models.CharField(max_length=16)
    agent = models.TextField()
    folder = models.TextField(blank=True)  # where it works, on the runner's machine
    started_at = models.DateTimeField(default=timezone.now)

    stop = models.CharField(max_length=16, blank=True)  # the ending that it was told to take
    ending = models.CharField(max_length=16, blank=True, db_index=True)  # empty while it runs
    note = models.TextField(blank=True)
    ended_at = models.DateTimeField(null=True)
    lines = models.PositiveBigIntegerField(default=0)  # of activity, counting those that are no longer kept

    model = models.TextField(blank=True)
    input_tokens = models.PositiveBigIntegerField(null=True)
    cached_tokens = models.PositiveBigIntegerField(null=True)
    output_tokens = models.PositiveBigIntegerField(null=True)
    cost = models.FloatField(null=True)

    def get_absolute_url(self) -> str:
        return f"/agent-runs/{self.pk}/"

    @property
    def ended(self) -> Ending | None:
        return ENDINGS.get(self.ending)

    @property
    def role(self) -> str:
        return self.job.replace("_", " ")

    @property
    def spend(self) -> Spend:
        return Spend(1, int(self.cost is None), self.cost or 0, (self.input_tokens or 0) + (self.output_tokens or 0))

    @property
    def seconds(self) -> float:
        return ((self.ended_at or timezone.now()) - self.started_at).total_seconds()


class Activity(models.Model):
    """One thing that an agent said or did. Only a run's newest lines are kept, and none of them is history."""

    run = models.ForeignKey(AgentRun, models.CASCADE, related_name="activity")
    number = models.PositiveBigIntegerField()
    kind = models.CharField(max_length=16)
    text = models.TextField()

    class Meta:
        ordering = ["number"]
        constraints = [models.UniqueConstraint(fields=["run", "number"], name="one_line_a_number")]
