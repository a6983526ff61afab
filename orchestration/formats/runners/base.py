"""What the readers of all runners have in common."""

import re
from collections import Counter

from orchestration.rules.tally import Tally

NUMBER = r"\d{1,12}"
NUMBERED = re.compile(rf"({NUMBER}) ([a-z]+)")


def lines(*patterns: str) -> re.Pattern[str]:
    """Matches a whole line. The leading line feed lets the search jump from line to line."""
    return re.compile(rf"\n(?:{'|'.join(patterns)}) {{0,200}}(?=\n)")


def numbers(text: str) -> Counter[str]:
    """The figures in `2 passed, 1 failed`."""
    found: Counter[str] = Counter()
    for number, word in NUMBERED.findall(text):
        found[word] += int(number)
    return found


class Runner:
    name: str
    hints: tuple[str, ...]  # Output with none of these is not worth a search.
    pattern: re.Pattern[str]

    def __init__(self) -> None:
        self.tally = Tally()
        self.summaries = 0
        self.open = False  # It began and has not given its summary.
        self.cut_short = False  # It ended without one.
        self.uncounted = False  # It may have run tests that are not in the tally.
        self.recovered = False  # A clean summary came after one with failures.

    @property
    def seen(self) -> bool:
        return bool(self.summaries or self.open or self.cut_short or self.uncounted)

    def read(self, text: str) -> None:
        """`text` is whole lines, with a line feed at both ends."""
        if any(hint in text for hint in self.hints):
            for found in self.pattern.finditer(text):
                self.line(found)

    def line(self, found: re.Match[str]) -> None:
        raise NotImplementedError

    def close(self) -> None:
        self.cut_short |= self.open

    def summary(self, passed: int = 0, failed: int = 0, skipped: int = 0) -> None:
        self.recovered = bool(self.tally.failed and not failed)
        self.tally += Tally(passed + failed, failed, skipped)
        self.summaries += 1
        self.open = False
