"""Small loopback servers for the product to talk to."""

import base64
import os
import subprocess
import threading
from contextlib import contextmanager
from email import message_from_bytes, policy
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from aiosmtpd.controller import Controller

from .repos import GIT_ENV
from .server import free_port


class Mailbox:
    def __init__(self):
        self.port, self.received = free_port(), []

    async def handle_DATA(self, server, session, envelope):
        self.received.append((envelope.rcpt_tos, message_from_bytes(envelope.content, policy=policy.default)))
        return "250 OK"

    @contextmanager
    def running(self):
        controller = Controller(self, hostname="127.0.0.1", port=self.port, server_hostname="localhost")
        controller.start()
        try:
            yield self
        finally:
            controller.stop()


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *args):
        pass

    def body(self):
        return self.rfile.read(int(self.headers.get("Content-Length", 0)))

    def answer(self, status, body=b"", headers=()):
        self.send_response(status)
        for name, value in (*headers, ("Content-Length", len(body))):
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)


@contextmanager
def serving(handler):
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def git_host(root, password):
    return serving(git_handler(root, password))


def git_handler(root, password):
    """Serves the bare repositories in `root` over smart HTTP, to those who know the password."""

    class GitHost(Handler):
        def do_GET(self):
            given = base64.b64decode(self.headers.get("Authorization", "Basic ").split(" ")[1]).decode()
            if given.partition(":")[2] != password:
                return self.answer(401, headers=[("WWW-Authenticate", 'Basic realm="git"')])
            path, _, query = self.path.partition("?")
            cgi = {
                "GIT_PROJECT_ROOT": str(root),
                "GIT_HTTP_EXPORT_ALL": "1",
                "REMOTE_USER": "test",
                "REQUEST_METHOD": self.command,
                "PATH_INFO": path,
                "QUERY_STRING": query,
                "CONTENT_TYPE": self.headers.get("Content-Type", ""),
                "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
            }
            environment = {**os.environ, **GIT_ENV, **cgi}
            output = subprocess.run(
                ["git", "http-backend"], input=self.body(), env=environment, capture_output=True
            ).stdout
            head, _, body = output.partition(b"\r\n\r\n")
            headers = dict(line.split(": ", 1) for line in head.decode().split("\r\n"))
            return self.answer(int(headers.pop("Status", "200")[:3]), body, headers.items())

        do_POST = do_GET

    return GitHost
