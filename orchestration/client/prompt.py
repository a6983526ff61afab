"""`cyclegate check prompt`: the prompt rules, without a server."""

from argparse import Namespace

from orchestration.formats.prompt_lint import RULES, lint_prompt
from orchestration.formats.wakeflow.prompt import dispatch_record, is_target_prompt, prompt_faults
from orchestration.rules.limits import require_within

from .checks import Report, finding, run_check
from .console import read_text
from .package_checks import findings


def check(args: Namespace) -> int:
    return run_check(args, "prompt-check", args.file, _judge)


def _judge(args: Namespace) -> Report:
    require_within("document", text := read_text(args.file))
    if is_target_prompt(text):
        return Report(findings("error", args.file, prompt_faults(text)), 1, extra={"record": dispatch_record(text)})
    found = [
        finding(fault.level, args.file, fault.message, fault.fix, line=fault.line, rule=fault.rule, axis=fault.axis)
        for fault in lint_prompt(text)
    ]
    return Report(found, len(RULES))
