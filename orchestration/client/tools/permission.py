"""Claude Code's permission prompt: `--permission-prompt-tool mcp__cyclegate__permission_prompt`."""

import json
import os
from typing import Any

from orchestration.formats.status import decision_text
from orchestration.rules.errors import Problem
from orchestration.rules.roles import ROLES

from ..api import Api
from ..lookup import open_cycle_here
from ..waiting import until_answered
from .base import Cycle, tool


# Claude Code takes no "pending" here, and ends a silent call on stdio after 30 minutes.
@tool(*ROLES, verbatim=True, repeatable=True, seconds=25 * 60)
def permission_prompt(tool_name: str, input: dict[str, Any], tool_use_id: str = "", cycle: Cycle = "") -> str:
    """For Claude Code's --permission-prompt-tool, which calls it by itself: asks the operator to allow a tool call."""
    try:
        refusal = _refusal(tool=tool_name, input=input, use=tool_use_id or os.urandom(8).hex(), cycle=cycle)
    except Problem as problem:
        refusal = f"The operator could not be asked. {problem.message}"
    return json.dumps(
        {"behavior": "deny", "message": refusal} if refusal else {"behavior": "allow", "updatedInput": input}
    )


def _refusal(cycle: str, **call: Any) -> str:
    api = Api.connected()
    call["cycle"] = cycle or open_cycle_here(api)
    while (request := api.call("ask_permission", **call))["state"] == "open":
        state = until_answered(api, request, None)["state"]
        if state == "open":
            return (
                f"pending: request {request['id']} is in the operator's queue. "
                "Make exactly the same call again to keep waiting, or go on with other work."
            )
        if state == "withdrawn":
            return f"Request {request['id']} was withdrawn. Do not make this call."
    return "" if request["decision"]["outcome"] == "approve" else decision_text(request["decision"])
