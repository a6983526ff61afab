"""Commands for the contract's rows, and for the cycle's records."""

from argparse import Namespace

from orchestration.formats.cdd.writing import Record, merged
from orchestration.formats.text import visible_line
from orchestration.git.workspace import Workspace
from orchestration.rules.errors import BadInput, Refused
from orchestration.rules.globs import split_patterns

from .api import Api
from .console import FAILED, PASSED, complain, say
from .cycles import after_asking, cycle_id, report, wait_until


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


def export(args: Namespace) -> int:
    api, top = Api.connected(), Workspace(".").required().location("--show-toplevel").resolve()
    written, kept = [], []
    for record in (Record(**item) for item in api.call("export_records", id=cycle_id(api, args))["items"]):
        file = top / record.path
        if file.resolve() != file or not file.is_relative_to(top / ".cdd"):
            raise Refused(f"{record.path} leads through a link, so nothing was written there. Remove the link.")
        try:
            old = file.read_bytes().decode(errors="surrogateescape") if file.exists() else ""
            if (new := merged(old, record)) is None:
                kept.append(record.path)
            elif new != old:
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(new.encode(errors="surrogateescape"))
                written.append(record.path)
        except OSError as error:
            raise BadInput(f"Cannot write {record.path}: {error.strerror}.") from None
    for path in kept:
        complain(f"note: {path} holds someone's own words, and was left as it is.")
    lines = [f"wrote {path}" for path in written]
    say(args, {"written": written, "kept": kept}, "\n".join(lines) or "The records are up to date.")
    return PASSED
