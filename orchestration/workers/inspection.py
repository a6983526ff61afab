"""Merging a submission with its target, and judging the paths of the result."""

import secrets
from collections import defaultdict
from contextlib import suppress
from functools import cache

from orchestration.formats.text import path_text
from orchestration.git import compare
from orchestration.git.blobs import Blobs, reading
from orchestration.models import Cycle, Run
from orchestration.queries.gate import standing_decisions
from orchestration.rules import boundary, kinds, protected
from orchestration.rules.boundary import ANYWHERE
from orchestration.rules.brief import Brief
from orchestration.rules.chain import digest
from orchestration.rules.change import SUBMODULE, FileChange, collisions, edited_tests, without_bookkeeping
from orchestration.rules.contract import SCOPING, THE_BOUNDARY, is_pinned
from orchestration.rules.drift import AxisVerdict, judge_axes, judge_strays, literal_scope
from orchestration.rules.errors import GitFailed
from orchestration.rules.facts import Change
from orchestration.rules.globs import Globs
from orchestration.rules.limits import require_within
from orchestration.rules.words import some

FIRST_PATHS = 50


def inspect(run: Run) -> Change:
    try:
        return Inspection(run).result()
    except GitFailed:
        # A partial clone may have gained the missing files since we copied it. If not, this says what to do.
        run.project.store.complete(run.project.source, run.basis["target"], run.commit)
        return Inspection(run).result()


class Inspection:
    def __init__(self, run: Run):
        assert run.cycle and run.revision
        self.cycle: Cycle = run.cycle
        self.brief: Brief = run.revision.brief
        self.store = run.project.store
        self.basis = run.basis
        self.head = run.commit
        self.target: str = run.basis["target"]

    def result(self) -> Change:
        store = self.store
        behind, commits = store.apart(self.target, self.head)
        require_within("commits", commits)
        base = self._with_parents()
        merge = compare.merge(store, base, self.head)
        change = Change(target=self.target, base=base, tree=merge.tree, conflicts=merge.conflicts)
        if merge.conflicts:
            return change
        if "foreign" in self.basis and merge.tree == store.tree_of(base):
            self._in_place(change)
        else:
            ahead = not behind if base == self.target else store.is_ancestor(base, self.head)
            change.merged = self.head if ahead else store.make_commit(merge.tree, [base, self.head], "Merge to verify")
            change.behind = 0 if ahead else behind
        change.parents = [parent["identity"] for parent in self.basis.get("parents", [])]
        with reading(store) as blobs:
            self._judge_paths(change, blobs)
        self._compare_with_earlier(change)
        store.keep(*filter(None, (change.base, change.merged, change.earlier)))
        return change

    def _with_parents(self) -> str:
        """The target, with the cycles that this one is stacked on."""
        base = self.target
        for parent in self.basis.get("parents", []):
            if self.store.is_ancestor(parent["merged"], base):
                continue
            # A parent that was squashed is in the target's tree but not in its history. Naming it as an ancestor
            # keeps git from seeing its lines as a conflict with this cycle's changes to them.
            tree = (
                self.store.tree_of(base)
                if parent["landed"]
                else compare.merge(self.store, base, parent["merged"]).clean_tree
            )
            if tree is None:
                raise GitFailed(
                    f"cycle {parent['id']}, which this builds on, conflicts with the target. Mend that first."
                )
            base = self.store.make_commit(tree, [base, parent["merged"]], f"The target with cycle {parent['id']}")
        return base

    def _in_place(self, change: Change) -> None:
        """Work that is already on the target is measured from where the cycle opened, less other people's commits."""
        store, start = self.store, self.cycle.opened_tip
        change.merged = self.head if store.is_ancestor(self.head, self.target) else self.target
        change.tree = store.tree_of(change.merged)
        steps = compare.steps(store, start, change.merged)
        tree, own = store.tree_of(start), [step.commit for step in steps]
        for step in steps:
            before = self.basis["foreign"].get(step.commit)
            if before and (applied := compare.apply_step(store, tree, before, step.commit).clean_tree):
                tree = applied
                own.remove(step.commit)
        change.base = start if len(own) == len(steps) else store.make_commit(tree, [start], "Other people's commits")
        change.own_commits = own

    def _judge_paths(self, change: Change, blobs: Blobs) -> None:
        brief = self.brief
        files = compare.changes(self.store, change.base, change.tree)
        judged = without_bookkeeping(files, brief.bookkeeping)
        change.file_count, change.first_paths = len(files), [file.path for file in files[:FIRST_PATHS]]
        change.outside = boundary.violations(judged, Globs(brief.boundary), Globs(brief.forbidden))
        change.protected = protected.violations(files, brief.protected, blobs.read)
        change.edited_tests = edited_tests(judged)
        change.warnings = self._warnings(files, change)
        change.checks = [
            position
            for position, check in enumerate(brief.all_checks())
            if not check.when or any(map(Globs(check.when).covers, (file.path for file in files)))
        ]
        self._judge_axes(judged, change, blobs)
        self._judge_screens(judged, change)

    def _judge_screens(self, files: list[FileChange], change: Change) -> None:
        brief, usual = self.brief, self.brief.project_screens
        # Screens with no UI paths beside them are for every change. So are documents that a set-up builds.
        paths = brief.ui or (ANYWHERE if usual.pages or usual.uploads or (usual.documents and usual.setup) else [])
        globs = Globs([*paths, *brief.all_screens().documents])
        shown = {file.path: file.version for file in files if globs.covers(file.path)}
        change.ui_paths, change.ui_identity = list(shown)[:FIRST_PATHS], digest(shown) if shown else ""
        change.needs_screens = bool(change.ui_paths) or (brief.screens.named and not self.cycle.whole_id)

    def _judge_axes(self, files: list[FileChange], change: Change, blobs: Blobs) -> None:
        brief, row = self.brief, self.brief.contract.get(SCOPING, "")

        @cache
        def tree() -> dict[str, str]:
            return {path_text(path): blob for path, (_, blob) in self.store.entries(change.tree).items()}

        scope = brief.scope or None
        if not scope and row != THE_BOUNDARY and is_pinned(row):
            scope = literal_scope(row, [*tree(), *(file.path for file in files)])
        bounded = brief.path == "lite" and brief.boundary != ANYWHERE
        change.scoped_by_boundary = not scope and (row == THE_BOUNDARY or bounded)
        verdicts = judge_axes(brief.rows(), files, blobs.read, scope, tree)
        by_axis = {verdict.axis: verdict for verdict in verdicts}
        if change.scoped_by_boundary:
            by_axis[SCOPING] = judge_strays(change.outside[:FIRST_PATHS], "the boundary")
            if row != THE_BOUNDARY and not change.outside:  # The row's words may allow less than the boundary does.
                by_axis[SCOPING].outcome = "judgement"
        checks = brief.all_checks()
        for axis in filter(None, (checks[position].axis for position in change.checks)):
            by_axis[axis] = AxisVerdict(axis=axis, outcome="judgement", reason="A command decides this axis.")
        change.axes = list(by_axis.values())
        # A waiver is for this version of the file and for the rows that it breaks, never for one pinned later.
        errors = [(v.axis, found) for v in change.axes for found in v.findings if found.level == "error"]
        broken = defaultdict(set)
        for axis, found in errors:
            if not (axis == SCOPING and change.scoped_by_boundary):
                broken[found.path].add((axis, brief.contract[axis], *(brief.scope if axis == SCOPING else ())))
        for _, found in errors:
            found.version += f":{digest(sorted(broken[found.path]))[:12]}"

    def _warnings(self, files: list[FileChange], change: Change) -> list[str]:
        found = []
        if pointers := [file.path for file in files if SUBMODULE in (file.old_mode, file.new_mode)]:
            found.append(f"A submodule pointer changed, and the diff cannot show what is behind it: {some(pointers)}.")
        if added := [file.path for file in files if file.status == "A"]:
            for twins in collisions(added, self.store.paths(change.tree))[:10]:
                found.append(f"These differ only in case or accents, and collide on macOS and Windows: {some(twins)}.")
        if change.own_commits is None:
            touched = compare.touched_in_history(self.store, change.base, self.head)
            if undone := sorted(touched - {file.path for file in files}):
                change.history_only = undone[:FIRST_PATHS]
                found.append(
                    f"Touched in the history but not in the result: {some(undone, 10)}. A secret there would stay."
                )
        return found

    def _compare_with_earlier(self, change: Change) -> None:
        """Keep the identity of an earlier change if this is a clean rebase or merge of it. Never by patch id."""
        decisions = [d for d in standing_decisions(self.cycle) if d.request.kind == kinds.ACCEPT]
        judged = decisions[-1].request.inspection if decisions else None
        for earlier in dict.fromkeys(filter(None, (judged, self.cycle.last_merge))):
            with suppress(GitFailed):  # Then nothing carries over.
                self._compare_with(earlier, change, was_judged=earlier == judged)
        change.identity = change.identity or secrets.token_hex(16)

    def _compare_with(self, earlier: Run, change: Change, *, was_judged: bool) -> None:
        store, old = self.store, earlier.change
        assert old
        # The judged difference, and not the judged commit: if the target went back, merging that commit again would
        # bring in lines that were the target's own, and that nobody was shown.
        again = compare.Merge(old.tree, [])
        if old.base != change.base:
            again = compare.apply_step(store, store.tree_of(change.base), old.base, old.merged)
        same_ground = old.parents == change.parents
        same = same_ground and bool(old.file_count) == bool(change.file_count)
        if same and compare.alike(store, again.clean_tree, change.tree, self.brief.bookkeeping):
            change.identity = change.identity or old.identity
        elif was_judged and same_ground:
            change.earlier = store.make_commit(again.tree, [], "The change as it was last judged")
            change.since_earlier = [file.path for file in compare.raw_changes(store, again.tree, change.tree).values()]
