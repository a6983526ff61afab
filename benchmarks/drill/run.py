"""One drill on one stack."""

import threading
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from random import Random

from tests.support.repos import Repository
from tests.support.server import Server, eventually

from . import verdict
from .services import Service, team_stack
from .work import Desk, Fault, Job, Notes, commit_all, plan

PARTS = ("web", "desk", "checks")


def drill(folder: Path, *, team: bool, writes: int, kills: int, agents: int, seed: int) -> tuple[list[str], dict]:
    """What went wrong, and the figures. The seed fixes the work and the order of the kills, but not their instants."""
    random, notes, started = Random(seed), Notes(), time.monotonic()
    repo, jobs = Repository.create(folder / "shop"), plan(random, writes)
    commit_all(repo, jobs)
    (folder / "tmp").mkdir()  # A killed worker leaves its checkouts behind.
    with ExitStack() as stack:
        settings, services = stack.enter_context(team_stack()) if team else ({}, {})
        settings |= {"STORAGE_URL": f"file://{folder}/storage"} if team else {}
        settings |= {"TMPDIR": str(folder / "tmp"), "CYCLEGATE_LIMIT_TOKEN_REQUESTS": "100000"}
        server = Server(folder / "server", **settings)
        stack.callback(server.stop)
        operator = server.start().operator()
        token = {"Authorization": f"Bearer {operator.add_project(repo.path)}"}
        cookies = dict(operator.http.cookies)
        session = {"Cookie": "; ".join(map("=".join, cookies.items())), "X-CSRFToken": cookies["csrftoken"]}
        waiting = jobs[::-1]
        desks = [Desk(server.port, token, session, notes) for _ in range(agents)]
        threads = [threading.Thread(target=_work, args=(desk, waiting), daemon=True) for desk in desks]
        for thread in threads:
            thread.start()
        victims, killed = [*PARTS, *services], Counter()
        order = [victim for _ in range(kills) for victim in random.sample(victims, len(victims))][:kills]
        for number, victim in enumerate(order):
            # Spread over the writes, so that every kill meets a server that is at work.
            while notes.writes < (number + 0.5) * writes * 0.95 / kills and not notes.faults:
                time.sleep(0.01)
            if notes.faults:
                break
            _kill(server, services, victim, random)
            killed[victim] += 1
        for thread in threads:
            thread.join()
        faults = notes.faults or list(verdict.faults(server, repo, jobs, notes))
        return faults, {
            "submissions": len(notes.submissions),
            "decisions": len(notes.decisions),
            "broken submissions": sum("BROKEN" in job.versions for job in jobs),
            "landings": sum(stage == "landed" for _, stage in notes.endings),
            "kills": dict(sorted(killed.items())),
            "answers lost after the effect": verdict.count(server, "orchestration_replay WHERE status IS NULL"),
            "runs lost": verdict.count(server, "orchestration_run WHERE state = 'lost'"),
            "runs that the agent had to ask for again": len(notes.reruns),
            "longest wait for a verdict or landing, s": round(max(notes.waits, default=0)),
            "events": verdict.count(server, "orchestration_event"),
            "seconds": round(time.monotonic() - started),
        }


def _work(desk: Desk, waiting: list[Job]) -> None:
    while not desk.notes.faults:
        try:
            job = waiting.pop()
        except IndexError:
            return
        try:
            desk.carry_out(job)
        except Exception as error:
            desk.notes.faults.append(f"{job.key}: {error if isinstance(error, Fault) else repr(error)}")


def _kill(server: Server, services: dict[str, Service], victim: str, random: Random) -> None:
    time.sleep(random.uniform(0, 0.1))  # or it would always come just after an answer
    if service := services.get(victim):
        service.kill()
        time.sleep(random.uniform(0, 2))
        service.start()
    else:
        eventually(lambda: server.part(victim)).kill()  # The supervisor starts it again.
