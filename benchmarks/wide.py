"""What every page, operation, tool, command and task costs: with usual inputs, ten times as much, and in `--repo`.

It runs in one process and counts processor time, git's and the sandbox's included, so a busy machine matters little.
"""

import gc
import os
import resource
import shlex
import subprocess
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple
from unittest import mock

from celery import current_app
from django.core.management import call_command
from django.db import connection, transaction

from orchestration.client.api import Api
from orchestration.client.tools import calling
from orchestration.models import Run
from orchestration.rules.roles import ROLES
from tests.support import inline, records, routes, workflows
from tests.support.furnished import CANARY, furnish
from tests.support.repos import GIT_ENV, Repository
from tests.test_access import Walk

from .serving import generated

# The usual sizes.
FILES, LINES, BRIEF_BYTES, LOG_BYTES, ROWS = 50, 100, 20_000, 1_000_000, 20
SLOW_MS = 100
# Those that need no terminal, no other server and no file of their own. The last few change the checkout.
COMMANDS = (
    *("status", "list", "log", "wait --timeout 0", "brief", "rows", "prompt", "guide writer", "issue view", "diff"),
    *("review", "findings", "screens", "self-check", "receipt", "requests", "insights", "ledger status", "gate HEAD"),
    *("gate HEAD --since main", "submit", "rerun", "stop", "ask Why?", "exception --widen docs/** --reason Needed"),
    *("open More", "adopt 9", "revise --title Another", "pin language Go --cycle desk", "escalate wire", "land"),
    *("hold", "cancel", "outcome --answered-by model", "inbox list", "inbox status", "inbox send operator Hello Hi"),
    *("runner status", "record list", "record push", "design status cart", "demand show UP", "demand pack UP", "scan"),
    *("check boundary --boundary src/** --git-base main", "check boundary --boundary src/** --git-base main --head @"),
    *("check contract .cdd/unreleased/7/gamma-scaffold.md --git-base main", "check record .", "init --dry-run"),
    *("submit --uncommitted", "export", "ledger export", "demand export UP"),
)


class Cost(NamedTuple):
    ms: float
    queries: int
    processes: int

    def __str__(self) -> str:
        return f"{self.ms:7.0f} ms {self.queries:4} q {self.processes:3} p"


def cost(job: Callable[[], object]) -> Cost:
    def used() -> float:
        return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    queries = []
    with (
        connection.execute_wrapper(lambda execute, *query: queries.append(1) or execute(*query)),
        mock.patch.object(subprocess, "Popen", wraps=subprocess.Popen) as started,
    ):
        before = used()
        job()
        return Cost((used() - before) * 1000, len(queries), started.call_count)


def undone(job: Callable[[], object]) -> None:
    with transaction.atomic():
        job()
        transaction.set_rollback(True)


class Project:
    """The project of the access tests, with so many `times` the usual amount of everything."""

    def __init__(self, worker: inline.Worker, folder: Path, times: int, source: str | None):
        def clone(path: Path, files: dict[str, str]) -> Repository:
            Repository(folder).git("clone", "--quiet", Path(source).resolve(), path)
            (repo := Repository(path)).git("switch", "--quiet", "--force-create", "main")
            repo.commit(files)
            return repo

        self.worker, self.operator, self.costs = worker, inline.InlineOperator(), {}
        with mock.patch.object(worker, "drain", self.work_off):
            self.things = furnish(self.operator, worker, folder, clone if source else Repository.create)
        self.repo = Repository(folder / CANARY)
        self.tokens = {role: self.operator.token("vault", role, name=role) for role in ROLES}
        self.tokens["runner"] = self.things["runner_token"]
        self.agent = inline.Agent(self.repo, self.operator.token("vault", "coordinator", "writer", name="both"))
        self.costs["add a project"] = cost(partial(undone, partial(self.operator.add_project, self.repo.path, "again")))
        worker.messages.clear()
        self._add_rows(ROWS * times)
        self._add_work(times)

    def call(self, path: str, body: dict | None = None) -> dict:
        return self.operator.api("GET" if body is None else "POST", f"{path}?project=vault", body)

    def work_off(self) -> None:
        """Notes the dearest run of each task."""
        while self.worker.messages:
            name = f"task {self.worker.messages[0][0]}"
            self.costs[name] = max(cost(self.worker.step), self.costs.get(name, Cost(0, 0, 0)))

    def _add_rows(self, rows: int) -> None:
        recorded = {}
        for number in range(100, 100 + rows):
            self.call("cycles", {"id": f"more-{number}", "title": "More", "boundary": [f"more_{number}/**"]})
            inline.Bearer(self.agent.token).api("POST", "requests", {"question": f"Which way, at fork {number}?"})
            self.call("inbox/send", {"to": "bob", "subject": f"News {number}", "body": "A line.\n" * 50})
            recorded |= records.scaffold(number, "Old work") | records.filed(number, {"beta-review.md": records.REVIEW})
            path = workflows.PATH.replace("gift-wrap", f"old-{number}")
            recorded[path] = workflows.MARKER + workflows.phase("plan", path=path, owed=["A test | The writer"])
        self.repo.commit_on("main", recorded)
        self.worker.messages.extend((task, []) for task in ("sweep", "sweep_inbox", "follow_records", "remind", "tidy"))
        self.work_off()

    def _add_work(self, times: int) -> None:
        files, plan = generated(FILES * times, LINES), "One step of the *plan*, in `src/app.py`.\n\n"
        brief = {"plan": plan * (BRIEF_BYTES * times // len(plan)), "boundary": ["src/**"]}
        brief["verify"] = f"head -c {LOG_BYTES * times} < <(yes 'one line of the log, as a test runner prints it')"
        self.call("cycles/1/brief", brief)
        self.operator.answer(self.operator.queue("plan"))
        self.repo.git("merge", "--quiet", "main")
        self.repo.commit(files)
        self.call("cycles/1/submissions", {})
        self.work_off()
        findings = [{"path": path, "line": 50, "text": "Name this better."} for path in list(files)[: ROWS * times]]
        subject = self.call("cycles/1/review")["subject"]
        self.call("cycles/1/review", {"subject": subject, "approve": False, "findings": findings})
        self.repo.commit({path: f"import os\n{text}" for path, text in files.items()})  # The findings' lines move.
        self.call("cycles/1/submissions", {})
        self.work_off()
        self.things |= {"head": self.repo.tip(), "trees": f"{self.repo.tree('main')}:{self.repo.tree()}"}
        self.things |= {"run": Run.objects.filter(kind=Run.Kind.VERIFY, cycle__key="1").last().pk}
        self.things |= dict.fromkeys(("webhook", "invitation", "user"), 0)

    def steps(self) -> Iterator[tuple[str, Callable[[], object]]]:
        walk = Walk({}, self.things)
        for name, (_, given) in routes.OPERATIONS.items():
            caller = inline.Bearer(self.tokens["runner"]) if name in routes.NO_PERSON else self.operator
            yield f"operation {name}", partial(walk.operation(name, given), caller)
        for _, path, *form in routes.PAGES:
            name = f"POST {path} {form[0].get('do', '')}" if form else f"GET {path}"
            if name != f"POST {routes.P} remove":  # No transaction would bring the project's files back.
                yield name, partial(walk.page(path, *form), self.operator)
        for name, (who, given) in routes.TOOLS.items():
            yield f"tool {name}", partial(walk.tool(name, given), inline.Bearer(self.tokens[min(who & set(ROLES))]))
        for line in COMMANDS:
            yield f"cyclegate {line}", partial(self.agent.run, *shlex.split(line))

    def measured(self) -> dict[str, Cost]:
        """The second of two runs, since the first compiles templates and imports modules."""
        gc.freeze()  # as the server does, or a collection would now and then add 80 ms to some step
        for name, job in self.steps():
            undone(job)
            self.costs[name] = cost(partial(undone, job))
        return self.costs


def measure(folder: Path, source: str | None) -> None:
    cases = {"usual": (1, None), "ten times": (10, None)} | ({"--repo": (1, source)} if source else {})
    worker, columns = inline.Worker(), {}
    call_command("migrate", verbosity=0)
    with (
        mock.patch.dict(os.environ, GIT_ENV | {"XDG_CONFIG_HOME": str(folder / "config")}),
        mock.patch.object(current_app._get_current_object(), "send_task", worker.send_task),
        mock.patch.object(Api, "send", inline.transport(worker)),
        mock.patch.object(calling, "WAIT_SECONDS", 0),
    ):
        for case, (times, repository) in cases.items():
            (folder / case).mkdir()
            columns[case] = Project(worker, folder / case, times, repository).measured()
            call_command("flush", interactive=False, verbosity=0)
    _print(columns)


def _print(columns: dict[str, dict[str, Cost]]) -> None:
    """The dearest come last. q counts queries, and p the processes started."""
    rows = {name: [costs.get(name, Cost(0, 0, 0)) for costs in columns.values()] for name in columns["usual"]}
    for name in sorted(rows, key=lambda name: max(rows[name])):
        print(f"{name[:64]:<64}", *rows[name], sep=" |")
    print(f"{'':<64}", *(f"{case:>23}" for case in columns), sep=" |")
    for case, costs in columns.items():
        times = sorted(each.ms for each in costs.values())
        slow = sum(ms > SLOW_MS for ms in times)
        print(f"{case}: the median of {len(times)} is {times[len(times) // 2]:.0f} ms; {slow} are over {SLOW_MS} ms")
