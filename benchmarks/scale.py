"""A team's server after two years: how quick its pages are, what a crowd does to it, and how much it gets through."""

import asyncio
import os
import resource
import shutil
import statistics
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import psycopg

from tests.support import databases, samples
from tests.support.repos import Repository
from tests.support.server import RemoteOperator, Server, eventually

from . import crowd, throughput

ROUNDS = 60  # long enough to meet the sweep, which runs every three seconds
GOAL_MS = 100


def measure(folder: Path) -> None:
    """On SQLite, and on PostgreSQL if TEST_DATABASE_URL names one. Prints the tables of docs/scaling.md."""
    room, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(room, 4_096), most))
    columns = {}
    if os.environ.get("BENCH_DATABASE") != "postgres":
        columns["SQLite"] = _on(folder / "sqlite", {})
    if databases.POSTGRES and os.environ.get("BENCH_DATABASE") != "sqlite":
        redis = os.environ.get("TEST_REDIS_URL")
        with databases.postgres() as url:
            settings = {"DATABASE_URL": url} | ({"REDIS_URL": f"{redis}/9"} if redis else {})
            columns["PostgreSQL"] = _on(folder / "postgres", settings)
    for table, rows in list(columns.values())[-1].items():
        print(f"\n| {table} | {' | '.join(columns)} |\n|---|{'---|' * len(columns)}")
        for row in rows:
            print(f"| {row} | {' | '.join(str(each[table].get(row, '')) for each in columns.values())} |")


def _on(folder: Path, settings: dict[str, str]) -> dict[str, dict[str, object]]:
    started, server = time.monotonic(), Server(folder, **settings)

    def say(step: str) -> None:
        print(f"{folder.name}: {step} at {time.monotonic() - started:.0f} s, load {os.getloadavg()[0]:.1f}", flush=True)

    with ExitStack() as stack:
        stack.callback(shutil.rmtree, folder)
        stack.callback(server.stop)
        repo, operator = Repository.create(folder / "shop"), server.start().operator()
        operator.add_project(repo.path, setup="")
        samples.make(operator, repo, eventually)
        server.stop()
        env = server.env | {"DJANGO_SETTINGS_MODULE": "orchestration.site.settings"}
        fill = "import django; django.setup(); from benchmarks.seed import seed; seed()"
        subprocess.run([sys.executable, "-c", fill], env=env, cwd=Path(__file__).parent.parent, check=True)
        server.start()
        say("seeded")
        member = RemoteOperator(server.url, "member")
        tables = {"p95 of the slowest address: administrator, member": _pages(operator, member)}
        say("pages timed")
        tables["The crowd"] = asyncio.run(crowd.gather(server, operator, member))
        say("crowd served")
        tables["Throughput"] = throughput.measure(server, operator, repo)
        tables["The crowd"]["Errors in the server's log"] = server.output.read_text().count("ERROR")
        if url := settings.get("DATABASE_URL"):
            with psycopg.connect(url) as database:
                others = "SELECT count(*) - 1 FROM pg_stat_activity WHERE datname = current_database()"
                tables["Throughput"]["Connections to the database afterwards"] = database.execute(others).fetchone()[0]
        print(server.output.read_text()[-3_000:], end="")
        say("done")
    return tables


def _pages(*people: RemoteOperator) -> dict[str, object]:
    def one(query: str) -> str:
        return people[0].api("GET", f"cycles?project=shop&limit=1&{query}")["items"][0]["id"]

    assert people[0].api("GET", "cycles?stage=all&q=zeppelin")["count"] == 1, "The oldest cycle was not found."
    rows: dict[str, object] = {}
    for what, paths in samples.pages(one("stage=review"), one("stage=landed&offset=4000")).items():
        slowest = [0.0] * len(people)
        for path in paths:
            figures = [_p95(person, path) for person in people]
            slowest = list(map(max, slowest, figures))
            shown = "".join(f"{each:7.0f} ms" for each in figures)
            print(f"  {path:<48}{shown}{'' if max(figures) < GOAL_MS else '   MISSED'}", flush=True)
        rows[what] = ", ".join(f"{each:.0f} ms" for each in slowest)
    for what, path in (
        ("Page 1,900 of all cycles", "/cycles/?stage=all&page=1900"),
        ("Insights, 90 days", "/insights/"),
    ):
        rows[f"{what} (once)"] = ", ".join(f"{_ms(person, path):,.0f} ms" for person in people)
    return rows


def _ms(person: RemoteOperator, path: str) -> float:
    started = time.perf_counter()
    person.http.get(path).raise_for_status()
    return (time.perf_counter() - started) * 1000


def _p95(person: RemoteOperator, path: str) -> float:
    """The first round warms up, and is not counted."""
    times = [_ms(person, path) for _ in range(ROUNDS + 1)][1:]
    return statistics.quantiles(times, n=20, method="inclusive")[-1]
