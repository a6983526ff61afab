"""What deciding on a plan, a change, a contract row or a push does."""

from orchestration.models import Cycle, ItemVerdict, Plea, Request, Review, Waiver
from orchestration.models.prepared import prepared
from orchestration.rules.brief import Draft, Why, revised
from orchestration.rules.errors import BadInput, Refused
from orchestration.rules.roles import Actor
from orchestration.rules.words import some

from . import desk, findings, reviews, screens, waivers
from .answers import Deciding
from .briefs import log_on_branch, write_revision
from .landing import queue_landing
from .settle import require_open
from .target import mark_acknowledged, mark_foreign

_waived_at = prepared(lambda cycle: Waiver.objects.filter(cycle=cycle).values_list("created_at", flat=True))


def log_repins(now: Deciding) -> None:
    """A re-pin that an agent proposed is one once the plan is approved."""
    if now.cycle and now.approves:
        log_on_branch(now.cycle)


def review_and_grant(now: Deciding) -> None:
    if now.cycle and now.approves:
        earlier = _waived_at(now.cycle.pk)  # A copy keeps its time.
        screens.with_acceptance(now.actor, now.cycle, now.answer.detail.get("screens", ""), now.request)
        reviews.with_acceptance(now)
        _grant(now.actor, now.cycle, now.request)
        if granted := set(_waived_at(now.cycle.pk)) - set(earlier):
            now.cycle.waivers.filter(created_at__in=granted).update(granted_with=now.request)


def _grant(actor: Actor, cycle: Cycle, request: Request) -> None:
    if not request.pleas:
        return
    pleas = list(Plea.objects.filter(pk__in=request.pleas))
    if wider := [pattern for plea in pleas for pattern in plea.widen]:
        _widen(actor, cycle, wider)
    for plea in pleas:
        if not plea.widen:
            waivers.grant(
                actor, cycle, f"{plea.reason} (asked by {plea.by})", plea.requirement, plea.paths, plea.checks
            )
        plea.delete()


def _widen(actor: Actor, cycle: Cycle, wider: list[str]) -> None:
    earlier = cycle.revision
    brief = revised(cycle.brief, Draft(boundary=cycle.brief.boundary + wider))
    revision = write_revision(actor, cycle, brief, f"widened the boundary by {some(wider)}", confirmed=True)
    # Nothing else changed, so what was allowed or judged for the last revision holds for this one.
    standing: list[Waiver | Review | ItemVerdict] = [
        *cycle.waivers.filter(paths={}),
        *cycle.reviews.all(),
        *cycle.item_verdicts.all(),
    ]
    for row in standing:
        if row.revision_id == earlier.pk:
            row.pk, row.revision = None, revision
            row.save(force_insert=True)


def widen_as_asked(now: Deciding) -> None:
    if now.cycle and now.approves:
        require_open(now.cycle)
        _widen(now.actor, now.cycle, now.request.detail["patterns"])


def send_and_land(now: Deciding) -> None:
    assert now.cycle
    findings.send(now.actor, now.cycle, now.event)
    acknowledge(now)
    if now.approves and now.answer.land and not now.cycle.whole:
        queue_landing(now.actor, now.cycle)


def acknowledge(now: Deciding) -> None:
    request = now.request
    if now.approves and request.strays and request.acknowledges:
        mark_acknowledged(now.actor, request.project, request.strays)
        if request.detail.get("owned"):
            mark_foreign(request.project, request.strays, True)


def require_value(now: Deciding) -> None:
    if now.approves and not (now.answer.option or now.answer.note):
        raise BadInput(f"Give the value that {now.request.axis} should be pinned to.")


def pin_row(now: Deciding) -> None:
    request, answer = now.request, now.answer
    if now.cycle and now.approves:
        require_open(now.cycle)
        reason = f"{request.asked_by} asked: {request.text} {answer.note or '' if answer.option else ''}"
        why = Why(reason, request.affects or "The work that this was raised for", f"the answer to request {request.pk}")
        desk.set_row(now.actor, now.cycle, request.axis, answer.option or answer.note or "", why, confirmed=True)


def take_back_grants(actor: Actor, request: Request) -> None:
    """What an acceptance granted goes with it."""
    decision = request.decisions.all()[0]
    cycle, judged = request.cycle, decision.revision
    assert cycle and judged and request.revision
    waivers.take_back(actor, request)
    reviews.take_back(actor, request)
    cycle.screen_verdicts.filter(ticked_with=request).delete()
    if decision.outcome == "approve" and request.acknowledges:
        acknowledged = request.project.strays.filter(pk__in=request.strays, acknowledged_by=decision.by)
        acknowledged.filter(pushed=False, foreign=False).update(acknowledged_by="")
    wider = [pattern for pattern in judged.brief.boundary if pattern not in request.revision.brief.boundary]
    _narrow(actor, cycle, wider, request.revision.brief.boundary)


def narrow_again(actor: Actor, request: Request) -> None:
    assert request.cycle and request.revision
    if request.decisions.all()[0].outcome == "approve":
        _narrow(actor, request.cycle, request.detail["patterns"], request.revision.brief.boundary)


def _narrow(actor: Actor, cycle: Cycle, wider: list[str], at_least: list[str]) -> None:
    if (left := [pattern for pattern in cycle.brief.boundary if pattern not in wider]) != cycle.brief.boundary:
        brief = revised(cycle.brief, Draft(boundary=left or at_least))
        write_revision(actor, cycle, brief, f"took {some(wider)} out of the boundary again", confirmed=True)
        cycle.save()


def unpin_row(actor: Actor, request: Request) -> None:
    cycle, decision = request.cycle, request.decisions.all()[0]
    assert cycle and decision.revision
    if decision.outcome != "approve":
        return
    if cycle.brief.contract.get(request.axis, "").split() != (decision.option or decision.note).split():
        raise Refused(f"{request.axis} has been pinned again since. Change it at the desk.")
    earlier = decision.revision.brief
    draft = Draft(contract={request.axis: earlier.contract.get(request.axis, "")}, scope=earlier.scope)
    if (brief := revised(cycle.brief, draft)) != cycle.brief:
        why = Why(f"The answer to request {request.pk} was revoked", "The work that was built on that answer")
        write_revision(actor, cycle, brief, f"revised the brief ({request.axis})", why, confirmed=True)
        cycle.save()


def bar_push(actor: Actor, request: Request) -> None:
    if request.decisions.all()[0].outcome != "approve":
        return
    strays = request.project.strays.filter(pk__in=request.strays)
    if strays.filter(pushed=True).exists():
        raise Refused("The push has gone through on this decision, so it stands. Revert the commits instead.")
    strays.update(acknowledged_by="")
    if request.detail.get("owned"):
        mark_foreign(request.project, request.strays, False)
