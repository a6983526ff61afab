"""Wakeflow's target-side tools, under its own names and arguments. They answer in JSON, as its skills expect."""

import json
import os
from argparse import Namespace
from collections.abc import Callable
from typing import Annotated, Any, Literal

from pydantic import Field

from orchestration.formats.wakeflow import alignment, returns
from orchestration.formats.wakeflow.base import present
from orchestration.git.workspace import FOLDER
from orchestration.rules.errors import BadInput, Problem

from .. import packages, results, state_root
from ..api import Api
from .base import tool

Root = Annotated[str, Field(description="`stateRoot` from the prompt's dispatch record.")]
Texts = tuple[str, ...]
BOTH = ("writer", "coordinator")
STEPS = {
    returns.BUILD: "`wakeflow_prepare_delivery` with direction controller-return",
    returns.SEND: "`wakeflow_prepare_delivery` gives the envelope again; send it, then `wakeflow_record_delivery`",
}


def in_use(connect: Callable[[], Api], *, remote: bool) -> bool:
    """The project has had a demand, or this is a Wakeflow workspace."""
    if not remote and any(os.path.isdir(name) for name in (".wakeflow-active", ".wakeflow-local")):
        return True
    try:
        return bool(connect().call("get_caller")["packages"])
    except Problem:
        return False


def _answer(document: dict[str, Any], step: str) -> str:
    return json.dumps(document | {"next": step}, ensure_ascii=False)


@tool("writer", for_packages=True, verbatim=True, repeatable=True)
def align(
    stateRoot: Root,
    taskId: str,
    plan: Annotated[dict[str, Any], Field(description="{steps: [{planIndex, serves}], skills: [], restart: false}")],
) -> str:
    """If your package has testExecution, declare your plan before you run anything. It is held against the card."""
    args = Namespace(id=results.cycle_of(stateRoot), workspace=None)
    answer = results.declare_plan(Api.connected(), args, taskId, plan)
    return _answer(answer, alignment.next_step(answer["ok"]))


@tool("writer", for_packages=True, verbatim=True, repeatable=True, local=("directory",))
def wakeflow_record_target_result(
    stateRoot: Root,
    targetWindow: str,
    taskId: str,
    status: Annotated[str, Field(description="completed, blocked or needs-review.")],
    dispatchGroup: str = "",
    summary: str = "",
    commitDisposition: Annotated[str, Field(description="committed, left-uncommitted or no-changes.")] = "",
    commits: Texts = (),
    changedRepos: Texts = (),
    evidenceRefs: Texts = (),
    verification: Texts = (),
    risks: Texts = (),
    craftEvidence: Annotated[
        tuple[dict[str, Any], ...],
        Field(
            description="One {kind: acceptance-anchor, anchorId, red, green, ref} for each anchor, and one "
            "{kind: test-step, planIndex, step, ref} for each item of a test plan."
        ),
    ] = (),
    resultId: str = "",
    supersedeResult: bool = False,
    report: Annotated[str, Field(description="The five-section report, on the full path.")] = "",
    directory: Annotated[str, Field(description="Your worktree, if the session started elsewhere.")] = "",
) -> str:
    """Record your task's result. The server submits its commit and proves the anchors itself. It is not acceptance."""
    given = locals()
    envelope = {
        key: value for key, value in given.items() if value and key not in ("supersedeResult", "report", "directory")
    }
    if directory:
        FOLDER.set(directory)
    args = Namespace(id=results.cycle_of(stateRoot), workspace=None)
    answer = results.record(Api.connected(), args, envelope, supersede=supersedeResult, report=report)
    stored, cycle = answer.pop("result"), answer.pop("cycle")
    kept = ("resultId", "resultRevision", "currentResult", "resultMapping", "forReview")
    back = "`wakeflow_review_pack`, then " if answer["controllerReturn"]["required"] else ""
    return _answer({key: stored[key] for key in kept} | answer, f"{back}`status(cycle={cycle['id']})` for the gate")


@tool(*BOTH, for_packages=True, verbatim=True, reads=True)
def wakeflow_review_pack(stateRoot: Root, dispatchGroup: str = "", taskId: str = "") -> str:
    """Your group's results, and whether the controller is to be woken: see controllerReturnNextStep."""
    found = Api.connected().call("get_review_pack", id=results.cycle_of(stateRoot), group=dispatchGroup, task=taskId)
    step = found["controllerReturnNextStep"]
    return _answer(found, STEPS.get(step) or results.STEPS[step])


@tool(*BOTH, for_packages=True, verbatim=True, repeatable=True)
def wakeflow_prepare_delivery(
    stateRoot: Root,
    direction: Literal["controller-return", "target"],
    dispatchGroup: str = "",
    triggerTarget: str = "",
    triggerTaskId: str = "",
    returnReason: Annotated[str, Field(description="Optional: it follows from the result.")] = "",
    taskId: Annotated[str, Field(description="This and the rest are for direction target, and a coordinator.")] = "",
    returnPolicy: Literal["", "group-ready", "per-target"] = "",
    apply: bool = False,
    expectedPreviewDigest: str = "",
) -> str:
    """Prepare the envelope that wakes the controller, or preview and then apply a target's. It never sends."""
    api, cycle, folder = Api.connected(), results.cycle_of(stateRoot), state_root.workspace()
    step = "send the prompt with your host's own tool, read the thread once, then `wakeflow_record_delivery`"
    if direction == "controller-return":
        trigger = {"task": triggerTaskId, "group": dispatchGroup, "window": triggerTarget}
        return _answer(results.prepare_return(api, cycle, folder, **trigger), step)
    if apply and not expectedPreviewDigest:
        raise BadInput("Preview it first, then give its previewDigest as expectedPreviewDigest.")
    order = {"group": dispatchGroup, "policy": returnPolicy, "preview": not apply, "expected": expectedPreviewDigest}
    made = packages.prepare(api, cycle, folder, tasks=[taskId] if taskId else [], **order)
    return _answer(made, step if apply else "the same call with apply and expectedPreviewDigest")


@tool(*BOTH, for_packages=True, verbatim=True, repeatable=True)
def wakeflow_record_delivery(
    deliveryFile: str,
    status: Literal["sent", "blocked", "failed"],
    evidence: Annotated[str, Field(description="What the host answered. Never a thread id.")] = "",
    error: str = "",
    transportStatus: Literal["accepted", "rejected-before-send", "ambiguous"] | None = None,
    readbackStatus: Literal["confirmed", "pending", "unavailable"] | None = None,
    readbackOk: bool | None = None,
    deliveryRunId: Annotated[str | None, Field(description="Another try needs a new one.")] = None,
) -> str:
    """Record what the host did with a prepared envelope. A prompt that it accepted is never sent again."""
    run = present({key: value for key, value in locals().items() if key != "deliveryFile"})
    answer = results.record_send(Api.connected(), Namespace(id="", workspace=None), deliveryFile, run)
    again = answer["standing"] == "rejected-before-send"
    return _answer(answer, "remove the cause, and send it with a new deliveryRunId" if again else "stop")
