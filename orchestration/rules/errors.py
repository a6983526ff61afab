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


class GitFailed(Problem):
    """Git could not answer. Callers treat that as unknown, never as "no changes"."""

    status = 422
    code = "git_failed"
