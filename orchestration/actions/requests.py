"""A person's answer to a request."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from django.db import transaction

from orchestration.models import Cycle, Decision, Project, Request
from orchestration.queries import access
from orchestration.rules import kinds
from orchestration.rules.errors import BadInput, GitFailed, Problem, Refused
from orchestration.rules.kinds import verb
from orchestration.rules.limits import require_within
from orchestration.rules.roles import Actor
from orchestration.rules.words import one_line, short, some

from . import audit, findings
from .answers import Answer, Deciding
from .base import record, writing
from .effects import EFFECTS, Effects
from .questions import MOST_OPTIONS
from .settle import changing, settle
from .target import follow


class Outcome(NamedTuple):
    request: int
    error: str = ""


def decide(actor: Actor, answers: Sequence[Answer]) -> list[Outcome]:
    """One transaction for all, and an outcome for each: a row that is refused does not stop the others."""
    actor.require_person("decide")
    require_within("batch", len(answers))
    accepting = Cycle.objects.filter(requests__in=[a.request for a in answers], requests__kind=kinds.ACCEPT)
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
    if cycle and request.kind == kinds.ACCEPT and request.state == Request.State.OPEN:
        settle(cycle)
        request.refresh_from_db(fields=["state"])
    commented = bool(cycle and request.kind == kinds.ACCEPT and findings.drafts_of(actor, cycle))
    _check(request, answer, alone, commented)
    now, effects = Deciding(actor, request, cycle, answer), EFFECTS.get(request.kind, Effects())
    if effects.check:
        effects.check(now)
    with transaction.atomic():
        if effects.before:
            effects.before(now)
        said = answer.model_dump(include={"option", "note", "instead", "detail"}, exclude_none=True)
        now.event = _write(actor, request, cycle, answer.outcome, **said)
        if effects.after:
            effects.after(now)
        if cycle and request.about.moves_gate:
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
    if answer.outcome not in request.about.buttons:
        raise BadInput(f"The outcome for a {request.about.noun} is one of: {', '.join(request.about.buttons)}.")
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


def _write(actor: Actor, request: Request, cycle: Cycle | None, outcome: str, **said: Any) -> int:
    option = said.get("option", "")
    judged = request.inspection.change if request.inspection else None
    text = f"{verb(request.kind, outcome)} the {request.about.noun}"
    text += f" at {short(request.inspection.commit)}" if request.inspection else ""
    text += f": {one_line(option)}" if option else ""
    data = {"request": request.pk, "subject": request.subject, "outcome": outcome, **said}
    event = record(actor, "request.decided", text, cycle or request.project, **data)
    Decision.objects.create(
        request=request,
        outcome=outcome,
        by=actor.name,
        revision=cycle.revision if cycle else None,
        identity=judged.identity if judged else "",
        event=event.number,
        **said,
    )
    Request.objects.filter(pk=request.pk).update(state=Request.State.DECIDED)
    return event.number


def approve_plan(actor: Actor, cycle: Cycle) -> None:
    """For a person who has just written the brief, and should not be asked about it again."""
    plans = cycle.requests.filter(kind=kinds.PLAN, state=Request.State.OPEN, revision=cycle.revision)
    decide(actor, [Answer(request=plan.pk, subject=plan.subject, outcome="approve") for plan in plans])


def revoke(actor: Actor, request: Request) -> None:
    """Take back a decision on a plan or a change. The gate then asks again."""
    actor.require_person("revoke a decision")
    if request.cycle is None or not request.about.gate_asks:
        raise Refused("Only a decision on a plan or a change can be revoked.")
    with changing(request.cycle) as cycle:
        if request.decisions.count() != 1:
            raise Refused("There is no standing decision on this request to revoke.")
        if undo := EFFECTS.get(request.kind, Effects()).undo:
            undo(actor, request)
        _write(actor, request, cycle, Decision.Outcome.REVOKE)
