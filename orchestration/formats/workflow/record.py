"""Reading a record. No text is refused: what is there is read, and the checks say what is wrong."""

import hashlib
import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from orchestration.formats import markup
from orchestration.formats.markup import Line
from orchestration.formats.text import normalized, with_line_feeds

from . import layout

PHASE = re.compile(rf"## +({'|'.join(layout.PHASES)})(?:\s.*)?", re.IGNORECASE | re.ASCII)
NONE = re.compile(r"None(?:$|[\W_])")
LABELS = {label.lower(): label for label in layout.LINES}
UNSET = ("", "none", "pending", "tbd", "n/a", "-", "—")


class Row(NamedTuple):
    line: int
    cells: list[str]

    @property
    def empty(self) -> bool:
        return bool(NONE.match(markup.plain(self.cells[0])))

    def cell(self, position: int) -> str:
        return self.cells[position] if position < len(self.cells) else ""


class Value(NamedTuple):
    line: int
    text: str


@dataclass
class Section:
    """What stands under one heading: its first table, and the rest as prose."""

    heading: str
    line: int
    lines: list[Line] = field(default_factory=list)

    @cached_property
    def _table(self) -> list[Row]:
        table: list[Row] = []
        for line in self.lines:
            cells = [] if line.fenced else markup.cells(line.text, len(table[0].cells) if table else 0)
            if cells and (table or line.text.lstrip().startswith("|")):
                table.append(Row(line.number, cells))
            elif table and (line.text.strip() or self._is_followed_by_table(line)):
                break
        return table

    def _is_followed_by_table(self, blank: Line) -> bool:
        """A blank line inside a table hides no row, but a new header starts another table."""
        at = blank.number - self.lines[0].number + 2
        return any(markup.is_ruler(markup.cells(line.text)) for line in self.lines[at : at + 1])

    @property
    def columns(self) -> list[str]:
        return self._table[0].cells if self._table else []

    @cached_property
    def all_rows(self) -> list[Row]:
        return [row for row in self._table[1:] if any(row.cells) and not markup.is_ruler(row.cells)]

    @cached_property
    def rows(self) -> list[Row]:
        return [row for row in self.all_rows if not row.empty]

    @property
    def markdown(self) -> str:
        """All of it but the record lines, with the pipes in a table's code escaped as Markdown needs them."""
        return _markdown(self.lines)

    @property
    def remarks(self) -> str:
        """The same, without the first table."""
        tabled = {row.line for row in self._table}
        return _markdown([line for line in self.lines if line.number not in tabled])


@dataclass
class Phase:
    index: int
    name: str
    lines: list[Line]  # from its heading on

    @property
    def line(self) -> int:
        return self.lines[0].number

    @property
    def title(self) -> str:
        return self.lines[0].text[2:].strip()

    @property
    def label(self) -> str:
        return f"{self.name}[{self.index}]"

    @cached_property
    def text(self) -> str:
        return "\n".join(line.text for line in self.lines)

    @cached_property
    def sections(self) -> list[Section]:
        """The first has no heading: it is what comes straight after the phase's own."""
        sections = [Section("", self.line)]
        for line in self.lines[1:]:
            level, words = (0, "") if line.fenced else markup.heading(line.text)
            if 0 < level <= 3:
                sections.append(Section(markup.plain(words), line.number))
            else:
                sections[-1].lines.append(line)
        return sections

    @cached_property
    def named(self) -> dict[str, Section]:
        """The first section under each of the format's headings, in the file's order."""
        found: dict[str, Section] = {}
        for section in self.sections:
            if name := known_heading(section):
                found.setdefault(name, section)
        return found

    def rows(self, heading: str) -> list[Row]:
        return self.named[heading].rows if heading in self.named else []

    @cached_property
    def context(self) -> dict[str, Value]:
        section, found = self.named.get(layout.CONTEXT), dict[str, Value]()
        for row in section.all_rows if section else ():
            found.setdefault(markup.plain(row.cells[0]), Value(row.line, row.cell(1)))
        for line in section.lines if section and not found else ():  # Dialect S may write `Field: value`.
            label, colon, value = markup.unbulleted(line.text).replace(":**", "**:", 1).partition(":")
            if colon:
                found.setdefault(markup.plain(label), Value(line.number, value.strip()))
        return found

    def said(self, name: str) -> str:
        """A CONTEXT value as plain words."""
        return markup.plain(self.context[name].text) if name in self.context else ""

    @cached_property
    def record_lines(self) -> dict[str, Value]:
        """Each with its identity: the first word after the colon. A CONTEXT row stands in for a missing line."""
        rows = [(layout.BASELINE if name == "Baseline" else name, value) for name, value in self.context.items()]
        lines = [(label, Value(line.number, text)) for line in self.lines for label, text in [labelled(line)]]
        found: dict[str, Value] = {}
        for label, (number, text) in lines + rows:
            identity = markup.plain(text).partition(" ")[0].rstrip(".,;") if label in layout.LINES else ""
            if identity.lower() not in UNSET and not identity.startswith("<"):
                found.setdefault(label, Value(number, identity))
        return found

    def identity(self, label: str) -> str:
        return self.record_lines[label].text if label in self.record_lines else ""

    @cached_property
    def substance(self) -> list[Line]:
        """The lines that say something. Blank lines and rules only separate."""
        return [line._replace(text=line.text.rstrip()) for line in self.lines if line.text.strip() not in ("", "---")]


class Record:
    def __init__(self, path: str, text: str):
        self.path, self.text = path, cleaned(text)
        self.marked = layout.MARKER in self.text
        self.lines, self.open_fence = _lines(self.text)
        starts = [(at, match) for at, line in enumerate(self.lines) if (match := _starts_phase(line))]
        ends = [*(at for at, _ in starts), len(self.lines)][1:]
        self.phases = [
            Phase(index, match[1].lower(), self.lines[at:end])
            for index, ((at, match), end) in enumerate(zip(starts, ends, strict=True))
        ]
        self.opening = self.lines[: starts[0][0]] if starts else self.lines

    @property
    def kind(self) -> str:
        return self.path.partition("/")[0]

    @cached_property
    def dialect(self) -> str:
        """V, S or legacy. S has no marker, and is known by the field that only it has."""
        if self.phases and "Role targets" in self.phases[0].context and "Workflow root" not in self.phases[0].context:
            return "S"
        return "V" if self.marked else "legacy"

    @property
    def title(self) -> str:
        titles = (words for level, words in (markup.heading(line.text) for line in self.opening) if level == 1)
        return markup.plain(next(titles, "")) or self.path.rpartition("/")[2].removesuffix(".md")

    def open_rows(self, heading: str) -> list[Row]:
        """Rows are never marked closed: those of the last phase are open, and the rest are history."""
        return self.phases[-1].rows(heading) if self.phases else []

    def latest(self, label: str) -> str:
        return next(filter(None, (phase.identity(label) for phase in reversed(self.phases))), "")

    @cached_property
    def hashes(self) -> list[str]:
        """For each phase, the hash of all the text up to its end. Writing an approval down does not change it."""
        running, hashes = hashlib.sha256(), []
        for phase in self.phases:
            running.update("".join(f"{line.text}\n" for line in phase.substance if not is_approval(line)).encode())
            hashes.append(running.hexdigest())
        return hashes

    @property
    def hash(self) -> str:
        return self.hashes[-1] if self.hashes else ""


def cleaned(text: str) -> str:
    """The same text, however it was saved."""
    return normalized("NFC", with_line_feeds(text.removeprefix("\ufeff")))


def known_heading(section: Section) -> str:
    """The format's name for a heading, which may have a remark after it."""
    words = section.heading.upper()
    names = (layout.CONTEXT, *layout.OUTPUTS, *layout.DELTAS)
    return next((name for name in names if re.match(rf"{name}(?:$|\s*+[^\w\s]|\s++R\d)", words)), "")


def labelled(line: Line) -> tuple[str, str]:
    """The label and the value of a record line, such as `Approved revision: r1`."""
    label, colon, value = markup.unbulleted(line.text).partition(":")
    return LABELS.get(label.strip(" *`").lower(), "") if colon else "", value


def is_approval(line: Line) -> bool:
    return labelled(line)[0] in (layout.APPROVED, layout.BOUND)


def _markdown(lines: list[Line]) -> str:
    def mended(line: Line) -> str:
        if line.fenced or not line.text.startswith("|"):
            return line.text
        return re.sub(r"`[^`]*+`", lambda code: markup.PIPE.sub(r"\\|", code[0]), line.text)

    return "\n".join(mended(line) for line in lines if not _is_bare(line)).strip("\n")


def _is_bare(line: Line) -> bool:
    """A record line with no comment after its value."""
    label, value = labelled(line)
    return bool(label) and len(value.split()) == 1


def _starts_phase(line: Line) -> re.Match[str] | None:
    return None if line.fenced else PHASE.fullmatch(line.text)


def _lines(text: str) -> tuple[list[Line], int]:
    """A code fence that is never closed must not hide the questions after it. Its line is given too."""
    *lines, beyond = markup.read_lines(f"{text}\n")
    opened = lines[-1].number if beyond.fenced else 0
    while opened > 1 and lines[opened - 2].fenced:
        opened -= 1
    return [line._replace(fenced=False) if opened and line.number >= opened else line for line in lines], opened
