"""One HTTP request on a connection of its own.

By hand, since importing http.client takes a quarter of the time of `cyclegate status`, and a third of a hook's.
"""

import json
import socket
from io import BufferedReader
from typing import IO, Any

from orchestration.rules.errors import Problem

Answer = tuple[int, bytes]
LONGEST_LINE = 65_536


class Unreachable(Problem):
    code = "no_server"


class Interrupted(Unreachable):
    """The server was there, so the call may have had its effect."""


def request(
    url: str, method: str, path: str, body: bytes | IO[bytes] | None, headers: dict[str, str], patience: float
) -> Answer:
    """`path` follows the server's `url`. A file as the body needs its Content-Length among the headers."""
    scheme, _, rest = url.partition("://")
    address, slash, prefix = rest.partition("/")
    host, _, port = address.rpartition(":") if address.rpartition(":")[2].isdigit() else (address, "", "")
    host, secure = host.strip("[]"), scheme.lower() == "https"
    content = body if isinstance(body, bytes) else b""
    fields = {"Host": address, "Connection": "close", "Content-Length": str(len(content))} | headers
    head = [f"{method} {slash}{prefix}{path} HTTP/1.1", *(f"{name}: {value}" for name, value in fields.items()), "", ""]
    failure = Unreachable
    try:
        # As bytes, or the IDNA tables would be loaded.
        target: Any = (host.encode(), int(port or (443 if secure else 80)))
        connection = socket.create_connection(target, patience)
        if secure:
            import ssl

            connection = ssl.create_default_context().wrap_socket(connection, server_hostname=host)
        failure = Interrupted
        with connection, connection.makefile("rb") as reply:
            connection.sendall("\r\n".join(head).encode() + content)
            if body and not isinstance(body, bytes):
                connection.sendfile(body, body.tell())
            return _answer(reply)
    except (OSError, ValueError) as error:
        if distrust := getattr(error, "verify_message", "").rstrip("."):  # Only a failed check of TLS has one.
            advice = "If it is your own, name its file in SSL_CERT_FILE."
            raise failure(f"The certificate of {url} is not trusted ({distrust}). {advice}") from None
        cause = getattr(error, "strerror", None) or error
        raise failure(f"No Cyclegate answers at {url} ({cause}). Start it with `cyclegate serve`.") from None


def parsed(url: str, status: int, content: bytes) -> Any:
    """The document that the server answered with. Its error is raised."""
    try:
        data = json.loads(content)
        if status == 200:
            return data
        error = data["error"]
        passing = status >= 500 or status == 429  # Whoever can wait tries again.
        problem = (Unreachable if passing else Problem)(error["message"], code=error["code"], data=error)
    except (ValueError, KeyError, TypeError):
        raise Unreachable(f"{url} answered {status}, and not as Cyclegate does. Check the address.") from None
    problem.status = status
    raise problem


def _answer(reply: BufferedReader) -> Answer:
    status, fields = 100, dict[bytes, bytes]()
    while status < 200:
        version, _, rest = _line(reply).partition(b" ")
        if not version.startswith(b"HTTP/"):
            raise ValueError("the answer is not HTTP")
        lines = (line.lower().partition(b":") for line in iter(lambda: _line(reply), b""))
        status, fields = int(rest[:3]), {name: value.strip() for name, _, value in lines}
    if fields.get(b"transfer-encoding") == b"chunked":  # as a proxy may send it
        sizes = iter(lambda: int(_line(reply).partition(b";")[0], 16), 0)
        return status, b"".join(_exactly(reply, size + 2)[:-2] for size in sizes)
    length = fields.get(b"content-length")
    return status, _exactly(reply, int(length)) if length else reply.read()


def _line(reply: BufferedReader) -> bytes:
    if not (line := reply.readline(LONGEST_LINE)).endswith(b"\n"):
        raise ConnectionError("the answer broke off")
    return line.rstrip()


def _exactly(reply: BufferedReader, size: int) -> bytes:
    if len(content := reply.read(size)) != size:
        raise ConnectionError("the answer broke off")
    return content
