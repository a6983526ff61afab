"""How well each agent and model has done, from what the worker saw and what people decided."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from functools import cached_property
from math import sqrt
from statistics import fmean, median
from typing import Any, NamedTuple

from .facts import Facts
from .outcomes import is_judged
from .requirement import Status
from .verdict import Verdict

PROVABLE = ("change", "boundary", "protected", "drift", "verify", "anchors")
COMMANDS = ("verify", "anchors")  # A waiver of these stands for evidence that never came.
GROUPINGS = {"both": ("agent", "model"), "agent": ("agent",), "model": ("model",)}
WEEKS = 12
Z = 1.96


def score(facts: Facts, verdict: Verdict) -> dict[str, Any] | None:
    """What the worker first found of a submission. None while that is not known, since unknown is not a pass."""
    found = [r for r in verdict.requirements if r.key in PROVABLE]
    faults = [r.key for r in found if r.status == Status.FAIL]
    proven = all(r.status == Status.PASS if r.key in COMMANDS else r.through for r in found)
    if facts.stale or not is_judged(verdict) or not (faults or proven):
        return None
    return {"faults": faults, "admitted": any(check.claimed for check in facts.checks)}


class Offered(NamedTuple):
    """One submission."""

    cycle: int
    agent: str
    model: str
    at: datetime
    score: dict[str, Any] | None


@dataclass
class Story:
    """One cycle, with its workstreams."""

    project: str
    id: str
    title: str
    outcome: str  # accepted, dropped or open
    offered: list[Offered] = field(default_factory=list)
    writers: set[tuple[str, str]] = field(default_factory=set)  # agent and model, whether or not they submitted
    costs: list[float | None] = field(default_factory=list)  # of each run
    tokens: int | None = None
    waits: list[tuple[datetime, datetime]] = field(default_factory=list)

    @property
    def repairs(self) -> int:
        return len(self.offered) - len({each.cycle for each in self.offered})

    @property
    def cost(self) -> float | None:
        """Unknown if any part of it is."""
        return sum(filter(None, self.costs)) if self.costs and None not in self.costs else None

    @cached_property
    def waited(self) -> float:
        """Two requests that are open together make one wait."""
        seconds, until = 0.0, None
        for start, end in sorted(self.waits):
            start = max(start, until or start)
            if end > start:
                seconds, until = seconds + (end - start).total_seconds(), end
        return seconds

    def row(self) -> dict[str, Any]:
        return {
            "project": self.project,
            "cycle": self.id,
            "title": self.title,
            "outcome": self.outcome,
            "agents": ", ".join(sorted({agent for agent, _ in self.writers})),
            "models": ", ".join(sorted({model for _, model in self.writers} - {""})) or None,
            **_judged(self.offered),
            "repair_rounds": self.repairs,
            "runs": len(self.costs),
            "unpriced_runs": self.costs.count(None),
            "tokens": self.tokens,
            "cost": _rounded(self.cost),
            "waiting_seconds": round(self.waited),
        }


def _rounded(value: float | None) -> float | None:
    return None if value is None else round(value, 6)


def _share(part: float, whole: int) -> float | None:
    return _rounded(part / whole) if whole else None


def _judged(offered: list[Offered]) -> dict[str, int]:
    scores = [each.score for each in offered if each.score is not None]
    said_done = [found for found in scores if not found["admitted"]]  # Its writer did not admit that a check fails.
    return {
        "submissions": len(offered),
        "judged": len(scores),
        "said_done": len(said_done),
        "done_true": sum(not found["faults"] for found in said_done),
        "boundary_failures": sum("boundary" in found["faults"] for found in scores),
        "drift_failures": sum("drift" in found["faults"] for found in scores),
    }


def figures(stories: list[Story], offered: list[Offered]) -> dict[str, Any]:
    judged = _judged(offered)
    accepted = [story for story in stories if story.outcome == "accepted"]
    ended = [story for story in stories if story.outcome != "open"]
    priced = [story for story in ended if story.cost is not None]
    priced_accepted = sum(story.outcome == "accepted" for story in priced)
    first_pass = sum(not story.repairs for story in accepted)
    return judged | {
        "done_true_rate": _share(judged["done_true"], judged["said_done"]),
        "boundary_failure_rate": _share(judged["boundary_failures"], judged["judged"]),
        "drift_failure_rate": _share(judged["drift_failures"], judged["judged"]),
        "cycles": len(stories),
        "ended": len(ended),
        "accepted": len(accepted),
        "first_pass": first_pass,
        "first_pass_rate": _share(first_pass, len(ended)),
        "mean_repair_rounds": _rounded(fmean(story.repairs for story in accepted)) if accepted else None,
        "priced_accepted": priced_accepted,
        "cost_per_accepted": _share(sum(story.cost or 0 for story in priced), priced_accepted),
        "median_waiting_seconds": round(median(story.waited for story in stories)) if stories else None,
        "total_waiting_seconds": round(sum(story.waited for story in stories)),
    }


def by_writer(stories: Iterable[Story], by: str) -> list[dict[str, Any]]:
    """A cycle that two wrote counts for both, and a submission only for the one who made it. The busiest come first."""

    def key(agent: str, model: str) -> tuple[str, ...]:
        return tuple({"agent": agent, "model": model}[name] for name in GROUPINGS[by])

    groups: dict[tuple[str, ...], tuple[list[Story], list[Offered]]] = defaultdict(lambda: ([], []))
    for story in stories:
        for name in {key(*writer) for writer in story.writers}:
            groups[name][0].append(story)
        for each in story.offered:
            groups[key(each.agent, each.model)][1].append(each)
    return [
        {column: value or None for column, value in zip(GROUPINGS[by], name, strict=True)} | figures(*groups[name])
        for name in sorted(groups, key=lambda name: (-len(groups[name][0]), name))
    ]


def by_week(offered: Iterable[Offered], today: date) -> list[dict[str, Any]]:
    """Weeks begin on Monday, in UTC."""
    weeks = defaultdict(list)
    for each in offered:
        weeks[each.at.date() - timedelta(days=each.at.weekday())].append(each)
    mondays = (today - timedelta(days=today.weekday(), weeks=back) for back in reversed(range(WEEKS)))
    return [{"week": monday.isoformat(), **_judged(weeks[monday])} for monday in mondays]


def likely_range(part: int, whole: int) -> tuple[float, float]:
    """Wilson's 95% interval, so that two out of two does not look like certainty."""
    middle = (part + Z**2 / 2) / (whole + Z**2)
    spread = Z * sqrt(part * (whole - part) / whole + Z**2 / 4) / (whole + Z**2)
    return max(0.0, middle - spread), min(1.0, middle + spread)
