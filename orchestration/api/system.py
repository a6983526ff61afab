"""The server as a whole. Only an administrator can call these."""

from typing import Any

from ninja import Router
from pydantic import Field

from orchestration.actions import turns
from orchestration.queries import access
from orchestration.queries.system import overview
from orchestration.rules.strict import Strict

from .auth import Call

router = Router(tags=["system"])


class LimitIn(Strict):
    checks_at_once: int | None = Field(description="Null leaves it to the server's default.")


@router.get("/system", response=dict[str, Any])
def get_system(request: Call) -> Any:
    """The processes, the queues, the last sweep, and each project's checks."""
    request.auth.require_admin("see the system")
    return overview()


@router.put("/projects/{slug}/limit", response=dict[str, Any])
def limit_project(request: Call, slug: str, data: LimitIn) -> Any:
    """Limit how many of a project's checks run at once, over all workers."""
    turns.set_limit(request.auth, access.project(request.auth, slug), data.checks_at_once)
    return {"slug": slug, "checks_at_once": data.checks_at_once}
