"""The test alignment gate: a test does what its card approves, and whatever is unmapped stops before it runs."""

from collections.abc import Iterator
from typing import Annotated

from .base import Document, Reason, Shape, Texts, Word
from .package import Package
from .result import Judged, plan_index, said

STOP = "run nothing, and return blocked or needs-review; only the controller revises the card"


class Plan(Shape):
    """What a target means to do. Each step has `planIndex`, and `serves`: how it serves the goal."""

    steps: list[Document]
    requirement_goal: str = ""
    skills: Texts = []
    mode: Annotated[str, Word] = ""
    setup_policy: Annotated[str, Word] = ""
    restart: bool = False  # It would rebuild or restart the environment.


def misaligned(plan: Plan, package: Package) -> list[Reason]:
    return [Reason(code, message, STOP) for code, message in _faults(plan, package)]


def next_step(aligned: bool) -> str:
    return "run these steps, and no others" if aligned else STOP


def held_to_plan(judged: Judged, aligned: bool | None) -> Judged:
    """For a completed test. A target that knows only Wakeflow's own skills declares no plan, so that is only noted."""
    if aligned is None:
        fix = "next time, run `cyclegate demand align` first"
        note = Reason("test-plan-undeclared", "no plan was held against the card before the test ran", fix)
        return judged._replace(for_review=[*judged.for_review, note])
    fix = "return blocked or needs-review, or declare a plan that keeps to the card and run that"
    refusal = Reason("test-plan-misaligned", "the last plan of this round departs from the card", fix)
    return judged if aligned else judged._replace(refusals=[*judged.refusals, refusal])


def _faults(plan: Plan, package: Package) -> Iterator[tuple[str, str]]:
    if (card := package.test_execution) is None:
        yield "test-card-missing", f"{package.task_package_id} has no testExecution"
        return
    if not plan.steps:
        yield "test-step-missing", "the plan has no step"
    if plan.requirement_goal not in ("", card.requirement_goal):
        yield "test-goal-changed", "requirementGoal is not the card's"
    for place, step in enumerate(plan.steps):
        if (index := plan_index(step)) is None or index >= len(card.approved_plan):
            yield "test-step-unmapped", f"steps.{place} maps to no item of approvedPlan"
        elif not said(step, "serves"):
            yield "test-step-purpose-missing", f"steps.{place} does not say how it serves the goal"
    allowed = set(package.skills())
    for skill in (skill for skill in plan.skills if skill not in allowed):
        yield "test-skill-not-allowed", f"{skill} is not among allowedSkills"
    if plan.mode not in ("", card.mode):
        yield "test-mode-changed", f"the card's mode is {card.mode}"
    if plan.setup_policy not in ("", card.setup_policy):
        yield "test-setup-policy-changed", f"the card's setupPolicy is {card.setup_policy}"
    if plan.restart and not (card.mode == "restart" and package.approved_restart):
        yield "test-restart-not-approved", "a rebuild or restart needs mode restart and a restartReason"
