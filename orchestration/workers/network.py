"""Isolation `full`: a network of the run's own, which all of its sandboxes share. Only the proxy leads out."""

import os
import shutil
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import NamedTuple

from orchestration.rules.errors import Refused

from . import environment, outbound

PORT = 23128  # the proxy's, on the run's own loopback
PROXY = f"http://127.0.0.1:{PORT}"
VARIABLES = {
    spelled: "localhost,127.0.0.1,::1" if name == "NO_PROXY" else PROXY
    for name in environment.PROXIES
    for spelled in (name, name.lower())
} | {"NODE_USE_ENV_PROXY": "1"}
# It keeps the network alive. A socket stays in the network that it was made in, so we can serve this one from outside.
HOLDER = f"""
import os, socket
worker, listener = socket.socket(fileno=0), socket.create_server(("127.0.0.1", {PORT}))
socket.send_fds(worker, [str(os.getpid()).encode()], [listener.fileno()])
worker.recv(1)
"""
UNAVAILABLE = "isolation `full` needs bubblewrap, nsenter and user namespaces, and they do not work on this worker"


class Network(NamedTuple):
    enter: list[str]  # goes in front of a command line
    denied: dict[str, None]  # where the run tried to go, and could not


@contextmanager
def _held() -> Iterator[tuple[list[str], socket.socket]]:
    ours, theirs = socket.socketpair()
    command = ["bwrap", "--dev-bind", "/", "/", "--unshare-user", "--unshare-net", sys.executable, "-ISc", HOLDER]
    with subprocess.Popen(command, stdin=theirs.fileno(), stderr=subprocess.DEVNULL, start_new_session=True), ours:
        theirs.close()
        holder, listeners, *_ = socket.recv_fds(ours, 32, 1)
        if not listeners:
            raise Refused(UNAVAILABLE)
        with socket.socket(fileno=listeners[0]) as listener:
            listener.set_inheritable(False)
            options = ["--target", holder.decode(), "--user", "--net", "--preserve-credentials"]
            yield [shutil.which("nsenter") or "nsenter", *options], listener


@cache
def works(*sandbox: str) -> bool:
    try:
        with _held() as (enter, _):
            return subprocess.run([*enter, *sandbox, "true"], capture_output=True).returncode == 0
    except (OSError, Refused):
        return False


@contextmanager
def private() -> Iterator[Network]:
    # The server's own package indexes are often on a private address.
    indexes = (os.environ.get(name, "") for name in environment.INDEXES)
    proxy = outbound.Proxy(outbound.named_places(indexes))
    with _held() as (enter, listener), proxy.serving(listener):
        yield Network(enter, proxy.denied)
