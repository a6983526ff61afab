"""What every family of subcommands is built from."""

import argparse
import re
from typing import Any, NoReturn

from orchestration.rules.errors import BadInput


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        if typo := re.search(r"invalid choice: '(.*)' \(choose from (.*)\)", message):
            from difflib import get_close_matches

            if near := get_close_matches(typo[1], typo[2].replace("'", "").split(", "), 1, 0.75):
                raise BadInput(f"There is no {typo[1]!r} here. Did you mean {near[0]}?")
        raise BadInput(f"{message}. See `{self.prog} --help`.")


def seconds(text: str) -> float:
    if not 0 <= (value := float(text)) < float("inf"):
        raise ValueError(text)
    return value


def numbers(text: str) -> list[int]:
    return [int(number) for number in text.replace(",", " ").split()]


def everywhere(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-C", dest="directory", metavar="DIR", default=argparse.SUPPRESS, help="run as if started in DIR"
    )
    parser.add_argument("--json", action="store_true", default=argparse.SUPPRESS, help="print JSON")


def family(group: Any, name: str, summary: str) -> Any:
    """A command that only holds further ones."""
    everywhere(parser := group.add_parser(name, help=summary, description=summary))
    return parser.add_subparsers(required=True, metavar="COMMAND")


def command(group: Any, name: str, handler: str, summary: str, *, cycle: bool = False, waits: bool = False) -> Parser:
    parser: Parser = group.add_parser(name, help=summary, description=summary, allow_abbrev=False)
    parser.set_defaults(handler=handler, prog=parser.prog)
    everywhere(parser)
    if cycle:
        parser.add_argument("id", nargs="?", metavar="ID", help="the cycle (default: the one on this branch)")
    if waits:
        parser.add_argument(
            "--timeout", type=seconds, metavar="SECONDS", help="stop waiting after this long, with exit code 3"
        )
    return parser
