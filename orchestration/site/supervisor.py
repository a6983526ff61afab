"""`cyclegate serve`: start the server's processes, start again any that dies, and stop them all together."""

import errno
import json
import logging
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

from orchestration.git.repo import require_recent_git
from orchestration.rules.errors import BadInput, Problem
from orchestration.rules.limits import whole_number

from .home import DEFAULT_PORT, data_home, host, using
from .logs import log_to_stderr

log = logging.getLogger("supervisor")

PARTS = ("web", "desk", "checks", "scheduler")
TIDY_SECONDS = 3600
STOP_SECONDS = 35  # A project's stop command has 30.
HEALTHY_SECONDS = 10


def chosen_parts() -> list[str]:
    """The parts that this machine runs, or nothing if it is the whole server."""
    names = list(dict.fromkeys(os.environ.get("CYCLEGATE_ONLY", "").lower().replace(",", " ").split()))
    if unknown := set(names) - set(PARTS):
        raise BadInput(f"There is no part {min(unknown)!r}. --only and CYCLEGATE_ONLY take: {', '.join(PARTS)}.")
    return names


def give_up(problem: Problem) -> NoReturn:
    print(f"error: {problem.message}", file=sys.stderr)
    if "--json" in sys.argv:
        print(json.dumps({"ok": False, "error": {"code": problem.code, "message": problem.message}}))
    sys.exit(1 if problem.status == 409 else 2)


def part_command(name: str) -> list[str]:
    # -P keeps the current folder, which may be someone's repository, off the import path.
    return [sys.executable, "-P", "-m", "orchestration.site.parts", name]


@dataclass
class Child:
    name: str
    listener: socket.socket | None = None
    process: subprocess.Popen[bytes] | None = None
    started: float = 0
    pause: float = 0

    @property
    def steady(self) -> bool:
        return self.name == "tidy" or (self.process is not None and time.monotonic() - self.started > HEALTHY_SECONDS)

    def launch(self) -> None:
        """It loads its code, and then waits to be released."""
        shared = [self.listener.fileno()] if self.listener else []
        env = os.environ | {"CYCLEGATE_SUPERVISED": "1", "CYCLEGATE_SOCKET": "".join(map(str, shared))}
        # A session of its own, so that Ctrl-C reaches only us, and we stop them in order.
        self.process = subprocess.Popen(
            part_command(self.name),
            env=env,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            pass_fds=shared,
            start_new_session=True,
        )

    def release(self) -> None:
        assert self.process and self.process.stdin
        self.started = time.monotonic()
        with suppress(BrokenPipeError):  # The next round finds it dead.
            os.write(self.process.stdin.fileno(), b"!")

    def keep_running(self) -> None:
        now = time.monotonic()
        if self.process and self.process.poll() is not None and self.name == "tidy":
            self.process, self.pause = None, TIDY_SECONDS
        elif self.process and self.process.returncode is not None:
            log.warning("The %s process ended with code %s. Starting it again.", self.name, self.process.returncode)
            # One that dies straight away is tried less and less often.
            self.pause = 0 if now - self.started > HEALTHY_SECONDS else min(self.pause * 2 or 0.5, 15)
            self.process, self.started = None, now
        if self.process is None and now >= self.started + self.pause:
            self.launch()
            self.release()


def listen(host: str, port: int) -> socket.socket:
    """We hold the socket, so that a client waits instead of failing while the web process starts again."""
    if not 0 < port < 65536:
        raise BadInput(f"{port} is not a port. Choose one from 1024 to 65535.")
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        cause = "it is in use" if error.errno == errno.EADDRINUSE else (error.strerror or "").lower()
        raise BadInput(
            f"Cannot listen on port {port} of {host}: {cause}. "
            "Choose another with `cyclegate serve --port N` or `make run PORT=N`."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def serve() -> int:
    require_recent_git()
    log_to_stderr()
    home, only = data_home(), chosen_parts()
    names = only or [name for name in PARTS if name != "scheduler"]
    os.environ["CYCLEGATE_HOME"] = str(home)
    os.environ.setdefault("MALLOC_ARENA_MAX", "2")  # By default glibc keeps a heap for each of our many threads.
    health_file = os.environ.get("CYCLEGATE_HEALTH_FILE")
    stopping = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: stopping.set())
    with ExitStack() as stack:
        children = [Child(name) for name in names if name != "web"]
        if "web" in names:
            listener = stack.enter_context(listen(host(), whole_number("CYCLEGATE_PORT", DEFAULT_PORT)))
            children[:0] = [Child("web", listener) for _ in range(whole_number("CYCLEGATE_WEB_PROCESSES", 1))]
        stack.enter_context(using(home, alone=not only))
        stack.callback(_stop, children)
        for child in children:
            child.launch()
        prepared = subprocess.run(part_command("prepare"), stdout=subprocess.PIPE, text=True, start_new_session=True)
        if prepared.returncode:
            return 2
        for child in children:
            child.release()
        children.append(Child("tidy", started=time.monotonic(), pause=TIDY_SECONDS / 6))
        print(f"Cyclegate is at {prepared.stdout.strip()}" if "web" in names else f"Running {', '.join(names)}.")
        sys.stdout.flush()
        while not stopping.is_set():
            for child in children:
                child.keep_running()
            if health_file and all(child.steady for child in children):
                with suppress(OSError):  # Its age then says that something is wrong.
                    Path(health_file).touch()
            time.sleep(0.1)
    return 0


def _stop(children: list[Child]) -> None:
    processes = [child.process for child in children if child.process]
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
        sys.exit(serve())
    except Problem as problem:
        give_up(problem)
