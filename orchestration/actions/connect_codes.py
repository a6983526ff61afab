"""One line that connects a repository's agents. Only a person makes tokens, so a person makes the code for them."""

import secrets
from datetime import timedelta

from django.utils import timezone

from orchestration.models import ConnectCode, Project
from orchestration.queries import access
from orchestration.rules.errors import Problem
from orchestration.rules.roles import CODE_PREFIX, Actor

from .accounts import create_token, require_may_grant
from .base import record, writing

GOOD_FOR = timedelta(hours=1)
TOKENS = {
    "token": ("agent", ["coordinator", "writer"]),
    "reviewer": ("reviewer", ["reviewer"]),
    "visual_judge": ("visual judge", ["visual_judge"]),
}
GRANTS = {role for _, roles in TOKENS.values() for role in roles}


class NoCode(Problem):
    status = 401
    code = "unauthorized"


def make(actor: Actor, project: Project) -> str:
    require_may_grant(actor, project, GRANTS)
    code, now = CODE_PREFIX + secrets.token_urlsafe(24), timezone.now()
    with writing():
        ConnectCode.objects.filter(expires_at__lt=now).delete()
        project.connect_codes.create(
            digest=access.token_digest(code), by_id=actor.user_id or 0, expires_at=now + GOOD_FOR
        )
        record(actor, "token.invited", "made a one-time code to connect an agent", project)
    return code


def redeem(code: str) -> dict[str, str]:
    """The tokens are made in the name of whoever made the code, if they still may."""
    live = ConnectCode.objects.filter(
        digest=access.token_digest(code), expires_at__gt=timezone.now(), by__is_active=True
    )
    with writing():
        if (made := live.first()) is None:
            raise NoCode("This code is used or expired. Press “Connect an agent” on the project's page for another.")
        actor = access.person(made.by)
        project = access.project(actor, made.project.slug)
        made.delete()
        taken = set(project.tokens.values_list("name", flat=True))
        number = next(
            n for n in range(1, len(taken) + 2) if not taken & {_name(name, n) for name, _ in TOKENS.values()}
        )
        return {key: create_token(actor, project, _name(name, number), roles) for key, (name, roles) in TOKENS.items()}


def _name(name: str, number: int) -> str:
    return name if number == 1 else f"{name} {number}"
