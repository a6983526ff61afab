"""Turning GitHub on and off for a project, and noting that a cycle has something new to tell it."""

from django.utils import timezone

from orchestration.formats import github
from orchestration.models import Cycle, Project, Publication
from orchestration.models.sealed import seal
from orchestration.rules.errors import BadInput
from orchestration.rules.roles import Actor
from orchestration.rules.verdict import OPEN

from .base import enqueue, record, writing


def turn_on(actor: Actor, project: Project, repository: str, token: str, api_url: str = "") -> None:
    actor.require_admin("turn GitHub on")
    link = {"repository": github.repository_name(repository), "api_url": github.api_address(api_url)}
    if not token.strip() or not token.isascii() or not token.strip().isprintable():
        message = "GitHub needs a token that can write contents, pull requests and commit statuses."
        raise BadInput(message, field="token")
    with writing():
        if link != project.github:
            Publication.objects.filter(cycle__project=project).delete()
        Project.objects.filter(pk=project.pk).update(
            github=link, sealed_github_token=seal(token.strip()), github_paused_until=None
        )
        record(actor, "github.on", f"turned on GitHub for {link['repository']}", project)
        for cycle in project.cycles.filter(stage__in=OPEN).exclude(submission=None):
            publish_later(cycle)


def turn_off(actor: Actor, project: Project) -> None:
    actor.require_admin("turn GitHub off")
    with writing():
        Project.objects.filter(pk=project.pk).update(github={}, sealed_github_token="")
        Publication.objects.filter(cycle__project=project).update(due_at=None, problem="")
        record(actor, "github.off", "turned off GitHub", project)


def publish_later(cycle: Cycle) -> None:
    """The caller holds the write lock. The worker sends the gate as it stands then, so a burst becomes one update."""
    Publication.objects.update_or_create(cycle=cycle, defaults={"due_at": timezone.now(), "attempts": 0})
    enqueue("publish", cycle.project_id)
