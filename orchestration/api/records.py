from dataclasses import asdict
from typing import Any, Literal

from ninja import Router
from pydantic import BaseModel, Field

from orchestration.actions import indexing, records
from orchestration.formats.cdd.cycle import Records
from orchestration.git import compare
from orchestration.git import recorded as git
from orchestration.models import RecordedCycle, RecordIndex
from orchestration.queries import access
from orchestration.queries import records as queries
from orchestration.rules.brief import Draft
from orchestration.rules.conventions import parse
from orchestration.rules.errors import Refused
from orchestration.rules.strict import Strict

from .auth import Call
from .cycles import status
from .schemas import CycleOut, Items, Number, PageSize, page_of

router = Router(tags=["records"])
Verdict = Literal["approved", "changes_requested", "none"]


class IndexOut(BaseModel):
    reading: bool
    step: str
    done: int
    total: int
    problem: str
    cycles: int


class RecordedRow(BaseModel):
    id: str
    project: str
    location: str
    title: str
    state: Literal["open", "merged", "released"]
    progress: str
    branch: str | None
    contract: dict[str, str] | None
    verdict: Verdict = Field(description="What the records say. It is not evidence.")
    review_rounds: int
    url: str


class RangeOut(BaseModel):
    base: str | None
    head: str | None
    rule: Literal["merge", "branch", "records", "corrected"] | None


class RoundOut(BaseModel):
    number: int | None = Field(description="As the review writes it. Some count from 0.")
    line: int
    verdict: Verdict


class RecordedFindingOut(BaseModel):
    round: int = Field(description="Its place in `rounds`, from 1.")
    label: str
    title: str
    line: int
    severity: str
    priority: Literal["P0", "P1", "P2", "P3"] | None
    kind: str
    evidence: str
    outcome: str


class ClarificationOut(BaseModel):
    title: str
    line: int
    fields: dict[str, str]
    text: str


class EchoOut(BaseModel):
    file: str
    rows: dict[str, str]


class FileRow(BaseModel):
    name: str
    problem: str | None


class FileOut(FileRow):
    text: str | None = Field(description="Bytes that are not UTF-8 are given as \\xNN. Null if it is too large.")


class RecordedOut(RecordedRow, RangeOut):
    extra_rows: dict[str, str]
    echo: EchoOut | None = Field(description="A contract that another record repeats. It is a suggestion, and no pin.")
    rounds: list[RoundOut]
    findings: list[RecordedFindingOut]
    clarifications: list[ClarificationOut]
    requests: dict[str, dict[str, str]]
    files: list[FileRow]
    under_the_gate: bool


class ChangedFile(BaseModel):
    path: str
    status: str


class RecordedDiffOut(RangeOut):
    files: list[ChangedFile]


class RangeIn(Strict):
    base: str
    head: str


class AdoptIn(Strict):
    title: str | None = None
    boundary: list[str] | str | None = None
    forbidden: list[str] | str | None = None


def _row(recorded: RecordedCycle) -> dict[str, Any]:
    columns = ("location", "title", "state", "progress", "contract", "verdict", "review_rounds")
    return {
        "id": recorded.key,
        "project": recorded.project.slug,
        "branch": recorded.branch or None,
        "url": recorded.get_absolute_url(),
        **{column: getattr(recorded, column) for column in columns},
    }


def _range(recorded: RecordedCycle) -> dict[str, Any]:
    span = queries.span_of(recorded)
    return {"base": span.base or None, "head": span.head or None, "rule": span.rule or None}


@router.get("/record-index", response=IndexOut)
def get_record_index(request: Call, project: str = "") -> Any:
    """How far the project's `.cdd/` has been read."""
    found = access.project(request.auth, project)
    index = RecordIndex.objects.filter(project=found).first() or RecordIndex()
    progress = {name: getattr(index, name) for name in ("step", "done", "total", "problem")}
    return progress | {"reading": bool(index.step), "cycles": queries.recorded_cycles(request.auth, found.slug).count()}


@router.post("/record-index", response=IndexOut)
def read_records(request: Call, project: str = "") -> Any:
    """Have a worker read all the records again. New commits are followed without this."""
    indexing.read_again(request.auth, access.project(request.auth, project))
    return get_record_index(request, project)


@router.get("/recorded-cycles", response=Items[RecordedRow])
def list_recorded_cycles(
    request: Call,
    project: str = "",
    q: str = "",
    state: Literal["", "open", "merged", "released"] = "",
    verdict: Literal["", "approved", "changes_requested", "none"] = "",
    having: Literal["", "contract", "findings", "unreadable"] = "",
    limit: PageSize = 100,
    offset: Number = 0,
) -> Any:
    """The cycles that `.cdd/` records, the highest id first."""
    found = queries.search(queries.recorded_cycles(request.auth, project), q, state, verdict, having)
    return page_of(found, offset, limit, _row)


@router.get("/recorded-cycles/{id}", response=RecordedOut)
def get_recorded_cycle(request: Call, id: str, project: str = "") -> Any:
    """All that a cycle's records say."""
    recorded = queries.recorded_cycle(request.auth, id, project)
    read = queries.records_of(recorded)
    return {
        **_row(recorded),
        **_range(recorded),
        "extra_rows": read.contract.extra if read.contract else {},
        "echo": read.echo and {"file": read.echo[0], "rows": read.echo[1].rows},
        "rounds": [{"number": r.number, "line": r.line, "verdict": r.verdict} for r in read.review.rounds],
        "findings": [asdict(finding) | {"priority": finding.priority} for finding in read.findings],
        "clarifications": [asdict(entry) for entry in read.clarifications],
        "requests": read.requests,
        "files": [{"name": name, "problem": read.problems.get(name)} for name in sorted(recorded.files)],
        "under_the_gate": queries.under_the_gate(recorded) is not None,
    }


@router.get("/recorded-cycles/{id}/file", response=FileOut)
def get_record(request: Call, id: str, name: str, project: str = "") -> Any:
    """One of a recorded cycle's files."""
    recorded = queries.recorded_cycle(request.auth, id, project)
    blob = queries.blob_of(recorded, name)
    content = git.contents(recorded.project.store, [blob])[blob]
    problem = Records(recorded.key, {name: content}).problems.get(name)
    text = content.decode(errors="backslashreplace") if isinstance(content, bytes) else None
    return {"name": name, "problem": problem, "text": text}


@router.get("/recorded-cycles/{id}/diff", response=RecordedDiffOut)
def get_recorded_diff(request: Call, id: str, project: str = "") -> Any:
    """The files that differ between the cycle's base and head. A move shows both of its names."""
    recorded = queries.recorded_cycle(request.auth, id, project)
    span = _range(recorded)
    if not span["base"]:
        raise Refused(f"The history does not say where cycle {id} began. A person can give its range.")
    files = compare.changes(recorded.project.store, span["base"], span["head"])
    return span | {"files": [{"path": file.path, "status": file.status} for file in files]}


@router.put("/recorded-cycles/{id}/range", response=RangeOut)
def correct_range(request: Call, id: str, data: RangeIn, project: str = "") -> Any:
    """Say which commits the cycle made. Only a person can, and it outlasts any later reading."""
    recorded = queries.recorded_cycle(request.auth, id, project)
    records.correct_range(request.auth, recorded, data.base, data.head)
    return _range(recorded)


@router.delete("/recorded-cycles/{id}/range", response=RangeOut)
def forget_range(request: Call, id: str, project: str = "") -> Any:
    """Go back to the range that the history gives."""
    recorded = queries.recorded_cycle(request.auth, id, project)
    records.forget_correction(request.auth, recorded)
    return _range(recorded)


@router.post("/recorded-cycles/{id}/adopt", response=CycleOut)
def adopt_cycle(request: Call, id: str, data: AdoptIn, project: str = "") -> Any:
    """Put an open recorded cycle under the gate, with its id, branch, title and contract."""
    recorded = queries.recorded_cycle(request.auth, id, project)
    cycle = records.adopt(request.auth, recorded, parse(Draft, data.model_dump()))
    return status(request, cycle.key, cycle.project.slug)
