"""The door to MCP over HTTP. Django checks the host and the token first, and only then is the SDK loaded."""

import asyncio
import json
from importlib import import_module
from typing import Any
from urllib.parse import unquote, urlsplit

from orchestration.client.api import retry_after

DOOR_SECONDS = 10  # With a tool's own wait after it, this stays under the minute that clients commonly allow.


async def serve(front: Any, scope: dict[str, Any], receive: Any, send: Any) -> None:
    headers = {name.decode("latin-1"): value.decode("latin-1") for name, value in scope["headers"]}
    credential = {"Authorization": headers["authorization"]} if "authorization" in headers else {}
    status, content = await ask(front, scope, "GET", "/api/v1/me", b"", credential)
    if status == 429 and (seconds := retry_after(content)) <= DOOR_SECONDS:
        await asyncio.sleep(seconds)  # Few clients try again by themselves.
        status, content = await ask(front, scope, "GET", "/api/v1/me", b"", credential)
    if status == 200 and headers.get("origin", "").partition("://")[2] not in ("", headers.get("host")):
        error = {"code": "forbidden", "message": "A page of another site cannot call these tools."}
        status, content = 403, json.dumps({"error": error}).encode()
    if status != 200:
        answer = [(b"content-type", b"application/json"), *[(b"www-authenticate", b"Bearer")] * (status == 401)]
        answer += [(b"retry-after", b"%d" % seconds)] if (seconds := retry_after(content)) else []
        await send({"type": "http.response.start", "status": status, "headers": answer})
        await send({"type": "http.response.body", "body": content})
        return
    tools = await asyncio.to_thread(import_module, "orchestration.site.mcp_tools")
    token, roles = headers["authorization"].partition(" ")[2], json.loads(content)["roles"]
    await tools.serve(front, token, roles, scope, receive, send)


async def ask(
    front: Any, outer: dict[str, Any], method: str, address: str, body: bytes, headers: dict[str, str]
) -> tuple[int, bytes]:
    """A REST call without a socket, on the host that the outer request named. No cookie goes along."""
    target, answer = urlsplit(address), []
    own = headers | {"Content-Length": str(len(body))}
    scope = outer | {
        "method": method,
        "path": unquote(target.path),
        "raw_path": target.path.encode(),
        "query_string": target.query.encode(),
        "headers": [
            *(pair for pair in outer["headers"] if pair[0] == b"host" or pair[0].startswith(b"x-forwarded-")),
            *((name.lower().encode(), value.encode("latin-1")) for name, value in own.items()),
        ],
    }
    unread: asyncio.Queue[dict[str, Any]] = asyncio.Queue()
    unread.put_nowait({"type": "http.request", "body": body, "more_body": False})

    async def keep(message: dict[str, Any]) -> None:
        answer.append(message)

    await front(scope, unread.get, keep)
    return answer[0]["status"], b"".join(message.get("body", b"") for message in answer[1:])
