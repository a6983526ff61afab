"""One file's rows as HTML. Joined by hand, as a template loop takes forty times as long. All text is escaped here."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby, pairwise, zip_longest

from . import edits, syntax
from .patch import Alignment, Row, split_lines
from .text import HIDDEN, visible_html, visible_line

NEEDS_CARE = re.compile(f"[&<>]|{HIDDEN.pattern}")
STEP = 20  # lines that one press on a gap opens
GROUP = 40  # rows that the browser lays out together, and skips while they are off the screen
LONGEST_LINE = 10_000
MOST_CHARACTERS = 400_000


class Side:
    """One version of the file."""

    def __init__(self, letter: str, name: str, content: bytes):
        self.letter, self.name = letter, name
        self.lines = split_lines(content.decode(errors="backslashreplace"))
        self.unended = 0 if content.endswith(b"\n") else len(self.lines)  # the line without a line feed
        self.colours: dict[int, list[syntax.Span]] = {}
        self.edits: dict[int, list[edits.Edit]] = {}
        self.first_difference: dict[int, int] = {}  # in lines that are too long to show whole

    def colour(self, numbers: list[int]) -> None:
        self.colours = syntax.spans(self.name, self.lines, numbers)

    def number(self, number: int) -> str:
        return f'<a data-line="{self.letter}{number}">{number}</a>' if number else "<a></a>"

    def code(self, number: int) -> str:
        line = self.lines[number - 1]
        text = line.removesuffix("\r")
        if len(text) > LONGEST_LINE:
            html = _shortened(text, self.first_difference.get(number, 0))
        elif number in self.edits:
            html = _edited(
                text, self.colours.get(number, []), self.edits[number], "ins" if self.letter == "R" else "del"
            )
        else:
            html = _coloured(text, self.colours.get(number, []), 0, len(text))
        if len(text) < len(line):
            html += '<span class="aside" title="Carriage return">⟨CR⟩</span>'
        if number == self.unended:
            html += '<span class="aside unended">No newline at end of file</span>'
        return f"<code>{html}</code>"


def _coloured(text: str, spans: list[syntax.Span], start: int, end: int) -> str:
    escape = visible_html if NEEDS_CARE.search(text) else str
    pieces = []
    for first, last, css in spans:
        if last > start and first < end:
            first, last = max(first, start), min(last, end)
            pieces.append(f'{escape(text[start:first])}<span class="{css}">{escape(text[first:last])}</span>')
            start = last
    return "".join(pieces) + escape(text[start:end])


def _edited(text: str, spans: list[syntax.Span], changed: list[edits.Edit], tag: str) -> str:
    cuts = [0, *(min(cut, len(text)) for edit in changed for cut in edit), len(text)]
    pieces = (_coloured(text, spans, start, end) for start, end in pairwise(cuts))
    return "".join(f"<{tag}>{piece}</{tag}>" if index % 2 else piece for index, piece in enumerate(pieces))


def _shortened(text: str, difference: int) -> str:
    start = max(difference - 200, 0) if difference > LONGEST_LINE // 2 else 0
    end = start + LONGEST_LINE
    before, after = (
        f'<mark class="unseen">{left:,} characters not shown; the patch has them</mark>' if left > 0 else ""
        for left in (start, len(text) - end)
    )
    return before + visible_html(text[start:end]) + after


class Sheet:
    def __init__(self, old: Side, new: Side, alignment: Alignment, *, split: bool):
        self.old, self.new, self.alignment, self.split = old, new, alignment, split

    def adds_hidden_characters(self) -> bool:
        """Anywhere in the change, shown yet or not."""
        added = (s for s in self.alignment.stretches if s.kind == "add")
        texts = ("\n".join([*self.new.lines[s.new - 1 : s.new - 1 + s.length], ""]) for s in added)
        return any(HIDDEN.search(text.replace("\r\n", "\n")) for text in texts)

    def html(self, bounds: range, windows: Iterable[range], most_rows: int) -> str:
        """The windows, as far as one answer goes. Whatever else lies within the bounds becomes a gap that says so."""
        shown = list(self._affordable(windows, most_rows))
        rows = [row for _, some in shown for row in some]
        self.old.colour([row.old for row in rows if row.kind == "del" or (self.split and row.old)])
        self.new.colour([row.new for row in rows if row.new])
        pieces, reached = [], bounds.start
        for start, some in shown:
            pieces.append(self._gap(range(reached, start)))
            lines = list(self._lines(some))
            for first in range(0, len(lines), GROUP):
                group = lines[first : first + GROUP]
                pieces.append(f'<div class="group h{(len(group) + 4) // 5}">{"".join(group)}</div>')
            reached = start + len(some)
        return "".join(pieces) + self._gap(range(reached, bounds.stop))

    def _affordable(self, windows: Iterable[range], rows_left: int) -> Iterator[tuple[int, list[Row]]]:
        room = MOST_CHARACTERS
        for window in windows:
            rows = []
            for row in self.alignment.rows(window[:rows_left]):
                rows.append(row)
                room -= min(len(self.new.lines[row.new - 1] if row.new else self.old.lines[row.old - 1]), LONGEST_LINE)
                if room < 0:
                    break
            if rows:
                yield window.start, rows
            rows_left -= len(rows)
            if room < 0 or not rows_left:
                return

    def _lines(self, rows: list[Row]) -> Iterator[str]:
        for unchanged, group in groupby(rows, lambda row: row.kind == "same"):
            run = list(group)
            if unchanged:
                yield from (self._halves("same", "same", *row[1:]) if self.split else self._whole(row) for row in run)
                continue
            removed, added = [row.old for row in run if row.old], [row.new for row in run if row.new]
            partners = self._compare(removed, added)
            if not self.split:
                yield from map(self._whole, run)
                continue
            # Lines that are alike face each other.
            for (left, right), (next_left, next_right) in pairwise([(0, 0), *partners, (len(removed), len(added))]):
                for old, new in zip_longest(removed[left:next_left], added[right:next_right], fillvalue=0):
                    yield self._halves("del", "add", old, new)

    def _compare(self, removed: list[int], added: list[int]) -> list[tuple[int, int]]:
        before, after = [self.old.lines[n - 1] for n in removed], [self.new.lines[n - 1] for n in added]
        partners = list(edits.pairs(*([line[:LONGEST_LINE] for line in lines] for lines in (before, after))))
        for left, right in partners:
            old, new, texts = removed[left], added[right], [before[left], after[right]]
            if max(map(len, texts)) > LONGEST_LINE:
                self.old.first_difference[old] = self.new.first_difference[new] = edits.alike_for(*texts)
            else:
                self.old.edits[old], self.new.edits[new] = edits.within(*texts)
        return partners

    def _whole(self, row: Row) -> str:
        code = self.new.code(row.new) if row.new else self.old.code(row.old)
        return f'<div class="{row.kind}">{self.old.number(row.old)}{self.new.number(row.new)}{code}</div>'

    def _halves(self, old_kind: str, new_kind: str, old: int, new: int) -> str:
        left, right = (
            f'<div class="{kind}">{side.number(number)}{side.code(number)}</div>' if number else "<div></div>"
            for kind, side, number in ((old_kind, self.old, old), (new_kind, self.new, new))
        )
        return f'<div class="halves">{left}{right}</div>'

    def _gap(self, rows: range) -> str:
        if not rows:
            return ""
        start, stop = rows.start, rows.stop
        if changed := self.alignment.changed(rows):
            buttons = [("", "Show more")]
            note = f"<strong>{changed:,} changed {'line is' if changed == 1 else 'lines are'} not shown yet.</strong>"
        else:
            buttons = [(f"{start}-{stop}", f"Show {len(rows):,} unchanged {'line' if len(rows) == 1 else 'lines'}")]
            if len(rows) > STEP and stop < self.alignment.length:
                buttons.insert(0, (f"{stop - STEP}-{stop}", f"↑ {STEP} more"))
            if len(rows) > STEP and start:
                buttons.insert(0, (f"{start}-{start + STEP}", f"↓ {STEP} more"))
            note = f"<span>{visible_html(visible_line(self.alignment.headings.get(stop, '')))}</span>"
        old, new = self.alignment.numbers(rows)
        return (
            f'<div class="gap{" unread" if changed else ""}" data-rows="{start}-{stop}" '
            f'data-l="{old.start}-{old.stop}" data-r="{new.start}-{new.stop}">'
            + "".join(f'<button type="button" data-show="{show}">{label}</button>' for show, label in buttons)
            + f"{note}</div>"
        )
