import tempfile
from typing import Any

from ninja import Router
from pydantic import BaseModel, Field

from orchestration.git import compare
from orchestration.queries import access
from orchestration.rules.errors import Refused
from orchestration.rules.limits import require_within

from .auth import Call

router = Router(tags=["diffs"])


class DiffOut(BaseModel):
    id: str
    commit: str
    base: str
    tree: str = Field(description="The submitted commit, merged with the base.")
    patch: str = Field(description="Bytes that are not UTF-8 are written as \\xNN.")
    binary: list[str] = Field(description="Files that hold NUL bytes. The patch has their lines only with `text`.")


@router.get("/cycles/{id}/diff", response=DiffOut)
def get_diff(request: Call, id: str, project: str = "", text: bool = False) -> Any:
    """The change that is being judged, as a patch."""
    cycle = access.cycle(request.auth, id, project)
    change, store = cycle.change, cycle.project.store
    if change is None:
        raise Refused(
            f"Cycle {cycle.key} has no submission that merged with the target. `cyclegate status {cycle.key}` says why."
        )
    with tempfile.TemporaryFile() as file:
        compare.write_patch(store, change.base, change.tree, file, *(["--text"] if text else []))
        require_within("patch", file.tell())
        file.seek(0)
        patch = file.read().decode(errors="backslashreplace")
    counts = compare.line_counts(store, change.base, change.tree)
    return {
        "id": cycle.key,
        "commit": cycle.head,
        "base": change.base,
        "tree": change.tree,
        "patch": patch,
        "binary": [path for path, lines in counts.items() if lines is None],
    }
