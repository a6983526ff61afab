"""Calling the server, by the operation names that its router declares."""

import http.client
import json
import os
from typing import IO, Any
from urllib.parse import quote, urlencode, urlsplit

from orchestration.rules.errors import BadInput, Problem

DEFAULT_URL = "http://127.0.0.1:8470"
ANSWER_SECONDS = 1_900  # A little more than the server gives one git command.


class Unreachable(Problem):
    code = "no_server"


def connections_file() -> str:
    folder = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
    return os.path.join(folder, "cyclegate", "connections.json")


def saved_connections() -> dict[str, dict[str, str]]:
    """By the repository's git folder, which its linked worktrees share."""
    try:
        with open(connections_file(), encoding="utf-8") as file:
            return dict(json.load(file))
    except FileNotFoundError:
        return {}
    except (OSError, ValueError, TypeError) as error:
        raise BadInput(f"Cannot read {connections_file()} ({error}). Delete it, and run `cyclegate connect`.") from None


class Api:
    def __init__(self, url: str, token: str):
        self.url, self.token = url.rstrip("/"), token.strip()
        try:
            self.address = urlsplit(self.url)
            valid = self.address.scheme in ("http", "https") and self.address.hostname and self.address.port != 0
        except ValueError:
            valid = False
        if not valid or not self.url.isascii() or " " in self.url:
            raise BadInput(f"{url!r} is not the address of a server. Write it as {DEFAULT_URL}.")
        if not self.token.isascii() or not self.token.isprintable():
            raise BadInput("That is not a token. Copy it again from the project's page.")
        with open(os.path.join(os.path.dirname(__file__), "operations.json"), encoding="utf-8") as file:
            self.operations = json.load(file)

    @classmethod
    def connected(cls) -> "Api":
        url, token = os.environ.get("CYCLEGATE_URL"), os.environ.get("CYCLEGATE_TOKEN")
        if token:
            return cls(url or DEFAULT_URL, token)
        from orchestration.git.workspace import Workspace

        saved = saved_connections().get(str(Workspace(".").common_dir))
        # A saved token goes only to the server that it was saved for.
        if saved and (not url or url.rstrip("/") == saved["url"]):
            return cls(saved["url"], saved["token"])
        raise BadInput(
            "This folder is not connected to a server. Run the `cyclegate connect` line from the project's page, "
            "or set CYCLEGATE_URL and CYCLEGATE_TOKEN.",
            code="not_connected",
        )

    def call(self, name: str, upload: IO[bytes] | None = None, **arguments: Any) -> Any:
        operation = self.operations[name]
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
        body = upload or (None if operation["method"] == "GET" else json.dumps(given).encode())
        patience = arguments["wait"] + 20 if arguments.get("wait") else ANSWER_SECONDS
        return self._answer(*self.send(operation["method"], f"{path}?{query}", body, headers, patience))

    def send(self, method: str, path: str, body: Any, headers: dict[str, str], patience: float) -> tuple[int, bytes]:
        kind = http.client.HTTPSConnection if self.address.scheme == "https" else http.client.HTTPConnection
        connection = kind(self.address.netloc, timeout=patience)
        try:
            connection.request(method, self.address.path + path, body, headers)
            response = connection.getresponse()
            return response.status, response.read()
        except (OSError, http.client.HTTPException) as error:
            cause = getattr(error, "strerror", None) or error
            message = f"No Cyclegate answers at {self.url} ({cause}). Start it with `cyclegate serve`."
            raise Unreachable(message) from None
        finally:
            connection.close()

    def _answer(self, status: int, content: bytes) -> Any:
        try:
            data = json.loads(content)
            if status == 200:
                return data
            error = data["error"]
            problem = (Unreachable if status >= 500 else Problem)(error["message"], code=error["code"], data=error)
        except (ValueError, KeyError, TypeError):
            raise Unreachable(f"{self.url} answered {status}, and not as Cyclegate does. Check the address.") from None
        problem.status = status
        raise problem
