"""A cycle as the API, the pages and mail describe it."""

from collections.abc import Iterator
from typing import Any

from django.conf import settings
from django.db.models import Q, QuerySet

from orchestration.formats import prompts
from orchestration.formats.issues import has_criteria
from orchestration.formats.text import folded
from orchestration.models import Cycle, Decision, IssueLink, Project, Run, Stray
from orchestration.models.prepared import prepared
from orchestration.models.runs import ACTIVE
from orchestration.rules import shell
from orchestration.rules.brief import Brief, suggests_full_path
from orchestration.rules.requirement import OPERATOR
from orchestration.rules.roles import Actor
from orchestration.rules.verdict import CLOSED, OPEN, STAGES, Verdict
from orchestration.rules.words import count, one_line, short, some

from .desk import news
from .findings import repair_prompt
from .gate import claimed_exit, newest_checks, parents_of, pleas_of
from .ledger import substitutions
from .workstreams import overlaps, parts_of

_issue_link = prepared(lambda cycle: IssueLink.objects.filter(cycle=cycle))


def is_stuck(cycle: Cycle) -> bool:
    """Only a person can move it, and no request says so."""
    told = (*CLOSED, "held", "planning") if cycle.whole else (*CLOSED, "held")
    return cycle.blocked and cycle.next_actor == OPERATOR and cycle.stage not in told


def search(cycles: QuerySet[Cycle], stage: str = "", words: str = "", branch: str = "") -> QuerySet[Cycle]:
    if stage == "open":
        cycles = cycles.filter(stage__in=OPEN)
    elif stage == "blocked":
        cycles = cycles.filter(blocked=True, stage__in=OPEN)
    elif stage == "unpinned":
        cycles = cycles.filter(stage="planning", at_desk=True)
    else:  # Naming every stage leads to the index that holds the words.
        cycles = cycles.filter(stage__in=STAGES if stage in ("", "all") else [stage])
    for word in words.split()[:20]:
        cycles = cycles.filter(Q(search__contains=folded(word)) | Q(key=word))
    return (cycles.filter(branch=branch) if branch else cycles).order_by("-changed_at")


def current_checks(cycle: Cycle) -> list[Run]:
    return sorted(newest_checks(cycle.inspection).values(), key=lambda run: run.position) if cycle.inspection else []


@prepared
def _unacknowledged(project: int) -> QuerySet[Stray]:
    return Stray.objects.filter(project=project, acknowledged_by="", on_cards=True)


def unacknowledged(project: Project) -> QuerySet[Stray]:
    return _unacknowledged.queryset(project.pk)


def strays_beside(cycle: Cycle) -> list[Stray]:
    """The commits that bypassed the gate, less those that are this cycle's own work."""
    own = set(cycle.change.own_commits or []) if cycle.change else set()
    return [stray for stray in _unacknowledged(cycle.project_id) if stray.commit not in own]


def command_warnings(brief: Brief) -> list[str]:
    return list(dict.fromkeys(warning for check in brief.all_checks() for warning in shell.hazards(check.verify)))


def warnings(cycle: Cycle, checks: list[Run]) -> list[str]:
    """What a person should know, though it does not block."""
    found = command_warnings(cycle.brief) + (cycle.change.warnings if cycle.change else [])
    found += [note for run in checks for note in run.notes]
    if cycle.stage != "review" and not cycle.landed and (asked := [plea.requirement for plea in pleas_of(cycle)]):
        found.append(f"An exception is asked for {some(asked)}. The operator sees that once the rest passes.")
    found += _contradictions(cycle, checks)
    found += [
        f"In {part.key}: {said}" for part in parts_of(cycle) for said in _contradictions(part, current_checks(part))
    ]
    found += [f"{text}." for text in substitutions(cycle)]
    if not cycle.landed and not cycle.whole:
        found += _issue_warnings(cycle)
        if others := [f"cycle {key} (as in {path})" for key, path in overlaps(cycle).items()]:
            found.append(f"The boundary overlaps with that of {some(others)}.")
    if not cycle.submission and (risk := suggests_full_path(cycle.brief)):
        found.append(f"This seems to touch {risk}. Consider the full path (--full), where the plan is approved first.")
    if cycle.root.log_problem:
        found.append(
            f"The re-pin is not on the branch: {cycle.root.log_problem} "
            f"Run `cyclegate export {cycle.key}`, and commit it."
        )
    if cycle.land_problem:
        found.append(f"Not landed. {cycle.land_problem}")
    if cycle.project.github and (publication := getattr(cycle, "publication", None)) and publication.problem:
        found.append(f"GitHub is not up to date. {publication.problem}")
    return list(dict.fromkeys(found))


def _contradictions(cycle: Cycle, checks: list[Run]) -> Iterator[str]:
    for run in checks if cycle.submission else []:
        assert cycle.submission
        command = run.check_data["verify"]
        claimed = claimed_exit(cycle.submission, command, usual=False)
        if None not in (claimed, run.exit_code) and claimed != run.exit_code:
            yield f"The report says that `{one_line(command, 80)}` exited {claimed}. Here it exited {run.exit_code}."


def _issue_warnings(cycle: Cycle) -> list[str]:
    brief, link, found = cycle.brief, _issue_link.first(cycle.pk), []
    if (link or brief.path == "full") and not has_criteria(f"{brief.issue}\n{brief.plan}"):
        found.append("The issue has no acceptance criteria, so nobody can say when it is done.")
    if link and link.edited:
        found.append(
            f"Issue #{link.number} was edited on GitHub after it was pinned. "
            f"To take the new text: `cyclegate revise {cycle.key} --from-issue {link.url}`."
        )
    elif link and link.problem:
        found.append(f"Issue #{link.number} could not be checked for edits. {link.problem}")
    return found


def pull_request(cycle: Cycle) -> str | None:
    publication = getattr(cycle, "publication", None) if cycle.project.github else None
    return publication.pull_url if publication and publication.pull_url.startswith("http") else None


def describe_decision(decision: Decision) -> dict[str, Any]:
    who = {"request": decision.request_id, "kind": decision.request.kind, "by": decision.by, "event": decision.event}
    return who | decision.said()


def describe_for(actor: Actor, cycle: Cycle, verdict: Verdict) -> dict[str, Any]:
    hidden = {"repair": None} if actor.only_reviews else {}
    return describe(cycle, verdict) | hidden | {"yours": verdict.actor in actor.roles}


@prepared
def _decisions(cycles: list[int]) -> QuerySet[Decision]:
    return Decision.objects.filter(request__cycle__in=cycles).select_related("request").reverse()


def describe(cycle: Cycle, verdict: Verdict) -> dict[str, Any]:
    checks = current_checks(cycle)
    runs = [run for run in (cycle.inspection, *checks, *(check.on_target for check in checks)) if run]
    decision = _decisions.first([cycle.pk, cycle.root.pk])
    acted = max(row.created_at for row in (cycle.revision, cycle.submission) if row)
    notes = warnings(cycle, checks)
    if cycle.submission and not cycle.landed and (strays := strays_beside(cycle)):
        newest = short(strays[-1].commit)
        notes.append(
            f"{count(len(strays), 'commit')} reached the target without the gate (newest {newest}); "
            "the operator sees that when accepting."
        )
    return {
        "id": cycle.key,
        "project": cycle.project.slug,
        "title": cycle.title,
        "branch": cycle.branch,
        "target_branch": cycle.project.target_branch,
        "after": [parent.key for parent in parents_of(cycle)],
        "whole": cycle.whole.key if cycle.whole else None,
        "whole_accepted": bool(cycle.whole and cycle.whole.stage == "accepted"),
        "workstreams": [
            {
                "id": part.key,
                "branch": part.branch,
                "ready": part.ready,
                "next": f"{part.next_actor}: {part.next_action}",
            }
            for part in parts_of(cycle)
        ],
        "repair": repair_prompt(cycle, verdict) or None,
        "stage": verdict.stage,
        "state": verdict.state,
        "head": cycle.head or None,
        "ok": verdict.ok,
        "requirements": [
            {
                "key": r.key,
                "status": r.status.value,
                "reason": r.reason,
                "next": r.next or None,
                "paths": [violation.path for violation in r.paths],
            }
            for r in verdict.requirements
        ],
        "next": verdict.next or None,
        "next_actor": verdict.actor or None,
        "warnings": notes,
        "revision": cycle.revision.digest,
        "news": news(cycle),
        "logging": cycle.root.log_due,
        "running": cycle.root.log_due
        or any(r.status == "running" for r in verdict.requirements)  # A run may have ended since.
        or any(run.state in ACTIVE for run in runs),
        "decision": describe_decision(decision) if decision else None,
        "decision_is_news": decision is not None and decision.created_at >= acted,
        "branch_tips": cycle.submission.branch_tips if cycle.submission else [],
        "landing": cycle.land_asked_at is not None,
        "landed": cycle.landed or None,
        "pull_request": pull_request(cycle),
        "url": settings.BASE_URL + cycle.get_absolute_url(),
    }


def prompt_setting(project: Project, key: str, branch: str, link: IssueLink | None = None) -> prompts.Setting:
    usual = project.conventions
    linked = link is not None and str(link.number) == key
    return prompts.Setting(project.slug, key, branch, usual.role_skill, usual.write_skill, usual.issue_command, linked)


def cycle_setting(cycle: Cycle) -> prompts.Setting:
    return prompt_setting(cycle.project, cycle.key, cycle.branch, getattr(cycle, "issue_link", None))
