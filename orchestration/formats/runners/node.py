"""`node --test`, Jest, Vitest, Mocha and AVA."""

import re

from orchestration.rules.tally import Tally

from .base import NUMBER, Runner, lines, numbers


class Node(Runner):
    name = "node --test"
    hints = ("\n# ", "\nℹ ")
    pattern = lines(
        rf"[#ℹ] (?P<word>tests|pass|fail|cancelled|skipped|todo) {{1,3}}(?P<number>{NUMBER})",
        r"[#ℹ] duration_ms [\d.]{1,30}",
    )

    def __init__(self) -> None:
        super().__init__()
        self._figures: dict[str, int] = {}

    def line(self, found: re.Match[str]) -> None:
        n = self._figures
        if found["word"]:
            n[found["word"]] = int(found["number"])
        elif len(n) == 6:
            self.summary(n["pass"], n["fail"] + n["cancelled"], n["skipped"] + n["todo"])
            n.clear()

    def close(self) -> None:
        self.uncounted |= "pass" in self._figures  # Other producers of TAP end in much the same way.


class Jest(Runner):
    name = "Jest"
    hints = ("\nTests: ", "No tests found", "process.exit called")
    pattern = lines(
        rf"Tests: {{1,20}}(?P<figures>(?:{NUMBER} [a-z]{{1,10}}, ){{0,6}}{NUMBER} total)",
        r"No tests found, exiting with code [01]",
        r'(?P<exit>  ●  process\.exit called with "(?:0|undefined)")',
    )

    def line(self, found: re.Match[str]) -> None:
        if found["exit"]:
            self.open = True
        else:
            n = numbers(found["figures"] or "")
            self.summary(n["passed"], n["failed"], n["skipped"] + n["todo"])


class Vitest(Runner):
    name = "Vitest"
    hints = ("  Tests  ", "No test files found")
    pattern = lines(
        rf" {{2,10}}Tests  (?P<figures>no tests|{NUMBER} [a-z |\d]{{1,200}} \({NUMBER}\))",
        r"No test files found, exiting with code [01]",
    )

    def line(self, found: re.Match[str]) -> None:
        n = numbers(found["figures"] or "")
        self.summary(n["passed"], n["failed"], n["skipped"] + n["todo"] + n["expected"])


class Mocha(Runner):
    name = "Mocha"
    hints = (" passing (", " pending", " failing")
    pattern = lines(
        rf"  (?P<passing>{NUMBER}) passing \({NUMBER}(?:ms|[smhd])\)",
        rf"  (?P<figure>{NUMBER} (?:pending|failing))",
    )

    def line(self, found: re.Match[str]) -> None:
        if found["passing"]:
            self.summary(int(found["passing"]))
        elif self.summaries:
            n = numbers(found["figure"])
            self.tally += Tally(n["failing"], n["failing"], n["pending"])


class Ava(Runner):
    name = "AVA"
    hints = ("  ─", " test", " known failure")
    pattern = lines(
        r"(?P<rule>  ─)",
        rf"  (?P<number>{NUMBER}) (?:tests? (?P<word>passed|failed|skipped|todo)|known failures?)",
    )

    def __init__(self) -> None:
        super().__init__()
        self._ruled = False

    def line(self, found: re.Match[str]) -> None:
        if found["rule"]:
            self._ruled = True
        elif self._ruled:  # Any script might print "2 tests passed"; AVA draws a rule first.
            n, word = int(found["number"]), found["word"]
            self.uncounted |= word == "failed"  # It then leaves out how many passed.
            self.summary(n * (word == "passed"), n * (word == "failed"), n * (word not in ("passed", "failed")))
