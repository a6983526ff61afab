"""Commands for the contract's rows."""

from argparse import Namespace

from orchestration.formats.text import visible_line
from orchestration.rules.errors import BadInput
from orchestration.rules.globs import split_patterns

from .api import Api
from .console import FAILED, PASSED, say
from .cycles import report
from .lookup import cycle_id
from .requests import after_asking
from .waiting import wait_until


def rows(args: Namespace) -> int:
    api = Api.connected()
    found = api.call("list_rows", id=cycle_id(api, args))
    lines = []
    for row in found["items"]:
        usual = f"; the convention is: {row['convention']}" if row["convention"] else ""
        notes = f"from {row['source']}" if row["pinned"] else f"NOT PINNED{usual}"
        notes += f"; escalated as request {row['request']}" if row["request"] else ""
        notes += f"; δ asks: {row['question']}" if row["question"] else ""
        lines.append(visible_line(f"{row['axis']}: {row['value']} ({notes})"))
    say(args, found, "\n".join(lines))
    return PASSED if all(row["pinned"] for row in found["items"]) else FAILED


def pin(args: Namespace) -> int:
    api = Api.connected()
    if args.convention == (args.value is not None):
        raise BadInput("Give either a value or --convention.")
    given = {name: getattr(args, name) for name in ("axis", "value", "was", "reason", "affects")}
    cycle = api.call("pin_row", id=cycle_id(api, args), scope=args.scope and split_patterns(args.scope), **given)
    report(args, wait_until(api, cycle, lambda now: not now["logging"], 30))
    return PASSED


def escalate(args: Namespace) -> int:
    api = Api.connected()
    about = {"id": cycle_id(api, args), "axis": args.axis, "question": args.question}
    if args.to == "coordinator":
        report(args, api.call("ask_coordinator", **about))
        return PASSED
    return after_asking(api, api.call("escalate_row", options=args.option, affects=args.affects, **about), args)
