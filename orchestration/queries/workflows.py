"""Reading workflow records, with what only the server knows of them: who answered, and what was there before."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from django.db.models import Q, QuerySet

from orchestration.formats.text import folded
from orchestration.formats.workflow import answers, history, layout
from orchestration.formats.workflow.checks import approved_hashes, faults_of
from orchestration.formats.workflow.faults import Fault, in_phase
from orchestration.formats.workflow.questions import Question, open_questions
from orchestration.formats.workflow.record import Phase, Record
from orchestration.models import Decision, OpenRow, Request, Workflow
from orchestration.rules import kinds
from orchestration.rules.chain import digest
from orchestration.rules.roles import Actor
from orchestration.rules.words import one_line

from . import access
from .answers import Standing, by_key

LISTS = {"owed": "OWED", "warnings": "WARNINGS"}
HAVING = {"approvals": Q(open_approvals__gt=0), "owed": Q(open_owed__gt=0), "errors": Q(errors__gt=0)}


class Asked(NamedTuple):
    """A question of the last phase."""

    question: Question
    subject: str
    standing: Standing | None

    @property
    def decision(self) -> Decision | None:
        return self.standing.decision if self.standing else None

    @property
    def state(self) -> str:
        """answered, open, or recorded: it is in the file, and not in the queue."""
        return "answered" if self.decision else "open" if self.standing and self.standing.is_open else "recorded"


class Approval(NamedTuple):
    """What stands behind an `Approved revision` line."""

    phase: Phase
    revision: str
    state: str  # approved, other text, refused or recorded
    decision: Decision | None

    @property
    def hash(self) -> str:
        return self.decision.request.detail["hash"] if self.decision else ""


def _matching(words: str) -> Q:
    return Q(*(Q(words__contains=word) for word in set(folded(words).split()[:20])))


def search(actor: Actor, slug: str, words: str = "", having: str = "") -> QuerySet[Workflow]:
    found = access.workflows(actor, slug).filter(_matching(words), HAVING.get(having, Q()))
    return found.defer("text", "kept_data", "words")


def open_rows(actor: Actor, slug: str, name: str, words: str = "") -> QuerySet[OpenRow]:
    found = OpenRow.objects.filter(_matching(words), workflow__in=access.workflows(actor, slug), table=LISTS[name])
    return found.select_related("workflow__project").defer("workflow__text", "workflow__kept_data", "workflow__words")


def requests_of(workflow: Workflow) -> QuerySet[Request]:
    return Request.objects.filter(project=workflow.project_id, kind=kinds.RECORD, detail__workflow=workflow.pk)


def key_of(subject: str) -> str:
    return f"{kinds.RECORD}:{subject}"


def questions(workflow: Workflow) -> list[Asked]:
    """Each is about the whole text as it stands, so that an answer counts for no other."""
    record, folder = workflow.record, workflow.project.folder
    found = {digest([folder, workflow.pk, record.hash, q.text, q.options]): q for q in open_questions(record)}
    standing = by_key(requests_of(workflow).filter(detail__hash=record.hash)) if found else {}
    return [Asked(question, subject, standing.get(key_of(subject))) for subject, question in found.items()]


def approvals(workflow: Workflow) -> list[Approval]:
    record = workflow.record
    if not (approving := [p for p in record.phases if p.identity(layout.APPROVED) and p.name != "apply"]):
        return []
    asked: dict[str, list[Standing]] = defaultdict(list)
    for standing in by_key(requests_of(workflow)).values():
        asked[standing.request.detail["revision"]].append(standing)
    return [_approval(record, phase, asked[phase.identity(layout.APPROVED)]) for phase in approving]


def _approval(record: Record, phase: Phase, asked: list[Standing]) -> Approval:
    """A label that was asked for with several write roots needs a yes for each."""
    revision, hashes = phase.identity(layout.APPROVED), approved_hashes(record, phase)
    decided = [decision for _, decision in asked if decision]
    last = [None, *([each for each in decided if each.request.detail["hash"] in hashes] or decided)][-1]
    if last is None:
        return Approval(phase, revision, "recorded", None)
    together = [decision for request, decision in asked if request.detail["hash"] == last.request.detail["hash"]]
    if refusal := next((each for each in together if each and each.outcome != "approve"), None):
        return Approval(phase, revision, "refused", refusal)
    if not all(together):
        return Approval(phase, revision, "recorded", None)
    return Approval(phase, revision, "approved" if last.request.detail["hash"] in hashes else "other text", last)


def faults(workflow: Workflow) -> list[Fault]:
    record = workflow.record
    found = [*faults_of(record), *history.rewritten(workflow.kept, record), *_false_approvals(workflow)]
    found += _unlogged_rejections(workflow)
    if workflow.unreadable:
        found.append(Fault(1, f"the file cannot be read. {workflow.unreadable.rstrip('.')}", "mend it"))
    return sorted(found, key=lambda fault: fault.line)


def _false_approvals(workflow: Workflow) -> Iterator[Fault]:
    for phase, revision, state, decision in approvals(workflow):
        line, fix = phase.record_lines[layout.APPROVED].line, "ask for approval of a new revision"
        if decision and state == "refused":
            yield in_phase(phase, f"{decision.by} did not approve {revision}", fix, line)
        elif decision and state == "other text":
            yield in_phase(phase, f"{decision.by} approved {revision} for another text than this", fix, line)
        elif not decision and phase.identity(layout.BOUND):
            yield in_phase(phase, f"nobody approved {revision} on this server", fix, line, "warning")


def _unlogged_rejections(workflow: Workflow) -> Iterator[Fault]:
    record = workflow.record
    silent = {record.hashes[phase.index - 1]: phase for phase in record.phases[1:] if not phase.rows("REJECTED")}
    refused = requests_of(workflow).filter(decisions__outcome__in=("reject", "revise"))
    for request, decision in by_key(refused).values() if silent else ():
        if decision and (phase := silent.get(request.detail["hash"])):
            message = f"{decision.by} turned down “{one_line(request.text, 80)}”, and REJECTED does not say so"
            yield in_phase(phase, message, "log it in the next phase, with what to do instead and why", level="warning")


def context_defaults(workflow: Workflow) -> dict[str, str]:
    project = workflow.project
    branch = workflow.cycle.branch if workflow.cycle else project.target_branch
    # The address of a remote may hold a password, so only a folder is written into a record.
    source = project.repository if project.repository.startswith("/") else f"/{project.slug}"
    return {"Project": project.slug, "Source": source, "Repo / branch": f"{project.slug} @ `{branch}`"}


def answer_phase(workflow: Workflow, asked: list[Asked]) -> str:
    """Empty until something has been answered."""
    if not any(each.decision for each in asked):
        return ""
    said = [
        answers.Answer(each.question, d.outcome, d.option, d.note, d.instead, d.people)
        if (d := each.decision)
        else answers.Answer(each.question)
        for each in asked
    ]
    return answers.answer_phase(workflow.record, said, context_defaults(workflow))
