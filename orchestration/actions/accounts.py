"""People and tokens."""

import secrets
from collections.abc import Collection
from datetime import timedelta
from typing import Any

from django.contrib.auth.models import User
from django.utils import timezone
from django.utils.crypto import salted_hmac

from orchestration.models import Project, Token
from orchestration.queries.access import person, token_digest, tokens
from orchestration.rules.errors import BadInput, NotFound, Refused
from orchestration.rules.roles import ROLES, Actor, spoken
from orchestration.rules.words import one_line

from .base import record, writing

MOST_TOKEN_DAYS = 3_650


def setup_code() -> str:
    """The secret part of the link that makes the first account. It is worthless once one exists."""
    return salted_hmac("cyclegate.setup", "", algorithm="sha256").hexdigest()[:32]


def create_operator(user: User) -> None:
    with writing():
        if User.objects.exists():
            raise Refused("The operator's account exists already. Sign in with it.")
        user.is_superuser = user.is_staff = True
        user.save()
        record(person(user), "account.created", "created the operator's account")


def set_email(user: User, email: str) -> None:
    with writing():
        User.objects.filter(pk=user.pk).update(email=email)
        record(person(user), "account.changed", "changed their email address")


def create_token(actor: Actor, project: Project, name: str, roles: list[str], days: int | None = None) -> str:
    """Only a hash is kept, so the token can be shown this once."""
    require_may_grant(actor, project, roles)
    if not name.strip() or len(name) > 100:
        raise BadInput("A token needs a name of up to 100 characters, such as the agent's.", field="name")
    if not roles or set(roles) - set(ROLES):
        raise BadInput(f"A token needs one or more of these roles: {', '.join(ROLES)}.", field="roles")
    if days is not None and not 0 < days <= MOST_TOKEN_DAYS:
        raise BadInput(f"A token lasts from 1 to {MOST_TOKEN_DAYS:,} days, or until it is revoked.", field="days")
    expires = timezone.now() + timedelta(days=days) if days else None
    with writing():
        if not actor.operates(project.pk):
            _require_own_name(actor, project, one_line(name))
        roles = [role for role in ROLES if role in roles]
        token, secret = mint(project, one_line(name), roles, expires_at=expires, made_by_id=actor.user_id)
        record(actor, "token.created", f"made the token {token.name}", project, token=token.pk, roles=roles)
    return secret


def require_may_grant(actor: Actor, project: Project, roles: Collection[str]) -> None:
    """Nobody makes a token that can do more than they can."""
    actor.require_person("make a token", *ROLES, within=project.pk)
    for role in (role for role in ROLES if role in roles):
        actor.require_person(f"make a token with the role {spoken(role)}", role, within=project.pk)


def _require_own_name(actor: Actor, project: Project, name: str) -> None:
    """A name brings a mailbox, drafts and a place in the history with it."""
    others = project.tokens.filter(name=name).exclude(made_by=actor.user_id or 0)
    if others.exists() or project.mailboxes.filter(token_name=name).exists():
        raise Refused(f"Only an operator can make another token called {name}. Choose another name.", field="name")


def mint(project: Project, name: str, roles: list[str], **narrowing: Any) -> tuple[Token, str]:
    secret = f"cg_{secrets.token_urlsafe(30)}"
    return project.tokens.create(name=name, roles=roles, digest=token_digest(secret), **narrowing), secret


def revoke_token(actor: Actor, project: Project, number: int) -> None:
    actor.require_person("revoke a token", *ROLES, within=project.pk)
    with writing():
        token = tokens(actor, project).filter(pk=number).first()
        if token is None:
            raise NotFound(f"There is no live token {number} in {project.slug}.")
        revoke(actor, token)


def revoke(actor: Actor, token: Token) -> None:
    """With those that its runners handed out. The caller holds the write lock."""
    token.revoked_at = timezone.now()
    token.save()
    Token.objects.filter(agent_run__runner__token=token, revoked_at=None).update(revoked_at=token.revoked_at)
    record(actor, "token.revoked", f"revoked the token {token.name}", token.project, token=token.pk)
