"""Calling the server, by the operation names that its router declares."""

import json
import os
import re
import sys
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import IO, Any, Self, TypeVar
from urllib.parse import quote, urlencode, urlsplit

from orchestration.rules.errors import BadInput

from .connections import DEFAULT_URL, credentials, token_variable
from .session import CURRENT
from .transport import Answer, Interrupted, Unreachable, parsed, request

ANSWER_SECONDS = 1_900  # A little more than the server gives one git command.
PAUSES = (0.05, 0.25, 1, 2, 4, 8)  # between the tries of a call whose answer was lost
LONGEST_PAUSE = 60  # A token's requests are counted by the minute.
NEVER = float("inf")
Result = TypeVar("Result")
Document = dict[str, Any]


@cache
def operations() -> dict[str, Any]:
    with open(os.path.join(os.path.dirname(__file__), "operations.json"), encoding="utf-8") as file:
        return dict(json.load(file))


def retry_after(content: bytes) -> int:
    """The seconds that a 429 asks for. Its body repeats the header."""
    return int(found[1]) if (found := re.search(rb'"retry_after": (\d+)', content)) else 0


class Api:
    def __init__(self, url: str, token: str):
        self.url, self.token = url.rstrip("/"), token.strip()
        try:
            address = urlsplit(self.url)
            valid = address.scheme in ("http", "https") and address.hostname and address.port != 0
        except ValueError:
            valid = False
        if not valid or not re.fullmatch(r"[!-~]+", self.url):
            raise BadInput(f"{url!r} is not the address of a server. Write it as {DEFAULT_URL}.")
        if not self.token.isascii() or not self.token.isprintable():
            raise BadInput("That is not a token. Copy it again from the project's page.")
        self.fixed_key = ""  # an Idempotency-Key for every call, in place of one each

    @classmethod
    def connected(cls) -> "Api":
        return session.api if (session := CURRENT.get()) else cls.of_this_folder()

    @classmethod
    def of_this_folder(cls, role: str = "") -> Self:
        from orchestration.git.workspace import Workspace

        variable = token_variable(role)
        if found := credentials("" if os.environ.get(variable) else str(Workspace(".").common_dir), role):
            return cls(*found)
        lack = f"has no token for the {role.replace('_', ' ')}" if role else "is not connected to a server"
        raise BadInput(
            f"This folder {lack}. Run the `cyclegate init` line from the project's page, "
            f"or set CYCLEGATE_URL and {variable}.",
            code="not_connected",
        )

    def call(self, name: str, /, upload: IO[bytes] | None = None, **arguments: Any) -> Any:
        return parsed(self.url, *self.exchange(name, upload, **arguments))

    def project(self) -> Document:
        """The one that the token belongs to."""
        return dict(self.call("list_projects")["items"][0])

    def download(self, name: str, /, **arguments: Any) -> bytes:
        """For an operation that answers with a file."""
        status, content = self.exchange(name, **arguments)
        return content if status == 200 else parsed(self.url, status, content)

    def exchange(self, name: str, /, upload: IO[bytes] | None = None, **arguments: Any) -> Answer:
        operation = operations()[name]
        path, given = operation["path"], {key: value for key, value in arguments.items() if value is not None}
        for key in [key for key in given if f"{{{key}}}" in path]:
            path = path.replace(f"{{{key}}}", quote(os.fsencode(str(given.pop(key))), safe=""))
        query = urlencode({key: given.pop(key) for key in operation["query"] if key in given}, errors="replace")
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"}
        if upload:
            headers |= {
                "Content-Type": "application/octet-stream",
                "Content-Length": str(os.fstat(upload.fileno()).st_size),
            }
        patience = arguments["wait"] + 20 if arguments.get("wait") else ANSWER_SECONDS
        method, path = operation["method"], f"{path}?{query}"
        if method == "GET" and arguments.get("wait"):  # Its caller asks again, and knows for how long.
            return self.send(method, path, None, headers, patience)
        if upload or method == "GET":  # An upload is stored by its content.
            return self._insist(method, path, upload, headers, patience)
        body = json.dumps(given).encode()
        with self._key(f"{self.url} {self.token} {method} {path} ".encode() + body) as key:
            return self._insist(method, path, body, headers | {"Idempotency-Key": key}, patience)

    def _key(self, call: bytes) -> AbstractContextManager[str]:
        from .retries import key_for

        return nullcontext(self.fixed_key) if self.fixed_key else key_for(call)

    def _insist(self, method: str, path: str, body: Any, headers: dict[str, str], patience: float) -> Answer:
        """Send it again while it is throttled or its fate is unknown. Under its key, that has no second effect."""
        start = body.tell() if hasattr(body, "tell") else None
        for tries, pause in enumerate((*PAUSES, NEVER)):
            if start is not None:
                body.seek(start)
            try:
                status, content = self.send(method, path, body, headers, patience)
            except Unreachable as error:
                if not tries and not isinstance(error, Interrupted):
                    raise
                status, content = 0, b""
            busy = status == 409 and b'"code": "in_progress"' in content
            if status == 429:
                pause = max(pause, retry_after(content))
            elif status in (500, 507):  # It may have had its effect, but would only fail again at once.
                break
            elif status not in (0, 502, 503, 504) and not busy:  # A proxy may give up before the server does.
                return status, content
            session = CURRENT.get()
            if pause > (session.deadline - time.monotonic() if session else LONGEST_PAUSE):
                break
            if status == 429 and not session:
                print(f"This token is past its limit of requests. Waiting {pause} s.", file=sys.stderr)
            self.pause(pause)
        if status in (429, 500, 507) or b'"code": "no_database"' in content:
            parsed(self.url, status, content)  # It raises, so the key is kept for the next run.
        raise Interrupted(
            f"{self.url} has not said what became of this call. Run the same command again: it has no second effect."
        )

    def aside(self, work: Callable[[], Result]) -> Result:
        """For work that takes a while. Inside the server, this and `pause` leave the event loop free."""
        return work()

    def pause(self, seconds: float) -> None:
        time.sleep(seconds)

    def send(self, method: str, path: str, body: Any, headers: dict[str, str], patience: float) -> Answer:
        return request(self.url, method, path, body, headers, patience)
