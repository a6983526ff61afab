"""Connecting a repository, and plugging an agent's client in."""

from typing import Any

from ..connections import OWN_TOKEN
from .base import command


def agent_commands(group: Any) -> None:
    setting_up = command(group, "init", "init.init", "Set up Claude Code and Codex in this repository.")
    add = setting_up.add_argument
    add("url", nargs="?", metavar="URL", help="default: the server that this repository is connected to")
    add("code", nargs="?", metavar="CODE", help="the one-time code from the project's page, or a token")
    add("--client", action="append", choices=("claude", "codex"), help="default: both")
    add("--dry-run", action="store_true", help="show every line that would change, and write nothing")
    add("-y", "--yes", action="store_true", help="do not ask at a terminal")
    add("--undo", action="store_true", help="take out what init put in")
    command(group, "doctor", "doctor.doctor", "Check every link between this repository's agents and the server.")
    add = command(group, "connect", "setup.connect", "Save a server and a token for this repository.").add_argument
    add("url", metavar="URL")
    add("token", metavar="TOKEN", nargs="?", help="default: read it from standard input")
    command(
        group, "install-hook", "gate.install_hook", "Make git ask the gate before a push to the target."
    ).add_argument("hook", choices=("pre-push", "pre-receive"))
    command(group, "hook", "hook.main", "Answer an agent's hook event, given on standard input.")
    command(group, "mcp", "mcp.serve", "Serve the MCP tools on standard input and output.").add_argument(
        "--as", dest="role", choices=OWN_TOKEN, default="", help="use that role's own token"
    )
