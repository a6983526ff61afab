"""Settings for notifications: a person's preferences, webhooks, what was delivered, and unsubscribing."""

from functools import cache
from typing import Any
from zoneinfo import available_timezones

from django import forms
from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_http_methods

from orchestration.actions import notifications
from orchestration.models import Preferences, Project, Webhook
from orchestration.queries import access
from orchestration.queries.notifications import for_browser, outbox, topics, unsubscriber, webhooks
from orchestration.rules import pacing
from orchestration.rules.errors import Problem, Refused
from orchestration.rules.words import count

from .errors import explain
from .forms import Form, line
from .pages import Visit, number, page, paged

STATES = {"failing": "Failing", "queued": "Not sent yet", "sent": "Sent", "kept": "Kept"}


@cache
def _zones() -> list[tuple[str, str]]:
    return [(zone, zone.replace("_", " ")) for zone in sorted(available_timezones() - {"localtime", "Factory"})]


def _clock(label: str) -> forms.TimeField:
    return forms.TimeField(label=label, required=False, widget=forms.TimeInput({"type": "time"}, "%H:%M"))


def _ticks(label: str, choices: dict[str, str]) -> forms.MultipleChoiceField:
    return forms.MultipleChoiceField(label=label, choices=choices, required=False, widget=forms.CheckboxSelectMultiple)


class PreferencesForm(Form):
    mail = forms.BooleanField(label="Send me mail", required=False)
    gap_minutes = forms.TypedChoiceField(
        label="At most one mail in",
        choices=pacing.GAPS,
        coerce=int,
        help_text="The first goes at once. What follows is gathered into one digest.",
    )
    remind_hours = forms.TypedChoiceField(label="Remind me of what still waits", choices=pacing.REMINDERS, coerce=int)
    quiet_from, quiet_until = _clock("Quiet from"), _clock("Until")
    quiet_weekends = forms.BooleanField(label="Quiet all Saturday and Sunday", required=False)
    time_zone = forms.ChoiceField(label="Time zone", choices=_zones)

    def __init__(self, data: Any, wishes: Preferences, projects: list[Project]):
        self.offered = {
            "topics": {name: need.capitalize() for name, need in topics().items()},
            "projects": {str(project.pk): project.slug for project in projects},
        }
        heard = {
            "topics": [name for name in topics() if name not in wishes.muted_topics],
            "projects": [project.pk for project in projects if project.pk not in wishes.muted_projects],
        }
        super().__init__(data, initial=forms.model_to_dict(wishes) | heard)
        self.fields["topics"] = _ticks("Tell me when I need to", self.offered["topics"])
        self.fields["projects"] = _ticks("In these projects", self.offered["projects"])

    def clean(self) -> None:
        start, end = self.cleaned_data.get("quiet_from"), self.cleaned_data.get("quiet_until")
        if not self.errors and ((start is None) != (end is None) or (start is not None and start == end)):
            self.add_error("quiet_until", "Give two different times, or leave both empty for no quiet hours.")

    def wishes(self) -> dict[str, Any]:
        typed = dict(self.cleaned_data)
        muted = {name: sorted(set(offered) - set(typed.pop(name))) for name, offered in self.offered.items()}
        return typed | {"muted_topics": muted["topics"], "muted_projects": [int(pk) for pk in muted["projects"]]}


class WebhookForm(Form):
    style = forms.ChoiceField(label="Format", choices=Webhook.Style, initial="slack", widget=forms.RadioSelect)
    url = line(
        "Address", "It is stored encrypted, and only its host is shown again.", mono=True, placeholder="https://"
    )
    name = line("Name (optional)")

    def __init__(self, data: Any, projects: list[Project]):
        super().__init__(data)
        choices = [("", "All projects"), *((project.slug, project.slug) for project in projects)]
        self.fields["project"] = forms.ChoiceField(label="For", choices=choices, required=False)


@page("GET", "POST")
def preferences(request: Visit) -> HttpResponse:
    if request.POST.get("do") == "test":
        try:
            notifications.test_mail(request.user)
        except Refused as refusal:
            messages.error(request, refusal.message)
            return redirect("notifications")
        return _testing(request)
    wishes = Preferences.of(request.user)
    form = PreferencesForm(request.POST or None, wishes, list(access.projects(request.actor)))
    if form.is_valid():
        notifications.set_preferences(request.user, **form.wishes())
        messages.success(request, "Saved your preferences.")
        return redirect("notifications")
    context = {"form": form, "address": request.user.email, "sends_mail": settings.SENDS_MAIL, "wishes": wishes}
    return render(request, "settings/notifications.html", context, status=form.status)


def _testing(request: Visit) -> HttpResponse:
    messages.success(request, "The test is on its way. The first row shows what became of it.")
    return redirect("deliveries")


@page("GET", "POST")
def webhook_list(request: Visit) -> HttpResponse:
    found, doing, secret = webhooks(request.actor), request.POST.get("do"), ""
    projects = list(access.projects(request.actor))
    form = WebhookForm(request.POST if doing == "add" else None, projects)
    if doing == "test":
        notifications.test_webhook(request.actor, number(request.POST.get("webhook")))
        return _testing(request)
    if doing == "remove":
        notifications.remove_webhook(request.actor, number(request.POST.get("webhook")))
        messages.success(request, "Removed the webhook.")
        return redirect("webhooks")
    if form.is_valid():
        with form.showing_refusals():
            slug = form.cleaned_data.pop("project")
            project = access.project(request.actor, slug) if slug else None
            _, secret = notifications.add_webhook(request.actor, project=project, **form.cleaned_data)
            if not secret:
                messages.success(request, "Added the webhook. Send it a test.")
                return redirect("webhooks")
            form = WebhookForm(None, projects)
    context = {"webhooks": found, "form": form, "secret": secret}
    return render(request, "settings/webhooks.html", context, status=form.status)


@page("GET", "POST")
def deliveries(request: Visit) -> HttpResponse:
    if request.method == "POST":
        notifications.try_again(request.actor, number(request.POST.get("notification")))
        messages.success(request, "It is being tried again.")
        return redirect("deliveries")
    rows = paged(request, outbox(request.actor, request.GET.get("state", ""), request.GET.get("q", "")))
    context = {
        "page": rows,
        "states": STATES,
        "sends_mail": settings.SENDS_MAIL,
        "under_way": any(row.state == row.State.QUEUED for row in rows),
    }
    return render(request, "settings/deliveries.html", context)


@page("GET")
def news(request: Visit) -> HttpResponse:
    """What an open page shows as a browser notification."""
    after, items = for_browser(request.user, number(request.GET["after"]) if request.GET.get("after") else None)
    shown = None
    if len(items) == 1:
        shown = {"title": f"You need to {items[0].need}", "body": f"{items[0].where}: {items[0].headline}"}
    elif items:
        lines = [f"{item.where}: {item.need}" for item in items[:5]]
        shown = {"title": f"{count(len(items), 'thing')} need you", "body": "\n".join(lines)}
    path = items[0].link.removeprefix(settings.BASE_URL) if len(items) == 1 else "/"
    return JsonResponse({"after": after, "show": shown and shown | {"path": path}})


@csrf_exempt  # A mail program posts here by itself, with no cookie (RFC 8058). The code in the address is the proof.
@require_http_methods(["GET", "HEAD", "POST"])
def unsubscribe(request: HttpRequest, code: str) -> HttpResponse:
    try:
        user = unsubscriber(code)
    except Problem as problem:
        return explain(request, problem)
    if request.method == "POST":
        notifications.set_preferences(user, mail=False)
    done = request.method == "POST" or not Preferences.of(user).mail
    return render(request, "settings/unsubscribe.html", {"address": user.email, "done": done})
