"""How two versions of a file line up, as git's patch says.

Every line of either version is one row, in the order of a unified diff with endless context. A row's index therefore
stays the same however much is shown, and a stretch of rows can be asked for by two numbers.
"""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

HUNK = re.compile(rb"^@@ -(\d+)(?:,(\d+))? \+\d+(?:,\d+)? @@ ?(.*)\n", re.MULTILINE)
CONTEXT = 3
KINDS = {b"+": "add", b"-": "del", b" ": "same"}


class Row(NamedTuple):
    kind: str  # add, del or same
    old: int  # 0 on the side that lacks the line
    new: int


class Stretch(NamedTuple):
    """Rows of one kind. `old` and `new` are the numbers that each side has reached."""

    kind: str
    start: int
    old: int
    new: int
    length: int

    @property
    def end(self) -> int:
        return self.start + self.length


def split_lines(text: str) -> list[str]:
    """Lines end at a line feed only, as they do for git. `splitlines` would also cut at a form feed or U+2028."""
    return text.removesuffix("\n").split("\n") if text else []


class Alignment:
    def __init__(self, patch: bytes, old_lines: int, new_lines: int):
        """Where one side is empty, no patch is needed."""
        self.stretches: list[Stretch] = []
        self.headings: dict[int, str] = {}  # by a hunk's first row: the function that git found above it
        self.length, self._old, self._new = 0, 1, 1
        if not old_lines or not new_lines:
            self._append("del", old_lines)
            self._append("add", new_lines)
            return
        pieces = HUNK.split(patch)[1:]
        for first, heading, body in zip(pieces[::4], pieces[2::4], pieces[3::4], strict=True):
            self._append("same", int(first) - self._old)
            self.headings[self.length] = heading.decode(errors="backslashreplace")
            for sign, lines in groupby(line[:1] for line in body.split(b"\n")):
                if sign in KINDS:
                    self._append(KINDS[sign], sum(1 for _ in lines))
        self._append("same", old_lines + 1 - self._old)

    def _append(self, kind: str, length: int) -> None:
        if length > 0:
            self.stretches.append(Stretch(kind, self.length, self._old, self._new, length))
            self.length += length
            self._old += length * (kind != "add")
            self._new += length * (kind != "del")

    def _within(self, rows: range) -> Iterator[Stretch]:
        first = max(bisect_right(self.stretches, rows.start, key=lambda stretch: stretch.start) - 1, 0)
        for place in range(first, len(self.stretches)):
            kind, start, old, new, length = self.stretches[place]
            if start >= rows.stop:
                return
            skipped = max(rows.start - start, 0)
            if (left := min(length, rows.stop - start) - skipped) > 0:
                yield Stretch(
                    kind, start + skipped, old + skipped * (kind != "add"), new + skipped * (kind != "del"), left
                )

    def rows(self, wanted: range) -> Iterator[Row]:
        for kind, _, old, new, length in self._within(wanted):
            for step in range(length):
                yield Row(kind, 0 if kind == "add" else old + step, 0 if kind == "del" else new + step)

    def changed(self, rows: range) -> int:
        return sum(stretch.length for stretch in self._within(rows) if stretch.kind != "same")

    def numbers(self, rows: range) -> tuple[range, range]:
        """The old and the new lines among these rows."""
        found = list(self._within(rows))
        old, new = (sum(stretch.length for stretch in found if stretch.kind != kind) for kind in ("add", "del"))
        return range(found[0].old, found[0].old + old), range(found[0].new, found[0].new + new)

    def hunks(self, rows: range) -> Iterator[range]:
        """The changes among these rows, with their context."""
        changes = (stretch for stretch in self._within(rows) if stretch.kind != "same")
        return _joined(clipped(range(change.start - CONTEXT, change.end + CONTEXT), rows) for change in changes)

    def around(self, side: str, first: int, last: int) -> range:
        """The rows that hold these lines of the old or the new side, with their context."""
        return range(self._index(side, first) - CONTEXT, self._index(side, last) + CONTEXT + 1)

    def _index(self, side: str, number: int) -> int:
        for stretch in self.stretches:
            reached, absent = (stretch.old, "add") if side == "old" else (stretch.new, "del")
            if stretch.kind != absent and number < reached + stretch.length:
                return stretch.start + number - reached
        return self.length


def clipped(rows: range, bounds: range) -> range:
    return range(max(rows.start, bounds.start), min(rows.stop, bounds.stop))


def _joined(windows: Iterable[range]) -> Iterator[range]:
    current = range(0)
    for window in windows:
        if current and window.start > current.stop:
            yield current
            current = window
        else:
            current = range(current.start, window.stop) if current else window
    if current:
        yield current
