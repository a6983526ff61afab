"""Opening a cycle, and pinning its contract."""

import argparse
from typing import Any

from .base import Parser, command, numbers


def _brief_options(parser: Parser) -> None:
    add = parser.add_argument
    add("--boundary", action="append", metavar="GLOBS", help="the files that may change, separated by commas")
    add("--forbid", action="append", metavar="GLOBS", help="files that may not, even inside the boundary")
    add("--contract", metavar="FILE", help="take the rows from a contract table or a prompt")
    add("--scope", metavar="GLOBS", help="the files that a scoping row in prose allows")
    add("--item", action="append", metavar="TEXT", help="a checklist item; a brief file can give more of each")
    summary = "a claim, and a command that must fail at the base and pass with the change"
    add("--anchor", action="append", nargs=2, metavar=("CLAIM", "CMD"), help=summary)
    add("--workstream", action="append", metavar="NAME=GLOBS", help="a part with a writer and a boundary of its own")
    add("--interface", metavar="TEXT", help="what the workstreams may count on from each other")
    add("--skill", action="append", metavar="PATH", help="one more skill for the writer to load")
    add("--design", action="append", metavar="SURFACE", help="a design that must be accepted before the work starts")
    add("--from-issue", metavar="N|URL", help="take the title and the text from a GitHub issue")
    add("--verify", metavar="CMD", help="the verification command, in place of the project's")
    add("--setup", metavar="CMD", help="the set-up command, in place of the project's")
    add("--issue", metavar="TEXT", help="what is wanted, and how to tell that it is done")
    add("--plan", metavar="TEXT", help="how it will be done")
    add("--base", metavar="REV", help="judge against this commit and not the target's tip")
    add("--full", action="store_true", help="take the full path: a person approves the plan first")
    add("-f", "--file", metavar="BRIEF.yaml", help="read the brief from a file, or - for standard input")


def _repin_options(parser: Parser) -> None:
    parser.add_argument("--reason", metavar="TEXT", help="why a pinned row changes")
    parser.add_argument(
        "--affects", metavar="TEXT", help="what that affects; both are needed once the writer has started"
    )


def opening_options(opening: Parser) -> None:
    add = opening.add_argument
    add("--id", help="default: the next number, or a demand's key")
    _brief_options(opening)
    add("--branch", metavar="B", help="default: cycle/ID")
    add("--after", action="append", default=[], metavar="ID", help="a cycle that this one builds on")
    where = opening.add_mutually_exclusive_group().add_argument
    where("--switch", action="store_true", help="make the branch, and switch to it")
    where("--worktree", nargs="?", const="", metavar="DIR", help="make the branch, in a checkout of its own")


def brief_commands(group: Any) -> None:
    opening = command(
        group, "open", "briefs.open_cycle", "Pin a piece of work: its title, and the files that it may change."
    )
    opening.add_argument("title", nargs="?", metavar="TITLE")
    opening_options(opening)
    add = command(group, "adopt", "records.adopt", "Put an open cycle from .cdd/ under the gate.").add_argument
    add("id", metavar="ID")
    add("--title", help="default: the recorded one")
    add("--boundary", action="append", metavar="GLOBS", help="the files that may change (default: any)")
    add("--forbid", action="append", metavar="GLOBS", help="files that may not, even inside the boundary")
    command(group, "switch", "branches.switch", "Make a cycle's branch, and switch to it.", cycle=True).add_argument(
        "--worktree", nargs="?", const="", metavar="DIR", help="in a checkout of its own"
    )
    revising = command(
        group, "revise", "briefs.revise", "Change a cycle's brief. A person then approves it.", cycle=True
    )
    revising.add_argument("--title")
    _brief_options(revising)
    _repin_options(revising)
    command(group, "brief", "briefs.show", "Print what a cycle is held to.", cycle=True)
    add = command(group, "prompt", "briefs.prompt", "Print the prompt for a role.", cycle=True).add_argument
    add("--role", default="writer", help="coordinator, writer (the default), reviewer or visual_judge")
    add("--revision", type=int, metavar="N", help="print exactly what was handed out for that revision")
    add("--model", metavar="M", help="the model that it is sent to")
    add("--channel", metavar="C", help="the provider or route that it is sent through")
    add("--param", action="append", default=[], metavar="NAME=VALUE", help="another tunable, such as a budget")
    add("--only", metavar="TEXT", help="the part of the job that is wanted, added to the prompt")
    command(group, "guide", "briefs.guide", "Print the guide for a role.").add_argument(
        "name", choices=("coordinator", "writer", "reviewer", "visual_judge", "write", "target", "agent")
    )
    issue = group.add_parser("issue", help="Read a cycle's issue.").add_subparsers(required=True, metavar="COMMAND")
    view = issue.add_parser("view", help="Print a cycle's issue, as `gh issue view` does.")
    view.set_defaults(handler="briefs.issue")
    view.add_argument("id", nargs="?", metavar="ID")
    view.add_argument("-C", dest="directory", metavar="DIR", default=argparse.SUPPRESS)
    view.add_argument(
        "--json", nargs="?", const="title,body,state,comments", default=argparse.SUPPRESS, metavar="FIELDS"
    )


def contract_commands(group: Any) -> None:
    command(group, "rows", "desk.rows", "Print the contract's rows, and where each came from.", cycle=True)
    pinning = command(group, "pin", "desk.pin", "Pin one row of the contract.")
    escalating = command(group, "escalate", "desk.escalate", "Raise an unpinned or unworkable row.", waits=True)
    for each in (pinning, escalating):
        each.add_argument(
            "axis", metavar="AXIS", help="language, cli, scoping, binary, dependencies, wire or compatibility"
        )
        each.add_argument("--cycle", dest="id", metavar="ID", help="default: the one on this branch")
    add = pinning.add_argument
    add("value", nargs="?", metavar="VALUE")
    add("--convention", action="store_true", help="take the value from the project's conventions")
    add("--scope", metavar="GLOBS", help="for Package scoping in prose: the files that it allows")
    add("--was", metavar="VALUE", help="refuse if the row no longer says this")
    _repin_options(pinning)
    add = escalating.add_argument
    add("question", nargs="?", default="", metavar="QUESTION")
    add("--option", action="append", default=[], metavar="VALUE", help="a value for the row; your recommendation first")
    add("--affects", metavar="TEXT", help="what a new value would affect")
    add("--to", choices=("operator", "coordinator"), default="operator")
    add("--wait", action="store_true", help="wait for the operator's answer")
    reviewing = command(
        group, "review", "reviews.review", "See the axes with their evidence, or judge them.", cycle=True
    )
    verdict = reviewing.add_mutually_exclusive_group().add_argument
    verdict("--approve", action="store_true")
    verdict("--request-changes", action="store_true")
    add = reviewing.add_argument
    add("--subject", metavar="S", help="what you are judging, as `cyclegate review` printed it")
    add("--confirm", action="append", default=[], metavar="AXES", help="axes that you checked, separated by commas")
    add("--drift", action="append", default=[], nargs=2, metavar=("AXIS", "WHY"), help="an axis that is departed from")
    add(
        "--finding",
        action="append",
        default=[],
        nargs=3,
        metavar=("FILE:LINE", "P0..P3", "TEXT"),
        help="a `?` after the severity marks it uncertain",
    )
    for verdict_word in ("pass", "fail"):
        add(f"--{verdict_word}-item", action="append", default=[], nargs=2, metavar=("N", "REFERENCE"))
    add("--note", default="", metavar="TEXT")
    diff = command(group, "diff", "diffs.diff", "Print the change that is being judged, as a patch.", cycle=True)
    diff.add_argument("--text", action="store_true", help="also print the lines of files that hold NUL bytes")
    add = command(
        group, "findings", "reviews.findings", "List a cycle's findings, or answer them.", cycle=True
    ).add_argument
    add("--fixed", type=numbers, default=[], metavar="N,N")
    add("--decline", action="append", default=[], nargs=2, metavar=("N", "WHY"))
    add("--reopen", action="append", default=[], nargs=2, metavar=("N", "WHY"), help="for a reviewer")
    command(group, "export", "records.export", "Write a cycle's records under .cdd/ in this checkout.", cycle=True)
