"""β's judgement of the seven axes."""

from collections.abc import Iterable, Mapping

from orchestration.models import Cycle, Review
from orchestration.queries import reviews
from orchestration.queries.gate import verdict_for, writers_of
from orchestration.rules.contract import full_name
from orchestration.rules.errors import Forbidden, Refused
from orchestration.rules.limits import require_within
from orchestration.rules.requirement import Status
from orchestration.rules.review import VERDICTS, Judgement, judge_review
from orchestration.rules.roles import Actor
from orchestration.rules.words import short

from .base import record
from .settle import changing


def review(
    actor: Actor, cycle: Cycle, seen: str, confirms: Iterable[str], drifts: Mapping[str, str], approve: bool, note: str
) -> Review:
    actor.require_role("review", "reviewer")
    require_within("note", note + "".join(drifts.values()), field="note")
    confirms, drifts = list(map(full_name, confirms)), {full_name(axis): why for axis, why in drifts.items()}
    with changing(cycle) as cycle:
        if actor.token_id in writers_of(cycle):
            raise Forbidden("This token submitted the work, so it cannot review it. A reviewer needs its own token.")
        if not reviews.subject(cycle):
            raise Refused(f"Cycle {cycle.key} has no checked submission to review. See `cyclegate status {cycle.key}`.")
        if seen != reviews.subject(cycle):
            raise Refused("The work or its brief changed after you read it. Read it again, then review.", code="moved")
        return write(
            actor, cycle, judge_review(reviews.axes(cycle), confirms, drifts, approve=approve, note=note), note
        )


def with_acceptance(cycle: Cycle, confirms: Iterable[str]) -> Judgement | None:
    """The review that comes with an acceptance, where one is needed and nobody else has given it."""
    needed = verdict_for(cycle).get("review")
    if needed is None or needed.status != Status.WAITING:
        return None
    judgement = judge_review(reviews.axes(cycle, granting=True), map(full_name, confirms), {}, approve=True, note="")
    if judgement.findings:
        raise Refused(f"This drifts from the contract on {judgement.findings[0].axis}, so it cannot be accepted.")
    return judgement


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
