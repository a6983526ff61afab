"""Only these of allauth's pages are served. It has others, such as sign-up, that must not be."""

from collections.abc import Callable
from typing import Any

from django.conf import settings
from django.contrib.auth.views import LogoutView
from django.http import HttpRequest, HttpResponse
from django.urls import path
from django.utils.module_loading import import_string
from django.views.generic import RedirectView


def lazy(name: str) -> Callable[..., HttpResponse]:
    """allauth's views bring libraries for cryptography and security keys, which are loaded when someone signs in."""

    def view(request: HttpRequest, **kwargs: Any) -> HttpResponse:
        return import_string(name)(request, **kwargs)

    return view


OURS, TOTP, CODES = "orchestration.web.signin", "allauth.mfa.totp.views", "allauth.mfa.recovery_codes.views"
PROVIDER = {"provider_id": settings.SSO_ID}

urlpatterns = [
    path("login/", lazy(f"{OURS}.sign_in"), name="account_login"),
    path("login/code/", lazy(f"{OURS}.second_factor"), name="mfa_authenticate"),
    path("login/forgotten/", lazy(f"{OURS}.forgotten"), name="account_reset_password"),
    path("login/reset/<uidb64>/<token>/", lazy(f"{OURS}.reset")),
    path("login/invitation/<secret>/", lazy(f"{OURS}.invitation")),
    path("login/sso/", lazy(f"{OURS}.sso"), PROVIDER, name="openid_connect_login"),
    path("login/sso/callback/", lazy(f"{OURS}.sso_callback"), PROVIDER, name="openid_connect_callback"),
    path("logout/", LogoutView.as_view(), name="logout"),
    path("settings/account/confirm/", lazy(f"{OURS}.confirm_password"), name="account_reauthenticate"),
    path("settings/account/confirm/code/", lazy(f"{OURS}.confirm_code"), name="mfa_reauthenticate"),
    path("settings/account/factor/", RedirectView.as_view(pattern_name="account"), name="mfa_index"),
    path("settings/account/factor/on/", lazy(f"{TOTP}.activate_totp"), name="mfa_activate_totp"),
    path("settings/account/factor/off/", lazy(f"{TOTP}.deactivate_totp"), name="mfa_deactivate_totp"),
    path("settings/account/codes/", lazy(f"{CODES}.view_recovery_codes"), name="mfa_view_recovery_codes"),
    path("settings/account/codes/new/", lazy(f"{CODES}.generate_recovery_codes"), name="mfa_generate_recovery_codes"),
]
