from datetime import datetime
from typing import Any

from django.conf import settings
from ninja import Router
from pydantic import BaseModel, Field

from orchestration.queries.search import KINDS, Hit, Kind, find

from .auth import Call
from .schemas import Items, Number, PageSize

router = Router(tags=["search"])


class HitOut(BaseModel):
    id: str
    project: str
    title: str
    state: str = Field(description="A cycle's stage, or the state of a request or a message.")
    at: datetime
    excerpt: str = Field(description="Where a word stands that the title does not have.")
    url: str


def _hit_out(hit: Hit) -> dict[str, Any]:
    return hit._asdict() | {"url": settings.BASE_URL + hit.row.get_absolute_url()}


@router.get("/search", response=dict[Kind, Items[HitOut]])
def search(
    request: Call, q: str, kind: Kind | None = None, project: str = "", limit: PageSize = 10, offset: Number = 0
) -> Any:
    """The cycles, requests and messages that hold every word of `q`, or have it as their id. Paged for each kind."""
    found = {each: find(request.auth, each, q, project, offset, limit) for each in ([kind] if kind else KINDS)}
    return {each: {"items": list(map(_hit_out, hits)), "count": total} for each, (hits, total) in found.items()}
