"""What two runs of an anchor's command prove: green on the change, and red on the base with the change's tests."""

import re
from dataclasses import replace

from .commands import NOT_YET, judge_command, rerun, unfinished, worst_of
from .facts import CheckFacts, Facts, RunFacts
from .requirement import WORKER, WRITER, Requirement, Status
from .words import one_line

# The shell's and `timeout`'s own codes. With these, the test never gave its answer.
NO_ANSWER = {
    124: "ran out of time",
    126: "could not be executed",
    127: "was not found",
    137: "was killed",
    143: "was stopped",
}
UNLOADED = re.compile(
    r"ImportError|ModuleNotFoundError|errors? during collection|LoadError|ERR_MODULE_NOT_FOUND|Cannot find module"
    r"|does not provide an export named|Failed to (?:resolve import|load url)|\[(?:build|setup) failed\]"
    r"|could not compile|error TS\d|COMPILATION ERROR"
)
ASSERTED = re.compile(r"AssertionError|ERR_ASSERTION|\nE +assert |DID NOT RAISE|--- FAIL: |panicked at|\n *Expected: ")
WEAK = "weak: at the base the test could not load what it needs, so no assertion was seen to fail"


def anchors(facts: Facts, may_run: bool) -> Requirement:
    if not may_run:
        return Requirement("anchors", Status.WAITING, NOT_YET)
    if not (probes := [check for check in facts.checks if check.anchor]):  # They were added since the last run.
        return Requirement("anchors", Status.WAITING, "needs the change")
    results = sorted((judge_anchor(check, facts) for check in probes), key=lambda result: WEAK not in result.reason)
    return worst_of(results, facts, "anchors")


def judge_anchor(check: CheckFacts, facts: Facts) -> Requirement:
    result = judge_command(check, facts)
    if result.status == Status.PASS:
        assert check.run
        result = _judge_red(f"`{one_line(check.command, 80)}`", check.run, facts)
    reason = f"{one_line(check.anchor, 80)}: {result.reason}"
    return replace(result, key="anchors", reason=reason, checks=(check.position,))


def _judge_red(name: str, green: RunFacts, facts: Facts) -> Requirement:
    red = green.on_target
    if red is None or red.active:
        return Requirement("", Status.RUNNING, f"{name} passes, and is tried at the base", WORKER, "finish the checks")
    if red.state == "done" and not red.failed_step:
        action = "write a test that fails without the change"
        return Requirement("", Status.FAIL, f"not proven: {name} already passes at the base", WRITER, action, (), True)
    if doubt := why_not_red(red, green):
        action = "make the test itself fail at the base" if red.state == "done" else rerun(facts)
        reason = f"not proven: {name} passes, but at the base {doubt}, which is no red; `cyclegate log {facts.cycle}`"
        return Requirement("", Status.UNKNOWN, reason, WRITER, action, waivable=True)
    flaky = "; flaky: an earlier attempt came out the other way" if green.failed_before or red.failed_before else ""
    weak = f"; {WEAK}" if red.problem == WEAK else ""
    return Requirement("", Status.PASS, f"{name} exits {red.exit_code} at the base and 0 with the change{weak}{flaky}")


def weakness(output: str) -> str:
    """An honest test of a new module fails in this way, and so does one that only imports it. A reader must tell."""
    return WEAK if UNLOADED.search(output) and not ASSERTED.search(output) else ""


def why_not_red(run: RunFacts, green: RunFacts) -> str:
    """Why a run that did not pass still does not show that the test fails."""
    if run.state != "done":
        return unfinished("it", run)
    if run.failed_step not in ("verify", "count"):
        return "the set-up failed" if run.failed_step == "setup" else "the service did not start"
    if run.exit_code in NO_ANSWER:
        return f"a command {NO_ANSWER[run.exit_code]} (exit {run.exit_code})"
    if run.tests and run.tests.get("failed") == 0:
        return "no test failed" if run.tests["ran"] else "no test ran"
    # It counts even a test that cannot be imported. Without a count it, a plugin or a conftest.py failed to load.
    if not run.tests and "pytest" in (green.tests or {}).get("source", "") and (run.exit_code or 0) < 128:
        return "pytest did not get as far as its tests"
    return ""
