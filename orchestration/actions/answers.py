"""What a person says to a request, and what a kind's effects are given."""

from dataclasses import dataclass
from typing import Literal

from pydantic import Field

from orchestration.models import Cycle, Request
from orchestration.rules.roles import Actor
from orchestration.rules.strict import Strict


class Answer(Strict):
    request: int = Field(ge=0, lt=2**63)
    subject: str = Field(description="As the request gave it. The row is refused if the work has changed since.")
    outcome: Literal["approve", "reject", "revise"]
    option: str | None = None
    note: str | None = Field(None, description="For a rejection: why.")
    instead: str | None = Field(None, description="For a rejection: what to do instead.")
    detail: dict[str, str] = Field({}, description="What this kind of request asks for besides.")
    grants: list[int] = Field([], description="To accept: each of the request's `exceptions`.")
    confirms: list[str] = Field([], description="To accept without a review: the axes that need judgement.")
    settles: dict[int, str] = Field({}, description="To accept: a reference for each open checklist item, by number.")
    land: bool = Field(False, description="Land it once it is accepted.")


@dataclass
class Deciding:
    actor: Actor
    request: Request
    cycle: Cycle | None  # as it is under the lock
    answer: Answer
    event: int = 0  # the decision's place in the history, once it is written

    @property
    def approves(self) -> bool:
        return self.answer.outcome == "approve"
