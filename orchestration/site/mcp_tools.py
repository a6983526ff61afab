"""The client's tools, run inside the web process. Every request stands alone, so any web process can answer it.

The tools are blocking code. Each call runs in a greenlet that hands its REST calls to the event loop, so that a
wait holds no thread, just as it holds none for any other client.
"""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from django.conf import settings
from greenlet import getcurrent, greenlet
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

from orchestration.client.api import Api
from orchestration.client.mcp import server
from orchestration.client.transport import Answer
from orchestration.rules.errors import Refused
from orchestration.rules.limits import limit

from .mcp import ask


async def drive(function: Callable[[], Any]) -> Any:
    running = greenlet(function)
    step = running.switch()
    while not running.dead:
        try:
            result = await step
        except BaseException as error:  # A cancellation too, so that the tool unwinds.
            step = running.throw(error)
        else:
            step = running.switch(result)
    return step


def _awaited(step: Awaitable[Any]) -> Any:
    return getcurrent().parent.switch(step)


class Inside(Api):
    def __init__(self, front: Any, scope: dict[str, Any], token: str):
        super().__init__(settings.BASE_URL, token)
        self.front, self.scope = front, scope

    def send(self, method: str, path: str, body: Any, headers: dict[str, str], patience: float) -> Answer:
        if self.front.closing.is_set():
            raise Refused("The server is restarting. Make the same call again.")
        content = body.read() if hasattr(body, "read") else body or b""
        answer: Answer = _awaited(ask(self.front, self.scope, method, path, content, headers))
        return answer

    def aside(self, work: Callable[[], Any]) -> Any:
        return _awaited(asyncio.to_thread(work))

    def pause(self, seconds: float) -> None:
        _awaited(asyncio.sleep(seconds))


async def serve(front: Any, token: str, roles: list[str], scope: dict[str, Any], receive: Any, send: Any) -> None:
    tools = server(lambda: Inside(front, scope, token), lambda: roles, drive, remote=True)
    manager = StreamableHTTPSessionManager(
        tools, json_response=True, stateless=True, max_request_body_size=limit("body"), json_cancel_on_disconnect=True
    )
    async with manager.run():
        await manager.handle_request(scope, receive, send)
