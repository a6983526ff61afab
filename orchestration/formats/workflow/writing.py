"""Writing a phase. Whatever the record already says, or can be derived, is filled in."""

from collections.abc import Mapping, Sequence
from typing import Literal

from pydantic import Field

from orchestration.rules.errors import BadInput
from orchestration.rules.strict import Strict

from . import layout
from .layout import table_line
from .record import Record, Row, cleaned
from .shape import verbatim

Rows = list[list[str]]
OWN = ("Purpose", "Phase", "Touching", "Read", "Missing")  # never taken over from an earlier phase


class Table(Strict):
    heading: str = Field(min_length=1)
    columns: list[str] = Field(min_length=1)
    rows: Rows = []


class Ask(Strict):
    question: str = Field(min_length=1)
    options: list[str] = Field([], description="The one that the evidence supports comes first.")


class NewPhase(Strict):
    phase: Literal[layout.PHASES]  # type: ignore[valid-type]
    purpose: str = Field(min_length=1, description="One sentence: what this phase settles.")
    touching: list[str] = Field([], description="The paths that it may write, beside the record.")
    context: dict[str, str] = Field({}, description="CONTEXT fields, where the earlier phases' will not do.")
    evidence: list[Table] = []
    outputs: Rows = Field([], description="[concept, result]")
    changes: Rows = Field([], description="[path, details]. The record's own row is added.")
    approvals: list[Ask] = []
    warnings: Rows = Field([], description="[warning, impact]")
    rejected: Rows = Field([], description="[rejected, instead, why]")
    owed: Rows = Field([], description="[owed, cleared by]")
    revision: str = Field("", pattern=r"^[\w.-]*$", description="Ask for approval of the text, under this label.")
    baseline: str = Field("", description="For apply: the commit from before the first edit.")
    session: str = Field("", description="For start, or a design's plan: the session's id.")


def written_dialect(record: Record) -> str:
    """V, which the published validator accepts, unless the record is in S or of the kind that only S has."""
    return "S" if record.dialect == "S" or record.kind == "setup" else "V"


def appended(record: Record, phase: str) -> str:
    if not record.text.strip():
        return (f"{layout.MARKER}\n\n" if written_dialect(record) == "V" else "") + phase
    return record.text + "\n" * max(2 - (len(record.text) - len(record.text.rstrip("\n"))), 0) + phase


def render(record: Record, new: NewPhase, defaults: Mapping[str, str], approval: Sequence[str] = ()) -> str:
    """`defaults` are CONTEXT values for what no phase has said. `approval` is its record lines."""
    own = f"`{layout.ROOT}/{record.path}`"
    asks = [*new.approvals, *([Ask(question=f"Duyệt revision `{new.revision}`?")] if new.revision else [])]
    changes = [row for row in new.changes if row and not row[0].strip("`").endswith(own.strip("`"))]
    tables = {
        "OUTPUTS": new.outputs,
        "CHANGES": [*([_quoted(row[0]), *row[1:]] for row in changes), [own, "modified" if record.phases else "added"]],
        layout.APPROVALS: [[ask.question, _options(ask.options)] for ask in asks],
        "WARNINGS": new.warnings,
        "REJECTED": new.rejected,
        "OWED": new.owed,
    }
    context = _context(record, new, defaults) | {"Touching": ", ".join([*map(_quoted, new.touching), own])}
    blocks = [
        f"## {new.phase} r{sum(phase.name == new.phase for phase in record.phases) + 1}",
        _table(layout.CONTEXT, ("Field", "Value"), list(context.items())),
        "\n".join([*_record_lines(record, new), *approval]),
        *(_table(_cell(table.heading), table.columns, table.rows) for table in new.evidence),
        *(_table(heading, layout.OUTPUTS[heading], rows) for heading, rows in tables.items()),
    ]
    return cleaned("\n\n".join(filter(None, blocks)) + "\n")


def _context(record: Record, new: NewPhase, defaults: Mapping[str, str]) -> dict[str, str]:
    dialect = written_dialect(record)
    earlier = {name: value.text for phase in record.phases for name, value in phase.context.items() if value.text}
    said = {**defaults, **{name: text for name, text in earlier.items() if name not in OWN}, **new.context}
    if not (source := said.get("Source", "").strip("`").rstrip("/\\")):
        raise BadInput("Give the repository's absolute path as Source, in `context`.", field="context")
    slash = "\\" if "\\" in source else "/"
    trust, root = f"{source}{slash}.claude", f"{source}{slash}{layout.ROOT}"
    usual = dict.fromkeys(("Workdir", "Frontend", "Backend", "Role targets", "Repo / branch"), source)
    usual |= {"Trust": trust, "App": [*record.path.split("/"), ""][1], "Read": "None", "Missing": "None"}
    fixed = {"Source": source, "Purpose": new.purpose, "Phase": new.phase, "Touching": ""}
    fixed |= {"Workflow": slash.join([root, *record.path.split("/")])}
    if dialect == "V":
        fixed |= {"Trust": trust, "Skills": f"{trust}{slash}skills", "Workflow root": root, "Language": "vi"}
    values = usual | said | fixed
    return {name: values.get(name, "") for name in dict.fromkeys([*layout.FIELDS[dialect], *new.context])}


def _record_lines(record: Record, new: NewPhase) -> list[str]:
    last = next(filter(None, (verbatim(phase, layout.SESSION) for phase in reversed(record.phases))), "")
    lines = {layout.SESSION: new.session or last}
    if new.phase in layout.EVENTS:
        lines[layout.STATUS] = "finalized" if new.phase == "finality" else "open"
    if new.phase == "start":
        name = f"{record.path.removesuffix('.md').replace('/', '-')}-{len(record.phases) + 1:02}"
        lines |= {layout.SESSION: new.session or name, layout.CONTINUES: last}
    if new.phase == "finality":
        lines[layout.FINALIZED] = lines[layout.SESSION]
    if new.phase == "apply":
        lines[layout.APPLIED] = record.latest(layout.APPROVED)
        lines |= {layout.BASELINE: new.baseline, layout.TRACKED: new.baseline and f"{new.baseline}..worktree"}
    return [f"{label}: {' '.join(value.split())}" for label, value in lines.items() if value]


def _quoted(path: str) -> str:
    return path if "`" in path else f"`{path}`"


def _options(options: list[str]) -> str:
    """A semicolon separates options, so one inside an option becomes a comma."""
    return "; ".join(option.replace(";", ",") for option in options) or "Đồng ý, hoặc nêu chỗ cần đổi."


def _cell(text: str) -> str:
    return " ".join(text.split()).replace("|", "\\|")


def _table(heading: str, columns: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = [f"### {heading}", "", table_line([_cell(column) for column in columns]), "|" + "---|" * len(columns)]
    for row in rows:
        if len(row) != len(columns) or not row[0].strip():
            raise BadInput(
                f"Each row of {heading} needs {len(columns)} cells, the first not empty: {', '.join(columns)}."
            )
        cells = [_cell(cell) for cell in row]
        if Row(0, cells).empty and cells[0] != "None":  # "None of the tests ran" would read as no row at all.
            cells[0] = f"“{cells[0]}”"
        lines.append(table_line(cells))
    return "\n".join(lines if rows else [*lines, table_line(["None"] * len(columns))])
