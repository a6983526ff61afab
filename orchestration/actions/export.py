"""Getting a cycle's records into its repository: by the caller's hand, or by a commit of ours."""

from orchestration.formats.cdd.writing import Record, merged
from orchestration.git.landing import deliver
from orchestration.git.repo import Author
from orchestration.models import Cycle
from orchestration.queries import export
from orchestration.queries.access import whole_cycles
from orchestration.queries.workstreams import parts_of
from orchestration.rules.errors import Problem, Refused
from orchestration.rules.roles import BEYOND_REVIEW, CYCLEGATE, Actor
from orchestration.rules.words import short

from .base import record
from .settle import changing


def hand_over(actor: Actor, cycle: Cycle) -> list[Record]:
    actor.require_role("export a cycle", *BEYOND_REVIEW, within=cycle.project_id)
    cycle = cycle.root
    if cycle.log_problem:
        with changing(cycle, even_closed=True) as cycle:
            cycle.log_problem = ""
            record(actor, "records.exported", "exported the cycle's records", cycle)
    return export.records(cycle)


def commit_clarifications(cycle_id: int) -> None:
    """Whatever comes of it, the re-pin is announced afterwards."""
    while cycle := whole_cycles().filter(pk=cycle_id, log_due=True).first():
        with cycle.project.store.exclusive(f"log-{cycle_id}") as alone:
            if not alone:
                return
            logged = export.clarifications(cycle)
            try:
                text, problem = f"logged the re-pin on {_branch(cycle)} as {short(_commit(cycle, logged))}", ""
            except Problem as error:
                text, problem = f"could not log the re-pin on {_branch(cycle)}", error.message
            with changing(cycle, even_closed=True) as cycle:
                cycle.log_due, cycle.log_problem = export.clarifications(cycle) != logged, problem
                record(CYCLEGATE, "records.committed", text, cycle, note=problem)


def _branch(cycle: Cycle) -> str:
    """A cycle with workstreams has no branch of its own."""
    return next(iter(parts_of(cycle)), cycle).branch


def _commit(cycle: Cycle, logged: Record) -> str:
    project, branch = cycle.project, _branch(cycle)
    store = project.store
    if cycle.on_target:
        raise Refused(f"{branch} is the target, where only accepted work goes.")
    tip = project.source.branches(branch).get(branch)
    if not tip or not store.take(project.source, tip, branch, known=[project.target_tip]):
        raise Refused(f"{project.repository} has no branch {branch}.")
    _, blob = store.entries(tip, logged.path).get(logged.path.encode(), ("", "0"))
    old = store.blob(blob).decode(errors="surrogateescape")
    if (new := merged(old, logged) or old) == old:
        return tip
    tree = store.tree_with(tip, logged.path, new.encode(errors="surrogateescape"))
    commit = store.make_commit(tree, [tip], f"Log a re-pin of cycle {cycle.key}", Author())
    store.keep(commit)
    deliver(store, project.source, branch, tip, commit, into_checkout=False)
    return commit
