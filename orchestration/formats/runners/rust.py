"""`cargo test` and nextest."""

import re

from .base import NUMBER, Runner, lines, numbers


class Cargo(Runner):
    name = "cargo test"
    hints = ("unning ", "test result: ", "Doc-tests ", " run: ")
    pattern = lines(
        r"(?P<target> {1,8}(?:Running [^\n]{1,1000}[/\\]deps[/\\]|Doc-tests )[^\n]*+)",
        rf"(?P<start>running {NUMBER} tests?)",
        rf"test result: (?:ok|FAILED)\. (?P<figures>{NUMBER} passed; {NUMBER} failed;[^\n]{{0,200}})",
        rf" {{1,8}}Summary \[[ \d.]{{1,20}}s\] (?P<run>{NUMBER})(?:/{NUMBER})? tests? run: (?P<nextest>[^\n]{{1,300}})",
    )

    def __init__(self) -> None:
        super().__init__()
        self._silent = False

    def line(self, found: re.Match[str]) -> None:
        if found["target"]:
            self.close()
            self._silent = True
        elif found["start"]:
            self.open, self._silent = True, False
        elif found["figures"]:
            n = numbers(found["figures"])
            self.summary(n["passed"] + n["measured"], n["failed"], n["ignored"])
        else:
            n = numbers(found["nextest"])
            self.summary(n["passed"], max(int(found["run"]) - n["passed"], 0), n["skipped"])

    def close(self) -> None:
        super().close()
        self.uncounted |= self._silent  # A target with `harness = false` reports in a way of its own.
