"""The gate: from facts to requirements. Every page, command and mail prints this one result."""

from collections.abc import Iterator

from .evidence import EVIDENCE, evidence
from .facts import Answer, Facts
from .requirement import COORDINATOR, OPERATOR, WRITER, Requirement, Status, with_waivers
from .review import review
from .words import one_line, short, some

BEFORE_DISPATCH = ("contract", "plan")
WAIVABLE = ("contract", *EVIDENCE, "review")


def gate(facts: Facts) -> list[Requirement]:
    before = [with_waivers(requirement, facts) for requirement in _before_dispatch(facts)]
    may_run = all(requirement.through for requirement in before if requirement.key in BEFORE_DISPATCH)
    requirements = before + [with_waivers(requirement, facts) for requirement in evidence(facts, may_run)]
    if facts.needs_review:
        requirements.append(with_waivers(review(facts, requirements), facts))
    if facts.broken_history:
        action = "run `cyclegate audit`, and restore the data from a backup"
        requirements.append(Requirement("history", Status.FAIL, facts.broken_history, OPERATOR, action))
    return [*requirements, _accept(facts, requirements)]


def may_ask(facts: Facts, others: list[Requirement]) -> bool:
    """The person is asked last: when nothing is left that a machine or the writer could settle."""
    left = [r for r in others if r.key != "accept" and not r.through and not (r.blocks and r.key in facts.pleaded)]
    left = [r for r in left if (r.key, r.actor) != ("review", OPERATOR)]  # That is done on the same form.
    # When only the target moved, the question stays in the queue while the checks run again.
    return not left or (facts.acceptance_open and not any(r.blocks or r.key in BEFORE_DISPATCH for r in left))


def _before_dispatch(facts: Facts) -> Iterator[Requirement]:
    yield _contract(facts)
    if facts.plan_reasons:
        yield _plan(facts)
    if facts.parents:
        yield _dependencies(facts.parents)


def _contract(facts: Facts) -> Requirement:
    unpinned = [axis for axis in facts.unpinned if axis not in facts.escalated]
    if unpinned and all(axis in facts.asked for axis in unpinned):
        reason = f"not pinned: {some(unpinned, 7)}; δ asks about {unpinned[0]}: {facts.asked[unpinned[0]]}"
        action = f"answer with `cyclegate pin '{unpinned[0]}' VALUE --cycle {facts.cycle}`"
        return Requirement("contract", Status.FAIL, one_line(reason, 1000), COORDINATOR, action, waivable=True)
    if unpinned:
        reason = f"not pinned: {some(unpinned, 7)}"
        return Requirement("contract", Status.FAIL, reason, OPERATOR, "pin every contract row", waivable=True)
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


def _dependencies(parents: dict[str, str]) -> Requirement:
    if dead := [cycle for cycle, stage in parents.items() if stage in ("cancelled", "unaccepted")]:
        reason = f"builds on cycle {some(dead)}, which ended without being accepted"
        return Requirement("dependencies", Status.FAIL, reason, OPERATOR, "reopen that cycle, or cancel this one")
    if pending := [cycle for cycle, stage in parents.items() if stage not in ("accepted", "landed")]:
        return Requirement("dependencies", Status.WAITING, f"cycle {some(pending)} must be accepted first")
    return Requirement("dependencies", Status.PASS, f"cycle {some(list(parents))} accepted")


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
