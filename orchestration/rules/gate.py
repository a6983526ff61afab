"""The gate: from facts to requirements. Every page, command and mail prints this one result."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import StrEnum

from .boundary import ANYWHERE
from .change import Violation
from .facts import Answer, CheckFacts, Facts, RunFacts
from .words import count, duration, one_line, short, some


class Status(StrEnum):
    PASS = "pass"
    FAIL = "fail"
    RUNNING = "running"
    WAITING = "waiting"
    UNKNOWN = "unknown"
    STALE = "stale"
    WAIVED = "waived"


OPERATOR, COORDINATOR, WRITER, WORKER = "operator", "coordinator", "writer", "worker"
BEFORE_DISPATCH = ("contract", "plan")
EVIDENCE = ("change", "boundary", "protected", "verify")
WAIVABLE = ("contract", *EVIDENCE)
WORST_FIRST = (Status.FAIL, Status.UNKNOWN, Status.RUNNING, Status.WAITING, Status.WAIVED, Status.PASS)
ENDINGS = {"timed_out": "ran out of time", "cancelled": "was cancelled", "lost": "lost its worker"}


@dataclass(frozen=True)
class Requirement:
    key: str
    status: Status
    reason: str
    actor: str = ""
    action: str = ""
    paths: tuple[Violation, ...] = ()  # the files at fault that no waiver covers
    waivable: bool = False
    checks: tuple[int, ...] = ()  # the positions of the checks at fault that no waiver covers

    @property
    def through(self) -> bool:
        return self.status in (Status.PASS, Status.WAIVED)

    @property
    def blocks(self) -> bool:
        return self.status in (Status.FAIL, Status.UNKNOWN)

    @property
    def next(self) -> str:
        return f"{self.actor}: {self.action}" if self.actor else ""


def gate(facts: Facts) -> list[Requirement]:
    before = [_waived(requirement, facts) for requirement in _before_dispatch(facts)]
    may_run = all(requirement.through for requirement in before if requirement.key in BEFORE_DISPATCH)
    requirements = before + [_waived(requirement, facts) for requirement in _evidence(facts, may_run)]
    if facts.broken_history:
        action = "run `cyclegate audit`, and restore the data from a backup"
        requirements.append(Requirement("history", Status.FAIL, facts.broken_history, OPERATOR, action))
    return [*requirements, _accept(facts, requirements)]


def may_ask(facts: Facts, others: list[Requirement]) -> bool:
    """The person is asked last: when nothing is left that a machine or the writer could settle."""
    left = [r for r in others if r.key != "accept" and not r.through and not (r.blocks and r.key in facts.pleaded)]
    # When only the target moved, the question stays in the queue while the checks run again.
    return not left or (facts.acceptance_open and not any(r.blocks or r.key in BEFORE_DISPATCH for r in left))


def _before_dispatch(facts: Facts) -> Iterator[Requirement]:
    if facts.unpinned:
        reason = f"not pinned: {some(facts.unpinned, 7)}"
        yield Requirement("contract", Status.FAIL, reason, OPERATOR, "pin every contract row", waivable=True)
    else:
        source = " (project conventions)" if facts.from_conventions else ""
        yield Requirement("contract", Status.PASS, f"7 axes pinned{source}")
    if facts.plan_reasons:
        yield _plan(facts)
    if facts.parents:
        yield _dependencies(facts.parents)


def _plan(facts: Facts) -> Requirement:
    if facts.plan is None:
        reason = f"needs approval, because {' and '.join(facts.plan_reasons)}"
        return Requirement("plan", Status.WAITING, reason, OPERATOR, "approve the plan")
    if facts.plan.outcome == "approve":
        return Requirement("plan", Status.PASS, _said("approved", facts.plan))
    if facts.plan.outcome == "revise":
        action = f"change the brief with `cyclegate revise {facts.cycle}`"
        return Requirement("plan", Status.FAIL, _said("sent back", facts.plan), COORDINATOR, action)
    return Requirement("plan", Status.FAIL, _said("rejected", facts.plan), COORDINATOR, "stop; this plan is not wanted")


def _dependencies(parents: dict[str, str]) -> Requirement:
    if dead := [cycle for cycle, stage in parents.items() if stage in ("cancelled", "unaccepted")]:
        reason = f"builds on cycle {some(dead)}, which ended without being accepted"
        return Requirement("dependencies", Status.FAIL, reason, OPERATOR, "reopen that cycle, or cancel this one")
    if pending := [cycle for cycle, stage in parents.items() if stage not in ("accepted", "landed")]:
        return Requirement("dependencies", Status.WAITING, f"cycle {some(pending)} must be accepted first")
    return Requirement("dependencies", Status.PASS, f"cycle {some(list(parents))} accepted")


def _evidence(facts: Facts, may_run: bool) -> list[Requirement]:
    def headed_by(first: Requirement, status: Status, reason: str) -> list[Requirement]:
        return [first, *(Requirement(key, status, reason) for key in EVIDENCE[1:])]

    run, change = facts.inspection, facts.change
    if not facts.commit:
        action = f"do the work, then run `cyclegate submit {facts.cycle} --wait`"
        first = Requirement("change", Status.WAITING, "nothing submitted yet", WRITER, action)
        return headed_by(first, Status.WAITING, "needs a submission")
    if facts.unreadable:
        first = Requirement("change", Status.UNKNOWN, facts.unreadable, OPERATOR, "make the repository readable")
        return headed_by(first, Status.UNKNOWN, "needs the change")
    if facts.unsubmitted_parents:
        reason = f"is judged on top of cycle {some(facts.unsubmitted_parents)}, which has no clean submission yet"
        return headed_by(Requirement("change", Status.WAITING, reason), Status.WAITING, "needs the change")
    if facts.stale:
        # When only the target moved, a failure stands and is never retried unasked, unless the target had it too.
        excused = {check.position for check in facts.checks if check.run and check.run.fails_on_target}
        reason = f"the {facts.stale} changed since this was checked"
        return [
            r
            if facts.stale == "target" and r.blocks and not (r.checks and set(r.checks) <= excused)
            else Requirement(r.key, Status.STALE, reason)
            for r in _evidence(replace(facts, stale=""), may_run)
        ]
    if run is None or run.active:
        first = Requirement("change", Status.RUNNING, "merging with the target", WORKER, "finish the checks")
        return headed_by(first, Status.WAITING, "needs the change")
    if change is None:
        first = Requirement("change", Status.UNKNOWN, _unfinished("the merge", run), WRITER, _rerun(facts))
        return headed_by(first, Status.UNKNOWN, "needs the change")
    if change.conflicts:
        reason = f"conflicts with the target in {some(change.conflicts)}"
        action = "merge or rebase onto the target, resolve the conflict"
        return headed_by(
            Requirement("change", Status.FAIL, reason, WRITER, action), Status.WAITING, "needs a clean merge"
        )

    behind = f", {count(change.behind, 'commit')} behind the target" if change.behind else ""
    first = Requirement("change", Status.PASS, f"{count(change.file_count, 'file')}, merges cleanly{behind}")
    if not change.file_count:
        reason = f"{short(facts.commit)} changes nothing against the target"
        first = Requirement("change", Status.FAIL, reason, WRITER, "commit the work", waivable=True)
    within = "no boundary was set" if facts.boundary == ANYWHERE else f"all inside {some(facts.boundary)}"
    return [
        first,
        _paths("boundary", change.outside, facts, within, "a wider boundary"),
        _paths("protected", change.protected, facts, "no protected file touched", "a waiver"),
        _verify(facts, may_run),
    ]


def _paths(key: str, found: list[Violation], facts: Facts, fine: str, exception: str) -> Requirement:
    if not found:
        return Requirement(key, Status.PASS, fine)
    waived = {item: waiver for waiver in facts.waivers if waiver.requirement == key for item in waiver.paths.items()}
    left = [violation for violation in found if (violation.path, violation.version) not in waived]
    if not left:
        waiver = waived[found[0].path, found[0].version]
        reason = f"{some([v.path for v in found])}: waived by {waiver.by}: {one_line(waiver.reason)}"
        return Requirement(key, Status.WAIVED, reason)
    names = [violation.path for violation in left]
    if len({violation.reason for violation in left}) == 1 and len(left) > 1:
        reason = f"each of {some(names, 10)} {left[0].reason}"
    else:
        reason = some([f"{violation.path} {violation.reason}" for violation in left], 10)
    action = f"undo the change to {some(names)} or ask for {exception} (`cyclegate exception`)"
    return Requirement(key, Status.FAIL, reason, WRITER, action, tuple(left), waivable=True)


def _verify(facts: Facts, may_run: bool) -> Requirement:
    if not facts.checks:
        reason = "no check covers the changed files" if facts.has_commands else "there is no verification command"
        action = "give the brief a command, or waive this"
        return Requirement("verify", Status.UNKNOWN, reason, OPERATOR, action, waivable=True)
    if not may_run:
        return Requirement("verify", Status.WAITING, "runs once the brief is pinned and approved")
    results = [_waived(replace(_check(check, facts), checks=(check.position,)), facts) for check in facts.checks]
    worst = min(results, key=lambda result: WORST_FIRST.index(result.status))
    alike = [result.reason for result in results if result.status == worst.status]
    total = f"{len(alike)} of {len(results)} checks: " if len(results) > 1 else ""
    at_fault = tuple(result.checks[0] for result in results if result.waivable)
    return replace(worst, reason=total + some(alike, 2), checks=at_fault)


def _check(check: CheckFacts, facts: Facts) -> Requirement:
    name = f"`{one_line(check.command, 80)}`" + (f" in {check.directory}" if check.directory else "")
    run = check.run
    if run is None or run.active:
        state = "is running" if run and run.state == "running" else "is queued"
        return Requirement("verify", Status.RUNNING, f"{name} {state}", WORKER, "finish the checks")
    if run.state != "done":
        return Requirement("verify", Status.UNKNOWN, _unfinished(name, run), WRITER, _rerun(facts), waivable=True)
    ending = f"exited {run.exit_code} in {duration(run.seconds)}"
    if run.passed:
        flaky = f"; flaky: passed on attempt {run.attempt} after failing" if run.failed_before else ""
        return Requirement("verify", Status.PASS, f"{name} {ending}, tests not counted{flaky}")
    if run.failed_step in ("start", "setup"):
        name = f"the {'set-up' if run.failed_step == 'setup' else 'service start'} for {name}"
    claim = f" (you reported {facts.claimed_exit})" if facts.claimed_exit not in (None, run.exit_code) else ""
    reason = f"{name} {ending}{claim}{_on_target(run.on_target)}; log: `cyclegate log {facts.cycle}`"
    action = "fix what fails"
    if run.fails_on_target:
        action += ", or wait for the target to be mended, or ask for a waiver (`cyclegate exception`)"
    return Requirement("verify", Status.FAIL, reason, WRITER, action, waivable=True)


def _on_target(run: RunFacts | None) -> str:
    if run is None or run.state != "done":
        return ""
    return "; it passes on the target" if run.passed else "; it also fails on the target"


def _unfinished(name: str, run: RunFacts) -> str:
    ending = ENDINGS.get(run.state, "could not be done")
    return f"{name} {ending}" + (f": {run.problem}" if run.problem else "")


def _rerun(facts: Facts) -> str:
    return f"remove the cause, then run `cyclegate rerun {facts.cycle}`"


def _waived(requirement: Requirement, facts: Facts) -> Requirement:
    if requirement.waivable and not requirement.paths:
        for waiver in facts.waivers:
            covers = set(requirement.checks) <= set(waiver.checks)
            if waiver.requirement == requirement.key and not waiver.paths and covers:
                reason = f"waived by {waiver.by}: {one_line(waiver.reason)} ({requirement.reason})"
                return Requirement(requirement.key, Status.WAIVED, reason)
    return requirement


def _accept(facts: Facts, others: list[Requirement]) -> Requirement:
    answer = facts.acceptance
    if facts.moved_to:
        reason = f"the branch is now at {short(facts.moved_to)}, and {short(facts.commit)} is what was submitted"
        return Requirement("accept", Status.STALE, reason, WRITER, "submit the new commit")
    if answer and answer.current:
        if answer.outcome == "approve":
            if any(r.key in facts.pleaded and not r.through for r in others) and may_ask(facts, others):
                reason = f"accepted by {answer.by}, but the writer has since asked for an exception"
                return Requirement("accept", Status.WAITING, reason, OPERATOR, "grant it or send the work back")
            return Requirement("accept", Status.PASS, _said("accepted", answer))
        if answer.outcome == "revise":
            return Requirement("accept", Status.FAIL, _said("sent back", answer), WRITER, "do what the note asks")
        return Requirement("accept", Status.FAIL, _said("rejected", answer), COORDINATOR, "stop; this is not wanted")
    lapsed = answer is not None and answer.outcome == "approve"
    earlier = "the earlier acceptance was for another change or brief; " if lapsed else ""
    status = Status.STALE if lapsed else Status.WAITING
    if may_ask(facts, others):
        return Requirement("accept", status, f"{earlier}in the operator's queue", OPERATOR, "accept it or send it back")
    return Requirement("accept", status, f"{earlier}the operator, once the above pass")


def _said(verb: str, answer: Answer) -> str:
    return f"{verb} by {answer.by}" + (f": {one_line(answer.note, 500)}" if answer.note else "")
