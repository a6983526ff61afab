"""The list of cycles, and one cycle: its gate on top, and a tab below."""

from itertools import pairwise
from typing import Any

from django.http import HttpResponse
from django.shortcuts import redirect, render

from orchestration.actions import (
    approvals,
    briefs,
    cycles,
    deliveries,
    dispatching,
    landing,
    runs,
    submissions,
    target,
    waivers,
)
from orchestration.models import Cycle, Dispatch, Event, Run
from orchestration.queries import access
from orchestration.queries.cycles import (
    current_checks,
    cycle_setting,
    pull_request,
    search,
    strays_beside,
    warnings,
)
from orchestration.queries.desk import news
from orchestration.queries.gate import claimed_exit, moved_to, open_requests, standing_decisions, verdict_for
from orchestration.queries.waivers import waiver_subject
from orchestration.queries.workstreams import parts_of
from orchestration.rules.brief import Draft, differences
from orchestration.rules.contract import unpinned
from orchestration.rules.errors import GitFailed, NotFound, Problem
from orchestration.rules.kinds import WAIVER
from orchestration.rules.verdict import CLOSED, STAGES, Verdict

from . import cycle_rows, desk, diffs, packages, reviews, runner, screens
from .briefs import prompt_views
from .cards import card, for_cards
from .pages import Visit, long_paged, no_such_button, number, page, paged
from .runs import run_view

TABS = ("brief", "contract", "prompts", "diff", "checks", "review", "screens", "timeline", "agents", "anchors", "tasks")


@page("GET")
def index(request: Visit) -> HttpResponse:
    stage, words = request.GET.get("stage", "open"), request.GET.get("q", "")
    found = search(access.cycles(request.actor, request.GET.get("project", "")), stage, words)
    listed = long_paged(request, found, cycle_rows.read)
    context = {
        "page": listed,
        "rows": cycle_rows.html(listed),
        "projects": access.projects(request.actor),
        "stages": ("open", "blocked", *STAGES, "all"),
        "stage": stage,
        "any_cycles": access.cycles(request.actor).exists,
    }
    return render(request, "cycles/index.html", context)


@page("GET", "POST")
def show(request: Visit, slug: str, key: str, tab: str = "") -> HttpResponse:
    cycle = access.cycle(request.actor, key, slug)
    tab = tab or ("contract" if cycle.at_desk else "diff" if cycle.submission else "brief")
    if tab not in TABS:
        raise NotFound(f"A cycle has no tab called {tab}.")
    refusal = None
    if request.method == "POST":
        try:
            _act(request, cycle)
            # Without its tab, the address would lead elsewhere as soon as the cycle has moved on.
            return redirect(f"{cycle.get_absolute_url()}{tab}/" if tab == "contract" else request.get_full_path())
        except Problem as problem:
            refusal, cycle = problem, access.cycle(request.actor, key, slug)
    verdict, checks = judged(cycle), current_checks(cycle)
    waiting = for_cards([asked.pk for asked in open_requests([cycle.pk])], [cycle.project])
    own = set(cycle.change.own_commits or []) if cycle.change and not cycle.landed else set()
    may_waive = not cycle.halt and not approvals.barred(request.actor, cycle.project, WAIVER)
    agents = runner.strip(request, cycle)
    applies: dict[str, object] = {"agents": agents, "screens": cycle.brief.ui or verdict.get("screens")}
    applies |= {"anchors": cycle.brief.anchors, "tasks": cycle.root.has_packages}
    context = {
        "cycle": cycle,
        "brief": cycle.brief,
        "verdict": verdict,
        "blocked": verdict.state == "blocked",
        "gate": [
            (r, waiver_subject(cycle, r) if r.waivable and may_waive else "")
            for r in verdict.requirements
            if r.reason != "needs a submission"
        ],
        "cards": [card(asked) for asked in waiting],
        "checks": checks,
        "warnings": warnings(cycle, checks),
        "strays": [] if cycle.landed or verdict.ask or not cycle.submission else strays_beside(cycle),
        "own_commits": cycle.project.strays.filter(commit__in=own, foreign=False) if own else [],
        "decisions": {
            d.request.kind: d for d in standing_decisions(cycle) if cycle.revision.shares_plan(d.revision_id)
        },
        "parents": cycle.parents.select_related("project"),
        "workstreams": parts_of(cycle),
        "contradicted": [
            run.pk
            for run in checks
            if cycle.submission
            and run.kind == Run.Kind.VERIFY
            and run.failed
            and claimed_exit(cycle.submission, run.check_data["verify"]) == 0
        ],
        "closed": verdict.stage in CLOSED,
        "news": news(cycle),
        "issue_link": getattr(cycle, "issue_link", None),
        "pull_request": pull_request(cycle),
        "tab": tab,
        "agents": agents,
        "tabs": [name for name in TABS if name == tab or applies.get(name, True)],
        "refusal": refusal,
        "typed": request.POST,
    }
    context |= _tab(request, cycle, verdict, checks, tab)
    return render(request, f"cycles/{tab}.html", context, status=422 if refusal else 200)


def judged(cycle: Cycle) -> Verdict:
    """A page still shows a cycle whose repository cannot be read, with a gate that says so."""
    try:
        return verdict_for(cycle, moved_to=moved_to(cycle))
    except GitFailed as error:
        return verdict_for(cycle, unreadable=error.message)


def _act(request: Visit, cycle: Cycle) -> None:
    actor, form = request.actor, request.POST
    match form.get("do"):
        case "waive":
            said = (form.get(name, "") for name in ("requirement", "reason", "subject"))
            waivers.waive(actor, cycle, *said, item=number(form.get("item")) or None)
        case "submit":
            submissions.submit(actor, cycle, form.get("commit", "").strip(), report=form.get("report", ""))
        case "rerun":
            runs.rerun(actor, cycle)
        case "dispatch":
            dispatching.dispatch(actor, cycle, form.get("role", ""))
        case "land":
            landing.ask_to_land(actor, cycle)
        case "held" | "cancelled" as how:
            cycles.halt(actor, cycle, how, form.get("reason", ""))
        case "release":
            deliveries.release(actor, cycle, form.get("window", ""))
        case "reopen":
            cycles.reopen(actor, cycle)
        case "acknowledge":
            target.acknowledge(actor, cycle.project, [number(stray) for stray in form.getlist("stray")])
        case "take-issue" if link := getattr(cycle, "issue_link", None):
            briefs.revise(actor, cycle, Draft(), from_issue=link.url)
        case deed if deed in desk.DEEDS:
            desk.act(request, cycle)
        case deed if deed in runner.DEEDS:
            runner.act(request, cycle)
        case deed if deed in reviews.DEEDS:
            reviews.act(request, cycle)
        case deed if deed in screens.DEEDS:
            screens.act(request, cycle)
        case _:
            raise no_such_button()


def _tab(request: Visit, cycle: Cycle, verdict: Verdict, checks: list[Run], tab: str) -> dict[str, Any]:
    if tab == "diff":
        return diffs.file_list(request, cycle, verdict)
    if tab == "contract":
        return desk.tab(request, cycle.root)
    if tab == "review":
        return reviews.tab(request, cycle, verdict)
    if tab == "agents":
        return runner.tab(request, cycle)
    if tab == "screens":
        return screens.tab(cycle)
    if tab in ("anchors", "tasks"):
        return packages.tab(request, cycle, tab)
    if tab == "timeline":
        return {"page": paged(request, Event.objects.filter(cycle_id=cycle.pk).order_by("-number"), 100)}
    if tab == "checks":
        earlier = cycle.runs.filter(kind=Run.Kind.VERIFY).exclude(pk__in=[run.pk for run in checks]).order_by("-id")
        return {"runs": [run_view(run, tail=200_000 // len(checks)) for run in checks], "page": paged(request, earlier)}
    if tab == "prompts":
        return {
            "prompts": prompt_views(cycle.brief, cycle_setting(cycle)),
            "dispatches": Dispatch.objects.filter(revision__cycle=cycle).select_related("revision").order_by("-id"),
        }
    revisions = list(cycle.revisions.order_by("-number")[:21])
    changes = [differences(old.brief, new.brief) for new, old in pairwise(revisions)]
    return {
        "revisions": list(zip(revisions[:20], [*changes, []], strict=False)),
        "unpinned": unpinned(cycle.brief.contract),
    }
