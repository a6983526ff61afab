"""`cyclegate run`: asks the server for work, and starts this machine's agents on it."""

import json
import os
import shlex
import shutil
import signal
import socket
import sys
import tempfile
import threading
import tomllib
from argparse import Namespace
from contextlib import suppress
from pathlib import Path
from typing import Any

from orchestration.formats.masking import Masker, secrets_of
from orchestration.formats.runner_settings import Agent, Place, Settings
from orchestration.formats.text import visible_line
from orchestration.git.workspace import Workspace
from orchestration.rules.conventions import parse
from orchestration.rules.errors import BadInput, Problem
from orchestration.rules.runner import ENDINGS
from orchestration.rules.words import one_line

from .agent_process import AgentProcess, Reporter, Unkeyed, patiently
from .api import Api, Document
from .connections import JOB, OWN_TOKEN, own_file, token_variable
from .console import FAILED, PASSED, WAITING, complain, read_text
from .runner_jobs import JOBS, Job
from .transport import Unreachable

POLL_SECONDS = 10
# What a refusal says when the cycle moved on under an agent that did nothing wrong.
OVERTAKEN = ("moved", "closed", "landing", "refused", "unauthorized", "runner_lost", "no_server")


def run(args: Namespace) -> int:
    settings = _settings(args)
    runner = Runner(args, settings, Api.connected(), Workspace(Workspace(".").required().main_folder()))
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        return runner.work()
    finally:
        signal.signal(signal.SIGTERM, before)
        runner.leave()


def _settings(args: Namespace) -> Settings:
    """Never from the repository, where an agent could write its successor's command."""
    file = args.config or own_file("runner.toml")
    try:
        filed = tomllib.loads(read_text(file)) if args.config or os.path.exists(file) else {}
        settings = parse(Settings, filed)
    except (tomllib.TOMLDecodeError, BadInput) as error:
        raise BadInput(f"{file}: {error}") from None
    given: dict[str, Any] = dict.fromkeys(("writer", "reviewer", "visual_judge"), args.agent) if args.agent else {}
    if args.command:
        own = {"command": args.command, "format": args.format}
        given |= {"agents": settings.agents | {"command": own}, "writer": ["command"]}
    given |= {
        name: value
        for name in ("writer", "reviewer", "visual_judge", "inbox", "jobs")
        if (value := vars(args)[name]) is not None
    }
    settings = parse(Settings, dict(settings) | given)
    if not settings.team():
        raise BadInput(f"Name an agent: `--agent claude`, `--agent codex` or `--command CMD`; or set one in {file}.")
    return settings


def _installed(name: str, agent: Agent) -> Agent:
    """Found now, since a relative path would later be looked up in the agent's own worktree."""
    if not (program := shutil.which(os.path.expanduser(agent.command[0]))):
        raise BadInput(
            f"The agent {name} needs {agent.command[0]}, which is not on PATH. Install it, or give its path."
        )
    if agent.key_variable and not os.environ.get(agent.key_variable):
        raise BadInput(f"The agent {name} reads its key from {agent.key_variable}, which is not set. Set it.")
    return agent.model_copy(update={"command": [os.path.abspath(program), *agent.command[1:]]})


class Runner:
    def __init__(self, args: Namespace, settings: Settings, api: Api, repository: Workspace):
        self.args, self.settings, self.api, self.repository = args, settings, api, repository
        names = {name for team in settings.team().values() for name in team}
        self.agents = {name: _installed(name, settings.agent(name)) for name in sorted(names)}
        self.threads: dict[int, threading.Thread] = {}
        self.leaving, self.one_ended = threading.Event(), threading.Event()
        self.id, self.unkeyed = 0, Unkeyed(api.url, api.token)

    def tell(self, event: str, text: str, **data: Any) -> None:
        sys.stdout.write((json.dumps({"event": event, **data}) if self.args.json else visible_line(text)) + "\n")
        sys.stdout.flush()

    def sign_on(self) -> None:
        team, settings = self.settings.team(), self.settings
        offers = {job: [self.agents[name].offer(name).model_dump() for name in names] for job, names in team.items()}
        about = {"only": self.args.cycles, "jobs": settings.jobs, "retry_seconds": settings.retry_seconds}
        answer = self.api.call("sign_on", machine=socket.gethostname(), agents=offers, **about)
        self.id, self.only = answer["id"], answer["only"]
        roles = "; ".join(f"{job.replace('_', ' ')}: {', '.join(names)}" for job, names in team.items())
        self.tell("ready", f"running for {answer['project']} ({roles})", **answer)

    def work(self) -> int:
        self.sign_on()
        away, told = False, set[str]()
        while True:
            try:
                idle = not self._busy()
                claim = self._claim()
                away = False
                if claim["run"]:
                    continue
                state = self.api.call("list_runners")
                ours = (each for each in state["held_up"] if not self.only or each["root"] in self.only)
                waits = {f"cycle {each['cycle']} is held up: {each['reason']}" for each in ours}
                waits |= {f"paused by {state['paused_by']}"} if state["paused_by"] else set()
                for text in sorted(waits - told):
                    self.tell("waiting", text, reason=text)
                told = waits
                if self.args.once and idle and not claim["soon"]:
                    return WAITING if state["paused_by"] else FAILED if waits else PASSED
                self._wait(claim["event"])
            except Unreachable:
                if not away:
                    complain("The server is not answering. The agents work on, and report when it is back.")
                away = True
                self.leaving.wait(1)
            except Problem as problem:
                if problem.code == "answer_lost":  # The next claim says what we are busy with, which frees the rest.
                    continue
                if problem.code != "runner_lost":
                    raise
                self._join()  # Its runs were given up too, and end by themselves.
                self.sign_on()

    def _busy(self) -> list[int]:
        return list(self.threads.copy())

    def _claim(self) -> Document:
        self.one_ended.clear()
        branches = list(self.repository.branches())
        claim: Document = self.unkeyed.call("claim_work", id=self.id, holding=self._busy(), branches=branches)
        if run := claim["run"]:
            self.threads[run["id"]] = thread = threading.Thread(target=self._carry_out, args=[run])
            thread.start()
        return claim

    def _wait(self, event: int) -> None:
        full = len(self.threads) >= self.settings.jobs
        if not self.one_ended.wait(POLL_SECONDS if full else 0.2) and not full:
            self.api.call("list_runners", after=event, wait=POLL_SECONDS)

    def _join(self) -> None:
        for thread in self.threads.copy().values():
            thread.join()

    def leave(self) -> None:
        self.leaving.set()
        self._join()
        with suppress(Problem):
            if self.id:
                self.api.call("sign_off", id=self.id)

    def _carry_out(self, run: Document) -> None:
        secret, agent = run.pop("token"), self.agents[run["agent"]]
        keys = [os.environ[agent.key_variable]] if agent.key_variable else []
        reporter = Reporter(
            self.unkeyed, run["id"], agent, Masker([self.api.token, secret, *keys, *secrets_of(os.environ)])
        )
        about = {name: run[name] for name in ("id", "cycle", "job", "agent")}
        title = f"{f'cycle {run_cycle}' if (run_cycle := run['cycle']) else 'inbox'}: {run['agent']} as {run['job']}"
        ending, note = "crashed", "the runner failed; see its output"
        try:
            self.tell("started", f"{title} started: {run['url']}", **about)
            ending, note = self._attend(run, Api(self.api.url, secret), reporter)
        finally:
            try:
                patiently(lambda: reporter.send(ending, note), self.leaving)
            except Problem as problem:
                complain(f"The end of run {run['id']} was not reported. {problem.message}")
            del self.threads[run["id"]]
            self.one_ended.set()
        note = one_line(reporter.clean(note), 400)
        self.tell("ended", f"{title}: {ENDINGS[ending].words}{note and f': {note}'}", **about, ending=ending, note=note)

    def _attend(self, run: Document, api: Api, reporter: Reporter) -> tuple[str, str]:
        try:
            folder = _run_folder(run["id"])
            job: Job = JOBS[run["job"]](run, api, self.api, reporter, self.repository, folder / "work")
            prompt = patiently(job.prepare, self.leaving)
            (prompt_file := folder / "prompt.md").write_text(prompt, encoding="utf-8")
        except OSError as error:
            return "unstarted", f"{error.filename}: {error.strerror}"
        except Problem as problem:
            return "interrupted" if problem.code in ("no_server", "unauthorized") else "unstarted", problem.message
        reporter.folder = str(job.directory)
        reporter.add("prompt", prompt)
        reporter.add("notice", f"Its prompt and all that it prints are kept in {folder}")
        place = Place(run["job"], folder / "bin/cyclegate", prompt_file, job.images, run["dollars_left"])
        others = [token_variable(role) for role in OWN_TOKEN]
        env = {name: value for name, value in os.environ.items() if name not in others and self.api.token not in value}
        env |= {"CYCLEGATE_URL": api.url, "CYCLEGATE_TOKEN": api.token, JOB: run["job"]}
        env |= {"CYCLEGATE_CYCLE": run["cycle"] or "", "PWD": str(job.directory)}
        env["PATH"] = os.pathsep.join([str(folder / "bin"), env.get("PATH", os.defpath)])
        process = AgentProcess(reporter, folder, self.leaving)
        ending, note = process.run(reporter.agent.command_line(place), job.directory, env, prompt_file)
        if ending == "budget" and note and not run["dollars_left"]:  # It was the user's own flag, and not our budget.
            return "overrun", note
        if ending != "delivered":
            return ending, note

        def deliver() -> str:
            reporter.send()
            stop = str(reporter.orders["stop"])
            return stop if stop not in ("", "budget") else job.deliver(reporter.clean(reporter.stream.answer))

        try:
            return patiently(deliver, self.leaving), ""
        except Problem as problem:
            return "overtaken" if problem.code in OVERTAKEN else "malformed", problem.message


def _run_folder(number: int) -> Path:
    """Private, outside every repository, and never removed by us."""
    state = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state", "cyclegate/runs")
    state.mkdir(parents=True, exist_ok=True)
    folder = Path(tempfile.mkdtemp(prefix=f"{int(number)}-", dir=state))
    for name in ("work", "bin"):
        (folder / name).mkdir()
    # The agent gets this one program, and not the Python that stands beside it.
    (launcher := folder / "bin/cyclegate").write_text(
        f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -P -m orchestration.client "$@"\n'
    )
    launcher.chmod(0o700)
    return folder
