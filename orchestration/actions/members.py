"""Giving people roles in a project."""

from collections.abc import Mapping, Sequence

from django.contrib.auth.models import User

from orchestration.models import Project, Request, Token
from orchestration.queries import access, members
from orchestration.rules.approvals import MEMBER_ROLES
from orchestration.rules.errors import BadInput, Forbidden, Refused
from orchestration.rules.kinds import KINDS, RULED
from orchestration.rules.roles import Actor, spoken
from orchestration.rules.words import count, one_line, some

from . import accounts, mail
from .base import record, writing


def set_roles(actor: Actor, project: Project, wanted: Mapping[str, Sequence[str]]) -> None:
    """By username. Someone with no role is no longer a member, and those who are not named keep what they have."""
    actor.require_person("give roles", within=project.pk)
    wanted = {username: known_roles(asked) for username, asked in wanted.items()}
    with writing():
        project.refresh_from_db(fields=["approval_rules"])
        before = require_in_charge(actor, project)
        for username, roles in wanted.items():
            if roles != before.get((user := members.named(username)).pk, []):
                give(actor, project, user, roles)
                take_back_excess(actor, user)
        require_enough_people(project)


def known_roles(asked: Sequence[str]) -> list[str]:
    if unknown := set(asked) - set(MEMBER_ROLES):
        raise BadInput(f"{one_line(min(unknown))!r} is not a role. These are: {', '.join(MEMBER_ROLES)}.")
    return [role for role in MEMBER_ROLES if role in asked]


def give(actor: Actor, project: Project, user: User, roles: Sequence[str]) -> None:
    project.members.filter(user=user).delete()
    if roles:
        project.members.create(user=user, roles=roles)
    name = user.username
    text = f"made {name} {', '.join(map(spoken, roles))}" if roles else f"took every role from {name}"
    record(actor, "member.changed", text, project, user=name, roles=roles)


def take_back_excess(actor: Actor, user: User) -> None:
    """Someone who lost a role may have kept a copy of the tokens that they made. The caller holds the write lock."""
    now, roster = access.person(user), members.Roster()
    for token in Token.live().filter(made_by=user).select_related("project"):
        if not all(now.holds(role, within=token.project_id) for role in token.roles):
            accounts.revoke(actor, token)
    for request in Request.objects.filter(state=Request.State.OPEN, assigned_to=user).select_related("project"):
        if user not in roster.deciders(request.project_id, request.rule):
            Request.objects.filter(pk=request.pk).update(assigned_to=None)
            mail.request_opened(request)


def require_in_charge(actor: Actor, project: Project) -> dict[int, list[str]]:
    """Gives everyone's roles."""
    everyone = members.roles_in(project)
    if actor.name not in (operators := members.in_charge(everyone)):
        raise Forbidden(f"Only an operator of {project.slug} can change roles and who decides. Ask {some(operators)}.")
    return {user.pk: roles for user, roles in everyone.items()}


def require_enough_people(project: Project) -> None:
    roster = members.Roster()
    for kind in RULED:
        rule = project.rule_for(kind)
        if (able := len(roster.deciders(project.pk, rule))) < rule.people:
            raise Refused(
                f"Nothing was changed. To {KINDS[kind].need} would need {rule.demand or 'an operator'}, "
                f"and {count(able, 'account')} could. Give someone the role, or ask for less."
            )
