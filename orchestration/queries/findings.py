"""A cycle's findings, each where its lines are now. This runs git, so keep it out of transactions."""

from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from orchestration.formats import prompts
from orchestration.formats.text import path_text
from orchestration.git import compare
from orchestration.git.store import Store
from orchestration.models import Cycle, Finding
from orchestration.models.cycles import family_of
from orchestration.models.prepared import prepared
from orchestration.rules.change import SUBMODULE
from orchestration.rules.findings import Hunk, follow, location
from orchestration.rules.roles import Actor
from orchestration.rules.verdict import Verdict

from .screens import failures
from .workstreams import answers_for

findings_on = prepared(lambda cycle: Finding.objects.filter(cycle__in=family_of(cycle)))


class Placed(NamedTuple):
    finding: Finding
    path: str
    line: int
    end_line: int
    outdated: bool  # Its lines were changed or removed. `line` is then where they used to be.

    @property
    def location(self) -> str:
        side = " (before the change)" if self.finding.side == "old" else ""
        return location(self.path, self.line, self.end_line) + side


def placed(cycle: Cycle, actor: Actor | None = None) -> list[Placed]:
    """Those that were sent, and the actor's own drafts."""
    own = actor.name if actor else None
    findings = [each for each in findings_on(cycle.pk) if each.state != Finding.State.DRAFT or each.by == own]
    files = [_file_now(cycle, finding) for finding in findings]
    changed = {(finding.blob, blob) for finding, (_, blob) in zip(findings, files, strict=True) if blob}
    edits = _hunks(cycle.project.store_path, tuple(sorted(pair for pair in changed if pair[0] != pair[1])))
    return [
        Placed(finding, path, *follow(edits.get((finding.blob, blob), []), finding.line, finding.end_line))
        if blob
        else Placed(finding, finding.path, finding.line, finding.end_line, True)
        for finding, (path, blob) in zip(findings, files, strict=True)
    ]


def for_writer(cycle: Cycle) -> list[Placed]:
    """A workstream's writer also gets the findings on the whole that it answers for."""
    on_whole = [each for each in placed(cycle.whole) if each.finding.cycle_id == cycle.whole_id] if cycle.whole else []
    return placed(cycle) + [each for each in on_whole if answers_for(cycle, each.path)]


def _file_now(cycle: Cycle, finding: Finding) -> tuple[str, str]:
    """Its path and its blob. A file that is gone has no blob."""
    change = cycle.last_merge.change if cycle.last_merge else None
    if change is None:
        return finding.path, finding.blob
    store, tree = cycle.project.store.path, change.tree if finding.side == "new" else change.base
    blobs = blobs_of(store, tree)
    path = finding.path if finding.path in blobs else _moves(store, finding.tree, tree).get(finding.path, "")
    return path, blobs.get(path, "")


@lru_cache(maxsize=4)
def blobs_of(store: Path, tree: str) -> dict[str, str]:
    return {path_text(path): blob for path, (mode, blob) in Store(store).entries(tree).items() if mode != SUBMODULE}


@lru_cache(maxsize=16)
def _moves(store: Path, old: str, new: str) -> dict[str, str]:
    return {before: after for after, before in compare.renames(Store(store), old, new).items()}


@lru_cache(maxsize=64)
def _hunks(store: Path, pairs: tuple[tuple[str, str], ...]) -> dict[tuple[str, str], list[Hunk]]:
    return dict(zip(pairs, compare.hunks(Store(store), pairs), strict=True))


def repair_prompt(cycle: Cycle, verdict: Verdict) -> str:
    """All that a request for changes asks of the writer, if there is one. Each workstream has its own."""
    if cycle.brief.workstreams or not any(
        r.key in ("screens", "review", "accept") and r.status == "fail" and r.actor == "writer"
        for r in verdict.requirements
    ):
        return ""
    faults = [f"{r.key}: {r.reason}" for r in verdict.requirements if r.blocks]
    faults += [line for member in dict.fromkeys((cycle, cycle.root)) for line in failures(member)]
    listed = [
        prompts.Asked(
            each.finding.number or 0, each.finding.severity, each.finding.uncertain, each.location, each.finding.text
        )
        for each in for_writer(cycle)
        if each.finding.state == Finding.State.OPEN
    ]
    return prompts.repair(cycle.project.slug, cycle.key, cycle.branch, cycle.brief, faults, listed)
