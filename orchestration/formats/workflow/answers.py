"""A person's answers as the next phase of the record. As the format asks, its own sentences are Vietnamese."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from . import layout
from .questions import Question
from .record import Record
from .shape import delta_faults
from .writing import Ask, NewPhase, Rows, Table, render, written_dialect


class Answer(NamedTuple):
    question: Question
    outcome: str = ""  # approve, reject or revise; empty while there is no answer
    option: str = ""
    note: str = ""
    instead: str = ""
    by: str = ""


def approved_revision(answers: Sequence[Answer]) -> str:
    """A revision is approved only with every other question about the same text."""
    if all(answer.outcome == "approve" for answer in answers):
        return next(filter(None, (answer.question.revision for answer in answers)), "")
    return ""


def answer_phase(record: Record, answers: Sequence[Answer], defaults: Mapping[str, str]) -> str:
    """What is owed, warned of or unanswered is carried on: only the last phase's rows count as open."""
    revision, owed, evidence = approved_revision(answers), _carried(record, "OWED"), []
    if revision and record.kind == "designs" and record.dialect == "V":
        if complete := next((phase for phase in reversed(record.phases) if not any(delta_faults(phase))), None):
            tables = ((heading, complete.named[heading]) for heading in layout.DELTAS if heading in complete.named)
            evidence = [Table(heading=h, columns=s.columns, rows=[row.cells for row in s.rows]) for h, s in tables]
        else:
            owed.append([f"Ghi nhận `{revision}`", f"Thêm {' và '.join(layout.DELTAS)}, rồi xin duyệt lại."])
            revision = ""
    new = NewPhase(
        phase=_phase(record, revision),
        purpose="Ghi lại câu trả lời của chủ dự án.",
        evidence=evidence,
        outputs=[[answer.question.text, _result(answer)] for answer in answers if answer.outcome == "approve"],
        approvals=[_asked_again(answer.question) for answer in answers if not answer.outcome],
        warnings=_carried(record, "WARNINGS"),
        rejected=[_rejected(answer) for answer in answers if answer.outcome in ("reject", "revise")],
        owed=owed,
    )
    approval = [f"{layout.APPROVED}: {revision}", f"{layout.BOUND}: sha256:{record.hash}"] if revision else []
    return render(record, new, defaults, approval)


def _phase(record: Record, revision: str) -> str:
    if record.phases[-1].name in ("start", "feedback", "end") and not revision:
        return "feedback"
    return "approve" if written_dialect(record) == "S" and record.kind != "setup" else "review"


def _carried(record: Record, heading: str) -> Rows:
    return [[row.cells[0] or "—", " ".join(row.cells[1:])] for row in record.open_rows(heading)]


def _asked_again(question: Question) -> Ask:
    if question.root:
        return Ask(question=f"Cho phép ghi vào `{question.root}`?")
    return Ask(question=question.row.cells[0] or question.text, options=question.options or question.row.cells[1:2])


def _result(answer: Answer) -> str:
    return f"{' — '.join(filter(None, (answer.option, answer.note))) or 'Đồng ý'} ({answer.by})"


def _rejected(answer: Answer) -> list[str]:
    question = answer.question
    proposal = " ".join([question.text, *question.options[:1]])
    return [proposal, answer.instead or answer.option or "None", f"{answer.note or 'Không nêu lý do'} ({answer.by})"]
