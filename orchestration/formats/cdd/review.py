"""The passes that `beta-review.md` records, and the verdict of each."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from orchestration.formats import markup
from orchestration.formats.markup import Line

APPROVED, CHANGES_REQUESTED, NO_VERDICT = VERDICTS = ("approved", "changes_requested", "none")
START = 240  # A label or a verdict is looked for only this far into a line.
NEARBY = 4  # A `Round:` line this soon after a verdict belongs to it.

ROUND = r"(?:§ ?)?(?:round[ -]R?|R)(?:\d{1,4}/R)?(\d{1,4})(?![\w'’]|\.\d)"  # In R6/R2, the pass is 2.
OPENS_ROUND = re.compile(ROUND, re.IGNORECASE)
NAMES_ROUND = re.compile(rf"(?<![\w/]){ROUND}", re.IGNORECASE)
ROUND_LABEL = re.compile(r"(?:review )?round ?: ?§?(?:\w{1,6}[/-](?=R))?R?(\d{1,4})\b", re.IGNORECASE)
VERDICT_LABEL = re.compile(r"([^:|]{0,40}?\bverdict\b[^:|—–]{0,20}?) ?(?:[:—–]| - ) ?(.*)", re.IGNORECASE)
# A verdict on one criterion, or one that is only being quoted.
PARTIAL = re.compile(r"\bAC|(?i:\b(?:per-|rule|no |if |prior|previous|earlier|expected)|verdict-)")
WORD = re.compile(
    rf"[\W_]*+(?:{ROUND}\W++)?(?:(?P<yes>approved?|converged?|A \(approve)"
    r"|request(?:ed)?[ _-]changes|changes[ _-]requested|not approved|rejected|iterate|revise|RC)"
    r"(?![a-z-])(?! ?(?:/|\||or\b))",  # "APPROVED / REQUEST CHANGES" is a form that nobody filled in.
    re.IGNORECASE,
)
WHOLE_VERDICT = re.compile(r"[§\d. ]*(?:overall |final )?verdict", re.IGNORECASE)
ALL_PASS = re.compile(r"PASS\b|.{0,40}\b[Aa]ll (?:\w+ ){0,2}PASS\b")


@dataclass
class Round:
    line: int
    number: int | None = None  # as the review writes it: some count from 0 and some from 1
    verdict: str = NO_VERDICT
    lines: list[Line] = field(default_factory=list, repr=False)

    @property
    def text(self) -> str:
        return "\n".join(line.text for line in self.lines)


class Review(NamedTuple):
    rounds: list[Round]
    verdict: str


class _Mark(NamedTuple):
    line: int
    kind: str  # "title" (an H1), "heading", "label" (a `Round:` line), "verdict" or "pass"
    number: int | None = None
    verdict: str = NO_VERDICT
    said: str = ""  # a heading's words


def read_review(text: str) -> Review:
    front, _ = markup.front_matter(text)
    lines = list(markup.read_lines(text))
    body = lines[front.count("\n") :]
    splitter = _Splitter()
    for mark in _in_order(list(_marks(body))):
        splitter.take(mark)
    rounds = splitter.filled_with(body)
    if all(found.verdict == NO_VERDICT for found in rounds):
        # Front matter is often left as the first round wrote it, so it speaks only when nothing else does.
        for mark in _marks(lines[: len(lines) - len(body)]):
            if mark.kind == "verdict":
                rounds[0].verdict = mark.verdict
    rounds = [found for found in rounds if found.number is not None or found.verdict != NO_VERDICT]
    numbers = [found.number for found in rounds]
    if None not in numbers and len(set(numbers)) == len(numbers):  # The newest round may have been put on top.
        rounds.sort(key=lambda found: found.number or 0)
    decided = [found.verdict for found in rounds if found.verdict != NO_VERDICT]
    return Review(rounds, decided[-1] if decided else NO_VERDICT)


def _marks(lines: list[Line]) -> Iterator[_Mark]:
    awaited: tuple[int, str] | None = None  # a verdict heading, whose word is on the next line
    for number, text, fenced in lines:
        if not text.strip() or markup.FENCE.fullmatch(text):
            continue
        level, words = (0, "") if fenced else markup.heading(text[:START])
        above, awaited = awaited, None
        if not (level or above or (not fenced and re.search("(?i)verdict|round", text[:START]))):
            continue
        words = markup.plain(words if level else markup.unbulleted(text[:START]))
        label = VERDICT_LABEL.match(words)
        named = NAMES_ROUND.search(words) if level == 1 else OPENS_ROUND.match(words) if level else None
        # Lower down, "Round 2 — APPROVED" opens a round and "R2 fixes" is a topic within one.
        if level == 1 or (named and (level == 2 or not words[named.end() :].strip()[:1].isalnum())):
            yield _Mark(number, "title" if level == 1 else "heading", int(named[1]) if named else None, said=words)
        if not level and (match := ROUND_LABEL.match(words)):
            yield _Mark(number, "label", int(match[1]))
        elif label and not PARTIAL.search(label[1]) and (verdict := _verdict(label[2])):
            about = NAMES_ROUND.search(label[1])
            yield _Mark(number, "verdict", int(about[1]) if about else None, verdict)
        elif named and (verdict := _verdict(words[named.end() :])):
            yield _Mark(number, "verdict", int(named[1]), verdict)
        elif level and re.search(r"(?i)\bverdict\b(?! rationale)", words) and not PARTIAL.search(words):
            awaited = (level, words)
        elif above and not level and (verdict := _verdict(words)):
            yield _Mark(number, "verdict", None, verdict)
        elif above and above[0] <= 2 and WHOLE_VERDICT.fullmatch(above[1]) and ALL_PASS.match(words):
            yield _Mark(number, "pass", None, APPROVED)


def _verdict(words: str) -> str:
    match = WORD.match(words)
    return "" if not match else APPROVED if match["yes"] else CHANGES_REQUESTED


def _in_order(marks: list[_Mark]) -> list[_Mark]:
    """The usual header gives the verdict first and its round below. Put the round first."""
    for index in range(1, len(marks)):
        before, mark = marks[index - 1 : index + 1]
        if (before.kind, mark.kind) == ("verdict", "label") and mark.line - before.line <= NEARBY:
            opened = marks[index - 2] if index > 1 else None
            if not (opened and opened.kind == "label" and before.line - opened.line <= NEARBY):
                marks[index - 1 : index + 1] = [mark._replace(line=before.line), before]
    return marks


class _Splitter:
    """Cuts a review into passes. Numbers alone will not do: they repeat on sub-headings, and on new passes too."""

    def __init__(self) -> None:
        self.current = Round(1)
        self.rounds = [self.current]
        self.starts: dict[int, Round] = {}  # by line
        self.numbered: dict[int | None, Round] = {}
        self.titled = False
        self.repeated_at = 0  # a heading with the number of the present round, after that round's verdict

    @property
    def decided(self) -> bool:
        return self.current.verdict != NO_VERDICT

    def take(self, mark: _Mark) -> None:
        earlier = self.numbered.get(mark.number) if mark.number != self.current.number else None
        if mark.kind in ("verdict", "pass"):
            if not earlier and not (mark.kind == "pass" and self.decided):
                self.current.verdict = mark.verdict
        elif earlier and mark.kind == "heading":
            # "R1 findings resolved" looks back from a later round. After such an aside, that round goes on.
            if not self.decided and (earlier.number or 0) > (self.current.number or 0):
                self.current = self.starts[mark.line] = earlier
        else:
            if start := self._start(mark):
                self.current = self.starts[start] = Round(start)
                self.rounds.append(self.current)
            if mark.number is not None:
                self.current.number, self.numbered[mark.number] = mark.number, self.current
            self.titled |= mark.kind == "title"
            self.repeated_at = mark.line if mark.kind == "heading" and self.decided else 0

    def _start(self, mark: _Mark) -> int:
        """The line at which a new pass starts, or 0."""
        if mark.kind == "title" and self.titled:
            return mark.line if self.decided else 0
        if mark.number is None:
            return 0
        if self.current.number is None:
            # A verdict above "Round 1" sums up the review. Above a later round, it was the first pass.
            after_r0 = self.current.verdict == CHANGES_REQUESTED and re.match(r"§? ?R1", mark.said)
            return mark.line if self.decided and (mark.number > 1 or after_r0) else 0
        if mark.number == self.current.number:  # A new pass only if it comes with a header of its own.
            return self.repeated_at if mark.kind == "label" and mark.line - self.repeated_at <= 3 * NEARBY else 0
        follows_heading = mark.kind == "heading" and (self.current.line > 1 or mark.number > self.current.number)
        return mark.line if self.decided or follows_heading else 0

    def filled_with(self, lines: list[Line]) -> list[Round]:
        current = self.rounds[0]
        for line in lines:
            current = self.starts.get(line.number, current)
            current.lines.append(line)
        return self.rounds
