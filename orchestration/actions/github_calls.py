"""Calling GitHub's REST API. Never inside a transaction."""

import http.client
import json
import time
import urllib.error
import urllib.request
from contextlib import suppress
from typing import Any

ADVICE = {
    401: "Give the project a new token.",
    403: "The token needs to write contents, pull requests and commit statuses.",
    404: "Check the repository's name, and that the token can see it.",
}


class Rejected(Exception):
    """`passing` when the same call may work later; `pause` when GitHub said for how long to send nothing."""

    def __init__(self, message: str, *, passing: bool = False, pause: float = 0):
        super().__init__(message)
        self.passing, self.pause = passing or bool(pause), pause


def call(api_url: str, repository: str, token: str, method: str, path: str, body: dict[str, str] | None = None) -> Any:
    headers = {
        "Accept": "application/vnd.github+json",
        "X-GitHub-Api-Version": "2022-11-28",
        "User-Agent": "cyclegate",
    }
    data = json.dumps(body).encode() if body else None
    request = urllib.request.Request(f"{api_url}/repos/{repository}/{path}", data, headers, method=method)
    request.add_header("Content-Type", "application/json")
    if token:
        request.add_unredirected_header("Authorization", f"Bearer {token}")
    try:
        with urllib.request.urlopen(request, timeout=30) as response:
            return json.load(response)
    except urllib.error.HTTPError as error:
        raise _rejection(error) from None
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise Rejected(f"GitHub did not answer ({error}).", passing=True) from None


def _rejection(error: urllib.error.HTTPError) -> Rejected:
    said = str(error.reason)
    with suppress(OSError, ValueError, KeyError, TypeError, AttributeError):
        body = json.load(error)
        said = "; ".join(
            [body["message"], *(e.get("message") or f"{e['field']} is {e['code']}" for e in body.get("errors", []))]
        )
    message = f"GitHub answered {error.code}: {said.rstrip('.')}."
    after, reset = error.headers.get("retry-after", ""), error.headers.get("x-ratelimit-reset", "")
    spent = error.headers.get("x-ratelimit-remaining") == "0" and reset.isdecimal()
    if error.code == 429 or (error.code == 403 and (after or spent or "rate limit" in said.lower())):
        return Rejected(
            message, pause=max(1, int(after) if after.isdecimal() else int(reset) - time.time() if spent else 60)
        )
    return Rejected(f"{message} {ADVICE.get(error.code, '')}", passing=error.code >= 500 or "already exists" in said)
