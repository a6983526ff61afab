"""One run of an agent: its start, what its runner reports of it, and its end."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any, NamedTuple

from django.utils import timezone

from orchestration.formats.masking import Masker
from orchestration.models import (
    Activity,
    AgentRun,
    Assignment,
    Cycle,
    Message,
    Request,
    Review,
    Runner,
    ScreenVerdict,
    Submission,
    Token,
)
from orchestration.queries.runner import open_requests, policy, spent_of_budget
from orchestration.rules import kinds
from orchestration.rules.errors import Refused
from orchestration.rules.limits import limit
from orchestration.rules.roles import CYCLEGATE
from orchestration.rules.runner import ENDINGS, Offer, Usage
from orchestration.rules.words import one_line

from . import accounts, mail, outcomes, returns
from .base import record, withdraw, writing
from .settle import resettle

TIME_TO_DELIVER = timedelta(minutes=15)


class Started(NamedTuple):
    run: AgentRun
    secret: str
    dollars: float | None  # the most that it may spend


def begin(runner: Runner, job: str, offer: Offer, cycle: Cycle | None, dollars: float | None, **more: Any) -> Started:
    """The caller holds the write lock."""
    expires = timezone.now() + timedelta(seconds=offer.seconds) + TIME_TO_DELIVER
    name = f"{offer.name} as {job.replace('_', ' ')}"
    token, secret = accounts.mint(runner.project, name, [job], for_one_job=True, cycle=cycle, expires_at=expires)
    run = runner.runs.create(project=runner.project, cycle=cycle, token=token, job=job, agent=offer.name, **more)
    text = f"had {runner.name} start {name}"
    record(CYCLEGATE, "agent.started", text, cycle or runner.project, run=run.pk, dollars=dollars)
    return Started(run, secret, dollars)


def heard_from(runner: Runner) -> None:
    if not Runner.objects.filter(pk=runner.pk, state=Runner.State.UP).update(seen_at=timezone.now(), missed=0):
        raise Refused("This runner was given up for lost. Sign on again.", code="runner_lost")


def report(
    run: AgentRun, first: int, lines: Sequence[tuple[str, str]], usage: Usage, folder: str, ending: str, note: str
) -> AgentRun:
    """Lines are numbered from `first` and usage is a total, so a report that is sent twice has one effect."""
    mask = Masker(run.project.secrets.values())
    with writing():
        run = AgentRun.objects.select_related("project", "cycle", "runner", "dispatch").get(pk=run.pk)
        new = [
            Activity(run=run, number=number, kind=kind, text=mask(text))
            for number, (kind, text) in enumerate(lines, first)
            if number > run.lines
        ]
        if new:
            run.lines = Activity.objects.bulk_create(new)[-1].number
            run.activity.filter(number__lte=run.lines - limit("activity")).delete()
        for name, value in usage.model_dump(exclude={"substituted"}, exclude_defaults=True).items():
            setattr(run, name, value)
        run.folder = folder or run.folder
        run.save()  # What a lost runner still reports is kept too, since that was spent all the same.
        if not run.ending:
            heard_from(run.runner)
            if ending:
                end(run, run.stop or ending, mask(note), substituted=usage.substituted)
    return run


def orders(run: AgentRun) -> dict[str, Any]:
    """What the runner needs to know after each report."""
    stop = run.ending or run.stop
    if not stop and run.cycle and (run.cycle.halt or run.cycle.landed):
        stop = "stopped"
    if not stop and (spent_of_budget(run.cycle) if run.cycle else run.spend).exceeds(policy(run.project).budget):
        stop = "budget"
    handed_in: Any = {"reviewer": Review, "visual_judge": ScreenVerdict}.get(run.job, Submission)
    return {
        "stop": stop,
        "asking": _is_asking(run),
        "delivered": handed_in.objects.filter(token=run.token_id).exists(),
    }


def _is_asking(run: AgentRun) -> bool:
    return open_requests(AgentRun.objects.filter(pk=run.pk)).exists()


def end(run: AgentRun, ending: str, note: str, *, substituted: bool = False) -> None:
    """The caller holds the write lock."""
    # The next run gets the answer to anything else, but nobody is left to use a permission.
    withdraw(Request.objects.filter(token=run.token_id, kind=kinds.PERMISSION))
    if ending == "asked" and not _is_asking(run):  # It starts again with no person's say, so this run must count.
        ending, note = "overtaken", "what it asked is no longer open"
    run.ending, run.note, run.ended_at = ending, one_line(note, 1_000), timezone.now()
    run.save()
    Token.objects.filter(pk=run.token_id, revoked_at=None).update(revoked_at=run.ended_at)
    how = ENDINGS[ending].words + (f": {run.note}" if run.note else "")
    text = f"saw {run.agent} end as {run.role}: {one_line(how, 300)}"
    record(CYCLEGATE, "agent.ended", text, run.cycle or run.project, run=run.pk, ending=ending, spend=str(run.spend))
    if run.dispatch:
        # A client resolves an alias such as "sonnet" by itself, which is no substitution.
        told = substituted or run.dispatch.model in ("", run.model)
        outcomes.observed(run.dispatch, ENDINGS[ending].failure, how, run.model if told else "")
    for message in Message.objects.filter(pk=run.message_id or 0, state=Message.State.HELD):
        if ending not in ("paused", "interrupted"):  # Then the runner keeps it in hand.
            returns.drop(CYCLEGATE, message, f"{run.agent}: {how}", for_good=ending in ("stopped", "budget"))
    if run.cycle and ending == "unstarted":
        Assignment.objects.filter(cycle=run.cycle).update(halted=f"{run.agent} {how}")
        tell_held_up(run.cycle, f"{run.agent} {how}")


def alert_key(cycle: Cycle) -> str:
    return f"held-up:{cycle.pk}"


def tell_held_up(cycle: Cycle, reason: str) -> None:
    path = f"{cycle.get_absolute_url()}agents/"
    mail.alert(cycle, alert_key(cycle), "decide how the agents go on", f"The runner cannot go on: {reason}", path)
    resettle(cycle)
