"""The only ways from a credential to an actor, and from an actor to an object."""

import hashlib
from typing import Any

from django.db.models import QuerySet

from orchestration.models import Cycle, Project, Request, Run, Token
from orchestration.rules.errors import BadInput, Forbidden, NotFound
from orchestration.rules.roles import READERS, Actor
from orchestration.rules.words import one_line


def token_digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def agent(secret: str) -> Actor | None:
    token = Token.objects.filter(digest=token_digest(secret), revoked_at=None).first()
    if token is None:
        return None
    # No username can hold a space, so an agent cannot pass for a person in the history.
    return Actor(f"{token.name} (agent)", roles=tuple(token.roles), project_id=token.project_id, token_id=token.pk)


def person(user: Any) -> Actor:
    if not user.is_superuser:
        raise Forbidden("This account is not an operator. Make one with `cyclegate manage createsuperuser`.")
    return Actor(user.get_username(), is_person=True)


def projects(actor: Actor) -> QuerySet[Project]:
    return Project.objects.all() if actor.is_person else Project.objects.filter(pk=actor.project_id or 0)


def project(actor: Actor, slug: str = "") -> Project:
    """A token selects its project, and so does there being only one."""
    found = list((projects(actor).filter(slug=slug) if slug else projects(actor))[:2])
    if len(found) > 1:
        raise BadInput("There are several projects. Name one with `project`.", field="project")
    if not found:
        raise NotFound(
            f"There is no project {one_line(slug)!r} that you can see. Check the name."
            if slug
            else "There is no project yet. Add a repository first."
        )
    return found[0]


def whole_cycles() -> QuerySet[Cycle]:
    return Cycle.objects.select_related("project", "current_revision", "submission", "inspection", "last_merge")


def cycles(actor: Actor, slug: str = "") -> QuerySet[Cycle]:
    actor.require_role("read cycles", *READERS)
    found = whole_cycles() if actor.is_person else whole_cycles().filter(project_id=actor.project_id or 0)
    return found.filter(project__slug=slug) if slug else found


def cycle(actor: Actor, key: str, slug: str = "") -> Cycle:
    found = list(cycles(actor, slug).filter(key=key)[:2])
    if len(found) > 1:
        raise BadInput(f"Several projects have a cycle {key}. Name one with `project`.", field="project")
    if not found:
        raise NotFound(f"There is no cycle {one_line(key)!r} here. `cyclegate list` shows the ones there are.")
    return found[0]


def requests(actor: Actor) -> QuerySet[Request]:
    actor.require_role("read requests", *READERS)
    found = Request.objects.select_related("project", "cycle")
    if actor.only_reviews:
        found = found.filter(token=actor.token_id)
    return found if actor.is_person else found.filter(project_id=actor.project_id or 0)


def request(actor: Actor, number: int) -> Request:
    if found := requests(actor).filter(pk=number).first():
        return found
    raise NotFound(f"There is no request {number}. Check the number.")


def run(actor: Actor, number: int) -> Run:
    actor.require_more_than_reviewer("read runs")
    if found := Run.objects.filter(pk=number, project__in=projects(actor)).select_related("project", "cycle").first():
        return found
    raise NotFound(f"There is no run {number}. Check the number.")
