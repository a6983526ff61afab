"""What reviewers have said of a cycle, as the gate's facts."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import Any

from orchestration.models import Cycle, Dispatch, Finding, Review, Submission, Token
from orchestration.models.cycles import family_of
from orchestration.models.prepared import prepared
from orchestration.rules.facts import Answer, Facts
from orchestration.rules.findings import BLOCKING
from orchestration.rules.review import CHANGES_REQUESTED
from orchestration.rules.words import one_line

from .runner import will_start

_sent = prepared(lambda cycle: Finding.objects.filter(cycle__in=family_of(cycle)).exclude(state=Finding.State.DRAFT))
_reviews = prepared(lambda cycle: Review.objects.filter(cycle=cycle))


class Judgements:
    def __init__(self, cycle: Cycle, identity: str):
        self.cycle, self.identity = cycle, identity
        self.findings = _sent(cycle.pk)
        self.open = [finding for finding in self.findings if finding.state == Finding.State.OPEN]
        # The verdicts whose findings have all been fixed or declined. They ask nothing more of the writer.
        self.answered = {f.sent_with or 0 for f in self.findings} - {f.sent_with or 0 for f in self.open}
        # An acceptance from before this was given without knowing of a P0 or P1.
        self.last_fault = max((f.opened_with for f in self.findings if f.severity in BLOCKING), default=0)

    def facts(self, facts: Facts) -> dict[str, Any]:
        cycle = self.cycle
        reviews = _reviews(cycle.pk)
        under_this_brief = [review for review in reviews if review.revision_id == cycle.current_revision_id]
        newest = {r.token_id or r.by: r for r in under_this_brief if r.identity == self.identity}.values()
        standing = [review for review in newest if not self._lapsed(review)]
        against = [r for r in under_this_brief if r.judgement_data["verdict"] == CHANGES_REQUESTED]
        repaired = [r for r in against if r.identity != self.identity or self._lapsed(r)]
        needs_review = facts.needs_review or (bool(reviews) and not cycle.whole_id)
        return {
            "reviews": [_answer(review) for review in standing],
            "needs_review": needs_review,
            "has_reviewer": needs_review and has_agent(cycle, "reviewer", (r.token_id for r in reviews)),
            "second_failure": bool(repaired) and any(r.token_id and r in standing for r in against),
            "has_findings": bool(self.findings or reviews),
            "open_findings": {
                f.opened_with: f"finding {f.number} ({f.severity}) is open: {one_line(f.text, 80)}"
                for f in self.open
                if f.severity in BLOCKING
            },
            "items": [replace(item, verdicts=self._verdicts.get(item.number, [])) for item in facts.items],
        }

    def _lapsed(self, review: Review) -> bool:
        data = review.judgement_data
        return data["verdict"] == CHANGES_REQUESTED and not data["findings"] and review.event in self.answered

    @cached_property
    def _verdicts(self) -> dict[int, list[Answer]]:
        given = self.cycle.item_verdicts.filter(revision=self.cycle.revision, identity=self.identity)
        found = defaultdict(list)
        for each in {(v.number, v.token_id or v.by): v for v in given}.values():
            found[each.number].append(Answer("pass" if each.passed else "fail", each.by, each.reference))
        return found


def _answer(review: Review) -> Answer:
    judgement = review.judgement
    found = [f"D, implementation-contract, {each.axis}: {each.message}" for each in judgement.findings[:3]]
    return Answer(judgement.verdict, review.by, "; ".join(filter(None, (*found, review.note))), event=review.event)


def has_agent(cycle: Cycle, role: str, judged_by: Iterable[int | None]) -> bool:
    """A runner will start one, an agent has judged this, or the role's prompt was taken and a token could act on it."""
    if will_start(cycle, role):
        return True
    tokens = Token.live().filter(project=cycle.project_id, for_one_job=False).exclude(pk__in=writers_of(cycle))
    if not Dispatch.objects.filter(revision__cycle=cycle, role=role).exists():
        tokens = tokens.filter(pk__in=set(judged_by))
    return any(role in roles for roles in tokens.values_list("roles", flat=True))


def writers_of(cycle: Cycle) -> list[int]:
    """The tokens that submitted to any part of the cycle."""
    family = Submission.objects.filter(cycle__in=cycle.root.family())
    return list(family.exclude(token=None).values_list("token", flat=True))
