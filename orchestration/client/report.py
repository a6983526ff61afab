"""`cyclegate check report`: the gate's lint of a five-section report, without a server."""

from argparse import Namespace
from dataclasses import asdict

from orchestration.formats.report import SECTIONS, claimed_exits, lint_report
from orchestration.rules.limits import require_within

from .checks import Report, finding, run_check
from .console import read_text


def check(args: Namespace) -> int:
    return run_check(args, "report-lint", args.file, _judge)


def _judge(args: Namespace) -> Report:
    require_within("document", text := read_text(args.file))
    found = [finding(**asdict(fault)) for fault in lint_report(text)]
    return Report(found, len(SECTIONS), extra={"claims": [asdict(claim) for claim in claimed_exits(text)]})
