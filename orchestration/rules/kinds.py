"""The kinds of request, and how each is spoken of.

To add one:

1. Name it here and give it a row in `KINDS`.
2. Open it with `actions.questions.put`, with its own JSON in `detail`, and take it back with `actions.base.withdraw`.
   `detail["alone"]` keeps it out of every batch, and completes "This …": "asks for a separate write root".
3. Write its card's body as `templates/queue/kinds/<kind>.html`. That gets the request as `asked`, and as `d` whatever
   its function in `web.cards.CONTEXT` returns. The options, the note and the buttons follow by themselves.
   A field named `detail-{{ asked.pk }}-<name>` arrives as `Answer.detail[<name>]` and is kept in `Decision.detail`.
4. If a decision does more than answer whoever waits, give it a row in `actions.effects.EFFECTS`.
"""

from collections.abc import Mapping
from typing import NamedTuple

PLAN = "plan"
ACCEPT = "accept"
QUESTION = "question"
ESCALATION = "escalation"  # a contract row that was escalated. The answer pins it.
COMMITS = "commits"
DELEGATION = "delegation"  # a message that an agent may not settle alone
WIDENING = "widening"  # of the boundary, before the edit. After it, the acceptance card asks.
PERMISSION = "permission"  # for one tool call of an agent's client
BUDGET = "budget"
WAIVER = "waiver"  # that one person wants to give, where it takes two
RECORD = "record"  # a NEED APPROVALS row of a workflow record
POLICY = "policy"  # a change to who decides, which loosens a rule that takes two
DESIGN = "design"  # a round of candidates, whose ids are the options

VERBS = {"approve": "approved", "reject": "rejected", "revise": "sent back", "revoke": "revoked the decision on"}
YES_OR_NO = {"approve": "Approve", "reject": "Reject"}
OR_SEND_BACK = {"approve": "Approve", "revise": "Send back", "reject": "Reject"}


class Kind(NamedTuple):
    noun: str  # "approved the …"
    need: str  # "You need to …"
    buttons: Mapping[str, str] = YES_OR_NO  # the outcomes that it can have
    verbs: Mapping[str, str] = {}  # where they differ from VERBS
    # Set for the gate's own kinds, which it opens and withdraws by itself. The others stay until their cycle closes.
    gate_asks: str = ""
    moves_gate: bool = False  # The gate runs again after a decision.


KINDS = {
    PLAN: Kind("plan", "approve a plan", OR_SEND_BACK, gate_asks="asked for approval of the plan", moves_gate=True),
    ACCEPT: Kind(
        "change",
        "accept a change",
        OR_SEND_BACK | {"approve": "Accept"},
        {"approve": "accepted"},
        gate_asks="asked for acceptance",
        moves_gate=True,
    ),
    QUESTION: Kind(
        "question", "answer a question", {"approve": "Answer", "reject": "Decline"}, {"approve": "answered"}
    ),
    ESCALATION: Kind(
        "question about the contract",
        "pin a contract row",
        {"approve": "Pin the row", "reject": "Decline"},
        {"approve": "answered"},
        moves_gate=True,
    ),
    DELEGATION: Kind(
        "delegated message",
        "decide on a delegated message",
        OR_SEND_BACK | {"revise": "Send back as in scope"},
        {"revise": "sent back as in scope"},
    ),
    BUDGET: Kind(
        "budget",
        "decide whether the agents may spend more",
        {"approve": "Go on", "reject": "Stop here"},
        {"approve": "renewed", "reject": "did not renew"},
        moves_gate=True,
    ),
    RECORD: Kind("question in a record", "answer a question in a record", OR_SEND_BACK),
    DESIGN: Kind(
        "design round",
        "choose a design",
        {"approve": "Accept", "revise": "Give feedback", "reject": "Reject all"},
        {"approve": "accepted", "revise": "gave feedback on"},
    ),
    COMMITS: Kind("push", "let a push through"),
    WIDENING: Kind("wider boundary", "widen a boundary", {"approve": "Widen", "reject": "Decline"}, moves_gate=True),
    WAIVER: Kind("waiver", "waive a requirement", {"approve": "Waive", "reject": "Decline"}, moves_gate=True),
    POLICY: Kind("looser rule", "agree to a looser rule for who decides"),
    PERMISSION: Kind(
        "tool call",
        "allow a tool call",
        {"approve": "Allow once", "reject": "Deny"},
        {"approve": "allowed", "reject": "denied"},
    ),
}
# A waiver can turn an accepted change green, so it takes what accepting takes.
RULED_AS = {WAIVER: ACCEPT}
# Those that a project can give a rule. Loosening a rule takes that rule itself.
RULED = [kind for kind in KINDS if kind not in (*RULED_AS, POLICY)]


def verb(kind: str, outcome: str) -> str:
    return KINDS[kind].verbs.get(outcome, VERBS[outcome])
