from typing import Any, Literal

from django.core.files.storage import default_storage
from django.http import FileResponse
from ninja import Router
from pydantic import BaseModel, Field

from orchestration.actions import screens
from orchestration.queries import access
from orchestration.queries.screen_offer import proposed_app, proposed_paths
from orchestration.queries.screens import Entry, Sheet
from orchestration.rules.errors import NotFound
from orchestration.rules.limits import limit
from orchestration.rules.roles import Actor
from orchestration.rules.strict import Strict

from .auth import Call
from .schemas import FILE_BODY

router = Router(tags=["screens"])
PICTURE = {"responses": {200: {"description": "The picture", "content": {"image/png": {}, "image/webp": {}}}}}


class VerdictOut(BaseModel):
    verdict: Literal["pass", "fail"]
    evidence: str
    issues: list[dict[str, Any]]
    by: str
    by_agent: bool


class ScreenOut(BaseModel):
    page: int
    name: str
    state: str = Field(description="failed, missing, blank, reused, changed, new, removed, passed or unchanged")
    needs_verdict: bool
    source: Literal["captured", "uploaded"]
    criteria: str
    picture: str | None = Field(description="The hash of its pixels, for `GET pictures/{pixels}`.")
    base: str | None = Field(description="The same screen without the change.")
    highlight: str | None = Field(description="The picture with its differences from the base marked.")
    changed_pixels: int
    verdict: VerdictOut | None
    fault: str = Field(description="Why no verdict can pass it. Empty for a visual judge.")
    errors: list[dict[str, Any]] = Field(description="What the browser met. Empty for a visual judge.")


class SheetOut(BaseModel):
    id: str
    title: str
    subject: str = Field(description="Verdicts must name it. Empty while there is nothing to judge.")
    taking: bool
    criteria: str
    pending: list[int] = Field(description="The pages that an agent's answer must cover.")
    items: list[ScreenOut]


class VerdictsIn(Strict):
    subject: str
    lines: str = Field("", description='JSON lines, such as {"page": 1, "verdict": "pass"}.')
    pass_rest: bool = Field(False, description="Pass every other screen that needs a verdict. Only a person can.")


def _screen(actor: Actor, entry: Entry) -> dict[str, Any]:
    shot, given = entry.shot, entry.verdict
    withheld = actor.only_reviews and shot.problem  # An error page can show source and settings.
    return {
        "page": entry.page,
        "name": shot.name,
        "state": entry.state,
        "needs_verdict": entry.pending,
        "source": entry.source,
        "criteria": entry.criteria,
        "picture": None if withheld else shot.picture_id,
        "base": shot.base_id,
        "highlight": None if withheld else shot.highlight_id,
        "changed_pixels": shot.changed,
        "verdict": given and vars(given) | {"verdict": "pass" if given.passed else "fail"},
        # These can quote the app's source and its output.
        "fault": "" if actor.only_reviews else entry.fault,
        "errors": [] if actor.only_reviews else shot.errors,
    }


@router.get("/cycles/{id}/screens", response=SheetOut)
def get_screens(request: Call, id: str, project: str = "") -> Any:
    """The screens of the present submission in page order, with the criteria and the verdicts that stand."""
    cycle = access.cycle_for_screens(request.auth, id, project)
    sheet = Sheet(cycle)
    return {
        "id": cycle.key,
        "title": cycle.title,
        "subject": sheet.subject,
        "taking": any(run and run.active for run in (cycle.inspection, sheet.run)),
        "criteria": sheet.screens.criteria,
        "pending": [entry.page for entry in sheet.pending],
        "items": [_screen(request.auth, entry) for entry in sheet.entries],
    }


@router.post("/cycles/{id}/screens", response=SheetOut, openapi_extra=FILE_BODY)
def upload_screen(request: Call, id: str, name: str, project: str = "") -> Any:
    """Upload a PNG, JPEG or WebP picture of the present submission, as the body. It is labelled as uploaded."""
    cycle = access.cycle(request.auth, id, project)
    screens.upload(request.auth, cycle, name, request.read(limit("screenshot") + 1))
    return get_screens(request, id, project)


@router.delete("/cycles/{id}/screens", response=SheetOut)
def remove_screen(request: Call, id: str, name: str, project: str = "") -> Any:
    """Take back an upload. One that was failed must still be uploaded again."""
    screens.withdraw_upload(request.auth, access.cycle(request.auth, id, project), name)
    return get_screens(request, id, project)


@router.post("/cycles/{id}/screens/verdicts", response=SheetOut)
def judge_screens(request: Call, id: str, data: VerdictsIn, project: str = "") -> Any:
    """Give verdicts as JSON lines. A malformed answer, or an agent's partial one, records nothing."""
    cycle = access.cycle_for_screens(request.auth, id, project)
    screens.judge(request.auth, cycle, data.subject, data.lines, pass_rest=data.pass_rest)
    return get_screens(request, id, project)


@router.get("/projects/{slug}/screens", response=dict[str, Any])
def propose_screens(request: Call, slug: str) -> Any:
    """The `ui` paths and the `screens` that the target's files suggest. Confirm them with the conventions."""
    request.auth.require_session("set up screens")
    project = access.project(request.auth, slug)
    return {"ui": proposed_paths(project), "screens": proposed_app(project).model_dump(exclude_defaults=True)}


@router.get("/pictures/{pixels}", openapi_extra=PICTURE)
def get_picture(request: Call, pixels: str, thumbnail: bool = False) -> FileResponse:
    """A screen's picture as PNG, or its thumbnail as WebP."""
    try:
        file = default_storage.open(access.picture(request.auth, pixels).file_name(thumbnail=thumbnail))
    except FileNotFoundError:
        raise NotFound("This picture is gone from the server's storage. Restore that from a backup.") from None
    headers = {"Cache-Control": "private, max-age=31536000, immutable"}
    return FileResponse(file, content_type="image/webp" if thumbnail else "image/png", headers=headers)
