"""What can be done with a recorded cycle: correct its range, or put it under the gate."""

from django.utils import timezone

from orchestration.git.repo import check_revision
from orchestration.models import Cycle, Project, RangeCorrection, RecordedCycle
from orchestration.rules.brief import Draft
from orchestration.rules.errors import BadInput, Refused
from orchestration.rules.roles import Actor
from orchestration.rules.words import short

from . import intake
from .base import record, writing
from .briefs import open_cycle


def correct_range(actor: Actor, recorded: RecordedCycle, base: str, head: str) -> None:
    actor.require_person("correct a range", within=recorded.project_id)
    project = recorded.project
    base, head = _commit(project, base.strip(), "base"), _commit(project, head.strip(), "head")
    if base == head:
        raise BadInput("Base and head are the same commit. Give the commit before the work as the base.", field="base")
    with writing():
        fields = {"base": base, "head": head, "by": actor.name, "created_at": timezone.now()}
        RangeCorrection.objects.update_or_create(project=project, key=recorded.key, defaults=fields)
        text = f"corrected the range of recorded cycle {recorded.key} to {short(base)}..{short(head)}"
        record(actor, "records.range", text, project, key=recorded.key, base=base, head=head)


def forget_correction(actor: Actor, recorded: RecordedCycle) -> None:
    actor.require_person("correct a range", within=recorded.project_id)
    with writing():
        if RangeCorrection.objects.filter(project=recorded.project, key=recorded.key).delete()[0]:
            text = f"withdrew the correction to the range of recorded cycle {recorded.key}"
            record(actor, "records.range", text, recorded.project, key=recorded.key)


def _commit(project: Project, revision: str, field: str) -> str:
    """The commit that a revision names, brought into our copy and kept there."""
    commit = intake.named(project, check_revision(revision, field))
    if not commit or not project.store.take(project.source, commit, revision, known=[project.target_tip]):
        raise BadInput(f"{project.slug} has no commit {revision!r}. Give a commit id or a branch.", field=field)
    return commit


def adopt(actor: Actor, recorded: RecordedCycle, draft: Draft) -> Cycle:
    """Open a real cycle on the same branch. The recorded review counts for nothing at the gate."""
    actor.require_role("adopt a cycle", "coordinator", within=recorded.project_id)
    if not recorded.branch:
        raise Refused(
            f"Cycle {recorded.key} is already on {recorded.project.target_branch}, so there is nothing left to gate. "
            "Only an open cycle can be adopted."
        )
    if recorded.project.cycles.filter(key=recorded.key).exists():
        raise Refused(f"There is already a cycle {recorded.key} under the gate. See `cyclegate status {recorded.key}`.")
    # Axes that the records leave out come from the conventions, as in any other cycle.
    given = {"title": draft.title or recorded.title, "contract": recorded.contract or {}}
    return open_cycle(actor, recorded.project, draft.model_copy(update=given), key=recorded.key, branch=recorded.branch)
