"""Opening a cycle and revising its brief."""

import re
from collections.abc import Callable, Iterable

from orchestration.formats.issues import criteria
from orchestration.git.repo import check_branch, check_revision
from orchestration.models import Cycle, Project, RecordedCycle, Revision
from orchestration.queries import access
from orchestration.queries.desk import PINNED, in_flight, log, target_paths
from orchestration.queries.gate import facts_for
from orchestration.rules import brief as briefs
from orchestration.rules import kinds
from orchestration.rules.brief import REPINNED, Brief, Draft, Why
from orchestration.rules.checklist import Item
from orchestration.rules.contract import is_pinned
from orchestration.rules.errors import BadInput, Refused
from orchestration.rules.limits import require_within
from orchestration.rules.roles import Actor
from orchestration.rules.words import one_line, short, some
from orchestration.rules.workstreams import require_apart

from . import approvals, intake, issues, ledger, workstreams
from .base import enqueue, record, withdraw, writing
from .settle import changing, settle
from .target import follow

UNEXPLAINED = Why()
KEY = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}")


def open_cycle(
    actor: Actor,
    project: Project,
    draft: Draft,
    *,
    key: str = "",
    branch: str = "",
    after: Iterable[str] = (),
    already_dirty: dict[str, str] | None = None,
    from_issue: str = "",
    along: Callable[[Cycle], None] = lambda cycle: None,
) -> Cycle:
    """`along` writes what belongs in the same transaction."""
    actor.require_role("open a cycle", "coordinator", within=project.pk)
    if project.state != Project.State.READY:
        raise Refused(f"The conventions of {project.slug} are not confirmed. The operator does that in Settings.")
    if key and (not KEY.fullmatch(key) or ".." in key or key.endswith((".", ".lock"))):
        raise BadInput(f"{one_line(key)!r} cannot be an id. Use up to 64 letters, digits, dots, - and _.", field="id")
    if branch:
        check_branch(branch)
    require_within("files", len(already_dirty or {}))
    parents = [access.cycle(actor, parent, project.slug).root for parent in after]
    if link := issues.fetch(project, from_issue) if from_issue else None:
        draft = issues.drafted(draft, link)
        key = key or ("" if project.cycles.filter(key=str(link.number)).exists() else str(link.number))
    briefs.revised(briefs.first_brief(project.conventions), draft)  # Refuse a bad draft before any git runs.
    follow(project, fetch=branch == project.target_branch)
    draft = grounded(project, draft)
    with writing():
        project = Project.objects.get(pk=project.pk)
        brief = _with_checklist(briefs.revised(briefs.first_brief(project.conventions), draft))
        if not actor.operates(project.pk) and brief.path == "lite" and project.conventions.default_path == "full":
            raise Refused(f"{project.slug} puts every cycle on the full path. Leave `path` out.", field="path")
        if key and project.cycles.filter(key=key).exists():
            raise Refused(f"{project.slug} already has a cycle {key}. Choose another id, or leave it out.", field="id")
        key = key or _next_number(project)
        cycle = Cycle.objects.create(
            project=project,
            key=key,
            title=brief.title,
            branch=branch or f"cycle/{key}",
            opened_by=actor.name,
            opened_tip=project.target_tip,
            already_dirty=already_dirty or {},
        )
        cycle.parents.set(parents)
        if link:
            issues.attach(cycle, link)
        write_revision(actor, cycle, brief, "opened the cycle")
        along(cycle)
        settle(cycle)
    return cycle


def _with_checklist(brief: Brief) -> Brief:
    """The full path needs one, and nobody should type again what the issue already says."""
    if brief.path != "full" or brief.checklist:
        return brief
    texts = criteria(f"{brief.issue}\n{brief.plan}")[:50] or [f"The change does what it is for: {brief.title}"]
    return briefs.revised(brief, Draft(checklist=[Item(text=text) for text in texts]))


def _next_number(project: Project) -> str:
    number = project.last_number + 1
    recorded = set(RecordedCycle.objects.filter(project=project).values_list("key", flat=True))
    while str(number) in recorded or project.cycles.filter(key=str(number)).exists():
        number += 1
    Project.objects.filter(pk=project.pk).update(last_number=number)
    return str(number)


def grounded(project: Project, draft: Draft) -> Draft:
    """The draft with what only the repository knows: the commit that `base` names, and which names are folders."""
    found: dict[str, object] = {}
    if draft.base:
        found["base"] = _base_commit(project, check_revision(draft.base, "base"))
    for field in ("boundary", "forbidden", "scope"):
        if patterns := getattr(draft, field):
            found[field] = _with_folders(project, patterns)
    if draft.workstreams:
        found["workstreams"] = parts = [
            each.model_copy(update={"boundary": _with_folders(project, each.boundary)}) for each in draft.workstreams
        ]
        require_apart(parts, target_paths(project))
    return draft.model_copy(update=found)


def _with_folders(project: Project, patterns: list[str]) -> list[str]:
    plain = [pattern for pattern in patterns if not re.search(r"[*?\n]", pattern)]
    folders = project.store.folders(project.target_tip, plain) if plain else set()
    return [f"{pattern}/**" if pattern in folders else pattern for pattern in patterns]


def _base_commit(project: Project, revision: str) -> str:
    commit = intake.named(project, revision)
    if not commit or not project.store.take(project.source, commit, revision, known=[project.target_tip], check=False):
        raise BadInput(f"{project.repository} has no commit {revision!r} to use as the base.", field="base")
    return commit


def revise(
    actor: Actor, cycle: Cycle, draft: Draft, why: Why = UNEXPLAINED, *, seen: int | None = None, from_issue: str = ""
) -> Cycle:
    """`seen` is the number of the revision that the author started from."""
    only_checklist = draft.model_dump(exclude_defaults=True).keys() == {"checklist"} and not from_issue
    actor.require_role(
        "revise a brief", "coordinator", *(["reviewer"] if only_checklist else []), within=cycle.project_id
    )
    if cycle.whole:
        raise Refused(f"A workstream has its brief from cycle {cycle.whole.key}. Revise that one.")
    draft = grounded(cycle.project, draft)
    link = issues.fetch(cycle.project, from_issue) if from_issue else None
    with changing(cycle) as cycle:
        if seen is not None and seen != cycle.revision.number:
            author = cycle.revision.author
            raise Refused(
                f"{author} revised the brief while you were editing. Check it, then save again.", code="moved"
            )
        if link:
            draft = issues.drafted(draft, link, cycle)
            issues.attach(cycle, link)
        if (brief := _with_checklist(briefs.revised(cycle.brief, draft))) != cycle.brief:
            changed = [name for name, _, _ in briefs.differences(cycle.brief, brief)]
            write_revision(actor, cycle, brief, f"revised the brief ({some(changed, 5)})", why)
    return cycle


def write_revision(
    actor: Actor, cycle: Cycle, brief: Brief, text: str, why: Why = UNEXPLAINED, *, confirmed: bool = False
) -> Revision:
    """The caller holds the write lock, and settles the cycle afterwards.

    `confirmed` says that all that is new has just had a person's say, so it calls for no approval of its own.
    """
    previous, conventions = cycle.current_revision, cycle.project.conventions
    repinned, approved_with, settled = False, None, {}
    has_say = confirmed or (actor.operates(cycle.project_id) and approvals.speaks_for(actor, cycle.project, kinds.PLAN))
    if previous:
        plan = facts_for(cycle).plan
        approved = plan is not None and plan.outcome == "approve"
        # Anyone else's change stays in need of approval until it has had one, whoever edits the brief next.
        repinned = (REPINNED in previous.plan_reasons and not approved) or not has_say
        approved_with = (previous.approved_with or previous) if confirmed and approved else None
        changed = {axis: row for axis, row in brief.pins().items() if row != previous.brief.pins()[axis]}
        settled = previous.settled_rows | (changed if confirmed else {})
    old = previous.brief if previous else brief
    same_boundary = (old.boundary, old.forbidden) == (brief.boundary, brief.forbidden)
    revision = Revision.objects.create(
        cycle=cycle,
        number=previous.number + 1 if previous else 1,
        digest=brief.digest(),
        content=brief.model_dump(),
        plan_reasons=briefs.plan_reasons(brief, conventions, repinned=repinned, settled=settled),
        settled_rows=settled,
        approved_with=approved_with,
        from_conventions=not briefs.changed_axes(brief, conventions),
        author=actor.name,
        boundary_by=previous.boundary_by if previous and same_boundary else actor.name,
    )
    cycle.current_revision, cycle.title = revision, brief.title
    if old.title != brief.title:
        ledger.find_anew(cycle.tasks.all())
    record(
        actor,
        "brief.pinned",
        f"{text}: revision {revision.number}, {short(revision.digest)}",
        cycle,
        digest=revision.digest,
    )
    workstreams.follow(actor, cycle, previous)
    if previous:
        for axis in changed:
            _log_pin(actor, cycle, axis, previous.brief.pins()[axis], why, proposed=not has_say)
    return revision


def _log_pin(actor: Actor, cycle: Cycle, axis: str, old: str, why: Why, *, proposed: bool) -> None:
    """A re-pin that is not logged would be a violation, whatever its value, so every path to one comes by here."""
    new, repin = cycle.brief.pins()[axis], is_pinned(old) and in_flight(cycle)
    require_within("note", why.reason + why.affects, field="reason")
    said = {name: " ".join(text.split()) for name, text in why._asdict().items()}
    if repin and (missing := next((name for name in ("reason", "affects") if not said[name]), "")):
        message = f"The writer has started, so re-pinning {axis} needs its reason, and what it affects."
        raise BadInput(f"{message} Give both (--reason, --affects).", field=missing)
    approvals.require_may_overtake(actor, cycle.requests.filter(axis=axis))
    withdraw(cycle.requests.filter(axis=axis))
    cycle.asked_rows.pop(axis, None)
    verb = ("proposed to re-pin" if proposed else "re-pinned") if is_pinned(old) else ""
    text = f"{verb} {axis} from “{one_line(old)}”" if verb else f"set {axis}"
    facts = {"axis": axis, "old": old, "new": new, "repin": repin, "proposed": proposed}
    record(actor, PINNED, f"{text} to “{one_line(new)}”", cycle, **facts, **said)
    if repin and not proposed:
        log_on_branch(cycle)


def log_on_branch(cycle: Cycle) -> None:
    if cycle.project.conventions.commit_clarifications and log(cycle).filter(data__repin=True).exists():
        cycle.log_due = True
        enqueue("log_repin", cycle.pk)
