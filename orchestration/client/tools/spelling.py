"""The server names next steps as commands. To a model that has tools, they are named as calls."""

import re
import shlex
from typing import get_args

from ..arguments import subcommand
from . import TOOLS
from .base import Tool

COMMAND = re.compile(r"`cyclegate ([a-z][^`\n]*)`")
FOLDING = ("read", "act")  # Each stands for several commands.
SAME = {"escalate": "ask", "list": "status"}
RENAMED = {"id": "cycle", "option": "options", "paths": "path", "f": "verdicts batch phase"}


def respelt(text: str) -> str:
    """`cyclegate wait --request 3` becomes `wait(request=3)`. A command that no tool stands for stays as it is."""
    return COMMAND.sub(lambda found: _as_call(found[1]) or found[0], text)


def _as_call(command: str) -> str:
    try:
        words = shlex.split(command)
    except ValueError:
        return ""
    tool, what, size = _standing_for(words)
    if not tool:
        return ""
    fields, arguments = tool.arguments.model_fields, [f"what={what}"] * bool(what)
    try:
        unnamed = iter([each.dest for each in subcommand(" ".join(words[:size]))._actions if not each.option_strings])
    except KeyError:  # Someone's text names a tool as if it were a command.
        return ""
    words = words[size:]
    while words:
        word = words.pop(0)
        if not word.startswith("-"):
            option, value = next(unnamed, ""), word
        elif (option := word.lstrip("-").replace("-", "_")) == "wait":
            continue
        else:
            value = words.pop(0) if words and not words[0].startswith("-") else "true"
        if not (name := next((n for n in (option, *RENAMED.get(option, "").split()) if n in fields), "")):
            return ""
        arguments.append(f"{name}={'…' if option == 'f' else value}")
    return f"`{tool.name}({', '.join(arguments)})`"


def _standing_for(words: list[str]) -> tuple[Tool | None, str, int]:
    """The tool, its `what` if it has one, and how many of the words name the command."""
    if (tool := TOOLS.get(SAME.get(words[0], words[0]))) and tool.name not in FOLDING:
        if not _choices(tool):
            return tool, "", 1
        return (tool, words[1], 2) if set(words[1:2]) & set(_choices(tool)) else (None, "", 0)
    for size in (2, 1):
        for name in FOLDING:
            if (what := " ".join(words[:size])) in _choices(TOOLS[name]):
                return TOOLS[name], what, size
    return None, "", 0


def _choices(tool: Tool) -> tuple[str, ...]:
    return get_args(field.annotation) if (field := tool.arguments.model_fields.get("what")) else ()
