"""One call of an MCP tool. Commands that run inside it use its connection, and print into its result."""

from contextvars import ContextVar
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .api import Api


class Session:
    def __init__(self, api: "Api", deadline: float, *, remote: bool):
        self.api, self.remote = api, remote
        self.deadline = deadline  # on the monotonic clock. No wait outlasts it.
        self.printed: list[str] = []
        self.out_of_time = False


CURRENT: ContextVar[Session | None] = ContextVar("session", default=None)
