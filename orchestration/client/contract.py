"""`cyclegate check contract`: a contract's own faults, and the worker's drift check, without a server."""

import os
from argparse import Namespace
from functools import cache

from orchestration.formats.contract_faults import contract_faults, contract_in
from orchestration.formats.text import path_text
from orchestration.git.blobs import reading
from orchestration.rules import boundary
from orchestration.rules.change import BOOKKEEPING, FileChange, without_bookkeeping
from orchestration.rules.contract import AXES, SCOPING, is_pinned
from orchestration.rules.drift import AxisVerdict, judge_axes, literal_scope, propose_scope
from orchestration.rules.errors import BadInput
from orchestration.rules.globs import Globs, clean_patterns, split_patterns
from orchestration.rules.limits import require_within
from orchestration.rules.words import some

from .checks import Finding, LocalChange, Report, finding, local_change, require_base_for, run_check
from .console import read_text

FIXES = {"error": "undo it, or have {} pinned again", "warning": "have a reviewer confirm {}"}


def check(args: Namespace) -> int:
    return run_check(args, "contract-check", args.file, _judge)


def _judge(args: Namespace) -> Report:
    require_base_for(args, "head", "scope")
    require_within("document", text := read_text(args.file))
    contract = contract_in(text)
    faults = [
        finding(fault.level, args.file, fault.message, fault.fix, line=fault.line, rule=fault.rule, axis=fault.axis)
        for fault in contract_faults(contract)
    ]
    report = Report(faults, len(AXES), extra={"contract": contract and contract.rows, "axes": []})
    if args.git_base is not None:
        with local_change(args) as change:
            if contract:
                _add_drift(report, args, contract.rows, change)
    return report


def _add_drift(report: Report, args: Namespace, rows: dict[str, str], change: LocalChange) -> None:
    @cache
    def tree() -> dict[str, str]:
        return {path_text(path): blob for path, (_, blob) in change.repo.entries(change.tree).items()}

    files = _judged(change, args.file)
    paths = [*tree(), *(file.path for file in files)]
    prose = rows[SCOPING] if is_pinned(rows.get(SCOPING, "")) else ""
    scope = literal_scope(prose, paths) if args.scope is None else _given_scope(args.scope, paths)
    with reading(change.repo) as blobs:
        verdicts = judge_axes(rows, files, blobs.read, scope, tree)
    report.findings += [*_findings(verdicts), *change.conflicts]
    report.lines = [f"{verdict.outcome:<10} {verdict.axis}: {verdict.reason}" for verdict in verdicts]
    report.checked = sum(verdict.outcome == "conforms" for verdict in verdicts)
    proposed = [] if scope else propose_scope(prose, paths)
    report.extra |= {"axes": [verdict.model_dump() for verdict in verdicts], "scope": scope, "proposed_scope": proposed}
    if proposed:
        report.lines.append(f"To confirm the scope that the row suggests, add: --scope '{','.join(proposed)}'")
        message = f"this file is outside what {SCOPING} seems to allow ({some(proposed)})"
        report.advice = [
            finding("warning", stray.path, message, "confirm the globs with --scope", axis=SCOPING)
            for stray in boundary.violations(files, Globs(proposed), Globs([]))
        ]


def _judged(change: LocalChange, contract_file: str) -> list[FileChange]:
    """A contract that was saved into the checkout for this check is bookkeeping too."""
    own = os.path.normpath(change.repo.text("rev-parse", "--show-prefix") + os.path.relpath(contract_file))
    return [file for file in without_bookkeeping(change.files, BOOKKEEPING) if (file.path, file.status) != (own, "A")]


def _given_scope(typed: str, paths: list[str]) -> list[str]:
    if not (patterns := clean_patterns(split_patterns(typed), "scope")):
        raise BadInput("--scope has no pattern. Give at least one, such as src/**")
    folders = {pattern for pattern in patterns if any(path.startswith(f"{pattern}/") for path in paths)}
    return [f"{pattern}/**" if pattern in folders else pattern for pattern in patterns]


def _findings(verdicts: list[AxisVerdict]) -> list[Finding]:
    return [
        finding(f.level, f.path, f"this file {f.message}", FIXES[f.level].format(v.axis), line=f.line, axis=v.axis)
        for v in verdicts
        for f in v.findings
        if f.level != "note"
    ]
