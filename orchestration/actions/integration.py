"""Merging workstreams that each pass alone. The result is a new subject, and starts with no evidence."""

from orchestration.git import compare
from orchestration.git.repo import Author
from orchestration.git.store import Store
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
    if not all(part.change for part in parts):  # One was submitted again just now.
        return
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
    """A commit that holds exactly the changes that were judged."""
    store, changes = cycle.project.store, [part.change for part in parts if part.change]
    base = changes[0].base
    tree = store.tree_of(base)
    for place, (part, change) in enumerate(zip(parts, changes, strict=True)):
        tree, conflicts = compare.apply_step(store, tree, change.base, change.merged)
        if conflicts:
            earlier = some([other.key for other in parts[:place]], 5) or "the target"
            raise GitFailed(f"workstream {part.key} conflicts with {earlier} in {some(conflicts, 10)}")
    commit = _plain_merge(store, parts)
    # Git's own merge loses work when one writer merged another's branch and then undid its files.
    if commit is None or compare.merge(store, base, commit).clean_tree != tree:
        commit = store.make_commit(tree, [base, *(part.head for part in parts)], "Merge the workstreams", Author())
    store.keep(commit)
    return commit


def _plain_merge(store: Store, parts: list[Cycle]) -> str | None:
    commit = parts[0].head
    for part in parts[1:]:
        if store.is_ancestor(commit, part.head):
            commit = part.head
        elif tree := compare.merge(store, commit, part.head).clean_tree:
            commit = store.make_commit(tree, [commit, part.head], f"Merge workstream {part.key}", Author())
        else:
            return None
    return commit
