"""Plugging an agent's client in."""

from typing import Any

from ..connections import OWN_TOKEN
from .base import command


def agent_commands(group: Any) -> None:
    command(group, "mcp", "mcp.serve", "Serve the MCP tools on standard input and output.").add_argument(
        "--as", dest="role", choices=OWN_TOKEN, default="", help="use that role's own token"
    )
