"""Finding an old phase that was rewritten, by keeping each phase as it was first seen."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from orchestration.formats.markup import Line
from orchestration.rules.words import one_line

from . import layout
from .faults import Fault, in_phase
from .record import Phase, Record, is_approval


class Kept(NamedTuple):
    lines: list[str]
    where: str  # such as "in commit 4c1e9ab"
    final: bool  # A later phase or an approval rests on it.


def keep(kept: Sequence[Kept], record: Record, where: str) -> list[Kept]:
    """What is kept once this version has been seen too. Only the last phase can grow, or be mended as a draft."""
    if record.dialect == "legacy":
        return list(kept)
    result = list(kept)
    for phase in record.phases[max(len(kept) - 1, 0) :]:
        last = phase is record.phases[-1]
        now = Kept([line.text for line in phase.substance], where, not last or bool(phase.identity(layout.APPROVED)))
        if phase.index >= len(kept):
            result.append(now)
        elif (old := kept[phase.index]).lines == now.lines:
            result[-1] = old._replace(final=old.final or now.final)
        elif _only_added_to(old, phase) or (last and not old.final):
            result[-1] = now._replace(final=old.final or now.final)
    return result


def _only_added_to(old: Kept, phase: Phase) -> bool:
    had = set(old.lines)
    lines = [line.text for line in phase.substance if line.text in had or not is_approval(line)]
    return lines[: len(old.lines)] == old.lines


def edited_draft(kept: Sequence[Kept], record: Record) -> Iterator[Fault]:
    """For the version that comes after `kept`."""
    if kept and len(kept) == len(record.phases) and record.dialect != "legacy":
        old, phase = kept[-1], record.phases[-1]
        if not old.final and not _only_added_to(old, phase):
            yield _difference(old, phase, "the last phase was edited")._replace(level="warning")


def rewritten(kept: Sequence[Kept], record: Record) -> Iterator[Fault]:
    """`kept` has seen this version. Putting the old words back clears the fault."""
    if kept and record.dialect == "legacy":
        yield Fault(1, f"this was a checked record {kept[0].where}, and has lost its marker", "put it back")
    for old, phase in zip(kept, record.phases, strict=False):
        if old.lines != [line.text for line in phase.substance]:
            yield _difference(old, phase, "an old phase was rewritten")
    for old in kept[len(record.phases) :]:
        message = f"the phase `{one_line(old.lines[0], 80)}` was there {old.where}, and was removed"
        yield Fault(len(record.lines), message, "put it back, and append the correction")


def _difference(old: Kept, phase: Phase, what: str) -> Fault:
    end = Line(phase.substance[-1].number, "", False)
    before, now = next((a, b) for a, b in zip([*old.lines, ""], [*phase.substance, end], strict=False) if a != b.text)
    was = f"this line read: {one_line(before, 160)}" if before else "it ended before this line"
    return in_phase(phase, f"{what}; {old.where} {was}", "restore it, and append the correction", now.number)
