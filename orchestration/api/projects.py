from datetime import datetime
from typing import Any

from ninja import Router
from pydantic import BaseModel, Field

from orchestration.actions import accounts, github, projects, target
from orchestration.models import Project
from orchestration.queries import access
from orchestration.queries.cycles import unacknowledged
from orchestration.rules.conventions import Conventions, overridden, parse
from orchestration.rules.errors import Problem
from orchestration.rules.roles import READERS
from orchestration.rules.strict import Strict

from .auth import Call
from .schemas import Items, Number, ProjectOut, all_of

router = Router(tags=["projects"])
NOTHING: dict[str, Any] = {"conventions": {}, "github": {}, "secrets": []}


class ConventionsIn(Strict):
    setup: str | None = None
    verify: str | None = None
    ui: list[str] | None = None
    conventions: dict[str, Any] = {}
    secrets: dict[str, str | None] = {}

    def on_top_of(self, old: Conventions) -> Conventions:
        changes = self.conventions | ({} if self.ui is None else {"ui": self.ui})
        new = parse(Conventions, old.model_dump() | changes)
        new.contract = old.contract | new.contract
        checks = overridden(new.checks, self.setup, self.verify)
        return new.model_copy(update={"checks": old.checks}).with_checks(checks)


class ProjectIn(ConventionsIn):
    slug: str = ""
    repository: str
    target_branch: str = ""
    access_token: str = ""


class TokenIn(Strict):
    name: str
    roles: list[str]
    days: int | None = Field(None, description="How long it lasts. Leave it out for a token that never expires.")


class TokenOut(BaseModel):
    id: int
    name: str
    roles: list[str]
    created_at: datetime
    expires_at: datetime | None


class GitHubIn(Strict):
    repository: str
    token: str
    api_url: str = ""


class StraysIn(Strict):
    ids: list[Number]


def _out(call: Call, project: Project) -> dict[str, Any]:
    conventions = project.conventions.model_dump(exclude=set() if call.auth.operates(project.pk) else {"variables"})
    if not call.auth.is_person and not set(call.auth.roles) & set(READERS):  # A visual judge sees no source.
        return {"slug": project.slug, "state": project.state, "repository": "", "target_branch": ""} | NOTHING
    fields = {name: getattr(project, name) for name in ("slug", "repository", "target_branch", "state", "github")}
    return fields | {"conventions": conventions, "secrets": sorted(project.secrets)}


@router.get("/projects", response=Items[ProjectOut])
def list_projects(request: Call) -> Any:
    """The projects that the caller can see. A token sees one."""
    return all_of(_out(request, project) for project in access.projects(request.auth))


@router.post("/projects", response=ProjectOut)
def add_project(request: Call, data: ProjectIn) -> Any:
    """Add a repository, and confirm the proposed conventions with these on top. Returns when it is ready."""
    request.auth.require_admin("add a repository")
    data.on_top_of(Conventions())  # Refuse bad conventions before a long copy.
    project = projects.add_project(
        request.auth, data.repository, data.slug, data.target_branch, data.access_token, now=True
    )
    try:
        projects.confirm_conventions(request.auth, project, data.on_top_of(project.conventions), data.secrets)
    except Problem:
        projects.remove_project(request.auth, project)
        raise
    return _out(request, access.project(request.auth, project.slug))


@router.patch("/projects/{slug}", response=ProjectOut)
def change_conventions(request: Call, slug: str, data: ConventionsIn) -> Any:
    """Confirm changes to the conventions. A secret set to null is removed."""
    project = access.project(request.auth, slug)
    projects.confirm_conventions(request.auth, project, data.on_top_of(project.conventions), data.secrets)
    return _out(request, access.project(request.auth, slug))


@router.post("/projects/{slug}/tokens", response=dict[str, str])
def create_token(request: Call, slug: str, data: TokenIn) -> Any:
    """Make an agent's token. It is given this once, as `token`."""
    project = access.project(request.auth, slug)
    return {"token": accounts.create_token(request.auth, project, data.name, data.roles, data.days)}


@router.get("/projects/{slug}/tokens", response=Items[TokenOut])
def list_tokens(request: Call, slug: str) -> Any:
    """The tokens that people made and have not revoked, expired ones too. Only an operator sees the others'."""
    return all_of(access.tokens(request.auth, access.project(request.auth, slug)).values())


@router.delete("/projects/{slug}/tokens/{id}", response=dict[str, bool])
def revoke_token(request: Call, slug: str, id: Number) -> Any:
    """Revoke a token. It stops working at once."""
    accounts.revoke_token(request.auth, access.project(request.auth, slug), id)
    return {"ok": True}


@router.put("/projects/{slug}/github", response=ProjectOut)
def turn_github_on(request: Call, slug: str, data: GitHubIn) -> Any:
    """Keep a pull request and a commit status for each cycle, in the repository `owner/name`."""
    github.turn_on(request.auth, access.project(request.auth, slug), data.repository, data.token, data.api_url)
    return _out(request, access.project(request.auth, slug))


@router.delete("/projects/{slug}/github", response=ProjectOut)
def turn_github_off(request: Call, slug: str) -> Any:
    """Turn GitHub off, and forget its token."""
    github.turn_off(request.auth, access.project(request.auth, slug))
    return _out(request, access.project(request.auth, slug))


@router.get("/projects/{slug}/commits", response=Items[dict[str, Any]])
def list_bypassing_commits(request: Call, slug: str) -> Any:
    """Commits that reached the target without the gate, and that nobody has acknowledged."""
    request.auth.require_session("list the commits that bypassed the gate")
    items = list(
        unacknowledged(access.project(request.auth, slug)).values("id", "commit", "subject", "author", "files")
    )
    return all_of(items)


@router.post("/projects/{slug}/commits", response=dict[str, bool])
def acknowledge_commits(request: Call, slug: str, data: StraysIn) -> Any:
    """Acknowledge commits that bypassed the gate as a person's own."""
    target.acknowledge(request.auth, access.project(request.auth, slug), data.ids)
    return {"ok": True}
