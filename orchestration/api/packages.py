"""Task packages and results. The protocol's own documents keep their camel-case keys."""

from typing import Annotated, Any, Literal

from django.conf import settings
from ninja import Router
from pydantic import BaseModel, Field

from orchestration.actions import alignment, deliveries, packages, results
from orchestration.formats.wakeflow import returns
from orchestration.formats.wakeflow.base import Document, listed, read_json, shaped, without_threads
from orchestration.formats.wakeflow.transport import Report
from orchestration.models import Delivery, Demand, RecordedDemand
from orchestration.queries import access
from orchestration.queries import packages as queries
from orchestration.queries.anchors import proofs
from orchestration.rules.strict import Strict

from .auth import Call
from .cycles import OpenIn, SubmissionIn, status
from .schemas import CycleOut, Items, Number, PageSize, all_of, page_of

router = Router(tags=["packages"])
Name = Annotated[str, Field(max_length=200, pattern=r"^[^\x00-\x1f]*$")]
Folder = Annotated[str, Field(max_length=4096, pattern=r"^[^\x00-\x1f]*$")]


class PackagesIn(Strict):
    packages: list[str | Document] = Field(description="Each as an object, or as the text of its file.")


class DemandIn(OpenIn, PackagesIn):
    controller: Name = Field("", description="The controller's window. By default, `controller`.")


class DeliveriesIn(Strict):
    tasks: list[Name] = Field([], max_length=200, description="By default, each that is ready, one for a window.")
    later: list[Name] = Field([], max_length=200, description="Further members of a new group, to be prepared later.")
    group: Name = ""
    policy: Literal["", "group-ready", "per-target"] = ""
    route: Literal["", "controller", "none"] = ""
    host: Literal["codex", "claude-code"] = "codex"
    workspace: Folder = Field("", description="Where the state root is exported to.")
    checkouts: dict[str, Folder] = Field({}, description="The folder of each branch, with '' for any other.")
    preview: bool = False
    expected: str = Field("", description="The `previewDigest` that this must still have.")


class SendIn(Strict):
    delivery: str = Field(description="The envelope's id or file.")
    run: Document = Field(description="status, evidence, error, deliveryRunId, transportStatus and readbackStatus.")
    envelope: Document | None = Field(None, description="The sender's copy, to be checked against its digests.")


class ResultIn(SubmissionIn):
    envelope: str | Document
    supersede: bool = False
    located: list[str] = Field([], description="The evidence refs that exist where the target works.")


class ReturnIn(Strict):
    task: Name
    group: Name = ""
    window: Name = ""


class ControllerReviewIn(Strict):
    task: Name
    decision: Literal["accept", "rework", "blocked", "redesign"]
    reason: str
    accept_blocked: bool = False
    seen: Number = Field(0, description="The result's revision. If there is a newer one, this is refused.")


class WindowIn(Strict):
    window: Name


class AlignmentIn(Strict):
    task: Name
    plan: str | Document


class StateRootIn(Strict):
    files: dict[str, Any] = Field(description="Each parsed file by its path. The events are a list.")
    faults: list[str] = Field([], description="What could not be parsed.")


class AnchorOut(BaseModel):
    id: str
    package: str
    claim: str
    command: str
    status: str
    reason: str
    claimed: dict[str, str] | None = Field(description="The target's red, green and ref. Never evidence.")
    red_run: int | None
    green_run: int | None


def _demand(request: Call, key: str, project: str) -> Demand:
    return queries.demand_of(request.auth, access.cycle(request.auth, key, project))


def _delivery(delivery: Delivery) -> Document:
    about = {"deliveryId": delivery.key, "deliveryFile": delivery.file, "standing": delivery.standing}
    return about | {"envelope": delivery.envelope}


@router.post("/demands", response=CycleOut)
def open_demand(request: Call, data: DemandIn, project: str = "") -> Any:
    """Open a cycle from task packages. Its id is the demand's key, unless one is given."""
    where, controller = access.project(request.auth, project), data.controller or "controller"
    cycle = packages.open_demand(request.auth, where, data.packages, controller=controller, **data.opening())
    return status(request, cycle.key, cycle.project.slug)


@router.get("/cycles/{id}/demand", response=Document)
def get_demand(request: Call, id: str, project: str = "") -> Any:
    """A demand's tasks, results, groups, deliveries, leases and refused envelopes."""
    return queries.account(_demand(request, id, project))


@router.get("/cycles/{id}/demand/files", response=Document)
def export_demand(request: Call, id: str, project: str = "") -> Any:
    """The state root and the transport files, by their paths in a workspace."""
    demand = _demand(request, id, project)
    return {"stateRoot": demand.state_root, "files": queries.documents(demand)}


@router.post("/cycles/{id}/demand/packages", response=CycleOut)
def add_packages(request: Call, id: str, data: PackagesIn, project: str = "") -> Any:
    """Add task packages. That revises the brief."""
    packages.add_packages(request.auth, access.cycle(request.auth, id, project), data.packages)
    return status(request, id, project)


@router.post("/cycles/{id}/demand/deliveries", response=Document)
def prepare_deliveries(request: Call, id: str, data: DeliveriesIn, project: str = "") -> Any:
    """Prepare envelopes for targets, and take their windows' leases. Nothing is sent."""
    cycle = access.cycle(request.auth, id, project)
    made = deliveries.prepare(request.auth, cycle, deliveries.Order(**data.model_dump()))
    return {
        "applied": not data.preview,
        "previewDigest": deliveries.preview_digest(made),
        "items": [*map(_delivery, made)],
    }


@router.post("/cycles/{id}/demand/sends", response=Document)
def record_delivery(request: Call, id: str, data: SendIn, project: str = "") -> Any:
    """Say what the host did with an envelope, and what reading the thread back showed."""
    report = shaped(Report, read_json(data.run, "run"), "run")
    cycle = access.cycle(request.auth, id, project)
    delivery = deliveries.record_send(request.auth, cycle, data.delivery, report, data.envelope)
    return {"cycle": cycle.root.key, "deliveryId": delivery.key, "standing": delivery.standing, "runs": delivery.runs}


@router.post("/cycles/{id}/demand/results", response=Document)
def record_result(request: Call, id: str, data: ResultIn, project: str = "") -> Any:
    """Record a result envelope, and submit the commit that it names. A refusal lists its `reasons`."""
    passed: Document = {"claimed_exit": data.exit_code, "left_uncommitted": data.uncommitted, "submitter_tip": data.tip}
    passed |= {"branch": data.branch, "fixed": data.fixed, "report": without_threads(data.report)}
    offer = results.Offer(data.envelope, passed, data.supersede, tuple(data.located), data.commit)
    result, new = results.record_result(request.auth, access.cycle(request.auth, id, project), offer)
    step = returns.NO_ROUTE if result.history_reason else queries.next_step(result.group, result.task.key)
    cycle = status(request, result.task.cycle.key, project)
    return {
        "duplicate": not new,
        "result": result.document,
        "deliveryContext": result.content["deliveryContext"],
        "controllerReturn": {"required": step != returns.NO_ROUTE, "nextStep": step},
        "cycle": CycleOut.model_validate(cycle).model_dump(),
    }


@router.get("/cycles/{id}/demand/review-pack", response=Document)
def get_review_pack(request: Call, id: str, group: Name = "", task: Name = "", project: str = "") -> Any:
    """One group's results, and `controllerReturnNextStep`."""
    return queries.review_pack(_demand(request, id, project), group, task)


@router.post("/cycles/{id}/demand/returns", response=Document)
def prepare_return(request: Call, id: str, data: ReturnIn, project: str = "") -> Any:
    """Prepare the envelope that wakes the controller, once for each version of the results. Nothing is sent."""
    cycle = access.cycle(request.auth, id, project)
    return _delivery(deliveries.prepare_return(request.auth, cycle, data.group, data.task, data.window))


@router.post("/cycles/{id}/demand/reviews", response=CycleOut)
def review_result(request: Call, id: str, data: ControllerReviewIn, project: str = "") -> Any:
    """The controller's word on a result. Its `accept` is never a person's acceptance."""
    cycle, how = access.cycle(request.auth, id, project), data.model_dump(include={"accept_blocked", "seen"})
    packages.review(request.auth, cycle, data.task, data.decision, data.reason, **how)
    return status(request, id, project)


@router.post("/cycles/{id}/demand/releases", response=Document)
def release_window(request: Call, id: str, data: WindowIn, project: str = "") -> Any:
    """Give up the lease that this demand holds on a window."""
    deliveries.release(request.auth, access.cycle(request.auth, id, project), data.window)
    return {"window": data.window, "released": True}


@router.post("/cycles/{id}/demand/alignment", response=Document)
def check_alignment(request: Call, id: str, data: AlignmentIn, project: str = "") -> Any:
    """Hold a test target's plan against its card, before it runs anything. Its result answers to the verdict."""
    reasons = alignment.declare(request.auth, access.cycle(request.auth, id, project), data.task, data.plan)
    return {"ok": not reasons, "reasons": listed(reasons)}


@router.get("/cycles/{id}/anchors", response=Items[AnchorOut])
def list_anchors(request: Call, id: str, project: str = "") -> Any:
    """Each anchor, with what was claimed for it and the worker's two runs."""
    items = [
        proof.anchor.model_dump()
        | {"status": proof.standing.status, "reason": proof.standing.reason}
        | {"claimed": None if request.auth.only_reviews else proof.claim}
        | {"red_run": proof.red and proof.red.pk, "green_run": proof.green and proof.green.pk}
        for proof in proofs(access.cycle(request.auth, id, project))
    ]
    return all_of(items)


def _recorded(row: RecordedDemand) -> Document:
    about = {"id": row.pk, "project": row.project.slug, "key": row.key, "title": row.title, "state": row.state}
    return about | {"proven": False, "url": settings.BASE_URL + row.get_absolute_url()}


@router.post("/recorded-demands", response=Document)
def import_state_root(request: Call, data: StateRootIn, project: str = "") -> Any:
    """Keep what a state root says, as a record. It proves nothing, and opens no cycle."""
    kept = packages.keep_recorded(request.auth, access.project(request.auth, project), data.files, data.faults)
    return get_recorded_demand(request, kept.pk)


@router.get("/recorded-demands", response=Items[Document])
def list_recorded_demands(request: Call, limit: PageSize = 100, offset: Number = 0) -> Any:
    """The state roots that were imported, the newest first."""
    found = queries.recorded_demands(request.auth).defer("account")
    return page_of(found, offset, limit, _recorded)


@router.get("/recorded-demands/{id}", response=Document)
def get_recorded_demand(request: Call, id: Number) -> Any:
    """What an imported state root says."""
    row = queries.recorded_demand(request.auth, id)
    return row.account | _recorded(row)
