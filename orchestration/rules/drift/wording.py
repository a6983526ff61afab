"""A row's prose, cut into clauses that affirm and clauses that deny."""

import re
from typing import NamedTuple

LONGEST_ROW = 20_000
CODE = re.compile(r"`[^`]*`")
BREAK = re.compile(r"[;()—–]|[.:!?](?= |$)| - | \+ |, (?=only\b|just\b|use\b|[^ ,]+ only\b)", re.IGNORECASE)
TURN = re.compile(
    r"(?<![\w./-])(?:(?P<flip>except|beyond|besides|but(?! no)|other than|apart from)"
    r"|no|not|none|nothing|never|neither|nor|without|zero|avoid|don['’]t|excluding|rules? out|instead of|rather than)"
    r"(?![\w/-]|\.\w)",
    re.IGNORECASE,
)
# These deny what stands before them: "Python is not allowed".
DENIED_AFTER = re.compile(
    r"\b(?:read-only|untouched|forbidden|prohibited|banned|excluded|off[- ]limits|out of scope"
    r"|not (?:be )?(?:allowed|permitted|used|edited|modified|touched|changed))\b",
    re.IGNORECASE,
)
NOT_APPLICABLE = re.compile(r"(?:n/?a|not applicable)\b(?!/)", re.IGNORECASE)
# A letter that English lacks (the roles' Greek ones aside), or another language's word for "no".
FOREIGN = re.compile(
    r"[^\W\x00-\x7fα-ε]|(?<![\w./-])(?:kein\w{0,2}|nicht|ohne|sin|ningun[ao]|nunca|sans|pas|aucune?|sauf|sem|nenhuma?|non"
    r"|senza|nessun[ao]?|niet|geen|zonder|nie|bez|inte|ikke|ingen|tidak|tanpa|bukan|yok)(?![\w/-]|\.\w)",
    re.IGNORECASE,
)


class Clause(NamedTuple):
    text: str
    denied: bool


def plain(row: str) -> str:
    """On one line, and without emphasis. Stars beside a slash or a dot belong to a glob."""
    return re.sub(r"(?<![^\s(])\*{1,2}(?=[\w`])|(?<=[\w`)])\*{1,2}(?![^\s),;:])", "", " ".join(row.split()))


def not_applicable(row: str) -> bool:
    return bool(NOT_APPLICABLE.match(row.lstrip("`*_")))


def is_foreign(row: str) -> bool:
    return bool(FOREIGN.search(CODE.sub("", row)))


def clauses(row: str) -> list[Clause]:
    # Words and punctuation in code mean nothing here. The mask is as long as the row, so that offsets carry over.
    masked = CODE.sub(lambda code: "x" * len(code[0]), row)
    found, start = [], 0
    for end, following in [*(mark.span() for mark in BREAK.finditer(masked)), (len(row), len(row))]:
        denied = bool(DENIED_AFTER.search(masked, start, end))
        for turn in TURN.finditer(masked, start, end):
            found.append(Clause(row[start : turn.start()].strip(), denied))
            start, denied = turn.start(), not denied if turn["flip"] else True
        found.append(Clause(row[start:end].strip(), denied))
        start = following
    return [clause for clause in found if clause.text]


def said(row: str, *, denied: bool) -> str:
    """The clauses of one kind, a line each."""
    return "\n".join(clause.text for clause in clauses(row) if clause.denied == denied)


def mentions(text: str, name: str) -> bool:
    """Whether a package or a program is named, however its case and separators are written."""
    spelling = "[-_.]".join(map(re.escape, re.split(r"[-_.]", name)))
    return bool(re.search(rf"(?<![\w@/.-]){spelling}(?![\w-]|\.\w|/(?!v\d))", text, re.IGNORECASE))
