"""What a person says to a request, and what a kind's effects are given."""

from dataclasses import dataclass
from typing import Literal

from pydantic import Field

from orchestration.models import Cycle, Request
from orchestration.rules.roles import Actor
from orchestration.rules.strict import Strict


class Answer(Strict):
    request: int = Field(ge=0, lt=2**63)
    subject: str
    outcome: Literal["approve", "reject", "revise"]
    option: str | None = None
    note: str | None = Field(None, description="For a rejection: why.")
    instead: str | None = Field(None, description="For a rejection: what to do instead.")
    detail: dict[str, str] = Field({}, description="What this kind of request asks for besides.")
    grants: list[int] = []  # the exceptions that are granted with an acceptance
    confirms: list[str] = []  # the axes that an operator who also reviews has checked against the diff
    settles: dict[int, str] = {}  # checklist items that hold, each with a reference
    land: bool = False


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
