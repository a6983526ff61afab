"""The gate, asked about a commit instead of a cycle: by a person before a merge, or by a hook before a push."""

from typing import NamedTuple

from django.db.models import Q

from orchestration.git.repo import is_commit_id
from orchestration.models import Cycle, Project, Request, Stray
from orchestration.queries import access
from orchestration.queries.target import account_for
from orchestration.rules import kinds
from orchestration.rules.chain import digest
from orchestration.rules.errors import BadInput
from orchestration.rules.roles import READERS, Actor
from orchestration.rules.verdict import Verdict
from orchestration.rules.words import count, short, some

from . import questions
from .base import record, withdraw, writing
from .cycles import look
from .intake import bring_in
from .target import follow


class Ruling(NamedTuple):
    state: str  # accepted, blocked or waiting
    reason: str
    judged: tuple[Cycle, Verdict] | None = None


def gate_commit(actor: Actor, project: Project, commit: str) -> Ruling:
    _require_id(commit)
    follow(project, fetch=True)
    cycles = access.cycles(actor, project.slug).order_by("-changed_at")
    judged = [
        look(cycle, thorough=True, for_commit=True)
        for cycle in cycles.filter(Q(submission__commit=commit) | Q(landed=commit))[:20]
    ]
    if judged:
        cycle, verdict = next((pair for pair in judged if pair[1].ok), judged[0])
        if verdict.ok and not _judged_for_target(cycle):
            why = f"only against the fixed base of cycle {cycle.key}, and its merge with the target was never verified"
            return Ruling("blocked", f"{short(commit)} is accepted {why}. Open a cycle without --base to land it.")
        state = {"accepted": "is accepted", "waiting": "is not accepted yet", "blocked": "is blocked"}[verdict.state]
        return Ruling(verdict.state, f"{short(commit)} {state} in cycle {cycle.key}.", (cycle, verdict))
    if earlier := cycles.filter(submissions__commit=commit).first():
        return Ruling(
            "blocked", f"{short(commit)} was replaced in cycle {earlier.key}. Ask about its newest submission."
        )
    return Ruling("blocked", f"{short(commit)} was never submitted. Run `cyclegate submit --commit {short(commit)}`.")


def _judged_for_target(cycle: Cycle) -> bool:
    """Old work that is on the target already has nothing left to merge."""
    project = cycle.project
    return cycle.brief.base in ("", project.target_tip) or project.store.is_ancestor(cycle.head, project.target_tip)


def gate_push(actor: Actor, project: Project, old: str, new: str) -> Ruling:
    """Every step to `new` must be verified, accepted work, or a commit that a person has acknowledged."""
    actor.require_role("ask the gate", *READERS, within=project.pk)
    _require_id(old)
    _require_id(new)
    follow(project, fetch=True)
    bring_in(project, new, project.target_branch)
    store, tip = project.store, project.target_tip
    known_old = bool(old.strip("0")) and store.has(old)
    pushed = set(store.text("rev-list", new, *([f"^{old}"] if known_old else [])).split())
    known = (stray for stray in project.strays.filter(acknowledged_by="") if stray.commit in pushed)
    pending = [stray for stray in known if store.is_ancestor(stray.commit, tip)]
    ahead = account_for(project, tip, new).strays if not store.is_ancestor(new, tip) else []
    if old.strip("0") and not (known_old and store.is_ancestor(old, new)):
        ahead.append(
            Stray(project=project, commit=new, previous=old, subject=f"a forced push over {short(old)}", files=[])
        )
    with writing():
        for stray in ahead:
            fields = {"author": stray.author, "subject": stray.subject, "files": stray.files, "on_cards": False}
            stored, _ = project.strays.get_or_create(commit=stray.commit, previous=stray.previous, defaults=fields)
            if not stored.acknowledged_by and stored not in pending:
                pending.append(stored)
        if not pending:
            passed = [s.pk for s in project.strays.filter(pushed=False) if s.commit in pushed or s.commit == new]
            project.strays.filter(pk__in=passed).update(pushed=True)
            withdraw(project.requests.filter(key="commits"))
            return Ruling("accepted", f"Everything up to {short(new)} is accepted or acknowledged.")
        request = _ask(actor, project, pending)
    names = some([f"{short(stray.commit)} {stray.subject}" for stray in pending])
    return Ruling(
        "blocked",
        f"{count(len(pending), 'commit')} did not pass the gate: {names}. "
        f"Land work with `cyclegate land`, or wait for the operator to let it through (request {request.pk}).",
    )


def _ask(actor: Actor, project: Project, strays: list[Stray]) -> Request:
    ids = [stray.pk for stray in strays]
    subject = digest([project.folder, ids])
    withdraw(project.requests.filter(key="commits").exclude(subject=subject))
    text = f"Push {count(len(ids), 'commit')} that did not pass the gate to {project.target_branch}"
    fields = {"kind": kinds.COMMITS, "text": text, "strays": ids}
    request, new = questions.put(actor, project, None, "commits", subject, fields)
    if new:
        record(actor, "request.opened", "asked to push commits that did not pass the gate", project, request=request.pk)
    return request


def _require_id(commit: str) -> None:
    if not is_commit_id(commit):
        raise BadInput("The gate answers for a full commit id. Get one with `git rev-parse`.", field="commit")
