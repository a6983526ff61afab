"""Writing mail into the outbox, in the transaction of the change that it reports."""

from datetime import timedelta

import markdown
from django.conf import settings
from django.contrib.auth.models import User
from django.core.mail import EmailMultiAlternatives
from django.db.models import QuerySet
from django.template.loader import render_to_string
from django.utils import timezone

from orchestration.formats.status import requirement_line
from orchestration.formats.text import visible
from orchestration.models import Cycle, Mail, Notice, Project, Request
from orchestration.queries import history
from orchestration.rules.chain import digest
from orchestration.rules.verdict import Verdict
from orchestration.rules.words import one_line

from .base import enqueue, writing

SENDING = timedelta(minutes=2)  # how long a worker may hold a mail before another tries


def request_opened(request: Request, verdict: Verdict | None = None) -> None:
    quoted = [
        f"{request.axis}: {request.text}" if request.axis else request.text,
        *(f"- {option}" for option in request.options),
        *_gate(verdict),
    ]
    _write(request.project, request.cycle, request.about.need, quoted, request.get_absolute_url())


def stuck(cycle: Cycle, verdict: Verdict) -> None:
    _write(cycle.project, cycle, "unblock a cycle", [cycle.title, *_gate(verdict)], cycle.get_absolute_url())


def not_landed(cycle: Cycle) -> None:
    _write(
        cycle.project, cycle, "clear the way for a landing", [cycle.title, cycle.land_problem], cycle.get_absolute_url()
    )


def alert(about: Cycle | Project, key: str, need: str, text: str, path: str = "") -> None:
    """Tell the operator something that is not a request, once for each key until `all_clear` is called with it.

    `need` completes "You need to …". `text` is plain text, and never a log. `path` is the page to open.
    """
    project, cycle = _place(about)
    if _alerts(project, key).exists():  # The usual case in a sweep, which then takes no lock.
        return
    with writing():
        if not _alerts(project, key).exists():
            path = path or about.get_absolute_url()
            words = {"need": need, "text": text, "path": path}
            Notice.objects.create(kind=Notice.Kind.ALERT, project=project, cycle=cycle, key=digest(key), **words)
            _write(project, cycle, need, [text], path)


def all_clear(about: Cycle | Project, key: str) -> None:
    """The cause of an alert is gone. If it has not been sent it will not be, and it can be raised again."""
    if (raised := _alerts(_place(about)[0], key)).exists():
        raised.update(over=True)


def _place(about: Cycle | Project) -> tuple[Project, Cycle | None]:
    return (about.project, about) if isinstance(about, Cycle) else (about, None)


def _alerts(project: Project, key: str) -> QuerySet[Notice]:
    return Notice.objects.filter(kind=Notice.Kind.ALERT, project=project, key=digest(key), over=False)


def _gate(verdict: Verdict | None) -> list[str]:
    shown = (
        [r for r in verdict.requirements if r.key != "accept" and (r.status != "waiting" or r.key == "plan")]
        if verdict
        else []
    )
    return ["", *(requirement_line(vars(requirement)).strip() for requirement in shown)] if shown else []


def _write(project: Project, cycle: Cycle | None, need: str, quoted: list[str], path: str) -> None:
    where = f"{project.slug} {cycle.key}" if cycle else project.slug
    # Others' words go into an indented block, where Markdown takes nothing for markup.
    block = "\n".join(f"    {line}" for line in visible("\n".join(quoted)[:4000]).split("\n"))
    context = {
        "need": need,
        "where": where,
        "block_text": block,
        "link": settings.BASE_URL + path,
        "head": history.head(),
    }
    text = render_to_string("mail/needs_you.md", context)
    subject = visible(one_line(f"[{where}] {need.capitalize()}: {quoted[0]}", 150))
    for address in set(User.objects.filter(is_active=True, is_superuser=True).values_list("email", flat=True)):
        sendable = settings.SENDS_MAIL and address and not project.is_demo
        state = Mail.State.QUEUED if sendable else Mail.State.KEPT
        mail = Mail.objects.create(
            recipient=address, subject=subject, text=text, html=markdown.markdown(text), state=state
        )
        if sendable:
            enqueue("send_mail", mail.pk)


def send(mail_id: int) -> None:
    now = timezone.now()
    due = Mail.objects.filter(pk=mail_id, state=Mail.State.QUEUED, due_at__lte=now)
    if not settings.SENDS_MAIL or not due.update(due_at=now + SENDING):
        return
    mail = Mail.objects.get(pk=mail_id)
    message = EmailMultiAlternatives(
        mail.subject, mail.text, to=[mail.recipient], headers={"Auto-Submitted": "auto-generated"}
    )
    message.attach_alternative(mail.html, "text/html")
    mail.attempts += 1
    try:
        message.send()
        mail.state, mail.problem = Mail.State.SENT, ""
    except (OSError, ValueError) as error:  # SMTP's errors are OSErrors.
        mail.problem = one_line(str(error))
        mail.due_at = timezone.now() + timedelta(seconds=min(5 * 2 ** min(mail.attempts, 10), 1800))
    mail.save()
