"""Tools for workflow records and design rounds."""

import json
from typing import Annotated, Any, Literal

from pydantic import Field

from orchestration.git.workspace import FOLDER
from orchestration.rules.errors import BadInput
from orchestration.rules.roles import BEYOND_REVIEW

from ..console import Inline
from ..workflows import push_text
from .base import WAIT_SECONDS, Cycle, Timeout, run, tool
from .reading import paged

PHASE = (
    "For append: {phase, purpose, touching [paths], context {}, outputs [[concept, result]], changes [[path, "
    "details]], approvals [{question, options}], warnings [[warning, impact]], owed [[owed, cleared by]]}"
)
BATCH = 'For propose: {"candidates": [{id, axes, regions, citesPrecedent}]}, or {"anatomies": […]} for a region.'


@tool(*BEYOND_REVIEW, then="go on with the work that the record allows")
def record(
    what: Literal["append", "push", "wait", "pull", "list"],
    path: Annotated[str, Field(description=".workflows/KIND/APP/NAME.md. For list: words to search for.")] = "",
    phase: Annotated[dict[str, Any] | None, Field(description=PHASE)] = None,
    text: Annotated[str, Field(description="For push: the record, in place of the file.")] = "",
    append: Annotated[bool, Field(description="For wait: add the answers to the record.")] = False,
    cycle: Cycle = "",
    timeout: Timeout = WAIT_SECONDS,
) -> str:
    """Keep a workflow record: append a phase, or push one that you wrote; its open questions go to the operator.
    Then wait for the answers."""
    if what == "list":
        return paged(run("record list", words=path.split()), 0)
    if not path or (what == "append" and not phase):
        raise BadInput("Give the record's path, and for append, the phase.")
    if what == "append":
        return run("record append", path=path, file=Inline(json.dumps(phase, ensure_ascii=False)), cycle=cycle)
    if what == "wait":
        return run("record wait", path=path, append=append, timeout=timeout)
    if what == "pull":
        return run("record pull", path=path)
    if text or FOLDER.get() is None:
        return push_text(path, text, cycle)
    return run("record push", paths=[path], cycle=cycle)


@tool(*BEYOND_REVIEW, then="`status`")
def design(
    what: Literal["propose", "status", "execute", "complete"],
    surface: Annotated[str, Field(description="The page or view, such as cart-page.")],
    batch: Annotated[dict[str, Any] | None, Field(description=BATCH)] = None,
    region: str = "",
    prompt: Annotated[str, Field(description="What was asked for.")] = "",
    timeout: Timeout = WAIT_SECONDS,
) -> str:
    """Offer the operator candidate layouts, wait for the choice (status), and get the accepted one to build
    (execute). Build nothing before that."""
    if what == "propose":
        said = {"file": Inline(json.dumps(batch)), "region": region, "prompt": prompt}
        return run("design propose", surface=surface, **said)
    return run(f"design {what}", surface=surface, **({"wait": True, "timeout": timeout} if what == "status" else {}))
