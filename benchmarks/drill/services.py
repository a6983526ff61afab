"""A PostgreSQL and a Redis of the drill's own, which it can kill and start again."""

import os
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import psycopg

from tests.support.server import eventually, free_port, gone


class Service:
    def __init__(self, command: list, folder: Path, user: str | None = None):
        self.command, self.folder, self.user = list(map(str, command)), folder, user
        self.start()

    def start(self) -> None:
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        self.process = subprocess.Popen(self.command, cwd=self.folder, user=self.user, **quiet)

    def kill(self) -> None:
        """With its children, as when its machine fails. It is frozen first, so that it starts no more."""
        self.process.send_signal(signal.SIGSTOP)
        children = psutil.Process(self.process.pid).children()
        self.process.kill()
        for child in children:
            with suppress(psutil.NoSuchProcess):
                child.kill()
        self.process.wait()
        # PostgreSQL will not start while one of them still holds the old shared memory.
        eventually(lambda: all(map(gone, children)))

    def stop(self) -> None:
        self.process.send_signal(signal.SIGINT)
        self.process.wait(60)


def _postgres_program(name: str) -> str:
    """Debian keeps them off the PATH."""
    return shutil.which(name) or str(max(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"), default=name))


def _answers(url: str) -> bool:
    with suppress(psycopg.OperationalError), psycopg.connect(url):
        return True
    return False


@contextmanager
def team_stack() -> Iterator[tuple[dict[str, str], dict[str, Service]]]:
    """The server's settings, and the services by name."""
    user = "postgres" if os.getuid() == 0 else None  # It refuses to run as root.
    services: dict[str, Service] = {}
    with tempfile.TemporaryDirectory(prefix="cyclegate-drill-") as name:
        folder, postgres, redis = Path(name), free_port(), free_port()
        if user:
            shutil.chown(folder, user)
        initdb = [_postgres_program("initdb"), "data", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-sync"]
        subprocess.run(initdb, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)
        url = f"postgres://postgres@127.0.0.1:{postgres}/postgres"
        try:
            # What a killed process wrote is safe in the kernel, so fsync would only cost time.
            serve = [_postgres_program("postgres"), "-D", "data", "-h", "127.0.0.1", "-p", postgres, "-k", "", "-F"]
            services["postgres"] = Service(serve, folder, user)
            # It saves nothing, so every kill loses every message.
            services["redis"] = Service(["redis-server", "--bind", "127.0.0.1", "--port", redis, "--save", ""], folder)
            eventually(lambda: _answers(url))
            yield {"DATABASE_URL": url, "REDIS_URL": f"redis://127.0.0.1:{redis}/0"}, services
        finally:
            for service in services.values():
                service.stop()
