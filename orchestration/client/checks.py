"""What the offline checks share: the shape of their output, and the change that they judge."""

from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from orchestration.formats.text import visible_line
from orchestration.git import compare
from orchestration.git.workspace import Workspace
from orchestration.rules.change import FileChange
from orchestration.rules.errors import BadInput, Problem

from .console import CANNOT_JUDGE, FAILED, PASSED, complain, say

Finding = dict[str, Any]


def finding(severity: str, location: str, message: str, fix: str, **known: Any) -> Finding:
    """`known` is the line, the axis and the like. What is empty is left out."""
    extra = {key: value for key, value in known.items() if value}
    return {"severity": severity, "location": location, "message": message, "fix": fix, **extra}


@dataclass
class Report:
    findings: list[Finding] = field(default_factory=list)
    checked: int = 0
    advice: list[Finding] = field(default_factory=list)  # warnings that --strict leaves as they are
    lines: list[str] = field(default_factory=list)  # printed above the findings
    extra: dict[str, Any] = field(default_factory=dict)  # further keys of the JSON


def run_check(args: Namespace, tool: str, source: str, judge: Callable[[Namespace], Report]) -> int:
    try:
        report, failure = judge(args), FAILED
    except Problem as problem:
        cause = finding("error", "-", problem.message.rstrip("."), "correct it and run the check again")
        report, failure = Report([cause]), CANNOT_JUDGE
    errors = [found for found in report.findings if found["severity"] == "error"]
    warnings = [found for found in report.findings if found["severity"] != "error"]
    if args.strict:
        errors, warnings = errors + [found | {"severity": "error"} for found in warnings], []
    warnings += report.advice
    lines = [
        *report.lines,
        *(f"ERROR {_sentence(found)}" for found in errors),
        *(f"WARN {_sentence(found)}" for found in warnings),
        f"FAIL: {len(errors)} error(s), {len(warnings)} warning(s)"
        if errors
        else f"PASS: {report.checked} check(s) ok",
    ]
    result = {
        "tool": tool,
        "input": source,
        "ok": not errors,
        "errors": errors,
        "warnings": warnings,
        "summary": {"errors": len(errors), "warnings": len(warnings)},
        **report.extra,
    }
    if errors and failure == FAILED:
        complain(f"[GATE_VIOLATION] {len(errors)} error(s)")
    elif errors:
        complain(f"[RUNTIME_ERROR] {errors[0]['message']}")
    say(args, result, "\n".join(map(visible_line, lines)))
    return failure if errors else PASSED


def _sentence(found: Finding) -> str:
    line = f":{found['line']}" if "line" in found else ""
    return f"{found['location']}{line}: {found['message']}. Fix: {found['fix']}"


class LocalChange(NamedTuple):
    repo: Workspace
    files: list[FileChange]
    tree: str
    conflicts: list[Finding]


def require_base_for(args: Namespace, *options: str) -> None:
    for option in options:
        if args.git_base is None and getattr(args, option) is not None:
            raise BadInput(f"--{option} goes with --git-base")


@contextmanager
def local_change(args: Namespace) -> Iterator[LocalChange]:
    """The base against its merge with the head, as the worker sees it. Its objects last as long as the block."""
    with Workspace(".").scratch() as repo:
        base = repo.resolve(args.git_base)
        head = repo.resolve(args.head) if args.head else repo.snapshot("The working tree")[0]
        merge = compare.merge(repo, base, head)
        conflicts = [
            finding("warning", path, "this file conflicts with the base", "merge or rebase") for path in merge.conflicts
        ]
        yield LocalChange(repo, compare.changes(repo, base, merge.tree), merge.tree, conflicts)
