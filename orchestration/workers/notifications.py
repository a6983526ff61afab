"""Wording what is in the outbox, and handing it to the mail server or a webhook. Never inside a transaction."""

import http.client
import logging
import smtplib
import time
import urllib.error
import urllib.request
from collections.abc import Sequence
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.contrib.auth.models import User
from django.core.mail import EmailMultiAlternatives
from django.template.loader import render_to_string

from orchestration.actions import outbox
from orchestration.actions.outbox import Undelivered
from orchestration.formats import notifications as wording
from orchestration.formats.notifications import Item
from orchestration.formats.status import requirement_line
from orchestration.formats.text import visible
from orchestration.models import Notice, Notification, Preferences, Webhook
from orchestration.models.sealed import unseal
from orchestration.queries import history
from orchestration.queries.access import whole_cycles
from orchestration.queries.gate import verdict_for
from orchestration.queries.notifications import audience, standing, unsubscribe_code
from orchestration.rules.chain import digest
from orchestration.rules.errors import Problem
from orchestration.rules.kinds import KINDS

log = logging.getLogger(__name__)
MOST_IN_MAIL = 50
WEBHOOK_SECONDS = 15


def send(row: Notification) -> None:
    try:
        items = standing(row.notices.all())
        if row.user:
            items = audience(items).get(row.user, []) if Preferences.of(row.user).mail else []
        if not items and row.purpose in outbox.PACED:
            outbox.drop(row)
            return
        row.subject = wording.subject(items) if items else row.subject or "A test from Cyclegate"
        if row.webhook:
            _call(row, row.webhook, items)
            sent = True
        else:
            sent = _hand_over(_mail(row, row.user, items) if row.user else _letter(row))
    except Undelivered as error:
        outbox.fail(row, error)
    except Problem as problem:
        outbox.fail(row, Undelivered(problem.message))
    except Exception as error:
        log.exception("Notification %s crashed", row.pk)
        outbox.fail(row, Undelivered(f"{type(error).__name__} in the worker; see the server's log."))
    else:
        outbox.finish(row, Notification.State.SENT if sent else Notification.State.KEPT)


def _mail(row: Notification, user: User, items: Sequence[Item]) -> EmailMultiAlternatives:
    unsubscribe = f"{settings.BASE_URL}/unsubscribe/{unsubscribe_code(user)}/"
    context = {
        "items": items[:MOST_IN_MAIL],
        "total": len(items),
        "more": len(items[MOST_IN_MAIL:]),
        "gate": _gate(items[0]) if len(items) == 1 else "",
        "reminder": row.purpose == Notification.Purpose.REMINDER,
        "test": wording.TEST,
        "base": settings.BASE_URL,
        "head": history.head(),
    }
    # The link that stops this person's mail is added afterwards, since the stored text can be read by others.
    row.text = visible(render_to_string("mail/news.txt", context)).strip()
    headers = _headers(row, items) | {
        "List-Unsubscribe": f"<{unsubscribe}>",
        "List-Unsubscribe-Post": "List-Unsubscribe=One-Click",
    }
    if about := items and wording.thread(items):
        headers["References"] = headers["In-Reply-To"] = f"<cycle.{about.project}.{about.cycle_id}@{_host()}>"
    text = f"{row.text}\nUnsubscribe: {unsubscribe}\n"
    message = EmailMultiAlternatives(row.subject, text, to=[user.email], headers=headers)
    html = render_to_string("mail/news.html", context | {"unsubscribe": unsubscribe, "subject": row.subject})
    message.attach_alternative(visible(html), "text/html")
    return message


def _letter(row: Notification) -> EmailMultiAlternatives:
    letter = unseal(row.sealed_letter, {})
    text = "{text}\n\n{label}: {link}\n".format_map(letter)
    message = EmailMultiAlternatives(row.subject, text, to=[row.address], headers=_headers(row, []))
    message.attach_alternative(render_to_string("mail/letter.html", letter | {"subject": row.subject}), "text/html")
    return message


def _headers(row: Notification, items: Sequence[Item]) -> dict[str, str]:
    # A receiver drops a second copy by its id, so that changes only if a retry has something else to say.
    name = digest([row.uid.hex, [(item.notice, item.request) for item in items]])[:32]
    return {"Message-ID": f"<{name}@{_host()}>", "Auto-Submitted": "auto-generated", "X-Auto-Response-Suppress": "All"}


def _host() -> str:
    return urlsplit(settings.BASE_URL).hostname or ""


def _gate(item: Item) -> str:
    """Only where the gate is what is asked about. Its sentences never hold a command's output."""
    if item.event != Notice.Kind.STUCK and not (item.request and KINDS[item.topic].gate_asks):
        return ""
    return "\n".join(
        requirement_line(vars(requirement)).strip()
        for cycle in whole_cycles().filter(pk=item.cycle_id or 0)
        for requirement in verdict_for(cycle).requirements
        if requirement.key != "accept" and (requirement.status != "waiting" or requirement.key == "plan")
    )


def _hand_over(message: EmailMultiAlternatives) -> bool:
    if not settings.SENDS_MAIL or not message.recipients():
        return False
    try:
        message.send()
    except smtplib.SMTPRecipientsRefused as error:
        code, said = next(iter(error.recipients.values()))
        raise _refusal(code, said, final=code >= 500) from None
    except smtplib.SMTPResponseException as error:
        # A wrong password or sender is mended on our side, and the mail should then arrive.
        final = isinstance(error, smtplib.SMTPDataError) and error.smtp_code >= 500
        raise _refusal(error.smtp_code, error.smtp_error, final=final) from None
    except (OSError, ValueError) as error:
        raise Undelivered(f"The mail server did not take it ({error}). Check that, and `EMAIL_URL`.") from None
    return True


def _refusal(code: int, said: bytes | str, *, final: bool) -> Undelivered:
    said = said.decode(errors="replace") if isinstance(said, bytes) else said
    return Undelivered(f"The mail server answered {code}: {said}", final=final)


class StayHere(urllib.request.HTTPRedirectHandler):
    def redirect_request(self, *args: Any, **kwargs: Any) -> None:
        """An administrator chose the address, and its owner may not choose another."""


def _call(row: Notification, webhook: Webhook, items: Sequence[Item]) -> None:
    headers = {"Content-Type": "application/json", "User-Agent": "cyclegate"}
    if webhook.style == Webhook.Style.SLACK:
        row.text = wording.slack_body(items, f"{settings.BASE_URL}/")
    else:
        row.text = wording.event_body(items[0] if items else None, row.created_at)
        secret = unseal(webhook.sealed_secret, "")
        headers |= wording.signature_headers(secret, f"msg_{row.uid.hex}", int(time.time()), row.text)
    request = urllib.request.Request(unseal(webhook.sealed_url, ""), row.text.encode(), headers)
    try:
        urllib.request.build_opener(StayHere).open(request, timeout=WEBHOOK_SECONDS).close()
    except urllib.error.HTTPError as error:
        # Only the status is kept. The body could echo the secret address.
        with error:
            wait = error.headers.get("Retry-After", "")
        advice = ", and redirects are not followed. Add the final address" if error.code < 400 else ""
        message = f"{webhook.host} answered {error.code}{advice}."
        final = webhook.style == Webhook.Style.SLACK and 400 <= error.code < 500 and error.code not in (408, 429)
        pause = float(wait) if wait.isdecimal() else 0
        raise Undelivered(message, final=final, gone=error.code == 410, pause=pause) from None
    except (OSError, ValueError, http.client.HTTPException) as error:
        why = error.reason if isinstance(error, urllib.error.URLError) else type(error).__name__
        raise Undelivered(f"{webhook.host} did not answer ({why}).") from None
