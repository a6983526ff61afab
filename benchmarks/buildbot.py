"""A Buildbot on loopback, in its faster set-up: SQLite, and a worker inside the master's process."""

import json
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx

from tests.support.repos import Repository
from tests.support.server import eventually, free_port

# `clobber` is a new clone for each build. The method that Buildbot calls `fresh` only cleans the last one.
SETTINGS = """\
from buildbot.plugins import schedulers, steps, util, worker

clone = steps.Git(repourl={repository!r}, branch={branch!r}, mode="full", method="clobber")
factory = util.BuildFactory([clone, steps.ShellCommand(command=["true"])])
BuildmasterConfig = {{
    "buildbotNetUsageData": None,
    "buildbotURL": "http://127.0.0.1:{port}/",
    "www": {{"port": "tcp:{port}:interface=127.0.0.1"}},
    "db": {{"db_url": "sqlite:///state.sqlite"}},
    "protocols": {{"null": {{}}}},
    "workers": [worker.LocalWorker("local")],
    "schedulers": [schedulers.ForceScheduler(name="force", builderNames=["verify"])],
    "builders": [util.BuilderConfig(name="verify", workernames=["local"], factory=factory, collapseRequests=False)],
}}
"""


class Buildbot:
    def __init__(self, name: str, http: httpx.Client, finished: Iterator[str]):
        self.name, self.http, self.finished = name, http, finished

    def build(self, commit: str) -> float:
        """Milliseconds from the request until the event that says that the build passed."""
        force = {"jsonrpc": "2.0", "id": 1, "method": "force", "params": {"builderid": "1", "revision": commit}}
        started = time.perf_counter()
        self.http.post("/api/v2/forceschedulers/force", json=force).raise_for_status()
        event = next(line for line in self.finished if line.startswith("data: {"))
        took = time.perf_counter() - started
        build = json.loads(event.removeprefix("data: "))["message"]
        (properties,) = self.http.get(f"/api/v2/builds/{build['buildid']}/properties").json()["properties"]
        assert build["results"] == 0 and properties["got_revision"][0] == commit, build
        return took * 1000


@contextmanager
def running(program: str, folder: Path, repo: Repository, branch: str) -> Iterator[Buildbot]:
    def run(*args: object) -> str:
        return subprocess.run([program, *args], capture_output=True, text=True, check=True).stdout

    def ready() -> bool:
        assert master.poll() is None, (folder / "master.log").read_text()
        with suppress(httpx.TransportError):
            return any(worker["connected_to"] for worker in http.get("/api/v2/workers").json()["workers"])
        return False

    port, name = free_port(), "Buildbot " + run("--version").split()[2]
    run("create-master", folder)
    (folder / "master.cfg").write_text(SETTINGS.format(repository=str(repo.path), branch=branch, port=port))
    with (
        (folder / "master.log").open("w") as log,
        subprocess.Popen([program, "start", "--nodaemon", folder], stdout=log, stderr=log) as master,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=120, trust_env=False) as http,
    ):
        try:
            eventually(ready)
            with http.stream("GET", "/sse/listen/builds/*/finished") as events:
                yield Buildbot(name, http, events.iter_lines())
        finally:
            master.terminate()
