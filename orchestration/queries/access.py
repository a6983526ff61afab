"""The only ways from a credential to an actor, and from an actor to an object."""

import hashlib
from dataclasses import replace
from datetime import datetime
from typing import Any, TypeVar

from django.db.models import Model, Q, QuerySet
from django.utils import timezone

from orchestration.models import (
    AgentRun,
    Asker,
    Cycle,
    Design,
    DesignPicture,
    Mailbox,
    Membership,
    Message,
    Picture,
    Project,
    Request,
    Run,
    Runner,
    Shot,
    Token,
    Workflow,
)
from orchestration.models.prepared import prepared
from orchestration.rules.errors import BadInput, Forbidden, NotFound
from orchestration.rules.inbox import same_agent
from orchestration.rules.roles import AGENT, READERS, ROLES, Actor
from orchestration.rules.words import one_line, some

Row = TypeVar("Row", bound=Model)


def token_digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


@prepared
def _live_token(digest: str, now: datetime) -> QuerySet[Token]:
    return Token.live(now).filter(digest=digest)


def agent(secret: str) -> Actor | None:
    token = _live_token.first(token_digest(secret), timezone.now())
    if token is None:
        return None
    return Actor(
        token.name + AGENT,
        roles=tuple(token.roles),
        project_id=token.project_id,
        token_id=token.pk,
        for_one_job=token.for_one_job,
        cycle_id=token.cycle_id,
    )


@prepared
def memberships(user: int) -> QuerySet[Membership, tuple[int, list[str]]]:
    return Membership.objects.filter(user=user).values_list("project", "roles")


def person(user: Any) -> Actor:
    held = {} if user.is_superuser else dict(memberships(user.pk))
    return Actor(user.get_username(), is_person=True, user_id=user.pk, is_admin=user.is_superuser, memberships=held)


def reach(actor: Actor, project: str, cycle: str = "") -> Q:
    """The one rule for what a credential reaches, given the paths from a row to its project and its cycle.

    A token for one job reaches only rows of its cycle, so whatever belongs to the project as a whole is closed to it.
    """
    if actor.for_one_job:
        return Q(**{cycle: actor.cycle_id}) if cycle and actor.cycle_id else Q(pk__in=())
    if actor.is_person:
        return Q() if actor.is_admin else Q(**{f"{project}__in": list(actor.memberships)})
    return Q(**{project: actor.project_id or 0})


def projects(actor: Actor) -> QuerySet[Project]:
    return Project.objects.filter(reach(actor, "pk"))


@prepared
def _projects(within: Q, slug: str) -> QuerySet[Project]:
    return Project.objects.filter(within, Q(slug=slug) if slug else Q())[:2]


def project(actor: Actor, slug: str = "") -> Project:
    """A token selects its project, and so does there being only one."""
    if actor.for_one_job:
        raise Forbidden("This token is good for one job only, and not for the project as a whole. Keep to that job.")
    found = _projects(reach(actor, "pk"), slug)
    if len(found) > 1:
        raise BadInput("There are several projects. Name one with `project`.", field="project")
    if not found:
        raise NotFound(
            f"There is no project {one_line(slug)!r} that you can see. Check the name."
            if slug
            else "There is no project yet. Add a repository first."
            if actor.is_admin
            else "You are in no project yet. Ask an administrator for a role in one."
        )
    return found[0]


def own_project(actor: Actor, slug: str = "") -> Project:
    """For the few operations that one job needs of its project, and that tell it nothing of other work."""
    return project(replace(actor, for_one_job=False), slug)


def tokens(actor: Actor, project: Project) -> QuerySet[Token]:
    """Those that people made and have not revoked. An operator sees them all, and any other person their own."""
    actor.require_session("list the tokens")
    found = project.tokens.filter(revoked_at=None, for_one_job=False).order_by("id")
    return found if actor.operates(project.pk) else found.filter(made_by=actor.user_id or 0)


def whole_cycles() -> QuerySet[Cycle]:
    return Cycle.objects.select_related("project", "current_revision", "submission", "inspection", "last_merge")


@prepared
def cycles_where(condition: Q) -> QuerySet[Cycle]:
    return whole_cycles().filter(condition)


def whole_cycle(pk: int) -> Cycle:
    return cycles_where.get(Q(pk=pk))


def _cycles(actor: Actor, slug: str, roles: tuple[str, ...]) -> Q:
    actor.require_reader("read cycles", *roles)
    return reach(actor, "project", "pk") & (Q(project__slug=slug) if slug else Q())


def cycles(actor: Actor, slug: str = "", roles: tuple[str, ...] = READERS) -> QuerySet[Cycle]:
    return whole_cycles().filter(_cycles(actor, slug, roles))


def cycle(actor: Actor, key: str, slug: str = "", roles: tuple[str, ...] = READERS) -> Cycle:
    found = cycles_where(_cycles(actor, slug, roles) & Q(key=key))
    if len(found) > 1:
        raise BadInput(f"Several projects have a cycle {key}. Name one with `project`.", field="project")
    if not found:
        raise NotFound(f"There is no cycle {one_line(key)!r} here. `cyclegate list` shows the ones there are.")
    return found[0]


def cycle_for_screens(actor: Actor, key: str, slug: str = "") -> Cycle:
    """The one door for a visual judge. The caller gives out nothing of the cycle but its title and its screens."""
    return cycle(actor, key, slug, ROLES)


def picture(actor: Actor, pixels: str) -> Picture:
    shown = Q(picture=pixels) | Q(base=pixels) | Q(highlight=pixels)
    if Shot.objects.filter(shown, reach(actor, "project", "cycle")).exists():
        return Picture(pixels)
    if DesignPicture.objects.filter(reach(actor, "project"), picture=pixels).exists():
        return Picture(pixels)
    raise NotFound("There is no such picture. `cyclegate screens` lists the ones there are.")


@prepared
def _requests(within: Q, asked_by: int | None, number: int | None = None) -> QuerySet[Request]:
    if asked_by:
        within |= Q(token=asked_by) | Q(pk__in=Asker.objects.filter(token=asked_by).values("request"))
    found = Request.objects.select_related("project", "cycle").filter(within)
    return found if number is None else found.filter(pk=number)


def _requests_of(actor: Actor) -> tuple[Q, int | None]:
    """What it reaches, and the token whose own questions it reaches besides."""
    actor.require_reader("read requests", *READERS)
    if actor.only_reviews:
        return Q(pk__in=()), actor.token_id
    return reach(actor, "project", "cycle"), actor.token_id if actor.for_one_job else None


def requests(actor: Actor) -> QuerySet[Request]:
    return _requests.queryset(*_requests_of(actor))


def request(actor: Actor, number: int) -> Request:
    if found := _requests.first(*_requests_of(actor), number):
        return found
    raise NotFound(f"There is no request {number}. Check the number.")


def run(actor: Actor, number: int) -> Run:
    actor.require_more_than_reviewer("read runs")
    runs = Run.objects.filter(reach(actor, "project", "cycle")).select_related("project", "cycle")
    if found := runs.filter(pk=number).first():
        return found
    raise NotFound(f"There is no run {number}. Check the number.")


def mailboxes(actor: Actor, slug: str = "") -> QuerySet[Mailbox]:
    """An agent reaches the mailboxes of its token's name, and unless it only reviews, those that agents share."""
    actor.require_reader("read an inbox", *READERS)
    found = Mailbox.objects.filter(reach(actor, "project")).select_related("project")
    if not actor.is_person:
        own = Q(token_name__in=Token.objects.filter(pk=actor.token_id or 0).values("name"))
        found = found.filter(own if actor.only_reviews else own | Q(token_name=""), for_people=False)
    return found.filter(project__slug=slug) if slug else found


def mailbox(actor: Actor, name: str = "", slug: str = "") -> Mailbox:
    """Without a name: the caller's own, or the only one."""
    found = list(mailboxes(actor, slug))
    if name:
        chosen = [box for box in found if same_agent(box.name, name)]
    else:
        chosen = [box for box in found if (box.for_people if actor.is_person else box.token_name)] or found
    if len(chosen) > 1:
        names = some([f"{box.name} in {box.project.slug}" for box in chosen], 8)
        raise BadInput(f"There are several mailboxes: {names}. Name one with `mailbox`.", field="mailbox")
    if not chosen:
        missing = f"no mailbox {one_line(name)!r}" if name else "no mailbox"
        raise NotFound(f"There is {missing} that you can read. The operator adds one under Inbox.", code="no_mailbox")
    return chosen[0]


def messages(actor: Actor, slug: str = "") -> QuerySet[Message]:
    found = Message.objects.filter(mailbox__in=mailboxes(actor, slug))
    return found.select_related("mailbox__project", "until_cycle")


def message(actor: Actor, number: int) -> Message:
    if found := messages(actor).filter(pk=number).first():
        return found
    raise NotFound(f"There is no message {number}. Check the number.")


def runner(actor: Actor, number: int) -> Runner:
    """Only the token that started a runner speaks for it."""
    actor.require_runner()
    if found := Runner.objects.filter(pk=number, token=actor.token_id).select_related("project").first():
        return found
    raise NotFound(f"This token started no runner {number}.")


def agent_runs(actor: Actor) -> QuerySet[AgentRun]:
    actor.require_more_than_reviewer("see what agents did")
    return AgentRun.objects.filter(reach(actor, "project", "cycle")).select_related("project", "cycle", "runner")


def agent_run(actor: Actor, number: int) -> AgentRun:
    if found := agent_runs(actor).filter(pk=number).first():
        return found
    raise NotFound(f"There is no agent's run {number}. `cyclegate runner status` lists them.")


def workflows(actor: Actor, slug: str = "") -> QuerySet[Workflow]:
    actor.require_more_than_reviewer("read workflow records")
    found = Workflow.objects.filter(reach(actor, "project", "cycle")).select_related("project")
    return found.filter(project__slug=slug) if slug else found


def workflow(actor: Actor, path: str, slug: str = "") -> Workflow:
    return _one(
        workflows(actor, slug).filter(path=path), f"record {one_line(path)!r}", "Send it: `cyclegate record push`."
    )


def designs(actor: Actor, slug: str = "") -> QuerySet[Design]:
    """A token for one job reaches those that its cycle's brief names."""
    actor.require_reader("read designs", *READERS)
    within = reach(actor, "project")
    if actor.for_one_job and (own := cycles(actor).first()):
        within = Q(project=own.project_id, surface__in=own.brief.designs)
    found = Design.objects.filter(within).select_related("project")
    return found.filter(project__slug=slug) if slug else found


def design(actor: Actor, surface: str, slug: str = "") -> Design:
    found = designs(actor, slug).filter(surface=surface)
    return _one(found, f"design {one_line(surface)!r}", "`cyclegate design propose` opens one.")


def _one(rows: QuerySet[Row], what: str, advice: str) -> Row:
    found = list(rows[:2])
    if len(found) > 1:
        raise BadInput(f"Several projects have a {what}. Name one with `project`.", field="project")
    if not found:
        raise NotFound(f"There is no {what} here. {advice}")
    return found[0]
