"""Accounts and invitations, as an administrator sees them."""

from collections import defaultdict
from typing import Any

from django.apps import apps
from django.contrib.auth.models import User

from orchestration.models import Invitation, Membership, Project
from orchestration.rules.errors import NotFound
from orchestration.rules.roles import CYCLEGATE, Actor

from .access import token_digest

NO_INVITATION = "This invitation was used, was cancelled or has expired. Sign in, or ask for a new one."


def accounts(actor: Actor) -> list[dict[str, Any]]:
    actor.require_admin("see the accounts")
    # By name, since the workers import this module and do not load allauth.
    guarded = set(apps.get_model("mfa.Authenticator").objects.filter(type="totp").values_list("user", flat=True))
    roles: dict[int, dict[str, list[str]]] = defaultdict(dict)
    for member, slug, held in Membership.objects.order_by("project__slug").values_list(
        "user", "project__slug", "roles"
    ):
        roles[member][slug] = held
    return [
        {
            "id": user.pk,
            "username": user.username,
            "email": user.email,
            "active": user.is_active,
            "admin": user.is_superuser,
            "second_factor": user.pk in guarded,
            "last_sign_in": user.last_login,
            "roles": roles[user.pk],
        }
        for user in User.objects.order_by("-is_active", "username")
    ]


def invitations(actor: Actor) -> list[dict[str, Any]]:
    actor.require_admin("see the invitations")
    slugs = {str(pk): slug for pk, slug in Project.objects.values_list("pk", "slug")}
    return [
        {
            "id": invitation.pk,
            "email": invitation.email,
            "admin": invitation.is_admin,
            "roles": {slugs[pk]: roles for pk, roles in invitation.roles.items() if pk in slugs},
            "expires_at": invitation.expires_at,
        }
        for invitation in Invitation.live()
    ]


def invitation(secret: str) -> Invitation:
    if found := Invitation.live().filter(digest=token_digest(secret)).select_related("by").first():
        return found
    raise NotFound(NO_INVITATION)


def name_is_taken(username: str) -> bool:
    """Nobody may pass for someone else in the history, or for the server."""
    return username.lower() == CYCLEGATE.name.lower() or User.objects.filter(username__iexact=username).exists()
