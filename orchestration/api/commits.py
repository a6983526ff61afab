from typing import Any

from ninja import Router
from pydantic import BaseModel, Field

from orchestration.actions import commits, intake
from orchestration.queries import access, history
from orchestration.queries.cycles import describe_for
from orchestration.rules.strict import Strict

from .auth import Call
from .schemas import FILE_BODY, CycleOut, State

router = Router(tags=["commits"])


class GateIn(Strict):
    commit: str
    since: str | None = Field(None, description="For a push: the old tip. Every step from it must be accounted for.")


class GateOut(BaseModel):
    commit: str
    ok: bool
    state: State
    reason: str
    cycle: CycleOut | None


@router.post("/gate", response=GateOut)
def gate(request: Call, data: GateIn, project: str = "") -> Any:
    """Whether a commit is accepted work, computed afresh against the target's present tip."""
    where = access.project(request.auth, project)
    if data.since is None:
        ruling = commits.gate_commit(request.auth, where, data.commit)
    else:
        ruling = commits.gate_push(request.auth, where, data.since, data.commit)
    cycle = describe_for(request.auth, *ruling.judged) | {"event": history.head().number} if ruling.judged else None
    return {
        "commit": data.commit,
        "ok": ruling.state == "accepted",
        "state": ruling.state,
        "reason": ruling.reason,
        "cycle": cycle,
    }


@router.post("/bundles", response=dict[str, list[str]], openapi_extra=FILE_BODY)
def upload_bundle(request: Call, project: str = "") -> Any:
    """Upload commits that the server cannot reach, as a git bundle."""
    return {"commits": intake.upload_bundle(request.auth, access.own_project(request.auth, project), request)}  # type: ignore[arg-type]
