"""The tool that searches."""

from typing import Annotated, Literal

from pydantic import Field

from orchestration.rules.roles import READERS

from .base import run, tool


@tool(*READERS, reads=True, then="`status(cycle=ID)` shows a cycle, and `wait(request=N)` an answer")
def search(
    words: Annotated[str, Field(min_length=1)],
    kind: Literal["cycles", "requests", "messages"] | None = None,
    offset: Annotated[int, Field(ge=0)] = 0,
) -> str:
    """Find cycles, requests with their answers, and messages. Look here before you ask something again."""
    return run("search", words=[words], kind=kind, offset=offset)
