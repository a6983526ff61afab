"""Commands for a dispatch's outcome, the self-check and the receipt."""

from argparse import Namespace

from orchestration.formats.receipt import receipt_markdown
from orchestration.formats.status import requirement_line
from orchestration.formats.text import visible_line
from orchestration.rules.words import short

from .api import Api
from .briefs import role_named
from .console import EXIT_CODES, PASSED, say
from .lookup import cycle_id


def outcome(args: Namespace) -> int:
    api, role = Api.connected(), role_named(args.role)
    said = {"failed": args.failed, "note": args.note, "answered_by": args.answered_by}
    task = api.call("report_outcome", id=cycle_id(api, args), role=role, **said)
    lines = [f"{task['task_id']}: " + ", ".join(dict.fromkeys((task.get("failure", task["status"]), task["status"])))]
    if task["substituted"]:
        lines.append(f"warning: {task['model']} was asked for, but {task['answered_by']} answered")
    if "hint" in task:
        lines.append(f"next: {task['hint']}")
    say(args, task, "\n".join(map(visible_line, lines)))
    return PASSED


def self_check(args: Namespace) -> int:
    api = Api.connected()
    found = api.call("get_self_check", id=cycle_id(api, args))
    at = f" at {short(found['head'])}" if found["head"] else ""
    lines = [f"cycle {found['id']}{at}: {found['state']}"]
    for point in found["points"]:
        lines.append(f"{point['number']}. {point['question']}: {point['status']}")
        lines += [requirement_line(each) for each in point["requirements"]] or [f"  {point['note']}"]
    lines += ["The rest of the gate", *map(requirement_line, found["other_requirements"])]
    if found["next"]:
        lines.append(f"next: {visible_line(found['next'])}")
    say(args, found, "\n".join(lines))
    return EXIT_CODES[found["state"]]


def receipt(args: Namespace) -> int:
    api = Api.connected()
    found = api.call("get_receipt", id=cycle_id(api, args))
    say(args, found, receipt_markdown(found))
    return PASSED
