"""A request as a card: what its kind shows, and what was typed into it."""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from django.db.models import Exists, OuterRef, QuerySet, prefetch_related_objects
from django.http import QueryDict
from django.utils import timezone

from orchestration.models import Asker, Decision, Message, Plea, Project, Request, Stray
from orchestration.models.prepared import prepared
from orchestration.queries import access, reviews
from orchestration.queries.cycles import command_warnings, current_checks, warnings
from orchestration.queries.findings import findings_on, placed
from orchestration.queries.gate import verdict_for
from orchestration.queries.inbox import flags
from orchestration.rules import kinds
from orchestration.rules.brief import differences
from orchestration.rules.findings import BLOCKING
from orchestration.rules.inbox import GROUNDS

from . import designs
from .pages import number
from .reviews import axis_views
from .screens import on_card


@dataclass
class Card:
    request: Request
    note: str = ""
    option: int = 0  # counted from one
    references: dict[int, str] = field(default_factory=dict)
    confirmed: list[str] = field(default_factory=list)
    error: str = ""
    details: dict[str, Any] = field(default_factory=dict)
    instead: str = ""
    selected: bool = False
    outcome: str = ""  # what it is marked with for a batch

    @property
    def times(self) -> int:
        return sum(self.request.askings().values()) if getattr(self.request, "repeated", True) else 1

    @property
    def snoozed(self) -> bool:
        return bool(self.request.snoozed_until and self.request.snoozed_until > timezone.now())

    @property
    def lands(self) -> bool:
        """A workstream, old work and work on the target branch have nowhere to go."""
        asked = self.request
        if asked.kind != kinds.ACCEPT or not (asked.cycle and asked.revision and asked.inspection):
            return False
        # Read unparsed, since every folded card asks.
        on_target = (asked.inspection.result or {}).get("own_commits") is not None
        return not (asked.cycle.whole_id or asked.revision.content["base"] or on_target)

    @property
    def outcomes(self) -> list[tuple[str, str]]:
        first, *rest = self.request.about.buttons.items()
        return [first, *([("land", "Accept and land")] if self.lands else []), *rest]


@prepared
def _rows(numbers: list[int]) -> QuerySet[Any]:
    related = ("cycle__whole", "revision", "inspection", "assigned_to", "first_approval__user")
    found = Request.objects.filter(pk__in=numbers).select_related(*related).order_by("id")
    return found.annotate(repeated=Exists(Asker.objects.filter(request=OuterRef("pk"))))


def for_cards(numbers: list[int], projects: Iterable[Project]) -> list[Request]:
    """With all that a folded card or a light one shows. A join would read their project once for each."""
    by_id, rows = {project.pk: project for project in projects}, _rows(numbers)
    rows = [row for row in rows if row.project_id in by_id]  # Another may have been added meanwhile.
    for row in rows:
        row.project = by_id[row.project_id]
        if row.cycle:
            row.cycle.project = row.project
    prefetch_related_objects([row for row in rows if row.repeated], "askers")
    prefetch_related_objects([row.cycle for row in rows if row.kind in LIGHT], "current_revision")
    return rows


def card(request: Request, typed: QueryDict | None = None, error: str = "", *, unfolded: bool = True) -> Card:
    made, pk = Card(request, error=error), request.pk
    if typed:
        # Words move to the successor of a request that has been replaced. Choices do not.
        source = next((n for n in typed.getlist("request") if typed.get(f"key-{n}") == request.key), None)
        made.note, made.instead = str(typed.get(f"note-{source}", "")), str(typed.get(f"instead-{source}", ""))
        made.references = references(typed, source)
        made.option, made.outcome = number(str(typed.get(f"option-{pk}"))), str(typed.get(f"outcome-{pk}", ""))
        made.confirmed, made.selected = typed.getlist(f"confirm-{pk}"), str(pk) in typed.getlist("selected")
    light = request.kind not in CONTEXT or request.kind in LIGHT
    if unfolded or light or made.note or made.instead or made.option or error:
        made.details = {"shown": True} | (CONTEXT[request.kind](request) if request.kind in CONTEXT else {})
        made.details["unsettled"] = [(i, made.references.get(i.number, "")) for i in made.details.get("unsettled", [])]
    return made


def _strays(request: Request) -> dict[str, Any]:
    return {"strays": Stray.objects.filter(pk__in=request.strays) if request.strays else []}


def _escalation(request: Request) -> dict[str, Any]:
    assert request.cycle
    return {"value": request.cycle.brief.contract.get(request.axis, "")}


def _permission(request: Request) -> dict[str, Any]:
    given = request.detail["input"].items()
    return {"arguments": [(name, value if isinstance(value, str) else json.dumps(value)) for name, value in given]}


def _plan(request: Request) -> dict[str, Any]:
    assert request.revision
    brief = request.revision.brief
    earlier = request.revision.cycle.revisions.filter(number__lt=request.revision.number)
    approved = earlier.filter(pk__in=Decision.objects.filter(request__cycle=request.cycle_id).values("revision"))
    previous = approved.order_by("number").last() or earlier.order_by("number").first()
    conventions = request.project.conventions
    return {
        "brief": brief,
        "axes": [
            (axis, value, brief.contract.get(axis) != conventions.contract.get(axis))
            for axis, value in brief.rows().items()
        ],
        "checks": [(check, check not in conventions.checks) for check in brief.all_checks()],
        "differences": differences(previous.brief, brief) if previous else [],
        "warnings": command_warnings(brief),
    }


def _accept(request: Request) -> dict[str, Any]:
    assert request.revision
    cycle = access.whole_cycle(request.revision.cycle_id)
    checks, verdict = current_checks(cycle), verdict_for(cycle)
    reviewing = any(r.key == "review" and r.status == "waiting" for r in verdict.requirements)
    return {
        "axes": axis_views(cycle, granting=True) if reviewing else [],
        "unsettled": [
            item for item, standing in reviews.items(cycle) if standing.awaits and standing.status == "unknown"
        ],
        "findings": [
            each for each in placed(cycle) if each.finding.severity in BLOCKING or each.finding.state == "open"
        ],
        "screens": on_card(cycle),
        "drafts": sum(each.state == "draft" and bool(each.text) for each in findings_on(cycle.pk)),
        "pointers": [v for v in cycle.change.axes if v.outcome == "judgement" and v.findings] if cycle.change else [],
        **_strays(request),
        "brief": request.revision.brief,
        "cycle": cycle,
        "change": cycle.change,
        "requirements": [
            r for r in verdict.requirements if r.key != "accept" and not (r.awaits and r.status != "fail")
        ],
        "pleas": Plea.objects.filter(pk__in=request.pleas) if request.pleas else [],
        "warnings": warnings(cycle, checks),
        "isolation": {run.isolation for run in checks} - {""},
    }


def _delegation(request: Request) -> dict[str, Any]:
    message = Message.objects.select_related("mailbox").get(pk=request.detail["message"])
    return {"message": message, "flags": flags(message), "ground": GROUNDS[request.detail["ground"]]}


def references(form: QueryDict, pk: object) -> dict[int, str]:
    prefix = f"item-{pk}-"
    return {number(name.removeprefix(prefix)): str(form[name]) for name in form if name.startswith(prefix)}


def detail(form: QueryDict, pk: object) -> dict[str, str]:
    prefix = f"detail-{pk}-"
    return {name.removeprefix(prefix): str(form[name]) for name in form if name.startswith(prefix)}


LIGHT = {kinds.ESCALATION}  # Their context costs no query, so their cards never start folded.
# What a kind's template gets as `d`.
CONTEXT: dict[str, Callable[[Request], dict[str, Any]]] = {
    kinds.PLAN: _plan,
    kinds.ACCEPT: _accept,
    kinds.ESCALATION: _escalation,
    kinds.DELEGATION: _delegation,
    kinds.COMMITS: _strays,
    kinds.DESIGN: designs.card,
    kinds.PERMISSION: _permission,
}
