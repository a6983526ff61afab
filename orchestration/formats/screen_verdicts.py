"""A visual judge's answer: one JSON object a line, for each page."""

import json
from typing import Any, Literal, Self, get_args

from pydantic import Field, field_validator, model_validator

from orchestration.rules.conventions import parse
from orchestration.rules.errors import BadInput
from orchestration.rules.limits import require_within
from orchestration.rules.strict import Strict

from .text import require_storable

Category = Literal["Spec", "Content", "Visual", "Design", "Unverified"]
CATEGORIES: tuple[str, ...] = get_args(Category)
MOST_ISSUES = 50
EXAMPLE = """\
{"page": 1, "verdict": "pass", "evidence": "What you saw"}
{"page": 2, "verdict": "fail", "issues": [{"category": "Visual", "problem": "What is wrong", "evidence": "Where"}]}"""


class Issue(Strict):
    category: Category
    problem: str = Field(min_length=1)
    evidence: str = Field(min_length=1)
    x: int | None = Field(None, ge=0, lt=2**31)  # a pin, in the picture's pixels
    y: int | None = Field(None, ge=0, lt=2**31)

    @field_validator("category", mode="before")
    @classmethod
    def _any_case(cls, value: Any) -> Any:
        return value.strip().capitalize() if isinstance(value, str) else value


class PageVerdict(Strict):
    page: int = Field(ge=1)
    verdict: Literal["pass", "fail"]
    evidence: str = ""
    issues: list[Issue] = Field([], max_length=MOST_ISSUES)

    @field_validator("verdict", mode="before")
    @classmethod
    def _any_case(cls, value: Any) -> Any:
        return value.strip().lower() if isinstance(value, str) else value

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if (self.verdict == "fail") != bool(self.issues):
            raise BadInput("A page that fails needs its issues, and a page that passes has none.")
        return self


def read_verdicts(text: str) -> list[PageVerdict]:
    """Blank lines and code fences are passed over. Anything else that is not a verdict spoils the whole answer."""
    require_within("document", text, field="lines")
    found: dict[int, PageVerdict] = {}
    for number, line in enumerate(text.removeprefix("\ufeff").split("\n"), 1):
        if not line.strip() or line.lstrip().startswith("```"):
            continue
        try:
            verdict = _read(line)
            if verdict.page in found:
                raise BadInput(f"Page {verdict.page} already has a verdict.")
        except BadInput as fault:
            raise no_verdict(f"Line {number}: {fault.message}") from None
        found[verdict.page] = verdict
    return list(found.values())


def _read(line: str) -> PageVerdict:
    require_within("note", line)
    try:
        data = json.loads(line)
    except (ValueError, RecursionError):
        data = None
    if not isinstance(data, dict):
        raise BadInput('It is not one JSON object, such as {"page": 1, "verdict": "pass"}.')
    require_storable(data, "It")
    return parse(PageVerdict, {key: value for key, value in data.items() if value is not None})


def no_verdict(why: str) -> BadInput:
    return BadInput(f"{why} Nothing was recorded. Send the whole answer again.", field="lines", code="no_verdict")
