"""Printing, reading files, and exit codes."""

import json
import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TextIO

from orchestration.formats.text import visible
from orchestration.rules.errors import BadInput

from .session import CURRENT

PASSED, FAILED, CANNOT_JUDGE, WAITING = 0, 1, 2, 3
EXIT_CODES = {"accepted": PASSED, "blocked": FAILED, "waiting": WAITING}


class Inline(str):
    """A file's text, given where a command expects the file's name."""

    def __format__(self, spec: str) -> str:
        return "The text"  # in a message that would name the file


def write(text: str, stream: TextIO | None = None) -> None:
    if session := CURRENT.get():
        session.printed.append(text)
    else:
        print(text, end="", file=stream, flush=True)


def say(args: Namespace, data: Any, text: str) -> None:
    write(f"{json.dumps(data) if args.json else visible(text)}\n")


def complain(text: str) -> None:
    write(f"{visible(text)}\n", sys.stderr)


def listed(lines: list[str], total: int, narrow: str = "") -> str:
    """One page of a list, with a word on the rest."""
    rest = f"... and {total - len(lines):,} more. {narrow}".rstrip()
    return "\n".join([*lines, rest] if total > len(lines) else lines)


@contextmanager
def reading(name: object = "") -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise BadInput(f"Cannot read {name or error.filename}: {error.strerror}. Check the path.") from None


@contextmanager
def writing(name: object = "", advice: str = "") -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise BadInput(f"Cannot write {name or error.filename}: {error.strerror}. {advice}".rstrip()) from None


def read_text(name: str) -> str:
    if isinstance(name, Inline):
        return name.removeprefix("\ufeff")
    if (session := CURRENT.get()) and session.remote:  # The file would be the server's.
        raise BadInput("A tool takes a file's text, and not its name.")
    try:
        with reading(name), open(0 if name == "-" else name, encoding="utf-8-sig") as file:
            return file.read()
    except UnicodeDecodeError:
        raise BadInput(f"{name} is not UTF-8 text. Save it as UTF-8.") from None
