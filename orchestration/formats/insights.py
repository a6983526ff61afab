"""The figures on agents in words and as bars, the same on the page and in a terminal."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from orchestration.rules.insights import likely_range
from orchestration.rules.runner import dollars
from orchestration.rules.words import count, duration

Row = Mapping[str, Any]


def _percent(share: float) -> str:
    """Only all is 100%, and only none is 0%."""
    return f"{share if share in (0, 1) else min(max(share, 0.01), 0.99):.0%}"


class Measure(NamedTuple):
    key: str
    title: str
    meaning: str
    show: Callable[[float], str]
    whole: str  # the figure that says how much it rests on
    part: str = ""  # for a rate
    tone: str = "plain"

    def value(self, row: Row) -> str:
        if row[self.key] is not None:
            return self.show(row[self.key])
        return "unpriced" if self.key == "cost_per_accepted" and row["accepted"] else "no data"

    def basis(self, row: Row) -> str:
        if row[self.key] is None:
            return ""
        if self.key == "cost_per_accepted" and row[self.whole] < row["accepted"]:
            return f"{row[self.whole]:,} of {row['accepted']:,} priced"
        return f"{row[self.part]:,} of {row[self.whole]:,}" if self.part else count(row[self.whole], "cycle")


MEASURES = (
    Measure(
        "done_true_rate",
        "“Done” was true",
        "Submissions that passed the worker's checks, of those offered as done.",
        _percent,
        "said_done",
        "done_true",
        "good",
    ),
    Measure(
        "first_pass_rate",
        "Accepted first time",
        "Cycles accepted without a repair, of those that have ended.",
        _percent,
        "ended",
        "first_pass",
        "good",
    ),
    Measure(
        "boundary_failure_rate",
        "Boundary failures",
        "Submissions that changed a file outside their boundary.",
        _percent,
        "judged",
        "boundary_failures",
        "bad",
    ),
    Measure(
        "drift_failure_rate",
        "Drift failures",
        "Submissions that departed from the contract.",
        _percent,
        "judged",
        "drift_failures",
        "bad",
    ),
    Measure(
        "mean_repair_rounds",
        "Repair rounds",
        "Further submissions that an accepted cycle took, on average.",
        "{:.1f}".format,
        "accepted",
    ),
    Measure(
        "cost_per_accepted",
        "Cost per accepted cycle",
        "All runs of the cycles that ended, reviews and dropped work included.",
        dollars,
        "priced_accepted",
    ),
    Measure(
        "median_waiting_seconds",
        "Waiting on people",
        "How long a cycle had a request in the queue: the median.",
        duration,
        "cycles",
    ),
)


class Bar(NamedTuple):
    name: str
    value: str
    basis: str
    width: float  # These three are percentages of the plot's width.
    low: float = 0
    high: float = 0


def name_of(row: Row) -> str:
    return " · ".join(row[part] or "model not reported" for part in ("agent", "model") if part in row)


def bars(measure: Measure, rows: Sequence[Row]) -> list[Bar]:
    longest = 1 if measure.part else max((row[measure.key] or 0 for row in rows), default=0) or 1
    found = []
    for row in rows:
        ends = likely_range(row[measure.part], row[measure.whole]) if measure.part and row[measure.whole] else ()
        lengths = (round(100 * length / longest, 1) for length in (row[measure.key] or 0, *ends))
        found.append(Bar(name_of(row), measure.value(row), measure.basis(row), *lengths))
    return found
