from typing import Any, Literal

from django.conf import settings
from django.http import HttpResponse
from ninja import Router
from pydantic import BaseModel, Field

from orchestration.actions import designs as actions
from orchestration.models import Design
from orchestration.queries import access, history
from orchestration.queries.designs import all_rounds, rounds_of
from orchestration.rules import designs
from orchestration.rules.batches import read_batch, with_images
from orchestration.rules.designs import Round
from orchestration.rules.limits import limit
from orchestration.rules.strict import Strict

from .auth import Call
from .schemas import FILE_BODY, Items, Number, PageSize, Seconds

router = Router(tags=["designs"])


class RoundIn(Strict):
    batch: Any = Field(description="An object with `candidates` for a layout, or `anatomies` for a block.")
    prompt: str = Field("", description="Default: the envelope's, or else the feedback on the round before.")
    region: str = Field("", description="For a block. Default: the envelope's.")
    images: dict[str, str] = Field({}, description="By candidate id: the `pixels` of an uploaded picture.")


class ExecuteIn(Strict):
    hashes: list[str] = Field([], description="What you mean to build. Each must be an accepted hash.")


class DesignPart(BaseModel):
    region: str | None = Field(description="Null for the layout.")
    state: Literal["none", "pending", "accepted", "feedback", "rejected", "overtaken"]
    round: int | None
    request: int | None
    hash: str | None = Field(description="The accepted one.")
    entry: dict[str, Any] | None = Field(description="The accepted candidate.")
    feedback: str | None
    obstacle: str | None


class DesignRow(BaseModel):
    id: str
    project: str
    surface: str
    phase: Literal["layout", "block", "execute", "complete"]
    accepted: bool = Field(description="Every hash that can be reached from the layout is accepted.")
    url: str


class DesignOut(DesignRow):
    parts: list[DesignPart]
    registry: dict[str, Any] = Field(description="All rounds, as the file in `.worktrees/<project>/registries`.")


def _row(design: Design, rounds: list[Round]) -> dict[str, Any]:
    return {
        "id": design.key,
        "project": design.project.slug,
        "surface": design.surface,
        "phase": designs.phase_of(rounds, design.progress),
        "accepted": not designs.unaccepted(rounds),
        "url": settings.BASE_URL + design.get_absolute_url(),
    }


def _part(part: designs.Part) -> dict[str, Any]:
    counting, accepted = part.round, part.accepted
    return {
        "region": part.region or None,
        "state": counting.state if counting else "none",
        "round": counting and counting.number,
        "request": counting and counting.request,
        "hash": accepted and accepted.hash,
        "entry": accepted and accepted.entry,
        "feedback": (counting and designs.feedback(counting)) or None,
        "obstacle": None if accepted else part.obstacle(),
    }


def _whole(design: Design) -> dict[str, Any]:
    rounds = rounds_of(design)
    registry = designs.registry(design.key, design.project.slug, design.surface, design.progress, rounds)
    return _row(design, rounds) | {"parts": [_part(part) for part in designs.parts(rounds)], "registry": registry}


@router.get("/designs", response=Items[DesignRow])
def list_designs(request: Call, project: str = "", limit: PageSize = 100, offset: Number = 0) -> Any:
    """Designs, the last changed first."""
    found = access.designs(request.auth, project)
    rounds = all_rounds(shown := list(found[offset:][:limit]))
    return {"items": [_row(design, rounds[design.pk]) for design in shown], "count": found.count()}


@router.get("/designs/{surface}", response=DesignOut)
def get_design(request: Call, response: HttpResponse, surface: str, wait: Seconds = 0, project: str = "") -> Any:
    """One design. With `wait`, the answer is held while one of its rounds waits for the operator."""
    event = history.head().number
    whole = _whole(design := access.design(request.auth, surface, project))
    if any(part["state"] == "pending" for part in whole["parts"]):
        history.hold(response, design.project, event, wait, event)
    return whole


@router.post("/designs/{surface}/rounds", response=DesignOut)
def propose_design(request: Call, surface: str, data: RoundIn, project: str = "") -> Any:
    """Put a batch of candidates to the operator, as the next round of this surface's design."""
    where, batch = access.project(request.auth, project), with_images(read_batch(data.batch), data.images)
    return _whole(actions.propose(request.auth, where, surface, batch, data.prompt, data.region))


@router.post("/design-pictures", response=dict[str, str], openapi_extra=FILE_BODY)
def upload_design_picture(request: Call, project: str = "") -> Any:
    """Upload a PNG, JPEG or WebP picture of a candidate, as the body. It gives `pixels`, for a round's `images`."""
    where = access.project(request.auth, project)
    return {"pixels": actions.upload(request.auth, where, request.read(limit("screenshot") + 1)).pk}


@router.post("/designs/{surface}/execute", response=DesignOut)
def execute_design(request: Call, surface: str, data: ExecuteIn, project: str = "") -> Any:
    """Get the accepted design to build. It is refused, naming the hash, while a reachable one is unaccepted."""
    return _whole(actions.advance(request.auth, access.design(request.auth, surface, project), "execute", data.hashes))


@router.post("/designs/{surface}/complete", response=DesignOut)
def complete_design(request: Call, surface: str, project: str = "") -> Any:
    """Say that the design has been built."""
    return _whole(actions.advance(request.auth, access.design(request.auth, surface, project), "complete"))
