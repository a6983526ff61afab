"""`cyclegate serve`: start the server's processes, start again any that dies, and stop them all together."""

import errno
import fcntl
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from dataclasses import dataclass

from orchestration.git.repo import require_recent_git
from orchestration.rules.errors import BadInput, Problem
from orchestration.rules.limits import whole_number

from .home import DEFAULT_PORT, data_home

PARTS = ("web", "desk", "checks")
STOP_SECONDS = 35  # A project's stop command has 30.
HEALTHY_SECONDS = 10


def part_command(name: str) -> list[str]:
    # -P keeps the current folder, which may be someone's repository, off the import path.
    return [sys.executable, "-P", "-m", "orchestration.site.parts", name]


@dataclass
class Child:
    name: str
    listener: socket.socket
    process: subprocess.Popen[bytes] | None = None
    started: float = 0
    pause: float = 0

    def keep_running(self) -> None:
        now = time.monotonic()
        if self.process and self.process.poll() is not None:
            print(
                f"The {self.name} process ended with code {self.process.returncode}. Starting it again.",
                file=sys.stderr,
            )
            # One that dies straight away is tried less and less often.
            self.pause = 0 if now - self.started > HEALTHY_SECONDS else min(self.pause * 2 or 0.5, 15)
            self.process, self.started = None, now
        if self.process is None and now >= self.started + self.pause:
            shared = [self.listener.fileno()] if self.name == "web" else []
            env = os.environ | {"CYCLEGATE_SUPERVISED": "1", "CYCLEGATE_SOCKET": str(self.listener.fileno())}
            # A session of its own, so that Ctrl-C reaches only us, and we stop them in order.
            self.process = subprocess.Popen(
                part_command(self.name),
                env=env,
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                pass_fds=shared,
                start_new_session=True,
            )
            self.started = now


def listen(port: int) -> socket.socket:
    """We hold the socket, so that a client waits instead of failing while the web process starts again."""
    if not 0 < port < 65536:
        raise BadInput(f"{port} is not a port. Choose one from 1024 to 65535.")
    try:
        listener = socket.create_server(("127.0.0.1", port), backlog=2048)
    except OSError as error:
        cause = "it is in use" if error.errno == errno.EADDRINUSE else os.strerror(error.errno or 0).lower()
        raise BadInput(
            f"Cannot listen on port {port}: {cause}. "
            "Choose another with `cyclegate serve --port N` or `make run PORT=N`."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def serve(port: int) -> int:
    require_recent_git()
    home = data_home()
    os.environ |= {"CYCLEGATE_PORT": str(port), "CYCLEGATE_HOME": str(home)}
    os.environ.setdefault("MALLOC_ARENA_MAX", "2")  # By default glibc keeps a heap for each of our many threads.
    stopping = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: stopping.set())
    with listen(port) as listener, open(home / "serve.lock", "w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise BadInput(
                f"Another Cyclegate is already using {home}. Stop it, or set another CYCLEGATE_HOME."
            ) from None
        prepared = subprocess.run(part_command("prepare"), stdout=subprocess.PIPE, text=True, start_new_session=True)
        if prepared.returncode:
            return 2
        children = [Child(name, listener) for name in PARTS]
        print(f"Cyclegate is at {prepared.stdout.strip()}", flush=True)
        try:
            while not stopping.is_set():
                for child in children:
                    child.keep_running()
                time.sleep(0.1)
        finally:
            _stop([child.process for child in children if child.process])
    return 0


def _stop(processes: list[subprocess.Popen[bytes]]) -> None:
    for process in processes:
        process.terminate()
    deadline = time.monotonic() + STOP_SECONDS
    for process in processes:
        try:
            process.wait(max(0, deadline - time.monotonic()))
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()


if __name__ == "__main__":
    try:
        sys.exit(serve(int(sys.argv[1]) if sys.argv[1:] else whole_number("CYCLEGATE_PORT", DEFAULT_PORT)))
    except Problem as problem:
        print(f"error: {problem.message}", file=sys.stderr)
        sys.exit(2)
