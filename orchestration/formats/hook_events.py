"""What Claude Code and Codex send to a hook, and what they take as an answer."""

import re
from typing import Any

from orchestration.rules.errors import BadInput

HOOK_SECONDS = 30  # how long the clients are told to wait
EDITORS = {"Edit": "file_path", "MultiEdit": "file_path", "Write": "file_path", "NotebookEdit": "notebook_path"}
PATCHER = "apply_patch"
PATCHED = r"(?m)^[ \t]*\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)$"


def is_edit(event: dict[str, Any]) -> bool:
    return event.get("hook_event_name") == "PreToolUse" and event.get("tool_name") in (*EDITORS, PATCHER)


def excuses_screens(event: dict[str, Any]) -> bool:
    """The protocol's own words. They let the agent stop; at the gate, only a person's waiver does that."""
    return "no runnable ui" in str(event.get("last_assistant_message")).lower()


def edited_paths(event: dict[str, Any]) -> list[str]:
    tool, given = event["tool_name"], event.get("tool_input")
    text = given.get(EDITORS.get(tool, "command")) if isinstance(given, dict) else None
    paths: list[Any] = re.findall(PATCHED, text) if tool == PATCHER and isinstance(text, str) else [text]
    if not paths or not all(path and isinstance(path, str) for path in paths):
        raise BadInput(f"This {tool} call names no file.")
    return [path.strip() if tool == PATCHER else path for path in paths]


def denial(reason: str) -> dict[str, Any]:
    """There is no answer that allows: that would pass over the user's own permission rules."""
    decision = {"hookEventName": "PreToolUse", "permissionDecision": "deny", "permissionDecisionReason": reason}
    return {"hookSpecificOutput": decision}
