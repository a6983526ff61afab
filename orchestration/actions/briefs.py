"""Opening a cycle, revising its brief and dispatching it."""

import re
from collections.abc import Iterable

from orchestration.formats import prompts
from orchestration.git.repo import check_branch, check_revision, is_commit_id
from orchestration.models import Cycle, Dispatch, Project, RecordedCycle, Revision
from orchestration.queries import access
from orchestration.queries.cycles import prompt_setting
from orchestration.queries.gate import facts_for, verdict_for
from orchestration.rules import brief as briefs
from orchestration.rules.brief import REPINNED, Brief, Draft
from orchestration.rules.errors import BadInput, Refused
from orchestration.rules.limits import require_within
from orchestration.rules.roles import READERS, Actor
from orchestration.rules.words import one_line, short, some

from .base import record, writing
from .settle import changing, require_open, settle
from .target import follow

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
) -> Cycle:
    actor.require_role("open a cycle", "coordinator")
    if project.state != Project.State.READY:
        raise Refused(f"The conventions of {project.slug} are not confirmed. The operator does that in Settings.")
    if key and (not KEY.fullmatch(key) or ".." in key or key.endswith((".", ".lock"))):
        raise BadInput(f"{one_line(key)!r} cannot be an id. Use up to 64 letters, digits, dots, - and _.", field="id")
    if branch:
        check_branch(branch)
    require_within("files", len(already_dirty or {}))
    parents = [access.cycle(actor, parent, project.slug) for parent in after]
    briefs.revised(briefs.first_brief(project.conventions), draft)  # Refuse a bad draft before any git runs.
    follow(project, fetch=branch == project.target_branch)
    draft = _grounded(project, draft)
    with writing():
        project = Project.objects.get(pk=project.pk)
        brief = briefs.revised(briefs.first_brief(project.conventions), draft)
        if not actor.is_person and brief.path == "lite" and project.conventions.default_path == "full":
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
        write_revision(actor, cycle, brief, "opened the cycle")
        settle(cycle)
    return cycle


def _next_number(project: Project) -> str:
    number = project.last_number + 1
    recorded = set(RecordedCycle.objects.filter(project=project).values_list("key", flat=True))
    while str(number) in recorded or project.cycles.filter(key=str(number)).exists():
        number += 1
    Project.objects.filter(pk=project.pk).update(last_number=number)
    return str(number)


def _grounded(project: Project, draft: Draft) -> Draft:
    """The draft with what only the repository knows: the commit that `base` names, and which names are folders."""
    found: dict[str, object] = {}
    if draft.base:
        found["base"] = _base_commit(project, check_revision(draft.base, "base"))
    for field in ("boundary", "forbidden"):
        if plain := [pattern for pattern in getattr(draft, field) or [] if not re.search(r"[*?\n]", pattern)]:
            folders = project.store.folders(project.target_tip, plain)
            found[field] = [f"{pattern}/**" if pattern in folders else pattern for pattern in getattr(draft, field)]
    return draft.model_copy(update=found)


def _base_commit(project: Project, revision: str) -> str:
    source, store = project.source, project.store
    commit = source.branches(revision).get(revision) or (source.local or store).commit_id(revision)
    commit = commit or (revision if is_commit_id(revision) else "")
    if not commit or not store.take(source, commit, revision, known=[project.target_tip], check=False):
        raise BadInput(f"{project.repository} has no commit {revision!r} to use as the base.", field="base")
    return commit


def revise(actor: Actor, cycle: Cycle, draft: Draft, *, seen: int | None = None) -> Cycle:
    """`seen` is the number of the revision that the author started from."""
    actor.require_role("revise a brief", "coordinator")
    draft = _grounded(cycle.project, draft)
    with changing(cycle) as cycle:
        if seen is not None and seen != cycle.revision.number:
            author = cycle.revision.author
            raise Refused(
                f"{author} revised the brief while you were editing. Check it, then save again.", code="moved"
            )
        if (brief := briefs.revised(cycle.brief, draft)) != cycle.brief:
            changed = [name for name, _, _ in briefs.differences(cycle.brief, brief)]
            write_revision(actor, cycle, brief, f"revised the brief ({some(changed, 5)})")
    return cycle


def write_revision(actor: Actor, cycle: Cycle, brief: Brief, text: str) -> Revision:
    """The caller holds the write lock, and settles the cycle afterwards."""
    previous, conventions = cycle.current_revision, cycle.project.conventions
    repinned = False
    if previous:
        plan = facts_for(cycle).plan
        # An agent's change stays in need of approval until it has had one, whoever edits the brief next.
        pending = REPINNED in previous.plan_reasons and not (plan and plan.outcome == "approve")
        repinned = pending or not actor.is_person
    same_boundary = previous and (previous.brief.boundary, previous.brief.forbidden) == (
        brief.boundary,
        brief.forbidden,
    )
    revision = Revision.objects.create(
        cycle=cycle,
        number=previous.number + 1 if previous else 1,
        digest=brief.digest(),
        content=brief.model_dump(),
        plan_reasons=briefs.plan_reasons(brief, conventions, repinned=repinned),
        from_conventions=not briefs.changed_axes(brief, conventions),
        author=actor.name,
        boundary_by=previous.boundary_by if previous and same_boundary else actor.name,
    )
    cycle.current_revision, cycle.title = revision, brief.title
    record(
        actor,
        "brief.pinned",
        f"{text}: revision {revision.number}, {short(revision.digest)}",
        cycle,
        digest=revision.digest,
    )
    return revision


def dispatch(actor: Actor, cycle: Cycle, role: str) -> str:
    """The prompt for a role. The coordinator's is always there; the others wait for the contract and the plan."""
    actor.require_role("read a prompt", *READERS)
    if role not in prompts.ROLES:
        raise BadInput(f"There is no prompt for {one_line(role)!r}. Use: {', '.join(prompts.ROLES)}.", field="role")
    with writing():
        cycle = access.whole_cycles().get(pk=cycle.pk)
        require_open(cycle)
        if role != "coordinator" and (unmet := verdict_for(cycle).undispatchable):
            message = (
                f"Cycle {cycle.key} cannot be dispatched. {unmet[0].key}: {unmet[0].reason}. Next: {unmet[0].next}."
            )
            raise Refused(message, code="undispatchable")
        text = prompts.prompt(role, cycle.brief, prompt_setting(cycle.project, cycle.key, cycle.branch))
        _, new = Dispatch.objects.get_or_create(
            revision=cycle.revision, role=role, prompt=text, defaults={"by": actor.name}
        )
        if new:
            record(actor, "prompt.dispatched", f"took the {role}'s prompt", cycle, digest=cycle.revision.digest)
    return text
