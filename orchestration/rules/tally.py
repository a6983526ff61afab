"""How many tests a check ran."""

from dataclasses import asdict, dataclass
from typing import Any

from .words import count


@dataclass
class Tally:
    ran: int = 0  # passed or failed, and not skipped
    failed: int = 0
    skipped: int = 0

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(self.ran + other.ran, self.failed + other.failed, self.skipped + other.skipped)

    def stored(self, source: str) -> dict[str, Any]:
        return asdict(self) | {"source": source}


def shortfall(tests: dict[str, Any] | None, least: int) -> str:
    """Why a count is a failure, though the command exited 0."""
    if not tests or "problem" in tests:
        return ""
    if tests["failed"] or tests["ran"] >= least:
        return described(tests) if tests["failed"] else ""
    return f"{described(tests)}, and at least {least:,} must"


def described(tests: dict[str, Any] | None) -> str:
    """A run's stored count, in words."""
    if not tests:
        return ""
    if "problem" in tests:
        return f"tests not counted: {tests['problem']}"
    others = "".join(f", {tests[key]:,} {key}" for key in ("failed", "skipped") if tests[key])
    return f"{count(tests['ran'], 'test')} ran{others} (from {tests['source']})"
