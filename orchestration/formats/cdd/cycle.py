"""One cycle's records, read together. Each part is read when it is first asked for."""

import re
from collections.abc import Mapping
from functools import cached_property

from orchestration.formats.contract_table import FoundContract, best_contract
from orchestration.formats.text import with_line_feeds
from orchestration.rules.errors import BadInput

from . import layout
from .clarifications import Clarification, read_clarifications
from .findings import Finding, read_findings
from .requests import read_request
from .review import APPROVED, CHANGES_REQUESTED, Review, read_review
from .title import read_title

READY = re.compile(r"(?im)^#{1,4} [^\n]{0,20}review[- ]readiness")
# A file's bytes, or why they could not be had.
Content = bytes | str


def is_record(name: str) -> bool:
    """Whether we read a file, or only list it."""
    return name in layout.REQUESTS or name.endswith(".md")


def decode(content: Content) -> str:
    if isinstance(content, str):
        raise BadInput(content)
    if b"\0" in content:
        raise BadInput("It holds NUL bytes, so it is not UTF-8 text.")
    try:
        return with_line_feeds(content.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise BadInput(f"Line {line} is not UTF-8 text.") from None


class Records:
    def __init__(self, key: str, contents: Mapping[str, Content]):
        self.key, self.names = key, set(contents)
        self.texts: dict[str, str] = {}
        self.requests: dict[str, dict[str, str]] = {}
        self.problems: dict[str, str] = {}  # why a record cannot be read, by its name
        for name, content in contents.items():
            try:
                self.texts[name] = decode(content)
                if name in layout.REQUESTS:
                    self.requests[name] = read_request(self.texts[name])
            except BadInput as problem:
                self.problems[name] = problem.message

    @cached_property
    def title(self) -> str:
        first = (layout.SCAFFOLD, layout.SELF_COHERENCE, *layout.CLOSEOUTS, layout.REVIEW)
        others = sorted(name for name in self.texts if name not in first and name.endswith(".md"))
        titles = (read_title(self.key, [self.texts.get(name, "") for name in names]) for names in (first, others))
        return next(filter(None, titles), f"Cycle {self.key}")

    @cached_property
    def contract(self) -> FoundContract | None:
        return best_contract(self.texts.get(layout.SCAFFOLD, ""))

    @cached_property
    def echo(self) -> tuple[str, FoundContract] | None:
        """For a cycle that pins no contract: another record that repeats one, and what it says. It is no pin."""
        if self.contract:
            return None
        names = sorted(self.texts, key=lambda name: (name != layout.SELF_COHERENCE, name != layout.REVIEW, name))
        return next(((name, found) for name in names if (found := best_contract(self.texts[name]))), None)

    @cached_property
    def review(self) -> Review:
        return read_review(self.texts.get(layout.REVIEW, ""))

    @cached_property
    def findings(self) -> list[Finding]:
        return read_findings(self.review.rounds)

    @cached_property
    def clarifications(self) -> list[Clarification]:
        return read_clarifications(self.texts.get(layout.CLARIFICATION, ""))

    @property
    def progress(self) -> str:
        """The furthest signal that the files give. It says nothing of whether the work was merged."""
        signals = {
            "closed": layout.CLOSEOUT in self.names,
            "blocked": layout.BLOCK_REQUEST in self.names,
            "reviewed by the operator": layout.OPERATOR_REVIEW in self.names,
            "waiting for the operator": layout.REVIEW_REQUEST in self.names,
            "reviewed": self.review.verdict in (APPROVED, CHANGES_REQUESTED),
            "in review": bool(self.review.rounds),
            "ready for review": READY.search(self.texts.get(layout.SELF_COHERENCE, "")),
            "being written": layout.SELF_COHERENCE in self.names,
            "planned": layout.SCAFFOLD in self.names,
            "claimed": layout.CLAIM_REQUEST in self.names,
        }
        return next((name for name, present in signals.items() if present), "unknown")
