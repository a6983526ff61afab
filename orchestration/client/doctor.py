"""`cyclegate doctor`: try each link between an agent's client and the server, as the client would use it."""

import json
import os
import shlex
import shutil
import subprocess
import time
import tomllib
from argparse import Namespace
from collections.abc import Callable
from functools import partial
from pathlib import Path

import anyio
from mcp import Client, StdioServerParameters

from orchestration.formats.client_files import NAME, is_their_own
from orchestration.formats.hook_events import HOOK_SECONDS
from orchestration.formats.text import visible_line
from orchestration.git.repo import require_recent_git, split0
from orchestration.git.workspace import Workspace
from orchestration.rules.errors import Problem
from orchestration.rules.words import count, one_line, some

from .api import Api
from .branches import known_tip
from .connections import OWN_TOKEN
from .console import FAILED, PASSED, say
from .init import CLIENTS, files_of, present_text, program

INIT = "Run `cyclegate init`."


class Doubt(Problem):
    """Worth knowing, though the agent can work."""


class Doctor:
    def __init__(self) -> None:
        self.here = Workspace(".").required()
        self.top = self.here.location("--show-toplevel").resolve()
        self.rows: list[dict[str, str]] = []
        self.commands: dict[str, str] = {}  # what each client that is set up would start

    def check(self, key: str, probe: Callable[[], str]) -> bool:
        try:
            status, reason = "pass", probe()
        except Problem as problem:
            status, reason = "warn" if isinstance(problem, Doubt) else "fail", problem.message
        self.rows.append({"key": key, "status": status, "reason": reason})
        return status != "fail"

    def examine(self) -> None:
        self.check("git", self.git)
        if connected := self.check("token", self.token):
            self.check("workers", self.workers)
            self.check("project", self.project)
            for role in OWN_TOKEN:
                self.check(role, partial(self.judge, role))
        for client in CLIENTS:
            self.check(client, partial(self.client, client))
        for command in dict.fromkeys(self.commands.values()):
            if self.check("program", partial(self.found, command)) and connected:
                self.check("mcp", partial(self.tools, command))
                self.check("hook", partial(self.hook, command))
        self.check("files", self.files)

    def git(self) -> str:
        require_recent_git()
        return self.here.text("--version").removeprefix("git ")

    def token(self) -> str:
        api = Api.connected()
        caller = api.call("get_caller")
        return f"{caller['name']} is {', '.join(caller['roles'])} of {caller['project']} at {api.url}"

    def workers(self) -> str:
        if down := Api.connected().call("get_caller")["down"]:
            raise Problem(f"{' and '.join(down)}: silent, so nothing is checked. Restart `cyclegate serve`.")
        return "the worker and the scheduler are up"

    def project(self) -> str:
        project = Api.connected().project()
        target = project["target_branch"]
        if not known_tip(self.here, target):
            raise Problem(f"{project['slug']} lands on {target}, and there is no such branch here. Check the token.")
        if not project["conventions"]["checks"]:
            raise Doubt("It has no verification command, so every cycle needs a waiver. Add one to its conventions.")
        return f"{project['repository']}, landing on {target}"

    def judge(self, role: str) -> str:
        try:
            api = Api.of_this_folder(role)
        except Problem as problem:
            raise Doubt(problem.message) from None
        caller, writer = api.call("get_caller"), Api.connected().call("get_caller")
        if (caller["roles"], caller["project"]) != ([role], writer["project"]):
            raise Problem(f"Its token is {', '.join(caller['roles'])} of {caller['project']}. Connect again.")
        return "has a token of its own, with no other role"

    def client(self, client: str) -> str:
        config = files_of(client, NAME)[0].path
        text = present_text(self.top, config).removeprefix("\ufeff")
        servers = {}
        if NAME in text:
            files_of(client, NAME)[0].applied(text, True)  # It says why a file cannot be read.
            data = json.loads(text) if client == "claude" else tomllib.loads(text)
            servers = data.get("mcpServers" if client == "claude" else "mcp_servers", {})
        if NAME not in servers:
            raise Doubt(f"not set up. Run `cyclegate init --client {client}` if you use it.")
        ours = {} if is_their_own(servers[NAME]) else servers[NAME]
        command = self.commands[client] = str(ours.get("command", program()))
        texts = [(file, present_text(self.top, file.path)) for file in files_of(client, command)]
        if behind := [file.path for file, text in texts if file.applied(text, True) != text]:
            raise Problem(f"missing or out of date: {some(behind, 5)}. {INIT}")
        (self.claude_runs_hooks if client == "claude" else self.codex_trusts)()
        return f"{count(len(texts), 'file')} in place"

    def claude_runs_hooks(self) -> None:
        for name in (".claude/settings.json", ".claude/settings.local.json"):
            if '"disableAllHooks":true' in "".join(present_text(self.top, name).split()):
                raise Problem(f"{name} turns all hooks off. Remove disableAllHooks.")

    def codex_trusts(self) -> None:
        try:
            own = tomllib.loads(
                Path(os.environ.get("CODEX_HOME") or "~/.codex", "config.toml").expanduser().read_text()
            )
        except (OSError, ValueError):
            return  # Codex is not in use here.
        if own.get("projects", {}).get(str(self.here.main_folder()), {}).get("trust_level") != "trusted":
            raise Doubt("Codex does not trust this project yet. Start it here, say yes, and trust the hooks in /hooks.")

    def found(self, command: str) -> str:
        if not (path := shutil.which(command)):
            raise Problem(f"The clients would start {command}, which is not there. {INIT}")
        return path

    def tools(self, command: str) -> str:
        async def handshake() -> str:
            started = StdioServerParameters(command=command, args=["mcp"], env=dict(os.environ), cwd=self.top)
            with anyio.fail_after(60):
                async with Client(started) as client:
                    listed = (await client.list_tools()).tools
                    failed = "status" in [t.name for t in listed] and (await client.call_tool("status", {})).is_error
            return "" if failed else f"started, and offers {count(len(listed), 'tool')}"

        try:
            said = anyio.run(handshake)
        except Exception:  # The SDK wraps whatever went wrong in groups. The program has said it on standard error.
            said = ""
        if not said:
            raise Problem(f"`{shlex.quote(command)} mcp` did not answer `status`. Run it by hand to see why.")
        return said

    def hook(self, command: str) -> str:
        """It tries an edit of git's own files, which every cycle denies."""
        edit = {"tool_name": "Write", "tool_input": {"file_path": ".git/config"}}
        event = json.dumps({"hook_event_name": "PreToolUse", "cwd": str(self.top), **edit})
        started = time.monotonic()
        try:
            ran = subprocess.run([command, "hook"], input=event, capture_output=True, text=True, timeout=HOOK_SECONDS)
        except (OSError, subprocess.TimeoutExpired) as error:
            raise Problem(f"It did not run ({error}). {INIT}") from None
        if ran.returncode:
            raise Problem(f"It exited {ran.returncode}: {one_line(ran.stderr, 400)}")
        did = "denies a stray edit" if ran.stdout else "stands aside, as this branch has no cycle"
        return f"{did} ({(time.monotonic() - started) * 1000:.0f} ms)"

    def files(self) -> str:
        if not self.commands:
            raise Problem(f"No client is set up. {INIT}")
        top = Workspace(self.top)
        ours = [file.path for client in self.commands for file in files_of(client, NAME)]
        search = ("grep", "-lIzE", "--untracked", "(^|[^A-Za-z0-9_-])cg_[A-Za-z0-9_-]{40}($|[^A-Za-z0-9_-])")
        if leaks := split0(top.run(*search, ok=(0, 1)).stdout):
            where = some([os.fsdecode(name) for name in leaks])
            raise Problem(f"{where} holds what looks like a token. Take it out, and revoke it on the project's page.")
        if top.text("status", "--porcelain", "--", *ours):
            raise Doubt("What init wrote is not committed, so it would count as the next cycle's change. Commit it.")
        return "no token is in the repository, and nothing of init's waits to be committed"


def doctor(args: Namespace) -> int:
    examiner = Doctor()
    examiner.examine()
    rows = examiner.rows
    ok = all(row["status"] != "fail" for row in rows)
    lines = [
        f"  {row['status'].replace('fail', 'FAIL'):<5} {row['key']:<13} {visible_line(row['reason'])}" for row in rows
    ]
    lines.append("next: ask your agent for a change" if ok else "next: mend the first failure, and run this again")
    say(args, {"ok": ok, "checks": rows}, "\n".join(lines))
    return PASSED if ok else FAILED
