"""Letting people in and out: invitations, administrators, deactivation, and a forgotten password."""

import secrets
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import timedelta

from allauth.mfa.models import Authenticator
from django.conf import settings
from django.contrib.auth import SESSION_KEY
from django.contrib.auth.models import User
from django.contrib.auth.tokens import default_token_generator
from django.contrib.sessions.models import Session
from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from django.utils import timezone
from django.utils.http import urlsafe_base64_encode

from orchestration.models import Invitation, Project, Token
from orchestration.queries import access, people
from orchestration.rules.errors import BadInput, Forbidden, NotFound, Refused
from orchestration.rules.roles import CYCLEGATE, Actor

from . import accounts, members, outbox
from .base import record, writing

INVITATION_DAYS = 7


@contextmanager
def _administering(actor: Actor, deed: str) -> Iterator[User]:
    """Asked again under the lock, so that two administrators cannot remove each other and leave none."""
    actor.require_admin(deed)
    with writing():
        admin = User.objects.filter(pk=actor.user_id or 0, is_active=True, is_superuser=True).first()
        if admin is None:
            raise Forbidden(f"You are no longer an administrator, so you cannot {deed}.")
        yield admin


def invite(actor: Actor, email: str, is_admin: bool, roles: Mapping[str, Sequence[str]]) -> str:
    """`roles` is by project. Gives the link, which can be shown this once. An earlier one for the address ends."""
    email, secret = email.strip().lower(), secrets.token_urlsafe(32)
    link = f"{settings.BASE_URL}/login/invitation/{secret}/"
    with _administering(actor, "invite someone") as admin:
        try:
            validate_email(email if len(email) <= 254 else "")
        except ValidationError:
            raise BadInput("That is not an email address. Write it as name@example.org.", field="email") from None
        if holder := User.objects.filter(email__iexact=email).first():
            raise Refused(f"{holder.username} has that address already. Change that account instead.", field="email")
        given = {}
        for slug, asked in roles.items():
            if asked:
                project = access.project(actor, slug)
                members.require_in_charge(actor, project)
                given[project.pk] = members.known_roles(asked)
        if not given and not is_admin:
            raise BadInput("Give them a role in a project, or make them an administrator.")
        Invitation.objects.filter(email=email).delete()
        expires = timezone.now() + timedelta(days=INVITATION_DAYS)
        fields = {"is_admin": is_admin, "roles": given, "by": admin, "expires_at": expires}
        Invitation.objects.create(email=email, digest=access.token_digest(secret), **fields)
        record(actor, "person.invited", f"invited {email}", admin=is_admin)
        outbox.letter(
            email,
            f"{actor.name} invited you to Cyclegate",
            f"{actor.name} invited you to Cyclegate, where people decide on the work of coding agents. "
            f"The link works once, for {INVITATION_DAYS} days.",
            "Create your account",
            link,
        )
    return link


def cancel_invitation(actor: Actor, number: int) -> None:
    with _administering(actor, "cancel an invitation"):
        invitation = Invitation.objects.filter(pk=number).first()
        if invitation is None:
            raise NotFound(f"There is no invitation {number}. It may have been accepted.")
        invitation.delete()
        record(actor, "person.uninvited", f"cancelled the invitation of {invitation.email}")


def accept(invitation: Invitation, user: User) -> None:
    """`user` is not saved yet."""
    with writing():
        if not Invitation.live().filter(pk=invitation.pk, digest=invitation.digest).delete()[0]:
            raise NotFound(people.NO_INVITATION)
        if people.name_is_taken(user.username):
            raise Refused("That name is taken. Choose another.", field="username")
        user.email, user.is_superuser, user.is_staff = invitation.email, invitation.is_admin, invitation.is_admin
        user.save()
        joiner = Actor(user.username, is_person=True)
        record(joiner, "account.created", f"joined, invited by {invitation.by.username}", admin=invitation.is_admin)
        for project in Project.objects.filter(pk__in=invitation.roles):
            members.give(access.person(invitation.by), project, user, invitation.roles[str(project.pk)])


def change(actor: Actor, number: int, *, active: bool | None = None, admin: bool | None = None) -> User:
    with _administering(actor, "change an account") as changer:
        user = User.objects.filter(pk=number).first()
        if user is None:
            raise NotFound(f"There is no account {number}. Check the number.")
        if user == changer:
            raise Refused("You cannot do that to your own account. Ask another administrator.")
        if admin not in (None, user.is_superuser):
            user.is_superuser = user.is_staff = bool(admin)
            text = f"made {user.username} {'an' if admin else 'no longer an'} administrator"
            record(actor, "account.changed", text, user=user.username, admin=admin)
        if active not in (None, user.is_active):
            user.is_active = bool(active)
            text = f"{'reactivated' if active else 'deactivated'} {user.username}"
            record(actor, "account.changed", text, user=user.username, active=active)
        user.save()
        if not (user.is_active and user.is_superuser):
            Invitation.objects.filter(by=user).delete()
            members.take_back_excess(actor, user)
        if not user.is_active:
            end_sessions(user)
            for token in Token.live().filter(made_by=user):  # They may have kept a copy.
                accounts.revoke(actor, token)
    return user


def end_sessions(user: User, *, but: str | None = None) -> None:
    sessions = Session.objects.filter(expire_date__gt=timezone.now()).exclude(pk=but).iterator()
    theirs = [session.pk for session in sessions if session.get_decoded().get(SESSION_KEY) == str(user.pk)]
    Session.objects.filter(pk__in=theirs).delete()


def note(user: User, deed: str) -> None:
    """Put a change to how someone signs in into the history."""
    with writing():
        record(Actor(user.username, is_person=True), "account.changed", deed)


def remove_second_factor(username: str) -> None:
    """Only a shell command calls this, so it takes the server's own account."""
    with writing():
        if not Authenticator.objects.filter(user__username=username).delete()[0]:
            raise NotFound(f"No account called {username!r} has a second factor. Check the name.")
        record(CYCLEGATE, "account.changed", f"removed the second factor of {username}, on a shell command")


def mail_reset_link(email: str) -> None:
    for user in User.objects.filter(email__iexact=email, is_active=True):
        # A password would take someone who has only single sign-on around their provider's own checks.
        if user.has_usable_password():
            code = f"{urlsafe_base64_encode(str(user.pk).encode())}/{default_token_generator.make_token(user)}"
            outbox.letter(
                user.email,
                "Reset your Cyclegate password",
                f"Someone asked to reset the password of {user.username}. If that was not you, ignore this. "
                "The link works once, for an hour.",
                "Choose a new password",
                f"{settings.BASE_URL}/login/reset/{code}/",
            )
