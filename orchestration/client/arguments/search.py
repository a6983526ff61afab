"""Searching."""

from typing import Any

from .base import command


def search_commands(group: Any) -> None:
    add = command(group, "search", "search.search", "Search cycles, requests and messages.").add_argument
    add("words", nargs="+", metavar="WORD", help="words that must all be there, with or without accents; or an id")
    add("--kind", choices=("cycles", "requests", "messages"), help="only these")
    add("--offset", type=int, metavar="N", help="leave out the first N of each kind")
