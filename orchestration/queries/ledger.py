"""The ledger: the server's own tasks, and those that a project's checkout records."""

from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from django.db.models import Count, F, Max, QuerySet

from orchestration.formats import ledger, ledger_file
from orchestration.formats.text import folded
from orchestration.git.source import is_url
from orchestration.models import Breaker, Cycle, Mark, Project, Task
from orchestration.models.cycles import family_of
from orchestration.models.prepared import prepared
from orchestration.rules import failures
from orchestration.rules.errors import NotFound, Problem
from orchestration.rules.verdict import OPEN
from orchestration.rules.words import one_line

UNNAMED = "unspecified"  # The file's format wants a model.


def whole_tasks() -> QuerySet[Task]:
    found = Task.objects.select_related("cycle__project", "dispatch__revision")
    return found.defer("dispatch__prompt", "dispatch__revision__content")


def tasks_of(projects: QuerySet[Project] | list[Project]) -> QuerySet[Task]:
    return whole_tasks().filter(project__in=projects)


def current_tasks(cycle: Cycle) -> dict[str, Task]:
    """The newest task of each role."""
    return {task.role: task for task in cycle.tasks.select_related("dispatch").defer("dispatch__prompt")}


def delivery(cycle: Cycle, role: str) -> int:
    """The id of the newest thing that this role hands in, or 0."""
    if role == "reviewer":
        return cycle.reviews.exclude(token=None).aggregate(newest=Max("id"))["newest"] or 0
    if role == "visual_judge":
        return cycle.root.screen_verdicts.filter(by_agent=True).aggregate(newest=Max("id"))["newest"] or 0
    return cycle.submission_id or 0


def search(tasks: QuerySet[Task], status: str, words: str) -> QuerySet[Task]:
    if status == "open":
        tasks = tasks.filter(status__in=failures.OPEN)
    elif status == "failed":
        tasks = tasks.filter(failure__in=failures.ACTIONS)
    else:  # Naming every status leads to the index that holds the words.
        tasks = tasks.filter(status__in=failures.STATUSES if status == "all" else [status])
    for word in words.split()[:20]:
        tasks = tasks.filter(search__contains=folded(word))
    return tasks.order_by("-changed_at", "-id")


def tripped(projects: QuerySet[Project] | list[Project]) -> QuerySet[Breaker]:
    return Breaker.objects.filter(project__in=projects, tripped=True).select_related("project")


def substitution(task: Task) -> str:
    asked, answered = one_line(task.dispatch.model, 80), one_line(task.dispatch.answered_by, 80)
    return f"{task.key} asked for {asked}, but {answered} answered" if task.dispatch.substituted else ""


def _substituted(tasks: QuerySet[Task]) -> QuerySet[Task]:
    named = tasks.exclude(dispatch__answered_by__in=("", F("dispatch__model"))).exclude(status=failures.VOIDED)
    return named.select_related("dispatch")


_substituted_in = prepared(lambda cycle: _substituted(Task.objects.filter(cycle__in=family_of(cycle))))


def substitutions(cycle: Cycle) -> list[str]:
    return list(filter(None, map(substitution, _substituted_in(cycle.pk))))


@prepared
def with_tasks(root: int) -> QuerySet[Task, int]:
    """The ids of those among a cycle and its workstreams that have any."""
    return Task.objects.filter(cycle__in=family_of(root)).order_by("cycle").values_list("cycle", flat=True).distinct()


def without_a_task(projects: QuerySet[Project] | list[Project]) -> QuerySet[Cycle]:
    """Work that is not accepted and that no open task stands for. A ledger with nothing open must not hide it."""
    unaccepted = Cycle.objects.filter(project__in=projects, stage__in=OPEN).exclude(stage="accepted")
    open_tasks = Task.objects.filter(project__in=projects, status__in=failures.OPEN)
    return unaccepted.exclude(pk__in=open_tasks.values("cycle")).order_by("opened_at")


def describe_task(task: Task) -> dict[str, Any]:
    dispatch = task.dispatch
    return ledger.open_item(task.key, task.lane, task.status, ledger.timestamp(task.changed_at)) | {
        "role": task.role,
        "model": dispatch.model or None,
        "channel": dispatch.channel or None,
        "params": dispatch.params,
        "brief_sha256": dispatch.revision.digest,
        "params_sha256": dispatch.params_digest,
        "answered_by": dispatch.answered_by or None,
        "substituted": dispatch.substituted,
        "note": task.note or None,
        **({"failure": task.failure, "hint": task.hint} if task.failure else {}),
    }


def status(project: Project) -> dict[str, Any]:
    tasks = tasks_of([project])
    counts = dict(tasks.order_by("status").values_list("status").annotate(Count("id")))
    unverified = [describe_task(task) for task in tasks.filter(status__in=failures.OPEN)]
    flags = list(
        filter(None, map(substitution, _substituted(tasks.filter(status__in=(*failures.OPEN, failures.VERIFIED)))))
    )
    flags += [f"the {b.kind} {one_line(b.name, 80)} failed twice in a row: switch" for b in tripped([project])]
    return ledger.summary(counts, unverified) | {
        "source": "server",
        "flags": [{"message": message} for message in flags],
        "cycles_without_a_task": list(without_a_task([project]).values_list("key", flat=True)),
    }


def whole_marks() -> QuerySet[Mark]:
    found = Mark.objects.select_related("task__cycle", "dispatch__revision")
    return found.defer("dispatch__prompt", "dispatch__revision__content")


def marks_of(project: Project) -> QuerySet[Mark]:
    return whole_marks().filter(task__project=project)


def entry(mark: Mark) -> ledger.Entry:
    """A line for the file, which gives it its `seq`."""
    said = {"ts": ledger.timestamp(mark.at), "task_id": mark.task.key, "status": mark.status, "note": mark.note or None}
    if (dispatch := mark.dispatch) is None:
        return said | {"event": "mark"}
    return said | {
        "event": "append",
        "lane": mark.task.lane,
        "model": dispatch.model or UNNAMED,
        "brief_sha256": dispatch.revision.digest,
        "params_sha256": dispatch.params_digest,
    }


class Recorded(NamedTuple):
    project: Project
    ledger: ledger.Ledger | None
    problem: str = ""


def recorded(project: Project) -> Recorded | None:
    """The file in the project's own checkout. Git ignores it, so a project given by URL has none."""
    if is_url(project.repository):
        return None
    path = Path(project.repository) / ledger_file.USUAL_PLACE
    try:
        return Recorded(project, _read(path, _version(path)))
    except NotFound:
        return None
    except Problem as problem:
        return Recorded(project, None, problem.message)


def _version(path: Path) -> tuple[int, ...]:
    try:
        folder, file = path.parent.lstat(), path.lstat()
    except OSError:
        return ()  # Reading it says why.
    return folder.st_ino, file.st_ino, file.st_size, file.st_ctime_ns


@lru_cache(maxsize=8)  # An open page asks again at every event.
def _read(path: Path, version: tuple[int, ...]) -> ledger.Ledger:
    return ledger_file.load(path)
