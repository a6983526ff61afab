"""From a decision to the client that waits for it, against Temporal. The sides take turns, and share the noise."""

import asyncio
import os
import statistics
import subprocess
import tempfile
import time
from collections import defaultdict
from contextlib import AsyncExitStack
from itertools import count
from pathlib import Path

from tests.support.repos import Repository
from tests.support.server import Server, eventually
from tests.support.waiting import Line

from . import temporal
from .results import compared

BATCH = 100
# For each work: the requests at once, the seconds that the waiters get to settle, and the goal.
WORKS = {"decision": (1, 0.1, 2), "decision-batch": (BATCH, 1.0, 10)}
# The rounds that warm up, and those that count. Acceptances come last and are fewer, since they are slow.
ROUNDS = {
    ("decision", "question"): (5, 50),
    ("decision-batch", "question"): (1, 5),
    ("decision", "accept"): (2, 15),
    ("decision-batch", "accept"): (0, 3),
}


class Ours:
    """A signed-in person decides over REST, with the CSRF check. Each agent waits with a token of its own."""

    def __init__(self, server: Server, repo: Repository):
        self.server, self.repo, self.operator, self.numbers = server, repo, server.operator(), count(1)
        self.operator.add_project(repo.path, setup="", verify="true")
        self.tokens = [self.operator.token("shop", "writer", name=f"agent-{number}") for number in range(BATCH)]
        for number in range(BATCH):
            draft = {"id": str(number), "title": f"Part {number}", "boundary": [f"src/part_{number}/**"]}
            self.operator.api("POST", "cycles", draft)

    def submit(self) -> None:
        for number in range(BATCH):
            self.repo.git("switch", "--quiet", "--create", f"cycle/{number}", "main")
            self.repo.commit({f"src/part_{number}/new.py": "x = 1\n"})
            self.operator.api("POST", f"cycles/{number}/submissions", {})
        eventually(lambda: len(self.operator.queue("accept")) == BATCH, 600)

    def requests(self, kind: str, pending: int) -> list[dict]:
        if kind == "accept":
            if not self.operator.queue("accept"):
                self.submit()
            return self.operator.queue("accept")[:pending]  # The oldest, so each round has another cycle.
        questions = [
            {"question": f"Which way, at fork {next(self.numbers)}?", "options": ["Left", "Right"], "cycle": str(place)}
            for place in range(pending)
        ]
        return [self.operator.api("POST", "requests", question) for question in questions]

    async def approve(self, kind: str, pending: int, pause: float) -> float:
        """Milliseconds from the decisions sent until the last waiting client has read its own."""
        asked = self.requests(kind, pending)
        said = {"outcome": "approve"} | ({"option": "Left"} if kind == "question" else {})
        items = [{"request": each["id"], "subject": each["subject"], **said} for each in asked]
        async with AsyncExitStack() as stack:
            agents = [await stack.enter_async_context(Line.of_agent(self.server, t)) for t in self.tokens[:pending]]
            waits = (
                line.call("GET", f"requests/{each['id']}?wait=45") for line, each in zip(agents, asked, strict=True)
            )
            results = asyncio.gather(*waits)
            person = await stack.enter_async_context(Line.of_person(self.server, self.operator))
            await asyncio.sleep(0)
            await person.call("GET", f"requests/{asked[-1]['id']}")  # It queues behind the waiters' own first looks.
            await asyncio.sleep(pause)
            started = time.perf_counter()
            person.send("POST", "decisions", {"items": items})
            heard = await results
            took = time.perf_counter() - started
            assert all(row["ok"] for row in (await person.answer())["items"])
        assert [(h["decision"]["request"], h["decision"]["outcome"]) for h in heard] == [
            (a["id"], "approve") for a in asked
        ]
        for each in asked if kind == "accept" else []:  # Which puts it in the queue again.
            self.operator.api("POST", f"requests/{each['id']}/revoke")
        return took * 1000


async def _measure(ours: Ours, program: str, folder: Path) -> list[dict]:
    version = subprocess.run([program, "--version"], capture_output=True, text=True, check=True).stdout
    peer, rows = "Temporal " + version.partition("Server ")[2].partition(",")[0].strip(") \n"), []
    async with temporal.running(program, folder) as client:
        for (work, kind), (warm_up, rounds) in ROUNDS.items():
            (pending, pause, goal), times = WORKS[work], defaultdict(list)
            for _ in range(warm_up + rounds):
                for way in temporal.WAYS:
                    times[way].append(await temporal.approve(client, way, pending, pause))
                times[kind].append(await ours.approve(kind, pending, pause))
            best = min(temporal.WAYS, key=lambda way: statistics.median(times[way][warm_up:]))
            rows.append(compared(work, kind, f"{peer}, {best}", times[kind][warm_up:], times[best][warm_up:], goal))
            print(f"{'':<17} load average {os.getloadavg()[0]:.1f}", flush=True)
    return rows


def against_temporal(program: str) -> list[dict]:
    with tempfile.TemporaryDirectory() as folder:
        server = Server(Path(folder) / "server")
        try:
            ours = Ours(server.start(), Repository.create(Path(folder) / "shop"))
            return asyncio.run(_measure(ours, program, Path(folder)))
        finally:
            server.stop()
