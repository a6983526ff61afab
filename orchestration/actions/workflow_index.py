"""Following the workflow records on a repository's branches."""

from collections.abc import Mapping
from datetime import UTC, datetime, timedelta

from django.utils import timezone

from orchestration.formats.workflow import layout
from orchestration.formats.workflow.record import cleaned
from orchestration.git import workflows as git
from orchestration.git.recorded import copy_branches
from orchestration.git.repo import Repo
from orchestration.models import Project, Workflow
from orchestration.queries.workflows import requests_of
from orchestration.rules.limits import limit
from orchestration.rules.roles import CYCLEGATE
from orchestration.rules.verdict import OPEN
from orchestration.rules.words import count, short

from .base import record, withdraw, writing
from .workflows import are_few, is_behind, put_questions, store, tell_of_unasked

RECENT = timedelta(days=14)  # A question that was committed before this is history: nobody still waits for its answer.


def read_workflows(project: Project, branches: Mapping[str, str]) -> None:
    repo, tips = _readable(project, branches)
    found = [v for v in git.newest(repo, project.target_branch, tips) if len(v.path.encode()) <= limit("ref")]
    known = dict(project.workflows.exclude(blob="").values_list("path", "blob"))
    changed = []
    for version, text in git.texts(repo, [version for version in found if known.get(version.path) != version.blob]):
        if layout.is_record(version.path, text.text):
            with writing():
                if _take(project, version, text, tips):
                    changed.append(version)
    recent = [version.path for version in changed if timezone.now() - _committed(version) < RECENT]
    with writing():
        gone = list(project.workflows.filter(sent_by="", path__in=known.keys() - {version.path for version in found}))
        for workflow in gone:
            withdraw(requests_of(workflow))
            workflow.delete()
        if are_few(asking := list(project.workflows.filter(path__in=recent, open_approvals__gt=0))):
            for workflow in asking:
                put_questions(CYCLEGATE, workflow)
        else:
            tell_of_unasked(project, asking)
        if total := len(changed) + len(gone):
            record(CYCLEGATE, "workflows.read", f"read {count(total, 'workflow record')}", project)


def _readable(project: Project, branches: Mapping[str, str]) -> tuple[Repo, dict[str, str]]:
    """A folder is read where it is. Of a remote that keeps records, all branches are fetched."""
    if local := project.source.local:
        return local, dict(branches)
    copy, target = project.store, branches[project.target_branch]
    if git.folders(copy, {"": target}) or project.workflows.exists():
        return copy, copy_branches(copy, project.source, branches, target, prefix="")
    return copy, {project.target_branch: target}


def _committed(version: git.Version) -> datetime:
    return datetime.fromtimestamp(min(version.time, timezone.now().timestamp()), UTC)


def _take(project: Project, version: git.Version, read: git.Text, tips: Mapping[str, str]) -> bool:
    """Says whether the text changed. It does not for a commit that an agent has since sent more than."""
    if not Project.objects.filter(pk=project.pk).exists():
        return False
    workflow = project.workflows.filter(path=version.path).first() or Workflow(project=project, path=version.path)
    text = workflow.text if read.unreadable else cleaned(read.text)
    if not workflow.sent_by and workflow.branch not in tips and is_behind(text, workflow.text):
        workflow.kept_data = []  # Its later phases went with an abandoned branch. Nobody rewrote anything.
    workflow.branch, workflow.blob = version.branch, version.blob
    older = _committed(version) < workflow.changed_at and not is_behind(workflow.text, text)
    if workflow.sent_by and (older or is_behind(text, workflow.text)) and read.unreadable == workflow.unreadable:
        workflow.save(update_fields=["branch", "blob"])
        return False
    if not workflow.cycle_id and version.branch != project.target_branch:
        workflow.cycle = project.cycles.filter(branch=version.branch, stage__in=OPEN).first()
    workflow.sent_by = workflow.sent_by if read.unreadable else ""
    workflow.unreadable, workflow.changed_at = read.unreadable, _committed(version)
    store(workflow, text, f"in commit {short(version.commit)}")
    return True
