"""Running a server."""

from typing import Any

from .base import command


def server_commands(group: Any) -> None:
    add = command(group, "serve", "server.serve", "Start the dashboard, its workers and its scheduler.").add_argument
    add("--port", type=int, metavar="N", help="default: 8470")
    add("--host", metavar="ADDRESS", help="the address to listen on (default: 127.0.0.1)")
    add("--web-processes", type=int, metavar="N", help="default: 1")
    add("--only", metavar="PARTS", help="run only some of web, desk, checks and scheduler on this machine")
    for name, summary in (
        ("backup", "Write all of the server's data to one file. The server can keep running."),
        ("restore", "Load a backup into an empty server, on SQLite or PostgreSQL."),
    ):
        command(group, name, f"server.{name}", summary).add_argument("file", metavar="FILE")
    command(group, "manage", "server.manage", "Run a Django management command, such as createsuperuser.")
    command(group, "audit", "server.audit", "Check, on the server's machine, that the history is unaltered.")
