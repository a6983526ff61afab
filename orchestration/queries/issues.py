"""A cycle's issue as `gh issue view --json title,body,state,comments` would print it."""

from datetime import datetime
from typing import Any

from django.conf import settings

from orchestration.formats.issues import comment
from orchestration.models import Cycle, Decision
from orchestration.rules.verdict import CLOSED

from .desk import PINNED, log, pin_text


def issue(cycle: Cycle) -> dict[str, Any]:
    """The operator's notes and every pin are comments, after any that GitHub has."""

    def ours(event: int, author: str, body: str, at: datetime) -> dict[str, Any]:
        address = f"{settings.BASE_URL}{cycle.get_absolute_url()}timeline/"
        return comment(f"event-{event}", author, body, f"{at:%Y-%m-%dT%H:%M:%SZ}", address)

    brief, link = cycle.brief, getattr(cycle, "issue_link", None)
    decisions = (
        Decision.objects.filter(request__cycle=cycle).exclude(note="", option="", instead="").select_related("request")
    )
    said = [(d.event, d.by, _answer(d), d.created_at) for d in decisions]
    said += [(event.number, event.actor, pin_text(event), event.at) for event in log(cycle).filter(kind=PINNED)]
    return {
        "title": brief.title,
        "body": "\n\n".join(filter(None, (brief.issue, brief.plan and f"## Plan\n\n{brief.plan}"))),
        "state": "CLOSED" if cycle.stage in CLOSED else "OPEN",
        "comments": [*(link.comments if link else []), *(ours(*entry) for entry in sorted(said))],
    }


def _answer(decision: Decision) -> str:
    question = f"> {decision.request.text}" if not decision.request.about.gate_asks else ""
    return "\n\n".join(filter(None, (question, decision.option, decision.remarks)))
