"""Merging workstreams that each pass alone. The result is a new subject, and starts with no evidence."""

from orchestration.git import compare
from orchestration.git.repo import Author
from orchestration.models import Cycle
from orchestration.queries.access import whole_cycles
from orchestration.queries.gate import verdict_for
from orchestration.queries.workstreams import parts_of, state_of
from orchestration.rules.errors import GitFailed
from orchestration.rules.requirement import Status
from orchestration.rules.roles import CYCLEGATE
from orchestration.rules.words import short, some

from .base import record
from .settle import changing


def integrate(cycle_id: int) -> None:
    cycle = whole_cycles().filter(pk=cycle_id).first()
    if cycle is None or not _due(cycle):
        return
    parts, commit, problem = parts_of(cycle), "", ""
    try:
        commit = _merge(cycle, parts)
    except GitFailed as error:
        problem = error.message
    with changing(cycle, even_closed=True) as cycle:
        if not _due(cycle) or state_of(parts_of(cycle)) != state_of(parts):
            return
        cycle.merge_problem = {"parts": state_of(parts), "why": problem} if problem else None
        if problem:
            record(CYCLEGATE, "workstreams.conflict", "could not merge the workstreams", cycle, note=problem)
            return
        number = cycle.submissions.count() + 1
        cycle.submission = cycle.submissions.create(
            number=number, commit=commit, parts=state_of(parts), by=CYCLEGATE.name
        )
        cycle.inspection, cycle.land_problem = None, ""
        record(CYCLEGATE, "work.submitted", f"merged the workstreams as {short(commit)}", cycle, commit=commit)


def _due(cycle: Cycle) -> bool:
    merging = verdict_for(cycle).get("integration")
    return not cycle.halt and merging is not None and merging.status == Status.RUNNING


def _merge(cycle: Cycle, parts: list[Cycle]) -> str:
    store, commit = cycle.project.store, parts[0].head
    for place, part in enumerate(parts[1:], 1):
        if store.is_ancestor(commit, part.head):
            commit = part.head
        elif not store.is_ancestor(part.head, commit):
            merge = compare.merge(store, commit, part.head)
            if merge.conflicts:
                earlier = some([other.key for other in parts[:place]], 5)
                raise GitFailed(f"workstream {part.key} conflicts with {earlier} in {some(merge.conflicts, 10)}")
            commit = store.make_commit(merge.tree, [commit, part.head], f"Merge workstream {part.key}", Author())
    store.keep(commit)
    return commit
