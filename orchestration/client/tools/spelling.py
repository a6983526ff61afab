"""The server names next steps as commands. To a model that has tools, they are named as calls."""

import re
import shlex
from typing import get_args

from . import TOOLS
from .base import Tool

COMMAND = re.compile(r"`cyclegate ([a-z][^`\n]*)`")
RENAMED = {"option": "options", "f": "verdicts batch phase"}


def respelt(text: str) -> str:
    """`cyclegate wait --request 3` becomes `wait(request=3)`. A command that no tool stands for stays as it is."""
    return COMMAND.sub(lambda found: _as_call(found[1]) or found[0], text)


def _as_call(command: str) -> str:
    try:
        words = shlex.split(command)
    except ValueError:
        return ""
    if words[0] == "escalate":
        words = ["ask", *words[2:], "--axis", "".join(words[1:2]) or "AXIS"]
    if not (found := _standing_for(words)):
        return ""
    tool, what, words = found
    fields, arguments = tool.arguments.model_fields, [f"what={what}"] * bool(what)
    unnamed = (name for name in fields if name != "what")
    while words:
        word = words.pop(0)
        if not word.startswith("-"):
            arguments.append(f"{next(unnamed, 'value')}={word}")
        elif (option := word.lstrip("-").replace("-", "_")) != "wait":
            if not (name := next((n for n in (option, *RENAMED.get(option, "").split()) if n in fields), "")):
                return ""
            value = words.pop(0) if words and not words[0].startswith("-") else "true"
            arguments.append(f"{name}={'…' if option == 'f' else value}")
    return f"`{tool.name}({', '.join(arguments)})`"


def _standing_for(words: list[str]) -> tuple[Tool, str, list[str]] | None:
    """The tool, its `what` if it has one, and the words that are left."""
    if tool := TOOLS.get(words[0]):
        if not _choices(tool):
            return tool, "", words[1:]
        return (tool, words[1], words[2:]) if set(words[1:2]) & set(_choices(tool)) else None
    for size in (2, 1):
        for name in ("read", "act"):
            if (what := " ".join(words[:size])) in _choices(TOOLS[name]):
                return TOOLS[name], what, words[size:]
    return None


def _choices(tool: Tool) -> tuple[str, ...]:
    return get_args(field.annotation) if (field := tool.arguments.model_fields.get("what")) else ()
