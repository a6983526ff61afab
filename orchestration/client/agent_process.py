"""One agent's program at work: watching what it prints, telling the server, and saying how it ended."""

import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path
from typing import IO, Any

from orchestration.formats.masking import Masker
from orchestration.formats.runner_settings import Agent
from orchestration.formats.streams import FORMATS, Line
from orchestration.formats.text import storable
from orchestration.rules.errors import Problem
from orchestration.rules.limits import limit, setting_name
from orchestration.rules.runner import LONGEST_LINE, MOST_LINES
from orchestration.rules.words import duration

from .api import Api
from .transport import Unreachable

KEEPER = str(Path(__file__).with_name("keeper.py"))
TICK = 0.05
REPORT_SECONDS = 1
LINGER_SECONDS = 30  # for a program that has printed its last line, and does not exit
PATIENCE_SECONDS = 600  # with a server that does not answer


class Unkeyed(Api):
    """For claims and reports. They are safe to repeat as they are, and too many to keep each one's answer."""

    def _key(self, call: bytes) -> AbstractContextManager[str]:
        return nullcontext("")


def patiently(call: Callable[[], Any], leaving: threading.Event) -> Any:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while True:
        try:
            return call()
        except Unreachable:
            if time.monotonic() > deadline or leaving.wait(1):
                raise


class Reporter:
    """Keeps each line until the server has it, so that a server that restarts misses nothing."""

    def __init__(self, api: Api, run: int, agent: Agent, mask: Masker):
        self.api, self.run, self.agent, self.mask = api, run, agent, mask
        self.stream = FORMATS[agent.stream]()
        self.folder = ""
        self.orders = {"stop": "", "asking": False, "delivered": False}
        self._first, self._lines = 1, list[Line]()

    def clean(self, text: str) -> str:
        return self.mask(storable(text))

    def clipped(self, text: str) -> str:
        """Masked first, so that a cut cannot leave half of a secret."""
        text, half = self.clean(text), LONGEST_LINE // 2 - 50
        left_out = f"\n[{len(text) - 2 * half:,} characters left out]\n"
        return text if len(text) <= LONGEST_LINE else text[:half] + left_out + text[-half:]

    def add(self, kind: str, text: str) -> None:
        self._lines.append(Line(kind, self.clipped(text)))
        if len(self._lines) >= 2 * (kept := limit("activity")):  # The server would drop them too.
            self._first += len(self._lines) - kept
            del self._lines[:-kept]

    def send(self, ending: str = "", note: str = "") -> None:
        usage = self.stream.usage.model_copy(update={"model": self.clean(self.stream.usage.model)})
        if usage.cost is None and self.agent.prices:
            usage.cost = self.agent.prices.of(usage)
        while True:
            lines, last = self._lines[:MOST_LINES], len(self._lines) <= MOST_LINES
            said: dict[str, Any] = {"ending": ending, "note": self.clipped(note)} if last else {}
            about: dict[str, Any] = {
                "first": self._first,
                "lines": lines,
                "usage": usage.model_dump(),
                "folder": self.clean(self.folder),
            }
            self.orders = self.api.call("report_run", id=self.run, **about, **said)
            self._first += len(lines)
            del self._lines[: len(lines)]
            if last:
                return


class Tail:
    """The lines of a file that is still being written."""

    def __init__(self, file: IO[bytes]):
        self.file, self.number = file, 0
        self._held = bytearray()
        self._skipping = False

    @property
    def size(self) -> int:
        return os.fstat(self.file.fileno()).st_size

    def lines(self, *, final: bool) -> Iterator[str | None]:
        """None stands for a line that is too long. Unless final, it stops in time for the caller to look around."""
        longest, deadline = limit("agent_line"), time.monotonic() + REPORT_SECONDS
        while (final or time.monotonic() < deadline) and (piece := self.file.readline(longest + 1)):
            if not self._skipping:
                self._held += piece
                if len(self._held) > longest or piece.endswith(b"\n"):
                    self._skipping = len(self._held) > longest
                    yield self._take()
            self._skipping &= not piece.endswith(b"\n")
        if final and self._held:
            yield self._take()

    def _take(self) -> str | None:
        self.number += 1
        text = None if self._skipping else self._held.decode("utf-8-sig", "replace").rstrip("\r\n")
        self._held.clear()
        return text


class AgentProcess:
    """The program writes to files, which stay whole on this machine whatever becomes of the server or the runner."""

    def __init__(self, reporter: Reporter, folder: Path, leaving: threading.Event):
        self.reporter, self.folder, self.leaving = reporter, folder, leaving
        self.stream, self.agent = reporter.stream, reporter.agent
        self._complaint = ""

    def run(self, command: list[str], directory: Path, env: Mapping[str, str], prompt: Path) -> tuple[str, str]:
        """The ending, and a note on it."""
        out, err = self.folder / "stdout", self.folder / "stderr"
        theirs, lifeline = os.pipe()
        try:
            with prompt.open("rb") as stdin, out.open("wb") as stdout, err.open("wb") as stderr:
                streams: dict[str, Any] = {"stdin": stdin, "stdout": stdout, "stderr": stderr, "pass_fds": [theirs]}
                keeping = [sys.executable, "-P", KEEPER, str(theirs), *command]
                keeper = subprocess.Popen(keeping, cwd=directory, env=env, start_new_session=True, **streams)
            with out.open("rb") as printed, err.open("rb") as complained:
                self.out, self.err = Tail(printed), Tail(complained)
                try:
                    early = self._watch(keeper)
                finally:
                    os.write(lifeline, b"\n")
                    keeper.wait()
                if self.out.size + self.err.size <= limit("agent_output"):
                    self._read(final=True)
        finally:
            os.close(theirs)
            os.close(lifeline)
        return early or self._ending(keeper.returncode)

    def _watch(self, keeper: subprocess.Popen[bytes]) -> tuple[str, str] | None:
        began = stirred = time.monotonic()
        size, reported = 0, 0.0
        while keeper.poll() is None:
            self._read(final=False)
            now = time.monotonic()
            if now - reported >= REPORT_SECONDS:
                reported = now
                try:
                    with suppress(Unreachable):
                        self.reporter.send()
                except Problem as problem:
                    return "interrupted", problem.message
            orders, answered = self.reporter.orders, self.stream.ending == "delivered"
            if orders["asking"] or size != self.out.size + self.err.size:  # Waiting for a person is not silence.
                size, stirred = self.out.size + self.err.size, now
            if orders["stop"] and not (answered and orders["stop"] == "budget"):
                return str(orders["stop"]), ""
            if answered and now - stirred > min(LINGER_SECONDS, self.agent.silence_seconds):
                return "delivered", ""
            if now - stirred > self.agent.silence_seconds:
                return "silent", f"it printed nothing for {duration(self.agent.silence_seconds)}"
            if now - began > self.agent.max_seconds:
                return "overrun", f"it was still running after {duration(self.agent.max_seconds)}"
            if size > limit("agent_output"):
                return "overrun", f"it printed more than {setting_name('agent_output')} allows"
            if self.leaving.wait(TICK):
                return "interrupted", ""
        return None

    def _read(self, *, final: bool) -> None:
        for tail in (self.out, self.err):
            for text in tail.lines(final=final):
                if text is None:
                    why = f"it is longer than {setting_name('agent_line')} allows. It is in {tail.file.name}"
                    self.reporter.add("malformed", f"Line {tail.number} was not read, because {why}.")
                elif tail is self.out:
                    for line in self.stream.read(tail.number, text):
                        self.reporter.add(*line)
                elif text.strip():
                    self._complaint = text
                    self.reporter.add("notice", text)

    def _ending(self, code: int) -> tuple[str, str]:
        stream = self.stream
        if stream.ending and (stream.ending != "delivered" or not code):
            return stream.ending, stream.note
        if code:
            said = stream.note or self._complaint
            return "provider" if stream.note else "crashed", f"it exited {code}" + (f": {said}" if said else "")
        if stream.has_last_line:
            return "malformed", f"its output ended without the last line of the {self.agent.stream} format"
        return "delivered", ""
