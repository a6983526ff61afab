"""What the cards' form can do: answer one request or many, put them off, or hand them on."""

from collections.abc import Callable
from datetime import timedelta
from typing import NamedTuple

from django.contrib import messages
from django.http import HttpResponse, QueryDict
from django.shortcuts import redirect
from django.utils import timezone
from django.utils.http import url_has_allowed_host_and_scheme

from orchestration.actions import requests, revoking, triage
from orchestration.actions.answers import Answer
from orchestration.models import Request
from orchestration.queries import access
from orchestration.rules.conventions import parse
from orchestration.rules.errors import BadInput, Problem
from orchestration.rules.kinds import verb
from orchestration.rules.limits import require_within
from orchestration.rules.words import count, one_line

from .cards import detail, references
from .pages import Visit, number, page
from .queue import shown

ANSWERS = {"approve": "Approved", "land": "Approved", "revise": "Sent back", "reject": "Rejected"}
SNOOZES = {"hour": timedelta(hours=1), "day": timedelta(days=1), "week": timedelta(weeks=1)}


class Line(NamedTuple):
    """What became of one row of a batch."""

    request: Request
    tone: str
    said: str


@page("POST")
def decide(request: Visit) -> HttpResponse:
    """`do` is a deed for the selected rows, or `deed:N` for one. In `batch`, each row brings its own outcome."""
    form = request.POST
    deed, _, one = form.get("do", "").partition(":")
    chosen = list(dict.fromkeys(map(number, [one] if one else form.getlist("selected"))))
    require_within("batch", len(chosen))
    rows = access.requests(request.actor).in_bulk(chosen)
    report: list[Line] = []
    if deed == "batch" or deed in ANSWERS:
        errors, report = _answer(request, [_given(form, pk, rows.get(pk), deed, bool(one)) for pk in chosen], rows, one)
    else:
        errors = _triage(request, deed, chosen)
    for pk, error in errors.items():
        what = one_line(rows[pk].text, 80) if pk in rows else f"request {pk}"
        stop = "" if what.endswith((".", "?", "…")) else "."
        messages.error(request, f"Not {'decided' if report else 'changed'}: {what}{stop} {error}")
    if not chosen:
        messages.error(request, "Nothing was selected. Tick the requests first.")
    left = {number(pk) for pk in form.getlist("request")} - {line.request.pk for line in report}
    unsent = any(form.get(f"{name}-{pk}") for pk in left for name in ("note", "instead"))
    unsent = unsent or bool(set(map(number, form.getlist("selected"))) - set(chosen))
    if errors or unsent or len(report) > 1:  # Shown again, not redirected, so that nothing typed is lost.
        return shown(request, form, errors, report if len(report) > 1 else ())
    back = form.get("back", "")
    return redirect(back if back.startswith("/") and url_has_allowed_host_and_scheme(back, None) else "queue")


def _given(form: QueryDict, pk: int, asked: Request | None, deed: str, alone: bool) -> Answer:
    deed = str(form.get(f"outcome-{pk}")) if deed == "batch" else deed
    approves = deed in ("approve", "land")
    # Options travel by number, since a browser rewrites the line breaks in a value.
    options = dict(enumerate(asked.options, 1)) if asked and approves else {}
    option = options.get(number(str(form.get(f"option-{pk}"))))
    # Where a note would be taken for the answer, it must be the row's own.
    shares = not alone and not (approves and asked and asked.answered_in_words and not option)
    return parse(
        Answer,
        {
            "request": pk,
            "subject": form.get(f"subject-{pk}", ""),
            "outcome": "approve" if approves else deed,
            "option": option,
            "note": form.get(f"note-{pk}") or (form.get("note") if shares else None),
            "instead": form.get(f"instead-{pk}"),
            "grants": [number(plea) for plea in form.getlist(f"grant-{pk}")],
            "confirms": form.getlist(f"confirm-{pk}"),
            "settles": references(form, pk),
            "detail": detail(form, pk),
            "land": deed == "land",
        },
    )


def _answer(
    request: Visit, answers: list[Answer], rows: dict[int, Request], one: str
) -> tuple[dict[int, str], list[Line]]:
    errors, report, done = {}, [], []
    for answer, outcome in zip(answers, requests.decide(request.actor, answers, batch=not one), strict=True):
        if outcome.pending:
            tone, said = "warn", "waits for a second person"
            messages.warning(request, f"{one_line(rows[answer.request].text, 80)}: {outcome.error}")
        elif outcome.error:
            tone, said, errors[answer.request] = "error", "not decided", outcome.error
        else:
            tone, said = answer.outcome, verb(rows[answer.request].kind, answer.outcome)
            done.append(answer)
        if answer.request in rows:
            report.append(Line(rows[answer.request], tone, said))
    if done:
        past = {ANSWERS[answer.outcome] for answer in done}
        landing = " Landing has started." if any(answer.land for answer in done) else ""
        messages.success(
            request, f"{past.pop() if len(past) == 1 else 'Decided'} {count(len(done), 'request')}.{landing}"
        )
    return errors, report


def _triage(request: Visit, deed: str, chosen: list[int]) -> dict[int, str]:
    actor, now = request.actor, timezone.now()
    deeds: dict[str, tuple[str, Callable[[int], None]]] = {
        "wake": ("Brought back", lambda pk: triage.snooze(actor, pk, None)),
        "take": ("Assigned", lambda pk: triage.assign(actor, pk, actor.name)),
        "assign": ("Assigned", lambda pk: triage.assign(actor, pk, request.POST.get(f"assign-{pk}"))),
        "take-back": ("Took back your approval of", lambda pk: revoking.take_back(actor, pk)),
    }
    if deed in SNOOZES:
        deeds[deed] = "Snoozed", lambda pk: triage.snooze(actor, pk, now + SNOOZES[deed])
    if deed not in deeds:
        raise BadInput("Nothing was decided. Use one of the buttons.")
    (past, do), errors = deeds[deed], {}
    for pk in chosen:
        try:
            do(pk)
        except Problem as problem:
            errors[pk] = problem.message
    if done := len(chosen) - len(errors):
        messages.success(request, f"{past} {count(done, 'request')}.")
    return errors
