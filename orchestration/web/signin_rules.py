"""Where Cyclegate departs from allauth's defaults. allauth loads this module before it does anything for anyone."""

import logging
import re
from itertools import count
from typing import Any

from allauth.account.adapter import DefaultAccountAdapter
from allauth.core import context
from allauth.core.exceptions import ImmediateHttpResponse
from allauth.mfa import signals as factor_signals
from allauth.mfa.adapter import DefaultMFAAdapter
from allauth.socialaccount import signals as sso_signals
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from django.conf import settings
from django.contrib import messages
from django.contrib.auth.models import User
from django.dispatch import receiver
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme

from orchestration.actions import people
from orchestration.actions.base import writing
from orchestration.models import Invitation
from orchestration.models.sealed import seal, unseal
from orchestration.queries.people import invitation, name_is_taken
from orchestration.rules.errors import Forbidden, Problem

log = logging.getLogger(__name__)


def _turned_away(request: HttpRequest, why: str) -> HttpResponse:
    messages.error(request, why)
    return redirect("account" if request.user.is_authenticated else "account_login")


class Accounts(DefaultAccountAdapter):
    error_messages = DefaultAccountAdapter.error_messages | {
        "username_password_mismatch": "That username or password is not correct."
    }

    def is_open_for_signup(self, request: HttpRequest) -> bool:
        return False

    def is_ajax(self, request: HttpRequest) -> bool:
        return False

    def is_safe_url(self, url: str) -> bool:
        return url_has_allowed_host_and_scheme(url, context.request.get_host())

    def respond_user_inactive(self, request: HttpRequest, user: User) -> HttpResponse:
        return _turned_away(request, "This account was deactivated. Ask an administrator.")

    def get_reauthentication_methods(self, user: User) -> list[dict[str, Any]]:
        """The second factor where there is one, so that the password alone cannot remove it."""
        methods = super().get_reauthentication_methods(user)
        return [method for method in methods if method["id"] == "mfa_reauthenticate"] or list(methods)

    def is_reauthentication_required(self, *, app: str) -> bool:
        """Someone who has only single sign-on has nothing to confirm with until they add a factor."""
        return bool(self.get_reauthentication_methods(context.request.user))


class Factors(DefaultMFAAdapter):
    def encrypt(self, text: str) -> str:
        return seal(text)

    def decrypt(self, encrypted_text: str) -> str:
        return str(unseal(encrypted_text, ""))


class SingleSignOn(DefaultSocialAccountAdapter):
    def pre_social_login(self, request: HttpRequest, sociallogin: Any) -> None:
        """An unknown identity needs an invitation. It never takes over an account by having the same address."""
        if sociallogin.is_existing or sociallogin.state.get("process") == "connect":
            return
        try:
            invited = _invitation(request, sociallogin)
            with writing():
                user = User(username=_free_name(sociallogin.user.username or invited.email))
                user.set_unusable_password()
                people.accept(invited, user)
                sociallogin.connect(request, user)
        except Problem as problem:
            raise ImmediateHttpResponse(_turned_away(request, problem.message)) from None

    def get_connect_redirect_url(self, request: HttpRequest, socialaccount: Any) -> str:
        return reverse("account")

    def on_authentication_error(self, request: HttpRequest, provider: Any, **about: Any) -> None:
        if cause := about.get("exception"):
            log.warning("Single sign-on failed: %s (%s)", cause, cause.__cause__ or type(cause).__name__)
        why = "The server's log says why." if cause else "It was cancelled, or took too long. Try again."
        raise ImmediateHttpResponse(_turned_away(request, f"{settings.SSO_NAME} did not sign you in. {why}"))


def _invitation(request: HttpRequest, sociallogin: Any) -> Invitation:
    if secret := request.session.pop("invitation", ""):
        return invitation(secret)
    vouched = [each.email.lower() for each in sociallogin.email_addresses if each.verified]
    if found := Invitation.live().filter(email__in=vouched).first():
        return found
    raise Forbidden(
        "No account here is connected to that identity. Use the link in your invitation, "
        "or sign in with your password and connect it under Settings."
    )


def _free_name(wish: str) -> str:
    stem = re.sub(r"[^\w.+-]", "", wish.partition("@")[0], flags=re.ASCII)[:100] or "person"
    return next(name for number in count(1) if not name_is_taken(name := f"{stem}{number if number > 1 else ''}"))


@receiver(factor_signals.authenticator_added)
def _factor_added(request: HttpRequest, user: User, authenticator: Any, **_: Any) -> None:
    if authenticator.type == "totp":
        people.end_sessions(user, but=request.session.session_key)  # None of them has shown the factor.
        people.note(user, "turned on a second factor")


@receiver(factor_signals.authenticator_removed)
def _factor_removed(user: User, authenticator: Any, **_: Any) -> None:
    if authenticator.type == "totp":
        people.note(user, "turned off their second factor")


@receiver(sso_signals.social_account_added)
def _connected(sociallogin: Any, **_: Any) -> None:
    people.note(sociallogin.user, "connected single sign-on")
