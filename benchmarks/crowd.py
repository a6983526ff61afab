"""A thousand agents wait, and fifty pages stay live, while a person answers them all."""

import asyncio
import re
import time
from collections import Counter
from itertools import cycle, islice

import httpx

from tests.support.server import RemoteOperator, Server
from tests.support.waiting import Line

AGENTS, PAGES, BATCH = 1_000, 50, 100


def secret(project: str, number: int) -> str:
    return f"agent-{project}-{number}"


class Crowd:
    def __init__(self, server: Server):
        self.server, self.errors, self.refreshes, self.tokens = server, Counter(), 0, Counter()
        self.decided_at, self.delays = {}, {"request": [], "cycle": []}

    async def agent(self, asked: dict, on: str, after: int) -> None:
        """It waits on its question, or on its cycle, until it has read the answer."""
        self.tokens[project := asked["project"]] += 1
        path = f"requests/{asked['id']}?" if on == "request" else f"cycles/{asked['cycle']}?after={after}&"
        async with Line.of_agent(self.server, secret(project, self.tokens[project])) as line:
            while ((await line.call("GET", f"{path}wait=45"))["decision"] or {}).get("request") != asked["id"]:
                pass
        self.delays[on].append(time.perf_counter() - self.decided_at[asked["id"]])

    async def page(self, browser: httpx.AsyncClient, path: str) -> None:
        """What `live.js` does."""
        html = (await browser.get(path)).raise_for_status().text
        after, watched = re.search(r'data-event="(\d+)" data-cycle="(\d*)"', html).groups()
        while True:
            news = (await browser.get(f"/live/?after={after}&cycle={watched}&wait=20")).raise_for_status().json()
            started = time.perf_counter()
            if news["event"] > int(after):
                (await browser.get(path)).raise_for_status()
                self.refreshes += 1
            after = news["event"]
            await asyncio.sleep(min(max(0.25, 4 * (time.perf_counter() - started)), 10))

    async def counting_errors(self, client) -> None:
        try:
            await client
        except Exception as error:
            self.errors[repr(error)[:200]] += 1


async def gather(server: Server, operator: RemoteOperator, member: RemoteOperator) -> dict[str, object]:
    crowd, questions = Crowd(server), operator.api("GET", "requests?kind=question")["items"][: AGENTS // 2]
    assert len(questions) == AGENTS // 2
    after = operator.http.get("/live/").json()["event"]
    paths = ("/", "/cycles/", "/ledger/", "/projects/shop/cycles/4/", "/desk/")
    options = {"base_url": server.url, "timeout": 120, "trust_env": False}
    limits = httpx.Limits(max_keepalive_connections=0)  # A browser retries on one that the server has just closed.
    async with (
        httpx.AsyncClient(cookies=operator.http.cookies, limits=limits, **options) as one,
        httpx.AsyncClient(cookies=member.http.cookies, limits=limits, **options) as other,
    ):
        started = time.perf_counter()
        watching = [crowd.page(*pair) for pair in islice(zip(cycle((one, other)), cycle(paths)), PAGES)]
        waiting = [crowd.agent(asked, on, after) for asked in questions for on in crowd.delays]
        pages, agents = ([asyncio.create_task(crowd.counting_errors(c)) for c in each] for each in (watching, waiting))
        held = 0
        while held < AGENTS and not crowd.errors:  # By the server's own count, which it gives every five seconds.
            await asyncio.sleep(1)
            held = int(re.search(r"waiting_clients (\d+)\n", (await one.get("/metrics")).text)[1])
            assert time.perf_counter() - started < 300, f"Only {held} clients are waiting."
        arrived = time.perf_counter()
        for start in range(0, len(questions), BATCH):
            batch = questions[start : start + BATCH]
            crowd.decided_at |= {asked["id"]: time.perf_counter() for asked in batch}
            assert all(row["ok"] for row in await asyncio.to_thread(operator.answer, batch, option="No"))
        await asyncio.wait(agents, timeout=300)
        for task in (*pages, *agents):
            task.cancel()
        await asyncio.wait([*pages, *agents])
    for error, times in crowd.errors.items():
        print(f"  {times} times: {error}")
    return {
        "Clients held at once": f"{held:,}, within {arrived - started:.0f} s",
        "Agents that heard their answer": f"{sum(map(len, crowd.delays.values())):,} of {AGENTS:,}",
        **{
            f"From a batch of {BATCH} decisions to the last who waits on a {on}": f"{max(delays, default=0):.1f} s"
            for on, delays in crowd.delays.items()
        },
        "Pages refreshed": crowd.refreshes,
        "Failed requests": crowd.errors.total(),
    }
