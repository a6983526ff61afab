"""`cyclegate check boundary`: the worker's boundary check, without a server."""

import os
import re
from argparse import Namespace
from typing import Any

from orchestration.formats.text import visible_line
from orchestration.git import compare
from orchestration.git.workspace import Workspace
from orchestration.rules import boundary
from orchestration.rules.change import BOOKKEEPING, FileChange, without_bookkeeping
from orchestration.rules.errors import BadInput, Problem
from orchestration.rules.globs import Globs, split_patterns
from orchestration.rules.limits import require_within

from .console import CANNOT_JUDGE, FAILED, PASSED, complain, read_text, say

Finding = dict[str, str]


def _finding(severity: str, location: str, message: str, fix: str) -> Finding:
    return {"severity": severity, "location": location, "message": message, "fix": fix}


def check(args: Namespace) -> int:
    try:
        errors, warnings, checked = _judge(args)
        code = FAILED if errors else PASSED
    except Problem as problem:
        errors, warnings, checked = (
            [_finding("error", "-", problem.message.rstrip("."), "correct it and run the check again")],
            [],
            0,
        )
        code = CANNOT_JUDGE
    lines = [
        visible_line(f"{label} {finding['location']}: {finding['message']}. Fix: {finding['fix']}")
        for label, findings in (("ERROR", errors), ("WARN", warnings))
        for finding in findings
    ]
    lines.append(
        f"FAIL: {len(errors)} error(s), {len(warnings)} warning(s)" if errors else f"PASS: {checked} check(s) ok"
    )
    result: dict[str, Any] = {
        "tool": "boundary-check",
        "input": args.git_base or args.diff_file or args.files,
        "ok": not errors,
        "errors": errors,
        "warnings": warnings,
        "summary": {"errors": len(errors), "warnings": len(warnings)},
    }
    if code:
        complain(
            f"[GATE_VIOLATION] {len(errors)} error(s)" if code == FAILED else f"[RUNTIME_ERROR] {errors[0]['message']}"
        )
    say(args, result, "\n".join(lines))
    return code


def _judge(args: Namespace) -> tuple[list[Finding], list[Finding], int]:
    from_file = os.path.isfile(args.boundary)
    typed = (
        [line.strip() for line in read_text(args.boundary).split("\n")] if from_file else split_patterns(args.boundary)
    )
    patterns = [pattern.replace("\\", "/") for pattern in typed if pattern and not pattern.startswith("#")]
    if not patterns:
        raise BadInput("The boundary has no pattern. Give at least one, such as src/**")
    require_within("patterns", len(patterns))
    files, conflicts = _changed(args)
    globs = Globs(patterns)
    found = boundary.violations(without_bookkeeping(files, BOOKKEEPING), globs, Globs(split_patterns(args.forbid)))
    fix = "undo the change, or ask for a wider boundary"
    if from_file and any(violation.path == args.boundary for violation in found):
        fix += f" ({args.boundary} was read as a file of patterns; add a comma to make it the pattern itself)"
    errors = [_finding("error", violation.path, f"this file {violation.reason}", fix) for violation in found]

    severity = "error" if args.strict else "warning"
    for file in files:  # A pattern that covers only bookkeeping is in use too.
        globs.covers(file.path)
    warnings = [
        _finding(severity, p, "this pattern covers no changed file", _pattern_advice(p))
        for p in globs.unused()
        if files
    ]
    warnings += [_finding(severity, path, "this file conflicts with the base", "merge or rebase") for path in conflicts]
    return (errors + warnings, [], len(files)) if args.strict else (errors, warnings, len(files))


def _pattern_advice(pattern: str) -> str:
    if pattern.endswith("/") or os.path.isdir(pattern):
        return f"write {pattern.removeprefix('./').rstrip('/')}/** for the files in a folder"
    if re.search(r"^\.?/|^!|[{}\[\]]", pattern):
        return "write it from the repository's root; only **, * and ? are special"
    return "remove it if it is not needed"


def _changed(args: Namespace) -> tuple[list[FileChange], list[str]]:
    if args.git_base is None:
        if args.head:
            raise BadInput("--head goes with --git-base")
        names = re.split(r"[,\n]", args.files) if args.files is not None else read_text(args.diff_file).split("\n")
        paths = dict.fromkeys(name.strip().replace("\\", "/") for name in names if name.strip())
        return [FileChange(path) for path in paths], []
    with Workspace(".").scratch() as repo:
        base = repo.resolve(args.git_base)
        head = repo.resolve(args.head) if args.head else repo.snapshot("The working tree")[0]
        merge = compare.merge(repo, base, head)
        return compare.changes(repo, base, merge.tree), merge.conflicts
