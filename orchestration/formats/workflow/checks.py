"""Every check that needs only the record's own text."""

import re
from collections.abc import Iterator
from itertools import pairwise

from . import layout
from .faults import Fault, in_phase
from .record import Phase, Record, known_heading
from .shape import shape_faults
from .touching import touching_faults

ORDER = (layout.CONTEXT, *layout.OUTPUTS)


def faults_of(record: Record) -> list[Fault]:
    """By line. A legacy record is evidence as it is, and is not checked."""
    if record.dialect == "legacy":
        return []
    found = [*shape_faults(record), *_revisions(record)]
    if record.open_fence:
        found.append(Fault(record.open_fence, "this code block is never closed", "close it", "warning"))
    for phase in record.phases:
        found += [*_tables(phase), *touching_faults(record, phase)]
    return sorted(found, key=lambda fault: fault.line)


def _tables(phase: Phase) -> Iterator[Fault]:
    present = [heading for heading in phase.named if heading in ORDER]
    for earlier, later in pairwise(present):
        if ORDER.index(earlier) > ORDER.index(later):
            message = f"tables out of order: {later} comes after {earlier}"
            yield in_phase(phase, message, f"keep the order {', '.join(ORDER)}", phase.named[later].line)
    for heading in (heading for heading in present if heading in layout.OUTPUTS):
        section = phase.named[heading]
        if section.columns and not section.all_rows:
            yield in_phase(phase, f"{heading} is empty, and has no None row", "add a row that says None", section.line)
        elif section.rows and (none := next((row for row in section.all_rows if row.empty), None)):
            message = f"{heading} has a None row beside a real one"
            yield in_phase(phase, message, "remove it, or reword it if it is a real one too", none.line, "warning")
    repeated = (s for s in phase.sections if (name := known_heading(s)) in ORDER and phase.named[name] is not s)
    if second := next(repeated, None):
        message = f"a second {second.heading}; only the first of each table is read"
        yield in_phase(phase, message, "start a new phase for it", second.line, "warning")


def _revisions(record: Record) -> Iterator[Fault]:
    approving: Phase | None = None
    replanned, baselined = False, set[str]()
    for phase in record.phases:
        if phase.name == "apply":
            yield from _apply(phase, approving, replanned, baselined)
        elif phase.identity(layout.APPROVED):
            approving, replanned = phase, False
            yield from _binding(record, phase)
        replanned |= phase.name == "plan" and phase is not approving


def approved_hashes(record: Record, phase: Phase) -> list[str]:
    """An approval is written into the phase that asked for it, or into the next."""
    return record.hashes[max(phase.index - 1, 0) : phase.index + 1]


def _binding(record: Record, phase: Phase) -> Iterator[Fault]:
    bound = phase.record_lines.get(layout.BOUND)
    if bound and bound.text.removeprefix("sha256:") not in approved_hashes(record, phase):
        message = f"the text above is not the text that was approved as {phase.identity(layout.APPROVED)}"
        yield in_phase(phase, message, "restore it, or ask for approval of a new revision", bound.line)


def _apply(phase: Phase, approving: Phase | None, replanned: bool, baselined: set[str]) -> Iterator[Fault]:
    applied, approved = phase.record_lines.get(layout.APPLIED), approving and approving.identity(layout.APPROVED)
    if not approved:
        yield in_phase(phase, f"no earlier phase has `{layout.APPROVED}:`", "get a revision approved first")
    if not applied:
        yield in_phase(phase, f"missing {layout.APPLIED}", f"add `{layout.APPLIED}: {approved or '…'}`")
    elif approved and applied.text != approved:
        message = f"the applied revision is {applied.text}, and the approved one is {approved}"
        yield in_phase(phase, message, "apply what was approved, or get this approved", applied.line)
    elif approved and replanned:
        message = f"a plan was appended after {approved} was approved"
        yield in_phase(phase, message, "get it approved, if any of it was applied", applied.line, "warning")
    # A revision that takes several phases to apply has one baseline.
    if _names_commit(phase):
        baselined.add(phase.identity(layout.APPLIED))
    elif phase.identity(layout.APPLIED) not in baselined:
        fix = f"add `{layout.BASELINE}:` with the commit from before the first edit"
        yield in_phase(phase, "missing baseline commit", fix)


def _names_commit(phase: Phase) -> bool:
    """Work in two repositories gives both, as in `Baseline commit: web 4c1e9ab, api 77d02fe`."""
    found = phase.record_lines.get(layout.BASELINE)
    return bool(found and re.search(r"\b[0-9a-fA-F]{7,64}\b", phase.lines[found.line - phase.line].text))
