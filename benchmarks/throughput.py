"""What one web process and one pair of workers get through, and the processor time that each piece costs."""

import time
from concurrent.futures import ThreadPoolExecutor

from tests.support.repos import Repository
from tests.support.server import RemoteOperator, Server, eventually

CLIENTS, CALLS, SUBMISSIONS, IDLE_SECONDS = 4, 80, 24, 6


def measure(server: Server, operator: RemoteOperator, repo: Repository) -> dict[str, object]:
    def used(part: str) -> float:
        """Seconds, with those of git and the commands. The database's own are not in it."""
        return sum(server.part(part).cpu_times()[:4])

    def rate(count: int, job, parts=("web",), until=lambda: True) -> str:
        before, started = [used(part) for part in parts], time.perf_counter()
        with ThreadPoolExecutor(CLIENTS) as pool:
            list(pool.map(job, range(count)))
        eventually(until, 300)
        took = time.perf_counter() - started
        costs = (f"{part} {(used(part) - was) * 1000 / count:.0f} ms" for part, was in zip(parts, before, strict=True))
        return f"{count / took:.{0 if count > 10 * took else 1}f} a second; {', '.join(costs)}"

    def call(method: str, path: str, body: dict | None = None) -> dict:
        return operator.api(method, f"{path}{'&' if '?' in path else '?'}project=shop", body)

    def open_cycle(number: int) -> None:
        call("POST", "cycles", {"id": f"new-{number}", "title": "More work", "boundary": [f"src/new_{number}.py"]})

    def all_checked() -> bool:
        time.sleep(0.2)
        return call("GET", "cycles?stage=review&q=more+work&limit=1")["count"] == SUBMISSIONS

    for number in range(SUBMISSIONS):
        repo.git("switch", "--quiet", "--create", f"cycle/new-{number}", "main")
        repo.commit({f"src/new_{number}.py": "x = 1\n"})
    rows: dict[str, object] = {
        "A cycle's status": rate(CALLS, lambda _: call("GET", "cycles/4")),
        "The list of cycles, as a page": rate(CALLS, lambda _: operator.http.get("/cycles/").raise_for_status()),
        "Opening a cycle": rate(CALLS, open_cycle),
        "A submission, merged and checked": rate(
            SUBMISSIONS,
            lambda n: call("POST", f"cycles/new-{n}/submissions", {}),
            ("web", "desk", "checks"),
            all_checked,
        ),
    }
    before = used("desk")
    time.sleep(IDLE_SECONDS)
    return rows | {"The desk when nothing happens": f"{(used('desk') - before) / IDLE_SECONDS:.0%} of a core"}
