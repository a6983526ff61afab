"""Packets, delivery envelopes and their digests, and the runs that say what became of a send."""

from collections.abc import Iterator
from typing import Annotated, Literal, NamedTuple

from orchestration.rules.canonical import canonical_hash

from .base import Document, Id, Reason, Shape, Word, file_name, present
from .package import Package, Task, package_digest
from .prompt import Place, target_prompt
from .result import V1, V2

SHARED = "kind version targetWindow taskId dispatchGroup controllerWindow humanContextRef stateRef prompt returnPolicy"
PACKET = f"{SHARED} id objective taskBriefing taskPackageDigest testExecution resultContract contextPolicy".split()
PACKET_LISTS = ("acceptanceAnchors", "scope", "outOfScope", "forbidden", "evidenceRequired")
ENVELOPE = (
    f"{SHARED} deliveryId sourcePacketId sourcePacketDigest returnRoute oneShot correlationId targetThread transport "
    "automation windowConfig"
).split()
ACCEPTED, REJECTED, AMBIGUOUS = "accepted", "rejected-before-send", "ambiguous"
Transport = Annotated[Literal["accepted", "rejected-before-send", "ambiguous"], Word]
Seen = Annotated[Literal["confirmed", "pending", "unavailable"], Word]


class Round(NamedTuple):
    """What a group fixes for each of its deliveries."""

    group: str
    controller: str
    policy: str
    route: str
    host: str


def _subset(packet: Document) -> Document:
    return {key: packet[key] for key in PACKET if key in packet} | {key: packet.get(key) or [] for key in PACKET_LISTS}


def packet_digest(packet: Document) -> str:
    return canonical_hash(_subset(packet))


def preparation_digest(packet: Document, envelope: Document) -> str:
    kept = {key: envelope[key] for key in ENVELOPE if key in envelope}
    if isinstance(config := kept.get("windowConfig"), dict):
        kept["windowConfig"] = {key: value for key, value in config.items() if key != "generatedAt"}
    return canonical_hash({"packet": _subset(packet), "envelope": kept})


def is_intact(packet: Document, envelope: Document) -> bool:
    written = (envelope.get("sourcePacketDigest"), envelope.get("preparationDigest"))
    return written == (packet_digest(packet), preparation_digest(packet, envelope))


def thread_of(window: str, host: str) -> Document:
    """Where the sender finds the thread's id. The id itself never comes here."""
    registry = f"hosts/{host}/thread-registry/{file_name(window)}.json"
    return {"windowName": window, "threadIdRedacted": True, "threadRegistryFile": registry}


def prepared(
    document: Document, package: Package, task: Task, place: Place, revision: int, sent: Round
) -> tuple[Document, Document]:
    """The packet and its envelope. `document` is the package as it was written."""
    window, name = task.target_window, task.target_task_id
    ids = {"demandKey": package.demand_key, "taskPackageId": package.task_package_id, "targetTaskId": name}
    shared = {
        "targetWindow": window,
        "taskId": name,
        "dispatchGroup": sent.group,
        "controllerWindow": sent.controller,
        "stateRef": {"stateRoot": place.state_root, **ids, "stateRevision": revision},
        "returnPolicy": {"mode": sent.policy},
        "prompt": target_prompt(package, task, place, revision, sent.group),
    }
    told = {"context_summary", "requirement_refs", "boundaries", "completion_expectations", "depends_on_task_ids"}
    briefing = package.model_dump(by_alias=True, include=told | {"commit_expectation"}, exclude_none=True)
    packet: Document = {
        "kind": "ControllerDispatchPacket",
        "version": 1,
        "id": f"{sent.group}__{window}__{name}",
        **shared,
        "objective": package.objective or task.summary,
        "taskBriefing": briefing | {"requiredSkills": package.skills(), "taskPackageRef": place.package_file(package)},
        "taskPackageDigest": package_digest(document),
        "resultContract": V2 if package.context_version else V1,
        **present({key: document.get(key) for key in ("acceptanceAnchors", "testExecution")}),
    }
    packet["packetDigest"] = packet_digest(packet)
    envelope: Document = {
        "kind": "DeliveryEnvelope",
        "version": 3,
        "deliveryId": f"delivery-{packet['id']}",
        "sourcePacketId": packet["id"],
        "sourcePacketDigest": packet["packetDigest"],
        **shared,
        "returnRoute": sent.route,
        "oneShot": True,
        "correlationId": sent.group,
        "targetThread": thread_of(window, sent.host),
    }
    return packet, envelope | {"preparationDigest": preparation_digest(packet, envelope)}


class Readback(Shape):
    checked: bool = False
    ok: bool | None = None
    status: Seen | None = None
    attempts: int | None = None
    evidence: str = ""


class Send(Shape):
    """One try at sending an envelope. Older runs have neither of the two statuses."""

    delivery_run_id: str | None = None
    delivery_id: str
    status: Annotated[Literal["sent", "blocked", "failed"], Word]
    transport_status: Transport | None = None
    readback: Readback = Readback()
    error: str = ""

    @property
    def transport(self) -> str:
        return self.transport_status or (ACCEPTED if self.status == "sent" and self.readback.ok else AMBIGUOUS)

    @property
    def seen(self) -> str:
        readback = self.readback
        return readback.status or ("confirmed" if readback.ok else "pending" if readback.checked else "unavailable")


class Report(Shape):
    """What a sender says of a send. What it leaves out follows from the rest."""

    delivery_run_id: Id | None = None
    status: Annotated[Literal["sent", "blocked", "failed"], Word]
    transport_status: Transport | None = None
    readback_status: Seen | None = None
    readback_ok: bool | None = None
    evidence: str = ""
    error: str = ""

    def send(self, delivery: str) -> Send:
        # A failure may have come after the host took the prompt, so only the sender can say that it did not.
        transport = self.transport_status or {"sent": ACCEPTED, "blocked": REJECTED, "failed": AMBIGUOUS}[self.status]
        seen = self.readback_status or ("confirmed" if self.readback_ok else "unavailable")
        ok = seen == "confirmed" if self.readback_ok is None else self.readback_ok
        return Send.model_validate(
            {
                "deliveryRunId": self.delivery_run_id or f"run-{delivery}",
                "deliveryId": delivery,
                "status": self.status,
                "transportStatus": transport,
                "readback": {"checked": seen != "unavailable", "ok": ok, "status": seen, "evidence": self.evidence},
                "error": self.error,
            }
        )


def send_faults(send: Send) -> Iterator[Reason]:
    sent = send.status == "sent"
    if sent != (send.transport == ACCEPTED):
        yield Reason("transport-status-mismatch", "a run is sent exactly when the host accepted it", "correct one")
    if sent and not send.readback.evidence:
        yield Reason("delivery-evidence-missing", "a sent run has no evidence", "say what the host answered")
    if sent and send.error:
        yield Reason("sent-with-error", "an error from the host is a rejection", "record it as blocked or failed")
    if not sent and not send.error:
        yield Reason("delivery-error-missing", f"a {send.status} run has no error", "say what went wrong")
    if send.transport == REJECTED and send.seen != "unavailable":
        yield Reason("readback-without-send", "what was never sent cannot be read back", "say unavailable")
    if bool(send.readback.ok) != (send.seen == "confirmed"):
        yield Reason("readback-status-mismatch", "readback is ok exactly when it is confirmed", "correct one")


def standing(sends: list[Send]) -> str:
    """How a delivery stands after its runs, oldest first. A later rejection does not undo a doubt."""
    if accepted := [send for send in sends if send.transport == ACCEPTED]:
        return "sent" if any(send.seen == "confirmed" for send in accepted) else "sent-unconfirmed"
    return AMBIGUOUS if any(send.transport == AMBIGUOUS for send in sends) else REJECTED if sends else "prepared"
