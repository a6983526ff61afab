"""The project's rule for who decides, and the first of two approvals."""

from typing import Any

from django.db.models import QuerySet

from orchestration.models import Approval, Cycle, Project, Request
from orchestration.queries import access, members
from orchestration.rules import kinds
from orchestration.rules.approvals import USUAL
from orchestration.rules.errors import Forbidden, Refused
from orchestration.rules.roles import Actor
from orchestration.rules.words import one_line

from . import mail, questions
from .answers import Answer, Deciding
from .base import record


def roles_of(actor: Actor) -> dict[int, list[str]]:
    """By project, and as they are now. An administrator's count too, where a rule names a role."""
    return dict(access.memberships(actor.user_id or 0))


def barred(actor: Actor, project: Project, kind: str, roles: dict[int, list[str]] | None = None) -> str:
    held = (roles_of(actor) if roles is None else roles).get(project.pk, [])
    return project.rule_for(kind).bars(held, actor.is_admin)


def require_may_decide(actor: Actor, project: Project, kind: str, roles: dict[int, list[str]] | None = None) -> None:
    if why := barred(actor, project, kind, roles):
        raise Forbidden(f"{actor.name} {why} in {project.slug}, and so cannot {kinds.KINDS[kind].need}.")
    actor.cleared.add(project.pk)


def speaks_for(actor: Actor, project: Project, kind: str) -> bool:
    """False where the project has a rule for this kind that this person does not meet alone."""
    rule = project.rule_for(kind)
    return rule == USUAL or (rule.people == 1 and not barred(actor, project, kind))


def ask_for_second(actor: Actor, project: Project, cycle: Cycle | None, subject: str, fields: dict[str, Any]) -> None:
    """What one person set out to do takes two, so it becomes a request that they have approved.

    The caller holds the write lock.
    """
    request, new = questions.put(actor, project, cycle, f"{fields['kind']}:{subject}", subject, fields)
    if not new:
        raise Refused(f"{request.asked_by} has asked for this already. Decide request {request.pk} in the queue.")
    record(
        actor, "request.opened", f"asked for a second approval: {request.text}", cycle or project, request=request.pk
    )
    _keep_first(Deciding(actor, request, cycle, Answer(request=request.pk, subject=subject, outcome="approve")))


def require_may_overtake(actor: Actor, requests: QuerySet[Request]) -> None:
    """For doing elsewhere what a decision on these would do."""
    for request in requests.filter(state=Request.State.OPEN) if actor.is_person else []:
        require_may_decide(actor, request.project, request.kind)
        if request.rule.people > 1:
            raise Refused(
                f"In {request.project.slug} it takes two people to {request.about.need}. Decide it in the queue."
            )


def partner(now: Deciding) -> str:
    """The other person who approved the same, and who still may. Empty if there is nobody yet."""
    request = now.request
    earlier = Approval.objects.filter(request=request).select_related("user").first()
    able = members.roles_in(request.project)
    if earlier is None or earlier.user not in able or request.rule.bars(able[earlier.user], earlier.user.is_superuser):
        return ""
    if earlier.user_id == now.actor.user_id:
        raise Refused("You have approved this already. It waits for a second person.")
    if (earlier.answer, earlier.detail) != _given(now):
        theirs = f"answered “{one_line(earlier.answer)}”" if earlier.answer else "approved it in another form"
        raise Refused(f"{earlier.user.username} {theirs}. Give the same answer, or have them take theirs back.")
    return earlier.user.username


def _given(now: Deciding) -> tuple[str, dict[str, str]]:
    """What two people must agree on. A note is a remark, except where it stands in for the answer."""
    answer = now.answer
    text = answer.option or (answer.note if now.request.answered_in_words else "") or ""
    return text.replace("\r\n", "\n").strip(), {name: value for name, value in answer.detail.items() if value}


def approve_first(now: Deciding) -> None:
    """This is no decision: the request stays open, and neither the gate nor a waiting agent sees any change."""
    _keep_first(now)
    mail.request_opened(now.request)  # The others may never have heard of it, as when it was assigned.


def _keep_first(now: Deciding) -> None:
    request, (answer, detail) = now.request, _given(now)
    Approval.objects.filter(request=request).delete()  # One that is left is from someone who no longer may.
    Approval.objects.create(
        request=request, user_id=now.actor.user_id or 0, answer=answer, detail=detail, note=now.answer.note or ""
    )
    text = f"gave the first of two approvals for the {request.about.noun}"
    data = {"request": request.pk, "subject": request.subject, "answer": answer, "note": now.answer.note or ""}
    record(now.actor, "request.half_approved", text, request.cycle or request.project, **data)
