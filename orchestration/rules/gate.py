"""The gate: from facts to requirements. Every page, command and mail prints this one result."""

from collections.abc import Iterator

from .designs import Part
from .evidence import EVIDENCE, evidence
from .facts import Answer, Facts
from .packages import results
from .requirement import COORDINATOR, OPERATOR, VISUAL_JUDGE, WORKER, WRITER, Requirement, Status, with_waivers
from .review import review
from .words import one_line, short, some

BEFORE_DISPATCH = ("contract", "plan", "designs")
WAIVABLE = ("contract", *EVIDENCE, "screens", "checklist", "anchors", "results", "report", "dispatch", "review")


def gate(facts: Facts) -> list[Requirement]:
    before = [with_waivers(requirement, facts) for requirement in _before_dispatch(facts)]
    may_run = all(requirement.through for requirement in before if requirement.key in BEFORE_DISPATCH)
    requirements = before + [with_waivers(requirement, facts) for requirement in evidence(facts, may_run)]
    if facts.needs_report or facts.report_faults is not None:
        requirements.append(with_waivers(_report(facts), facts))
    if facts.tasks:
        requirements.append(with_waivers(results(facts), facts))
    if facts.voided:
        action = "write a new dispatch; the next submission replaces this one"
        void = Requirement("dispatch", Status.FAIL, one_line(facts.voided, 500), COORDINATOR, action, waivable=True)
        requirements.append(with_waivers(void, facts))
    if facts.parts:
        requirements.append(_integration(facts))
    if facts.needs_review or facts.has_findings:
        requirements.append(with_waivers(review(facts, requirements), facts))
    if facts.broken_history:
        action = "run `cyclegate audit`, and restore the data from a backup"
        requirements.append(Requirement("history", Status.FAIL, facts.broken_history, OPERATOR, action))
    return [*requirements, _accept(facts, requirements)]


def may_ask(facts: Facts, others: list[Requirement]) -> bool:
    """The person is asked last: when nothing is left that a machine or the writer could settle."""
    left = [r for r in others if r.key != "accept" and not r.through and not (r.blocks and r.key in facts.pleaded)]
    left = [r for r in left if not r.awaits]  # Those are settled on the same form.
    # When only the target moved, the question stays in the queue while the checks run again.
    return not left or (
        facts.acceptance_open
        and not any(r.actor == VISUAL_JUDGE for r in left)
        and not any(r.blocks or r.key in BEFORE_DISPATCH or (r.key == "integration" and r.actor) for r in left)
    )


def _before_dispatch(facts: Facts) -> Iterator[Requirement]:
    yield _contract(facts)
    if facts.plan_reasons:
        yield _plan(facts)
    if facts.designs:
        yield _designs(facts.designs)
    if facts.parents:
        yield _dependencies(facts.parents)


def _contract(facts: Facts) -> Requirement:
    unpinned = [axis for axis in facts.unpinned if axis not in facts.escalated]
    if unpinned:
        reason, actor, action = f"not pinned: {some(unpinned, 7)}", OPERATOR, "pin every contract row"
        if asked := next((axis for axis in unpinned if axis in facts.asked), None):
            reason += f"; δ asks about {asked}: {one_line(facts.asked[asked], 1000)}"
            actor, action = COORDINATOR, f"answer with `cyclegate pin '{asked}' VALUE --cycle {facts.cycle}`"
        return Requirement("contract", Status.FAIL, reason, actor, action, waivable=not facts.escalated)
    if facts.escalated:
        reason = f"{some(facts.escalated, 7)}: in the operator's queue"
        return Requirement("contract", Status.WAITING, reason, OPERATOR, "answer the question about the contract")
    source = " (project conventions)" if facts.from_conventions else ""
    return Requirement("contract", Status.PASS, f"7 axes pinned{source}")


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


def _designs(designs: dict[str, list[Part]]) -> Requirement:
    if not (left := [(surface, part) for surface, own in designs.items() for part in own]):
        return Requirement("designs", Status.PASS, f"{some(list(designs))} accepted")
    reason = some([f"{surface}: {part.obstacle(12)}" for surface, part in left])
    if idle := next((surface for surface, part in left if not part.pending), None):
        action = f"offer candidates with `cyclegate design propose {idle}`"
        return Requirement("designs", Status.FAIL, reason, COORDINATOR, action)
    return Requirement("designs", Status.WAITING, reason, OPERATOR, "choose a design")


def _dependencies(parents: dict[str, str]) -> Requirement:
    if dead := [cycle for cycle, stage in parents.items() if stage in ("cancelled", "unaccepted")]:
        reason = f"builds on cycle {some(dead)}, which ended without being accepted"
        return Requirement("dependencies", Status.FAIL, reason, OPERATOR, "reopen that cycle, or cancel this one")
    if pending := [cycle for cycle, stage in parents.items() if stage not in ("accepted", "landed")]:
        return Requirement("dependencies", Status.WAITING, f"cycle {some(pending)} must be accepted first")
    return Requirement("dependencies", Status.PASS, f"cycle {some(list(parents))} accepted")


def _report(facts: Facts) -> Requirement:
    if not facts.commit:
        return Requirement("report", Status.WAITING, "needs a submission")
    if facts.report_faults == []:
        return Requirement("report", Status.PASS, "has its five sections, with evidence (still the writer's word)")
    reason = some(facts.report_faults) if facts.report_faults else "the full path needs a five-section report"
    action = "give a report that passes `cyclegate check report` (--report FILE)"
    return Requirement("report", Status.FAIL, reason, WRITER, action, waivable=True)


def _integration(facts: Facts) -> Requirement:
    """Green parts prove nothing of the whole, so the rest of this gate judges only their merge."""
    if stuck := [f"{part.cycle} {part.stuck}" for part in facts.parts if part.stuck]:
        action = "reopen it, or take it out of the brief"
        return Requirement("integration", Status.FAIL, f"workstream {some(stuck)}", OPERATOR, action)
    unfinished = [part.cycle for part in facts.parts if part.alone != "ready"]
    if all(part.merged and part.alone != "faulted" for part in facts.parts):
        if unfinished:
            return Requirement("integration", Status.STALE, f"workstream {some(unfinished, 5)} is being judged again")
        return Requirement("integration", Status.PASS, f"{len(facts.parts)} workstreams passed alone, and are merged")
    if unfinished:
        reason = f"workstream {some(unfinished, 5)} has not passed its own gate"
        return Requirement("integration", Status.WAITING, reason, WRITER, f"finish {some(unfinished, 5)}")
    if facts.merge_problem:
        action = "undo one side of the conflict in its workstream"
        return Requirement("integration", Status.FAIL, facts.merge_problem, WRITER, action)
    return Requirement("integration", Status.RUNNING, "merging the workstreams", WORKER, "finish the checks")


def _with_the_whole(facts: Facts) -> Requirement:
    """A workstream is never accepted by itself."""
    if facts.whole_verdict == "rejected":
        return Requirement("accept", Status.FAIL, f"cycle {facts.whole} was rejected", COORDINATOR, "stop")
    if facts.whole_fails:
        reason = f"merged with the others, cycle {facts.whole} fails: {facts.whole_fails}"
        action = f"mend whatever of that is this workstream's (`cyclegate status {facts.whole}`)"
        return Requirement("accept", Status.FAIL, reason, WRITER, action)
    return Requirement("accept", Status.WAITING, f"with the rest of cycle {facts.whole}")


def _accept(facts: Facts, others: list[Requirement]) -> Requirement:
    answer = facts.acceptance
    if facts.moved_to:
        reason = f"the branch is now at {short(facts.moved_to)}, and {short(facts.commit)} is what was submitted"
        return Requirement("accept", Status.STALE, reason, WRITER, "submit the new commit")
    # An exception or a judgement is wanted, whatever was said of this change before.
    wanting = any(r.awaits or (r.key in facts.pleaded and not r.through) for r in others) and may_ask(facts, others)
    if facts.whole and not (answer and answer.current and answer.outcome != "approve") and not wanting:
        return _with_the_whole(facts)
    if answer and answer.current:
        if answer.outcome == "approve":
            if wanting:
                reason = f"accepted by {answer.by}, but something has come up since"
                return Requirement("accept", Status.WAITING, reason, OPERATOR, "settle that, or send the work back")
            return Requirement("accept", Status.PASS, _said("accepted", answer))
        if answer.outcome == "revise":
            return Requirement("accept", Status.FAIL, _said("sent back", answer), WRITER, "do what the note asks")
        return Requirement("accept", Status.FAIL, _said("rejected", answer), COORDINATOR, "stop; this is not wanted")
    lapsed = answer is not None and answer.outcome == "approve"
    earlier = "the earlier acceptance was for another change or brief, or came before a finding; " if lapsed else ""
    status = Status.STALE if lapsed else Status.WAITING
    if may_ask(facts, others):
        return Requirement("accept", status, f"{earlier}in the operator's queue", OPERATOR, "accept it or send it back")
    return Requirement("accept", status, f"{earlier}the operator, once the above pass")


def _said(verb: str, answer: Answer) -> str:
    return f"{verb} by {answer.by}" + (f": {one_line(answer.note, 500)}" if answer.note else "")
