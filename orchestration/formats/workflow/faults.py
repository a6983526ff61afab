"""What is wrong with a record, and where."""

from typing import NamedTuple

from .record import Phase

LONGEST = 1_000  # One long label may be quoted in a fault of every phase.


class Fault(NamedTuple):
    line: int
    message: str
    fix: str
    level: str = "error"


def in_phase(phase: Phase, message: str, fix: str, line: int = 0, level: str = "error") -> Fault:
    return Fault(line or phase.line, f"{phase.label}: {message[:LONGEST]}", fix[:LONGEST], level)
