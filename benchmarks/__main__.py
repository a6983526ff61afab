import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import psutil

from tests.support.repos import Repository
from tests.support.server import Server, eventually

from . import diffs, scale, screens
from .results import keep

PARTS = ("diffs", "diff-memory", "decisions", "everyday", "scale", "screenshot", "sheet")
CYCLES = 1_000
SUBMITTED = 100
results = []


def report(work: str, case: str, value: float, goal: float, unit: str = "ms") -> None:
    print(f"{work:<8} {case:<44} {value:7.1f} {unit}   goal {goal:g}{'' if value < goal else '   MISSED'}", flush=True)
    results.append({"work": work, "case": case, f"ours_{unit}": round(value, 1), f"goal_{unit}": goal})


def median_ms(job, rounds: int, before=lambda: None) -> float:
    """The first round warms up, and is not counted."""
    times = []
    for _ in range(rounds + 1):
        before()
        started = time.perf_counter()
        job()
        times.append((time.perf_counter() - started) * 1000)
    return statistics.median(times[1:])


def repository(folder: Path, source: str | None) -> Repository:
    if source:
        Repository(folder).git("clone", "--quiet", source, "repository")
        return Repository(folder / "repository")
    lines = "".join(f"value_{number} = {number}\n" for number in range(400))
    files = {f"src/part_{number % 60}/file_{number}.py": f"# {number}\n{lines}" for number in range(1_800)}
    return Repository.create(folder / "repository", files)


class Bench:
    def __init__(self, server: Server, repo: Repository):
        self.server, self.repo, self.operator = server, repo, server.operator()
        self.token = self.operator.add_project(repo.path, setup="", verify="true")

    def cli(self, *args: str) -> dict:
        return self.server.cli(*args, "--json", token=self.token, directory=self.repo.path).json

    def memory(self, case: str) -> None:
        time.sleep(5)
        supervisor = psutil.Process(self.server.process.pid)
        sizes = [process.memory_full_info() for process in (supervisor, *supervisor.children())]
        report("memory", f"{case}, sum of RSS", sum(size.rss for size in sizes) / 1e6, 300, "mb")
        if sys.platform == "linux":  # PSS counts a shared page once, where RSS counts it in each process.
            report("memory", f"{case}, sum of PSS", sum(size.pss for size in sizes) / 1e6, 300, "mb")

    def commit(self) -> str:
        return self.repo.commit({f"bench/{time.time_ns()}.md": "One line.\n"})

    def verify(self) -> None:
        cycle = self.cli("open", "Timed", "--boundary", "bench/**", "--switch")["id"]

        def by_rest() -> None:
            now = self.operator.api("POST", f"cycles/{cycle}/submissions", {})
            while now["running"]:
                now = self.operator.api("GET", f"cycles/{cycle}?after={now['event']}&wait=30")
            assert now["stage"] == "review", now

        def by_cli() -> None:
            assert self.cli("submit", "--wait")["stage"] == "review"

        def settled_commit() -> None:
            self.commit()
            time.sleep(0.3)  # The last round's checkout is deleted after its verdict.

        report("verify", "submit to verdict for `true`, REST", median_ms(by_rest, 15, settled_commit), 500)
        report("verify", "the same, whole `cyclegate submit --wait`", median_ms(by_cli, 15, settled_commit), 500)

    def fill(self) -> None:
        head = self.repo.tip()
        for number in range(CYCLES - 1):
            draft = {"title": f"Piece of work {number}", "path": "full" if number % 10 == 1 else "lite"}
            draft["contract"] = {"language": "TBD"} if number % 10 == 2 else {}
            cycle = self.operator.api("POST", "cycles", draft)["id"]
            if number % (CYCLES // SUBMITTED) == 0:
                self.operator.api("POST", f"cycles/{cycle}/submissions", {"commit": head})
        eventually(lambda: not self.operator.api("GET", "cycles?stage=checking")["count"], 600)

    def pages(self) -> None:
        tabs = (
            f"/projects/shop/cycles/1/{tab}/"
            for tab in ("brief", "contract", "prompts", "diff", "checks", "review", "timeline")
        )
        lists = (
            "/",
            "/desk/",
            "/records/",
            "/cycles/",
            "/cycles/?q=work+99&stage=all",
            "/decided/",
            "/settings/deliveries/",
        )
        for path in (*lists, *tabs, "/cycles/new/", "/projects/shop/", "/settings/", "/api/v1/cycles"):
            get = self.operator.http.get
            report("page", path, median_ms(lambda get=get, path=path: get(path).raise_for_status(), 30), 50)

    def status(self) -> None:
        report("status", "whole `cyclegate status 1`", median_ms(lambda: self.cli("status", "1")["id"], 30), 150)
        report("status", "the same, found from the branch", median_ms(lambda: self.cli("status")["id"], 30), 150)

    def hook(self) -> None:
        env = self.server.env | {"CYCLEGATE_URL": self.server.url, "CYCLEGATE_TOKEN": self.token}
        edit = {"hook_event_name": "PreToolUse", "tool_name": "Edit", "tool_input": {"file_path": "README.md"}}
        for case, event in (("a denied edit", edit), ("Stop", {"hook_event_name": "Stop"})):
            options = {"input": json.dumps(event).encode(), "env": env, "cwd": self.repo.path, "capture_output": True}
            call = partial(subprocess.run, [self.server.program, "hook"], check=True, **options)
            assert (b"deny" in call().stdout) == (event is edit)
            report("hook", f"whole `cyclegate hook`, {case}", median_ms(call, 30), 60)

    def offline(self) -> None:
        report("scan", "whole `cyclegate scan`", median_ms(lambda: self.cli("scan")["cycles"], 5), 5_000)


def everyday(folder: Path, repo: Repository) -> None:
    server = Server(folder / "server").start()
    try:
        bench = Bench(server, repo)
        bench.memory("idle")
        bench.verify()
        bench.fill()
        bench.pages()
        bench.status()
        bench.hook()
        bench.offline()
        bench.memory(f"idle after {CYCLES:,} cycles")
    finally:
        server.stop()


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks")
    parser.add_argument("--repo", help="a repository to clone and work in (default: 1,800 generated files)")
    parser.add_argument("--gitea", help="a Gitea program to compare the diff page with; --repo must be usurobor/cnos")
    parser.add_argument("--temporal", help="a Temporal command line program to compare decisions with")
    parser.add_argument("--rounds", type=int, default=5, help="cold loads of each diff on each side (default: 5)")
    parser.add_argument("--only", choices=PARTS, action="append", help="run this part alone; may be repeated")
    args = parser.parse_args()
    peers = {"diffs": args.gitea, "decisions": args.temporal}
    parts = args.only or [part for part in PARTS if peers.get(part, True)]
    if "decisions" in parts and not args.temporal:
        parser.error("comparing decisions needs --temporal")
    if "diffs" in parts and not (args.gitea and args.repo):
        parser.error("comparing diffs needs both --gitea and --repo")
    with tempfile.TemporaryDirectory() as folder:
        repo = repository(Path(folder), args.repo and str(Path(args.repo).resolve()))
        if "diffs" in parts:
            results.extend(diffs.against_gitea(repo, str(Path(args.gitea).resolve()), args.rounds))
        if "diff-memory" in parts:
            results.extend(diffs.memory())
        if "decisions" in parts:
            from .decisions import against_temporal  # It needs the dependency group `bench`.

            results.extend(against_temporal(str(Path(args.temporal).resolve())))
        if "everyday" in parts:
            everyday(Path(folder), repo)
        if "scale" in parts:
            results.extend(scale.measure(Path(folder)))
        if "screenshot" in parts:
            results.extend(screens.against_pixelmatch(Path(folder)))
        if "sheet" in parts:
            report("sheet", f"{screens.SCREENS} screens, usable in Chromium", screens.sheet(Path(folder)), 1_000)
    keep(results)


main()
