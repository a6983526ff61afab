"""Landing accepted work, one cycle after another, each verified on the tip that it lands on."""

from django.utils import timezone

from orchestration.git.landing import deliver, landing_commit
from orchestration.models import Cycle, Project
from orchestration.queries.access import whole_cycle, whole_cycles
from orchestration.queries.gate import verdict_for
from orchestration.rules.errors import GitFailed, Problem, Refused
from orchestration.rules.roles import CYCLEGATE, Actor
from orchestration.rules.words import one_line, short

from . import mail
from .base import record, writing
from .cycles import look
from .settle import changing, mark_landed, settle
from .target import follow


def ask_to_land(actor: Actor, cycle: Cycle) -> None:
    actor.require_role("land a cycle", "coordinator", "writer", within=cycle.project_id)
    cycle, verdict = look(cycle.root, thorough=True)
    project = cycle.project
    if cycle.landed_accepted:
        follow(project, fetch=True)
        if not project.store.is_ancestor(cycle.landed, project.target_tip):
            gone = f"landed as {short(cycle.landed)}, and {project.target_branch} no longer has that commit"
            raise Refused(f"Cycle {cycle.key} {gone}. Open a new cycle to land the work again.")
        return
    accept = verdict.get("accept")
    if not cycle.landed and (not verdict.under_way or not (accept and accept.through)):
        first = next((r for r in verdict.requirements if not r.through), None)
        why = f"it is {cycle.halt}" if cycle.halt or not first else f"{first.key}: {first.reason}"
        raise Refused(f"Cycle {cycle.key} cannot land ({why}). Next: {verdict.next}.", code="not_accepted")
    if parent := cycle.parents.filter(landed="", land_asked_at=None).first():
        raise Refused(f"Cycle {cycle.key} builds on cycle {parent.key}. Land that one first.")
    if not cycle.land_asked_at:
        with changing(cycle) as cycle:
            queue_landing(actor, cycle)


def queue_landing(actor: Actor, cycle: Cycle) -> None:
    """The caller holds the write lock. Settling the cycle starts the landing, once the gate is green."""
    if cycle.whole:
        raise Refused(f"A workstream lands with the rest of cycle {cycle.whole.key}, never by itself.")
    if cycle.brief.base:
        raise Refused("This cycle is judged against a fixed base, so its merge with the target was never verified.")
    cycle.land_asked_at, cycle.land_asked_by, cycle.land_problem = timezone.now(), actor.name, ""
    record(actor, "landing.asked", f"asked to land it on {cycle.project.target_branch}", cycle)


def land_waiting(project: Project) -> None:
    with project.store.exclusive("land") as alone:
        while alone and (cycle := _next_in_line(project)):
            try:
                if not _land(cycle):
                    return
            except Problem as problem:
                _give_up(cycle, problem.message)


def _next_in_line(project: Project) -> Cycle | None:
    waiting = whole_cycles().filter(project=project, landed="", land_asked_at__isnull=False)
    return waiting.exclude(parents__landed="").order_by("land_asked_at", "id").first()


def _land(cycle: Cycle) -> bool:
    """False when this cycle, and so everything behind it, must wait for checks."""
    cycle, verdict = look(cycle, thorough=True)
    project, change = cycle.project, cycle.change
    if cycle.landed:
        return True
    if not verdict.under_way:
        raise Refused(next((r.reason for r in verdict.requirements if not r.through), f"it is {cycle.halt}") + ".")
    if not verdict.ok or change is None:
        if cycle.landing:  # A worker died before it delivered this.
            with changing(cycle, even_closed=True) as cycle:
                cycle.landing = ""
        return False
    tip = change.target
    commit = tip
    if change.file_count:
        message = f"{one_line(cycle.title)}\n\nCycle: {cycle.key}\nSubmitted: {cycle.head}\n"
        method = project.conventions.merge_method
        commit = landing_commit(project.store, method, tip, cycle.head, change.tree, message, change.base)
        project.store.keep(commit)
    with writing():
        # From here until the move is seen, nothing can hold, revoke or replace what is landing.
        fresh = whole_cycle(cycle.pk)
        if fresh.inspection_id != cycle.inspection_id or not fresh.land_asked_at or not verdict_for(fresh).ok:
            return True
        fresh.landing = commit
        fresh.save(update_fields=["landing"])
        if commit == tip:  # An empty change that was waived.
            mark_landed(fresh, tip, tip, verdict.requirements, green=True)
            settle(fresh)
            return True
    try:
        deliver(project.store, project.source, project.target_branch, tip, commit)
    except GitFailed:
        if not follow(project, fetch=True):  # If the target moved under us, check again and land on the new tip.
            raise
    else:
        follow(project, fetch=True)
    with changing(cycle, even_closed=True) as cycle:
        cycle.landing = ""
    return True


def _give_up(cycle: Cycle, why: str) -> None:
    with changing(cycle, even_closed=True) as cycle:
        cycle.land_asked_at, cycle.land_asked_by, cycle.landing, cycle.land_problem = None, "", "", why
        record(CYCLEGATE, "landing.stopped", "could not land it", cycle, note=why)
        mail.not_landed(cycle)
    for child in cycle.children.exclude(land_asked_at=None):
        _give_up(child, f"Cycle {cycle.key}, which this builds on, could not land.")
