"""`cyclegate check boundary`: the worker's boundary check, without a server."""

import os
import re
from argparse import Namespace

from orchestration.rules import boundary
from orchestration.rules.change import BOOKKEEPING, FileChange, without_bookkeeping
from orchestration.rules.errors import BadInput
from orchestration.rules.globs import Globs, split_patterns
from orchestration.rules.limits import require_within

from .checks import Finding, Report, finding, local_change, require_base_for, run_check
from .console import read_text


def check(args: Namespace) -> int:
    return run_check(args, "boundary-check", args.git_base or args.diff_file or args.files, _judge)


def _judge(args: Namespace) -> Report:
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
    errors = [finding("error", violation.path, f"this file {violation.reason}", fix) for violation in found]

    for file in files:  # A pattern that covers only bookkeeping is in use too.
        globs.covers(file.path)
    warnings = [
        finding("warning", p, "this pattern covers no changed file", _pattern_advice(p))
        for p in globs.unused()
        if files
    ]
    return Report(errors + warnings + conflicts, len(files))


def _pattern_advice(pattern: str) -> str:
    if pattern.endswith("/") or os.path.isdir(pattern):
        return f"write {pattern.removeprefix('./').rstrip('/')}/** for the files in a folder"
    if re.search(r"^\.?/|^!|[{}\[\]]", pattern):
        return "write it from the repository's root; only **, * and ? are special"
    return "remove it if it is not needed"


def _changed(args: Namespace) -> tuple[list[FileChange], list[Finding]]:
    require_base_for(args, "head")
    if args.git_base is None:
        names = re.split(r"[,\n]", args.files) if args.files is not None else read_text(args.diff_file).split("\n")
        paths = dict.fromkeys(name.strip().replace("\\", "/") for name in names if name.strip())
        return [FileChange(path) for path in paths], []
    with local_change(args) as change:
        return change.files, change.conflicts
