"""What an agent's client asks: who it is, and whether a tool may be used."""

from typing import Any

from ninja import Router
from pydantic import BaseModel, Field

from orchestration.actions import permissions
from orchestration.queries import access, health, packages
from orchestration.rules.conventions import Strict

from .auth import Call
from .requests import request_out
from .schemas import RequestOut

router = Router(tags=["agents"])


class CallerOut(BaseModel):
    name: str
    roles: list[str]
    project: str | None = Field(description="A token's project. Null for a person.")
    packages: bool = Field(description="It can reach a cycle that came in as task packages.")
    down: list[str] = Field(description="The parts of the server that have fallen silent.")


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


@router.post("/permissions", response=RequestOut)
def ask_permission(request: Call, data: PermissionIn, project: str = "") -> Any:
    """Ask the operator to allow a tool call. Once the request is decided, call this again to use the answer."""
    access.requests(request.auth)  # Whoever could not read the answer is refused now.
    cycle = access.cycle(request.auth, data.cycle, project) if data.cycle else None
    where = cycle.project if cycle else access.own_project(request.auth, project)
    return request_out(permissions.ask(request.auth, where, cycle, data.tool, data.input, data.use))
