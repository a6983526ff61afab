"""The writer's five-section report: what is wrong with its form, and the exit codes it claims."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from .report_claims import Claim, Line, read_claims
from .text import with_line_feeds

# Word edges are ASCII ones, so that an English word counts when Chinese text touches it.
WORDS = re.IGNORECASE | re.ASCII

# A title that names two sections opens the one that comes first here.
SECTIONS = {
    "Conclusion": re.compile(r"\bconclusion\b|结论", WORDS),
    "Findings": re.compile(r"\bfindings\b|发现", WORDS),
    "Verified": re.compile(r"\bverified\b|已验证", WORDS),
    "Not covered": re.compile(r"not[\s_-]*covered|未覆盖", WORDS),
    "Skipped": re.compile(r"\bskipped\b|跳过", WORDS),
}
HEADING = re.compile(r" {0,3}(#{1,6})(?:\s|$)")
GAVE_UP = re.compile(
    r"\b(?:skip|skipped|deprioritized|(?:not|didn'?t)\s+run)\b(?!\s+(?:into|across|out|over)\b)"
    r"|未运行|没跑|未跑|未测|没执行|没有执行|未执行|跳过",
    WORDS,
)
CONVENIENCE = re.compile(
    r"\b(?:slow|slower|time|cost|budget|deadline)\b"
    r"|太慢|嫌慢|耗时|时间不够|时间紧|成本|预算|排期|来不及",
    WORDS,
)
ITEM = re.compile(r"\s*(?:(?:[-*+]|[0-9]+[.)])\s|\|)")
TABLE_RULE = re.compile(r"\s*\|[\s|:]*-[\s|:-]*")
REFERENCE = re.compile(r"https?://\S|[^\s:]:\d{1,6}(?!\d)|\S\.(?:png|jpe?g|webp|gif)\b", WORDS)
SPAN = re.compile(r"`([^`]+)`")
SHORTEST_SPAN = 4


@dataclass(frozen=True)
class ReportFault:
    severity: Literal["error", "warning"]
    location: str
    message: str
    fix: str


def read_sections(text: str) -> dict[str, list[Line]]:
    """The numbered lines under each section that is present. Repeated sections are joined."""
    sections: dict[str, list[Line]] = {}
    current: list[Line] | None = None
    for number, line in enumerate(with_line_feeds(text.removeprefix("\ufeff")).split("\n"), start=1):
        if heading := HEADING.match(line):
            name = next((name for name, alias in SECTIONS.items() if alias.search(line)), None)
            opens = 2 <= len(heading[1]) <= 4
            current = sections.setdefault(name, []) if name and opens else None
        elif current is not None:
            current.append(Line(number, line))
    return sections


def lint_report(text: str) -> list[ReportFault]:
    """Every fault of a report, errors first."""
    sections = read_sections(text)
    return [
        *_missing(sections),
        *_choices_called_obstacles(sections.get("Not covered", [])),
        *_items_without_evidence(sections.get("Verified", [])),
        *_empty(sections),
    ]


def claimed_exits(text: str) -> list[Claim]:
    """Each command that Verified cites with an exit code, in order.

    A command may come twice, as in "failed before the fix, passes now".
    """
    return read_claims(read_sections(text).get("Verified", []))


def _missing(sections: dict[str, list[Line]]) -> Iterator[ReportFault]:
    if not sections:
        headings = ", ".join(f"## {name}" for name in SECTIONS)
        message = "The report has none of the five sections"
        yield ReportFault("error", "document", message, f"Write it under {headings}")
        return
    for name in SECTIONS:
        if name not in sections:
            fix = f"Add the heading ## {name}, with the line none if there is nothing to say"
            yield ReportFault("error", "document", f"The section {name} is missing", fix)


def _choices_called_obstacles(lines: list[Line]) -> Iterator[ReportFault]:
    for line in lines:
        if GAVE_UP.search(line.text) and CONVENIENCE.search(line.text):
            yield ReportFault(
                "error",
                f"line {line.number}",
                "This was left out to save time or money, but Not covered is for what was blocked",
                "Move it to Skipped, with the reason and what leaving it out may cost",
            )


def _items_without_evidence(lines: list[Line]) -> Iterator[ReportFault]:
    for line in lines:
        if not ITEM.match(line.text) or TABLE_RULE.fullmatch(line.text):
            continue
        quoted = any(len(span) >= SHORTEST_SPAN for span in SPAN.findall(line.text))
        if not quoted and not REFERENCE.search(line.text):
            yield ReportFault(
                "error",
                f"line {line.number}",
                "This item under Verified cites no evidence",
                "Add the command in backticks with its exit code, a file:line, a URL or a picture",
            )


def _empty(sections: dict[str, list[Line]]) -> Iterator[ReportFault]:
    for name in SECTIONS:
        if name in sections and not any(line.text.strip() for line in sections[name]):
            yield ReportFault(
                "warning",
                f"section '{name}'",
                "The section is empty",
                "Fill it in, or write the line none",
            )
