"""`cyclegate design`, and `cyclegate check design`."""

import json
from argparse import Namespace
from functools import partial
from pathlib import Path
from typing import Any

from orchestration.formats.text import require_storable, visible_line
from orchestration.git.workspace import Workspace
from orchestration.rules.batches import read_batch, refusals
from orchestration.rules.errors import BadInput, Refused
from orchestration.rules.limits import require_within

from .api import Api, Document
from .checks import Report, finding, run_check
from .console import FAILED, PASSED, WAITING, read_text, reading, say, writing
from .waiting import poll


def check(args: Namespace) -> int:
    return run_check(args, "design-lint", args.file, _judge)


def _judge(args: Namespace) -> Report:
    batch = read_batch(_batch(args.file))
    found = [finding("error", args.file, reason, fix) for reason, fix in refusals(batch)]
    lines = [f"{each.hash}  {each.id}" for each in batch.candidates]
    return Report(found, len(lines), lines=lines, extra={"hashes": {each.id: each.hash for each in batch.candidates}})


def _batch(file: str) -> Any:
    require_within("document", text := read_text(file))
    try:
        require_storable(batch := json.loads(text), file)
    except (ValueError, RecursionError) as error:
        raise BadInput(f"{file} is not valid JSON ({error}).") from None
    return batch


def propose(args: Namespace) -> int:
    api, said = Api.connected(), {"batch": _batch(args.file), "prompt": args.prompt, "region": args.region}
    design = api.call(
        "propose_design", surface=args.surface, images=dict(map(partial(_upload, api), args.image)), **said
    )
    if not args.wait:
        say(args, design, _describe(design))
        return PASSED
    region = args.region or read_batch(said["batch"]).envelope.get("region")
    design = _waited(api, design, args)
    state = next((part["state"] for part in design["parts"] if part["region"] == region), "")
    say(args, design, _describe(design))
    return {"accepted": PASSED, "pending": WAITING}.get(state, FAILED)


def _upload(api: Api, typed: str) -> tuple[str, str]:
    name, named, file = typed.partition("=")
    name, path = (name, Path(file)) if named else (Path(typed).stem, Path(typed))
    with reading(path):
        require_within("screenshot", path.stat().st_size)
        with path.open("rb") as content:
            return name, api.call("upload_design_picture", upload=content)["pixels"]


def status(args: Namespace) -> int:
    api = Api.connected()
    design = api.call("get_design", surface=args.surface)
    design = _waited(api, design, args) if args.wait else design
    say(args, design, _describe(design))
    return PASSED if design["accepted"] else WAITING if _pending(design) else FAILED


def execute(args: Namespace) -> int:
    design = Api.connected().call("execute_design", surface=args.surface, hashes=args.hash)
    entries = (
        f"{part['region'] or 'layout'} {part['hash']}\n{json.dumps(part['entry'], ensure_ascii=False, indent=2)}"
        for part in design["parts"]
    )
    say(
        args,
        design,
        "\n".join([*entries, f"next: build exactly this, then `cyclegate design complete {args.surface}`"]),
    )
    return PASSED


def complete(args: Namespace) -> int:
    design = Api.connected().call("complete_design", surface=args.surface)
    say(args, design, _describe(design))
    return PASSED


def export(args: Namespace) -> int:
    design = Api.connected().call("get_design", surface=args.surface)
    usual = Path(".worktrees", design["project"], "registries", f"{design['surface']}.json")
    file = Path(args.output) if args.output else Workspace(".").required().main_folder() / usual
    with writing(file):
        if not args.output and file.exists() and not _is_part_of(file.read_bytes(), design["registry"]):
            raise Refused(f"{file} is not an earlier export of this design. Move it away, or name a file with -o.")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(design["registry"], ensure_ascii=False, indent=2) + "\n", encoding="utf-8")
    say(args, design["registry"], f"wrote {file}")
    return PASSED


def _is_part_of(old: bytes, registry: Document) -> bool:
    """The design tools keep their own registry in the same place."""
    try:
        rounds = [each["produced"] for each in json.loads(old)["rounds"]]
    except (ValueError, LookupError, TypeError, RecursionError):
        return False
    return rounds == [each["produced"] for each in registry["rounds"]][: len(rounds)]


def _pending(design: Document) -> bool:
    return any(part["state"] == "pending" for part in design["parts"])


def _waited(api: Api, design: Document, args: Namespace) -> Document:
    return poll(
        design,
        lambda now: not _pending(now),
        lambda now, wait: api.call("get_design", surface=now["surface"], wait=wait),
        args.timeout,
    )


def _describe(design: Document) -> str:
    surface = design["surface"]
    lines = [f"design {design['id']}: {design['phase']}; {design['url']}"]
    for part in design["parts"]:
        said = part["obstacle"] or f"{part['region'] or 'the layout'} is accepted: {part['entry']['id']} {part['hash']}"
        lines += [f"  {visible_line(said)}", *([f"    feedback: {part['feedback']}"] if part["feedback"] else [])]
    if idle := next((part for part in design["parts"] if part["state"] not in ("accepted", "pending")), None):
        region = f" --region {visible_line(idle['region'])}" if idle["region"] else ""
        lines.append(f"next: `cyclegate design propose {surface}{region} -f BATCH.json`")
    elif _pending(design):
        lines.append(f"next: `cyclegate design status {surface} --wait`")
    elif design["phase"] != "complete":
        lines.append(f"next: `cyclegate design execute {surface}`")
    return "\n".join(lines)
