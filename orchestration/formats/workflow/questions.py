"""The open NEED APPROVALS rows, as questions that a person can answer."""

import re
from typing import NamedTuple

from orchestration.formats.markup import plain

from . import layout
from .record import Record, Row

# A semicolon or a line break separates options, but not inside backticks or brackets.
SEPARATOR = re.compile(r"`[^`]*+`|\([^()]*+\)|(;|<br ?/?>|(?<=[.,])\s(?=\*{0,2}[B-F](?:\)| [—–-] )))")
JOINER = re.compile(r"^(?:or|hoặc|hay)\s+", re.IGNORECASE)
APPROVES = re.compile(r"\b(?:approv|accept|đồng ý|duyệt|chấp thuận|chấp nhận)", re.IGNORECASE)
REVISION = re.compile(r"revision `([^`\s]++)`|(?<![\w./-])(\w[\w.-]{0,200}-r\d++(?:\.\d++)*+)(?![\w/-])", re.IGNORECASE)
WRITE_ROOT = re.compile(r"(?<![\w.])\.(?:workspace|worktrees)\b(?:[/\\][\w<>-]++)?")
MOST_OPTIONS = 20


class Question(NamedTuple):
    row: Row
    text: str
    options: list[str]
    revision: str = ""  # the label that an approval binds to the text
    root: str = ""  # the one write root that it asks for; that too is a yes or a no

    @property
    def names_root(self) -> bool:
        return bool(self.root or WRITE_ROOT.search(" ".join(self.row.cells)))


def probably_answered(record: Record) -> bool:
    """Agents often write the approval into the phase that asked for it, and leave its questions there."""
    return bool(record.phases and record.phases[-1].identity(layout.APPROVED))


def open_questions(record: Record) -> list[Question]:
    """A row that asks for several write roots is one question for each, and no root of a set-up goes unasked."""
    rows = [] if probably_answered(record) else record.open_rows(layout.APPROVALS)
    found = []
    for row in rows:
        question, roots = _question(row), _roots(" ".join(row.cells))
        if len(roots) > 1:
            found += [_for_root(question, root) for root in roots]
        else:
            found.append(question._replace(root=roots[0], options=[]) if roots and record.kind == "setup" else question)
    if rows and record.kind == "setup":
        asked = {question.root.partition("/")[0] for question in found}
        unasked = [root for root in _roots(record.phases[-1].text) if root.partition("/")[0] not in asked]
        found += [_for_root(Question(rows[0], "May the set-up write here?", []), root) for root in unasked]
    return list({(question.text, *question.options): question for question in found}.values())


def _for_root(question: Question, root: str) -> Question:
    return question._replace(text=f"{root}: {question.text}", options=[], root=root)


def _roots(text: str) -> list[str]:
    named = [root.replace("\\", "/") for root in WRITE_ROOT.findall(text)]
    return sorted({root.partition("/")[0]: f"{root}/" for root in sorted(named, key=len)}.values())


def _question(row: Row) -> Question:
    revision = REVISION.search(row.cells[0]) if APPROVES.search(row.cells[0]) else None
    if revision:  # Yes or no. With options, choosing "change it" would count as a yes.
        return Question(row, plain(row.cells[0]), [], revision[1] or revision[2])
    return Question(row, plain(row.cells[0]) or plain(row.cell(1)), options_of(row.cell(1)))


def options_of(cell: str) -> list[str]:
    """None when the cell offers no choice."""
    pieces = SEPARATOR.sub(lambda match: "\n" if match[1] else match[0], cell).split("\n")
    options = list(dict.fromkeys(filter(None, (JOINER.sub("", plain(piece)).rstrip(".,") for piece in pieces))))
    return options if 1 < len(options) <= MOST_OPTIONS else []
