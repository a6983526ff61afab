"""Reading the index of recorded cycles, and the records behind it."""

from datetime import datetime
from typing import NamedTuple

from django.db.models import Q, QuerySet

from orchestration.formats.cdd.cycle import Records
from orchestration.git.recorded import read_records
from orchestration.models import Cycle, RangeCorrection, RecordedCycle
from orchestration.rules.errors import BadInput, NotFound
from orchestration.rules.roles import READERS, Actor
from orchestration.rules.words import one_line

from . import access

HAVING = {
    "contract": Q(contract__isnull=False),
    "findings": Q(finding_count__gt=0),
    "unreadable": Q(unreadable__gt=0),
}


class Span(NamedTuple):
    base: str
    head: str
    rule: str  # "merge", "branch", "records" or "corrected"; empty when no rule gave a range
    by: str = ""
    at: datetime | None = None


def recorded_cycles(actor: Actor, slug: str = "") -> QuerySet[RecordedCycle]:
    actor.require_reader("read records", *READERS)
    found = RecordedCycle.objects.filter(project__in=access.projects(actor)).select_related("project")
    return found.filter(project__slug=slug) if slug else found


def recorded_cycle(actor: Actor, key: str, slug: str = "") -> RecordedCycle:
    found = list(recorded_cycles(actor, slug).filter(key=key)[:2])
    if len(found) > 1:
        raise BadInput(f"Several projects record a cycle {key}. Name one with `project`.", field="project")
    if not found:
        raise NotFound(
            f"No cycle {one_line(key)!r} is recorded here. `cyclegate scan` lists them; "
            "the server reads a new branch within a minute."
        )
    return found[0]


def search(
    found: QuerySet[RecordedCycle], words: str, state: str, verdict: str, having: str
) -> QuerySet[RecordedCycle]:
    for word in set(words.lower().split()[:20]):
        found = found.filter(words__contains=word.removeprefix("#"))
    wanted = {name: value for name, value in (("state", state), ("verdict", verdict)) if value}
    return found.filter(HAVING.get(having, Q()), **wanted).defer("files", "words")


def records_of(recorded: RecordedCycle) -> Records:
    ((_, records),) = read_records(recorded.project.store, [recorded.folder])
    return records


def blob_of(recorded: RecordedCycle, name: str) -> str:
    if name not in recorded.files:
        raise NotFound(f"Cycle {recorded.key} has no file {one_line(name)!r}. Check the name.")
    return str(recorded.files[name])


def span_of(recorded: RecordedCycle) -> Span:
    if correction := RangeCorrection.objects.filter(project=recorded.project, key=recorded.key).first():
        return Span(correction.base, correction.head, "corrected", correction.by, correction.created_at)
    return Span(recorded.base, recorded.head, recorded.rule)


def under_the_gate(recorded: RecordedCycle) -> Cycle | None:
    return recorded.project.cycles.filter(key=recorded.key).first()
