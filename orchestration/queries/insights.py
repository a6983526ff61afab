"""The figures on agents and models, in a fixed number of queries."""

import json
from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Any, Literal

from django.db import connection
from django.db.models import Min
from django.db.models.expressions import RawSQL
from django.db.models.functions import Coalesce
from django.utils import timezone
from pydantic import BaseModel, Field

from orchestration.models import AgentRun, Cycle, Dispatch, Event, Request, Submission
from orchestration.rules import insights
from orchestration.rules.insights import Offered, Story
from orchestration.rules.roles import AGENT, Actor

from . import access

Table = Literal["writers", "cycles", "weeks"]


class Question(BaseModel):
    project: str = ""
    by: Literal["both", "agent", "model"] = "both"
    days: int = Field(90, ge=0, le=36_500, description="Cycles with work in the last so many days; 0 for all.")


def _listed(ids: Iterable[int]) -> RawSQL:
    """For `in`, as one value. There may be more ids than a statement can have values."""
    if connection.vendor == "postgresql":
        return RawSQL("SELECT unnest(%s::bigint[])", [list(ids)])
    return RawSQL("SELECT value FROM json_each(%s)", [json.dumps(list(ids))])


def stories(actor: Actor, asked: Question) -> list[Story]:
    actor.require_more_than_reviewer("read the insights")
    now, projects = timezone.now(), access.projects(actor)
    if asked.project or actor.token_id:
        projects = projects.filter(pk=access.project(actor, asked.project).pk)
    elif projects.filter(is_demo=False).exists():
        projects = projects.filter(is_demo=False)
    slugs, root = dict(projects.values_list("pk", "slug")), Coalesce("cycle__whole", "cycle")
    submitted, started = Submission.objects.order_by().values(root=root), AgentRun.objects.order_by().values(root=root)
    if asked.days:
        since = now - timedelta(days=asked.days)
        submitted, started = submitted.filter(created_at__gte=since), started.filter(started_at__gte=since)
    roots = Cycle.objects.filter(pk__in=submitted.union(started, all=True), project__in=_listed(slugs))
    found = {
        pk: Story(slugs[project], key, title, _outcome(stage, green))
        for pk, project, key, title, stage, green in roots.order_by("id").values_list(
            "pk", "project", "key", "title", "stage", "landed_accepted"
        )
    }
    parts = Cycle.objects.filter(whole__in=_listed(found)).values_list("pk", "whole")
    story_of = found | {part: found[whole] for part, whole in parts if whole}
    _add_submissions(story_of, _add_runs(story_of))
    _add_waits(story_of, now)
    return [story for story in found.values() if story.writers]


def _outcome(stage: str, green: bool) -> str:
    if stage == "accepted" or (stage == "landed" and green):
        return "accepted"
    return "dropped" if stage in ("landed", "cancelled") else "open"


def _add_runs(story_of: dict[int, Story]) -> dict[int, tuple[str, str]]:
    """Gives the agent and model behind each run's token."""
    behind = {}
    columns = ("cycle", "token", "job", "agent", "model", "dispatch__model", "cost", "input_tokens", "output_tokens")
    runs = AgentRun.objects.filter(cycle__in=_listed(story_of)).exclude(ending="unstarted")
    for cycle, token, job, agent, model, asked_for, cost, sent, received in runs.values_list(*columns):
        story = story_of[cycle]
        story.costs.append(cost)
        if sent is not None or received is not None:
            story.tokens = (story.tokens or 0) + (sent or 0) + (received or 0)
        if job == "writer":
            behind[token] = (agent, model or asked_for or "")
            story.writers.add(behind[token])
    return behind


def _add_submissions(story_of: dict[int, Story], behind: dict[int, tuple[str, str]]) -> None:
    """Without a runner, the agent is the token's name, and the model is that of the dispatch before."""
    models: dict[int, list[tuple[datetime, str]]] = defaultdict(list)
    cycles = _listed(story_of)
    sent = Dispatch.objects.filter(revision__cycle__in=cycles, role="writer").exclude(model="", answered_by="")
    for cycle, at, model, answered in sent.order_by("-id").values_list(
        "revision__cycle", "created_at", "model", "answered_by"
    ):
        models[cycle].append((at, answered or model))
    columns = ("cycle", "token", "by", "created_at", "score", "parts")
    for cycle, token, by, at, score, merged in Submission.objects.filter(cycle__in=cycles).values_list(*columns):
        if not merged:
            story = story_of[cycle]
            model = next((name for when, name in models[cycle] if when <= at), "")
            agent, model = behind.get(token) or (by.removesuffix(AGENT), model)
            story.offered.append(Offered(cycle, agent, model, at, score))
            story.writers.add((agent, model))


def _add_waits(story_of: dict[int, Story], now: datetime) -> None:
    asked = Request.objects.filter(cycle__in=_listed(story_of)).values_list("pk", "cycle", "state", "created_at")
    rows = list(asked.annotate(Min("decisions__created_at")))
    dropped = {cycle for _, cycle, state, *_ in rows if state == Request.State.WITHDRAWN}
    events = Event.objects.filter(cycle_id__in=_listed(dropped), kind="request.withdrawn").order_by()
    withdrawn = {data["request"]: at for data, at in events.values_list("data", "at")}
    for pk, cycle, _, opened, decided in rows:
        story_of[cycle].waits.append((opened, decided or withdrawn.get(pk) or now))


def report(actor: Actor, asked: Question, *, with_cycles: bool = True) -> dict[str, Any]:
    found = stories(actor, asked)
    offered = [each for story in found for each in story.offered]
    return asked.model_dump() | {
        "total": insights.figures(found, offered),
        "writers": insights.by_writer(found, asked.by),
        "weeks": insights.by_week(offered, timezone.now().date()),
        "cycles": [story.row() for story in found] if with_cycles else [],
    }


def columns(table: Table, by: str) -> list[str]:
    """Known without a row, so that an empty export still has its header."""
    if table == "writers":
        return [*insights.GROUPINGS[by], *insights.figures([], [])]
    return list(Story("", "", "", "").row() if table == "cycles" else insights.by_week([], timezone.now().date())[0])
