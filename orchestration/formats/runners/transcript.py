"""A command's output, cut into plain lines and shown to the reader of every known runner."""

import re

from orchestration.formats.ansi import ESCAPE

from . import commands
from .go import Go
from .node import Ava, Jest, Mocha, Node, Vitest
from .python import Pytest, Unittest
from .rust import Cargo

LONGEST_LINE = 8192
# How make, npm, tox and `set -x` show the command that they are about to run.
ECHO = re.compile(
    r"\n(?:[\w.-]{1,60}: commands\[\d{1,4}\]> |> |\+{1,9} |(?=[\w./-]{0,300}python))"
    r"([\w./-]{0,300}(?:python[\d.]{0,9} (?:-m (?:pytest|unittest)|(?:\./)?manage\.py test)|pytest)(?: [^\n]{0,2000})?)"
    r"(?=\n)"
)


class Transcript:
    def __init__(self) -> None:
        self.pytest, self.unittest = Pytest(), Unittest()
        self.runners = [self.pytest, self.unittest, Go(), Cargo(), Node(), Jest(), Vitest(), Mocha(), Ava()]
        self.echoed: set[str] = set()
        self._rest = b""

    def write(self, data: bytes) -> None:
        whole, _, rest = (self._rest + data).replace(b"\r", b"\n").rpartition(b"\n")
        # Of an endless line only the end is kept, behind a byte that stops it from passing for a whole line.
        self._rest = rest if len(rest) <= LONGEST_LINE else b"\0" + rest[-LONGEST_LINE:]
        if not whole:
            return
        text = f"\n{ESCAPE.sub('', whole.decode(errors='replace'))}\n"
        for runner in self.runners:
            runner.read(text)
        if "test" in text:
            for command in ECHO.findall(text):
                self.echoed |= set(commands.certain(command))

    def close(self) -> None:
        self.write(b"\n")
        for runner in self.runners:
            runner.close()
