"""`cyclegate demand`: a target's commands, which are the five steps of its return."""

import json
from argparse import Namespace
from pathlib import Path
from typing import Any

from orchestration.formats.status import status_text
from orchestration.formats.wakeflow import returns
from orchestration.formats.wakeflow.alignment import next_step
from orchestration.formats.wakeflow.base import Document, Faulty, present, read_json, shaped, without_threads
from orchestration.formats.wakeflow.brief import cycle_key
from orchestration.formats.wakeflow.result import Result, cited_path
from orchestration.git.results import newest
from orchestration.git.workspace import Workspace
from orchestration.rules.errors import BadInput
from orchestration.rules.words import one_line

from . import state_root, work
from .api import Api
from .console import EXIT_CODES, FAILED, PASSED, read_text, say
from .lookup import cycle_id
from .waiting import wait_until

STEPS = {
    returns.BUILD: "`cyclegate demand return {task} --cycle {cycle}`",
    returns.SEND: "send the prompt of `cyclegate demand return {task} --cycle {cycle}`, then `cyclegate demand sent`",
    returns.UNCONFIRMED: "end, and say that the return is unconfirmed; do not send it again",
    returns.REACHED: "stop; the controller has been told",
    returns.WAIT: "stop; the last target of the group returns to the controller",
    returns.NO_ROUTE: "no return to the controller is due",
}


def cycle_of(root: str) -> str:
    """A state root is named after its cycle."""
    return root.replace("\\", "/").rstrip("/").rpartition("/")[2]


def record(api: Api, args: Namespace, given: str | Document, **more: Any) -> Document:
    """Even an envelope that cannot be read goes to the server, which keeps it and says why it is refused."""
    folder, here = state_root.workspace(args.workspace), Workspace(".")
    threads = state_root.known_threads(folder)
    try:
        result = shaped(Result, document := read_json(given, "envelope", threads), "envelope")
    except Faulty as fault:
        try:
            cycle = cycle_id(api, args)
        except BadInput:  # No cycle can keep it, so its own fault is what there is to say.
            raise fault from None
        text = given if isinstance(given, str) else json.dumps(given, ensure_ascii=False)
        return dict(api.call("record_result", id=cycle, envelope=without_threads(text, threads)))
    cycle = args.id or cycle_of(result.state_root or "") or cycle_key(result.demand_key or "") or cycle_id(api, args)
    places = [folder, here.path, folder / (result.state_root or "")] if folder else []
    located = [ref for ref in result.evidence_refs if any(_exists(place, cited_path(ref)) for place in places)]
    offer = {"commit": "", **_work(api, here, cycle, result), **without_threads(more, threads)}
    answer = work.call_with_commit(api, here, "record_result", id=cycle, envelope=document, located=located, **offer)
    state_root.refresh(api, answer["cycle"]["whole"] or answer["cycle"]["id"], folder)
    return answer


def _exists(folder: Path, path: str) -> bool:
    try:
        return bool(path) and (folder / path).exists()
    except OSError:  # It is a sentence, and too long for a file's name.
        return False


def _work(api: Api, here: Workspace, cycle: str, result: Result) -> Document:
    """The commit to judge, as `submit` finds it. Work that was left uncommitted becomes a snapshot."""
    loose, named = result.commit_disposition == "left-uncommitted", result.commit_ids()
    if not here.common_dir or result.status != "completed" or not (loose or named):
        return {}
    tasks = {task["id"]: task["cycle"] for task in api.call("get_demand", id=cycle)["tasks"]}
    pinned = api.call("get_brief", id=tasks.get(result.target_task_id, cycle))
    found = work.pin(here, pinned, Namespace(commit=None, uncommitted=loose, all=False))
    return found if loose else found | {"commit": newest(here, named)}


def result(args: Namespace) -> int:
    api = Api.connected()
    report = read_text(args.report) if args.report else ""
    answer = record(api, args, read_text(args.file), supersede=args.supersede, report=report, fixed=args.fixed)
    if args.wait:
        answer["cycle"] = wait_until(api, answer["cycle"], lambda now: not now["running"], args.timeout)
    stored, cycle = answer["result"], answer["cycle"]
    how = "was recorded before" if answer["duplicate"] else "is recorded" if stored["currentResult"] else "came late"
    lines = [f"result {stored['resultRevision']} of {stored['targetTaskId']} {how}; a result is not acceptance"]
    lines += [f"for review: {note['code']}: {note['message']}" for note in stored["forReview"]]
    step = STEPS[answer["controllerReturn"]["nextStep"]].format(task=stored["targetTaskId"], cycle=cycle["id"])
    say(args, answer, "\n".join([*lines, status_text(cycle), f"return: {step}"]))
    return EXIT_CODES[cycle["state"]] if args.wait else PASSED


def declare_plan(api: Api, args: Namespace, task: str, plan: str | Document) -> Document:
    said = read_json(plan, "plan", state_root.known_threads(state_root.workspace(args.workspace)))
    return dict(api.call("check_alignment", id=cycle_id(api, args), task=task, plan=said))


def align(args: Namespace) -> int:
    answer = declare_plan(Api.connected(), args, args.task, read_text(args.file))
    lines = [f"{each['code']}: {one_line(each['message'])}" for each in answer["reasons"]]
    say(args, answer, "\n".join([*lines, f"next: {next_step(answer['ok'])}"]))
    return PASSED if answer["ok"] else FAILED


def pack(args: Namespace) -> int:
    api = Api.connected()
    found = api.call("get_review_pack", id=(cycle := cycle_id(api, args)), group=args.group, task=args.task)
    lines = [f"group {found['dispatchGroup']} ({found['returnPolicy']['mode']})"]
    for each in found["targets"]:
        said = (
            f"says {each['result']['status']}: {one_line(each['result']['summary'])}" if each["result"] else "no result"
        )
        lines.append(f"  {each['targetWindow']} / {each['taskId']}: {said}")
    step = found["controllerReturnNextStep"]
    say(args, found, "\n".join([*lines, f"next: {step}: {STEPS[step].format(task=args.task or 'TASK', cycle=cycle)}"]))
    return PASSED


def prepare_return(api: Api, cycle: str, folder: Path | None, **trigger: Any) -> Document:
    made = dict(api.call("prepare_return", id=cycle, **trigger))
    state_root.refresh(api, cycle_of(made["envelope"]["stateRef"]["stateRoot"]), folder)
    return made


def give_return(args: Namespace) -> int:
    api = Api.connected()
    cycle, folder = cycle_id(api, args), state_root.workspace(args.workspace)
    made = prepare_return(api, cycle, folder, task=args.task, group=args.group)
    window, name = made["envelope"]["controllerWindow"], made["deliveryId"]
    step = f"send this to {window}, then `cyclegate demand sent {name} --evidence TEXT --cycle {cycle}`"
    say(args, made, f"{made['envelope']['prompt']}\n\nnext: {step}")
    return PASSED


def record_send(api: Api, args: Namespace, delivery: str, run: Document) -> Document:
    """Where `delivery` is a file here, the server holds that copy against its digests."""
    folder = state_root.workspace(args.workspace)
    threads, envelope = state_root.known_threads(folder), None
    if folder and delivery.endswith(".json") and _exists(folder, delivery):
        envelope = read_json(state_root.text_of(folder / delivery), "envelope")
    # An envelope's file is named after its cycle.
    named = cycle_of(delivery).partition("__")[0] if delivery.endswith(".json") else ""
    cycle, said = args.id or named or cycle_id(api, args), read_json(present(run), "run", threads)
    answer = dict(api.call("record_delivery", id=cycle, delivery=delivery, run=said, envelope=envelope))
    state_root.refresh(api, answer["cycle"], folder)
    return answer


def sent(args: Namespace) -> int:
    run = {
        "status": args.status,
        "evidence": args.evidence,
        "error": args.error,
        "deliveryRunId": args.run_id,
        "transportStatus": args.transport,
        "readbackStatus": args.readback,
    }
    answer = record_send(Api.connected(), args, args.delivery, run)
    warning = "; do not send it again" if answer["standing"] == "sent-unconfirmed" else ""
    say(args, answer, f"{answer['deliveryId']} is {answer['standing']}{warning}")
    return PASSED
