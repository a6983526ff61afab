"""A patch of one file as rows, and its lines as highlighted HTML."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from pygments.lexer import Lexer
from pygments.lexers import find_lexer_class_for_filename
from pygments.token import Comment, Keyword, Name, Number, String

from orchestration.rules.limits import limit

from .text import visible_html

HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)(?:,\d+)? @@")
LONGEST_HIGHLIGHTED_LINE = 5_000
CLASSES = [
    (Comment, "c"),
    (Keyword, "k"),
    (String, "s"),
    (Number, "n"),
    *((kind, "f") for kind in (Name.Function, Name.Class, Name.Decorator, Name.Tag)),
    *((kind, "b") for kind in (Name.Builtin, Name.Attribute, Name.Constant)),
]


class Row(NamedTuple):
    kind: str  # hunk, add, del, same or note
    old: int | None
    new: int | None
    text: str


def rows(patch: str) -> Iterator[Row]:
    """Lines end at a line feed only, as they do for git. `splitlines` would also cut at a form feed or U+2028."""
    old = new = -1
    for line in patch.split("\n"):
        if hunk := HUNK.match(line):
            old, new = int(hunk[1]), int(hunk[2])
            yield Row("hunk", None, None, line)
        elif old < 0 or not line:
            continue
        elif line[0] == "\\":
            yield Row("note", None, None, "No newline at end of file")
        else:
            kind = {"+": "add", "-": "del"}.get(line[0], "same")
            yield Row(kind, None if kind == "add" else old, None if kind == "del" else new, line[1:])
            old, new = old + (kind != "add"), new + (kind != "del")


def highlighted(name: str, text: str, last_line: int) -> list[str] | None:
    """The first lines of a file as HTML, or None where plain text must do."""
    lexer = _lexer(name)
    if lexer is None or len(text) > limit("highlight"):
        return None
    source = [line.removesuffix("\r") for line in text.split("\n")]
    if max(map(len, source)) > LONGEST_HIGHLIGHTED_LINE:
        return None
    lines: list[list[str]] = [[]]
    whole, position = "\n".join(source) + "\n", 0
    # `get_tokens` would turn a lone CR into a line break and drop a BOM, and the numbers would no longer be git's.
    for _, kind, value in lexer.get_tokens_unprocessed(whole):
        if not whole.startswith(value, position):  # A lexer that drops or adds text must not decide what is shown.
            return None
        position += len(value)
        css = _class(kind)
        for index, part in enumerate(value.split("\n")):
            if index:
                lines.append([])
            if part:
                lines[-1].append(f'<span class="t{css}">{visible_html(part)}</span>' if css else visible_html(part))
        if len(lines) > last_line:
            return ["".join(parts) for parts in lines]
    return None


@lru_cache(maxsize=512)
def _lexer(name: str) -> Lexer | None:
    found = find_lexer_class_for_filename(name)
    return found() if found else None


@lru_cache(maxsize=512)
def _class(kind: Any) -> str:
    return next((css for family, css in CLASSES if kind in family), "")


def rows_html(shown: list[Row], name: str, old_text: str, new_text: str) -> str:
    """Table rows. Joined by hand because a template loop takes forty times as long; every text is escaped here."""
    old = (
        highlighted(name, old_text, last)
        if (last := max((r.old or 0 for r in shown if r.kind == "del"), default=0))
        else None
    )
    new = highlighted(name, new_text, last) if (last := max((r.new or 0 for r in shown), default=0)) else None
    pieces = []
    for row in shown:
        lines, number = (new, row.new) if row.new else (old, row.old)
        code = lines[number - 1] if lines and number else visible_html(row.text.removesuffix("\r"))
        ending = '<span class="cr" title="Carriage return">␍</span>' if row.text.endswith("\r") else ""
        pieces.append(
            f'<tr class="{row.kind}"><td class="no">{row.old or ""}</td><td class="no">{row.new or ""}</td>'
            f'<td class="code">{code}{ending}</td></tr>'
        )
    return "".join(pieces)
