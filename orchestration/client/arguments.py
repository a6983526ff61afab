"""The subcommands, their arguments, and which function carries out each."""

import argparse
import re
from functools import cache
from typing import Any, NoReturn

from orchestration.rules.errors import BadInput
from orchestration.rules.failures import STATUSES

DESCRIPTION = """Pin the work, let the agent do it, prove it, and ask the person once.

Exit codes: 0 pass (for a cycle: accepted), 1 failed or refused, 2 cannot judge, 3 still waiting."""


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        if typo := re.search(r"invalid choice: '(.*)' \(choose from (.*)\)", message):
            from difflib import get_close_matches

            if near := get_close_matches(typo[1], typo[2].replace("'", "").split(", "), 1, 0.75):
                raise BadInput(f"There is no {typo[1]!r} here. Did you mean {near[0]}?")
        raise BadInput(f"{message}. See `{self.prog} --help`.")


def seconds(text: str) -> float:
    if not 0 <= (value := float(text)) < float("inf"):
        raise ValueError(text)
    return value


def numbers(text: str) -> list[int]:
    return [int(number) for number in text.replace(",", " ").split()]


def _everywhere(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-C", dest="directory", metavar="DIR", default=argparse.SUPPRESS, help="run as if started in DIR"
    )
    parser.add_argument("--json", action="store_true", default=argparse.SUPPRESS, help="print JSON")


def _command(group: Any, name: str, handler: str, summary: str, *, cycle: bool = False, waits: bool = False) -> Parser:
    parser: Parser = group.add_parser(name, help=summary, description=summary, allow_abbrev=False)
    parser.set_defaults(handler=handler)
    _everywhere(parser)
    if cycle:
        parser.add_argument("id", nargs="?", metavar="ID", help="the cycle (default: the one on this branch)")
    if waits:
        parser.add_argument(
            "--timeout", type=seconds, metavar="SECONDS", help="stop waiting after this long, with exit code 3"
        )
    return parser


def _brief_options(parser: Parser) -> None:
    add = parser.add_argument
    add("--boundary", action="append", metavar="GLOBS", help="the files that may change, separated by commas")
    add("--forbid", action="append", metavar="GLOBS", help="files that may not, even inside the boundary")
    add("--contract", metavar="FILE", help="take the rows from a contract table or a prompt")
    add("--scope", metavar="GLOBS", help="the files that a scoping row in prose allows")
    add("--item", action="append", metavar="TEXT", help="a checklist item; a brief file can give more of each")
    add("--workstream", action="append", metavar="NAME=GLOBS", help="a part with a writer and a boundary of its own")
    add("--interface", metavar="TEXT", help="what the workstreams may count on from each other")
    add("--skill", action="append", metavar="PATH", help="one more skill for the writer to load")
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


def _server_commands(group: Any) -> None:
    _command(group, "serve", "server.serve", "Start the dashboard, its workers and its scheduler.").add_argument(
        "--port", type=int, metavar="N", help="default: 8470"
    )
    _command(group, "manage", "server.manage", "Run a Django management command, such as createsuperuser.")
    _command(group, "audit", "server.audit", "Check, on the server's machine, that the history is unaltered.")
    add = _command(group, "connect", "setup.connect", "Save a server and a token for this repository.").add_argument
    add("url", metavar="URL")
    add("token", metavar="TOKEN", nargs="?", help="default: read it from standard input")
    _command(
        group, "install-hook", "setup.install_hook", "Make git ask the gate before a push to the target."
    ).add_argument("hook", choices=("pre-push", "pre-receive"))


def _brief_commands(group: Any) -> None:
    opening = _command(group, "open", "briefs.open_cycle", "Open a cycle.")
    add = opening.add_argument
    add("title", nargs="?", metavar="TITLE")
    add("--id", help="default: the next number")
    _brief_options(opening)
    add("--branch", metavar="B", help="default: cycle/ID")
    add("--after", action="append", default=[], metavar="ID", help="a cycle that this one builds on")
    where = opening.add_mutually_exclusive_group().add_argument
    where("--switch", action="store_true", help="make the branch, and switch to it")
    where("--worktree", nargs="?", const="", metavar="DIR", help="make the branch, in a checkout of its own")
    add = _command(group, "adopt", "records.adopt", "Put an open cycle from .cdd/ under the gate.").add_argument
    add("id", metavar="ID")
    add("--title", help="default: the recorded one")
    add("--boundary", action="append", metavar="GLOBS", help="the files that may change (default: any)")
    add("--forbid", action="append", metavar="GLOBS", help="files that may not, even inside the boundary")
    _command(group, "switch", "briefs.switch", "Make a cycle's branch, and switch to it.", cycle=True).add_argument(
        "--worktree", nargs="?", const="", metavar="DIR", help="in a checkout of its own"
    )
    revising = _command(
        group, "revise", "briefs.revise", "Change a cycle's brief. A person then approves it.", cycle=True
    )
    revising.add_argument("--title")
    _brief_options(revising)
    _repin_options(revising)
    _command(group, "brief", "briefs.show", "Print what a cycle is held to.", cycle=True)
    add = _command(group, "prompt", "briefs.prompt", "Print the prompt for a role.", cycle=True).add_argument
    add("--role", default="writer", help="coordinator, writer (the default) or reviewer")
    add("--revision", type=int, metavar="N", help="print exactly what was handed out for that revision")
    add("--model", metavar="M", help="the model that it is sent to")
    add("--channel", metavar="C", help="the provider or route that it is sent through")
    add("--param", action="append", default=[], metavar="NAME=VALUE", help="another tunable, such as a budget")
    add("--only", metavar="TEXT", help="the part of the job that is wanted, added to the prompt")
    _command(group, "guide", "briefs.guide", "Print the guide for a role.").add_argument(
        "name", choices=("coordinator", "writer", "reviewer", "write")
    )
    issue = group.add_parser("issue", help="Read a cycle's issue.").add_subparsers(required=True, metavar="COMMAND")
    view = issue.add_parser("view", help="Print a cycle's issue, as `gh issue view` does.")
    view.set_defaults(handler="briefs.issue")
    view.add_argument("id", nargs="?", metavar="ID")
    view.add_argument("-C", dest="directory", metavar="DIR", default=argparse.SUPPRESS)
    view.add_argument(
        "--json", nargs="?", const="title,body,state,comments", default=argparse.SUPPRESS, metavar="FIELDS"
    )


def _contract_commands(group: Any) -> None:
    _command(group, "rows", "desk.rows", "Print the contract's rows, and where each came from.", cycle=True)
    pinning = _command(group, "pin", "desk.pin", "Pin one row of the contract.")
    escalating = _command(group, "escalate", "desk.escalate", "Raise an unpinned or unworkable row.", waits=True)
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
    reviewing = _command(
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
    diff = _command(group, "diff", "diffs.diff", "Print the change that is being judged, as a patch.", cycle=True)
    diff.add_argument("--text", action="store_true", help="also print the lines of files that hold NUL bytes")
    add = _command(
        group, "findings", "reviews.findings", "List a cycle's findings, or answer them.", cycle=True
    ).add_argument
    add("--fixed", type=numbers, default=[], metavar="N,N")
    add("--decline", action="append", default=[], nargs=2, metavar=("N", "WHY"))
    add("--reopen", action="append", default=[], nargs=2, metavar=("N", "WHY"), help="for a reviewer")
    _command(group, "export", "desk.export", "Write a cycle's records under .cdd/ in this checkout.", cycle=True)


def _work_commands(group: Any) -> None:
    submit = _command(group, "submit", "work.submit", "Offer a commit as done.", cycle=True, waits=True)
    what = submit.add_mutually_exclusive_group().add_argument
    what("--commit", metavar="REV", help="default: the tip of the cycle's branch")
    what("--uncommitted", action="store_true", help="submit the working tree as it is, changing nothing in it")
    add = submit.add_argument
    add("--all", action="store_true", help="with --uncommitted: include what was already dirty when the cycle opened")
    add("--report", metavar="FILE", help="your five-section report; the full path needs one")
    add("--fixed", type=numbers, default=[], metavar="N,N", help="the findings that this repairs")
    add("--summary", default="", metavar="TEXT", help="what you did (shown as a claim)")
    add("--exit-code", type=int, metavar="N", help="the exit code that you saw (shown as a claim)")
    add("--wait", action="store_true", help="return when the runs end")
    _command(group, "status", "cycles.status", "Print a cycle's gate.", cycle=True)
    _command(group, "wait", "cycles.wait", "Wait for the operator's answer.", cycle=True, waits=True).add_argument(
        "--request", type=int, metavar="N", help="wait for this request instead"
    )
    add = _command(group, "list", "cycles.list_cycles", "List the project's cycles.").add_argument
    add("words", nargs="*", metavar="WORD", help="only those with these words")
    add("--stage", default="open", help="a stage, or open (the default), blocked or all")
    add = _command(group, "log", "runs.log", "Print the output of a cycle's checks.", cycle=True).add_argument
    add("--run", type=int, metavar="N", help="one run, which may be an earlier attempt")
    add("--follow", action="store_true", help="keep printing until the run ends")
    _command(group, "rerun", "runs.rerun", "Run the checks again.", cycle=True, waits=True).add_argument(
        "--wait", action="store_true", help="return when the runs end"
    )
    _command(group, "stop", "runs.stop", "Cancel a cycle's running checks.", cycle=True)
    add = _command(group, "ask", "cycles.ask", "Ask the operator a question.", waits=True).add_argument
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
    pleading = _command(group, "exception", "work.exception", "Ask for a waiver or a wider boundary.", cycle=True)
    wish = pleading.add_mutually_exclusive_group(required=True).add_argument
    wish(
        "--waive",
        metavar="REQUIREMENT",
        help="contract, change, boundary, protected, drift, verify, checklist, report, dispatch or review",
    )
    wish("--widen", metavar="GLOBS", help="patterns to add to the boundary")
    pleading.add_argument("--reason", required=True, metavar="TEXT")


def _ending_commands(group: Any) -> None:
    gate = _command(group, "gate", "work.gate", "Exit 0 only if a commit is accepted work.")
    what = gate.add_mutually_exclusive_group(required=True).add_argument
    what("revision", nargs="?", metavar="REV")
    what("--hook", action="store_true", help="read the pushed refs from standard input, as a git hook")
    gate.add_argument("--since", metavar="REV", help="judge a push: every commit after this one must be accounted for")
    _command(group, "land", "cycles.land", "Put accepted work on the target branch.", cycle=True, waits=True)
    for name, summary in (("hold", "Hold a cycle until a person reopens it."), ("cancel", "Cancel a cycle.")):
        _command(group, name, f"cycles.{name}", summary, cycle=True).add_argument(
            "--reason", default="", metavar="TEXT"
        )


def _offline_commands(group: Any) -> None:
    add = _command(group, "scan", "scan.scan", "List the cycles that a repository records in .cdd/.").add_argument
    add(
        "repository", nargs="?", default=".", metavar="REPO", help="a checkout or a bare repository (default: this one)"
    )
    add("--target", metavar="BRANCH", help="the branch that cycles merge into (default: main, or the usual one)")
    checks = group.add_parser("check", help="Run a check without a server.").add_subparsers(
        required=True, metavar="CHECK"
    )
    boundary = _command(checks, "boundary", "boundary.check", "Check that a change stays inside a boundary.")
    add = boundary.add_argument
    add("--boundary", required=True, metavar="GLOBS", help="patterns separated by commas, or a file with one a line")
    add("--forbid", default="", metavar="GLOBS", help="files that may not change, even inside the boundary")
    changed = boundary.add_mutually_exclusive_group(required=True).add_argument
    changed("--git-base", metavar="REV", help="the target: its own progress is not counted")
    changed("--files", metavar="LIST", help="changed paths, separated by commas or line breaks")
    changed("--diff-file", metavar="FILE", help="a file with one changed path a line")
    add("--head", metavar="REV", help="default: the working tree, with uncommitted and untracked files")
    add("--strict", action="store_true", help="fail on warnings too")
    add = _command(checks, "contract", "contract.check", "Check a contract, and a change against it.").add_argument
    add("file", metavar="FILE", help="a file that holds the contract, or - for standard input")
    add("--git-base", metavar="REV", help="also check the change since this commit for drift")
    add("--head", metavar="REV", help="default: the working tree, with uncommitted and untracked files")
    add("--scope", metavar="GLOBS", help="the files that Package scoping allows, separated by commas")
    add("--strict", action="store_true", help="fail on warnings too")
    add = _command(checks, "prompt", "prompt.check", "Check a dispatch prompt.").add_argument
    add("file", metavar="FILE", help="a file that holds the prompt, or - for standard input")
    add("--strict", action="store_true", help="fail on warnings too")
    add = _command(checks, "report", "report.check", "Check a five-section report.").add_argument
    add("file", metavar="FILE", help="a file that holds the report, or - for standard input")
    add("--strict", action="store_true", help="fail on warnings too")
    summary = "Check which model an endpoint answers with. Exits 0 on a match, 2 on a mismatch and 3 on any error."
    add = _command(checks, "model", "model.check", summary).add_argument
    add("--endpoint", required=True, metavar="URL", help="the base of an OpenAI-compatible API, on a public address")
    add("--model", required=True, metavar="ID")
    add("--key-env", default="OPENAI_API_KEY", metavar="NAME", help="the key's variable (default: OPENAI_API_KEY)")
    add("--timeout", type=seconds, default=30, metavar="SECONDS", help="default: 30")


def _delivery_commands(group: Any) -> None:
    summary = "Report how a dispatch failed, or which model answered it."
    add = _command(group, "outcome", "delivery.outcome", summary, cycle=True).add_argument
    add("--role", default="writer", help="coordinator, writer (the default) or reviewer")
    add("--failed", choices=("transport", "protocol", "definition"), help="definition voids all work that rests on it")
    add("--note", metavar="TEXT", help="what happened; a failure needs one")
    add("--answered-by", metavar="MODEL", help="the model that really answered")
    _command(group, "self-check", "delivery.self_check", "Print the gate as the check before delivery.", cycle=True)
    _command(group, "receipt", "delivery.receipt", "Print an accepted cycle's receipt as Markdown.", cycle=True)


def _ledger_commands(group: Any) -> None:
    ledger = group.add_parser("ledger", help="See what is not verified yet, or write the ledger's file.")
    _everywhere(ledger)
    commands = ledger.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, summary: str) -> Any:
        add = _command(commands, name, f"ledger.{name}", summary).add_argument
        add("--ledger", metavar="FILE", help="default: .dispatch/ledger.jsonl")
        if name in ("append", "mark"):
            add("--task-id", required=True, metavar="ID")
            add("--note", metavar="TEXT")
        return add

    command("status", "List what is not verified yet: from the server if connected and no file is named.")
    command("export", "Append to the file those of the server's lines that it lacks.")
    command("mark", "Give a task in the file a status.")("--status", required=True, choices=STATUSES)
    add = command("append", "Add a dispatched task to the file.")
    add("--lane", required=True)
    add("--model", required=True)
    add("--brief-file", metavar="FILE", help="record this file's SHA-256")
    add("--params-file", metavar="FILE", help="record this file's SHA-256")
    add("--output-file", metavar="PATH", help="where the task's output goes")


@cache
def parser() -> Parser:
    top = Parser(
        prog="cyclegate",
        description=DESCRIPTION,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    _everywhere(top)
    top.add_argument("--version", action="store_true", help="print the version")
    group = top.add_subparsers(metavar="COMMAND")
    families = (
        _server_commands,
        _brief_commands,
        _contract_commands,
        _work_commands,
        _ending_commands,
        _delivery_commands,
        _ledger_commands,
        _offline_commands,
    )
    for add_commands in families:
        add_commands(group)
    return top
