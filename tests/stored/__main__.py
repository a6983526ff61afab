import json
import shutil
import sqlite3
import sys
import tarfile
from contextlib import closing
from pathlib import Path

from ..support import screens, workflows
from ..support.repos import Repository
from ..support.server import Server, eventually
from . import HERE, KEY, answer

FOLDER = Path("/tmp/cyclegate-sample")  # The history names the repository's path, so it is always the same.
ABOUT_A_CYCLE = ("", "/brief", "/runs", "/diff", "/findings", "/prompts", "/screens")
OF_THE_MOMENT = {"url", "event", "next", "reason", "warnings", "news"}  # worded or counted anew at each reading


def fill(server, operator, repo):
    token = operator.add_project(repo.path, verify='test "$KEY" = sample-secret && sh check.sh')
    operator.configure(secrets={"KEY": "sample-secret"})

    def run(*args):
        result = server.cli(*args, token=token, directory=repo.path)
        assert result.code != 2, result.err

    def work(title, files):
        repo.git("switch", "main")
        run("open", title, "--boundary", "src/**", "--switch")
        run("prompt")
        repo.commit(files)
        run("submit", "--wait")

    work("Landed", {"src/landed.py": "x = 1\n"})
    operator.decide(land=True, note="Đồng ý")
    eventually(lambda: operator.api("GET", "cycles/1")["stage"] == "landed")
    work("Blocked", {"src/broken.py": "BROKEN\n", "core/auth.py": "y = 2\n"})
    run("ask", "Which queue?", "--option", "Redis", "--option", "SQS")
    (FOLDER / "cart.png").write_bytes(screens.picture())
    run("upload", FOLDER / "cart.png", "--name", "cart")
    repo.write({workflows.PATH: workflows.PLAN})
    run("record", "push")
    shutil.rmtree(repo.path / ".workflows")
    work("Waiting", {"src/waiting.py": "z = 3\n"})
    repo.git("switch", "main")
    return token


def lasting(value):
    if isinstance(value, dict):
        return {name: lasting(inner) for name, inner in value.items() if name not in OF_THE_MOMENT}
    return [lasting(inner) for inner in value] if isinstance(value, list) else value


def readings(operator):
    paths = ["projects", "projects/shop/tokens", "requests?state=all", "ledger/entries", "workflows"]
    paths += ["cycles/1/receipt", *(f"cycles/{cycle}{part}" for cycle in "123" for part in ABOUT_A_CYCLE)]
    paths += [f"runs/{run['id']}/log" for run in answer(operator, "cycles/2/runs")["items"]]
    paths += [f"pictures/{screen['picture']}" for screen in answer(operator, "cycles/2/screens")["items"]]
    return {path: lasting(answer(operator, path)) for path in paths}


def anonymous(entry):
    entry.uid, entry.gid, entry.uname, entry.gname = 0, 0, "", ""
    return entry


FOLDER.mkdir()
server = Server(FOLDER, CYCLEGATE_SECRET_KEY=KEY).start()
try:
    operator = server.operator()
    token = fill(server, operator, Repository.create(FOLDER / "shop"))
    (FOLDER / "expected.json").write_text(json.dumps({"token": token, "answers": readings(operator)}, indent=1))
    server.stop()
    with closing(sqlite3.connect(FOLDER / "data/cyclegate.sqlite3")) as database:
        database.executescript("DELETE FROM orchestration_heartbeat; VACUUM")  # Those name the machine.
    for passing in ("shop/.git/hooks", "data/spool"):
        shutil.rmtree(FOLDER / passing)
    with tarfile.open(HERE / f"{sys.argv[1]}.tar.xz", "x:xz") as archive:
        for name in ("data", "shop", "expected.json"):
            archive.add(FOLDER / name, name, filter=anonymous)
finally:
    server.stop()
    shutil.rmtree(FOLDER)
