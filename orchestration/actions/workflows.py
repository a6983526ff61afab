"""Taking in a workflow record, appending to it, and putting its questions to a person."""

from collections.abc import Mapping, Sequence
from typing import Any

from django.utils import timezone

from orchestration.formats.text import search_words
from orchestration.formats.workflow import history, layout
from orchestration.formats.workflow import writing as phases
from orchestration.formats.workflow.checks import faults_of
from orchestration.formats.workflow.record import Phase, Record, cleaned
from orchestration.models import Cycle, OpenRow, Project, Request, Workflow
from orchestration.queries import access
from orchestration.queries import workflows as queries
from orchestration.rules import kinds
from orchestration.rules.errors import BadInput, Refused
from orchestration.rules.limits import limit, require_within
from orchestration.rules.roles import BEYOND_REVIEW, Actor
from orchestration.rules.verdict import CLOSED
from orchestration.rules.words import one_line, some

from . import mail
from .answers import Deciding
from .base import record, withdraw, writing
from .questions import put

CARD_ROWS = 6


def push(actor: Actor, project: Project, cycle: Cycle | None, files: Mapping[str, str]) -> list[Workflow]:
    """A copy that is only behind ours changes nothing. Many records at once are history, and ask no question."""
    actor.require_role("send a record", *BEYOND_REVIEW, within=project.pk)
    require_within("records", len(files), field="files")
    records = [Record(layout.record_path(path), layout.within_limits(text)) for path, text in files.items()]
    for sent in records:
        require_within("questions", len(sent.open_rows(layout.APPROVALS)), field="files")
    stored = []
    for sent in records:
        with writing():
            workflow = _for_writing(actor, project, cycle, sent.path)
            if not (workflow.pk and is_behind(sent.text, workflow.text)):
                _take(actor, workflow, sent.text, "sent")
            stored.append(workflow)
    with writing():
        fresh = [_for_writing(actor, project, cycle, workflow.path) for workflow in stored]
        if len(fresh) == 1 or are_few(fresh):
            for workflow in fresh:
                put_questions(actor, workflow)
    return fresh


def append(actor: Actor, project: Project, cycle: Cycle | None, path: str, new: phases.NewPhase) -> Workflow:
    """Refused, with nothing written, if the phase would bring an error of its own."""
    actor.require_role("append to a record", *BEYOND_REVIEW, within=project.pk)
    require_within("document", new.model_dump_json())
    require_within("questions", len(new.approvals), field="approvals")
    with writing():
        workflow = _for_writing(actor, project, cycle, layout.record_path(path))
        before = workflow.record
        after = Record(
            workflow.path, phases.appended(before, phases.render(before, new, queries.context_defaults(workflow)))
        )
        if after.phases[-1].identity(layout.APPROVED):
            raise Refused(f"Only a person's answer writes `{layout.APPROVED}`. Ask for it with `revision`.")
        if any(asked.decision for asked in queries.questions(workflow)):
            raise Refused(
                f"The operator's answers come first. Append them: `cyclegate record wait {_named(workflow)} --append`."
            )
        known = {fault.message for fault in faults_of(before)}
        if errors := [f for f in faults_of(after) if f.level == "error" and f.message not in known]:
            listed = some([f"{fault.message} ({fault.fix})" for fault in errors], 10)
            raise BadInput(f"Nothing was appended, because the record would break: {listed}.", code="invalid_phase")
        _take(actor, workflow, layout.within_limits(after.text), f"appended {after.phases[-1].title} to")
        put_questions(actor, workflow)
    return workflow


def append_answers(actor: Actor, workflow: Workflow) -> Workflow:
    actor.require_role("append to a record", *BEYOND_REVIEW, within=workflow.project_id)
    with writing():
        workflow = _for_writing(actor, workflow.project, None, workflow.path)
        if not (phase := queries.answer_phase(workflow, queries.questions(workflow))):
            raise Refused(f"No answer waits to be appended to {_named(workflow)}.", code="no_answer")
        _take(actor, workflow, layout.within_limits(phases.appended(workflow.record, phase)), "appended the answers to")
        _hold(workflow)
        put_questions(actor, workflow)
    return workflow


def ask(actor: Actor, workflow: Workflow) -> None:
    """For the questions of a record that came in as history."""
    actor.require_role("put a record's questions in the queue", *BEYOND_REVIEW, within=workflow.project_id)
    require_within("questions", workflow.open_approvals)
    with writing():
        put_questions(actor, _for_writing(actor, workflow.project, None, workflow.path))


def accept_rewriting(actor: Actor, workflow: Workflow, seen: str) -> None:
    """From here on, the text as it stands is what later versions are held to."""
    actor.require_person("accept a rewritten record", within=workflow.project_id)
    with writing():
        workflow = _for_writing(actor, workflow.project, None, workflow.path)
        if workflow.record.hash != seen:
            raise Refused("This record changed after you opened it, so nothing was accepted. Look at what is new.")
        workflow.kept_data = []
        store(workflow, workflow.text, f"when {actor.name} accepted it")
        record(actor, "workflow.accepted", f"accepted the rewritten {_named(workflow)}", workflow.project, hash=seen)


def is_behind(text: str, ours: str) -> bool:
    """It is the same text, or it lacks only whole phases at the end."""
    text = text.rstrip()
    return ours.startswith(text) and ours[len(text) :].lstrip()[:3] in ("", "## ")


def are_few(workflows: Sequence[Workflow]) -> bool:
    """Whether their new questions can enter the queue together without flooding it."""
    asking = (workflow for workflow in workflows if workflow.open_approvals)
    return sum(a.state == "recorded" for each in asking for a in queries.questions(each)) <= limit("imported_questions")


def tell_of_unasked(project: Project, workflows: Sequence[Workflow]) -> None:
    """No agent is there to be told that a commit's questions were kept out of the queue."""
    paths = sorted(map(_named, workflows))
    text = f"Too many questions came at once to be put in the queue. They are in {some(paths)}."
    page = workflows[0].get_absolute_url() if len(paths) == 1 else "/records/workflows/?having=approvals"
    mail.alert(project, f"unasked {paths}", "look at the questions of a record", text, page)


def store(workflow: Workflow, text: str, where: str) -> None:
    """The caller holds the write lock. Questions about an earlier text leave the queue."""
    workflow.text = cleaned(text)
    read = workflow.record = Record(workflow.path, workflow.text)
    workflow.kept_data = history.keep(workflow.kept, read, where)
    workflow.title, workflow.dialect = one_line(read.title), read.dialect
    workflow.phases = [phase.name for phase in read.phases]
    workflow.open_approvals, workflow.open_owed = len(read.open_rows(layout.APPROVALS)), len(read.open_rows("OWED"))
    workflow.words = search_words(workflow.path, read.text)
    workflow.save()
    workflow.errors = sum(fault.level == "error" for fault in queries.faults(workflow))
    workflow.save(update_fields=["errors"])
    workflow.open_rows.all().delete()
    OpenRow.objects.bulk_create(
        (
            OpenRow(workflow=workflow, table=table, line=line, text=cells[0], detail=" ".join(cells[1:]), words=words)
            for table in queries.LISTS.values()
            for line, cells in read.open_rows(table)
            for words in [search_words(workflow.path, *cells)]
        ),
        batch_size=500,
    )
    still_asked = [asked.standing.request.pk for asked in queries.questions(workflow) if asked.standing]
    withdraw(queries.requests_of(workflow).exclude(pk__in=still_asked))


def put_questions(actor: Actor, workflow: Workflow) -> None:
    """Those that are neither answered nor in the queue. The caller holds the write lock."""
    cycle = workflow.cycle if workflow.cycle and workflow.cycle.stage not in CLOSED else None
    for question, subject, _ in (asked for asked in queries.questions(workflow) if asked.state == "recorded"):
        detail = {
            "workflow": workflow.pk,
            "path": workflow.path,
            "hash": workflow.record.hash,
            **_evidence(workflow.record.phases[-1]),
            "line": question.row.line,
            "offered": "" if question.options else question.row.cell(1),
            "revision": question.revision,
            "alone": "asks for a separate write root" if question.names_root else "",
        }
        fields = {"kind": kinds.RECORD, "text": question.text, "options": question.options, "detail": detail}
        request, _ = put(actor, workflow.project, cycle, queries.key_of(subject), subject, fields)
        text = f"asked a question in {_named(workflow)}"
        record(actor, "request.opened", text, cycle or workflow.project, request=request.pk, note=question.text)


def _evidence(phase: Phase) -> dict[str, Any]:
    """The start of what the asking phase says, for the card."""
    tables = [
        [heading, [[one_line(row.cell(at), 300) for at in (0, 1)] for row in rows[:CARD_ROWS]], len(rows[CARD_ROWS:])]
        for heading in ("OUTPUTS", "WARNINGS", "OWED")
        if (rows := phase.rows(heading))
    ]
    said = {name.lower(): one_line(phase.said(name), 500) for name in ("Purpose", "Touching")}
    return said | {"phase": one_line(phase.title), "tables": tables}


def hold_to_answer(now: Deciding) -> None:
    _hold(Workflow.objects.get(pk=now.request.detail["workflow"]))


def _hold(workflow: Workflow) -> None:
    """A phase that a person has answered, or that holds their answers, is no longer a draft."""
    workflow.kept_data = [each._replace(final=True) for each in workflow.kept]
    workflow.save(update_fields=["kept_data"])


def require_unwritten(actor: Actor, request: Request) -> None:
    workflow = Workflow.objects.filter(pk=request.detail["workflow"]).first()
    if not workflow or all(asked.subject != request.subject for asked in queries.questions(workflow)):
        raise Refused("The record has gone on from this answer, so it cannot be taken back. Tell the agent instead.")


def _named(workflow: Workflow) -> str:
    return f"{layout.ROOT}/{workflow.path}"


def _for_writing(actor: Actor, project: Project, cycle: Cycle | None, path: str) -> Workflow:
    workflow = project.workflows.filter(path=path).first() or Workflow(project=project, path=path)
    free = not workflow.cycle or workflow.cycle.stage in CLOSED
    # One job may go on with a record that it finds in the repository, and with none that is someone else's.
    if (workflow.sent_by or not free) and not access.workflows(actor).filter(pk=workflow.pk).exists():
        raise Refused(f"{_named(workflow)} belongs to other work. Keep this job's record in a file of its own.")
    if cycle and cycle.pk != workflow.cycle_id and free:
        workflow.cycle = cycle
        Workflow.objects.filter(pk=workflow.pk).update(cycle=cycle)
    return workflow


def _take(actor: Actor, workflow: Workflow, text: str, verb: str) -> None:
    workflow.sent_by, workflow.unreadable, workflow.changed_at = actor.name, "", timezone.now()
    store(workflow, text, f"on {workflow.changed_at:%Y-%m-%d at %H:%M} UTC")
    about = workflow.cycle or workflow.project
    record(actor, "workflow.written", f"{verb} {_named(workflow)}", about, hash=workflow.record.hash)
