from typing import Any

from ninja import Router
from pydantic import BaseModel, Field

from orchestration.actions import members as actions
from orchestration.actions import policy
from orchestration.models import Project
from orchestration.queries import access, members
from orchestration.rules.approvals import Role, Rule
from orchestration.rules.kinds import RULED
from orchestration.rules.strict import Strict

from .auth import Call

router = Router(tags=["members"])


class MembersIn(Strict):
    roles: dict[str, list[Role]] = Field(description="By username. An empty list takes every role away.")


class PolicyIn(Strict):
    policy: dict[str, Rule] = Field(description="By kind of request. For a kind that is left out, one person decides.")


class MembersOut(BaseModel):
    roles: dict[str, list[str]]
    policy: dict[str, Rule]


class PolicyOut(MembersOut):
    request: int | None = Field(description="Set if nothing has changed yet, and the change waits for this request.")


def members_out(project: Project) -> dict[str, Any]:
    roles = {user.username: roles for user, roles in members.roles_in(project).items()}
    return {"roles": roles, "policy": {kind: rule for kind, rule in project.approval_rules.items() if kind in RULED}}


@router.get("/projects/{slug}/members", response=MembersOut)
def get_members(request: Call, slug: str) -> Any:
    """Everyone's roles in the project, and who decides what."""
    request.auth.require_session("list a project's people")
    return members_out(access.project(request.auth, slug))


@router.patch("/projects/{slug}/members", response=MembersOut)
def set_roles(request: Call, slug: str, data: MembersIn) -> Any:
    """Give people roles in the project."""
    project = access.project(request.auth, slug)
    actions.set_roles(request.auth, project, data.roles)
    return members_out(project)


@router.put("/projects/{slug}/policy", response=PolicyOut)
def set_policy(request: Call, slug: str, data: PolicyIn) -> Any:
    """Require a role, or two people, for some kinds of request. Loosening a rule that takes two opens a request."""
    project = access.project(request.auth, slug)
    asked = policy.set_policy(request.auth, project, data.policy)
    return members_out(project) | {"request": asked and asked.pk}
