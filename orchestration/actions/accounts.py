"""People and tokens."""

import secrets
from datetime import timedelta
from typing import Any

from django.contrib.auth.models import User
from django.utils import timezone
from django.utils.crypto import salted_hmac

from orchestration.models import Project, Token
from orchestration.queries.access import person, token_digest
from orchestration.rules.errors import BadInput, NotFound, Refused
from orchestration.rules.roles import ROLES, Actor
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
    actor.require_person("make a token")
    if not name.strip() or len(name) > 100:
        raise BadInput("A token needs a name of up to 100 characters, such as the agent's.", field="name")
    if not roles or set(roles) - set(ROLES):
        raise BadInput(f"A token needs one or more of these roles: {', '.join(ROLES)}.", field="roles")
    if days is not None and not 0 < days <= MOST_TOKEN_DAYS:
        raise BadInput(f"A token lasts from 1 to {MOST_TOKEN_DAYS:,} days, or until it is revoked.", field="days")
    expires = timezone.now() + timedelta(days=days) if days else None
    with writing():
        roles = [role for role in ROLES if role in roles]
        token, secret = mint(project, one_line(name), roles, expires_at=expires, made_by_id=actor.user_id)
        record(actor, "token.created", f"made the token {token.name}", project, token=token.pk, roles=roles)
    return secret


def mint(project: Project, name: str, roles: list[str], **narrowing: Any) -> tuple[Token, str]:
    secret = f"cg_{secrets.token_urlsafe(30)}"
    return project.tokens.create(name=name, roles=roles, digest=token_digest(secret), **narrowing), secret


def revoke_token(actor: Actor, project: Project, number: int) -> None:
    actor.require_person("revoke a token")
    with writing():
        token = project.tokens.filter(pk=number, revoked_at=None).first()
        if token is None:
            raise NotFound(f"There is no live token {number} in {project.slug}.")
        token.revoked_at = timezone.now()
        token.save()
        project.tokens.filter(agent_run__runner__token=token, revoked_at=None).update(revoked_at=token.revoked_at)
        record(actor, "token.revoked", f"revoked the token {token.name}", project, token=token.pk)
