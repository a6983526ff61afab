"""How an agent's run can end, what it may spend, and whose turn a runner may take."""

import re
from dataclasses import dataclass
from typing import Annotated, Literal, NamedTuple

from pydantic import Field

from .failures import PROTOCOL, TRANSPORT
from .strict import Strict
from .verdict import Verdict
from .words import count

Job = Literal["writer", "reviewer", "visual_judge", "inbox"]
Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9][\w.-]{0,39}$")]
Tokens = Annotated[int, Field(ge=0, le=10**12)]
Dollars = Annotated[float, Field(ge=0, le=10**9, allow_inf_nan=False)]
FAMILIES = {
    **dict.fromkeys(("claude", "opus", "sonnet", "haiku"), "claude"),
    **dict.fromkeys(("gpt", "codex", "o"), "gpt"),
}
LINE_KINDS = ("prompt", "said", "thought", "tool", "output", "notice", "error", "malformed")
LONGEST_LINE = 4_000  # characters of one line of activity
MOST_LINES = 250  # in one report


class Ending(NamedTuple):
    words: str
    tone: str
    failure: str = ""  # its class in the ledger
    counts: bool = True  # against the runs that a role has between two decisions of a person


ENDINGS = {
    "delivered": Ending("delivered", ""),
    "asked": Ending("asked a question", "", counts=False),
    "silent": Ending("fell silent", "fail", TRANSPORT),
    "overrun": Ending("ran past a limit", "fail", TRANSPORT),
    "crashed": Ending("crashed", "fail", TRANSPORT),
    "provider": Ending("provider error", "fail", TRANSPORT),
    "lost": Ending("runner lost", "fail", TRANSPORT),
    "malformed": Ending("unusable answer", "fail", PROTOCOL),
    "unstarted": Ending("could not start", "fail"),
    "stopped": Ending("stopped", "warn", counts=False),
    "paused": Ending("paused", "warn", counts=False),
    "interrupted": Ending("interrupted", "warn"),
    "overtaken": Ending("overtaken", "warn"),
    "budget": Ending("over budget", "warn", counts=False),
}


class Offer(Strict):
    """All that the server learns of an agent. Its command stays on the runner's machine."""

    name: Name
    model: str = Field("", max_length=200)
    seconds: int = Field(7_200, ge=1, le=7 * 86_400, description="The longest that one run may take.")


class Usage(Strict):
    """Running totals of one run. What the client did not report is null, and never zero."""

    model: str = Field("", max_length=200)
    substituted: bool = Field(False, description="Another model answered than the client asked for.")
    input_tokens: Tokens | None = Field(None, description="Without those read from a cache.")
    cached_tokens: Tokens | None = None
    output_tokens: Tokens | None = None
    cost: Dollars | None = Field(None, description="In US dollars.")


class Budget(Strict):
    """For each cycle, with its workstreams, and for each message of an inbox."""

    dollars: Annotated[Dollars, Field(gt=0)] | None = None
    tokens: Annotated[Tokens, Field(gt=0)] | None = None


@dataclass(frozen=True)
class Spend:
    runs: int = 0
    unpriced: int = 0  # runs
    cost: float = 0
    tokens: int = 0

    def __str__(self) -> str:
        return f"{self.price}, {count(self.tokens, 'token') if self.tokens else 'no tokens reported'}"

    @property
    def price(self) -> str:
        if self.unpriced == self.runs:
            return "unpriced"
        return dollars(self.cost) + (f" and {count(self.unpriced, 'unpriced run')}" if self.unpriced else "")

    def exceeds(self, budget: Budget) -> str:
        if budget.dollars and self.cost >= budget.dollars:
            return f"{dollars(self.cost)}, and the budget is {dollars(budget.dollars)}"
        if budget.tokens and self.tokens >= budget.tokens:
            return f"{count(self.tokens, 'token')}, and the budget is {budget.tokens:,}"
        return ""


def dollars(amount: float) -> str:
    return f"${amount:,.2f}" if amount >= 0.01 or not amount else f"${amount:.4f}"


def family_of(name: str) -> str:
    """Whose model it is, as far as a model's or an agent's name tells."""
    words = re.findall("[a-z]+", name.lower().rpartition("/")[2])
    return next((FAMILIES[word] for word in words if word in FAMILIES), "".join(words[:1]))


def waits_on_others(verdict: Verdict) -> bool:
    return any(r.key == "dependencies" and not r.through for r in verdict.requirements)


def turn(verdict: Verdict) -> str:
    """The role that a runner may start now, if any."""
    if verdict.stage not in ("working", "review") or waits_on_others(verdict):
        return ""
    return verdict.actor if verdict.actor in ("writer", "reviewer", "visual_judge") else ""


def repair_focus(verdict: Verdict) -> str:
    """What a writer's next dispatch is narrowed to, after its work came back."""
    failing = [r.key for r in verdict.requirements if r.blocks and r.actor == "writer"]
    return f"put right what the gate lists under {', '.join(failing)}" if failing else ""
