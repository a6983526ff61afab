"""Syntax colours, as spans of each line. A lexer decides colours only, and never which text is shown."""

import re
from collections import defaultdict
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import cache, lru_cache
from typing import Any

from pygments.lexer import Lexer, inherit
from pygments.lexers import find_lexer_class, get_all_lexers
from pygments.token import Comment, Generic, Keyword, Name, Number, String, Text

from orchestration.rules.limits import limit

from . import markup

Span = tuple[int, int, str]  # from, to, CSS class
LONGEST_LINE = 5_000
CLASSES = [
    (Comment, "tc"),
    (Keyword, "tk"),
    (String, "ts"),
    (Number, "tn"),
    *((kind, "tf") for kind in (Name.Function, Name.Class, Name.Decorator, Name.Tag)),
    *((kind, "tb") for kind in (Name.Builtin, Name.Attribute, Name.Constant)),
    *((kind, "th") for kind in (Generic.Heading, Generic.Subheading, Generic.Strong)),
]
INTERPRETER = re.compile(r"#!.*?\b(?:(python)[\d.]*|(?:ba|z|da)?(sh)|(node)|(ruby)|(perl))\b")
SCRIPT_SUFFIXES = ("py", "sh", "js", "rb", "pl")


def spans(name: str, lines: list[str], wanted: list[int]) -> dict[int, list[Span]]:
    """For the wanted line numbers, in rising order. Lexing starts at the top, to know of strings and comments."""
    if not wanted or sum(map(len, lines)) > limit("highlight") or max(map(len, lines)) > LONGEST_LINE:
        return {}
    lexer = _lexer(name) or _script_lexer(lines[0])
    if lexer is None:
        return {}
    source = [line.removesuffix("\r") for line in lines]
    if lexer.name != "Markdown":
        return _lexed(lexer, source, 1, wanted[-1])
    found: dict[int, list[Span]] = {}
    for first, last in _blocks(source, set(wanted)):
        found |= _lexed(lexer, source[first - 1 : last], first, last)
    return found


def _lexed(lexer: Lexer, lines: list[str], number: int, last: int) -> dict[int, list[Span]]:
    text = "\n".join(lines) + "\n"
    found: dict[int, list[Span]] = defaultdict(list)
    position = line_start = 0
    # `get_tokens` would turn a lone CR into a line break and drop a BOM, and the numbers would no longer be git's.
    for _, kind, value in lexer.get_tokens_unprocessed(text):
        if not text.startswith(value, position):  # It dropped or added text, so its colours would be misplaced.
            break
        css = _class(kind)
        if not css and "\n" not in value:
            position += len(value)
            continue
        for index, part in enumerate(value.split("\n")):
            if index:
                number += 1
                line_start = position = position + 1
            if css and part:
                line, start = found[number], position - line_start
                joins = line and line[-1][1:] == (start, css)
                line.append((line.pop()[0] if joins else start, start + len(part), css))
            position += len(part)
        if number > last:
            break
    return found


def _blocks(lines: list[str], wanted: set[int]) -> Iterator[tuple[int, int]]:
    """Markdown carries nothing over a blank line outside a fence, so only the blocks that are shown need lexing."""
    first, needed = 1, False
    for line in markup.read_lines("\n".join([*lines, ""])):
        needed = needed or line.number in wanted
        if (not line.text and not line.fenced) or line.number > len(lines):
            if needed and line.number > first:
                yield first, line.number - 1
            first, needed = line.number + 1, False


@cache
def _class(kind: Any) -> str:
    return next((css for family, css in CLASSES if kind in family), "")


@cache
def _patterns() -> dict[str, list[tuple[str, str]]]:
    """Each lexer's file patterns, by their last suffix. Pygments' own search compiles them all, which takes 60 ms."""
    found = defaultdict(list)
    for title, _, patterns, _ in get_all_lexers(plugins=False):
        for pattern in patterns:
            suffix = pattern.rpartition(".")[2]
            found["*" if re.search(r"[*?\[]", suffix) else suffix].append((pattern, title))
    return found


@lru_cache(maxsize=512)
def _lexer(name: str) -> Lexer | None:
    for key in (name.rpartition(".")[2], "*"):
        matches = [(pattern, title) for pattern, title in _patterns().get(key, []) if fnmatchcase(name, pattern)]
        if matches:
            # As Pygments ranks them: a whole name counts for more than a suffix.
            return _named(max(matches, key=lambda m: (_lexer_class(m[1]).priority + 0.5 * ("*" not in m[0]), m[1]))[1])
    return None


def _script_lexer(first_line: str) -> Lexer | None:
    match = INTERPRETER.match(first_line)
    return _lexer(f"script.{SCRIPT_SUFFIXES[match.lastindex - 1]}") if match and match.lastindex else None


def _lexer_class(title: str) -> Any:
    return find_lexer_class(title)


@cache
def _named(title: str) -> Lexer:
    kind = _lexer_class(title)
    if title == "Markdown":
        # Plain words in one step, where the stock rules try fourteen patterns on each word and each space.
        kind = type(kind)("Prose", (kind,), {"tokens": {"inline": [(r"(?:[^\W_][^\s\\`*\[]*+ )++", Text), inherit]}})
    lexer: Lexer = kind()
    return lexer
