"""A cycle as the files of the `.cdd` protocol."""

from orchestration.formats.cdd import layout, writing
from orchestration.formats.cdd.writing import Record
from orchestration.formats.prompts import contract_table
from orchestration.models import Cycle, Event, Review
from orchestration.rules.review import VERDICTS
from orchestration.rules.words import short

from .desk import PINNED, SKILLS_CHANGED, log
from .gate import standing_decisions
from .reviews import history


def records(cycle: Cycle) -> list[Record]:
    brief, folder = cycle.brief, _folder(cycle)
    about = {"Branch": cycle.branch, "Revision": f"{cycle.revision.number} ({cycle.revision.digest})"}
    about["Boundary"] = ", ".join(f"`{pattern}`" for pattern in brief.boundary)
    scaffold = writing.scaffold(
        cycle.key, brief.title, about, contract_table(brief), {"Issue": brief.issue, "Plan": brief.plan}
    )
    notes = [_coordination(event) for event in log(cycle).filter(kind=SKILLS_CHANGED)]
    found = [
        Record(f"{folder}/{layout.SCAFFOLD}", [scaffold]),
        clarifications(cycle),
        Record(f"{folder}/{layout.COORDINATION}", notes),
        Record(f"{folder}/{layout.REVIEW}", [_review(review) for review in history(cycle)]),
    ]
    return [record for record in found if record.entries]


def clarifications(cycle: Cycle) -> Record:
    """The protocol takes a logged pin as settled, so an agent's is left out until a person has approved it."""
    approvals = [d.event for d in standing_decisions(cycle) if (d.request.kind, d.outcome) == ("plan", "approve")]
    entries = [
        _clarification(event)
        for event in log(cycle).exclude(kind=SKILLS_CHANGED)
        if not event.data.get("proposed") or event.number < max(approvals, default=0)
    ]
    return Record(f"{_folder(cycle)}/{layout.CLARIFICATION}", entries)


def _folder(cycle: Cycle) -> str:
    return f"{layout.UNRELEASED}/{cycle.key}"


def _signed(event: Event) -> dict[str, str]:
    return {"Date": f"{event.at:%Y-%m-%d}", "Author": event.actor}


def _clarification(event: Event) -> str:
    data = event.data
    fields = _signed(event) | {"Axis": data["axis"], "Old value": data["old"]}
    if event.kind == PINNED:
        what = "re-pinned" if data["repin"] else "pinned"
        said = {
            "New value": data["new"],
            "Source": data["source"],
            "Affects": data["affects"],
            "Reason": data["reason"],
        }
        fields |= {label: value for label, value in said.items() if value or label == "New value"}
    else:
        what, fields = f"put to {data['to']}", fields | {"Question": data["note"]}
    return writing.entry(f"γ clarification: {data['axis']} {what} (entry {event.number})", fields)


def _coordination(event: Event) -> str:
    fields = _signed(event) | {"Change": event.text.removeprefix("saw that "), "Commit": event.data["commit"]}
    paths = "\n".join(event.data["paths"])
    return writing.entry(f"γ coordination: skills changed (entry {event.number})", fields, writing.fenced(paths))


def _review(review: Review) -> str:
    judgement = review.judgement
    fields = {"Verdict": VERDICTS[judgement.verdict], "Date": f"{review.created_at:%Y-%m-%d}", "Reviewer": review.by}
    return writing.review(f"β review of {short(review.commit)} (entry {review.pk})", fields, judgement, review.note)
