"""What a tool is made from.

A tool is a plain function. Its name, docstring and annotated parameters are what the model sees. It calls `run`
for a command's own logic and words, or `Api.connected().call` for a REST operation, and returns text, or a list of
texts and pictures. A `Problem` becomes an error that the model can read.

Over HTTP it runs on the server's event loop. So it may block only in `Api` and in `cycles.poll`, and it may touch
files only for the parameters that it lists as `local`.
"""

import inspect
from argparse import Namespace
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from typing import Annotated, Any, NamedTuple, TypeVar

from pydantic import BaseModel, ConfigDict, Field, create_model

from ..arguments import subcommand
from ..session import CURRENT

WAIT_SECONDS = 45  # Clients give up on a call at 60.
EMPTY = object()  # for `run`: an option that is given without a value

Cycle = Annotated[str, Field(description="The cycle's id. Default: the one on the current branch.")]
Timeout = Annotated[float, Field(ge=0, description=f"Seconds to wait, at most {WAIT_SECONDS}.")]


class Picture(NamedTuple):
    content: bytes
    media_type: str


Result = str | list[str | Picture]
Function = TypeVar("Function", bound=Callable[..., Result])


@dataclass
class Tool:
    name: str
    function: Callable[..., Result]
    roles: tuple[str, ...]
    then: str
    reads: bool
    local: tuple[str, ...]
    verbatim: bool
    repeatable: bool
    seconds: float
    for_packages: bool

    @property
    def description(self) -> str:
        return " ".join((self.function.__doc__ or "").split())

    @cached_property
    def arguments(self) -> type[BaseModel]:
        fields: dict[str, Any] = {
            name: (each.annotation, ... if each.default is each.empty else each.default)
            for name, each in inspect.signature(self.function).parameters.items()
        }
        return create_model(self.name, __config__=ConfigDict(extra="forbid", coerce_numbers_to_str=True), **fields)


TOOLS: dict[str, Tool] = {}


def tool(
    *roles: str,
    name: str = "",
    then: str = "",
    reads: bool = False,
    local: Iterable[str] = (),
    verbatim: bool = False,
    repeatable: bool = False,
    seconds: float = WAIT_SECONDS,
    for_packages: bool = False,
) -> Callable[[Function], Function]:
    """Offers a function to the tokens that have any of `roles`.

    then: the next step, for a result that has no `next:` line.
    reads: it changes nothing.
    local: parameters that need the caller's checkout, and so are not offered over HTTP.
    verbatim: the result is a document or JSON, so no command in it is respelt as a tool.
    repeatable: the same call twice in a row is meant. Otherwise the server takes the second for a retry.
    seconds: how long it may wait on stdio.
    for_packages: it is listed only where task packages are in use.
    """

    def register(function: Function) -> Function:
        called = name or function.__name__
        TOOLS[called] = Tool(
            called, function, roles, then, reads, tuple(local), verbatim, repeatable, seconds, for_packages
        )
        return function

    return register


def run(command: str, /, **options: Any) -> str:
    """What a subcommand prints. Options go by their `dest`, and empty ones keep the command's defaults."""
    parser, session = subcommand(command), CURRENT.get()
    assert session
    defaults: dict[str, Any] = {
        action.dest: [] if action.nargs == "*" else action.default for action in parser._actions
    }
    args = Namespace(**defaults | {"json": False})
    for name, value in options.items():
        assert name in args, f"`{command}` has no option {name}"
        if value not in (None, "", [], ()):
            setattr(args, name, "" if value is EMPTY else value)
    module, function = parser.get_default("handler").split(".")
    start = len(session.printed)
    getattr(import_module(f"orchestration.client.{module}"), function)(args)
    text = "".join(session.printed[start:])
    del session.printed[start:]
    return text.removesuffix("\n")
