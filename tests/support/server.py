"""A real `cyclegate serve`: uvicorn, Celery workers, the scheduler and a broker."""

import os
import signal
import socket
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, suppress
from itertools import count
from pathlib import Path

import httpx
import psutil
import psycopg
from django.contrib.auth.hashers import PBKDF2PasswordHasher

from .people import Operator, Result
from .repos import GIT_ENV

CYCLEGATE = str(Path(sys.executable).with_name("cyclegate"))
PASSWORD = "a long phrase"
HASH = PBKDF2PasswordHasher().encode(PASSWORD, "salt", iterations=1)
# Below the ports that the kernel hands out, and a range for each process, so that nobody takes one before it is used.
PORTS = count(11_000 + int(os.environ.get("PYTEST_XDIST_WORKER", str(os.getpid())).removeprefix("gw")) % 20 * 1_000)


def free_port():
    while True:
        with suppress(OSError), socket.socket() as probe:
            probe.bind(("127.0.0.1", port := next(PORTS)))
            return port


def descendant(parent, *command):
    """The one that runs this command, if any does. Others come and go while we look."""
    for child in parent.children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            if child.cmdline() == list(command):
                return child
    return None


def gone(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "It did not happen in time."
        time.sleep(0.05)
    return result


class Server:
    def __init__(self, folder, program=CYCLEGATE, **settings):
        self.folder, self.program, self.port = Path(folder), program, free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.output = self.folder / "serve.log"
        own = {"CYCLEGATE_HOME": str(self.folder / "data"), "XDG_CONFIG_HOME": str(self.folder / "config")}
        foreign = (
            "DJANGO_SETTINGS_MODULE",
            "DATABASE_URL",
            "REDIS_URL",
            "EMAIL_URL",
            "STORAGE_URL",
            "CYCLEGATE_URL",
            "CYCLEGATE_TOKEN",
        )
        self.env = {name: value for name, value in os.environ.items() if name not in foreign} | GIT_ENV | own | settings
        self.process = None
        self.folder.mkdir(parents=True, exist_ok=True)

    def start(self):
        self.launch()
        eventually(self.healthy)
        return self

    def launch(self, *command):
        with self.output.open("a") as output:
            command = [self.program, *(command or ("serve", "--port", str(self.port)))]
            self.process = subprocess.Popen(command, env=self.env, cwd=self.folder, stdout=output, stderr=output)

    def healthy(self):
        assert self.process.poll() is None, self.output.read_text()
        try:
            return httpx.get(f"{self.url}/healthz", trust_env=False).status_code == 200
        except httpx.TransportError:
            return False

    def stop(self):
        if self.process and self.process.poll() is None:
            self.process.send_signal(signal.SIGINT)
            self.process.wait(60)

    def part(self, name):
        children = psutil.Process(self.process.pid).children()
        for child in children:
            with suppress(psutil.NoSuchProcess):
                if child.cmdline()[-1:] == [name]:
                    return child
        return None

    def spawn(self, *args, token="", directory=None):
        env = self.env | ({"CYCLEGATE_URL": self.url, "CYCLEGATE_TOKEN": token} if token else {})
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "stdin": subprocess.DEVNULL}
        return subprocess.Popen(
            [self.program, *map(str, args)], env=env, cwd=directory or self.folder, text=True, **pipes
        )

    def cli(self, *args, **options):
        return finished(self.spawn(*args, **options))

    def operator(self):
        """Straight into the database, since `create_operator` takes a second."""
        statement = (
            "INSERT INTO auth_user (username, email, password, first_name, last_name, date_joined, is_superuser,"
            f" is_staff, is_active) VALUES ('operator', 'operator@example.org', '{HASH}', '', '', '2020-01-01 00:00',"
            " true, true, true)"
        )
        self.sql(statement)
        return RemoteOperator(self.url)

    def sql(self, statement):
        url, file = self.env.get("DATABASE_URL"), self.folder / "data/cyclegate.sqlite3"
        with closing(psycopg.connect(url) if url else sqlite3.connect(file, timeout=30)) as database:
            cursor = database.execute(statement)
            rows = cursor.fetchall() if cursor.description else []
            database.commit()
        return rows

    def create_operator(self):
        self.env["DJANGO_SUPERUSER_PASSWORD"] = PASSWORD
        made = self.cli(
            "manage", "createsuperuser", "--noinput", "--username", "operator", "--email", "operator@example.org"
        )
        assert made.code == 0, made.err


def finished(process, seconds=600):
    try:
        out, err = process.communicate(timeout=seconds)
    finally:
        process.kill()
    return Result(process.returncode, out, err)


class RemoteOperator(Operator):
    def __init__(self, url, name="operator"):
        self.http = httpx.Client(base_url=url, timeout=120, trust_env=False)
        self.http.get("/login/")
        form = {"username": name, "password": PASSWORD, "csrfmiddlewaretoken": self.http.cookies["csrftoken"]}
        assert self.http.post("/login/", data=form).status_code == 302

    def send(self, method, path, body=None, **headers):
        return self.http.request(
            method, path, json=body, headers={"X-CSRFToken": self.http.cookies["csrftoken"], **headers}
        )
