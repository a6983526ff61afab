"""The entries of `gamma-clarification.md`. Each starts at a first-level heading."""

import re
from dataclasses import dataclass

from orchestration.formats import markup

FIELD = re.compile(r"\*\*([^*:]{1,60})(?::\*\*|\*\*:)(.*)")


@dataclass(frozen=True)
class Clarification:
    title: str
    line: int
    fields: dict[str, str]  # its `**Label:** value` lines, such as Date, Author, Axis and Reason
    text: str  # everything below the heading


def read_clarifications(text: str) -> list[Clarification]:
    entries: list[tuple[str, int, list[markup.Line]]] = [("", 1, [])]
    front, _ = markup.front_matter(text)
    for line in list(markup.read_lines(text))[front.count("\n") :]:
        level, words = markup.heading(line.text)
        if level == 1 and not line.fenced:
            entries.append((words, line.number, []))
        else:
            entries[-1][2].append(line)
    found = [
        Clarification(title, number, _fields(lines), "\n".join(line.text for line in lines).strip("\n"))
        for title, number, lines in entries
    ]
    return [entry for entry in found if entry.title or entry.text.strip()]


def _fields(lines: list[markup.Line]) -> dict[str, str]:
    """A value runs on to the next blank line, label or heading. Of two with one label, the first counts."""
    fields: dict[str, list[str]] = {}
    value: list[str] = []
    for _, text, fenced in lines:
        if not fenced and (match := FIELD.fullmatch(markup.unbulleted(text).strip())):
            value = [match[2].strip()]
            fields.setdefault(match[1].strip(), value)
        elif fenced or not text.strip() or markup.heading(text)[0]:
            value = []
        else:
            value.append(text.strip())
    return {label: "\n".join(parts).strip() for label, parts in fields.items()}
