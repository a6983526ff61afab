"""Handing out a role's prompt as a task of the ledger, within the rules on sending failed work again."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from orchestration.formats import prompts
from orchestration.models import Cycle, Dispatch, Task
from orchestration.queries import access
from orchestration.queries.cycles import cycle_setting
from orchestration.queries.gate import verdict_for
from orchestration.queries.ledger import current_tasks, delivery, tripped
from orchestration.rules import failures
from orchestration.rules.brief import Brief
from orchestration.rules.errors import BadInput, Refused
from orchestration.rules.failures import DISPATCHED, PROTOCOL, SUCCEEDED, TRANSPORT, VERIFIED
from orchestration.rules.limits import require_within
from orchestration.rules.narrowing import Scope, is_narrower
from orchestration.rules.requirement import VISUAL_JUDGE
from orchestration.rules.roles import BEYOND_REVIEW, READERS, Actor
from orchestration.rules.runner import Offer
from orchestration.rules.verdict import Verdict
from orchestration.rules.words import one_line, some

from . import ledger
from .base import record, writing
from .settle import require_open, settle

PARAM_NAME = re.compile(r"[A-Za-z][\w.-]{0,63}", re.ASCII)
MOST_PARAMS = 50


@dataclass(frozen=True)
class Sending:
    """What may be said about a dispatch, apart from its brief."""

    model: str = ""
    channel: str = ""
    params: Mapping[str, str] = field(default_factory=dict)
    only: str = ""
    anyway: str = ""  # a person's reason to send what the rules refuse


class Handout(NamedTuple):
    prompt: str
    task: Task | None
    notice: str = ""  # why this was printed without being dispatched


JUST_THE_PROMPT = Sending()


def dispatch(actor: Actor, cycle: Cycle, role: str, sending: Sending = JUST_THE_PROMPT) -> Handout:
    """The prompt for a role. The coordinator's is always there; the others wait for the contract and the plan."""
    actor.require_role("take a prompt", *READERS, within=cycle.project_id)
    if role not in (roles := (*prompts.ROLES, VISUAL_JUDGE)):
        raise BadInput(f"There is no prompt for {one_line(role)!r}. Use: {', '.join(roles)}.", field="role")
    if role != "reviewer":
        actor.require_role("take another role's prompt", *BEYOND_REVIEW, within=cycle.project_id)
    _check(actor, cycle, sending)
    with writing():
        cycle = access.whole_cycle(cycle.pk)
        require_open(cycle)
        verdict = verdict_for(cycle)
        if role != "coordinator":
            require_dispatchable(cycle, verdict)
        if role == "writer" and cycle.brief.workstreams:
            raise Refused(f"Each workstream has its own writer. Ask for the prompts of {some(cycle.part_keys(), 20)}.")
        task = current_tasks(cycle).get(role)
        new = _draft(actor, cycle, role, sending, task)
        if task and task.status in (DISPATCHED, SUCCEEDED, VERIFIED) and _repeats(new, task.dispatch):
            return _print_only(actor, cycle, new, task)
        objection = _objection(new, task)
        if objection and not sending.anyway.strip():
            if _is_sending(actor, new, sending):
                raise objection
            return _print_only(actor, cycle, new, task, f"This was not dispatched. {objection.message}")
        _send(actor, cycle, new, task, f"sent against the rules: {sending.anyway.strip()}" if objection else "")
        ledger.follow(cycle, verdict)
        if role == VISUAL_JUDGE:  # The screens are now its to judge, and leave the operator's queue.
            settle(cycle)
        return Handout(new.prompt, current_tasks(cycle)[role])


def require_dispatchable(cycle: Cycle, verdict: Verdict) -> None:
    if unmet := verdict.undispatchable:
        why = f"{unmet[0].key}: {unmet[0].reason}. Next: {unmet[0].next}."
        raise Refused(f"Cycle {cycle.key} cannot be dispatched. {why}", code="undispatchable")


def send_to_runner(
    actor: Actor, cycle: Cycle, role: str, verdict: Verdict, offers: Sequence[Offer], only: str, overruled_by: str
) -> tuple[Offer, Dispatch]:
    """The first of a runner's agents that the breaker allows, and its dispatch. The caller holds the write lock.

    A runner cannot revise a brief, so it narrows a dispatch by keeping it to the repair.
    """
    task = current_tasks(cycle).get(role)
    if task and task.status == DISPATCHED and (old := task.dispatch).revision_id == cycle.current_revision_id:
        for offer in offers:  # It was stopped before it could answer, or a person sent it.
            if (offer.name, offer.model) == (old.channel, old.model):
                return offer, old
    drafts = [(o, _draft(actor, cycle, role, Sending(o.model, o.name, only=only), task)) for o in offers]
    objections = [_objection(new, task, by_runner=True) for _, new in drafts]
    allowed = [draft for draft, objection in zip(drafts, objections, strict=True) if objection is None]
    if objections[0] and not allowed and not overruled_by:
        raise objections[0]
    offer, new = (allowed or drafts)[0]
    _send(actor, cycle, new, task, "" if allowed else f"sent against the rules: {overruled_by} started it again")
    ledger.follow(cycle, verdict)
    return offer, new


def _check(actor: Actor, cycle: Cycle, sending: Sending) -> None:
    if sending.anyway:
        actor.require_person("send a dispatch that the rules refuse", within=cycle.project_id)
    if len(sending.params) > MOST_PARAMS:
        raise BadInput(f"A dispatch takes at most {MOST_PARAMS} parameters.", field="params")
    for name, value in sending.params.items():
        if not PARAM_NAME.fullmatch(name) or name in ("model", "channel"):
            message = "Use letters, digits, dots, - and _; the model and the channel have their own options."
            raise BadInput(f"{one_line(name, 70)!r} cannot name a parameter. {message}", field="params")
        require_within("title", value, field="params")
    for name, limit in (("model", "title"), ("channel", "title"), ("only", "note"), ("anyway", "note")):
        require_within(limit, getattr(sending, name), field=name)


def _draft(actor: Actor, cycle: Cycle, role: str, sending: Sending, task: Task | None) -> Dispatch:
    new = Dispatch(revision=cycle.revision, role=role, by=actor.name, only=" ".join(sending.only.split()))
    new.model, new.channel, new.other_params = sending.model.strip(), sending.channel.strip(), dict(sending.params)
    if task and (old := task.dispatch).revision_id == new.revision_id:
        new.only = new.only or old.only
        if not new.params and task.status != failures.VOIDED:  # Saying nothing means "as before".
            new.model, new.channel, new.other_params = old.model, old.channel, old.other_params
    new.prompt = prompts.prompt(role, cycle.brief, cycle_setting(cycle))
    new.prompt += f"Only: {new.only}\n" if new.only else ""
    return new


def _repeats(new: Dispatch, old: Dispatch) -> bool:
    return (new.revision_id, new.only, new.params) == (old.revision_id, old.only, old.params)


def _handed_out(new: Dispatch) -> bool:
    return Dispatch.objects.filter(revision=new.revision, role=new.role, prompt=new.prompt).exists()


def _is_sending(actor: Actor, new: Dispatch, sending: Sending) -> bool:
    """Reading a prompt is never refused. It is sent by saying how, or by a coordinator who does not merely reread."""
    if sending != JUST_THE_PROMPT:
        return True
    return "coordinator" in actor.roles and not (new.role in actor.roles and _handed_out(new))


def _objection(new: Dispatch, task: Task | None, *, by_runner: bool = False) -> Refused | None:
    cycle = new.revision.cycle
    where = "with Start again" if by_runner else "on the task's page, under Ledger"
    way_out = f"The operator can overrule this {where}."
    ill_defined = Dispatch.objects.filter(ill_defined=True, role=new.role, revision__cycle=cycle)
    # For a writer only the brief says what the job is, so a line of focus does not make it another one.
    same = ill_defined.filter(revision__digest=new.revision.digest)
    if (same if new.role == "writer" else same.filter(only=new.only)).exists():
        rewrite = f"`cyclegate revise {cycle.root.key}`" + ("" if new.role == "writer" else " or --only")
        message = f"This ended in a definition failure, and is never sent again as it is. Rewrite it with {rewrite}."
        return Refused(f"{message} {way_out}", code="ill_defined")
    if task and task.status == PROTOCOL and not by_runner and not _narrows(new, task.dispatch):
        how = "say with --only which part is wanted"
        if new.role == "writer":
            how = f"take files out of the boundary or items off the checklist (`cyclegate revise {cycle.root.key}`)"
        message = (
            f"{task.key} broke the protocol, so it goes out once more only if it is narrower: {how}. "
            f"If the task itself is wrong, say so with `cyclegate outcome {cycle.key} --failed definition`."
        )
        return Refused(f"{message} {way_out}", code="not_narrower")
    for kind, name in (("model", new.model), ("channel", new.channel)):
        if name and tripped([cycle.project]).filter(kind=kind, name=name).exists():
            message = f"The last two tries on the {kind} {one_line(name, 80)} failed, so there is no third."
            switch = "Give the runner another agent" if by_runner else f"Switch with --{kind}"
            return Refused(f"{message} {switch}. {way_out}", code="circuit_open", field=kind)
    return None


def _narrows(new: Dispatch, old: Dispatch) -> bool:
    if new.role != "writer" and new.only not in ("", old.only):
        return True
    return is_narrower(_scope(new.revision.brief), _scope(old.revision.brief))


def _scope(brief: Brief) -> Scope:
    return Scope(brief.boundary, brief.forbidden, [f"{item.text}\n{item.bar}" for item in brief.checklist])


def _print_only(actor: Actor, cycle: Cycle, new: Dispatch, task: Task | None, notice: str = "") -> Handout:
    if not _handed_out(new):
        new.model, new.channel, new.other_params = "", "", {}
        new.save()
        record(actor, "prompt.dispatched", f"took the {new.role}'s prompt", cycle, digest=new.revision.digest)
    return Handout(new.prompt, task, notice)


def _send(actor: Actor, cycle: Cycle, new: Dispatch, task: Task | None, note: str) -> None:
    if task:
        old = task.dispatch
        # Neither a transport failure nor a change of model gives the one re-dispatch back.
        new.last_try = task.status == PROTOCOL or (old.last_try and task.status in (DISPATCHED, TRANSPORT))
    new.save()
    seen = delivery(cycle, new.role)
    # A brief is frozen, so another one is another task. Narrowing is the exception.
    same_job = task and (task.status == PROTOCOL or task.dispatch.revision_id == new.revision_id)
    if task and same_job and failures.may_follow(task.status, DISPATCHED, retried=task.retried):
        task.dispatch, task.seen = new, seen
        ledger.mark(actor, task, DISPATCHED, note, appending=True)
    else:
        if task:
            ledger.void(actor, task, "a new dispatch took its place")
        task = ledger.start(actor, cycle, new, note, seen=seen)
    text = f"took the {new.role}'s prompt" + (f" for {one_line(new.model, 80)}" if new.model else "")
    hashes = {"digest": new.revision.digest, "params": new.params_digest}
    record(actor, "prompt.dispatched", text, cycle, task=task.key, note=note, **hashes)
