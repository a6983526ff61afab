"""Whose check runs next. Projects take turns, each within its limit. Callers hold the write lock."""

from django.db.models import Q

from orchestration.models import Project, Run
from orchestration.queries.system import checks_under_way, limit_of, queued_checks
from orchestration.rules.errors import BadInput
from orchestration.rules.roles import Actor

from . import scheduling
from .base import record, writing

MOST_AT_ONCE = 10_000


def _services_in_use() -> set[str]:
    return {name for names in checks_under_way().values_list("shared_services", flat=True) for name in names}


def _running(project: Project) -> int:
    return checks_under_way().filter(project=project).count()


def must_wait(run: Run) -> bool:
    if run.kind == Run.Kind.INSPECT:
        return False
    if (most := limit_of(run.project)) and _running(run.project) >= most:
        return True
    return bool(run.shared_services and _services_in_use() & set(run.shared_services))


def next_check() -> int:
    """The oldest that can start, of the project with the fewest running, and then the longest since its turn."""
    queued = queued_checks()
    busy, in_use = list(checks_under_way().values_list("project", flat=True)), _services_in_use()
    projects = Project.objects.filter(pk__in=queued.values("project")).only("checks_at_once", "last_turn")
    for project in sorted(projects, key=lambda each: (busy.count(each.pk), each.last_turn, each.pk)):
        if (most := limit_of(project)) and busy.count(project.pk) >= most:
            continue
        theirs = queued.filter(project=project).order_by("id").values_list("pk", "shared_services")
        for number, services in theirs if in_use else theirs[:1]:
            if not in_use & set(services):
                return int(number)
    return 0


def pass_on(run: Run) -> None:
    """A run has let go, so wake what waited for its service or for its place."""
    if run.kind == Run.Kind.INSPECT:  # It held neither.
        return
    waiting = ~Q(shared_services=[]) if run.shared_services else Q(pk__in=())
    project = Project.objects.filter(pk=run.project_id).first()  # Its limit may have changed meanwhile.
    if project and limit_of(project):
        waiting |= Q(pk__in=queued_checks().filter(project=run.project_id).order_by("id").values("pk")[:1])
    for other in queued_checks().filter(waiting).order_by("id"):
        scheduling.send(other)


def set_limit(actor: Actor, project: Project, most: int | None) -> None:
    """None leaves it to the server's default. Checks that are running go on."""
    actor.require_admin("limit a project's checks")
    if most is not None and not 0 < most <= MOST_AT_ONCE:
        raise BadInput(f"A limit is a whole number from 1 to {MOST_AT_ONCE:,}, or nothing.", field="checks_at_once")
    with writing():
        if Project.objects.filter(pk=project.pk).exclude(checks_at_once=most).update(checks_at_once=most):
            text = f"limited the checks to {most} at once" if most else "removed the project's own limit on checks"
            record(actor, "project.limited", text, project)
            for run in queued_checks().filter(project=project).order_by("id"):
                scheduling.send(run)
