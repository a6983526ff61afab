"""A reviewer's judgement: the seven axes, the checklist, and findings."""

from collections.abc import Mapping
from typing import Any

from pydantic import Field

from orchestration.models import Cycle, Request, Review
from orchestration.queries import reviews
from orchestration.queries.gate import verdict_for
from orchestration.queries.judgements import writers_of
from orchestration.queries.runner import require_no_writer
from orchestration.rules.contract import full_name
from orchestration.rules.errors import BadInput, Forbidden, Refused
from orchestration.rules.findings import BLOCKING
from orchestration.rules.limits import require_within
from orchestration.rules.requirement import Status
from orchestration.rules.review import VERDICTS, Judgement, judge_review
from orchestration.rules.roles import Actor
from orchestration.rules.strict import Strict
from orchestration.rules.words import short, some

from . import findings, waivers
from .answers import Deciding
from .base import record
from .findings import MOST_FINDINGS, Comment
from .settle import changing


class Settled(Strict):
    passed: bool = True
    reference: str = Field(description="What you saw: a file and line, a log, a screenshot.")


class Given(Strict):
    subject: str
    approve: bool = Field(description="With a drift, a failed item or a P0 or P1, changes are requested all the same.")
    confirms: list[str] = Field([], description="Axes that you checked. Those that conform need no mention.")
    drifts: dict[str, str] = Field({}, description="For an axis, how the change departs from it.")
    items: dict[int, Settled] = Field({}, description="Checklist items without a command, by number.")
    findings: list[Comment] = Field([], max_length=MOST_FINDINGS)
    note: str = ""


def review(actor: Actor, cycle: Cycle, given: Given) -> Review:
    actor.require_role("review", "reviewer", within=cycle.project_id)
    require_within("note", given.note + "".join(given.drifts.values()), field="note")
    confirms, drifts = list(map(full_name, given.confirms)), {full_name(a): why for a, why in given.drifts.items()}
    if not all(comment.text for comment in given.findings):
        raise BadInput("A finding says what was observed. Give each its text.", field="findings")
    located = [findings.located(actor, cycle, comment) for comment in given.findings]
    with changing(cycle) as cycle:
        require_no_writer(actor, cycle)
        if actor.token_id in writers_of(cycle):
            raise Forbidden("This token submitted the work, so it cannot review it. A reviewer needs its own token.")
        if not reviews.subject(cycle):
            raise Refused(f"Cycle {cycle.key} has no checked submission to review. See `cyclegate status {cycle.key}`.")
        if given.subject != reviews.subject(cycle):
            raise Refused("The work or its brief changed after you read it. Read it again, then review.", code="moved")
        findings.keep(located)
        settle_items(actor, cycle, given.items)
        drafts, failed = findings.drafts_of(actor, cycle), not all(item.passed for item in given.items.values())
        approve = given.approve and not failed and not any(draft.severity in BLOCKING for draft in drafts)
        explained = bool(given.note.strip() or drafts or failed)
        judgement = judge_review(reviews.axes(cycle), confirms, drifts, approve=approve, explained=explained)
        written = write(actor, cycle, judgement, given.note)
        findings.send(actor, cycle, written.event)
    return written


def settle_items(actor: Actor, cycle: Cycle, items: Mapping[int, Settled]) -> None:
    """The caller holds the write lock."""
    by_hand = {item.number for item in cycle.brief.checklist if not item.command and not cycle.whole}
    for number, item in items.items():
        require_within("note", item.reference, field="items")
        if number not in by_hand:
            known = some(list(map(str, sorted(by_hand))), 20) or "none"
            raise BadInput(f"Item {number} is not one that a reviewer settles here. Those are: {known}.", field="items")
        if not item.reference:
            raise BadInput(f"Item {number} needs a reference. Say where you saw it.", field="items")
        assert cycle.change
        about = {"revision": cycle.revision, "identity": cycle.change.identity, "number": number}
        cycle.item_verdicts.create(**about, **item.model_dump(), by=actor.name, token_id=actor.token_id)
        text = f"{'passed' if item.passed else 'failed'} item {number}"
        record(actor, "item.settled", text, cycle, number=number, passed=item.passed, note=item.reference)


def with_acceptance(now: Deciding) -> None:
    """All that an operator who also reviews settles on the acceptance card. The caller holds the write lock."""
    actor, cycle, note = now.actor, now.cycle, now.answer.note or ""
    assert cycle
    if blocking := [draft for draft in findings.drafts_of(actor, cycle) if draft.severity in BLOCKING]:
        raise Refused(
            f"You have a {blocking[0].severity} comment on {blocking[0].path}. Send the work back, or discard it."
        )
    items = {number: Settled(reference=text) for number, text in now.answer.settles.items() if text.strip()}
    settle_items(actor, cycle, items)
    given: dict[str, Any] = {"items": [[number, item.reference] for number, item in items.items()]} if items else {}
    if unsettled := [str(item.number) for item, r in reviews.items(cycle) if r.awaits and r.status == Status.UNKNOWN]:
        raise Refused(f"Item {some(unsettled, 20)} of the checklist is not settled. Say where you saw that it holds.")
    verdict = verdict_for(cycle)
    for failed in (r for r in verdict.requirements if r.awaits and r.status == Status.FAIL):
        if not note:
            raise Refused("The review failed. To accept this all the same, say why in the note.")
        waivers.grant(actor, cycle, note, **waivers.failure(failed))
    if (needed := verdict.get("review")) and needed.status == Status.WAITING:
        axes = reviews.axes(cycle, granting=True)
        judgement = judge_review(axes, map(full_name, now.answer.confirms), {}, approve=True, explained=False)
        if judgement.findings:
            raise Refused(f"This drifts from the contract on {judgement.findings[0].axis}, so it cannot be accepted.")
        given["review"] = write(actor, cycle, judgement, "").event
    if given:
        now.request.detail |= given
        now.request.save(update_fields=["detail"])


def take_back(actor: Actor, request: Request) -> None:
    """What was given with this acceptance, and the copies that a wider boundary carried to its revision."""
    cycle, decision = request.cycle, request.decisions.all()[0]
    assert cycle
    theirs = cycle.item_verdicts.filter(by=decision.by, token=None, identity=decision.identity, passed=True)
    for number, reference in request.detail.get("items", []):
        theirs.filter(number=number, reference=reference).delete()
        record(actor, "item.revoked", f"took back the verdict on item {number}", cycle, number=number)
    if event := request.detail.get("review"):
        cycle.reviews.filter(event=event).delete()
        record(actor, "review.revoked", "took back the review that came with the acceptance", cycle, given=event)


def write(actor: Actor, cycle: Cycle, judgement: Judgement, note: str) -> Review:
    """The caller holds the write lock."""
    assert cycle.change
    data = judgement.model_dump()
    text = f"reviewed {short(cycle.head)}: {VERDICTS[judgement.verdict]}"
    event = record(actor, "review.given", text, cycle, commit=cycle.head, note=note, **data)
    return cycle.reviews.create(
        revision=cycle.revision,
        identity=cycle.change.identity,
        commit=cycle.head,
        judgement_data=data,
        note=note.strip(),
        by=actor.name,
        token_id=actor.token_id,
        event=event.number,
    )
