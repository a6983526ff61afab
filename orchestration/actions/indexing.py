"""Keeping the index of what a repository records up to date. A recorded cycle makes no run, request or mail."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

from django.db.models import Exists, OuterRef

from orchestration.formats.cdd import layout
from orchestration.formats.cdd.cycle import Records
from orchestration.git import recorded
from orchestration.git.ranges import find_ranges
from orchestration.models import Project, RecordedCycle, RecordIndex, Workflow
from orchestration.rules.chain import digest
from orchestration.rules.errors import GitFailed, Problem, Refused
from orchestration.rules.roles import CYCLEGATE, Actor
from orchestration.rules.words import count, some

from . import intake
from .base import enqueue, record, writing
from .workflow_index import read_workflows

READABLE = (Project.State.PROPOSED, Project.State.READY)
Row = dict[str, Any]


def queue_reading(project: Project) -> None:
    """Have everything read, with progress shown. The caller holds the write lock."""
    waiting = {"digest": "", "step": "Waiting for a worker", "done": 0, "total": 0}
    RecordIndex.objects.update_or_create(project=project, defaults=waiting)
    enqueue("read_records", project.pk)


def read_again(actor: Actor, project: Project) -> None:
    actor.require_role("have the records read again", "coordinator", within=project.pk)
    if project.state not in READABLE:
        raise Refused(f"{project.slug} has not been copied yet. Wait for that to finish.")
    with writing():
        queue_reading(project)


def follow_all(*, often: bool) -> None:
    """A folder with records is looked at often. A URL, or a folder that has had none so far, now and then."""
    has_cycles = Exists(RecordedCycle.objects.filter(project=OuterRef("pk")))
    has_workflows = Exists(Workflow.objects.filter(project=OuterRef("pk")))
    due = Exists(RecordIndex.objects.filter(project=OuterRef("pk"), digest=""))
    for project in Project.objects.filter(state__in=READABLE).annotate(in_use=has_cycles | has_workflows | due):
        local = project.repository.startswith("/")
        if often != (local and project.in_use):
            continue
        # A remote that has never shown a record is not asked every minute.
        if local or project.in_use or _seems_to_record(project):
            enqueue("read_records", project.pk)


def _seems_to_record(project: Project) -> bool:
    try:
        return recorded.has_records(project.store, [project.target_tip])
    except GitFailed:
        return False


def read_records(project: Project) -> None:
    """When no branch has moved, this costs one git command and writes nothing."""
    with project.store.exclusive("records") as alone:
        if not alone:
            return
        index = RecordIndex.objects.filter(project=project).first() or RecordIndex(project=project)
        try:
            _Reading(project, index).carry_out()
        except Problem as problem:
            _fail(project, index, problem.message)
        except Exception as error:
            _fail(project, index, f"{type(error).__name__} in the worker; see the server's log.")
            raise


def _fail(project: Project, index: RecordIndex, problem: str) -> None:
    """What was read before stays. The empty digest makes the next round try again."""
    if index.step or (problem != index.problem and (project.recorded_cycles.exists() or project.workflows.exists())):
        with writing():
            if Project.objects.filter(pk=project.pk).exists():
                failed = {"digest": "", "step": "", "problem": problem}
                RecordIndex.objects.update_or_create(project=project, defaults=failed)


class _Reading:
    def __init__(self, project: Project, index: RecordIndex):
        self.project, self.index = project, index
        self.store, self.source = project.store, project.source

    @cached_property
    def known(self) -> dict[str, Row]:
        return {row["key"]: dict(row) for row in RecordedCycle.objects.filter(project=self.project).values()}

    def carry_out(self) -> None:
        local, name = self.source.local, self.project.target_branch
        branches = recorded.known_branches(local) if local else self.source.branches()
        if not (target := branches.get(name)):
            raise GitFailed(f"{self.project.repository} no longer has the branch {name}. Bring it back.")
        self._workflows(branches)
        tips = recorded.cycle_tips(branches)
        if (seen := digest([target, tips])) == self.index.digest:
            return
        if local and not recorded.has_records(local, [target, *tips.values()]):
            self._store({}, seen, "")
            return
        self._progress("Copying the cycle branches")
        arrived = self._copy(target, tips)
        lost = [layout.BRANCH_PREFIX + key for key in tips if key not in arrived]
        problem = f"{some(lost)} could not be copied. Check the repository with `git fsck`." if lost else ""
        self._store(self._rows(target, arrived), seen, problem)

    def _workflows(self, branches: Mapping[str, str]) -> None:
        """They can be on any branch, so they have a digest of their own."""
        if (seen := digest(branches)) == self.index.branches and self.index.digest:
            return
        self._progress("Reading the workflow records")
        if not self.source.local:
            self._copy(branches[self.project.target_branch], {})
        read_workflows(self.project, branches)
        with writing():
            if Project.objects.filter(pk=self.project.pk).exists():
                RecordIndex.objects.update_or_create(project=self.project, defaults={"branches": seen})

    def _copy(self, target: str, tips: Mapping[str, str]) -> dict[str, str]:
        intake.take_target(self.project, target, [self.project.target_tip])
        return recorded.copy_branches(self.store, self.source, tips, target)

    def _rows(self, target: str, tips: Mapping[str, str]) -> dict[str, Row]:
        folders = recorded.find_folders(self.store, target, tips)
        self._progress("Finding each cycle's commits", total=len(folders))
        ranges = find_ranges(self.store, target, self.project.target_branch, tips, folders)
        rows: dict[str, Row] = {
            folder.key: folder._asdict() | ranges[folder.key]._asdict() | {"state": folder.state} for folder in folders
        }
        changed = [f for f in folders if not self.index.digest or f.files != self.known.get(f.key, {}).get("files")]
        for done, (folder, records) in enumerate(recorded.read_records(self.store, changed)):
            if done % 20 == 0:
                self._progress("Reading the records", done, len(changed))
            rows[folder.key] |= _summary(records)
        return rows

    def _progress(self, step: str, done: int = 0, total: int = 0) -> None:
        if self.index.step:
            with writing():
                RecordIndex.objects.filter(project=self.project).update(step=step, done=done, total=total)

    def _store(self, rows: Mapping[str, Row], seen: str, problem: str) -> None:
        project, known = self.project, self.known
        new = [RecordedCycle(project=project, **row) for key, row in rows.items() if key not in known]
        changed = [row for key, row in rows.items() if key in known and known[key] | row != known[key]]
        gone = [row["id"] for key, row in known.items() if key not in rows]
        with writing():
            if not Project.objects.filter(pk=project.pk).exists():
                return  # It was removed meanwhile.
            RecordedCycle.objects.bulk_create(new, batch_size=200)
            for row in changed:
                RecordedCycle.objects.filter(project=project, key=row["key"]).update(**row)
            RecordedCycle.objects.filter(pk__in=gone).delete()
            # A whole reading that was asked for during this partial one is still due.
            if not (self.index.digest and RecordIndex.objects.filter(project=project, digest="").exists()):
                read = {"digest": seen, "step": "", "done": 0, "total": 0, "problem": problem}
                RecordIndex.objects.update_or_create(project=project, defaults=read)
            if total := len(new) + len(changed) + len(gone):
                record(CYCLEGATE, "records.read", f"read the records of {count(total, 'cycle')}", project)


def _summary(records: Records) -> Row:
    contract = records.contract.rows if records.contract else None
    searched = [records.key, records.title, *(contract or {}).values(), *(found.title for found in records.findings)]
    return {
        "number": layout.number(records.key),
        "title": records.title,
        "progress": records.progress,
        "contract": contract,
        "verdict": records.review.verdict,
        "review_rounds": len(records.review.rounds),
        "finding_count": len(records.findings),
        "unreadable": len(records.problems),
        "words": "\n".join(searched).lower(),
    }
