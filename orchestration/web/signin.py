"""Every way in. Each passes through allauth's sign-in, which asks for the second factor, or makes a new account."""

from typing import Any

from allauth.account import views as account_views
from allauth.account.forms import LoginForm
from allauth.account.internal.stagekit import get_pending_stage
from allauth.mfa.base import views as factor_views
from django import forms
from django.conf import settings
from django.contrib import messages
from django.contrib.auth import login
from django.contrib.auth.forms import BaseUserCreationForm
from django.contrib.auth.models import User
from django.contrib.auth.views import PasswordResetConfirmView
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.module_loading import import_string
from django.views.decorators.http import require_http_methods, require_POST

from orchestration.actions import people, throttling
from orchestration.queries.people import invitation as invitation_for
from orchestration.rules.errors import Problem

from .errors import explain
from .forms import Form, plain_passwords
from .throttling import address, guessable

FORM_METHODS = ["GET", "HEAD", "POST"]
OIDC_VIEWS = "allauth.socialaccount.providers.openid_connect.views"


class SignInForm(LoginForm):
    def __init__(self, *args: Any, **kwargs: Any):
        super().__init__(*args, **kwargs)
        self.fields["login"].widget.attrs = {"autocomplete": "username", "autofocus": True, "autocapitalize": "none"}
        self.fields["password"].widget.attrs.pop("placeholder")

    def add_prefix(self, field_name: str) -> str:
        return "username" if field_name == "login" else field_name  # Scripts post it under Django's name.


class SignIn(account_views.LoginView):
    template_name = "accounts/login.html"
    form_class = SignInForm

    def get_context_data(self, **kwargs: object) -> dict[str, object]:
        return dict(super().get_context_data(**kwargs), first_run=not User.objects.exists(), sso=settings.SSO_NAME)


def _half_signed_in(request: HttpRequest) -> str:
    stage = get_pending_stage(request)
    return str(stage.login.user.username) if stage and stage.login.user else ""


sign_in = guessable(lambda request: request.POST.get("username", ""))(SignIn.as_view())
confirm_password = guessable()(account_views.reauthenticate)
confirm_code = guessable()(factor_views.reauthenticate)


@require_http_methods(FORM_METHODS)
@guessable(_half_signed_in)
def second_factor(request: HttpRequest) -> HttpResponse:
    if request.method == "POST" and "code" not in request.POST:  # allauth would take it for a security key's answer.
        return redirect("mfa_authenticate")
    return factor_views.authenticate(request)


class JoinForm(Form, BaseUserCreationForm):
    class Meta:
        model = User
        fields = ("username",)
        help_texts = {"username": "It names you in the history. Letters, digits and @ . + - _"}


@require_http_methods(FORM_METHODS)
def invitation(request: HttpRequest, secret: str) -> HttpResponse:
    try:
        invited = invitation_for(secret)
    except Problem as problem:
        return explain(request, problem)
    form = plain_passwords(JoinForm(request.POST if request.method == "POST" else None))
    if form.is_valid():
        with form.showing_refusals():
            user = form.save(commit=False)
            people.accept(invited, user)
            login(request, user)
            return redirect("queue")
    context = {"form": form, "invitation": invited, "secret": secret, "sso": settings.SSO_NAME}
    return render(request, "accounts/invitation.html", context, status=form.status)


class ForgottenForm(Form):
    email = forms.EmailField(label="Your email address", max_length=254)


@require_http_methods(FORM_METHODS)
def forgotten(request: HttpRequest) -> HttpResponse:
    form = ForgottenForm(request.POST if request.method == "POST" else None)
    if form.is_valid() and settings.SENDS_MAIL:
        email = form.cleaned_data["email"]
        try:
            throttling.attempt(failed_logins_by_address=address(request), reset_mails=email.lower())
        except Problem as problem:
            return explain(request, problem)
        people.mail_reset_link(email)
        messages.success(request, "If an account with a password has that address, a link is on its way to it.")
        return redirect("account_login")
    context = {"form": form, "sends_mail": settings.SENDS_MAIL}
    return render(request, "accounts/forgotten.html", context, status=form.status)


class Reset(PasswordResetConfirmView):
    """Django's own. It signs nobody in and touches nothing but the password, so the second factor is still asked."""

    template_name = "accounts/reset.html"
    success_url = "/login/"

    def get_form(self, form_class: Any = None) -> Any:
        return plain_passwords(super().get_form(form_class))

    def form_valid(self, form: Any) -> HttpResponse:
        response = super().form_valid(form)
        people.note(form.user, "reset their password")
        messages.success(self.request, "Your password is changed. Sign in with it.")
        return response


reset = Reset.as_view()


def _provider_view(name: str, request: HttpRequest, provider_id: str) -> HttpResponse:
    if not settings.SSO_NAME:
        raise Http404
    return import_string(f"{OIDC_VIEWS}.{name}")(request, provider_id)


@require_POST
def sso(request: HttpRequest, provider_id: str) -> HttpResponse:
    request.session["invitation"] = request.POST.get("invitation", "")
    response = _provider_view("login", request, provider_id)
    if response.status_code != 302:
        return response
    # Our policy lets no form lead to another site, even by a redirect, so a page of our own goes on from here.
    return render(request, "accounts/leaving.html", {"to": response["Location"], "sso": settings.SSO_NAME})


def sso_callback(request: HttpRequest, provider_id: str) -> HttpResponse:
    return _provider_view("callback", request, provider_id)
