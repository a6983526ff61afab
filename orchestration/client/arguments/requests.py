"""Reading the queue and its history. Nothing on the command line can decide."""

from typing import Any

from .base import command


def request_commands(group: Any) -> None:
    add = command(group, "requests", "requests.list_requests", "List or search what people were asked.").add_argument
    add("words", nargs="*", metavar="WORD", help="only those with these words, in the request or in its answer")
    add("--state", choices=("open", "decided", "withdrawn", "all"), help="default: open, or all when searching")
    add("--kind", help="only this kind, such as question or accept")
    add("--cycle", metavar="ID", help="only those of this cycle")
    add("--offset", type=int, metavar="N", help="leave out the first N")
