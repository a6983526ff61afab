"""Finds implementation contracts in any text, by their rows. Headings vary too much to go by."""

import re
from dataclasses import dataclass, field

from orchestration.rules.contract import axis_named

from . import markup

ENOUGH_AXES = 4
LONGEST_NAME = 80
LABEL = re.compile(rf"([^:=|\t—–]{{1,{LONGEST_NAME}}}?)(?::|=|[—–]| - )(.*)")
VALUE_COLUMN = re.compile(r"\b(pin|pinned|value|binding)\b(?! by)", re.IGNORECASE)
CHECKING = re.compile(r"conform|verification|coherence|complian|integrity|rule 7", re.IGNORECASE)
PINNING = re.compile(r"pinned (by|at)\b|[δγ]-pinned|must not improvise", re.IGNORECASE)
GRADE = re.compile(r"[✓✔✅✗❌]|(pass(ed)?|fail(ed)?|ok|yes|conforms|confirmed)\s*($|[/—–(.,✓✅-])", re.IGNORECASE)


@dataclass
class FoundContract:
    line: int  # of the table's header, or else of the first row
    form: str  # "table" or "list"
    heading: str = ""
    rows: dict[str, str] = field(default_factory=dict)  # by the axes' full names
    extra: dict[str, str] = field(default_factory=dict)  # rows that are not axes
    lines: dict[str, int] = field(default_factory=dict)
    repeated: list[tuple[str, int]] = field(default_factory=list)  # `rows` keeps the first value

    @property
    def grades(self) -> bool:
        """Whether the cells say pass or fail, where a contract has values."""
        return 2 * sum(bool(GRADE.match(markup.plain(value))) for value in self.rows.values()) > len(self.rows)

    @property
    def echo(self) -> bool:
        """Whether this checks work against a contract, and so only looks like one."""
        return self.grades or bool(CHECKING.search(self.heading) and not PINNING.search(self.heading))


def find_contracts(text: str) -> list[FoundContract]:
    """Every table or list that names two or more axes, or one under an `Axis` header, in order."""
    reader = _Reader()
    for number, line in enumerate(markup.split_lines(text.replace("\xa0", " ")), 1):
        reader.read(number, markup.unquoted(line))
    reader.close()
    return reader.found


def best_contract(text: str) -> FoundContract | None:
    """The first one with values for most axes. An echo counts only when the text has nothing better."""
    whole = [found for found in find_contracts(text) if len(found.rows) >= ENOUGH_AXES and not found.grades]
    return min(whole, key=lambda found: found.echo, default=None)


def _name(cell: str) -> str:
    return markup.plain(markup.unbulleted(cell)).strip("_: ")


def _axis(cell: str) -> str | None:
    return axis_named(_name(cell).partition(" (")[0]) if len(cell) <= LONGEST_NAME else None


def _label(item: str) -> tuple[str, str] | None:
    """The two halves of `Name: value`, wherever the emphasis around the name closes."""
    if not (match := LABEL.fullmatch(item)):
        return None
    name, value = match[1].strip(), match[2]
    mark = name[: len(name) - len(name.lstrip("*_`"))]
    if mark and mark not in name[len(mark) :]:
        value = value.removeprefix(mark) if value.startswith(mark) else value.replace(mark, "", 1)
    return name, value.strip()


class _Reader:
    def __init__(self) -> None:
        self.found: list[FoundContract] = []
        self.heading = ""
        self.open: FoundContract | None = None
        self.header: list[str] = []
        self.columns = (0, 1)  # of the name and of the value
        self.indent = 0
        self.bulleted = False
        self.wrapped: list[str] = []  # the lines of the list item being read
        self.item = ("", 0)
        self.after_blank = False

    def read(self, number: int, line: str) -> None:
        if not line.strip():
            self.after_blank = True
            return
        level, words = markup.heading(line)
        item = markup.unbulleted(line).strip()
        label = _label(item)
        bulleted = item != line.strip()
        indent = len(line) - len(line.lstrip())
        names_axis = bool(label and _axis(label[0]))
        in_list = self.open is not None and self.open.form == "list"
        if level or markup.FENCE.fullmatch(line):
            self.close()
            self.heading = markup.plain(words) if level else self.heading
        elif in_list and self.wrapped and indent > self.indent and not (names_axis and not self._has_axes()):
            self.wrapped.append(item)
        elif not (names_axis or (bulleted and label)) and (row := self._cells(line)):
            self._row(number, row)
        elif label and (names_axis or (bulleted and not (in_list and self.after_blank))):
            if not in_list or (indent, bulleted) != (self.indent, self.bulleted):
                self._begin(number, "list")
            self._end_item()
            self.indent, self.bulleted, self.item, self.wrapped = indent, bulleted, (label[0], number), [label[1]]
        elif in_list and bulleted and not self.after_blank:
            self._end_item()  # A remark among the rows.
        else:
            self.close()
        self.after_blank = False

    def _has_axes(self) -> bool:
        return bool((self.open and self.open.rows) or _axis(self.item[0]))

    def _cells(self, line: str) -> list[str]:
        # A table copied from a web page or a spreadsheet has tabs between its cells.
        first, tab, rest = line.lstrip().partition("\t")
        if tab and "|" not in first and not rest.lstrip().startswith("|"):
            return [cell.strip() for cell in line.lstrip().split("\t")]
        return markup.cells(line, len(self.header))

    def _row(self, number: int, row: list[str]) -> None:
        if markup.is_ruler(row) or not any(row):
            return
        names = [_name(cell).lower() for cell in row]
        at = next((index for index, cell in enumerate(row[:2]) if _axis(cell)), None)
        in_table = self.open is not None and self.open.form == "table"
        if "axis" in names[:2] or not in_table or (self.after_blank and at is None):
            self._begin(number, "table")
            if at is None or "axis" in names[:2]:
                self.header = names
                name = names.index("axis") if "axis" in names else 0
                values = (index for index in range(name + 1, len(row)) if VALUE_COLUMN.search(names[index]))
                self.columns = (name, next(values, name + 1))
                return
        if at is not None and self.open and not self.open.rows and "axis" not in self.header:
            self.columns = (at, max(at + 1, self.columns[1]))
        name, value = self.columns
        if len(row) > name:
            # In the last column, a pipe that nobody escaped is part of the value.
            pieces = row[value:] if value == len(self.header) - 1 else row[value : value + 1]
            self._add(row[name], " | ".join(filter(None, pieces)), number)

    def _add(self, name: str, value: str, number: int) -> None:
        assert self.open is not None
        if not (axis := _axis(name)):
            if _name(name):
                self.open.extra.setdefault(_name(name), value)
        elif axis in self.open.rows:
            self.open.repeated.append((axis, number))
        else:
            self.open.rows[axis], self.open.lines[axis] = value, number

    def _begin(self, number: int, form: str) -> None:
        self.close()
        self.open = FoundContract(number, form, self.heading)

    def _end_item(self) -> None:
        if self.wrapped:
            self._add(self.item[0], " ".join(self.wrapped).strip(), self.item[1])
        self.wrapped = []

    def close(self) -> None:
        self._end_item()
        if self.open and len(self.open.rows) >= (1 if "axis" in self.header else 2):
            self.found.append(self.open)
        self.open, self.header, self.columns = None, [], (0, 1)
