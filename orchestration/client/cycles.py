"""Commands that follow a cycle: status, waiting, questions and landing."""

import time
from argparse import Namespace
from collections.abc import Callable
from typing import Any

from orchestration.formats.status import decision_text, status_text
from orchestration.formats.text import visible, visible_line
from orchestration.git.workspace import Workspace
from orchestration.rules.errors import BadInput
from orchestration.rules.words import some

from .api import Api, Unreachable
from .console import EXIT_CODES, FAILED, PASSED, WAITING, complain, say
from .session import CURRENT

Document = dict[str, Any]
POLL_SECONDS = 45
ENDED = ("landed", "cancelled")
AGENTS = ("writer", "coordinator")


def cycles_on_this_branch(api: Api) -> tuple[str, list[Document]]:
    """The open ones, or else the one that ended last."""
    here = Workspace(".")
    branch = here.current_branch() if here.common_dir else ""
    found = api.call("list_cycles", branch=branch, stage="all")["items"] if branch else []
    return branch, [cycle for cycle in found if cycle["stage"] not in ENDED] or found[:1]


def open_cycle_here(api: Api) -> str | None:
    here = [cycle for cycle in cycles_on_this_branch(api)[1] if cycle["stage"] not in ENDED]
    return here[0]["id"] if len(here) == 1 else None


def cycle_id(api: Api, args: Namespace) -> str:
    if args.id:
        return str(args.id)
    branch, found = cycles_on_this_branch(api)
    if branch and all(cycle["stage"] in ENDED for cycle in found):
        # One that was opened without --switch takes the branch that its first work comes from.
        unmade = [cycle for cycle in api.call("list_cycles", limit=1_000)["items"] if not cycle["head"]]
        made = Workspace(".").branches() if unmade else {}
        unmade = [cycle for cycle in unmade if cycle["branch"] not in made]
        found = unmade if len(unmade) == 1 else found
    if len(found) == 1:
        return str(found[0]["id"])
    if found:
        raise BadInput(f"Several cycles use the branch {branch}: {some([c['id'] for c in found], 10)}. Name one.")
    where = f"No cycle uses the branch {branch}" if branch else "There is no branch here to find the cycle by"
    raise BadInput(f"{where}. Name the cycle (`cyclegate list` shows them), or open one with `cyclegate open`.")


def with_local_tip(api: Api, cycle: Document) -> Document:
    """The server may not see this clone, so tell it if the branch here has moved on from what was submitted."""
    here = Workspace(".")
    tip = here.branches(cycle["branch"]).get(cycle["branch"]) if cycle["head"] and here.common_dir else None
    if tip and tip not in (cycle["head"], *cycle["branch_tips"]):
        return dict(api.call("get_cycle", id=cycle["id"], tip=tip))
    return cycle


def report(args: Namespace, cycle: Document, *, with_decision: bool = False, repairs: bool = False) -> int:
    lead = f"{decision_text(cycle['decision'])}\n" if with_decision and cycle["decision"] else ""
    repair = f"\n\n{visible(cycle['repair'].rstrip())}" if repairs and cycle["repair"] else ""
    say(args, cycle, lead + status_text(cycle) + repair)
    return EXIT_CODES[cycle["state"]]


def poll(
    now: Document, done: Callable[[Document], bool], ask: Callable[[Document, float], Document], timeout: float | None
) -> Document:
    """Ask until done or out of time. The server may restart meanwhile: all that we wait for is in its database."""
    deadline = time.monotonic() + (float("inf") if timeout is None else timeout)
    if session := CURRENT.get():
        deadline = min(deadline, session.deadline)
    away = False
    while not done(now) and (left := deadline - time.monotonic()) > 0:
        try:
            now, away = ask(now, round(min(left, POLL_SECONDS), 3)), False
        except Unreachable as error:
            if not away and error.status != 429:
                complain("The server is not answering. Still waiting.")
            away = True
            (session.api.pause if session else time.sleep)(min(left, error.data.get("retry_after", 0.25)))
    if session and not done(now):
        session.out_of_time = True
    return now


def wait_until(api: Api, cycle: Document, done: Callable[[Document], bool], timeout: float | None) -> Document:
    return poll(
        cycle, done, lambda now, wait: api.call("get_cycle", id=now["id"], after=now["event"], wait=wait), timeout
    )


def wait_for_runs(api: Api, cycle: Document, args: Namespace) -> int:
    heard = cycle["news"]
    cycle = wait_until(api, cycle, lambda now: not now["running"], args.timeout)
    code = report(args, cycle | {"news": list(dict.fromkeys(heard + cycle["news"]))})
    return WAITING if cycle["running"] and code == PASSED else code


def status(args: Namespace) -> int:
    api = Api.connected()
    return report(args, with_local_tip(api, api.call("get_cycle", id=cycle_id(api, args))))


def wait(args: Namespace) -> int:
    api = Api.connected()
    if args.request:
        return _wait_for_answer(api, api.call("get_request", id=args.request), args)
    first = api.call("get_cycle", id=cycle_id(api, args))

    def just_decided(cycle: Document) -> bool:
        return cycle["decision"] is not None and cycle["decision"]["event"] > first["event"]

    def done(cycle: Document) -> bool:
        if cycle["decision"] and cycle["decision"]["event"] > cycle["event"]:
            return False  # It came while the gate was being computed, which may not show it yet.
        yours, blocked = cycle["yours"], cycle["state"] == "blocked"
        answered = cycle["decision_is_news"] and cycle["next_actor"] in AGENTS and (yours or blocked)
        due = answered or (yours and (blocked or cycle["next_actor"] == "reviewer"))
        return not cycle["logging"] and (
            cycle["stage"] in ("accepted", "landed", "held", "cancelled")
            or cycle["revision"] != first["revision"]
            or first["logging"]
            or cycle["whole_accepted"]
            or just_decided(cycle)
            or (due and cycle["stage"] != "checking")
        )

    cycle = wait_until(api, first, done, args.timeout)
    if cycle["whole_accepted"]:
        return report(args, api.call("get_cycle", id=cycle["whole"]), with_decision=True)
    code = report(
        args,
        with_local_tip(api, cycle) if cycle["ok"] else cycle,
        with_decision=cycle["decision_is_news"] or just_decided(cycle),
        repairs=True,
    )
    return code if done(cycle) else WAITING


def ask(args: Namespace) -> int:
    api = Api.connected()
    cycle = args.id or open_cycle_here(api)
    return after_asking(api, api.call("ask", question=args.question, options=args.option, cycle=cycle), args)


def after_asking(api: Api, request: Document, args: Namespace) -> int:
    if args.wait:
        return _wait_for_answer(api, request, args)
    say(
        args,
        request,
        f"request {request['id']} is in the operator's queue\nnext: `cyclegate wait --request {request['id']}`",
    )
    return PASSED


def until_answered(api: Api, request: Document, timeout: float | None) -> Document:
    return poll(
        request,
        lambda now: now["state"] != "open",
        lambda now, wait: api.call("get_request", id=now["id"], wait=wait),
        timeout,
    )


def _wait_for_answer(api: Api, request: Document, args: Namespace) -> int:
    request = until_answered(api, request, args.timeout)
    if request["state"] == "open":
        say(
            args,
            request,
            f"request {request['id']} has no answer yet\nnext: `cyclegate wait --request {request['id']}`",
        )
        return WAITING
    decision = request["decision"]
    text = decision_text(decision) if decision else f"request {request['id']} was withdrawn"
    passed = decision and decision["outcome"] == "approve"
    if request["kind"] == "widening" and not decision:
        cycle = api.call("get_cycle", id=request["cycle"])
        if passed := cycle["stage"] not in ("landed", "cancelled"):
            text += ", because a revision of the brief has widened the boundary\nnext: go on with the work"
    if request["axis"]:
        cycle = wait_until(api, api.call("get_cycle", id=request["cycle"]), lambda now: not now["logging"], 60)
        row = next(row for row in api.call("list_rows", id=cycle["id"])["items"] if row["axis"] == request["axis"])
        request["row"] = row
        text += f"\n{row['axis']} is now: {visible_line(row['value'])}\n{status_text(cycle)}"
        passed = passed or (not decision and row["pinned"] and not row["request"])  # It was pinned at the desk.
    say(args, request, text)
    return PASSED if passed else FAILED


def list_cycles(args: Namespace) -> int:
    found = Api.connected().call("list_cycles", stage=args.stage, q=" ".join(args.words), limit=1_000)
    lines = [f"{cycle['id']:<6} {cycle['stage']:<10} {visible_line(cycle['title'])}" for cycle in found["items"]]
    if found["count"] > len(lines):
        lines.append(f"... and {found['count'] - len(lines):,} more. Narrow it with a word or --stage.")
    say(args, found, "\n".join(lines) or "No cycles match.")
    return PASSED


def land(args: Namespace) -> int:
    api = Api.connected()
    cycle = wait_until(api, api.call("land", id=cycle_id(api, args)), lambda now: not now["landing"], args.timeout)
    report(args, cycle)
    return WAITING if cycle["landing"] else PASSED if cycle["landed"] and cycle["ok"] else FAILED


def hold(args: Namespace) -> int:
    return _halt("hold", args)


def cancel(args: Namespace) -> int:
    return _halt("cancel", args)


def _halt(operation: str, args: Namespace) -> int:
    api = Api.connected()
    cycle = api.call(operation, id=cycle_id(api, args), reason=args.reason)
    say(args, cycle, f"cycle {cycle['id']}: {cycle['stage']}")
    return PASSED
