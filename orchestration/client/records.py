"""A cycle's records under `.cdd/`: writing them, and putting a cycle that is only recorded under the gate."""

from argparse import Namespace

from orchestration.formats.cdd.writing import Record, merged
from orchestration.formats.status import status_text
from orchestration.git.workspace import Workspace
from orchestration.rules.errors import Refused

from .api import Api
from .console import PASSED, complain, say, writing
from .lookup import cycle_id


def adopt(args: Namespace) -> int:
    cycle = Api.connected().call(
        "adopt_cycle",
        id=args.id,
        title=args.title,
        boundary=args.boundary and "\n".join(args.boundary),
        forbidden=args.forbid and "\n".join(args.forbid),
    )
    say(args, cycle, f"adopted cycle {cycle['id']} on {cycle['branch']}: {cycle['url']}\n{status_text(cycle)}")
    return PASSED


def export(args: Namespace) -> int:
    api, top = Api.connected(), Workspace(".").required().location("--show-toplevel").resolve()
    written, kept = [], []
    for record in (Record(**item) for item in api.call("export_records", id=cycle_id(api, args))["items"]):
        file = top / record.path
        if file.resolve() != file or not file.is_relative_to(top / ".cdd"):
            raise Refused(f"{record.path} leads through a link, so nothing was written there. Remove the link.")
        with writing(record.path):
            old = file.read_bytes().decode(errors="surrogateescape") if file.exists() else ""
            if (new := merged(old, record)) is None:
                kept.append(record.path)
            elif new != old:
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(new.encode(errors="surrogateescape"))
                written.append(record.path)
    for path in kept:
        complain(f"note: {path} holds someone's own words, and was left as it is.")
    lines = [f"wrote {path}" for path in written]
    say(args, {"written": written, "kept": kept}, "\n".join(lines) or "The records are up to date.")
    return PASSED
