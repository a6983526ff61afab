"""A person's answer to a request."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Literal, NamedTuple

from django.db import transaction
from pydantic import Field

from orchestration.formats.status import NOUNS, verb
from orchestration.models import Cycle, Decision, ItemVerdict, Plea, Project, Request, Review, Waiver
from orchestration.queries import access
from orchestration.rules.brief import Draft, Why, revised
from orchestration.rules.conventions import Strict
from orchestration.rules.errors import BadInput, GitFailed, Problem, Refused
from orchestration.rules.limits import require_within
from orchestration.rules.roles import Actor
from orchestration.rules.words import one_line, short, some

from . import audit, desk, findings, reviews, waivers
from .base import record, writing
from .briefs import log_on_branch, write_revision
from .landing import queue_landing
from .questions import MOST_OPTIONS
from .settle import changing, require_open, settle
from .target import follow, mark_acknowledged


class Answer(Strict):
    request: int = Field(ge=0, lt=2**63)
    subject: str
    outcome: Literal["approve", "reject", "revise"]
    option: str | None = None
    note: str | None = None
    grants: list[int] = []  # the exceptions that are granted with an acceptance
    confirms: list[str] = []  # the axes that an operator who also reviews has checked against the diff
    settles: dict[int, str] = {}  # checklist items that hold, each with a reference
    land: bool = False


class Outcome(NamedTuple):
    request: int
    error: str = ""


def decide(actor: Actor, answers: Sequence[Answer]) -> list[Outcome]:
    """One transaction for all, and an outcome for each: a row that is refused does not stop the others."""
    actor.require_person("decide")
    require_within("batch", len(answers))
    accepting = Cycle.objects.filter(requests__in=[a.request for a in answers], requests__kind=Request.Kind.ACCEPT)
    for project in Project.objects.filter(cycles__in=accepting).distinct():
        with suppress(GitFailed):  # Nothing turns green on this: landing and `gate` read the target themselves.
            follow(project)
    for cycle in accepting:
        audit.check_cycle(cycle)
    outcomes = []
    with writing():
        for answer in answers:
            try:
                _decide(actor, answer, alone=len(answers) == 1)
                outcomes.append(Outcome(answer.request))
            except Problem as problem:
                outcomes.append(Outcome(answer.request, problem.message))
    return outcomes


def _decide(actor: Actor, answer: Answer, *, alone: bool) -> None:
    request = access.request(actor, answer.request)
    cycle = access.whole_cycles().get(pk=request.cycle_id) if request.cycle_id else None
    if cycle and request.kind == Request.Kind.ACCEPT and request.state == Request.State.OPEN:
        settle(cycle)
        request.refresh_from_db(fields=["state"])
    commented = bool(cycle and request.kind == Request.Kind.ACCEPT and findings.drafts_of(actor, cycle))
    _check(request, answer, alone, commented)
    with transaction.atomic():
        if cycle and request.kind == Request.Kind.ACCEPT and answer.outcome == "approve":
            reviews.with_acceptance(actor, cycle, answer.confirms, answer.settles, answer.note or "")
            _grant(actor, cycle, request)
        event = _write(actor, request, cycle, answer.outcome, answer.option or "", answer.note or "")
        if cycle and request.kind == Request.Kind.ACCEPT:
            findings.send(actor, cycle, event)
        if cycle and request.kind == Request.Kind.ESCALATION and answer.outcome == "approve":
            _pin(actor, cycle, request, answer)
        if answer.outcome == "approve":
            if cycle and request.kind == Request.Kind.PLAN:  # A re-pin that an agent proposed is now one.
                log_on_branch(cycle)
            mark_acknowledged(actor, request.project, request.strays)
            if cycle and answer.land and not cycle.whole and request.kind == Request.Kind.ACCEPT:
                queue_landing(actor, cycle)
        if cycle and request.kind != Request.Kind.QUESTION:
            settle(cycle)


def _check(request: Request, answer: Answer, alone: bool, commented: bool) -> None:
    if request.state == Request.State.DECIDED:
        earlier = request.decisions.all()[0]
        raise Refused(f"This was already {verb(request.kind, earlier.outcome)} by {earlier.by}.")
    if request.state != Request.State.OPEN or request.subject != answer.subject:
        raise Refused("This changed after you opened it, so nothing was decided. Look at what is new.")
    require_within("note", answer.note or "")
    if answer.option and answer.option not in request.options:
        offered = some(request.options, MOST_OPTIONS) or "there are none"
        raise BadInput(f"{one_line(answer.option)!r} is not one of the options: {offered}.")
    if request.axis and answer.outcome == "approve" and not (answer.option or answer.note):
        raise BadInput(f"Give the value that {request.axis} should be pinned to.")
    if answer.outcome == "revise" and not answer.note and not commented:
        raise BadInput("Say in the note what should change.")
    if answer.outcome != "approve":
        return
    if request.options and not answer.option and not answer.note:
        raise BadInput("Choose one of the options, or answer in the note.")
    if not alone and request.alone:
        raise Refused(f"This {request.alone}. Decide it by itself.")
    if set(request.pleas) != set(answer.grants):
        raise Refused("Tick each exception that you grant. If you grant only some, ask for a revision instead.")


def _pin(actor: Actor, cycle: Cycle, request: Request, answer: Answer) -> None:
    require_open(cycle)
    reason = f"{request.asked_by} asked: {request.text} {answer.note or '' if answer.option else ''}"
    why = Why(reason, request.affects or "The work that this was raised for", f"the answer to request {request.pk}")
    desk.set_row(actor, cycle, request.axis, answer.option or answer.note or "", why, confirmed=True)


def _grant(actor: Actor, cycle: Cycle, request: Request) -> None:
    pleas = list(Plea.objects.filter(pk__in=request.pleas))
    if not pleas:
        return
    if wider := [pattern for plea in pleas for pattern in plea.widen]:
        earlier = cycle.revision
        brief = revised(cycle.brief, Draft(boundary=cycle.brief.boundary + wider))
        revision = write_revision(actor, cycle, brief, f"widened the boundary by {some(wider)}", confirmed=True)
        # Nothing else changed, so what was allowed or judged for the last revision holds for this one.
        standing: list[Waiver | Review | ItemVerdict] = [
            *cycle.waivers.filter(paths={}),
            *cycle.reviews.all(),
            *cycle.item_verdicts.all(),
        ]
        for row in standing:
            if row.revision_id == earlier.pk:
                row.pk, row.revision = None, revision
                row.save(force_insert=True)
    for plea in pleas:
        if not plea.widen:
            waivers.grant(
                actor, cycle, f"{plea.reason} (asked by {plea.by})", plea.requirement, plea.paths, plea.checks
            )
        plea.delete()


def _write(actor: Actor, request: Request, cycle: Cycle | None, outcome: str, option: str, note: str) -> int:
    judged = request.inspection.change if request.inspection else None
    text = f"{verb(request.kind, outcome)} the {NOUNS[request.kind]}"
    text += f" at {short(request.inspection.commit)}" if request.inspection else ""
    text += f": {one_line(option)}" if option else ""
    data = {"request": request.pk, "subject": request.subject, "outcome": outcome, "option": option, "note": note}
    event = record(actor, "request.decided", text, cycle or request.project, **data)
    Decision.objects.create(
        request=request,
        outcome=outcome,
        option=option,
        note=note,
        by=actor.name,
        revision=cycle.revision if cycle else None,
        identity=judged.identity if judged else "",
        event=event.number,
    )
    Request.objects.filter(pk=request.pk).update(state=Request.State.DECIDED)
    return event.number


def approve_plan(actor: Actor, cycle: Cycle) -> None:
    """For a person who has just written the brief, and should not be asked about it again."""
    plans = cycle.requests.filter(kind=Request.Kind.PLAN, state=Request.State.OPEN, revision=cycle.revision)
    decide(actor, [Answer(request=plan.pk, subject=plan.subject, outcome="approve") for plan in plans])


def revoke(actor: Actor, request: Request) -> None:
    """Take back a decision on a plan or a change. The gate then asks again."""
    actor.require_person("revoke a decision")
    if request.cycle is None or request.is_question:
        raise Refused("Only a decision on a plan or a change can be revoked.")
    with changing(request.cycle) as cycle:
        if request.decisions.count() != 1:
            raise Refused("There is no standing decision on this request to revoke.")
        _write(actor, request, cycle, Decision.Outcome.REVOKE, "", "")
