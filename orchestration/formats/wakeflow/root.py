"""A state root with its transport files, read into one account of the demand. Ids come from the content."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from orchestration.rules.errors import BadInput

from .base import EVENTS, Document, Faulty, Shape, read_json, shaped
from .package import Package
from .result import ANCHOR, STEP, Result, judge_result, said
from .stored import Envelope, Filed, Group, Happening, Lock, Packet, Routed, Run, State, shape_of
from .transport import is_intact, standing


def parse_files(texts: Mapping[str, str], threads: list[str]) -> tuple[dict[str, Any], list[str]]:
    """The documents by name, and what could not be read. A bad line or file costs only itself."""
    documents: dict[str, Any] = {}
    faults = []
    for name, text in texts.items():
        many, found = name.endswith(".jsonl"), []
        for number, piece in enumerate(text.removeprefix("\ufeff").split("\n") if many else [text], 1):
            try:
                found += [read_json(piece, "file", threads)] if piece.strip() or not many else []
            except BadInput as error:
                faults.append(f"{name}{f':{number}' * many}: {_why(error)}")
        if found:
            documents[name] = found if many else found[0]
    return documents, faults


def _why(error: BadInput) -> str:
    return error.reasons[0].message if isinstance(error, Faulty) else error.message


class Root:
    def __init__(self, documents: Mapping[str, Any], faults: list[str]):
        self.faults = list(faults)
        self.read: dict[type[Shape], list[tuple[str, Any]]] = defaultdict(list)
        self.documents = documents
        for name, content in documents.items():
            for document in content if name.endswith(EVENTS) and isinstance(content, list) else [content]:
                try:
                    if isinstance(document, dict) and (model := shape_of(name, document)):
                        self.read[model].append((name, shaped(model, document, "file")))
                except Faulty as error:
                    self.faults.append(f"{name}: {_why(error)}")
        if len(self.read[State]) != 1:
            why = f" ({self.faults[0]})" if self.faults else ""
            raise BadInput(f"A state root has one wakeflow-state.json that can be read, and this does not{why}.")
        self.state: State = self.read[State][0][1]
        for model in (Group, Packet, Envelope, Run):  # One transport folder serves every demand of a workspace.
            self.read[model] = [pair for pair in self.read[model] if self._is_ours(pair[1])]
        windows = {task.target_window for task in self.state.target_tasks}
        self.read[Lock] = [pair for pair in self.read[Lock] if pair[1].window_name in windows]
        self.read[Filed] = [pair for pair in self.read[Filed] if pair[1].demand_key in (None, self.state.demand_key)]

    def _is_ours(self, routed: Routed) -> bool:
        return (routed.state_ref.demand_key or routed.wakeflow_trace.demand_key) in ("", self.state.demand_key)

    def all(self, model: type[Shape]) -> list[Any]:
        return [each for _, each in self.read[model]]

    def files(self) -> list[str]:
        return sorted({name for pairs in self.read.values() for name, _ in pairs})

    def account(self) -> Document:
        state, events = self.state, self.all(Happening)
        if events and (last := events[-1].state_revision) not in (None, state.revision):
            self.faults.append(f"The events end at revision {last}, and the state is at {state.revision}.")
        return {
            "key": state.demand_key,
            "title": state.title or state.demand_key,
            "state": state.state,
            "revision": state.revision,
            "controller": state.controller_window,
            "tasks": self._tasks(),
            "groups": self._groups(),
            "leases": [lock.model_dump() for lock in self.all(Lock)],
            "events": [event.model_dump() for event in events],
            "files": self.files(),
            "faults": list(dict.fromkeys(self.faults)),
        }

    def _tasks(self) -> list[Document]:
        packages = {each.task_package_id: each for each in self.all(Package)}
        contracts = {(each.dispatch_group, each.task_id): each.result_contract for each in self.all(Packet)}
        results, found = defaultdict(list), []
        # The transport folder may hold a second copy of the state root's result.
        for name, result in sorted(self.read[Filed], key=lambda pair: "kind" in self.documents[pair[0]]):
            results[result.target_task_id].append(
                (result.current_result is not False and "history/" not in name, result)
            )
        for task in self.state.target_tasks:
            package, own = packages.get(task.task_package_id), results[task.target_task_id]
            result = next((each for current, each in own if current), None)
            contract = contracts.get((task.delivery.dispatch_group, task.target_task_id), "")
            if package is None:
                self.faults.append(f"The package {task.task_package_id} of {task.target_task_id} is missing.")
            found.append(
                {
                    "id": task.target_task_id,
                    "package": task.task_package_id,
                    "window": task.target_window,
                    "summary": task.summary,
                    "status": task.status,
                    "decision": task.review_decision,
                    "reason": task.review_reason,
                    "group": task.delivery.dispatch_group,
                    "terms": package and _terms(package),
                    "anchors": _anchors(package, result) if package else [],
                    "result": result and _result(result, package, contract),
                    "history": [_result(each, package, "") for current, each in own if not current],
                }
            )
        return found

    def _groups(self) -> list[Document]:
        runs, deliveries = defaultdict(list), defaultdict(list)
        for run in self.all(Run):
            runs[run.delivery_id].append(run)
        packets = {packet.id: self.documents[name] for name, packet in self.read[Packet]}
        for name, envelope in self.read[Envelope]:
            packet = packets.get(envelope.source_packet_id)
            intact = is_intact(packet, self.documents[name]) if packet and envelope.has_digest else None
            back = envelope.kind == "ControllerReturnEnvelope"
            delivery = _delivery(envelope, back, runs.pop(envelope.delivery_id, []))
            deliveries[envelope.dispatch_group].append(delivery | {"prompt": envelope.prompt, "intact": intact})
        for first, *rest in runs.values():  # Their envelopes are gone.
            deliveries[first.dispatch_group].append(_delivery(first, bool(first.trigger_target), [first, *rest]))
        groups: dict[str, Any] = {}
        for model in (Group, Packet, Envelope, Run):
            for each in self.all(model):
                groups.setdefault(each.dispatch_group, each)
        return [
            {
                "id": name,
                "policy": group.return_policy.mode,
                "controller": group.controller_window,
                "state_revision": group.state_ref.state_revision,
                "members": [each.task_id for each in getattr(group, "expected_targets", [])],
                "deliveries": sorted(deliveries[name], key=lambda each: each["direction"] != "target"),
            }
            for name, group in groups.items()
        ]


def _terms(package: Package) -> Document:
    told = {"work_type", "objective", "completion_expectations", "boundaries", "depends_on_task_ids"}
    return package.model_dump(include=told | {"commit_expectation"}) | {
        "legacy": not package.context_version,
        "plan": package.test_execution.approved_plan if package.test_execution else [],
    }


def claims(result: Result) -> dict[str, Document]:
    """What the target says of each anchor."""
    entries = result.entries(ANCHOR)
    return {said(each, "anchorId"): {key: said(each, key) for key in ("red", "green", "ref")} for each in entries}


def _anchors(package: Package, result: Result | None) -> list[Document]:
    said = claims(result) if result else {}
    return [anchor.model_dump() | {"claimed": said.get(anchor.id)} for anchor in package.acceptance_anchors]


def _result(result: Filed, package: Package | None, contract: str) -> Document:
    judged = judge_result(result, package, contract) if package else None
    notes: list[Any] = [*judged.refusals, *judged.for_review] if judged else []
    notes = notes if result.for_review is None else result.for_review
    return result.model_dump(exclude={"craft_evidence", "for_review", "current_result"}) | {
        "mapping": judged.mapping["status"] if judged else "",
        "for_review": [{"code": each.code, "message": each.message} for each in notes],
        "steps": [{key: said(each, key) for key in ("step", "ref")} for each in result.entries(STEP)],
    }


def _delivery(routed: Envelope | Run, back: bool, runs: list[Run]) -> Document:
    runs = sorted(runs, key=lambda run: run.created_at)
    return {
        "id": routed.delivery_id,
        "direction": "controller-return" if back else "target",
        "window": routed.target_window or routed.controller_window,
        "task": routed.task_id,
        "standing": standing(list(runs)),
        "prompt": "",
        "intact": None,
        "runs": [
            {
                "id": run.delivery_run_id,
                "transport": run.transport,
                "readback": run.seen,
                "said": run.error or run.readback.evidence,
            }
            for run in runs
        ],
    }
