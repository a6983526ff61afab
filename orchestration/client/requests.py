"""The queue and its history, as an agent reads them."""

from argparse import Namespace
from typing import Any

from orchestration.formats.status import decision_text
from orchestration.formats.text import visible_line
from orchestration.rules.words import one_line

from .api import Api
from .console import PASSED, say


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


def _lines(request: dict[str, Any]) -> list[str]:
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
