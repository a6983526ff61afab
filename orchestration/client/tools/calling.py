"""Describing the tools and calling one, the same for either transport."""

import re
import time
from collections.abc import Callable, Iterable
from typing import Any

from pydantic import ValidationError

from orchestration.formats.text import visible
from orchestration.git.workspace import FOLDER
from orchestration.rules.conventions import explained
from orchestration.rules.errors import BadInput, Problem

from ..api import Api
from ..session import CURRENT, Session
from . import TOOLS
from .base import WAIT_SECONDS, Picture, Tool
from .spelling import respelt


def offered(roles: Iterable[str], packages: bool = False) -> list[Tool]:
    listed = (tool for tool in TOOLS.values() if packages or not tool.for_packages)
    return [tool for tool in listed if set(tool.roles).intersection(roles)]


def schema(tool: Tool, *, remote: bool) -> dict[str, Any]:
    whole = _compact(tool.arguments.model_json_schema())
    for name in tool.local if remote else ():
        del whole["properties"][name]
    if remote and "cycle" in whole["properties"]:
        whole["properties"]["cycle"] = {"type": "string", "description": "The cycle's id."}
    return dict(whole)


def _compact(part: Any, names: bool = False) -> Any:
    """Without the titles and empty defaults, which a model would pay for in every turn."""
    if isinstance(part, list):
        return [_compact(each) for each in part]
    if not isinstance(part, dict):
        return part
    return {
        key: _compact(value, not names and key == "properties")
        for key, value in part.items()
        if names or not (key == "title" or (key == "default" and not value))
    }


def call(name: str, given: dict[str, Any], connect: Callable[[], Api], *, remote: bool) -> tuple[list[Any], bool]:
    """The result's parts, and whether it is an error. Run it in a context of its own."""
    try:
        if not (tool := TOOLS.get(name)):
            raise BadInput(f"There is no tool {name!r}. List the tools, and use one of those.")
        arguments = _checked(tool, given, remote)
        api = connect()
        api.fixed_key = "" if tool.repeatable else "auto"
        session = Session(api, time.monotonic() + (WAIT_SECONDS if remote else tool.seconds), remote=remote)
        CURRENT.set(session)
        FOLDER.set(None if remote else ".")
        result = tool.function(**arguments)
    except Problem as problem:
        return [respelt(visible(f"error: {problem.message}"))], True
    parts: list[str | Picture] = [result] if isinstance(result, str) else list(result)
    if not tool.verbatim:
        parts = [respelt(part) if isinstance(part, str) else part for part in parts]
        if session.out_of_time and isinstance(parts[0], str):
            parts[0] = _pending(parts[0])
    if tool.then and not any(isinstance(part, str) and re.search("(?m)^next: ", part) for part in parts):
        ending = f"next: {tool.then}"
        parts[-1:] = [f"{parts[-1]}\n{ending}"] if isinstance(parts[-1], str) else [parts[-1], ending]
    return parts, False


def _checked(tool: Tool, given: dict[str, Any], remote: bool) -> dict[str, Any]:
    if needs := remote and [name for name in tool.local if given.get(name)]:
        raise BadInput(f"`{needs[0]}` needs your checkout, which the server does not have. Leave it out.")
    try:
        return dict(tool.arguments.model_validate({name: value for name, value in given.items() if value is not None}))
    except ValidationError as error:
        raise explained(error.errors(), tool.arguments.model_fields) from None


def _pending(text: str) -> str:
    if text.rpartition("next: ")[2].startswith("`"):  # It already says how to go on waiting.
        return f"pending: {text}"
    again = f"`wait(cycle={found[1]})`" if (found := re.search(r"(?m)^cycle ([\w.-]*\w)", text)) else "the same call"
    return f"pending: {re.sub('(?m)^next: ', 'waiting on ', text)}\nnext: {again} keeps waiting"
