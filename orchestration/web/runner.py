"""A project's runners and switches, a cycle's agents, and one run's activity as it streams in."""

import shlex
from typing import Any

from django import forms
from django.conf import settings
from django.http import HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from orchestration.actions import accounts, runner
from orchestration.formats import ansi
from orchestration.models import AgentRun, Assignment, Cycle, Runner
from orchestration.queries import access
from orchestration.queries.runner import activity, family, held_up, policy, spent
from orchestration.rules.limits import limit
from orchestration.rules.runner import Budget

from . import pages
from .filters import text
from .pages import Visit, page, paged
from .projects import program

DEEDS = ("start-agents", "stop-agents")


class BudgetForm(forms.Form):
    dollars = forms.FloatField(label="US dollars", min_value=0.01, max_value=10**9, required=False)
    tokens = forms.IntegerField(
        min_value=1, max_value=10**12, required=False, help_text="Input and output, without reads from a cache."
    )


@page("GET", "POST")
def show(request: Visit, slug: str) -> HttpResponse:
    project, deed, command = access.project(request.actor, slug), request.POST.get("do"), ""
    rules = policy(project)
    form = BudgetForm(request.POST) if deed == "budget" else BudgetForm(initial=rules.budget_data)
    if deed in ("pause", "resume"):
        runner.pause(request.actor, project, paused=deed == "pause")
        return redirect(request.path)
    if form.is_valid():
        runner.set_budget(request.actor, project, Budget(**form.cleaned_data))
        return redirect(request.path)
    if deed == "token":
        secret = accounts.create_token(request.actor, project, "runner", ["runner"])
        command = (
            f"CYCLEGATE_URL={shlex.quote(settings.BASE_URL)} CYCLEGATE_TOKEN={secret} {program()} run --agent claude"
        )
    runs = access.agent_runs(request.actor).filter(project=project)
    context = {
        "project": project,
        "policy": rules,
        "form": form,
        "command": command,
        "runners": project.runners.exclude(state=Runner.State.LEFT).order_by("id"),
        "held_up": held_up(project),
        "spent": spent(runs),
        "page": paged(request, runs.order_by("-id")),
    }
    return render(request, "runner/project.html", context, status=422 if form.errors else 200)


def act(request: Visit, cycle: Cycle) -> None:
    (runner.start if request.POST["do"] == "start-agents" else runner.stop)(request.actor, cycle)


def strip(request: Visit, cycle: Cycle) -> dict[str, Any]:
    """What every tab of a cycle shows of its agents."""
    assigned = list(Assignment.objects.filter(family(cycle.root)).select_related("cycle__project"))
    if not assigned:
        return {}
    own = [each for each in assigned if cycle.pk in (each.cycle_id, each.cycle.whole_id)]
    due = cycle.stage in ("working", "review") and cycle.next_actor not in ("operator", "coordinator")
    return {
        "running": list(access.agent_runs(request.actor).filter(family(cycle), ending="").order_by("id")),
        "held_up": [each for each in own if each.halted or each.stuck]
        if cycle.stage in ("planning", "working", "checking", "review")
        else [],
        "paused_by": due and policy(cycle.project).paused_by,
        "no_runner": due and not cycle.project.runners.filter(state=Runner.State.UP).exists(),
    }


def tab(request: Visit, cycle: Cycle) -> dict[str, Any]:
    runs = access.agent_runs(request.actor).filter(family(cycle))
    listed = paged(request, runs.order_by("-id"))
    shown = [run for run in listed if not run.ending] or list(listed)[:1]
    return {"page": listed, "spent": spent(runs), "views": [_view(run, 200) for run in shown]}


def _html(lines: list[dict[str, Any]]) -> SafeString:
    rows = ((line["kind"], line["kind"], _folded(line["kind"], line["text"])) for line in lines)
    return format_html_join("", '<div class="act act-{}"><b>{}</b> <div>{}</div></div>', rows)


def _folded(kind: str, printed: str) -> SafeString:
    printed = ansi.ESCAPE.sub("", printed).strip("\n")
    if kind not in ("prompt", "output", "thought") or printed.count("\n") < 6:
        return text(printed)
    first, _, rest = printed.partition("\n")
    return format_html("<details><summary>{}</summary>{}</details>", text(first), text(rest))


def _view(run: AgentRun, most: int) -> dict[str, Any]:
    lines = activity(run, max(0, run.lines - most), most)
    return {"run": run, "log": _html(lines), "earlier": lines[0]["number"] - 1 if lines else run.lines}


@page("GET", "POST")
def show_run(request: Visit, number: int) -> HttpResponse:
    run = access.agent_run(request.actor, number)
    if request.method == "POST":
        runner.stop_run(request.actor, run)
        return redirect(f"{run.cycle.get_absolute_url()}agents/" if run.cycle else run)
    return render(request, "runner/show.html", {"view": _view(run, limit("activity")), "run": run})


@page("GET")
def more(request: Visit, number: int) -> HttpResponse:
    run, after = access.agent_run(request.actor, number), pages.number(request.GET.get("after"))
    lines = activity(run, after)
    after = lines[-1]["number"] if lines else after
    return JsonResponse({"html": _html(lines), "after": after, "more": not run.ending or after < run.lines})
