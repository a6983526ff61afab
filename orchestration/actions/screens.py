"""Uploading screenshots, and judging screens."""

from collections.abc import Sequence

from orchestration.formats.screen_verdicts import PageVerdict, no_verdict, read_verdicts
from orchestration.models import Cycle, Project, Request, ScreenVerdict, Shot
from orchestration.queries.runner import require_no_writer
from orchestration.queries.screens import Sheet
from orchestration.rules.errors import Forbidden, NotFound, Refused
from orchestration.rules.limits import require_within
from orchestration.rules.requirement import VISUAL_JUDGE
from orchestration.rules.roles import Actor
from orchestration.rules.screens import screen_name
from orchestration.rules.words import count, one_line, short, some

from . import pictures, scheduling
from .base import record, writing
from .settle import changing, require_open


def upload(actor: Actor, cycle: Cycle, name: str, content: bytes) -> None:
    """For the present submission. It takes the place of an earlier upload of the same name."""
    actor.require_role("upload a screenshot", "writer", "coordinator", within=cycle.project_id)
    name, seen = screen_name(name), cycle.submission
    require_open(cycle)
    if seen is None:
        raise Refused("A screenshot is of a submission. Submit the work first, or use `submit --screenshot FILE`.")
    require_within("screens", Shot.objects.filter(submission=seen, run=None).count() + 1)
    picture = pictures.keep_upload(content)
    with changing(cycle) as cycle:
        if cycle.head != seen.commit:
            raise Refused("Another commit was submitted meanwhile. Take the screenshot of that one.", code="moved")
        last = cycle.shots.filter(submission=cycle.submission, run=None, name=name).order_by("id").last()
        if last and not last.withdrawn and (last.picture_id, last.token_id) == (picture.pk, actor.token_id):
            return  # A retry.
        who = {"uploaded_by": actor.name, "token_id": actor.token_id}
        cycle.shots.create(project=cycle.project, submission=cycle.submission, name=name, picture=picture, **who)
        cycle.has_uploads = True
        text = f"uploaded the screen {one_line(name)} for {short(cycle.head)}"
        record(actor, "screen.uploaded", text, cycle, name=name, pixels=picture.pk, commit=cycle.head)


def withdraw_upload(actor: Actor, cycle: Cycle, name: str) -> None:
    actor.require_role("remove a screenshot", "writer", "coordinator", within=cycle.project_id)
    with changing(cycle) as cycle:
        name = screen_name(name)
        shown = Shot.objects.filter(run=None, submission__in=Sheet(cycle).same_change, name=name, withdrawn=False)
        if not shown.update(withdrawn=True):
            raise NotFound(f"No upload is called {one_line(name)!r}. `cyclegate screens` lists them.")
        record(actor, "screen.removed", f"removed the upload {one_line(name)}", cycle, name=name)


def judge(actor: Actor, cycle: Cycle, subject: str, lines: str, *, pass_rest: bool = False) -> None:
    """A person may judge some screens and leave the others. An agent's answer is whole, or it is no verdict."""
    actor.require_role("judge screens", VISUAL_JUDGE, within=cycle.project_id)
    if pass_rest:
        actor.require_person("pass all the rest at once", VISUAL_JUDGE, within=cycle.project_id)
    given = read_verdicts(lines)
    with changing(cycle) as cycle:
        sheet = _as_shown(cycle, subject)
        require_no_writer(actor, cycle)
        if actor.token_id in sheet.writers:
            raise Forbidden("This token submitted the work, so it cannot judge it. A judge needs its own token.")
        named = {each.page for each in given}
        left = [entry.page for entry in sheet.pending if entry.page not in named]
        if pass_rest:
            given += [PageVerdict(page=page, verdict="pass") for page in left]
        elif left and not actor.is_person:
            raise no_verdict(f"The answer is partial: page {some(list(map(str, left)), 20)} has no line.")
        if not given:
            raise no_verdict("The answer has no verdict in it.")
        _write(actor, sheet, given)


def with_acceptance(actor: Actor, cycle: Cycle, subject: str, request: Request) -> None:
    """An operator who also judges passes the screens on the acceptance card. The caller holds the write lock."""
    if not (pending := Sheet.as_shown(cycle, subject).pending) or cycle.whole_id:
        return
    if not subject:
        raise Refused(f"{count(len(pending), 'screen')} still to judge. Tick that you looked, or judge each one.")
    passes = [PageVerdict(page=entry.page, verdict="pass") for entry in pending]
    _write(actor, _as_shown(cycle, subject), passes, request)


def _as_shown(cycle: Cycle, subject: str) -> Sheet:
    sheet = Sheet.as_shown(cycle, subject)
    if not sheet.subject:
        raise Refused(f"Cycle {cycle.key} has no screens to judge just now.", code="moved")
    if subject != sheet.subject:
        raise Refused("The screens changed after you looked at them. Look again, then judge.", code="moved")
    return sheet


def _write(actor: Actor, sheet: Sheet, given: Sequence[PageVerdict], ticked_with: Request | None = None) -> None:
    rows = []
    for each in given:
        if each.page > len(sheet.entries):
            raise no_verdict(f"There is no page {each.page}. The last is {len(sheet.entries)}.")
        entry = sheet.entries[each.page - 1]
        # The gate holds such a screen whatever is said of it, and a line for every page is a proper answer.
        if entry.shot.judged and not (entry.fault and each.verdict == "pass"):
            rows.append(
                ScreenVerdict(
                    cycle=sheet.cycle.root,
                    name=entry.shot.name,
                    pixels=entry.shot.judged,
                    criteria=sheet.criteria_digest(entry.criteria),
                    uploaded=entry.facts.uploaded,
                    passed=each.verdict == "pass",
                    evidence=each.evidence,
                    issues=[issue.model_dump(exclude_none=True) for issue in each.issues],
                    by=actor.name,
                    by_agent=not actor.is_person,
                    token_id=actor.token_id,
                    ticked_with=ticked_with,
                )
            )
    failed = [row.name for row in rows if not row.passed]
    text = f"passed {count(len(rows) - len(failed), 'screen')}" + (f" and failed {some(failed)}" if failed else "")
    said = [{"name": row.name, "pixels": row.pixels, "passed": row.passed, "issues": row.issues} for row in rows]
    event = record(actor, "screens.judged", one_line(text, 500), sheet.cycle, commit=sheet.cycle.head, verdicts=said)
    for row in rows:
        row.event = event.number
    ScreenVerdict.objects.bulk_create(rows)


def decline(actor: Actor, project: Project) -> None:
    actor.require_person("decline screenshots", within=project.pk)
    with writing():
        Project.objects.filter(pk=project.pk).update(declined_screens=True)
        record(actor, "project.screens", "declined to set up screens", project)


def try_screens(actor: Actor, project: Project) -> None:
    actor.require_person("try the project's screens", within=project.pk)
    with writing():
        project = Project.objects.get(pk=project.pk)
        if project.conventions.screens.taken:
            scheduling.capture_target(project)
            record(actor, "project.trial", f"tried the screens on {project.target_branch}", project)
