"""Submitting work, and ending a cycle."""

from typing import Any

from .base import command, numbers


def work_commands(group: Any) -> None:
    submit = command(group, "submit", "work.submit", "Offer a commit as done.", cycle=True, waits=True)
    what = submit.add_mutually_exclusive_group().add_argument
    what("--commit", metavar="REV", help="default: the tip of the cycle's branch")
    what("--uncommitted", action="store_true", help="submit the working tree as it is, changing nothing in it")
    add = submit.add_argument
    add("--all", action="store_true", help="with --uncommitted: include what was already dirty when the cycle opened")
    add("--report", metavar="FILE", help="your five-section report; the full path needs one")
    add("--screenshot", action="append", default=[], metavar="FILE", help="a picture of this commit, to upload")
    add("--fixed", type=numbers, default=[], metavar="N,N", help="the findings that this repairs")
    add("--summary", default="", metavar="TEXT", help="what you did (shown as a claim)")
    add("--exit-code", type=int, metavar="N", help="the exit code that you saw (shown as a claim)")
    add("--wait", action="store_true", help="return when the runs end")
    command(group, "status", "cycles.status", "Print a cycle's gate.", cycle=True)
    command(group, "wait", "cycles.wait", "Wait for the operator's answer.", cycle=True, waits=True).add_argument(
        "--request", type=int, metavar="N", help="wait for this request instead"
    )
    add = command(group, "list", "cycles.list_cycles", "List the project's cycles.").add_argument
    add("words", nargs="*", metavar="WORD", help="only those with these words")
    add("--stage", default="open", help="a stage, or open (the default), blocked or all")
    add = command(group, "log", "runs.log", "Print the output of a cycle's checks.", cycle=True).add_argument
    add("--run", type=int, metavar="N", help="one run, which may be an earlier attempt")
    add("--follow", action="store_true", help="keep printing until the run ends")
    command(group, "rerun", "runs.rerun", "Run the checks again.", cycle=True, waits=True).add_argument(
        "--wait", action="store_true", help="return when the runs end"
    )
    command(group, "stop", "runs.stop", "Cancel a cycle's running checks.", cycle=True)
    add = command(group, "ask", "requests.ask", "Ask the operator a question.", waits=True).add_argument
    add("question", metavar="QUESTION")
    add(
        "--option",
        action="append",
        default=[],
        metavar="TEXT",
        help="a possible answer; give your recommendation first",
    )
    add("--cycle", dest="id", metavar="ID", help="default: the one on this branch, if any")
    add("--wait", action="store_true", help="wait for the answer")
    pleading = command(
        group, "exception", "work.exception", "Ask for a waiver or a wider boundary.", cycle=True, waits=True
    )
    wish = pleading.add_mutually_exclusive_group(required=True).add_argument
    wish(
        "--waive",
        metavar="REQUIREMENT",
        help="contract, change, boundary, protected, drift, verify, screens, checklist, report, dispatch or review",
    )
    wish("--widen", metavar="GLOBS", help="patterns to add to the boundary")
    pleading.add_argument("--reason", required=True, metavar="TEXT")
    pleading.add_argument("--wait", action="store_true", help="when asking before the edit: wait for the answer")


def ending_commands(group: Any) -> None:
    gate = command(group, "gate", "gate.gate", "Exit 0 only if a commit is accepted work.")
    what = gate.add_mutually_exclusive_group(required=True).add_argument
    what("revision", nargs="?", metavar="REV")
    what("--hook", action="store_true", help="read the pushed refs from standard input, as a git hook")
    gate.add_argument("--since", metavar="REV", help="judge a push: every commit after this one must be accounted for")
    command(group, "land", "cycles.land", "Put accepted work on the target branch.", cycle=True, waits=True)
    for name, summary in (("hold", "Hold a cycle until a person reopens it."), ("cancel", "Cancel a cycle.")):
        command(group, name, f"cycles.{name}", summary, cycle=True).add_argument("--reason", default="", metavar="TEXT")
