from typing import Annotated, Any, Literal

from django.http import HttpResponse
from ninja import Router
from pydantic import Field

from orchestration.actions import briefs, cycles, landing, pleas, submissions, waivers
from orchestration.formats.brief_file import read_brief
from orchestration.models import Cycle
from orchestration.queries import access, history
from orchestration.queries.cycles import describe_for, search
from orchestration.queries.desk import news
from orchestration.queries.paging import window
from orchestration.queries.waivers import waiver_subject
from orchestration.rules.brief import Draft, Why
from orchestration.rules.conventions import parse
from orchestration.rules.strict import Strict
from orchestration.rules.verdict import CLOSED, OPEN

from .auth import Call
from .schemas import BriefOut, CycleOut, CycleRow, Items, Number, PageSize, Seconds

router = Router(tags=["cycles"])
Stage = Literal[("all", "open", "blocked", "unpinned", *OPEN, *CLOSED)]  # type: ignore[valid-type]
CommitId = Annotated[str, Field(pattern=r"^([0-9a-f]{40}|[0-9a-f]{64})?$")]


class DraftIn(Draft):
    file: str | None = Field(None, description="A brief as YAML. The other fields go on top of it.")
    from_issue: str = Field("", description="The number or URL of a GitHub issue, to take the title and text from.")

    def draft(self) -> Draft:
        return parse(Draft, self.merged(set(Draft.model_fields)))

    def merged(self, fields: set[str]) -> dict[str, Any]:
        filed = {} if self.file is None else read_brief(self.file)
        given = self.model_dump(include=fields, exclude_unset=True, exclude_none=True)
        if isinstance(filed.get("contract"), dict) and "contract" in given:
            given["contract"] = parse(Draft, {"contract": filed["contract"]}).rows() | self.rows()
        return filed | given


class Opening(Draft):
    id: str = ""
    branch: str = ""
    after: list[str] = []


class ReviseIn(DraftIn):
    reason: str = Field("", description="With `affects`, required to change a pinned row once the writer has started.")
    affects: str = ""
    seen: Number | None = Field(None, description="The revision's number. If there is a newer one, this is refused.")


class OpenIn(DraftIn, Opening):
    already_dirty: dict[str, str] = Field({}, description="Uncommitted files at opening, each with its `mode:blob`.")

    def opening(self) -> dict[str, Any]:
        """The arguments of `open_cycle`."""
        given = parse(Opening, self.merged(set(Opening.model_fields)))
        draft = parse(Draft, given.model_dump(include=set(Draft.model_fields)))
        placed = {"key": given.id, "branch": given.branch, "after": given.after}
        return {"draft": draft, **placed, "already_dirty": self.already_dirty, "from_issue": self.from_issue}


class SubmissionIn(Strict):
    commit: str = Field("", description="A commit id or branch. By default, the tip of the cycle's branch.")
    summary: str = ""
    exit_code: int | None = Field(None, ge=-255, le=255, description="The exit code that the submitter saw. A claim.")
    report: str = Field("", description="The five-section report, as Markdown. The full path needs one.")
    fixed: list[Number] = Field([], description="The findings that this submission repairs.")
    uncommitted: list[str] = []
    branch: str = Field("", description="The branch that holds the work, if the cycle's own was never made.")
    tip: CommitId = Field("", description="Where the cycle's branch stands in the submitter's repository.")


class ExceptionIn(Strict):
    reason: str
    waive: str = ""
    widen: list[str] = []


class ExceptionOut(CycleOut):
    request: int | None = Field(description="Set if the operator is asked now, and not on the acceptance card.")


class WaiverIn(Strict):
    requirement: str
    reason: str
    subject: str = Field(description="From `GET cycles/{id}/waivers`.")
    item: int | None = Field(None, description="For `checklist`: only this item.")


class ReasonIn(Strict):
    reason: str = ""


def status(call: Call, key: str, project: str, tip: str = "") -> dict[str, Any]:
    event = history.head().number
    cycle, verdict = cycles.look(access.cycle(call.auth, key, project), submitter_tip=tip)
    return describe_for(call.auth, cycle, verdict) | {"event": event}


@router.get("/cycles", response=Items[CycleRow])
def list_cycles(
    request: Call,
    project: str = "",
    stage: Stage = "open",
    q: str = "",
    branch: str = "",
    limit: PageSize = 100,
    offset: Number = 0,
) -> Any:
    """Cycles, the most recently changed first."""
    found = search(access.cycles(request.auth, project), stage, q, branch)
    rows, total = window(found, Cycle.objects.select_related("project", "submission"), offset, limit)
    items = [
        {
            "id": cycle.key,
            "project": cycle.project.slug,
            "title": cycle.title,
            "branch": cycle.branch,
            "stage": cycle.stage,
            "head": cycle.head or None,
            "next": f"{cycle.next_actor}: {cycle.next_action}" if cycle.next_actor else None,
        }
        for cycle in rows
    ]
    return {"items": items, "count": total}


@router.post("/cycles", response=CycleOut)
def open_cycle(request: Call, data: OpenIn, project: str = "") -> Any:
    """Open a cycle. What is not given comes from the project's conventions."""
    cycle = briefs.open_cycle(request.auth, access.project(request.auth, project), **data.opening())
    return status(request, cycle.key, cycle.project.slug)


@router.get("/cycles/{id}", response=CycleOut)
def get_cycle(
    request: Call,
    response: HttpResponse,
    id: str,
    project: str = "",
    tip: CommitId = "",
    after: Number = 0,
    wait: Seconds = 0,
) -> Any:
    """The gate, computed now. With `wait`, the answer is held until the cycle has an event later than `after`."""
    answer = status(request, id, project, tip)
    if wait:
        history.hold(response, access.cycle(request.auth, id, project), after, wait, answer["event"])
    return answer


@router.get("/cycles/{id}/brief", response=BriefOut)
def get_brief(request: Call, id: str, project: str = "") -> Any:
    """The present revision of the brief."""
    cycle = access.cycle(request.auth, id, project)
    revision = cycle.revision
    about = {
        "id": cycle.key,
        "branch": cycle.branch,
        "number": revision.number,
        "digest": revision.digest,
        "already_dirty": cycle.already_dirty,
        "screens": revision.brief.all_screens().lines(),
    }
    return about | {"brief": revision.brief, "contract": revision.brief.rows()}


@router.post("/cycles/{id}/brief", response=CycleOut)
def revise_brief(request: Call, id: str, data: ReviseIn, project: str = "") -> Any:
    """Write a new revision. Earlier results go stale, and an agent's revision needs a person's approval."""
    cycle = access.cycle(request.auth, id, project)
    briefs.revise(
        request.auth, cycle, data.draft(), Why(data.reason, data.affects), seen=data.seen, from_issue=data.from_issue
    )
    return status(request, id, project)


@router.post("/cycles/{id}/submissions", response=CycleOut)
def submit(request: Call, id: str, data: SubmissionIn, project: str = "") -> Any:
    """Offer a commit as done. On the error `commit_unreachable`, upload a bundle and submit again."""
    cycle = access.cycle(request.auth, id, project)
    unheard = news(cycle)  # A writer at work asks nothing until it submits.
    submissions.submit(
        request.auth,
        cycle,
        data.commit,
        summary=data.summary,
        claimed_exit=data.exit_code,
        left_uncommitted=data.uncommitted,
        submitter_tip=data.tip,
        branch=data.branch,
        report=data.report,
        fixed=data.fixed,
    )
    return status(request, id, project) | {"news": unheard}


@router.post("/cycles/{id}/exceptions", response=ExceptionOut)
def ask_exception(request: Call, id: str, data: ExceptionIn, project: str = "") -> Any:
    """Ask for a waiver or a wider boundary for the present submission, or for a wider boundary before the edit."""
    cycle = access.cycle(request.auth, id, project)
    asked = pleas.plead(request.auth, cycle, data.reason, waive=data.waive, widen=data.widen)
    return status(request, id, project) | {"request": asked and asked.pk}


@router.get("/cycles/{id}/waivers", response=dict[str, str])
def list_waivable(request: Call, id: str, project: str = "") -> Any:
    """The requirements that could be waived now, each with the subject that a waiver must name."""
    cycle, verdict = cycles.look(access.cycle(request.auth, id, project))
    return {r.key: waiver_subject(cycle, r) for r in verdict.requirements if r.waivable}


@router.post("/cycles/{id}/waivers", response=CycleOut)
def waive(request: Call, id: str, data: WaiverIn, project: str = "") -> Any:
    """Waive one requirement, with a reason. Only a person can."""
    cycle = access.cycle(request.auth, id, project)
    waivers.waive(request.auth, cycle, data.requirement, data.reason, data.subject, item=data.item)
    return status(request, id, project)


@router.post("/cycles/{id}/land", response=CycleOut)
def land(request: Call, id: str, project: str = "") -> Any:
    """Put accepted work on the target, after verifying it again if the target has moved. Wait on `landing`."""
    cycle = access.cycle(request.auth, id, project)
    landing.ask_to_land(request.auth, cycle)
    return status(request, id, project)


@router.post("/cycles/{id}/hold", response=CycleOut)
def hold(request: Call, id: str, data: ReasonIn, project: str = "") -> Any:
    """Hold a cycle. Nothing is checked or landed until a person reopens it."""
    cycles.halt(request.auth, access.cycle(request.auth, id, project), "held", data.reason)
    return status(request, id, project)


@router.post("/cycles/{id}/cancel", response=CycleOut)
def cancel(request: Call, id: str, data: ReasonIn, project: str = "") -> Any:
    """Cancel a cycle. Its runs stop and its requests leave the queue."""
    cycles.halt(request.auth, access.cycle(request.auth, id, project), "cancelled", data.reason)
    return status(request, id, project)


@router.post("/cycles/{id}/reopen", response=CycleOut)
def reopen(request: Call, id: str, project: str = "") -> Any:
    """Reopen a held or cancelled cycle. Only a person can."""
    cycles.reopen(request.auth, access.cycle(request.auth, id, project))
    return status(request, id, project)
