"""Task packages and their results."""

from typing import Any

from .base import Parser, command, family, numbers
from .briefs import opening_options

WORKSPACE = "the folder that holds the state root and the requirements (default: the repository's)"


def demand_commands(group: Any) -> None:
    commands = family(group, "demand", "Work from task packages and result envelopes.")
    _controller_commands(commands)
    _target_commands(commands)
    for name, handler, summary in (
        ("read", "read", "Print what a state root says, without a server."),
        ("import", "import_root", "Keep what a state root says among the records."),
    ):
        add = command(commands, name, f"packages.{handler}", summary).add_argument
        add("root", nargs="?", default=".", metavar="DIR", help="the state root, or a workspace with only one")


def _command(group: Any, name: str, handler: str, summary: str, *, cycle: bool = False, waits: bool = False) -> Parser:
    parser = command(group, name, handler, summary, cycle=cycle, waits=waits)
    if not cycle:
        parser.add_argument("--cycle", dest="id", metavar="ID", help="default: the one on this branch")
    parser.add_argument("--workspace", metavar="DIR", help=WORKSPACE)
    return parser


def _controller_commands(group: Any) -> None:
    opening = command(group, "open", "packages.open_demand", "Open a cycle from task packages.")
    add = opening.add_argument
    add("files", nargs="+", metavar="PACKAGE.json")
    add("--title", help="default: the package's summary")
    add("--controller", metavar="WINDOW", help="the window that targets return to (default: controller)")
    add("--workspace", metavar="DIR", help=WORKSPACE)
    opening_options(opening)
    add = _command(group, "add", "packages.add", "Add task packages to a demand.").add_argument
    add("files", nargs="+", metavar="PACKAGE.json")
    add("--workstream", action="append", metavar="PACKAGE=GLOBS", help="the files that a package may change")
    summary = "Prepare the prompts of the tasks that are ready, and write the state root."
    add = _command(group, "dispatch", "packages.dispatch", summary, cycle=True).add_argument
    add("--task", dest="tasks", action="append", metavar="TASK", help="default: each that is ready, one for a window")
    add("--later", action="append", metavar="TASK", help="a member of the group that is prepared later")
    add("--group", help="default: a new one")
    add("--policy", choices=("group-ready", "per-target"), help="when targets return (default: group-ready)")
    add("--route", choices=("controller", "none"), help="whether they return (default: controller)")
    add("--host", choices=("codex", "claude-code"), help="whose thread registry the sender reads (default: codex)")
    add("--preview", action="store_true", help="print the prompts, and change nothing")
    summary = "Give the controller's word on a result. That is never a person's acceptance."
    add = _command(group, "review", "packages.review", summary).add_argument
    add("task", metavar="TASK")
    add("decision", choices=("accept", "rework", "blocked", "redesign"))
    add("--reason", required=True, metavar="TEXT")
    add("--accept-blocked", action="store_true", help="accept a result that says it is blocked")
    add("--seen", type=int, metavar="N", help="refuse if the result is no longer at this revision")
    _command(group, "release", "packages.release", "Release a window's lease.").add_argument("window", metavar="WINDOW")
    command(group, "show", "packages.show", "Print a demand's tasks, deliveries and gate.", cycle=True)
    _command(group, "export", "packages.export", "Write the state root and the transport files.", cycle=True)


def _target_commands(group: Any) -> None:
    add = _command(group, "align", "results.align", "Declare a test's plan, and hold it against its card.").add_argument
    add("task", metavar="TASK")
    add("file", metavar="FILE", help="the plan, or - for standard input")

    summary = "Record a result envelope, and submit the work that it names."
    add = _command(group, "result", "results.result", summary, waits=True).add_argument
    add("file", metavar="FILE", help="the envelope, or - for standard input")
    add("--supersede", action="store_true", help="replace this round's result")
    add("--report", metavar="FILE", help="your five-section report; the full path needs one")
    add("--fixed", type=numbers, default=[], metavar="N,N", help="the findings that this repairs")
    add("--wait", action="store_true", help="return when the runs end")
    add = command(group, "pack", "results.pack", "Print a group's results, and the next step.", cycle=True).add_argument
    add("--group", help="default: the task's, or the newest")
    add("--task", metavar="TASK")
    add = _command(group, "return", "results.give_return", "Prepare the prompt that wakes the controller.").add_argument
    add("task", metavar="TASK")
    add("--group", help="default: the task's")
    add = _command(group, "sent", "results.sent", "Record what the host did with an envelope.").add_argument
    add("delivery", metavar="DELIVERY", help="the envelope's id or file")
    add("--status", choices=("sent", "blocked", "failed"), default="sent", help="default: sent")
    add("--evidence", metavar="TEXT", help="what the host answered; a sent run needs it")
    add("--error", metavar="TEXT", help="what went wrong; the others need it")
    add("--transport", choices=("accepted", "rejected-before-send", "ambiguous"), help="default: as the status implies")
    add("--readback", choices=("confirmed", "pending", "unavailable"), help="default: unavailable")
    add("--run-id", metavar="ID", help="another try needs a new one")


def package_checks(checks: Any) -> None:
    for name, summary in (
        ("package", "Check a task package."),
        ("result", "Check a result envelope against its package."),
        ("alignment", "Check what a test target means to do against its package."),
    ):
        add = command(checks, name, f"package_checks.{name}", summary).add_argument
        add("file", metavar="FILE", help="a JSON file, or - for standard input")
        if name == "package":
            add("--workspace", metavar="DIR", help=WORKSPACE)
        else:
            add("--package", required=True, metavar="FILE")
        add("--strict", action="store_true", help="fail on warnings too")
