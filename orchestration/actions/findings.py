"""Writing findings, sending them to the writer, and answering them."""

from typing import Literal

from django.db.models import Max, QuerySet
from pydantic import Field

from orchestration.git.repo import is_commit_id
from orchestration.models import Cycle, Finding
from orchestration.models.cycles import family_of
from orchestration.models.prepared import prepared
from orchestration.queries.findings import blobs_of
from orchestration.rules.errors import BadInput, NotFound, Refused
from orchestration.rules.findings import Severity
from orchestration.rules.limits import require_within
from orchestration.rules.roles import Actor
from orchestration.rules.strict import Strict
from orchestration.rules.words import count, one_line

from .base import record, writing
from .settle import changing, require_open

MOST_FINDINGS = 1_000


class Remark(Strict):
    severity: Severity = "P2"
    text: str = ""
    uncertain: bool = False


class Comment(Remark):
    path: str
    line: int = Field(ge=1)
    end_line: int | None = None
    side: Literal["new", "old"] = "new"
    blob: str = Field("", description="The version of the file that you read. By default, the present one.")


def located(actor: Actor, cycle: Cycle, comment: Comment) -> Finding:
    """Not saved yet. Advice without a place in the code is not a finding."""
    actor.require_role("write a finding", "reviewer", within=cycle.project_id)
    require_within("note", comment.text, field="text")
    require_within("path", comment.path, field="path")
    change, store = cycle.change, cycle.project.store
    if change is None:
        raise Refused(f"Cycle {cycle.key} has no checked submission to comment on.")
    tree = change.tree if comment.side == "new" else change.base
    blob = comment.blob or blobs_of(store.path, tree).get(comment.path, "")
    if not is_commit_id(blob):
        raise BadInput(
            f"There is no file {one_line(comment.path)} in this change. Give its path from the root.", field="path"
        )
    content, last = store.blob(blob), comment.end_line or comment.line
    lines = content.count(b"\n") + (not content.endswith(b"\n"))
    if not comment.line <= last <= lines:
        raise BadInput(f"{one_line(comment.path)} has {count(lines, 'line')}. Name a range inside it.", field="line")
    fields = comment.model_dump() | {"blob": blob, "end_line": last}
    return Finding(cycle=cycle, tree=tree, by=actor.name, **fields)


def draft(actor: Actor, cycle: Cycle, comment: Comment) -> Finding:
    """Its text may still be empty, so that a page can save as one types. A draft is no event."""
    require_open(cycle)
    finding = located(actor, cycle, comment)
    with writing():
        keep([finding])
    return finding


def keep(found: list[Finding]) -> None:
    if found and found[0].cycle.findings.count() + len(found) > MOST_FINDINGS:
        raise BadInput(f"A cycle can have {MOST_FINDINGS:,} findings. Leave out the least important.")
    for finding in found:
        finding.save()


def edit(actor: Actor, cycle: Cycle, pk: int, remark: Remark) -> Finding:
    actor.require_role("write a finding", "reviewer", within=cycle.project_id)
    require_within("note", remark.text, field="text")
    with writing():
        if (
            not cycle.all_findings()
            .filter(pk=pk, by=actor.name, state=Finding.State.DRAFT)
            .update(**remark.model_dump())
        ):
            raise NotFound("That draft has been sent or discarded. Write a new one.")
    return cycle.all_findings().get(pk=pk)


def discard(actor: Actor, cycle: Cycle, pk: int) -> None:
    actor.require_role("discard a finding", "reviewer", within=cycle.project_id)
    with writing():
        cycle.all_findings().filter(pk=pk, by=actor.name, state=Finding.State.DRAFT).delete()


@prepared
def _drafts(by: str, cycle: int) -> QuerySet[Finding]:
    return Finding.objects.filter(cycle__in=family_of(cycle), by=by, state=Finding.State.DRAFT).exclude(text="")


def drafts_of(actor: Actor, cycle: Cycle) -> list[Finding]:
    return _drafts(actor.name, cycle.pk)


def send(actor: Actor, cycle: Cycle, event: int) -> None:
    """The actor's drafts go out with a review or a decision. The caller holds the write lock."""
    if not (drafts := drafts_of(actor, cycle)):
        return
    last = cycle.root.all_findings().aggregate(last=Max("number"))["last"] or 0
    for number, finding in enumerate(drafts, last + 1):
        text = f"raised finding {number}, {finding.severity}, at {finding.path}:{finding.line}"
        finding.opened_with = record(actor, "finding.sent", text, cycle, note=finding.text).number
        finding.number, finding.state, finding.sent_with = number, Finding.State.OPEN, event
        finding.save()


def answer(actor: Actor, cycle: Cycle, number: int, state: str, reason: str = "") -> None:
    """`state` is fixed or declined, from the writer; or open, from a reviewer who disagrees."""
    with changing(cycle) as cycle:
        mark(actor, cycle, number, state, reason)


def reopen(actor: Actor, cycle: Cycle, number: int, reason: str = "") -> None:
    answer(actor, cycle, number, Finding.State.OPEN, reason)


def mark(actor: Actor, cycle: Cycle, number: int, state: str, reason: str = "") -> None:
    """The caller holds the write lock. A workstream's writer also answers the findings on the whole."""
    reopening = state == Finding.State.OPEN
    actor.require_role(
        "reopen a finding" if reopening else "answer a finding",
        "reviewer" if reopening else "writer",
        within=cycle.project_id,
    )
    require_within("note", reason, field="reason")
    if state not in (Finding.State.OPEN, Finding.State.FIXED, Finding.State.DECLINED):
        raise BadInput("A finding is open, fixed or declined.", field="state")
    if state == Finding.State.DECLINED and not reason.strip():
        raise BadInput(f"Say why finding {number} should not be fixed.", field="reason")
    finding = cycle.root.all_findings().filter(number=number).first()
    if finding is None:
        raise NotFound(f"Cycle {cycle.key} has no finding {number}. `cyclegate findings {cycle.key}` lists them.")
    text = f"reopened finding {number}" if reopening else f"marked finding {number} as {state}"
    event = record(actor, "finding.answered", text, finding.cycle, number=number, state=state, note=reason)
    finding.state, finding.answer, finding.answered_by = state, reason.strip(), actor.name
    finding.opened_with = event.number if reopening else finding.opened_with
    finding.save()
