"""What an agent's client asks: its tokens, who it is, and whether it may edit, stop or use a tool."""

from typing import Any, Literal

from django.http import HttpRequest
from ninja import Router
from ninja.security import HttpBearer
from pydantic import BaseModel, Field

from orchestration.actions import connect_codes, hooks, permissions
from orchestration.queries import access, health, packages
from orchestration.rules.limits import require_within
from orchestration.rules.strict import Strict

from .auth import Call
from .cycles import CommitId
from .requests import request_out
from .schemas import RequestOut

router = Router(tags=["agents"])


class OneTimeCode(HttpBearer):
    def authenticate(self, request: HttpRequest, token: str) -> str:
        return token


class CallerOut(BaseModel):
    name: str
    roles: list[str]
    project: str | None = Field(description="A token's project. Null for a person.")
    packages: bool = Field(description="It can reach a cycle that came in as task packages.")
    down: list[str] = Field(description="The parts of the server that have fallen silent.")


class HookIn(Strict):
    event: Literal["edit", "stop"]
    branch: str
    paths: list[str] | None = Field(None, description="To be edited; or on stopping, changed since `since`.")
    outside: list[str] = Field([], description="Files to be edited that are not the worktree's.")
    tip: CommitId = Field("", description="Where the branch stands in the agent's repository.")


class HookOut(BaseModel):
    cycle: str | None = Field(None, description="Null if no open cycle uses the branch.")
    reason: str = Field("", description="Why not. Empty if nothing speaks against it.")
    since: str = Field("", description="Ask again, with the paths that differ from this commit.")


class ConnectionOut(BaseModel):
    token: str
    reviewer: str
    visual_judge: str


class PermissionIn(Strict):
    tool: str
    input: dict[str, Any] = {}
    use: str = Field(min_length=1, description="Names this use of the tool. An answer is good for one.")
    cycle: str | None = None


@router.get("/me", response=CallerOut)
def get_caller(request: Call) -> Any:
    """Who is calling, and in which roles."""
    actor = request.auth
    return {
        "name": actor.name,
        "roles": actor.roles,
        "project": None if actor.is_person else access.own_project(actor).slug,
        "packages": packages.in_use(actor),
        "down": [part.name for part in health.parts() if not part.up],
    }


@router.post("/hooks", response=HookOut)
def check_hook(request: Call, data: HookIn) -> Any:
    """Whether an agent on this branch may edit these files, or stop. Advice only: it changes nothing."""
    require_within("files", len(data.paths or []) + len(data.outside), field="paths")
    if data.event == "edit":
        return hooks.before_edit(request.auth, data.branch, data.paths or [], data.outside)
    return hooks.before_stop(request.auth, data.branch, data.tip, data.paths)


@router.post("/projects/{slug}/codes", response=dict[str, str])
def make_code(request: Call, slug: str) -> Any:
    """Make the one-time `code` that `cyclegate init` takes. Only a person can."""
    return {"code": connect_codes.make(request.auth, access.project(request.auth, slug))}


@router.post("/connection", response=ConnectionOut, auth=OneTimeCode())
def redeem_code(request: HttpRequest) -> Any:
    """With a one-time code as the bearer: the tokens that a person made it for."""
    return connect_codes.redeem(request.auth)  # type: ignore[attr-defined]


@router.post("/permissions", response=RequestOut)
def ask_permission(request: Call, data: PermissionIn, project: str = "") -> Any:
    """Ask the operator to allow a tool call. Once the request is decided, call this again to use the answer."""
    access.requests(request.auth)  # Whoever could not read the answer is refused now.
    cycle = access.cycle(request.auth, data.cycle, project) if data.cycle else None
    where = cycle.project if cycle else access.own_project(request.auth, project)
    return request_out(permissions.ask(request.auth, where, cycle, data.tool, data.input, data.use))
