"""The People page, and a person's own account."""

from typing import Any

from allauth.mfa.models import Authenticator
from allauth.socialaccount.models import SocialAccount
from django import forms
from django.conf import settings
from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.contrib.auth.forms import PasswordChangeForm
from django.contrib.auth.models import User
from django.http import HttpResponse
from django.shortcuts import redirect, render

from orchestration.actions import accounts, people
from orchestration.models import Project
from orchestration.queries import access
from orchestration.queries import people as listed
from orchestration.rules.approvals import MEMBER_ROLES
from orchestration.rules.roles import spoken

from .forms import Form, plain_passwords
from .pages import Visit, number, page, paged
from .throttling import guessable

CHANGES = {
    "deactivate": ({"active": False}, "Deactivated {}, ended their sessions and revoked the tokens that they made."),
    "reactivate": ({"active": True}, "{} can sign in again."),
    "promote": ({"admin": True}, "{} is an administrator."),
    "demote": ({"admin": False}, "{} is no longer an administrator."),
}


class InvitationForm(Form):
    email = forms.CharField(label="Email address", widget=forms.EmailInput({"autocomplete": "off"}))
    admin = forms.BooleanField(
        label="Administrator",
        required=False,
        help_text="Sees every project, adds repositories and webhooks, and invites people.",
    )

    def __init__(self, data: Any, projects: list[Project]):
        super().__init__(data)
        self.slugs = [project.slug for project in projects]
        for slug in self.slugs:
            self.fields[f"roles-{slug}"] = forms.MultipleChoiceField(
                label=f"Roles in {slug}",
                choices={role: spoken(role) for role in MEMBER_ROLES},
                required=False,
                widget=forms.CheckboxSelectMultiple,
            )

    def roles(self) -> dict[str, list[str]]:
        return {slug: self.cleaned_data[f"roles-{slug}"] for slug in self.slugs}


class EmailForm(Form):
    email = forms.EmailField(
        label="Email address", required=False, max_length=254, help_text="Leave it empty to get no mail."
    )
    password = forms.CharField(
        label="Your password",
        strip=False,
        widget=forms.PasswordInput({"autocomplete": "current-password"}),
        help_text="A link to reset it would go to this address.",
    )

    def __init__(self, data: Any, user: User):
        super().__init__(data, initial={"email": user.email})
        self.user = user
        if not user.has_usable_password():
            del self.fields["password"]

    def clean_password(self) -> None:
        if not self.user.check_password(self.cleaned_data["password"]):
            raise forms.ValidationError("That is not your password.")


@page("GET", "POST")
def index(request: Visit) -> HttpResponse:
    request.actor.require_admin("see the accounts")
    doing, chosen, link = request.POST.get("do", ""), number(request.POST.get("id")), ""
    if doing in CHANGES:
        how, said = CHANGES[doing]
        messages.success(request, said.format(people.change(request.actor, chosen, **how).username))
        return redirect("people")
    if doing == "cancel":
        people.cancel_invitation(request.actor, chosen)
        messages.success(request, "Cancelled the invitation.")
        return redirect("people")
    projects = list(access.projects(request.actor))
    form = InvitationForm(request.POST if doing == "invite" else None, projects)
    if form.is_valid():
        with form.showing_refusals():
            link = people.invite(request.actor, form.cleaned_data["email"], form.cleaned_data["admin"], form.roles())
            form = InvitationForm(None, projects)
    words = request.GET.get("q", "").lower()
    found = [each for each in listed.accounts(request.actor) if words in f"{each['username']} {each['email']}".lower()]
    context = {
        "page": paged(request, found),
        "invitations": listed.invitations(request.actor),
        "form": form,
        "link": link,
        "days": people.INVITATION_DAYS,
        "sends_mail": settings.SENDS_MAIL,
    }
    return render(request, "settings/people.html", context, status=form.status)


@page("GET", "POST")
@guessable()
def account(request: Visit) -> HttpResponse:
    user, doing = request.user, request.POST.get("do")
    email = EmailForm(request.POST if doing == "email" else None, user)
    password = plain_passwords(PasswordChangeForm(user, request.POST if doing == "password" else None))
    connected = SocialAccount.objects.filter(user=user, provider=settings.SSO_ID)
    if email.is_valid():
        accounts.set_email(user, email.cleaned_data["email"])
        messages.success(request, "Saved your address.")
    elif password.is_valid():
        update_session_auth_hash(request, password.save())
        people.note(user, "changed their password")
        messages.success(request, "Changed your password, and signed you out everywhere else.")
    elif doing == "disconnect" and user.has_usable_password():
        if connected.delete()[0]:
            people.note(user, "disconnected single sign-on")
    else:
        factors = {each.type: each for each in Authenticator.objects.filter(user=user)}
        codes = factors.get(Authenticator.Type.RECOVERY_CODES)
        context = {
            "email": email,
            "password": password if user.has_usable_password() else None,
            "factor": Authenticator.Type.TOTP in factors,
            "codes": len(codes.wrap().get_unused_codes()) if codes else 0,
            "sso": settings.SSO_NAME,
            "connected": connected.exists(),
        }
        return render(request, "settings/account.html", context, status=422 if doing else 200)
    return redirect("account")
