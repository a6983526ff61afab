"""The files of a state root and of its transport folder, as leniently as other programs write them."""

from pydantic import AliasChoices, Field

from .base import EVENTS, Document, Id, Shape
from .package import Package
from .result import Result, said
from .transport import Send


class Round(Shape):
    dispatch_group: str = ""


class Task(Shape):
    target_task_id: Id
    task_package_id: str = ""
    target_window: str = ""
    summary: str = ""
    status: str = ""
    review_decision: str = ""
    review_reason: str = ""
    delivery: Round = Round()


class State(Shape):
    demand_key: Id
    title: str = ""
    state: str
    revision: int
    controller_window: str = ""
    target_tasks: list[Task] = []


class Happening(Shape):
    type: str
    actor: str = ""
    reason: str = ""
    created_at: str = ""
    state_revision: int | None = None


class Policy(Shape):
    mode: str = "group-ready"


class Ref(Shape):
    demand_key: str = ""
    state_revision: int | None = None


class Routed(Shape):
    dispatch_group: str = Field("", validation_alias=AliasChoices("dispatchGroup", "groupId"))
    controller_window: str = ""
    return_policy: Policy = Policy()
    state_ref: Ref = Ref()
    wakeflow_trace: Ref = Ref()
    target_window: str = ""
    task_id: str = Field("", validation_alias=AliasChoices("taskId", "triggerTaskId"))


class Expected(Shape):
    target_window: str = ""
    task_id: str


class Group(Routed):
    expected_targets: list[Expected] = []


class Packet(Routed):
    id: str
    result_contract: str = ""


class Envelope(Routed):
    kind: str
    delivery_id: str
    source_packet_id: str = ""
    prompt: str = ""
    preparation_digest: str = ""

    @property
    def has_digest(self) -> bool:
        return len(self.preparation_digest) == 64


class Run(Routed, Send):
    trigger_target: str = ""
    created_at: str = ""


class Lock(Shape):
    window_name: str
    delivery_id: str = ""
    host: str = ""
    expires_at: str = ""


class Note(Shape):
    code: str
    message: str


class Filed(Result):
    result_revision: int = 1
    current_result: bool | None = None
    history_reason: str = ""
    submitted_commit: str = ""
    for_review: list[Note] | None = None


KINDS: dict[str, type[Shape]] = {
    "DispatchGroup": Group,
    "ControllerDispatchPacket": Packet,
    "DeliveryEnvelope": Envelope,
    "ControllerReturnEnvelope": Envelope,
    "DirectThreadDeliveryRun": Run,
    "WakeflowWindowDeliveryLock": Lock,
    "TargetResultEnvelope": Filed,
}


def shape_of(name: str, document: Document) -> type[Shape] | None:
    if name.endswith(EVENTS):
        return Happening
    if "kind" in document:
        return KINDS.get(said(document, "kind"))
    if {"state", "revision", "demandKey"} <= document.keys() and not name.endswith("projection.json"):
        return State
    return Package if "targetTasks" in document else Filed if "targetWindow" in document else None
