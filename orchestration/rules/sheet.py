"""The `screens` requirement: how each picture stands, and what that makes of the whole sheet."""

from collections import Counter
from dataclasses import replace

from .chain import digest
from .commands import rerun, unfinished, worst_of
from .facts import Facts, ScreenFacts, ShotFacts
from .requirement import OPERATOR, VISUAL_JUDGE, WORKER, WRITER, Requirement, Status, with_waivers
from .words import count, one_line, some

KEY = "screens"
FAULTS = ("missing", "blank", "reused")  # No verdict can pass these. Only a waiver lets them through.
PENDING = ("changed", "new", "removed")
STATES = ("failed", *FAULTS, *PENDING, "passed", "unchanged")  # in the order of the contact sheet


def state_of(shot: ShotFacts) -> str:
    same = bool(shot.pixels) and shot.pixels == shot.base
    if shot.problem:
        return "missing"
    if shot.verdict and shot.verdict.outcome == "fail":
        return "failed"
    # A document may always have had an empty page. An app that is blank on both sides is only broken.
    if shot.blank and not (same and shot.in_document):
        return "blank"
    if shot.repeats:
        return "reused"
    if shot.verdict:
        return "passed"
    return "unchanged" if same else "removed" if not shot.pixels else "changed" if shot.base else "new"


def screens(sheet: ScreenFacts, facts: Facts, may_run: bool) -> Requirement:
    untaken = _untaken(sheet, facts, may_run) if sheet.taken else None
    if untaken and not with_waivers(untaken, facts).through:  # Once that is waived, uploads are still judged.
        return untaken
    states = [state_of(shot) for shot in sheet.shots]
    if not untaken and (not states or (set(states) == {"unchanged"} and not sheet.confirmed)):
        why = f"{some(sheet.ui_paths)} changed, and " if sheet.ui_paths else ""
        action = f"add a screenshot with `cyclegate upload FILE --cycle {facts.cycle}`"
        return _at_fault(f"{why}no screenshot shows this commit", action, "none")
    faults = [
        _fault(shot, state, facts)
        for shot, state in zip(sheet.shots, states, strict=True)
        if state in ("failed", *FAULTS)
    ]
    worst = worst_of(faults, facts, "screens at fault") if faults else None
    if worst and worst.blocks:
        return worst
    pending = [shot.name for shot, state in zip(sheet.shots, states, strict=True) if state in PENDING]
    if pending and not facts.whole:
        reason = f"{len(pending):,} of {count(len(states), 'screen')} to judge: {one_line(some(pending))}"
        # With an exception asked for, the operator is needed anyway.
        if sheet.has_judge and not facts.pleaded:
            action = f"judge them, starting with `cyclegate screens {facts.cycle}`"
            return Requirement(KEY, Status.WAITING, reason, VISUAL_JUDGE, action)
        return Requirement(KEY, Status.WAITING, reason, OPERATOR, "judge the screens", awaits=True)
    return worst or untaken or Requirement(KEY, Status.PASS, _summary(sheet.shots, states, facts.whole))


def _untaken(sheet: ScreenFacts, facts: Facts, may_run: bool) -> Requirement | None:
    run = sheet.run
    if not may_run:
        return Requirement(KEY, Status.WAITING, "are taken once the brief is pinned and approved")
    if run is None or run.active:
        return Requirement(KEY, Status.RUNNING, "are being taken", WORKER, "finish the checks")
    if run.state != "done":
        actor = OPERATOR if run.state == "error" else WRITER  # What the server lacks, no writer can supply.
        fault = _at_fault(unfinished("taking the screens", run), rerun(facts), "run")
        return replace(fault, status=Status.UNKNOWN, actor=actor)
    if run.failed_step:
        return _at_fault(f"{run.problem}; log: `cyclegate log {facts.cycle}`", "make the app start", "run")
    return None


def _fault(shot: ShotFacts, state: str, facts: Facts) -> Requirement:
    name = one_line(shot.name, 80)
    reasons = {
        "missing": f"{name} has no picture: {one_line(shot.problem)}",
        "blank": f"{name} is blank",
        "reused": f"{name} has the same pixels as {one_line(shot.repeats)}",
        "failed": f"{name} was failed by {shot.verdict.by}: {one_line(shot.verdict.note, 300)}" if shot.verdict else "",
    }
    action = f"mend the screens (`cyclegate screens {facts.cycle}`)"
    # A waiver for an upload is for those pixels. A capture is of the change, which the waiver already names.
    return _at_fault(reasons[state], action, shot.name, state, shot.pixels if shot.uploaded else "")


def _at_fault(reason: str, action: str, *what: str) -> Requirement:
    """The number names this fault, so that a waiver for one never covers another."""
    return Requirement(KEY, Status.FAIL, reason, WRITER, action, waivable=True, checks=(int(digest(what)[:12], 16),))


def _summary(shots: list[ShotFacts], states: list[str], whole: str) -> str:
    found = Counter(states)
    judges = list(dict.fromkeys(shot.verdict.by for shot in shots if shot.verdict))
    parts = {
        f"passed by {some(judges)}": found["passed"],
        "unchanged": found["unchanged"],
        f"to be judged with cycle {whole}": sum(found[state] for state in PENDING),
    }
    said = ", ".join(f"{number:,} {text}" for text, number in parts.items() if number)
    uploaded = sum(shot.uploaded for shot in shots)
    return f"{count(len(shots), 'screen')}: {said}" + (f"; {uploaded:,} uploaded, not captured" if uploaded else "")
