"""The failures we expect. Each message names the cause and the next step."""

from collections.abc import Mapping
from typing import Any


class Problem(Exception):
    status = 400
    code = "bad_input"

    def __init__(self, message: str, *, field: str = "", code: str = "", data: Mapping[str, Any] | None = None):
        super().__init__(message)
        self.message = message
        self.field = field
        self.code = code or self.code
        self.data = dict(data or {})

    @property
    def headers(self) -> dict[str, str]:
        return {"Retry-After": str(self.data["retry_after"])} if "retry_after" in self.data else {}


class BadInput(Problem):
    pass


class NotFound(Problem):
    status = 404
    code = "not_found"


class Forbidden(Problem):
    status = 403
    code = "forbidden"


class Refused(Problem):
    """The input is fine, but the state of things does not allow it."""

    status = 409
    code = "refused"


class TooMany(Problem):
    status = 429
    code = "too_many"

    def __init__(self, message: str, seconds: int):
        super().__init__(message, data={"retry_after": seconds})


class GitFailed(Problem):
    """Git could not answer. Callers treat that as unknown, never as "no changes"."""

    status = 422
    code = "git_failed"


class NoRoomForGit(GitFailed):
    status = 507
    code = "disk_full"
