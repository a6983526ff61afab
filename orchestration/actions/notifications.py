"""What people set and ask for: their preferences, webhooks, a test, and another try."""

import base64
import re
import secrets
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.contrib.auth.models import User
from django.utils import timezone

from orchestration.formats.notifications import SECRET_PREFIX
from orchestration.models import Notification, Preferences, Project, Webhook
from orchestration.models.sealed import seal
from orchestration.queries import notifications
from orchestration.rules.errors import BadInput, NotFound, Refused
from orchestration.rules.limits import require_within
from orchestration.rules.roles import Actor
from orchestration.rules.words import one_line

from . import outbox
from .base import enqueue, record, writing


def set_preferences(user: User, **wishes: Any) -> None:
    with writing():
        Preferences.objects.update_or_create(user=user, defaults=wishes)
        # What was held back under the old ones is judged again.
        outbox.queued().filter(user=user).update(due_at=timezone.now())
        enqueue("notify")


def add_webhook(actor: Actor, style: str, url: str, name: str, project: Project | None) -> tuple[Webhook, str]:
    """With its signing secret, which can be shown this once."""
    actor.require_admin("add a webhook")
    url = url.strip()
    host = _host(url)
    secret = SECRET_PREFIX + base64.b64encode(secrets.token_bytes(32)).decode() if style == Webhook.Style.SIGNED else ""
    sealed = {"sealed_url": seal(url), "sealed_secret": seal(secret)}
    with writing():
        name = one_line(name, 100) or Webhook.Style(style).label
        webhook = Webhook.objects.create(style=style, name=name, project=project, host=host, **sealed)
        record(actor, "webhook.added", f"added a webhook to {host}", project, webhook=webhook.pk)
    return webhook, secret


def _host(url: str) -> str:
    require_within("path", url, field="url")
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and re.fullmatch("[!-~]+", url)
    except ValueError:
        valid = False
    if not valid:
        raise BadInput("Give the whole address, starting with https:// and in ASCII without spaces.", field="url")
    if "@" in parts.netloc:
        raise BadInput("A webhook's address cannot hold a user name. Put a token in its path or query.", field="url")
    return parts.netloc


def webhook(actor: Actor, number: int) -> Webhook:
    if found := notifications.webhooks(actor).filter(pk=number).first():
        return found
    raise NotFound(f"There is no webhook {number}. It may have been removed.")


def remove_webhook(actor: Actor, number: int) -> None:
    with writing():
        found = webhook(actor, number)
        record(actor, "webhook.removed", f"removed a webhook to {found.host}", found.project, webhook=number)
        found.delete()


def test_webhook(actor: Actor, number: int) -> Notification:
    """It also gives another chance to one that said it was gone."""
    with writing():
        found = webhook(actor, number)
        Webhook.objects.filter(pk=number).update(gone=False)
        enqueue("notify")
        return outbox.add(found, Notification.Purpose.TEST)


def test_mail(user: User) -> Notification:
    if not settings.SENDS_MAIL:
        raise Refused("No mail server is set. Set `EMAIL_URL`, and start Cyclegate again.")
    if not user.email:
        raise Refused("You have no email address yet. Save one first.")
    with writing():
        enqueue("notify")
        return outbox.add(user, Notification.Purpose.TEST)


def try_again(actor: Actor, number: int) -> None:
    with writing():
        failing = notifications.outbox(actor, "failing").filter(pk=number)
        if not failing.update(state=Notification.State.QUEUED, due_at=timezone.now()):
            raise Refused("That is no longer failing, so it was not sent again.")
        enqueue("notify")
