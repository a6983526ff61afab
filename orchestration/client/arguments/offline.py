"""What needs no server."""

from typing import Any

from .base import command, seconds
from .packages import package_checks


def offline_commands(group: Any) -> None:
    add = command(group, "scan", "scan.scan", "List what a repository records in .cdd/ and .workflows/.").add_argument
    add(
        "repository", nargs="?", default=".", metavar="REPO", help="a checkout or a bare repository (default: this one)"
    )
    add("--target", metavar="BRANCH", help="the branch that cycles merge into (default: main, or the usual one)")
    checks = group.add_parser("check", help="Run a check without a server.").add_subparsers(
        required=True, metavar="CHECK"
    )
    boundary = command(checks, "boundary", "boundary.check", "Check that a change stays inside a boundary.")
    add = boundary.add_argument
    add("--boundary", required=True, metavar="GLOBS", help="patterns separated by commas, or a file with one a line")
    add("--forbid", default="", metavar="GLOBS", help="files that may not change, even inside the boundary")
    changed = boundary.add_mutually_exclusive_group(required=True).add_argument
    changed("--git-base", metavar="REV", help="the target: its own progress is not counted")
    changed("--files", metavar="LIST", help="changed paths, separated by commas or line breaks")
    changed("--diff-file", metavar="FILE", help="a file with one changed path a line")
    add("--head", metavar="REV", help="default: the working tree, with uncommitted and untracked files")
    add("--strict", action="store_true", help="fail on warnings too")
    add = command(checks, "contract", "contract.check", "Check a contract, and a change against it.").add_argument
    add("file", metavar="FILE", help="a file that holds the contract, or - for standard input")
    add("--git-base", metavar="REV", help="also check the change since this commit for drift")
    add("--head", metavar="REV", help="default: the working tree, with uncommitted and untracked files")
    add("--scope", metavar="GLOBS", help="the files that Package scoping allows, separated by commas")
    add("--strict", action="store_true", help="fail on warnings too")
    add = command(checks, "prompt", "prompt.check", "Check a dispatch prompt.").add_argument
    add("file", metavar="FILE", help="a file that holds the prompt, or - for standard input")
    add("--strict", action="store_true", help="fail on warnings too")
    add = command(checks, "report", "report.check", "Check a five-section report.").add_argument
    add("file", metavar="FILE", help="a file that holds the report, or - for standard input")
    add("--strict", action="store_true", help="fail on warnings too")
    add = command(checks, "record", "workflow_files.check", "Check workflow records.").add_argument
    add("path", metavar="PATH", help="a record, a folder of them, or a repository")
    add("--git-base", metavar="REV", help="look for rewritten phases only since this commit")
    add("--strict", action="store_true", help="fail on warnings too")
    add = command(checks, "design", "designs.check", "Check a batch of designs, and print its hashes.").add_argument
    add("file", metavar="FILE", help="a JSON file that holds the batch, or - for standard input")
    add("--strict", action="store_true", help="fail on warnings too")
    package_checks(checks)
    summary = "Check which model an endpoint answers with. Exits 0 on a match, 2 on a mismatch and 3 on any error."
    add = command(checks, "model", "model.check", summary).add_argument
    add("--endpoint", required=True, metavar="URL", help="the base of an OpenAI-compatible API, on a public address")
    add("--model", required=True, metavar="ID")
    add("--key-env", default="OPENAI_API_KEY", metavar="NAME", help="the key's variable (default: OPENAI_API_KEY)")
    add("--timeout", type=seconds, default=30, metavar="SECONDS", help="default: 30")
