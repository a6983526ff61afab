"""The one way out of a run that has a network of its own: an HTTP proxy to public hosts."""

import asyncio
import ipaddress
import re
import socket
import threading
from base64 import b64encode
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from urllib.parse import unquote, urlsplit
from urllib.request import getproxies_environment, proxy_bypass_environment  # type: ignore[attr-defined]

from django.conf import settings

from orchestration.rules.addresses import is_public

WEB_PORTS = {"http": 80, "https": 443}
CONNECT_SECONDS = 30
MOST_CONNECTIONS = 200
Place = tuple[str, int]
Streams = tuple[asyncio.StreamReader, asyncio.StreamWriter]


class Denied(Exception):
    pass


def place_of(url: str) -> Place:
    parts = urlsplit(url if "://" in url else f"//{url}")
    return parts.hostname or "", parts.port or WEB_PORTS.get(parts.scheme, 0)


def named_places(values: Iterable[str]) -> set[Place]:
    """The hosts of the URLs among these values, such as the server's package indexes."""
    found = set()
    for word in " ".join(values).replace(",", " ").replace("|", " ").split():
        with suppress(ValueError):
            found |= {place_of(word)} if word.startswith(("http://", "https://")) else set()
    return found


def _own_places() -> set[Place]:
    """What no run may reach, even at a public address or by an allowed name."""
    database = settings.DATABASES["default"]
    urls = [settings.BASE_URL, settings.STORAGES["default"]["OPTIONS"].get("endpoint_url", "")]
    places = {place_of(url) for url in urls if url} | {("127.0.0.1", settings.PORT)}
    places.add((str(database.get("HOST") or "127.0.0.1"), int(database.get("PORT") or 5432)))
    broker, port = place_of(settings.REDIS_URL or "127.0.0.1")
    return places | {(broker, port or 6379)}


async def _addresses(host: str) -> list[str]:
    try:
        found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        return []
    parsed = [ipaddress.ip_address(entry[4][0]) for entry in found]
    return list(dict.fromkeys(str(getattr(address, "ipv4_mapped", None) or address) for address in parsed))


class Proxy:
    def __init__(self, allowed: set[Place]):
        """`allowed` are reached even at a private address. A port of 0 stands for 80 and 443."""
        self.allowed = allowed | set(map(place_of, settings.OUTBOUND))
        self.denied: dict[str, None] = {}
        self._own = _own_places()
        self._upstream: Mapping[str, str] = getproxies_environment()
        self._open = 0

    @contextmanager
    def serving(self, listener: socket.socket) -> Iterator[None]:
        """When the block ends, every connection ends too."""
        loop, ended = asyncio.new_event_loop(), asyncio.Event()

        async def serve() -> None:
            server = await asyncio.start_server(self._answer, sock=listener)
            await ended.wait()
            server.close()

        def run() -> None:
            with asyncio.Runner(loop_factory=lambda: loop) as runner:
                runner.run(serve())

        (thread := threading.Thread(target=run, daemon=True)).start()
        try:
            yield
        finally:
            loop.call_soon_threadsafe(ended.set)
            thread.join(5)

    async def _answer(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._open += 1
        try:
            if self._open > MOST_CONNECTIONS:
                raise Denied(f"A run can have {MOST_CONNECTIONS} connections at once.")
            async with asyncio.timeout(CONNECT_SECONDS):
                far = await self._connect(await reader.readuntil(b"\r\n\r\n"), writer)
            await _relay((reader, writer), far)
        except Denied as denied:
            writer.write(_refusal("403 Forbidden", str(denied)))
        except (OSError, ValueError, EOFError, asyncio.LimitOverrunError) as error:
            writer.write(_refusal("502 Bad Gateway", f"Cyclegate's proxy could not connect: {error!r}"))
        except asyncio.CancelledError:  # The run is over.
            pass
        finally:
            writer.close()
            self._open -= 1

    async def _connect(self, head: bytes, client: asyncio.StreamWriter) -> Streams:
        first, *headers = head.decode("latin-1").split("\r\n")[:-2]
        method, target, version = first.split(" ")
        # The server's own proxy may read these otherwise than we do, and find another host or a second request.
        if any("\n" in line or "\r" in line for line in (first, *headers)) or re.match(r"(\w+://)?[^/]*\\", target):
            raise ValueError("the request is malformed")
        tunnel, (host, port) = method == "CONNECT", place_of(target)
        upstream = self._upstream.get("https" if tunnel else "http", "")
        upstream = "" if proxy_bypass_environment(host, self._upstream) else upstream
        addresses = await self.permitted(host, port, may_be_unknown=bool(upstream))
        # Each request gets a connection of its own, since the next one could name another host.
        headers = [line for line in headers if not line.lower().startswith(("proxy-", "connection:"))]
        headers += [] if tunnel else ["Connection: close"]
        if upstream:
            via = urlsplit(upstream)
            if via.username:
                pair = f"{unquote(via.username)}:{unquote(via.password or '')}"
                headers.append(f"Proxy-Authorization: Basic {b64encode(pair.encode()).decode()}")
            far = await asyncio.open_connection(*place_of(upstream), ssl=via.scheme == "https" or None)
        else:
            far = await _first_to_answer(addresses, port)  # by address, so that a second look-up cannot differ
            if tunnel:
                client.write(b"HTTP/1.1 200 Connection established\r\n\r\n")
                return far
            target = urlsplit(target)._replace(scheme="", netloc="").geturl() or "/"
        far[1].write("\r\n".join([f"{method} {target} {version}", *headers, "", ""]).encode("latin-1"))
        if tunnel:  # After a refusal, that proxy would take the next request on this connection, unseen by us.
            with ExitStack() as unless_opened:
                unless_opened.callback(far[1].close)
                answer = await far[0].readuntil(b"\r\n\r\n")
                if not re.match(rb"\S+ 2", answer):
                    raise OSError(f"the server's own proxy said {answer.splitlines()[0].decode('latin-1')}")
                unless_opened.pop_all()
            client.write(answer)
        return far

    async def permitted(self, host: str, port: int, *, may_be_unknown: bool = False) -> list[str]:
        addresses, usual = await _addresses(host), port in WEB_PORTS.values()
        for own, own_port in self._own:
            if own_port == port and (own == host or set(addresses) & set(await _addresses(own))):
                raise Denied(f"{host}:{port} is part of Cyclegate itself, which no run may reach.")
        if not addresses and not may_be_unknown:
            raise OSError(f"{host} is not known")
        named = (host, port) in self.allowed or (usual and (host, 0) in self.allowed)
        if not named and not (usual and all(map(is_public, addresses))):
            self.denied[f"{host}:{port}"] = None
            raise Denied(f"A run cannot reach {host}:{port}. An administrator can add it to CYCLEGATE_OUTBOUND.")
        return addresses


async def _first_to_answer(addresses: list[str], port: int) -> Streams:
    for address in addresses[:-1]:
        with suppress(OSError):
            async with asyncio.timeout(CONNECT_SECONDS / 6):
                return await asyncio.open_connection(address, port)
    return await asyncio.open_connection(addresses[-1], port)


def _refusal(status: str, text: str) -> bytes:
    body = f"{text}\n".encode()
    return f"HTTP/1.1 {status}\r\nContent-Length: {len(body)}\r\nConnection: close\r\n\r\n".encode() + body


async def _relay(near: Streams, far: Streams) -> None:
    async def copy(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(OSError):
            while data := await reader.read(256 * 1024):
                writer.write(data)
                await writer.drain()
            if writer.can_write_eof():
                writer.write_eof()

    sending = asyncio.create_task(copy(near[0], far[1]))
    try:
        await copy(far[0], near[1])
    finally:
        sending.cancel()
        far[1].close()
