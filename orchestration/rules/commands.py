"""What a run of a command proves."""

from dataclasses import replace

from .facts import CheckFacts, Facts, RunFacts
from .requirement import WORKER, WRITER, Requirement, Status, with_waivers
from .tally import shortfall
from .words import count, duration, one_line, some

WORST_FIRST = (Status.FAIL, Status.UNKNOWN, Status.RUNNING, Status.WAITING, Status.WAIVED, Status.PASS)
NOT_YET = "runs once the brief is pinned and approved"
ENDINGS = {"timed_out": "ran out of time", "cancelled": "was cancelled", "lost": "lost its worker"}


def judge_commands(key: str, checks: list[CheckFacts], facts: Facts, may_run: bool = True) -> Requirement:
    if not may_run:
        return Requirement(key, Status.WAITING, NOT_YET)
    return worst_of([replace(judge_command(c, facts), key=key, checks=(c.position,)) for c in checks], facts, "checks")


def worst_of(results: list[Requirement], facts: Facts, noun: str) -> Requirement:
    """Each is waived by itself, so that a waiver for one never covers another."""
    results = [with_waivers(result, facts) for result in results]
    worst = min(results, key=lambda result: (result.through, result.awaits, WORST_FIRST.index(result.status)))
    alike = [result.reason for result in results if (result.status, result.awaits) == (worst.status, worst.awaits)]
    total = f"{len(alike)} of {len(results)} {noun}: " if len(results) > 1 else ""
    at_fault = tuple(result.checks[0] for result in results if result.waivable and result.awaits == worst.awaits)
    return replace(worst, reason=total + some(alike, 2), checks=at_fault)


def judge_command(check: CheckFacts, facts: Facts) -> Requirement:
    name = f"`{one_line(check.command, 80)}`" + (f" in {check.directory}" if check.directory else "")
    name += f" for {check.axis}" if check.axis else ""
    run = check.run
    if run is None or run.active:
        state = "is running" if run and run.state == "running" else "is queued"
        return Requirement("verify", Status.RUNNING, f"{name} {state}", WORKER, "finish the checks")
    if run.state != "done":
        return Requirement("verify", Status.UNKNOWN, unfinished(name, run), WRITER, rerun(facts), waivable=True)
    ending = f"exited {run.exit_code} in {duration(run.seconds)}"
    if run.passed:
        return _counted(f"{name} {ending}", check, run, facts)
    if run.failed_step in ("start", "setup"):
        name = f"the {'set-up' if run.failed_step == 'setup' else 'service start'} for {name}"
    claim = f" (you reported {check.claimed})" if check.claimed not in (None, run.exit_code) else ""
    return _failed(f"{name} {ending}{claim}", run, facts)


def _counted(said: str, check: CheckFacts, run: RunFacts, facts: Facts) -> Requirement:
    """Many runners exit 0 when they ran nothing."""
    flaky = f"; flaky: passed on attempt {run.attempt} after failing" if run.failed_before else ""
    tests = run.tests
    if tests is None:
        uncounted = "" if check.axis or check.item else ", tests not counted"
        return Requirement("verify", Status.PASS, f"{said}{uncounted}{flaky}")
    if "problem" in tests:
        reason = f"{said}, but {tests['problem']}"
        return Requirement("verify", Status.UNKNOWN, reason, WRITER, rerun(facts), waivable=True)
    if fault := shortfall(tests, check.min_tests):
        return _failed(f"{said}, but {fault}", run, facts)
    skipped = f", {tests['skipped']:,} skipped" if tests["skipped"] else ""
    return Requirement("verify", Status.PASS, f"{said}, {count(tests['ran'], 'test')} passed{skipped}{flaky}")


def _failed(said: str, run: RunFacts, facts: Facts) -> Requirement:
    reason = f"{said}{_on_target(run.on_target)}; log: `cyclegate log {facts.cycle}`"
    action = "fix what fails"
    if run.fails_on_target:
        action += ", or wait for the target to be mended, or ask for a waiver (`cyclegate exception`)"
    return Requirement("verify", Status.FAIL, reason, WRITER, action, waivable=True)


def _on_target(run: RunFacts | None) -> str:
    if run is None or run.state != "done":
        return ""
    return "; it passes on the target" if not (run.exit_code or run.failed_step) else "; it also fails on the target"


def unfinished(name: str, run: RunFacts) -> str:
    ending = ENDINGS.get(run.state, "could not be done")
    return f"{name} {ending}" + (f": {run.problem}" if run.problem else "")


def rerun(facts: Facts) -> str:
    return f"remove the cause, then run `cyclegate rerun {facts.cycle}`"
