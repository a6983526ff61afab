"""Taking a decision back. The same thing is then asked again."""

from orchestration.models import Approval, Asker, Decision, Request
from orchestration.queries import access
from orchestration.rules.errors import Refused
from orchestration.rules.limits import require_within
from orchestration.rules.roles import CYCLEGATE, ROLES, Actor

from . import approvals, questions, returns
from .base import record, writing
from .effects import EFFECTS, Effects
from .requests import write
from .settle import require_open, settle

ASKED = ("kind", "text", "options", "axis", "affects", "revision", "inspection", "strays", "detail", "asked_by")


def obstacle(request: Request) -> str:
    """Why a decided request's decision stands for good. Its kind may know of more reasons when it is tried."""
    effects, cycle = EFFECTS.get(request.kind, Effects()), request.cycle
    if len(request.decisions.all()) != 1:
        return "There is no standing decision on this request to revoke."
    if cycle and cycle.landed:
        return f"Cycle {cycle.key} has landed on this decision, so it stands. Open a new cycle to change the work."
    if (effects.before or effects.after) and not effects.undo and not request.about.gate_asks:
        return f"The decision on a {request.about.noun} takes effect at once, and cannot be revoked."
    return ""


def revoke(actor: Actor, request: Request, reason: str = "") -> None:
    actor.require_session("revoke a decision")
    require_within("note", reason, field="reason")
    with writing():
        request = access.request(actor, request.pk)
        approvals.require_may_decide(actor, request.project, request.kind)
        if why := obstacle(request):
            raise Refused(why)
        if request.cycle_id:
            request.cycle = access.whole_cycle(request.cycle_id)
            require_open(request.cycle)
        effects = EFFECTS.get(request.kind, Effects())
        if effects.undo:
            effects.undo(actor, request)
            request.refresh_from_db(fields=["detail"])
        returns.wait_again(request)
        if request.cycle_id:  # Undoing may have changed it.
            request.cycle = access.whole_cycle(request.cycle_id)
        # The gate asks again by itself.
        detail = {} if request.about.gate_asks else {"asked_again": str(_ask_again(request).pk)}
        write(actor, [(request, Decision(outcome=Decision.Outcome.REVOKE, note=reason.strip(), detail=detail))])
        if effects.undone:
            effects.undone(request)
        if request.cycle:
            settle(request.cycle)


def take_back(actor: Actor, number: int) -> None:
    """One's own half of a two-person approval."""
    actor.require_session("take back an approval")
    with writing():
        request = access.request(actor, number)
        actor.require_member("take back an approval", *ROLES, within=request.project_id)
        mine = Approval.objects.filter(request=request, request__state=Request.State.OPEN, user=actor.user_id or 0)
        if not mine.delete()[0]:
            raise Refused("No approval of yours is waiting for a second person on this request.")
        text = f"took back their approval of the {request.about.noun}"
        record(actor, "request.approval_taken_back", text, request.cycle or request.project, request=number)


def _ask_again(old: Request) -> Request:
    if newer := old.project.requests.filter(key=old.key, state=Request.State.OPEN).first():
        return newer
    fields = {name: getattr(old, name) for name in (*ASKED, "token_id", "assigned_to_id")}
    again, _ = questions.put(CYCLEGATE, old.project, old.cycle, old.key, old.subject, fields)
    Asker.objects.bulk_create(
        Asker(request=again, name=asker.name, token_id=asker.token_id, times=asker.times) for asker in old.askers.all()
    )
    text = f"put request {old.pk} back in the queue, as {again.pk}"
    record(CYCLEGATE, "request.opened", text, old.cycle or old.project, request=again.pk)
    return again
