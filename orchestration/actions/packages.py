"""The controller's side of a demand: opening it, adding packages, and reviewing results."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from django.utils import timezone

from orchestration.formats.wakeflow import brief as terms
from orchestration.formats.wakeflow.base import Document, read_json, without_threads
from orchestration.formats.wakeflow.package import Package, read_package
from orchestration.formats.wakeflow.root import Root
from orchestration.models import Cycle, Demand, Project, RecordedDemand, TargetTask, WindowLease
from orchestration.queries.anchors import proofs
from orchestration.queries.packages import STATE_EVENT, demand_of, state_of, task_named
from orchestration.rules.boundary import ANYWHERE
from orchestration.rules.brief import Brief, Draft, revised
from orchestration.rules.conventions import parse
from orchestration.rules.errors import BadInput, Refused
from orchestration.rules.limits import require_within
from orchestration.rules.packages import DECISIONS
from orchestration.rules.roles import Actor
from orchestration.rules.words import one_line, some

from . import briefs
from .base import record, writing
from .settle import changing

Given = list[tuple[Document, Package]]
HOLDS = ("evidence-ref-unresolved", "craft-evidence-missing")


@contextmanager
def moving(actor: Actor, demand: Demand, kind: str, text: str, **more: Any) -> Iterator[None]:
    """One of the protocol's events. Each adds 1 to the state's revision. The caller holds the write lock."""
    before = state_of(demand) if demand.revision else None
    yield
    demand.revision += 1
    demand.save(update_fields=["revision"])
    line = {"type": kind, "from": before, "to": state_of(demand), "stateRevision": demand.revision, **more}
    record(actor, STATE_EVENT, text, demand.cycle, line=line)


def _read(given: Sequence[str | Document]) -> Given:
    require_within("checks", len(given), field="packages")
    if not given:
        raise BadInput("Give at least one task package.", field="packages")
    return [(document, read_package(document)) for document in (read_json(each, "package") for each in given)]


def _in_order(given: Given, known: set[str]) -> Given:
    """Each package after those that it depends on."""
    ordered, left, known = [], list(given), set(known)
    while ready := [pair for pair in left if known.issuperset(pair[1].depends_on_task_ids)]:
        ordered += ready
        left = [pair for pair in left if not known.issuperset(pair[1].depends_on_task_ids)]
        known |= {task.target_task_id for _, package in ready for task in package.target_tasks}
    if left:
        missing = some([name for name in left[0][1].depends_on_task_ids if name not in known])
        message = f"{left[0][1].task_package_id} depends on {missing}, which is not in the demand or depends on it."
        raise BadInput(f"{message} Give that package too.", field="packages", code="unknown-dependency")
    return ordered


def open_demand(
    actor: Actor, project: Project, given: Sequence[str | Document], draft: Draft, controller: str, **opening: Any
) -> Cycle:
    """`draft` holds what the packages cannot say, and `opening` goes to `open_cycle`."""
    actor.require_role("open a demand", "coordinator", within=project.pk)
    read = _in_order(_read(given), set())
    packages = [package for _, package in read]
    if draft.workstreams:
        raise BadInput("A demand's workstreams are its packages. Give each a fileBoundary.", field="workstreams")
    names = _division(packages)
    said = {
        "title": draft.title or some([one_line(each.summary) for each in packages], 1),
        "issue": "\n\n".join(filter(None, [draft.issue, *map(terms.issue_text, packages)])),
        "anchors": [
            *(draft.anchors or []),
            *(anchor for each in packages for anchor in terms.anchors_of(each, names.get(each.task_package_id, ""))),
        ],
        "workstreams": [_workstream(each, names, packages) for each in packages if each.task_package_id in names],
    }
    bounds = [each.file_boundary for each in packages if terms.changes_files(each)]
    if not names and bounds and all(bounds):
        said["boundary"] = draft.boundary or [pattern for each in bounds for pattern in each]

    def attach(cycle: Cycle) -> None:
        cycle.has_packages = True
        cycle.save(update_fields=["has_packages"])
        demand = Demand.objects.create(cycle=cycle, key=packages[0].demand_key, controller=controller)
        with moving(actor, demand, "state.initialized", f"opened the demand {demand.key}"):
            pass
        for document, package in read:
            _keep(actor, demand, document, package, names.get(package.task_package_id, ""))

    opening["key"] = opening.get("key") or terms.cycle_key(packages[0].demand_key)
    if "__" in opening["key"]:  # In a transport file's name, that ends the id.
        raise BadInput("A demand's id cannot hold two underscores in a row. Choose another.", field="id")
    return briefs.open_cycle(actor, project, parse(Draft, draft.model_dump() | said), along=attach, **opening)


def _division(packages: list[Package]) -> dict[str, str]:
    """The workstream of each package. Without globs to keep them apart, or in a chain, they share one branch."""
    writing_files = [each for each in packages if terms.changes_files(each)]
    chained = any(each.depends_on_task_ids and _is_needed(each, writing_files) for each in writing_files)
    if len(writing_files) < 2 or chained or not all(each.file_boundary for each in writing_files):
        return {}
    names: dict[str, str] = {}
    for package in writing_files:
        names[package.task_package_id] = terms.workstream_name(package.task_package_id, list(names.values()))
    return names


def _is_needed(package: Package, others: list[Package]) -> bool:
    own = {task.target_task_id for task in package.target_tasks}
    return any(own.intersection(other.depends_on_task_ids) for other in others)


def _workstream(package: Package, names: Mapping[str, str], packages: list[Package]) -> Document:
    shared = _is_needed(package, [each for each in packages if each.task_package_id in names])
    return {"name": names[package.task_package_id], "boundary": package.file_boundary, "shared": shared}


def _keep(actor: Actor, demand: Demand, document: Document, package: Package, workstream: str) -> None:
    name, whole = package.task_package_id, demand.cycle
    if package.demand_key != demand.key:
        raise BadInput(f"{name} is of the demand {package.demand_key}, and this is {demand.key}.", code="wrong-demand")
    taken = demand.tasks.filter(key__in=[task.target_task_id for task in package.target_tasks])
    if taken.exists() or demand.packages.filter(key=name).exists():
        raise Refused(f"{demand.key} already has {name}, or one of its tasks. Use new ids.", code="task-duplicate")
    cycle = whole.workstreams.get(key=f"{whole.key}.{workstream}") if workstream else whole
    with moving(actor, demand, "task-package.added", f"added the task package {name}"):
        row = demand.packages.create(key=name, content=document)
        for task in package.target_tasks:
            demand.tasks.create(package=row, cycle=cycle, key=task.target_task_id, window=task.target_window)
        for old in _replaced(demand, package):
            if old.decision != "redesign":
                raise Refused(f"Only a task that was marked redesign can be replaced, and {old.key} is {old.status}.")
            old.status, old.decision = "superseded", ""
            old.save()
            WindowLease.objects.filter(delivery__task=old).delete()


def _replaced(demand: Demand, package: Package) -> list[TargetTask]:
    return [task_named(demand, old) for task in package.target_tasks if (old := task.replaces_target_task_id)]


def add_packages(actor: Actor, cycle: Cycle, given: Sequence[str | Document]) -> None:
    """It revises the brief, so an agent's package waits for a person as any other revision does."""
    actor.require_role("add a task package", "coordinator", within=cycle.project_id)
    demand = demand_of(actor, cycle)
    for document, package in _in_order(_read(given), set(demand.tasks.values_list("key", flat=True))):
        globs = briefs.grounded(cycle.project, parse(Draft, {"boundary": package.file_boundary})).boundary or []
        with changing(cycle.root) as whole:
            demand = demand_of(actor, whole)
            if document not in demand.packages.filter(key=package.task_package_id).values_list("content", flat=True):
                draft, workstream = _with_package(demand, whole.brief, package, globs)
                text = f"added the task package {package.task_package_id} to the brief"
                briefs.write_revision(actor, whole, revised(whole.brief, draft), text)
                _keep(actor, demand, document, package, workstream)


def _with_package(demand: Demand, brief: Brief, package: Package, globs: list[str]) -> tuple[Draft, str]:
    replaced = _replaced(demand, package)
    staying = demand.tasks.exclude(status="superseded").exclude(pk__in=[task.pk for task in replaced])
    gone = {task.package.key for task in replaced} - set(staying.values_list("package__key", flat=True))
    streams, name = [each.model_dump() for each in brief.workstreams], ""
    said: Document = {"issue": f"{brief.issue}\n\n{terms.issue_text(package)}"}
    if streams and terms.changes_files(package):
        # Without files of its own, it goes on where the task that it replaces or follows left off.
        before = replaced or ([] if globs else list(demand.tasks.filter(key__in=package.depends_on_task_ids)))
        name = next((task.cycle.key.rpartition(".")[2] for task in before if task.cycle.whole_id), "")
        if not (name or globs):
            raise BadInput(
                f"Cycle {demand.cycle.key} has workstreams, so {package.task_package_id} needs a fileBoundary."
            )
        if not name:
            name = terms.workstream_name(package.task_package_id, [each["name"] for each in streams])
            needed = set(demand.tasks.filter(key__in=package.depends_on_task_ids).values_list("cycle__key", flat=True))
            streams = [
                each | {"shared": each["shared"] or f"{demand.cycle.key}.{each['name']}" in needed} for each in streams
            ]
            streams.append({"name": name, "boundary": globs})
        said["workstreams"] = [
            each | {"boundary": globs} if globs and each["name"] == name else each for each in streams
        ]
    elif globs and brief.boundary != ANYWHERE:
        said["boundary"] = brief.boundary + globs
    said["anchors"] = [*(each for each in brief.anchors if each.package not in gone), *terms.anchors_of(package, name)]
    return parse(Draft, said), name


def review(
    actor: Actor, cycle: Cycle, key: str, decision: str, reason: str, *, accept_blocked: bool = False, seen: int = 0
) -> None:
    """The controller's word on a result. It lets dependent tasks go out, and is never a person's acceptance."""
    actor.require_role("review a result", "coordinator", within=cycle.project_id)
    require_within("note", reason, field="reason")
    if decision not in DECISIONS or not (reason := without_threads(reason.strip())):
        raise BadInput(f"Give a reason, and one of {', '.join(DECISIONS)}.", field="reason")
    with changing(cycle.root) as whole:
        demand = demand_of(actor, whole)
        task = task_named(demand, key)
        status = {"accept": "accepted", "rework": "pending"}.get(decision, "blocked")
        outcome = (status, "" if decision == "accept" else decision, reason)
        if outcome == (task.status, task.decision, task.reason):
            return
        result = task.results.filter(history_reason="", group=task.round).first()
        if result is None or task.status == "superseded":
            raise Refused(f"{key} is {task.status}, and has no result to review.", code="result-missing")
        if seen and seen != result.revision:
            raise Refused(f"The result of {key} is now at revision {result.revision}. Read it first.", code="moved")
        if decision == "accept":
            _require_acceptable(task, result.content, accept_blocked)
        text = f"marked the result of {key} “{decision}”, as the controller: {one_line(reason, 500)}"
        with moving(actor, demand, "review.decided", text, decision=decision):
            task.status, task.decision, task.reason = outcome
            task.save()


def _require_acceptable(task: TargetTask, result: Document, accept_blocked: bool) -> None:
    if result["status"] == "blocked" and not accept_blocked:
        raise Refused(f"{task.key} came back blocked. To take it so, say --accept-blocked.", code="accept-blocked")
    if held := [note for note in result["forReview"] if note["code"] in HOLDS]:
        message = f"The result of {task.key} cannot be reviewed: {some([note['message'] for note in held])}."
        raise Refused(f"{message} Ask for rework.", code=held[0]["code"])
    siblings_due = task.package.tasks.filter(status__in=("pending", "sent")).exclude(pk=task.pk).exists()
    for proof in proofs(task.cycle) if result["status"] == "completed" and not siblings_due else []:
        if proof.anchor.package == task.package.key and proof.anchor.command and not proof.standing.through:
            message = f"An anchor of {task.key} is {proof.standing.status} ({proof.standing.reason})."
            raise Refused(f"{message} Wait for its proof, or ask for rework.", code="anchor-not-proven")


def keep_recorded(actor: Actor, project: Project, documents: Mapping[str, Any], faults: list[str]) -> RecordedDemand:
    actor.require_role("import a state root", "coordinator", within=project.pk)
    try:
        account = Root(*without_threads([dict(documents), faults])).account()
    except ValueError as error:
        raise BadInput(f"The state root cannot be read: {error}.", field="files") from None
    row = {"title": one_line(account["title"], 1000), "state": one_line(account["state"], 40), "account": account}
    with writing():
        kept, new = project.recorded_demands.get_or_create(key=account["key"], defaults=row | {"by": actor.name})
        if new or kept.account != account:
            project.recorded_demands.filter(pk=kept.pk).update(**row, by=actor.name, read_at=timezone.now())
            record(actor, "demand.recorded", f"read the state root of {kept.key}, as a record", project)
    return kept
