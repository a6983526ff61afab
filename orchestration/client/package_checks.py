"""`cyclegate check package`, `check result` and `check alignment`, without a server."""

from argparse import Namespace
from collections.abc import Callable, Iterable
from pathlib import Path

from orchestration.formats.wakeflow.alignment import Plan, misaligned
from orchestration.formats.wakeflow.base import Faulty, Reason, read_json, shaped
from orchestration.formats.wakeflow.package import Package, package_digest, read_package, unlocated
from orchestration.formats.wakeflow.result import Result, judge_result

from . import state_root
from .checks import Finding, Report, finding, run_check
from .console import read_text


def findings(severity: str, location: str, reasons: Iterable[Reason]) -> list[Finding]:
    return [finding(severity, location, f"{each.code}: {each.message}", each.fix, code=each.code) for each in reasons]


def _check(args: Namespace, tool: str, judge: Callable[[Namespace], Report]) -> int:
    """A fault of the file that is judged is a failure. Only a package that cannot be read stops the judging."""

    def judged(args: Namespace) -> Report:
        if "package" in args:
            args.terms = read_package(read_json(read_text(args.package), "package"))
        try:
            return judge(args)
        except Faulty as error:
            return Report(findings("error", args.file, error.reasons))

    return run_check(args, tool, args.file, judged)


def missing_requirements(package: Package, folder: Path) -> list[Reason]:
    return list(unlocated(package, lambda path: read_text(str(folder / path)) if (folder / path).is_file() else None))


def package(args: Namespace) -> int:
    return _check(args, "package-check", _package)


def _package(args: Namespace) -> Report:
    read = read_package(document := read_json(read_text(args.file), "package"))
    found = findings("error", args.file, missing_requirements(read, state_root.workspace(args.workspace) or Path()))
    if not read.context_version:
        legacy = Reason("legacy-package", "it has no contextVersion, so results are not held to it", "add the context")
        found += findings("warning", args.file, [legacy])
    prose = [
        Reason("probe-not-a-command", f"anchor {each.id} cannot be proven by a run", "give it a probeCommand")
        for each in read.acceptance_anchors
        if not each.command
    ]
    extra = {"taskPackageDigest": package_digest(document), "skills": read.skills()}
    return Report(found, 1 + len(read.acceptance_anchors), findings("warning", args.file, prose), extra=extra)


def result(args: Namespace) -> int:
    return _check(args, "result-check", _result)


def _result(args: Namespace) -> Report:
    judged = judge_result(shaped(Result, read_json(read_text(args.file), "envelope"), "envelope"), args.terms)
    found = findings("error", args.file, judged.refusals) + findings("warning", args.file, judged.for_review)
    partial = [
        Reason(each["reason"], each["message"], "map it if you can") for each in judged.mapping.get("partialIssues", [])
    ]
    lines = [f"{judged.mapping['contract']}: mapping {judged.mapping['status']}. Only its structure was checked."]
    checked = 1 + len(args.terms.acceptance_anchors)
    return Report(found, checked, findings("warning", args.file, partial), lines, {"resultMapping": judged.mapping})


def alignment(args: Namespace) -> int:
    return _check(args, "alignment-check", _alignment)


def _alignment(args: Namespace) -> Report:
    plan = shaped(Plan, read_json(read_text(args.file), "plan"), "plan")
    return Report(findings("error", args.file, misaligned(plan, args.terms)), len(plan.steps))
