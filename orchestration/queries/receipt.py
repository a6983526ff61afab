"""The receipt of an accepted cycle: exactly what was judged, what was seen, and who decided."""

from typing import Any

from django.conf import settings

from orchestration.formats.ledger import timestamp
from orchestration.models import Cycle, Decision, Event, Finding, Run
from orchestration.rules import kinds
from orchestration.rules.errors import Refused
from orchestration.rules.findings import location
from orchestration.rules.verdict import Verdict

from .gate import newest_checks, standing_decisions
from .ledger import describe_task, tasks_of
from .reviews import history, items
from .screens import Entry, Sheet
from .self_check import describe_requirements
from .workstreams import parts_of

Document = dict[str, Any]


def receipt(cycle: Cycle, verdict: Verdict) -> Document:
    """The database alone. It reads the same until the cycle lands, and for good after that."""
    if cycle.whole:
        raise Refused(f"A workstream is accepted with its cycle. See `cyclegate receipt {cycle.whole.key}`.")
    change = cycle.change
    if not verdict.ok or change is None or cycle.last_merge is None:
        ending = f"Next: {verdict.next}." if verdict.next else "It landed without passing the gate."
        raise Refused(f"Cycle {cycle.key} is not accepted, so it has no receipt. {ending}", code="not_accepted")
    decisions, parts = _decisions(cycle), parts_of(cycle)
    family = [cycle, *parts]
    return {
        "id": cycle.key,
        "project": cycle.project.slug,
        "title": cycle.title,
        "url": settings.BASE_URL + cycle.get_absolute_url(),
        "stage": verdict.stage,
        "branch": cycle.branch,
        "target_branch": cycle.project.target_branch,
        "revision": cycle.revision.number,
        "submitted_by": cycle.submission.by if cycle.submission else None,
        "hashes": {
            "commit": cycle.head,
            "target": change.target,
            "tree": change.tree,
            "brief": cycle.revision.digest,
            "landed": cycle.landed or None,
            **_history_head(cycle, decisions),
        },
        "decisions": [
            {"kind": d.request.kind, "by": d.people, "at": timestamp(d.created_at), "note": d.note, "event": d.event}
            for d in decisions
        ],
        "requirements": describe_requirements(verdict.requirements),
        "waivers": [waiver for member in family for waiver in _waivers(member)],
        "runs": [_run(run) for _, run in sorted(newest_checks(cycle.last_merge).items())],
        "checklist": _checklist(cycle),
        "screens": [_screen(entry) for entry in Sheet(cycle, parts).entries],
        "workstreams": [_workstream(part) for part in parts],
        "reviews": [review for member in family for review in _reviews(member)],
        "findings": [
            _finding(each) for member in family for each in member.findings.exclude(state=Finding.State.DRAFT)
        ],
        "dispatches": [describe_task(task) for task in tasks_of([cycle.project]).filter(cycle__in=family)],
    }


def _decisions(cycle: Cycle) -> list[Decision]:
    """The approvals that the gate rests on: of this revision's plan, and of this change."""
    revision, identity = cycle.revision, cycle.change.identity if cycle.change else ""
    newest = {
        d.request.kind: d
        for d in standing_decisions(cycle)
        if (d.request.kind == kinds.PLAN and revision.shares_plan(d.revision_id))
        or (d.request.kind, d.revision_id, d.identity) == (kinds.ACCEPT, revision.pk, identity)
    }
    return [decision for decision in newest.values() if decision.outcome == Decision.Outcome.APPROVE]


def _history_head(cycle: Cycle, decisions: list[Decision]) -> Document:
    """The head as it was at the landing, or else at the acceptance. Its hash covers every event before it."""
    events = Event.objects.filter(cycle_id=cycle.pk)
    accepted = [d.event for d in decisions if d.request.kind == kinds.ACCEPT]
    if cycle.landed:
        events = events.filter(kind="cycle.landed")
    elif accepted:
        events = events.filter(number__in=accepted)
    event = events.last()
    return {"history": event.hash if event else None, "history_event": event.number if event else None}


def _waivers(cycle: Cycle) -> list[Document]:
    """Those in force. One for a file that has changed since, or for another change, excused nothing here."""
    if (change := cycle.change) is None:
        return []
    at_fault = {(v.path, v.version) for v in (*change.outside, *change.protected)}
    at_fault |= {(f.path, f.version) for axis in change.axes for f in axis.findings}
    return [
        {"requirement": w.requirement, "by": w.by, "at": timestamp(w.created_at), "reason": w.reason, "paths": paths}
        for w in cycle.waivers.order_by("id")
        if (paths := [path for path, version in w.paths.items() if (path, version) in at_fault])
        or (
            not w.paths
            and w.revision_id == cycle.current_revision_id
            and (w.requirement == "contract" or w.identity == change.identity)
        )
    ]


def _run(run: Run) -> Document:
    return {
        "id": run.pk,
        "command": run.commands.verify,
        "directory": run.commands.directory,
        "commit": run.commit,
        "state": run.state,
        "exit_code": run.exit_code,
        "seconds": round(run.seconds, 1),
        "attempt": run.attempt,
        "flaky": run.failed_before and run.exit_code == 0,
        "isolation": run.isolation or None,
        "tests": run.tests,
    }


def _checklist(cycle: Cycle) -> list[Document]:
    return [
        item.model_dump(include={"number", "text", "bar", "severity"}) | {"status": r.status.value, "reason": r.reason}
        for item, r in items(cycle)
    ]


def _screen(entry: Entry) -> Document:
    return {
        "name": entry.shot.name,
        "state": entry.state,
        "source": entry.source,
        "pixels": entry.shot.picture_id,
        "by": entry.verdict.by if entry.verdict else None,
        "evidence": entry.verdict.evidence if entry.verdict else "",
    }


def _workstream(part: Cycle) -> Document:
    by = part.submission.by if part.submission else None
    return {"id": part.key, "commit": part.head, "brief": part.revision.digest, "submitted_by": by}


def _reviews(cycle: Cycle) -> list[Document]:
    identity = cycle.change.identity if cycle.change else ""
    return [
        {
            "by": review.by,
            "at": timestamp(review.created_at),
            "commit": review.commit,
            "verdict": review.judgement.verdict,
            "current": (review.revision_id, review.identity) == (cycle.current_revision_id, identity),
            "confirmed": review.judgement.confirmed,
            "departures": [f"{each.axis}: {each.message}" for each in review.judgement.findings],
            "note": review.note,
        }
        for review in history(cycle)
    ]


def _finding(finding: Finding) -> Document:
    fields = ("number", "severity", "uncertain", "state", "text", "by", "answer", "answered_by")
    return {"location": location(finding.path, finding.line, finding.end_line)} | {
        name: getattr(finding, name) for name in fields
    }
