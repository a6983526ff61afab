"""Asking the operator, waiting for the answer, and reading the queue and its history."""

from argparse import Namespace

from orchestration.formats.status import decision_text, status_text
from orchestration.formats.text import visible_line
from orchestration.rules.words import one_line

from .api import Api, Document
from .console import FAILED, PASSED, WAITING, say
from .lookup import ENDED, open_cycle_here
from .waiting import until_answered, wait_until


def list_requests(args: Namespace) -> int:
    state = args.state or ("all" if args.words else "open")
    found = Api.connected().call(
        "list_requests", state=state, q=" ".join(args.words), kind=args.kind, cycle=args.cycle, offset=args.offset
    )
    lines = [line for request in found["items"] for line in _lines(request)]
    if (shown := (args.offset or 0) + len(found["items"])) < found["count"]:
        lines.append(f"{found['count'] - shown:,} more: add --offset {shown}")
    say(args, found, "\n".join(lines) or "no request matches")
    return PASSED


def _lines(request: Document) -> list[str]:
    where = f" in cycle {request['cycle']}" if request["cycle"] else ""
    head = f"{request['id']:>4}  {request['state']:<9} {request['kind']}{where}: {one_line(request['text'], 120)}"
    if request["decision"]:
        more = decision_text(request["decision"]).split("\n")
    else:
        more = [
            f"{label} {request[name]}"
            for label, name in (
                ("assigned to", "assigned_to"),
                ("snoozed until", "snoozed_until"),
                ("waits for a second person after", "first_approval_by"),
            )
            if request[name] and request["state"] == "open"
        ]
    return [visible_line(head), *(f"      {line}" for line in more)]


def ask(args: Namespace) -> int:
    api = Api.connected()
    cycle = args.id or open_cycle_here(api)
    return after_asking(api, api.call("ask", question=args.question, options=args.option, cycle=cycle), args)


def after_asking(api: Api, request: Document, args: Namespace) -> int:
    if args.wait:
        return wait_for_answer(api, request, args)
    say(
        args,
        request,
        f"request {request['id']} is in the operator's queue\nnext: `cyclegate wait --request {request['id']}`",
    )
    return PASSED


def wait_for_answer(api: Api, request: Document, args: Namespace) -> int:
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
        if passed := cycle["stage"] not in ENDED:
            text += ", because a revision of the brief has widened the boundary\nnext: go on with the work"
    if request["axis"]:
        cycle = wait_until(api, api.call("get_cycle", id=request["cycle"]), lambda now: not now["logging"], 60)
        row = next(row for row in api.call("list_rows", id=cycle["id"])["items"] if row["axis"] == request["axis"])
        request["row"] = row
        text += f"\n{row['axis']} is now: {visible_line(row['value'])}\n{status_text(cycle)}"
        passed = passed or (not decision and row["pinned"] and not row["request"])  # It was pinned at the desk.
    say(args, request, text)
    return PASSED if passed else FAILED
