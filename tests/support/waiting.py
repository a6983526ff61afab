"""A keep-alive HTTP connection so plain that a thousand fit in one thread, and the time measured is the server's."""

import asyncio
import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from orchestration.client.api import Api


class Line:
    def __init__(self, port, headers):
        self.port, self.headers = port, {"Host": f"127.0.0.1:{port}", "Content-Type": "application/json", **headers}

    @classmethod
    def of_agent(cls, server, token):
        return cls(server.port, {"Authorization": f"Bearer {token}"})

    @classmethod
    def of_person(cls, server, operator):
        cookies = operator.http.cookies
        jar = "; ".join(f"{name}={value}" for name, value in cookies.items())
        return cls(server.port, {"Cookie": jar, "X-CSRFToken": cookies["csrftoken"]})

    async def __aenter__(self):
        self.reader, self.writer = await asyncio.open_connection("127.0.0.1", self.port)
        return self

    async def __aexit__(self, *error):
        self.writer.close()

    def send(self, method, path, body=None):
        content = b"" if body is None else json.dumps(body).encode()
        headers = "".join(f"{name}: {value}\r\n" for name, value in self.headers.items())
        head = f"{method} /api/v1/{path} HTTP/1.1\r\n{headers}Content-Length: {len(content)}\r\n\r\n"
        self.writer.write(head.encode() + content)

    async def answer(self):
        head = (await self.reader.readuntil(b"\r\n\r\n")).lower()
        size = int(head.partition(b"content-length:")[2].split()[0])
        return json.loads(await self.reader.readexactly(size))

    async def call(self, method, path, body=None):
        self.send(method, path, body)
        return await self.answer()


@contextmanager
def waiting_for(server, token, numbers):
    """One client for each request, waiting as `cyclegate wait` does. Gives a function that returns what they heard."""
    over = False

    def wait(number):
        while (now := Api(server.url, token).call("get_request", id=number, wait=10))["state"] == "open" and not over:
            pass
        return now

    with ThreadPoolExecutor(len(numbers)) as pool:
        heard = pool.map(wait, numbers, timeout=300)
        try:
            yield lambda: list(heard)
        finally:
            over = True
