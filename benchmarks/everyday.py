"""A server with 1,000 cycles: its list against Gitea's, and its pages, commands, start and memory against goals."""

import http.client
import json
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path

import psutil

from tests.support.repos import Repository
from tests.support.server import Server, eventually

from . import gitea
from .results import compared, report, timed
from .serving import Ours, serving

CYCLES, SUBMITTED = 1_000, 100
TURNS, IN_A_TURN = 20, 10
TABS = ("brief", "contract", "prompts", "diff", "checks", "review", "timeline")
PAGES = (
    *("/", "/desk/", "/records/", "/cycles/", "/cycles/?q=work+99&stage=all", "/decided/", "/settings/deliveries/"),
    *(f"/projects/shop/cycles/1/{tab}/" for tab in TABS),
    *("/cycles/new/", "/projects/shop/", "/settings/", "/api/v1/cycles"),
)


def against_gitea(program: str, folder: Path, repo: Repository) -> list[dict]:
    """The first page of each list, as each server ships: 50 cycles after a sign-in, and 20 issues without one."""
    with serving(folder / "server", repo) as ours, gitea.running(program, repo) as peer:
        _fill(ours)
        peer.add_issues(f"Piece of work {number}" for number in range(CYCLES))
        cookie = "; ".join(f"{name}={value}" for name, value in ours.operator.http.cookies.items())
        time.sleep(5)  # for Gitea's index of the issues
        our_times, their_times = [], []
        for _ in range(TURNS + 1):
            our_times += _loads(ours.server.port, "/cycles/", {"Cookie": cookie})
            their_times += _loads(peer.port, f"/{gitea.REPOSITORY}/issues", {})
    return [compared("list", "first page", peer.name, our_times[IN_A_TURN:], their_times[IN_A_TURN:], 2)]


def _loads(port: int, path: str, headers: dict[str, str]) -> list[float]:
    """With the plainest client there is, since a richer one would add a millisecond of its own to both sides."""

    def load() -> None:
        connection.request("GET", path, headers=headers)
        response = connection.getresponse()
        assert response.status == 200 and b"Piece of work 99" in response.read()

    with closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
        connection.connect()
        return [timed(load) for _ in range(IN_A_TURN)]


def against_goals(folder: Path, repo: Repository) -> None:
    with serving(folder / "server", repo) as ours:
        _memory(ours.server, "after adding the repository")
        _fill(ours)
        for path in PAGES:
            report("page", path, _median(lambda path=path: ours.operator.http.get(path).raise_for_status(), 30), 50)
        report("status", "whole `cyclegate status 1`", _median(lambda: ours.cli("status", "1")["id"], 20), 150)
        report("status", "the same, found from the branch", _median(lambda: ours.cli("status")["id"], 20), 150)
        _hook(ours)
        report("scan", "whole `cyclegate scan`", _median(lambda: ours.cli("scan")["cycles"], 3), 5_000)
        _memory(ours.server, f"after {CYCLES:,} cycles")
        starts = [ours.server.stop() or timed(ours.server.start) for _ in range(5)]
        report("serve", "from the command until /healthz is 200", statistics.median(starts), 2_000)
        _memory(ours.server, "after a restart")


def _fill(ours: Ours) -> None:
    """The first cycle has work on its branch, which stays checked out. Some of the others offer the same commit."""
    ours.cli("open", "Timed", "--boundary", "bench/**", "--switch")
    head = ours.repo.commit({"bench/note.md": "One line.\n"})
    ours.cli("submit", "--wait")
    for number in range(CYCLES - 1):
        draft = {"title": f"Piece of work {number}", "path": "full" if number % 10 == 1 else "lite"}
        draft["contract"] = {"language": "TBD"} if number % 10 == 2 else {}
        cycle = ours.operator.api("POST", "cycles", draft)["id"]
        if number % (CYCLES // SUBMITTED) == 0:
            ours.operator.api("POST", f"cycles/{cycle}/submissions", {"commit": head})
    eventually(lambda: not ours.operator.api("GET", "cycles?stage=checking")["count"], 600)


def _median(job: Callable, rounds: int) -> float:
    job()  # to warm up
    return statistics.median(timed(job) for _ in range(rounds))


def _memory(server: Server, case: str) -> None:
    time.sleep(5)
    supervisor = psutil.Process(server.process.pid)
    sizes = [process.memory_full_info() for process in (supervisor, *supervisor.children())]
    report("memory", f"{case}, sum of RSS", sum(size.rss for size in sizes) / 1e6, 300, "MB")
    if sys.platform == "linux":  # PSS counts a shared page once, where RSS counts it in each process.
        report("memory", f"{case}, sum of PSS", sum(size.pss for size in sizes) / 1e6, 300, "MB")


def _hook(ours: Ours) -> None:
    env = ours.server.env | {"CYCLEGATE_URL": ours.server.url, "CYCLEGATE_TOKEN": ours.token}
    edit = {"hook_event_name": "PreToolUse", "tool_name": "Edit", "tool_input": {"file_path": "README.md"}}
    for case, event in (("a denied edit", edit), ("Stop", {"hook_event_name": "Stop"})):
        options = {"input": json.dumps(event).encode(), "env": env, "cwd": ours.repo.path, "capture_output": True}
        call = partial(subprocess.run, [ours.server.program, "hook"], check=True, **options)
        assert (b"deny" in call().stdout) == (event is edit)
        report("hook", f"whole `cyclegate hook`, {case}", _median(call, 30), 60)
