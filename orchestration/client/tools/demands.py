"""The controller's tool for task packages. The targets' tools are in `packages`."""

import json
from typing import Annotated, Any, Literal

from pydantic import Field

from orchestration.rules.errors import BadInput

from ..console import Inline
from .base import Cycle, run, tool


@tool("coordinator", for_packages=True, local=("packages",), then="`wakeflow_prepare_delivery` for a ready task")
def demand(
    what: Literal["open", "add", "show", "review", "release"],
    cycle: Cycle = "",
    packages: Annotated[tuple[dict[str, Any], ...], Field(description="For open and add.")] = (),
    task: str = "",
    decision: Literal["", "accept", "rework", "blocked", "redesign"] = "",
    reason: str = "",
    window: str = "",
) -> str:
    """Open a cycle from task packages or add some, show its tasks, give the controller's word on a task's result
    (which is never a person's acceptance), or release a window's lease."""
    files = [Inline(json.dumps(package)) for package in packages]
    needs: dict[str, dict[str, Any]] = {
        "open": {"files": files},
        "add": {"files": files},
        "review": {"task": task, "decision": decision, "reason": reason},
        "release": {"window": window},
    }
    options = needs.get(what, {})
    if missing := [name.replace("files", "packages") for name, value in options.items() if not value]:
        raise BadInput(f"To {what}, give {' and '.join(missing)}.")
    return run(f"demand {what}", id=cycle, **options)
