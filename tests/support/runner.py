"""A runner's machine, whose `claude`, `codex` and `plain` are scripted."""

import json
import os
import sys
from pathlib import Path
from unittest import mock

import tomlkit

from orchestration.client.api import Api
from orchestration.rules.contract import AXES

from .inline import cli
from .repos import Repository

URL = "http://127.0.0.1:8470"
PROGRAM = Path(__file__).with_name("scripted_agent.py")
APPROVES = {"say": "It holds.", "json": {"approve": True, "confirms": list(AXES)}}
GOOD, BROKEN = {"src/new.py": "x = 1\n"}, {"src/new.py": "x = BROKEN\n"}
REPORT = (
    "## Conclusion\nUploads are retried. All tests pass.\n## Findings\nnone\n## Verified\n- `sh check.sh` exited 0\n"
    "## Not covered\nnone\n## Skipped\nnone\n"
)


class Machine:
    def __init__(self, repo, token):
        self.repo, self.token, self.folder = repo, token, repo.path.parent / "machine"
        self.folder.mkdir(exist_ok=True)
        self.config, self.steps = self.folder / "runner.toml", self.folder / "steps.txt"
        self.command = [sys.executable, "-IS", str(PROGRAM), str(self.steps)]
        self.configure()

    def configure(self, jobs=1, **options):
        agents = {name: {"command": self.command, **options} for name in ("claude", "codex", "plain")}
        self.config.write_text(tomlkit.dumps({"jobs": jobs, "retry_seconds": 0, "agents": agents}))

    def script(self, steps):
        self.steps.write_text(json.dumps(steps))

    def run(self, *options, **steps):
        if steps:
            self.script(steps)
        options = options or ("1", "--agent", "claude")
        with mock.patch.dict(os.environ, XDG_STATE_HOME=str(self.folder)):
            return cli("run", "--once", "--config", self.config, *options, directory=self.repo.path, token=self.token)

    def given(self, name, turn=1):
        return json.loads((self.folder / f"{name}-{turn}.json").read_text())

    def worktree(self, cycle="1"):
        return Repository(self.repo.path.with_name("shop-cycles") / cycle)


class Played:
    def __init__(self, token, reviewers=("claude",), **options):
        self.api, self.holding = Api(URL, token), []
        agents = {"writer": [{"name": "claude"}], "reviewer": [{"name": name} for name in reviewers]}
        self.id = self.api.call("sign_on", machine="laptop", agents=agents, retry_seconds=0, **options)["id"]

    def claim(self, **more):
        run = self.api.call("claim_work", id=self.id, holding=self.holding, **more)["run"]
        self.holding += [run["id"]] if run else []
        return run

    def report(self, run, **said):
        return self.api.call("report_run", id=run["id"], **said)


def runs(operator):
    return operator.api("GET", "agent-runs")["items"][::-1]


def endings(operator):
    return [(run["agent"], run["job"], run["ending"]) for run in runs(operator)]


def activity(operator, run=1):
    number = runs(operator)[run - 1]["id"]
    return [(line["kind"], line["text"]) for line in operator.api("GET", f"agent-runs/{number}/activity")["items"]]
