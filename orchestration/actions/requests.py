"""People's answers to requests."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from django.db import connection, transaction
from django.db.models import Q, QuerySet
from django.dispatch import Signal

from orchestration.formats.text import search_words
from orchestration.models import Cycle, Decision, Project, Request
from orchestration.models.prepared import insert, prepared
from orchestration.queries import access
from orchestration.rules import kinds
from orchestration.rules.errors import BadInput, GitFailed, NotFound, Problem, Refused
from orchestration.rules.limits import require_within
from orchestration.rules.roles import Actor
from orchestration.rules.words import one_line, short, some

from . import approvals, audit, findings
from .answers import Answer, Deciding
from .base import append, event_for, writing
from .effects import EFFECTS, Effects
from .questions import MOST_OPTIONS
from .settle import settle
from .target import follow

committed = Signal()  # Decisions are on disk. Whoever waits in this process need not be found by polling.

HALF = "Your approval is recorded. Nothing is approved until a second person gives theirs."
# All that a decision without effects reads. Loading the rest would take as long as deciding.
PLAIN_FIELDS = (
    *("kind", "subject", "state", "options", "detail", "pleas", "strays", "inspection"),
    *("project__slug", "project__approval_rules", "cycle__project", "cycle__current_revision"),
)


class Outcome(NamedTuple):
    request: int
    error: str = ""  # why it is not decided
    pending: bool = False  # It was the first of two approvals.


_whole = prepared(lambda number: Request.objects.filter(pk=number).select_related("inspection"))
_state = prepared(lambda number: Request.objects.filter(pk=number).values_list("state", flat=True))
_projects = prepared(lambda numbers: Project.objects.filter(pk__in=numbers))


@prepared
def _asked(within: Q, numbers: list[int]) -> QuerySet[Request]:
    return Request.objects.filter(within, pk__in=numbers).select_related("project", "cycle").only(*PLAIN_FIELDS)


def decide(actor: Actor, answers: Sequence[Answer], *, batch: bool = False) -> list[Outcome]:
    """One transaction for all, and an outcome for each: a row that is refused does not stop the others."""
    actor.require_session("decide")
    require_within("batch", len(answers))
    asked = partial(_asked, access.reach(actor, "project"), [answer.request for answer in answers])
    batch = batch or len(answers) > 1
    with writing():
        found = asked()
        if not (accepting := [request for request in found if request.kind == kinds.ACCEPT]):
            return _Sitting(actor, found, batch).hear(answers)
    # An acceptance needs a look at the repository first, and git never runs under the lock.
    for project in _projects(list({request.project_id for request in accepting})):
        with suppress(GitFailed):  # Nothing turns green on this: landing and `gate` read the target themselves.
            follow(project)
    for cycle in {request.cycle for request in accepting if request.cycle}:
        audit.check_cycle(cycle)
    with writing():
        return _Sitting(actor, asked(), batch).hear(answers)


class _Sitting:
    """One person's answers, under the write lock. Those that do nothing but answer are written together."""

    def __init__(self, actor: Actor, requests: list[Request], batch: bool):
        self.actor, self.requests, self.batch = actor, {request.pk: request for request in requests}, batch
        self.roles = approvals.roles_of(actor)
        self.unwritten: list[tuple[Request, Decision]] = []
        self.heard: set[int] = set()
        self.stale = False  # An effect has run, which may have changed any request.

    def hear(self, answers: Sequence[Answer]) -> list[Outcome]:
        outcomes = []
        for answer in answers:
            try:
                outcomes.append(self._one(answer))
            except Problem as problem:
                outcomes.append(Outcome(answer.request, problem.message))
        self._flush()
        transaction.on_commit(lambda: committed.send(None))
        return outcomes

    def _flush(self) -> None:
        if self.unwritten:
            write(self.actor, self.unwritten)
            self.unwritten = []

    def _one(self, answer: Answer) -> Outcome:
        actor, request = self.actor, self.requests.get(answer.request)
        if request is None:
            raise NotFound(f"There is no request {answer.request}. Check the number.")
        if request.pk in self.heard:
            raise BadInput(f"Request {request.pk} is in this batch twice. Only its first answer was taken.")
        self.heard.add(request.pk)
        approvals.require_may_decide(actor, request.project, request.kind, self.roles)
        effects = EFFECTS.get(request.kind, Effects())
        plain = not (effects.check or effects.before or effects.after or request.about.moves_gate)
        if self.stale or not plain:
            request = self._as_it_stands(request.pk)
        cycle, self.stale = request.cycle, self.stale or not plain
        commented = bool(cycle and request.kind == kinds.ACCEPT and findings.drafts_of(actor, cycle))
        _check(request, answer, self.batch, commented)
        now, also_by = Deciding(actor, request, cycle, answer), ""
        if effects.check:
            effects.check(now)
        if now.approves and request.rule.people > 1 and not (also_by := approvals.partner(now)):
            approvals.approve_first(now)
            return Outcome(request.pk, HALF, pending=True)
        decision = Decision(
            outcome=answer.outcome,
            option=answer.option or "",
            note=answer.note or "",
            instead=answer.instead or "",
            detail=answer.detail,
            also_by=also_by,
        )
        if plain:
            self.unwritten.append((request, decision))
        else:
            _carry_out(now, effects, decision)
        return Outcome(request.pk)

    def _as_it_stands(self, number: int) -> Request:
        self._flush()
        request = _whole.get(number)
        if request.cycle_id:
            request.cycle = cycle = access.whole_cycle(request.cycle_id)
            request.project = cycle.project
            if request.kind == kinds.ACCEPT and request.state == Request.State.OPEN:
                settle(cycle)
                request.state = _state.get(number)
        return request


def _carry_out(now: Deciding, effects: Effects, decision: Decision) -> None:
    with transaction.atomic():
        if effects.before:
            effects.before(now)
        write(now.actor, [(now.request, decision)])
        now.event = decision.event
        if effects.after:
            effects.after(now)
        if now.cycle and now.request.about.moves_gate:
            settle(now.cycle)


def _check(request: Request, answer: Answer, batch: bool, commented: bool) -> None:
    if request.state == Request.State.DECIDED:
        earlier = request.decisions.all()[0]
        raise Refused(f"This was already {earlier.verb} by {earlier.people}.")
    if request.state != Request.State.OPEN or request.subject != answer.subject:
        raise Refused("This changed after you opened it, so nothing was decided. Look at what is new.")
    require_within("note", "".join((answer.note or "", answer.instead or "", *answer.detail, *answer.detail.values())))
    if answer.option and answer.option not in request.options:
        offered = some(request.options, MOST_OPTIONS) or "there are none"
        raise BadInput(f"{one_line(answer.option)!r} is not one of the options: {offered}.")
    if answer.outcome not in request.about.buttons:
        raise BadInput(f"The outcome for a {request.about.noun} is one of: {', '.join(request.about.buttons)}.")
    if answer.outcome == "revise" and not answer.note and not answer.instead and not commented:
        raise BadInput("Say in the note what should change.")
    if answer.outcome != "approve":
        return
    if answer.instead:
        raise BadInput("You said what to do instead, which goes with a refusal. Clear it, or move it to the note.")
    if request.options and not answer.option and not answer.note:
        raise BadInput("Choose one of the options, or answer in the note.")
    if batch and request.alone:
        raise Refused(f"This {request.alone}. Decide it by itself.")
    if set(request.pleas) != set(answer.grants):
        raise Refused("Tick each exception that you grant. If you grant only some, ask for a revision instead.")


def write(actor: Actor, decided: Sequence[tuple[Request, Decision]]) -> None:
    """Each decision with its event, in as few statements for a hundred as for one. The caller holds the write lock."""
    events = []
    for request, decision in decided:
        judged = request.inspection.change if request.inspection else None
        decision.request, decision.by, decision.identity = request, actor.name, judged.identity if judged else ""
        decision.revision_id = request.cycle.current_revision_id if request.cycle else None
        text = f"{decision.verb} the {request.about.noun}"
        text += f" at {short(request.inspection.commit)}" if request.inspection else ""
        text += f", with {decision.also_by}" if decision.also_by else ""
        text += f": {one_line(decision.option)}" if decision.option else ""
        data = {"request": request.pk, "subject": request.subject, **decision.said()}
        events.append(event_for(actor, "request.decided", text, request.cycle or request.project, **data))
    append(events)
    for (_, decision), event in zip(decided, events, strict=True):
        decision.event = event.number
    insert([decision for _, decision in decided])
    with connection.cursor() as cursor:
        cursor.executemany(
            "UPDATE orchestration_request SET state = 'decided', decided_with = %s, last_outcome = %s,"
            " search = search || %s WHERE id = %s",
            [(d.event, d.outcome, "\n" + search_words("\n".join(d.words())), r.pk) for r, d in decided],
        )


def approve_plan(actor: Actor, cycle: Cycle) -> list[Outcome]:
    """For a person who has just written the brief, and should not be asked about it again."""
    plans = cycle.requests.filter(kind=kinds.PLAN, state=Request.State.OPEN, revision=cycle.revision)
    return decide(actor, [Answer(request=plan.pk, subject=plan.subject, outcome="approve") for plan in plans])
