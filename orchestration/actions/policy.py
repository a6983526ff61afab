"""Saying who decides. A rule that takes two people would mean nothing if one of them could lift it."""

from collections.abc import Mapping
from typing import Any

from orchestration.models import Project, Request
from orchestration.queries.members import Roster
from orchestration.rules.approvals import USUAL, Rule
from orchestration.rules.chain import digest
from orchestration.rules.errors import BadInput
from orchestration.rules.kinds import KINDS, POLICY, RULED
from orchestration.rules.roles import Actor
from orchestration.rules.words import one_line

from . import approvals, members, questions
from .answers import Deciding
from .base import record, withdraw, writing


def set_policy(actor: Actor, project: Project, rules: Mapping[str, Rule]) -> Request | None:
    """By kind of request. It holds at once, for the open requests too, unless this gives the request that it awaits."""
    actor.require_person("set who decides", within=project.pk)
    if unknown := set(rules) - set(RULED):
        raise BadInput(f"{one_line(min(unknown))!r} is not a kind that takes a rule. These are: {', '.join(RULED)}.")
    stored = {kind: rules[kind].model_dump() for kind in RULED if rules.get(kind, USUAL) != USUAL}
    with writing():
        project.refresh_from_db(fields=["approval_rules"])
        members.require_in_charge(actor, project)
        changed = [kind for kind in RULED if rules.get(kind, USUAL) != project.rule_for(kind)]
        if not changed:
            return None
        members.require_enough_people(Project(pk=project.pk, approval_rules=stored))
        if guard := _loosened(project, rules):
            changes = [[KINDS[k].need, _said(project.rule_for(k)), _said(rules.get(k, USUAL))] for k in changed]
            return _ask(actor, project, guard, {"rules": stored, "changes": changes})
        withdraw(project.requests.filter(kind=POLICY))  # It would undo this unseen.
        _store(actor, project, stored)
    return None


def _loosened(project: Project, rules: Mapping[str, Rule]) -> Rule | None:
    """One that two people can no longer meet, as when an account was deactivated, must not lock the project."""
    roster = Roster()
    for kind in RULED:
        old = project.rule_for(kind)
        if old.people > 1 and not rules.get(kind, USUAL).covers(old) and len(roster.deciders(project.pk, old)) > 1:
            return old
    return None


def _ask(actor: Actor, project: Project, guard: Rule, detail: dict[str, Any]) -> Request:
    # Stored as the rule for the request's kind, it holds wherever any other rule does.
    project.approval_rules[POLICY] = guard.model_dump()
    project.save(update_fields=["approval_rules"])
    subject = digest([project.folder, detail])
    asked = project.requests.filter(kind=POLICY, state=Request.State.OPEN)
    withdraw(asked.exclude(subject=subject))
    detail |= {"alone": "changes who decides"}
    fields = {"kind": POLICY, "text": f"Loosen who decides in {project.slug}", "detail": detail}
    if not approvals.barred(actor, project, POLICY):
        approvals.ask_for_second(actor, project, None, subject, fields)
    elif questions.put(actor, project, None, f"{POLICY}:{subject}", subject, fields)[1]:
        record(actor, "request.opened", "asked to loosen who decides", project, request=asked.get().pk)
    return asked.get()


def set_as_asked(now: Deciding) -> None:
    if now.approves:
        project = Project.objects.get(pk=now.request.project_id)
        _store(now.actor, project, now.request.detail["rules"])
        members.require_enough_people(project)  # People may have left since it was asked.


def _store(actor: Actor, project: Project, stored: dict[str, Any]) -> None:
    project.approval_rules = stored
    project.save(update_fields=["approval_rules"])
    said = "; ".join(f"{kind} needs {project.rule_for(kind).demand}" for kind in stored) or _said(USUAL)
    record(actor, "policy.changed", f"set who decides: {said}", project, rules=stored)


def _said(rule: Rule) -> str:
    return rule.demand or "any one operator"
