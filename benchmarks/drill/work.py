"""What the agents and the operator do, and what the server told them that it had done."""

import http.client
import json
import secrets
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from random import Random

from tests.support.repos import Repository

STUCK_SECONDS = 180
OPTIONS = ["left", "right"]


class Fault(Exception):
    pass


@dataclass
class Job:
    key: str
    versions: list[str]  # what each submission's file says
    questions: int
    contested: bool  # Two different answers to its first question are sent at once.
    lands: bool
    commits: list[str] = field(default_factory=list)

    @property
    def writes(self) -> int:
        return len(self.versions) + self.questions + (self.versions[-1] != "BROKEN")


def plan(random: Random, writes: int) -> list[Job]:
    """Few land, since each landing has every open cycle verified again."""
    jobs: list[Job] = []
    while sum(job.writes for job in jobs) < writes:
        versions = random.choices([["good"], ["BROKEN", "good"], ["BROKEN"]], [7, 2, 1])[0]
        versions = [["good"], ["BROKEN", "good"]][len(jobs)] if len(jobs) < 2 else versions  # for the shortest run
        lands = versions[-1] != "BROKEN" and len(jobs) % 8 == 0
        jobs.append(Job(f"c{len(jobs)}", versions, random.randint(2, 4), len(jobs) % 4 == 0, lands))
    return jobs


def commit_all(repo: Repository, jobs: list[Job]) -> None:
    """Each commit stands on the first one, so that a mended cycle does not carry its broken commit to main."""
    start, script = repo.tip(), []
    for job in jobs:
        for version in job.versions:
            text = f"# {job.key} {version}\n"
            script.append(
                f"commit refs/drill/{job.key}-{version}\ncommitter Test <test@example.org> 1700000000 +0000\n"
                f"data {len(text)}\n{text}from {start}\nM 100644 inline src/{job.key}.py\ndata {len(text)}\n{text}\n"
            )
    repo.git("fast-import", "--quiet", feed="".join(script))
    tips = dict(map(str.split, repo.git("for-each-ref", "--format=%(refname:lstrip=2) %(objectname)").split("\n")))
    for job in jobs:
        job.commits = [tips[f"{job.key}-{version}"] for version in job.versions]


@dataclass
class Notes:
    """Threads share it, and only ever append."""

    submissions: list[tuple[str, str]] = field(default_factory=list)  # cycle, commit
    questions: list[tuple[int, str]] = field(default_factory=list)  # request, text
    decisions: list[tuple[int, str]] = field(default_factory=list)  # request, option
    endings: list[tuple[str, str]] = field(default_factory=list)  # cycle, stage
    reruns: list[str] = field(default_factory=list)
    waits: list[float] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)

    @property
    def writes(self) -> int:
        return len(self.submissions) + len(self.decisions)


class Caller:
    """One kept connection. A call is sent again under its key until its fate is known."""

    def __init__(self, port: int, credential: dict[str, str]):
        self.connection = http.client.HTTPConnection("127.0.0.1", port, timeout=STUCK_SECONDS)
        self.headers = credential | {"Content-Type": "application/json"}

    def __call__(self, path: str, body: dict | None = None) -> dict:
        method, data = ("GET", None) if body is None else ("POST", json.dumps(body).encode())
        headers, deadline = self.headers | {"Idempotency-Key": secrets.token_hex(8)}, time.monotonic() + STUCK_SECONDS
        while time.monotonic() < deadline:
            try:
                self.connection.request(method, f"/api/v1/{path}", data, headers)
                response = self.connection.getresponse()
                content = response.read()
            except (OSError, http.client.HTTPException):
                self.connection.close()
            else:
                if response.status == 200:
                    return json.loads(content)
                if b'"no_database"' not in content and b'"in_progress"' not in content:
                    raise Fault(f"{method} {path} was answered {response.status}: {content[:300].decode()}")
            time.sleep(0.2)
        raise Fault(f"stuck: {method} {path} was never answered")


class Desk:
    """An agent, and the operator as far as this agent's cycles go."""

    def __init__(self, port: int, token: dict[str, str], session: dict[str, str], notes: Notes):
        self.agent, self.notes = Caller(port, token), notes
        self.operator, self.second_tab = Caller(port, session), Caller(port, session)

    def carry_out(self, job: Job) -> None:
        self.agent("cycles", {"id": job.key, "title": f"Add {job.key}", "boundary": ["src/**"]})
        for place, (version, commit) in enumerate(zip(job.versions, job.commits, strict=True)):
            cycle = self.agent(f"cycles/{job.key}/submissions", {"commit": commit, "exit_code": 0})
            self.notes.submissions.append((job.key, commit))
            for number in range(0 if place else job.questions):
                self._ask(job, number)
            self._follow(job, cycle, broken=version == "BROKEN")
        if not job.lands:
            self.agent(f"cycles/{job.key}/cancel", {})
        self.notes.endings.append((job.key, "landed" if job.lands else "cancelled"))

    def _ask(self, job: Job, number: int) -> None:
        text = f"Which way for part {number} of {job.key}?"
        asked = self.agent("requests", {"question": text, "options": OPTIONS, "cycle": job.key})
        self.notes.questions.append((asked["id"], text))
        if job.contested and not number:
            with ThreadPoolExecutor(2) as tabs:
                taken = sum(tabs.map(self._decide, (self.operator, self.second_tab), [asked] * 2, OPTIONS))
        else:
            taken = self._decide(self.operator, asked, OPTIONS[number % 2])
        if taken != 1:
            raise Fault(f"{taken} answers to request {asked['id']} were acknowledged")

    def _decide(self, operator: Caller, request: dict, option: str = "") -> bool:
        item = {"request": request["id"], "subject": request["subject"], "outcome": "approve", "option": option or None}
        if taken := operator("decisions", {"items": [item]})["items"][0]["ok"]:
            self.notes.decisions.append((request["id"], option))
        return taken

    def _follow(self, job: Job, cycle: dict, *, broken: bool) -> None:
        """Do what the gate says, until the commit has failed, is accepted, or has landed."""
        path, started, asked_to_land = f"cycles/{job.key}", time.monotonic(), False
        while True:
            gate = {requirement["key"]: requirement["status"] for requirement in cycle["requirements"]}
            if broken and (cycle["ok"] or gate.get("verify") == "pass" or cycle["stage"] == "review"):
                raise Fault(f"false green: {cycle}")
            if time.monotonic() - started > STUCK_SECONDS:
                raise Fault(f"stuck: {cycle}")
            if gate.get("verify") == "fail" if broken else cycle["ok"] and (cycle["landed"] or not job.lands):
                self.notes.waits.append(time.monotonic() - started)
                return
            if cycle["stage"] == "review":
                for request in self.operator(f"requests?kind=accept&cycle={job.key}")["items"]:
                    self._decide(self.operator, request)
                cycle = self.agent(path)
            elif cycle["stage"] == "accepted" and not cycle["landing"]:
                if asked_to_land:
                    raise Fault(f"the landing was forgotten: {cycle}")
                cycle, asked_to_land = self.agent(f"{path}/land", {}), True
            elif cycle["state"] == "blocked" and not cycle["running"]:
                # The server starts a run only so often, in case it is the command that kills the worker.
                states = Counter(run["state"] for run in self.agent(f"{path}/runs")["items"])
                if "fail" in gate.values() or states["lost"] < 3:
                    raise Fault(f"blocked by no fault of its own: {cycle}")
                self.notes.reruns.append(job.key)
                cycle, asked_to_land = self.agent(f"{path}/runs", {}), False
            else:
                cycle = self.agent(f"{path}?after={cycle['event']}&wait=45")
