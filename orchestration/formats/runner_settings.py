"""A runner's settings, and the command line of each agent. Nothing in them comes from the server."""

import json
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, get_args

from pydantic import BeforeValidator, Field

from orchestration.rules.errors import BadInput
from orchestration.rules.runner import Dollars, Job, Name, Offer, Usage
from orchestration.rules.strict import Strict
from orchestration.rules.words import some

PRESETS = ("claude", "codex")
JOBS: tuple[str, ...] = get_args(Job)
WITHOUT_TOOLS = ("visual_judge", "inbox")  # The runner brings them all that they need, and takes their answer.
PASSED_ON = ("CYCLEGATE_URL", "CYCLEGATE_TOKEN", "CYCLEGATE_JOB")
PERMISSION_TOOL = "mcp__cyclegate__permission_prompt"
# By name, since `cyclegate manage` runs any code, and with the server's own rights.
OWN_COMMANDS = {
    "cyclegate": "status wait brief issue rows diff log findings submit rerun ask exception escalate requests screens "
    "upload guide self-check check record design",
    "git": "add commit merge restore rm mv",
}


def _words(value: Any) -> Any:
    return shlex.split(value) if isinstance(value, str) else value


Words = Annotated[list[str], BeforeValidator(_words)]


class Prices(Strict):
    """In US dollars for a million tokens."""

    input: Dollars
    cached: Dollars | None = None
    output: Dollars

    def of(self, usage: Usage) -> float | None:
        if usage.input_tokens is None or usage.output_tokens is None:
            return None
        cached = (usage.cached_tokens or 0) * (self.input if self.cached is None else self.cached)
        return (usage.input_tokens * self.input + cached + usage.output_tokens * self.output) / 1e6


class Place(NamedTuple):
    """What one run's command line depends on."""

    job: str
    cyclegate: Path
    prompt_file: Path
    images: Sequence[Path] = ()
    dollars_left: float | None = None


class Agent(Strict):
    preset: Literal["", "claude", "codex", "chat"] = ""
    command: Words = []
    args: Words = []
    format: Literal["", "text", "claude", "codex"] = ""
    model: str = Field("", max_length=200)
    # For `chat`: the API's address, the variable that holds its key, and the model's other names.
    url: str = Field("", pattern="^$|^https?://")
    key_variable: str = ""
    aliases: list[str] = []
    prices: Prices | None = None
    silence_seconds: float = Field(900, gt=0)
    max_seconds: int = Field(7_200, ge=1, le=7 * 86_400)

    @property
    def stream(self) -> str:
        return self.format or self.preset or "text"

    def offer(self, name: str) -> Offer:
        return Offer(name=name, model=self.model, seconds=self.max_seconds)

    def command_line(self, place: Place) -> list[str]:
        """The prompt goes to standard input."""
        model = ["--model", self.model] if self.model else []
        if self.preset == "claude":
            return [*self.command, *_claude(place), *model, *self.args]
        if self.preset == "codex":
            return [*self.command, "exec", *_codex(place), *model, *self.args, "--json", "-"]
        if self.preset == "chat":
            asked = {"url": self.url, "key_variable": self.key_variable, "models": [self.model, *self.aliases]}
            return [*self.command, json.dumps(asked | {"images": list(map(str, place.images))})]
        return [word.replace("{prompt_file}", str(place.prompt_file)) for word in (*self.command, *self.args)]


def _claude(place: Place) -> list[str]:
    # Only our own server: one that the repository configures may hold another role's token.
    words = ["-p", "--output-format", "stream-json", "--verbose", "--strict-mcp-config"]
    if place.dollars_left:
        words += ["--max-budget-usd", f"{max(float(place.dollars_left), 0.01):.2f}"]
    if place.job in WITHOUT_TOOLS:
        return [*words, "--tools", "Read,Grep,Glob" if place.job == "inbox" else "Read", "--permission-mode", "dontAsk"]
    server = {"command": str(place.cyclegate), "args": ["mcp"], "env": {name: f"${{{name}}}" for name in PASSED_ON}}
    words += ["--mcp-config", json.dumps({"mcpServers": {"cyclegate": server}}), "--allowedTools", "mcp__cyclegate"]
    if place.job == "reviewer":
        return [*words, "--tools", "Read,Grep", "--permission-mode", "dontAsk"]
    allowed = [f"Bash({program} {name} *)" for program, names in OWN_COMMANDS.items() for name in names.split()]
    return [*words, *allowed, "--permission-mode", "acceptEdits", "--permission-prompt-tool", PERMISSION_TOOL]


def _codex(place: Place) -> list[str]:
    server = {
        "command": str(place.cyclegate),
        "args": ["mcp"],
        "env_vars": PASSED_ON,
        "enabled": place.job not in WITHOUT_TOOLS,
        "required": place.job not in WITHOUT_TOOLS,  # Otherwise the turn begins before the tools are there.
        "startup_timeout_sec": 30,
        "tool_timeout_sec": 120,
        "default_tools_approval_mode": "approve",
    }
    words = [f"--image={image}" for image in place.images]
    for key, value in server.items():
        words += ["--config", f"mcp_servers.cyclegate.{key}={json.dumps(value, ensure_ascii=False)}"]
    sandbox = "workspace-write" if place.job == "writer" else "read-only"
    return [*words, "--config", 'approval_policy="never"', "--sandbox", sandbox, "--skip-git-repo-check"]


class Settings(Strict):
    agents: dict[Name, Agent] = {}
    writer: Words = []
    reviewer: Words = []
    visual_judge: Words = []
    inbox: Words = []
    jobs: int = Field(2, ge=1, le=64)
    retry_seconds: int = Field(30, ge=0, le=86_400)

    def agent(self, name: str) -> Agent:
        """An agent that is named after a preset needs no table, and no `preset`."""
        agent = self.agents.get(name) or Agent()
        preset = agent.preset or (name if name in PRESETS else "")
        if preset == "chat":
            if not (agent.url and agent.model) or name in (*self.writer, *self.reviewer, *self.inbox):
                raise BadInput(f"The agent {name!r} can only be the visual judge, and needs a `url` and a `model`.")
            return agent.model_copy(update={"command": [sys.executable, "-P", "-m", "orchestration.client.chat"]})
        if not preset and not agent.command:
            known = some(sorted({*PRESETS, *(name for name, each in self.agents.items() if each.command)}), 20)
            raise BadInput(f"No command is set for the agent {name!r}. Give it one under [agents], or use: {known}.")
        return agent.model_copy(update={"preset": preset, "command": agent.command or [preset]})

    def team(self) -> dict[str, list[str]]:
        return {job: names for job in JOBS if (names := getattr(self, job))}
