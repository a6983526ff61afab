"""A cycle's title. The first heading of a record is mostly boilerplate, so labelled lines come first."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from orchestration.formats import markup
from orchestration.formats.text import storable
from orchestration.rules.words import one_line

from .layout import mention

HEADER_LINES = 40
LONGEST_LINE = 2_000
EXACT = re.compile(r'---\r?\ntitle: ("[^\n]+")\r?\n---')  # as we export it
LABEL = re.compile(r"(?:\| )?(issue|cycle|title) ?[:|] ?(.*)", re.IGNORECASE)
NEW_ITEM = re.compile(r"\s*(?:$|[#|>]|[-*+] |\*\*|---|```|<!--|[\w -]{1,30}:(?:\s|$))")
QUOTED = re.compile(r'"(.+?)"(?![\w])|“(.+?)”')
BOILERPLATE = re.compile(r"(?:[\W\d]|[αβγδ]|\b(?:R\d+|round|cycle|scaffold|close-?out|self-coherence)\b)*+", re.I)
PART_OF = re.compile(r"\w+ \w{1,3} of \S*#\d+(?: wave)?")  # "Sub 3 of #404" says little, so any other title wins.
SENTENCE_END = re.compile(r"(?<=[^.]{20})\. (?=[A-Z])")


def read_title(key: str, records: Sequence[str]) -> str:
    """From the first of the records that gives one, or else nothing."""
    if records and (exact := EXACT.match(records[0])):
        with suppress(ValueError):
            return storable(json.loads(exact[1], strict=False))
    headers = [[line[:LONGEST_LINE] for line in markup.split_lines(text)[:HEADER_LINES]] for text in records]
    # Cycle 344-b belongs to issue 344.
    number = f"(?:{mention(key)}|{mention(key.partition('-')[0])})"
    found = (
        title for reader in (_labelled, _headed, _unnumbered) for lines in headers for title in reader(lines, number)
    )
    titles = [one_line(title) for title in map(_trimmed, found) if not BOILERPLATE.fullmatch(title)]
    return min(titles, key=lambda title: bool(PART_OF.fullmatch(title)), default="")


def _labelled(lines: list[str], number: str) -> Iterator[str]:
    after_number = re.compile(
        rf"[^—–(]{{0,40}}?{number}(?: \([^()]*\))?(?: ?[—–:]| --? |,(?= \S+: )) ?(.+)", re.IGNORECASE
    )
    for index, line in enumerate(lines):
        if not LABEL.match(markup.plain(markup.unbulleted(line))):
            continue
        for following in lines[index + 1 :]:
            if NEW_ITEM.match(following):
                break
            line += f" {following}"
        if not (label := LABEL.match(markup.plain(markup.unbulleted(line)))):
            continue
        value = label[2].partition(" |")[0] if line.lstrip().startswith("|") else label[2]
        if label[1].lower() == "title":
            yield value
        elif match := after_number.match(value):
            yield match[1]


def _headed(lines: list[str], number: str) -> Iterator[str]:
    after_number = re.compile(rf"{number}(?:\W{{1,5}}[\w/]{{0,40}}[#/]{number})?[)\s—–:,·-]*(.+)", re.IGNORECASE)
    for level, words in map(markup.heading, lines):
        if level == 1 and (match := after_number.search(markup.plain(words) + " ")):
            title = match[1].strip()
            yield title[1:-1] if title.startswith("(") and title.endswith(")") else title


def _unnumbered(lines: list[str], number: str) -> Iterator[str]:
    """An `Issue:` line that is all title. In a list, the same label describes a finding."""
    for line in lines:
        label = LABEL.match(markup.plain(line)) if markup.unbulleted(line) == line else None
        if label and label[1].lower() == "issue" and not re.search(rf"{number}|#\d|://|^\S*$", label[2]):
            yield label[2]


def _trimmed(title: str) -> str:
    quoted = QUOTED.match(title)
    return (quoted[1] or quoted[2] if quoted else SENTENCE_END.split(title)[0]).strip().removesuffix(".")
