"""Findings: how bad they are, and where their lines went."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

Severity = Literal["P0", "P1", "P2", "P3"]
SEVERITIES = ("P0", "P1", "P2", "P3")
BLOCKING = ("P0", "P1")


class Hunk(NamedTuple):
    """As git counts without context: a side with no lines gives the line before the change."""

    old: int
    old_count: int
    new: int
    new_count: int


def follow(hunks: Iterable[Hunk], first: int, last: int) -> tuple[int, int, bool]:
    """Where a range of lines is after an edit, and whether the edit touched it."""
    start, end, touched = first, last, False
    for hunk in hunks:
        old, new = hunk.old + (not hunk.old_count), hunk.new + (not hunk.new_count)
        after_old, after_new = old + hunk.old_count, new + hunk.new_count
        if old > last:
            break
        if after_old <= first:
            start = first + after_new - after_old
        else:
            start, touched = new if old <= first else start, True
        end = last + after_new - after_old if after_old <= last else after_new - 1
    return start, max(start, end), touched


def location(path: str, first: int, last: int) -> str:
    return f"{path}:{first}" + (f"-{last}" if last > first else "")
