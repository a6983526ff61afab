"""The files that plug Cyclegate into Claude Code and Codex. Each can be merged into what is there, and taken out.

None holds a token or an address: the programs that they name find both outside the repository.
"""

import copy
import json
import re
import shlex
from collections.abc import Callable, MutableMapping
from typing import Any, NamedTuple

import tomlkit

from orchestration.rules.errors import BadInput

from .hook_events import EDITORS, HOOK_SECONDS, PATCHER

NAME = "cyclegate"
MARK = "Written by `cyclegate init`. Remove this line to keep your own edits."
BEGIN, END = "<!-- cyclegate init: begin -->", "<!-- cyclegate init: end -->"
BLOCK = re.compile(f"{BEGIN}(?:(?!{BEGIN}).)*?{END}\n?", re.DOTALL)
OUR_HOOK = re.compile(r"(?:cyclegate|/\S*/cyclegate|'/[^']*/cyclegate') hook")
THEIR_WAY = re.compile(r"\bcyclegate['\"]? hook\b")  # through a launcher, or with variables
Table = MutableMapping[str, Any]


class Judge(NamedTuple):
    """An agent that finds and never fixes, under a token of its own."""

    role: str
    description: str
    guide: str
    tools: tuple[str, ...]  # those of Claude Code's own that it keeps. With none, it is to see no source.

    @property
    def name(self) -> str:
        return f"{NAME}-{self.role.replace('_', '-')}"


class File(NamedTuple):
    path: str
    purpose: str
    change: Callable[[str, bool], str]  # from the text and whether our part is wanted. Empty means no file.
    prose: bool = False

    def applied(self, text: str, wanted: bool) -> str:
        """In the line ends that it has, and with its byte order mark."""
        plain = text.removeprefix("\ufeff").replace("\r\n", "\n")
        try:
            new = self.change(plain, wanted)
        except (ValueError, TypeError, AttributeError, RecursionError) as error:
            cause = error if isinstance(error, ValueError) else "a setting is not of its documented type"
            raise BadInput(f"Cannot read {self.path} ({cause}). Mend it, and try again. Nothing was written.") from None
        if new == plain:
            return text
        return new and "\ufeff" * text.startswith("\ufeff") + (new.replace("\n", "\r\n") if "\r\n" in text else new)


def claude_files(program: str, guide: str, judges: list[Judge]) -> list[File]:
    def servers(data: Table, wanted: bool) -> None:
        _server(data, "mcpServers", {"command": program, "args": ["mcp"]}, wanted)

    def settings(data: Table, wanted: bool) -> None:
        _hooks(data, program, "|".join(EDITORS), wanted)
        _members(data, "enabledMcpjsonServers", [NAME], wanted)
        names = [f"mcp__{name}" for name in (NAME, *(judge.name for judge in judges))]
        _members(data.setdefault("permissions", {}), "allow", names, wanted)
        _drop_if_empty(data, "permissions")

    def agent(judge: Judge) -> str:
        server = {judge.name: {"type": "stdio", "command": program, "args": ["mcp", "--as", judge.role]}}
        head = f"name: {judge.name}\ndescription: {judge.description}\n"
        head += f"tools: {', '.join([*judge.tools, f'mcp__{judge.name}'])}\nmcpServers:\n  - {json.dumps(server)}\n"
        return f"---\n# {MARK}\n{head}---\n{judge.guide}"

    return [
        File(".mcp.json", "the MCP server", _json(servers)),
        File(".claude/settings.json", "the hooks, and leave to use the tools", _json(settings)),
        File(f".claude/rules/{NAME}.md", "the guide", _whole(f"<!-- {MARK} -->\n{guide}"), prose=True),
        *(File(f".claude/agents/{each.name}.md", _about(each), _whole(agent(each)), prose=True) for each in judges),
    ]


def codex_files(program: str, guide: str, judges: list[Judge]) -> list[File]:
    def server(role: str = "") -> dict[str, Any]:
        return {
            "command": program,
            "args": ["mcp", "--as", role] if role else ["mcp"],
            "env_vars": ["CYCLEGATE_URL", f"CYCLEGATE_{role.upper()}_TOKEN".replace("__", "_"), "XDG_CONFIG_HOME"],
            "startup_timeout_sec": 30,
            "tool_timeout_sec": 120,
            "default_tools_approval_mode": "approve",
        }

    def config(text: str, wanted: bool) -> str:
        data = tomlkit.parse(text)
        _server(data, "mcp_servers", server(), wanted)
        return text if data.unwrap() == tomlkit.parse(text).unwrap() else _ended(tomlkit.dumps(data))

    def script(judge: Judge) -> str:
        # Codex's subagents keep the writer's MCP server and sandbox, so a judge needs a session of its own.
        settings = {f"mcp_servers.{NAME}.{key}": value for key, value in server(judge.role).items()}
        settings |= {f"mcp_servers.{NAME}.required": True, "features.hooks": False}
        settings |= {} if judge.tools else {"features.shell_tool": False}
        options = (
            f"--config {shlex.quote(f'{key}={json.dumps(value, ensure_ascii=False)}')}"
            for key, value in settings.items()
        )
        command = " \\\n  ".join(
            ["exec codex exec --sandbox read-only", *options, '"Judge cycle ${1:?give the id of a cycle}."']
        )
        return f"#!/bin/sh\n# {MARK}\n# {judge.description}\n{command} <<'GUIDE'\n{judge.guide}GUIDE\n"

    def instructions(text: str, wanted: bool) -> str:
        block = f"{BEGIN}\n#{guide}{END}\n" if wanted else ""
        if found := BLOCK.search(text):
            before, after = text[: found.start()], text[found.end() :]
            return before + block + after if wanted or after else _ended(before)
        return f"{_ended(text)}\n{block}".lstrip("\n") if wanted else text

    return [
        File(".codex/config.toml", "the MCP server", config),
        File(".codex/hooks.json", "the hooks", _json(lambda data, wanted: _hooks(data, program, PATCHER, wanted))),
        File("AGENTS.md", "the guide", instructions, prose=True),
        *(File(f".codex/{each.name}.sh", _about(each), _whole(script(each)), prose=True) for each in judges),
    ]


def _about(judge: Judge) -> str:
    return f"a read-only {judge.role.replace('_', ' ')}"


def _ended(text: str) -> str:
    return text.rstrip("\n") + "\n" if text.strip() else ""


def _whole(ours: str) -> Callable[[str, bool], str]:
    return lambda text, wanted: text if text and MARK not in text else ours * wanted


def _json(change: Callable[[Table, bool], None]) -> Callable[[str, bool], str]:
    def changed(text: str, wanted: bool) -> str:
        if not wanted and NAME not in text:
            return text
        old = json.loads(text) if text.strip() else {}
        change(new := copy.deepcopy(old), wanted)
        if new == old:
            return text
        indent = found[0] if (found := re.search(r"(?m)^[ \t]+", text)) else "  "
        return json.dumps(new, indent=indent, ensure_ascii=False) + "\n" if new else ""

    return changed


def is_their_own(server: Table) -> bool:
    return "url" in server or server.get("command", NAME).rpartition("/")[2] != NAME


def _server(data: Table, key: str, ours: dict[str, Any], wanted: bool) -> None:
    """What the user has tuned stays, and so does a server of our name that they start or reach their own way."""
    servers = data.get(key, {})
    if is_their_own(servers.get(NAME, {})):
        return
    if not wanted:
        if servers.pop(NAME, None) is not None:
            _drop_if_empty(data, key)
    elif key not in data:
        data[key] = {NAME: ours}
    elif NAME not in servers:
        servers[NAME] = ours
    else:
        servers[NAME].update({k: value for k, value in ours.items() if k == "command" or k not in servers[NAME]})


def _hooks(data: Table, program: str, editors: str, wanted: bool) -> None:
    command = f"{shlex.quote(program)} hook"
    events = data.setdefault("hooks", {})
    for event, matcher in (("PreToolUse", {"matcher": editors}), ("Stop", {})):
        groups, found = events.setdefault(event, []), False
        for group in list(groups):
            found |= any(THEIR_WAY.search(each.get("command", "")) for each in group.get("hooks", []))
            for hook in [each for each in group.get("hooks", []) if OUR_HOOK.fullmatch(each.get("command", ""))]:
                hook["command"] = command
                if not wanted:
                    group["hooks"].remove(hook)
                    if not group["hooks"]:
                        groups.remove(group)
        if wanted and not found:
            groups.append(matcher | {"hooks": [{"type": "command", "command": command, "timeout": HOOK_SECONDS}]})
        _drop_if_empty(events, event)
    _drop_if_empty(data, "hooks")


def _members(data: Table, key: str, ours: list[str], wanted: bool) -> None:
    present = data.get(key, [])
    others = [each for each in present if each not in ours]
    data[key] = present + [each for each in ours if each not in present] if wanted else others
    _drop_if_empty(data, key)


def _drop_if_empty(data: Table, key: str) -> None:
    if not data[key]:
        del data[key]
