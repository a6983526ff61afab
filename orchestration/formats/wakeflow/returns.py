"""When a target must wake the controller: once for each version of the results."""

from collections.abc import Mapping
from typing import NamedTuple

from orchestration.rules.chain import digest

from .base import Document
from .prompt import return_prompt
from .transport import Round, thread_of

BUILD, SEND = "build-controller-return", "send-controller-return-and-record-delivery"
UNCONFIRMED, REACHED = "controller-return-sent-unconfirmed", "controller-return-already-sent"
WAIT, NO_ROUTE = "wait-for-group", "no-controller-return"
FLAGS = {
    BUILD: "buildAllowed",
    SEND: "hostSendRequired",
    UNCONFIRMED: "controllerReachUnconfirmed",
    REACHED: "controllerAlreadyReached",
}
# By how the return's own delivery stands. One that may have arrived is never sent again.
STEPS = {
    "prepared": SEND,
    "rejected-before-send": SEND,
    "ambiguous": UNCONFIRMED,
    "sent-unconfirmed": UNCONFIRMED,
    "sent": REACHED,
}


class Member(NamedTuple):
    window: str
    task: str
    sent: bool
    status: str = ""  # of its result in this group
    revision: int = 0


class Unit(NamedTuple):
    version: str
    members: list[Member]
    step: str

    def written(self) -> Document:
        flags = {flag: step == self.step for step, flag in FLAGS.items()}
        return {"resultVersionKey": self.version, "taskIds": [each.task for each in self.members], **flags}


def units(policy: str, members: list[Member], returns: Mapping[str, str]) -> list[Unit]:
    """The returns that are due or done. `returns` says how those that exist stand, by the version that each covers."""
    answered = [member for member in members if member.status]
    if policy == "per-target":
        covered = [[member] for member in answered]
    elif any(member.sent and not member.status for member in members):
        covered = [[member for member in answered if member.status == "blocked"]]
    else:
        covered = [answered]
    versions = [(digest([[m.task, m.revision, m.status] for m in each])[:16], each) for each in covered if each]
    return [Unit(key, each, STEPS[returns[key]] if key in returns else BUILD) for key, each in versions]


def unit_for(found: list[Unit], task: str) -> Unit | None:
    return next((unit for unit in found if any(member.task == task for member in unit.members)), None)


def return_envelope(
    sent: Round, number: int, unit: Unit, trigger: Member, members: list[Member], state: Document
) -> Document:
    others = {
        "blockedTargets": [each.window for each in members if each.status == "blocked"],
        "remainingTargets": [each.window for each in members if each.sent and not each.status],
        "pendingDispatchTargets": [each.window for each in members if not (each.sent or each.status)],
    }
    windows = list(dict.fromkeys(each.window for each in unit.members))
    return {
        "kind": "ControllerReturnEnvelope",
        "version": 1,
        "deliveryId": f"controller-return-{sent.group}__r{number}",
        "dispatchGroup": sent.group,
        "controllerWindow": sent.controller,
        "triggerTarget": trigger.window,
        "triggerTaskId": trigger.task,
        "returnPolicy": {"mode": sent.policy},
        "resultVersionKey": unit.version,
        "groupSnapshot": {"readyTargets": windows, **others},
        "reviewScope": "single-target" if sent.policy == "per-target" else "group",
        "stateRef": state,
        "prompt": return_prompt(state["stateRoot"], sent.group, f"{trigger.window} / {trigger.task}", windows, others),
        "targetThread": thread_of(sent.controller, sent.host),
        "loopGuard": {"returnReason": "blocked" if trigger.status == "blocked" else "result-ready"},
    }
