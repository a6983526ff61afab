"""Markdown, one line at a time. A real parser would hide what is inside a code fence, and lose the line numbers."""

import re
from collections.abc import Iterator
from typing import NamedTuple

FENCE = re.compile(r"\s*+(`{3,}+|~{3,}+)([^`]*)")
HEADING = re.compile(r"(?:\*\*)?(#{1,6})\s+(.*)")
BULLET = re.compile(r"\s*+(?:[-*+•]|\d{1,3}[.)])\s++(?:\[[ xX]\]\s++)?")
QUOTE = re.compile(r"(?:\s*+>)++ ?")
LINK = re.compile(r"\[([^\[\]]*+)\]\([^()\s]*+\)")
RULER = re.compile(r":?[-–—=]++:?")
PIPE = re.compile(r"(?<!\\)\|")
CODE_OR_PIPE = re.compile(r"`[^`]*+`|(?<!\\)\|")
COMMENT = r"\s*+<!--(?>.*?-->)[ \t\r]*+(?:\n|$)"
FRONT_MATTER = re.compile(rf"\ufeff?(?:{COMMENT})*+(?:\s*+---[ \t\r]*+\n[\w-]++:.*?\n---[ \t\r]*+(?:\n|$))?", re.DOTALL)


class Line(NamedTuple):
    number: int
    text: str
    fenced: bool


def split_lines(text: str) -> list[str]:
    return text.removeprefix("\ufeff").replace("\r\n", "\n").split("\n")


def read_lines(text: str) -> Iterator[Line]:
    opened = ""
    for number, line in enumerate(split_lines(text), 1):
        fence = FENCE.fullmatch(line)
        yield Line(number, line, bool(opened or fence))
        if fence and not opened:
            opened = fence[1]
        elif fence and fence[1].startswith(opened) and not fence[2].strip():
            opened = ""


def fence_around(text: str, shortest: int = 3) -> str:
    """More backticks than the text holds in a row."""
    return "`" * max([shortest, *(len(run) + 1 for run in re.findall("`+", text))])


def heading(line: str) -> tuple[int, str]:
    """The level and the words of a heading. The level is 0 for any other line."""
    match = HEADING.fullmatch(line.strip())
    return (len(match[1]), match[2]) if match else (0, "")


def unquoted(line: str) -> str:
    return line[match.end() :] if (match := QUOTE.match(line)) else line


def unbulleted(line: str) -> str:
    return line[match.end() :] if (match := BULLET.match(line)) else line


def plain(text: str) -> str:
    """The words alone, without links, emphasis or backticks."""
    pieces = LINK.sub(r"\1", text).split("`")
    pieces[::2] = [piece.replace("*", "") for piece in pieces[::2]]  # Inside backticks, a star is a star.
    return " ".join("".join(pieces).split())


def front_matter(text: str) -> tuple[str, str]:
    """The HTML comments and the block between two `---` lines that a file opens with, and the rest."""
    end = match.end() if (match := FRONT_MATTER.match(text)) else 0
    return text[:end], text[end:]


def cells(line: str, width: int = 0) -> list[str]:
    """The cells of a table row, or none for another line. `width` is the number of columns in the table's header."""
    row = line.strip()
    if not PIPE.search(row):
        return []
    found = _cut(row, PIPE)
    if width and len(found) > width:  # People forget to escape the pipes in `a | b`.
        found = _cut(row, CODE_OR_PIPE)
    return [cell.strip().replace("\\|", "|") for cell in found]


def _cut(row: str, pattern: re.Pattern[str]) -> list[str]:
    pipes = [match.start() for match in pattern.finditer(row) if match[0] == "|"]
    pieces = [row[start + 1 : end] for start, end in zip([-1, *pipes], [*pipes, len(row)], strict=True)]
    return pieces[not pieces[0] : len(pieces) - (not pieces[-1])]


def is_ruler(row: list[str]) -> bool:
    return bool(row) and all(RULER.fullmatch(cell) for cell in row)
