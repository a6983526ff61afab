"""The requirements that a machine settles, from what the workers saw."""

from dataclasses import replace

from .anchor_proof import anchors
from .boundary import ANYWHERE
from .change import Violation
from .commands import NOT_YET, WORST_FIRST, judge_command, judge_commands, rerun, unfinished, worst_of
from .contract import SCOPING
from .facts import Change, Facts, ItemFacts
from .requirement import OPERATOR, WORKER, WRITER, Requirement, Status
from .sheet import screens
from .words import count, one_line, short, some

EVIDENCE = ("change", "boundary", "protected", "drift", "verify")


def evidence(facts: Facts, may_run: bool) -> list[Requirement]:
    keys: tuple[str, ...] = (*EVIDENCE[1:], "checklist") if facts.items else EVIDENCE[1:]
    keys += ("anchors",) * facts.has_probes

    def headed_by(first: Requirement, status: Status, reason: str) -> list[Requirement]:
        return [first, *(Requirement(key, status, reason) for key in keys)]

    run, change = facts.inspection, facts.change
    if not facts.commit:
        action = f"do the work, then run `cyclegate submit {facts.cycle} --wait`"
        first = Requirement("change", Status.WAITING, "nothing submitted yet", WRITER, action)
        if facts.parts:
            first = Requirement("change", Status.WAITING, "is made by merging the workstreams")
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
            if facts.stale == "target"
            and r.blocks
            and not (r.key != "checklist" and r.checks and set(r.checks) <= excused)
            else Requirement(r.key, Status.STALE, reason)
            for r in evidence(replace(facts, stale=""), may_run)
        ]
    if run is None or run.active:
        first = Requirement("change", Status.RUNNING, "merging with the target", WORKER, "finish the checks")
        return headed_by(first, Status.WAITING, "needs the change")
    if change is None:
        first = Requirement("change", Status.UNKNOWN, unfinished("the merge", run), WRITER, rerun(facts))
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
        judge_paths("boundary", change.outside, facts, within, "a wider boundary"),
        judge_paths("protected", change.protected, facts, "no protected file touched", "a waiver"),
        _drift(change, facts, may_run),
        _verify(facts, may_run),
        *([screens(facts.screens, facts, may_run)] if facts.screens else []),
        *([_checklist(facts, may_run)] if facts.items else []),
        *([anchors(facts, may_run)] if facts.has_probes else []),
    ]


def judge_paths(key: str, found: list[Violation], facts: Facts, fine: str, exception: str) -> Requirement:
    if not found:
        return Requirement(key, Status.PASS, fine)
    waived = {item: waiver for waiver in facts.waivers if waiver.requirement == key for item in waiver.paths.items()}
    left = [violation for violation in found if (violation.path, violation.version) not in waived]
    if not left:
        waiver = waived[found[0].path, found[0].version]
        reason = f"{some([v.path for v in found])}: waived by {waiver.by}: {one_line(waiver.reason)}"
        return Requirement(key, Status.WAIVED, reason)
    names = list(dict.fromkeys(violation.path for violation in left))
    if len({violation.reason for violation in left}) == 1 and len(left) > 1:
        reason = f"each of {some(names, 10)} {left[0].reason}"
    else:
        reason = some([f"{violation.path} {violation.reason}" for violation in left], 10)
    action = f"undo the change to {some(names)} or ask for {exception} (`cyclegate exception`)"
    return Requirement(key, Status.FAIL, reason, WRITER, action, tuple(left), waivable=True)


def drifting(change: Change, axis: str = "") -> list[Violation]:
    """Scoping that is held to the boundary is left to that requirement, so that one fault needs one waiver."""
    return [
        Violation(found.path, f"{f'(line {found.line}) ' if found.line else ''}{found.message}", found.version)
        for verdict in change.axes
        if axis in ("", verdict.axis) and not (verdict.axis == SCOPING and change.scoped_by_boundary)
        for found in verdict.findings
        if found.level == "error"
    ]


def _drift(change: Change, facts: Facts, may_run: bool) -> Requirement:
    commands = [check for check in facts.checks if check.axis]
    decided = {check.axis for check in commands}
    unsure = sum(verdict.outcome == "judgement" and verdict.axis not in decided for verdict in change.axes)
    fine = f"none found; {unsure} of the 7 axes can only be judged by reading" if unsure else "all 7 axes conform"
    exception = "a new pin (`cyclegate escalate`) or a waiver"
    results = [judge_paths("drift", drifting(change), facts, fine, exception)]
    if commands:
        results.append(judge_commands("drift", commands, facts, may_run))
    if len(results) > 1 and all(result.blocks for result in results):
        files, command = results
        return replace(files, reason=f"{files.reason}; {command.reason}", checks=command.checks)
    return min(results, key=lambda result: WORST_FIRST.index(result.status))


def _verify(facts: Facts, may_run: bool) -> Requirement:
    if checks := [check for check in facts.checks if not (check.axis or check.item or check.anchor)]:
        return judge_commands("verify", checks, facts, may_run)
    reason = "no check covers the changed files" if facts.has_commands else "there is no verification command"
    action = "give the brief a command, or waive this"
    return Requirement("verify", Status.UNKNOWN, reason, OPERATOR, action, waivable=True)


def _checklist(facts: Facts, may_run: bool) -> Requirement:
    if not may_run:
        return Requirement("checklist", Status.WAITING, NOT_YET)
    return worst_of([judge_item(item, facts) for item in facts.items], facts, "items")


def judge_item(item: ItemFacts, facts: Facts) -> Requirement:
    name = f"item {item.number} ({item.severity})"
    if check := next((check for check in facts.checks if check.item == item.number), None):
        result = judge_command(check, facts)
    elif against := [verdict for verdict in item.verdicts if verdict.outcome == "fail"]:
        reason = f"failed by {against[-1].by}: {one_line(against[-1].note)}"
        result = Requirement("", Status.FAIL, reason, WRITER, f"meet item {item.number}", waivable=True)
        result = replace(result, actor=OPERATOR, awaits=True) if facts.second_failure else result
    elif item.verdicts:
        result = Requirement("", Status.PASS, f"settled by {item.verdicts[-1].by}: {one_line(item.verdicts[-1].note)}")
    else:
        reason = f"nobody has checked “{one_line(item.text, 80)}”"
        result = Requirement("", Status.UNKNOWN, reason, OPERATOR, "settle the checklist", waivable=True, awaits=True)
    return replace(result, key="checklist", reason=f"{name}: {result.reason}", checks=(item.number,))
