"""δ's desk: pinning one row at a time, or passing its question on."""

from collections.abc import Sequence

from orchestration.models import Cycle, Request
from orchestration.queries.desk import RAISED
from orchestration.rules import kinds
from orchestration.rules.brief import Draft, Why, revised
from orchestration.rules.chain import digest
from orchestration.rules.contract import SCOPING, full_name, is_pinned
from orchestration.rules.conventions import parse
from orchestration.rules.errors import BadInput, Refused
from orchestration.rules.globs import split_patterns
from orchestration.rules.limits import require_within
from orchestration.rules.roles import READERS, Actor
from orchestration.rules.words import one_line, some

from . import approvals, questions
from .base import record, withdraw
from .briefs import grounded, write_revision
from .projects import confirm_conventions
from .settle import changing


def pin(
    actor: Actor,
    cycle: Cycle,
    axis: str,
    value: str | None,
    why: Why,
    *,
    was: str | None = None,
    was_scope: str | None = None,
    scope: str | Sequence[str] | None = None,
    save: bool = False,
) -> None:
    """With no value, the project's convention is taken. `was` is the value that the author saw."""
    cycle, axis = cycle.root, full_name(axis)
    owns = actor.holds("contract_owner", within=cycle.project_id)
    if owns or (value is None and scope is None):
        actor.require_role("fill a row", "contract_owner", "coordinator", within=cycle.project_id)
    else:
        actor.require_role(
            "type a value, and not take the convention or escalate", "coordinator", within=cycle.project_id
        )
    if save:
        actor.require_person("save a convention", within=cycle.project_id)
    if scope and axis != SCOPING:
        raise BadInput(f"Only {SCOPING} takes globs.", field="scope")
    draft = grounded(cycle.project, parse(Draft, {"scope": scope if axis == SCOPING else None}))
    with changing(cycle) as cycle:
        old = cycle.brief.contract.get(axis, "")
        filling = value is None and scope is None and not is_pinned(old)
        if value is None:
            value, why = _convention(cycle, axis), why._replace(source=f"the convention of {cycle.project.slug}")
        _require_not_escalated(actor, cycle, axis)
        _require_seen(cycle, axis, was, why)
        if was_scope is not None and axis == SCOPING and split_patterns(was_scope) != cycle.brief.scope:
            message = f"The globs became {some(cycle.brief.scope) or 'empty'} while you were editing. Check that first."
            raise Refused(message, code="moved")
        if not filling and not owns:
            actor.require_role("change a pinned row", "coordinator", within=cycle.project_id)
        confirmed = filling or (owns and approvals.speaks_for(actor, cycle.project, kinds.PLAN))
        set_row(actor, cycle, axis, value, why, confirmed=confirmed, scope=draft.scope)
    if save:
        usual = cycle.project.conventions
        rows = usual.contract | {axis: cycle.brief.contract[axis]}
        confirm_conventions(actor, cycle.project, usual.model_copy(update={"contract": rows}))


def _convention(cycle: Cycle, axis: str) -> str:
    if not is_pinned(value := cycle.project.conventions.contract.get(axis, "")):
        raise Refused(f"{cycle.project.slug} has no convention for {axis}. Never guess: `cyclegate escalate` asks.")
    return value


def _require_not_escalated(actor: Actor, cycle: Cycle, axis: str) -> None:
    if not actor.is_person and (asked := cycle.requests.filter(axis=axis, state=Request.State.OPEN).first()):
        raise Refused(f"{axis} is with the operator. Wait for the answer: `cyclegate wait --request {asked.pk}`.")


def _require_seen(cycle: Cycle, axis: str, was: str | None, why: Why) -> None:
    """By row, so that two people can work down one contract together."""
    now = cycle.brief.contract.get(axis, "")
    if was is None and is_pinned(now) and not why.reason:
        raise Refused(f"{axis} is already pinned to {one_line(now)!r}. To change it, give a reason.", code="moved")
    if was is not None and " ".join(was.split()) != now:
        message = f"{axis} became {one_line(now)!r} while you were editing. Check that, then pin it again."
        raise Refused(message, code="moved")


def set_row(
    actor: Actor, cycle: Cycle, axis: str, value: str, why: Why, *, confirmed: bool, scope: list[str] | None = None
) -> None:
    """The caller holds the write lock."""
    if not is_pinned(value):
        raise BadInput(f"{one_line(value)!r} pins nothing. Give a value, or N/A if none applies.", field="value")
    if (brief := revised(cycle.brief, Draft(contract={axis: value}, scope=scope))) != cycle.brief:
        write_revision(actor, cycle, brief, f"revised the brief ({axis})", why, confirmed=confirmed)
    elif actor.is_person:  # Pinning it as it stands answers a question about it too.
        approvals.require_may_overtake(actor, cycle.requests.filter(axis=axis))
        withdraw(cycle.requests.filter(axis=axis))


def escalate(
    actor: Actor, cycle: Cycle, axis: str, question: str, options: Sequence[str] = (), affects: str = ""
) -> Request:
    """Put a row that is unpinned or unworkable to the operator. Nothing is dispatched until that is answered."""
    actor.require_role("escalate a row", *READERS, within=cycle.project_id)
    cycle, axis = cycle.root, full_name(axis)
    require_within("note", affects, field="affects")
    with changing(cycle) as cycle:
        value = cycle.brief.contract.get(axis, "")
        if is_pinned(value) and not question.strip():
            raise BadInput(f"{axis} is pinned. Say why {one_line(value)!r} will not work.", field="question")
        question, options = questions.cleaned(question.strip() or "What should this row be?", options)
        key, subject = f"row:{cycle.pk}:{axis}", digest([cycle.pk, axis, value, question, options, affects])
        withdraw(cycle.requests.filter(key=key).exclude(subject=subject))
        fields = {
            "kind": kinds.ESCALATION,
            "text": question,
            "options": options,
            "axis": axis,
            "affects": affects,
        }
        request, new = questions.put(actor, cycle.project, cycle, key, subject, fields)
        if new:
            cycle.asked_rows.pop(axis, None)
            _log(actor, cycle, axis, "the operator", question, request=request.pk)
        else:
            questions.join(actor, request)
    return request


def ask_coordinator(actor: Actor, cycle: Cycle, axis: str, question: str) -> None:
    """For when the intent is unclear. The gate names the coordinator as next, which wakes it."""
    actor.require_role("ask the coordinator", "contract_owner", within=cycle.project_id)
    cycle, axis = cycle.root, full_name(axis)
    question, _ = questions.cleaned(question.strip() or "What should this row be?", [])
    with changing(cycle) as cycle:
        if is_pinned(cycle.brief.contract.get(axis, "")):
            raise Refused(f"{axis} is pinned already. To question it, escalate it.")
        _require_not_escalated(actor, cycle, axis)
        approvals.require_may_overtake(actor, cycle.requests.filter(axis=axis))
        withdraw(cycle.requests.filter(axis=axis))
        cycle.asked_rows[axis] = question
        _log(actor, cycle, axis, "the coordinator", question)


def _log(actor: Actor, cycle: Cycle, axis: str, to: str, question: str, **more: int) -> None:
    value = cycle.brief.contract.get(axis, "")
    record(actor, RAISED, f"asked {to} about {axis}", cycle, axis=axis, old=value, to=to, note=question, **more)
