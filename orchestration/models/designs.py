"""A surface's design, round by round. A round is never edited, and its verdict is the decision on its request."""

from django.db import models
from django.utils import timezone

from .projects import Project
from .screens import Picture


class Design(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="designs")
    surface = models.CharField(max_length=100)
    key = models.CharField(max_length=120)  # its id in the registry
    progress = models.CharField(max_length=16, blank=True)  # execute or complete; a new round clears it
    executed = models.JSONField(default=list)  # every hash that was released for execution
    changed_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["-changed_at", "id"]
        constraints = [models.UniqueConstraint(fields=["project", "surface"], name="one_design_a_surface")]

    def get_absolute_url(self) -> str:
        return f"/projects/{self.project.slug}/designs/{self.surface}/"


class DesignRound(models.Model):
    design = models.ForeignKey(Design, models.CASCADE, related_name="rounds")
    number = models.PositiveIntegerField()
    region = models.TextField(blank=True)  # empty for a layout round
    basis = models.CharField(max_length=64, blank=True)  # what the accepted layout said of the region, as a hash
    prompt = models.TextField()
    refusal = models.TextField(blank=True)  # the product decision that it could not make
    candidates = models.JSONField()  # rules.designs.Candidate, each as a list
    by = models.TextField()
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["number"]
        constraints = [models.UniqueConstraint(fields=["design", "number"], name="one_round_a_number")]

    @property
    def request_key(self) -> str:
        return f"design:{self.pk}"


class DesignPicture(models.Model):
    """A picture that was uploaded to a project, for a candidate to show."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="design_pictures")
    picture = models.ForeignKey(Picture, models.PROTECT, related_name="designed")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "picture"], name="one_design_picture")]
