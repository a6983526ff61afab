"""One HTTP request on a connection of its own.

With uvicorn's parser, since importing http.client takes a third of a hook's time.
"""

import json
import socket
from typing import IO, Any

from httptools import HttpParserError, HttpResponseParser

from orchestration.rules.errors import Problem

Answer = tuple[int, bytes]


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
        with connection:
            connection.sendall("\r\n".join(head).encode() + content)
            if body and not isinstance(body, bytes):
                connection.sendfile(body, body.tell())
            reply = _Reply(connection)
            return reply.parser.get_status_code(), bytes(reply.body)
    except (OSError, ValueError, HttpParserError) as error:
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


class _Reply:
    """The parser calls the `on_` methods."""

    def __init__(self, connection: socket.socket):
        self.parser, self.body = HttpResponseParser(self), bytearray()
        self.whole = self.framed = self.ends_at_close = False
        while not self.whole and (received := connection.recv(1 << 16)):
            self.parser.feed_data(received)
        if not (self.whole or self.ends_at_close):
            raise ConnectionError("the answer broke off")

    def on_header(self, name: bytes, value: bytes) -> None:
        self.framed |= name.lower() in (b"content-length", b"transfer-encoding")

    def on_headers_complete(self) -> None:
        self.ends_at_close = not self.framed and self.parser.get_status_code() >= 200

    def on_body(self, piece: bytes) -> None:
        self.body += piece

    def on_message_complete(self) -> None:
        self.whole = self.parser.get_status_code() >= 200
