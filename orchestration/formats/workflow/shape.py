"""The shape that a dialect asks of a record. For V these are the published validator's rules, as exact as it is."""

import re
from collections.abc import Iterator

from . import layout
from .faults import Fault, in_phase
from .layout import table_line
from .record import PHASE, Phase, Record

PREVIEW = ("Preview", "URL", "HTML", "SHA-256", "Status")
DIRECTIONS = ("Direction", "Tab", "Status")
BUGS = ("Finding", "Evidence", "Classification", "Route")
LAYERS = ("route", "page", "layout", "overlay", "block", "composite", "branch", "leaf", "shell")
ACTIONS = {
    layout.COMPONENTS: ("REUSE", "ADD", "MODIFY", "MOVE", "REMOVE"),
    layout.PROPS: ("KEEP", "ADD", "REMOVE", "RENAME", "RETYPE", "MAKE_REQUIRED", "MAKE_OPTIONAL", "CHANGE_DEFAULT"),
}
DEFERS = re.compile(r"\*|<[^<>]++>|\b(?:tbd|todo|later|apply (?:will|decides))\b", re.IGNORECASE)
PLACES = ("Source", "Trust", "Skills", "Workflow root", "Workflow")
# Each field, the field that it is derived from, and what is added to that.
DERIVED = (("Trust", "Source", "/.claude"), ("Skills", "Trust", "/skills"), ("Workflow root", "Source", "/.workflows"))


def shape_faults(record: Record) -> Iterator[Fault]:
    yield from _place(record)
    if record.dialect == "S":
        if record.marked:
            yield Fault(1, "this is dialect S, and the marker claims V", "remove the marker", "warning")
        for phase in record.phases:
            yield from _phase_in_s(phase)
        return
    first = ("start", "plan") if record.kind == "fidel" else ("plan",)
    if not record.phases or record.phases[0].name not in first:
        at = record.phases[0].line if record.phases else 1
        yield Fault(at, f"the first phase must be {first[0]}", f"begin with `## {first[0]}`")
    for line in record.lines:
        if line.fenced and PHASE.fullmatch(line.text):
            yield Fault(line.number, "dialect V takes this line for a phase, even in a code block", "indent it")
    for phase in record.phases:
        yield from _phase_in_v(phase)
        if record.kind == "designs":
            yield from _design(phase)
    yield from _first_apply(record)
    if record.kind == "fidel":
        yield from _sessions(record)


def _place(record: Record) -> Iterator[Fault]:
    kinds = layout.KINDS[record.dialect]
    if record.path.count("/") != 2:
        yield Fault(1, "the path must be <kind>/<app>/<name>.md", f"move it there, below {layout.ROOT}/")
    elif record.kind not in kinds:
        yield Fault(1, f"unknown workflow kind: {record.kind}", f"use one of {', '.join(kinds)}")


def _phase_in_s(phase: Phase) -> Iterator[Fault]:
    for heading in (layout.CONTEXT, *layout.OUTPUTS):
        section, columns = phase.named.get(heading), layout.OUTPUTS.get(heading)
        if section is None:
            yield in_phase(phase, f"missing {heading}", f"add `### {heading}`")
        elif columns and tuple(section.columns) != columns:
            yield in_phase(phase, f"missing table {table_line(columns)}", "use exactly these columns", section.line)
    for name in layout.FIELDS["S"] if layout.CONTEXT in phase.named else ():
        if not phase.said(name):
            yield in_phase(phase, f"missing context row {name}", "add it", phase.named[layout.CONTEXT].line)
    if phase.said("Phase").lower() not in ("", phase.name):
        yield _other_phase(phase)


def _other_phase(phase: Phase) -> Fault:
    return in_phase(phase, "Phase is not the heading's word", f"write `| Phase | {phase.name} |`", _at(phase, "Phase"))


def _at(phase: Phase, name: str) -> int:
    """The line of a CONTEXT field or of a section, or else the nearest that there is."""
    found = phase.context.get(name) or phase.named.get(name if name in layout.OUTPUTS else layout.CONTEXT)
    return found.line if found else phase.line


def _phase_in_v(phase: Phase) -> Iterator[Fault]:
    text = phase.text
    if text.startswith("##  "):
        yield in_phase(phase, "dialect V does not take this for a phase", "leave one space after ##")
    if phase.name == "approve":
        yield in_phase(phase, "dialect V has no phase called approve", "call it review", level="warning")
    for heading in (layout.CONTEXT, *layout.OUTPUTS):
        if f"### {heading}" not in text:
            yield in_phase(phase, f"missing {heading}", f"add `### {heading}`, as a heading")
    for name in layout.FIELDS["V"]:
        if f"| {name} |" not in text:
            yield in_phase(phase, f"missing context row {name}", f"add `| {name} | … |`", _at(phase, name))
    for heading, columns in layout.OUTPUTS.items():
        if (header := table_line(columns)) not in text:
            fix = f"give {heading} exactly this header, with single spaces"
            yield in_phase(phase, f"missing table {header}", fix, _at(phase, heading))
    if "| Phase |" in text and f"| Phase | {phase.name} |" not in text:
        yield _other_phase(phase)
    if "| Language |" in text and "| Language | vi |" not in text:
        yield in_phase(phase, "Language must be vi", "write `| Language | vi |`", _at(phase, "Language"))
    places = {name: _stated(phase, name).replace("\\", "/").removesuffix("/").lower() for name in PLACES}
    for name, origin, added in DERIVED:
        if places[origin] and f"| {name} |" in text and places[name] != places[origin] + added:
            yield in_phase(
                phase, f"{name} must be {origin} + {added}", "correct it, without backticks", _at(phase, name)
            )
    if (root := places["Workflow root"]) and "| Workflow |" in text and not places["Workflow"].startswith(f"{root}/"):
        yield in_phase(phase, "Workflow must lie under Workflow root", "give its whole path", _at(phase, "Workflow"))


def _stated(phase: Phase, name: str) -> str:
    """A CONTEXT value as V takes it: from a row that begins and ends with a pipe."""
    match = re.search(rf"^\| *+{name} *+\|(.*)\|$", phase.text, re.IGNORECASE | re.MULTILINE)
    return match[1].strip() if match else ""


def _cites(phase: Phase, label: str) -> bool:
    return bool(re.search(rf"{label}\s*+:", phase.text, re.IGNORECASE))


def _first_apply(record: Record) -> Iterator[Fault]:
    """Only what is there in a form that V does not take. What is missing altogether is found for every dialect."""
    if not (apply := next((phase for phase in record.phases if phase.name == "apply"), None)):
        return
    approving = [phase for phase in record.phases[: apply.index] if phase.identity(layout.APPROVED)]
    if approving and not any(phase.name == "review" and _cites(phase, layout.APPROVED) for phase in approving):
        yield in_phase(apply, f"no earlier review has the line `{layout.APPROVED}:`", "approve it in a review phase")
    for label in (layout.APPLIED, *((layout.BASELINE, layout.TRACKED) if record.kind == "designs" else ())):
        if not _cites(apply, label) and (apply.identity(label) or label == layout.TRACKED):
            yield in_phase(apply, f"missing the line `{label}:`", "add it, on a line of its own")


def _rows_under(phase: Phase, columns: tuple[str, ...]) -> list[tuple[int, list[str]]]:
    """These tables are found by their exact header, and end at the first line that is no row."""
    texts, header, rows = [line.text for line in phase.lines], table_line(columns), []
    for line in phase.lines[texts.index(header) + 2 :] if header in texts else ():
        if not line.text.startswith("|"):
            break
        cells = [cell.strip().strip("`") for cell in line.text.split("|")[1:-1]]
        rows.append((line.number, cells + [""] * (len(columns) - len(cells))))
    return rows


def _design(phase: Phase) -> Iterator[Fault]:
    for name in ("Project", "Frontend", "Backend"):
        if f"| {name} |" in phase.text and not _stated(phase, name):
            yield in_phase(phase, f"{name} is empty", "name it", _at(phase, name))
    if phase.name == "plan" and not _cites(phase, layout.SESSION):
        yield from _preview(phase)
    if phase.name == "review" and _cites(phase, layout.APPROVED):
        yield from delta_faults(phase)


def _preview(phase: Phase) -> Iterator[Fault]:
    previews, instead = _rows_under(phase, PREVIEW), f"or give the design's `{layout.SESSION}:`"
    if len(previews) != 1:
        yield in_phase(phase, f"needs one row under {table_line(PREVIEW)}", f"list the one preview, {instead}")
    for line, cells in previews:
        row = " ".join(cells).lower()
        port = re.search(r"https?://(?:127\.0\.0\.1|localhost):([0-9]{1,6})", row)
        needs = {
            "a loopback URL with a port from 8080": port and 8080 <= int(port[1]) <= 65_535,
            "an index.html": "index.html" in row,
            "a SHA-256 of 64 digits": re.search(r"\b[0-9a-f]{64}\b", row),
        }
        yield from (in_phase(phase, f"the preview lacks {need}", "add it", line) for need in needs if not needs[need])
    if not 2 <= len(_rows_under(phase, DIRECTIONS)) <= 4:
        yield in_phase(phase, f"needs 2 to 4 rows under {table_line(DIRECTIONS)}", f"list the directions, {instead}")


def delta_faults(phase: Phase) -> Iterator[Fault]:
    tables = {heading: _rows_under(phase, columns) for heading, columns in layout.DELTAS.items()}
    for heading, rows in tables.items():
        if not rows or f"### {heading}" not in phase.text:
            fix = f"add `### {heading}` with rows under {table_line(layout.DELTAS[heading])}"
            yield in_phase(phase, f"a design is approved without its {heading}", fix)
        for line, cells in rows:
            if cells[2] not in ACTIONS[heading]:
                yield in_phase(phase, f"unknown action {cells[2]}", f"use one of {', '.join(ACTIONS[heading])}", line)
            if deferred := next(filter(None, map(DEFERS.search, cells)), None):
                yield in_phase(phase, f"{heading} defers with `{deferred[0]}`", "say it exactly", line)
    with_props = {cells[0] for _, cells in tables[layout.PROPS]}
    for line, (layer, owner, action, *_) in tables[layout.COMPONENTS]:
        if layer not in LAYERS:
            yield in_phase(phase, f"unknown layer {layer}", f"use one of {', '.join(LAYERS)}", line)
        if action != "REUSE" and owner not in with_props:
            yield in_phase(phase, f"{owner} has no row in {layout.PROPS}", "add one; KEEP will do", line)


def _sessions(record: Record) -> Iterator[Fault]:
    session = before = ""
    for phase in (phase for phase in record.phases if phase.name in layout.EVENTS):
        named, status = verbatim(phase, layout.SESSION), "finalized" if phase.name == "finality" else "open"
        if phase.name == "start":
            if session and before != "finality":
                yield in_phase(phase, f"session {session} is still open", "close it with end and finality first")
            if session and not _cites(phase, layout.CONTINUES):
                yield in_phase(phase, "a new session must name the last", f"add `{layout.CONTINUES}: {session}`")
            if not (session := named):
                yield in_phase(phase, f"missing {layout.SESSION}", f"add the line `{layout.SESSION}: …`")
        elif not session:
            yield in_phase(phase, "no session has started", "begin with `## start`")
            continue
        elif before == "finality":
            yield in_phase(phase, f"session {session} is finalized", "go on with a new `## start`")
            continue
        elif named != session:
            yield in_phase(phase, f"{layout.SESSION} is not its start's", f"write `{layout.SESSION}: {session}`")
        if verbatim(phase, layout.STATUS) != status:
            yield in_phase(phase, f"{layout.STATUS} must be {status}", f"write `{layout.STATUS}: {status}`")
        if phase.name == "end" and not ("### RELATED BUGS" in phase.text and table_line(BUGS) in phase.text):
            yield in_phase(phase, "missing RELATED BUGS", f"add that heading, and {table_line(BUGS)}")
        if phase.name == "finality" and before != "end":
            yield in_phase(phase, "finality must directly follow an end", "append `## end` first")
        if phase.name == "finality" and verbatim(phase, layout.FINALIZED) != session:
            yield in_phase(phase, "it does not name the session it closes", f"write `{layout.FINALIZED}: {session}`")
        before = phase.name


def verbatim(phase: Phase, label: str) -> str:
    """All of a line's value: a session's id must be repeated letter for letter, backticks too."""
    match = re.search(rf"^{label}:(.*)", phase.text, re.IGNORECASE | re.MULTILINE)
    return match[1].strip() if match else ""
