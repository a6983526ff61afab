"""Django on a pool of threads, behind a thin layer that does the waiting.

A view that has nothing new to say answers with a wait header. This layer holds that answer back, and asks the view
again when the topic has an event. So Django checks every host and credential, and a waiter holds no thread.

A hundred agents may wait for one batch of decisions. They are answered from the decisions' events, once the watcher
has seen that their tokens are still live, and not by a hundred more runs of the view.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import Any

from a2wsgi import WSGIMiddleware
from django.core.wsgi import get_wsgi_application

from orchestration.api.requests import with_decision
from orchestration.models import Event
from orchestration.queries.history import WAIT_HEADER

from . import mcp
from .watcher import Watcher

Message = dict[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]
THREADS = 12
WAIT = WAIT_HEADER.lower().encode()


class Front:
    def __init__(self) -> None:
        self.django: Any = WSGIMiddleware(get_wsgi_application(), workers=THREADS)  # type: ignore[arg-type]
        self.watcher = Watcher()
        self.closing = asyncio.Event()

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        if scope["path"].rstrip("/") == "/mcp":
            await mcp.serve(self, scope, receive, send)
        elif scope["method"] == "GET" and b"wait=" in scope["query_string"]:
            for message in await self._wait(scope, receive):
                await send(message)
        else:
            await self.django(scope, receive, send)
            self.watcher.poke()

    async def _wait(self, scope: Message, receive: Receive) -> list[Message]:
        started = time.monotonic()
        ends: list[asyncio.Future[Any]] = [
            asyncio.create_task(_disconnected(receive)),
            asyncio.create_task(self.closing.wait()),
        ]
        try:
            while True:
                answer = await self._ask(scope)
                wish = dict(answer[0]["headers"]).get(WAIT)
                if not wish:
                    return answer
                answer[0]["headers"] = [pair for pair in answer[0]["headers"] if pair[0] != WAIT]  # It is ours alone.
                topic, after, seconds, *token = wish.decode().split()
                news = self.watcher.watch(topic, int(after), *map(int, token))
                left = float(seconds) - (time.monotonic() - started)
                await asyncio.wait([news, *ends], timeout=max(left, 0), return_when=asyncio.FIRST_COMPLETED)
                if news.cancel() or left <= 0:
                    return answer
                if decided := news.result():
                    return _decided(answer, decided)
        finally:
            for task in ends:
                task.cancel()

    async def _ask(self, scope: Message) -> list[Message]:
        answer: list[Message] = []

        async def no_body() -> Message:
            return {"type": "http.request", "body": b"", "more_body": False}

        async def keep(message: Message) -> None:
            answer.append(message)

        await self.django(scope, no_body, keep)
        return answer


def _decided(held: list[Message], event: Event) -> list[Message]:
    start, *chunks = held
    body = with_decision(b"".join(chunk.get("body", b"") for chunk in chunks), event)
    headers = [pair for pair in start["headers"] if pair[0] != b"content-length"]
    headers.append((b"content-length", b"%d" % len(body)))
    return [start | {"headers": headers}, {"type": "http.response.body", "body": body}]


async def _disconnected(receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass
