"""Runners: signing on, claiming work and reporting on it; and the switches that steer them."""

from typing import Annotated, Any, Literal

from django.http import HttpResponse
from ninja import Router
from pydantic import Field, StringConstraints

from orchestration.actions import agent_runs, claiming, runner
from orchestration.queries import access, history
from orchestration.queries.runner import activity, describe_run, describe_runners, family, policy
from orchestration.rules.runner import ENDINGS, LINE_KINDS, LONGEST_LINE, MOST_LINES, Budget, Job, Offer, Usage
from orchestration.rules.strict import Strict

from .auth import Call
from .schemas import Document, Items, Number, PageSize, Seconds, page_of

router = Router(tags=["runners"])
Line = tuple[
    Literal[LINE_KINDS],  # type: ignore[valid-type]
    Annotated[str, StringConstraints(max_length=LONGEST_LINE, strip_whitespace=False)],
]


class RunnerIn(Strict):
    machine: str = Field(min_length=1, max_length=1_000, description="The machine's name.")
    agents: dict[Job, Annotated[list[Offer], Field(max_length=20)]]
    only: list[str] = Field([], max_length=1_000, description="Take these cycles, and no others.")
    jobs: int = Field(2, ge=1, le=64, description="How many agents it runs at once.")
    retry_seconds: int = Field(30, ge=0, le=86_400, description="The wait after a transport failure.")


class ClaimIn(Strict):
    holding: list[Number] = Field([], max_length=64, description="The runs that it is busy with.")
    branches: list[str] = Field([], description="Its repository's branches. A cycle that has one was begun by someone.")


class ReportIn(Strict):
    first: int = Field(1, ge=1, le=10**12, description="The number of the first of `lines`.")
    lines: list[Line] = Field([], max_length=MOST_LINES)
    usage: Usage = Usage()
    folder: str = Field("", max_length=4_096)
    ending: Literal[("", *ENDINGS)] = ""  # type: ignore[valid-type]
    note: str = Field("", max_length=LONGEST_LINE)


class PauseIn(Strict):
    paused: bool


@router.post("/runners", response=Document)
def sign_on(request: Call, data: RunnerIn) -> Any:
    """Announce a runner, and the names of its agents. It needs a token with the role `runner`."""
    agents = {str(job): offers for job, offers in data.agents.items()}
    made = runner.sign_on(request.auth, data.machine, agents, data.only, data.jobs, data.retry_seconds)
    return {"id": made.pk, "project": made.project.slug, "only": made.only}


@router.delete("/runners/{id}", response=Document)
def sign_off(request: Call, id: Number) -> Any:
    """The runner shuts down, and is not to be reported lost."""
    runner.sign_off(request.auth, access.runner(request.auth, id))
    return {"id": id}


@router.post("/runners/{id}/claims", response=Document)
def claim_work(request: Call, id: Number, data: ClaimIn) -> Any:
    """The next job, if there is one, with a token that is good for that job alone. The answer holds no command."""
    event, mine = history.head().number, access.runner(request.auth, id)
    claim = claiming.claim(request.auth, mine, data.holding, data.branches)
    rules = policy(mine.project)
    answer: Document = {"run": None, "soon": claim.soon, "paused_by": rules.paused_by or None, "event": event}
    if claim.started:
        run, secret, dollars = claim.started
        answer["run"] = describe_run(run) | {
            "token": secret,
            "prompt": run.dispatch.prompt if run.dispatch else "",
            "dollars_left": dollars,
        }
    return answer


@router.get("/runners", response=Document)
def list_runners(request: Call, response: HttpResponse, project: str = "", after: Number = 0, wait: Seconds = 0) -> Any:
    """The runners, the switches, and the cycles that are held up. With `wait`, held until the project has an event."""
    request.auth.require_more_than_reviewer("see the runners")
    event, where = history.head().number, access.project(request.auth, project)
    history.hold(response, where, after, wait, event)
    return describe_runners(where) | {"event": event}


@router.put("/runner-pause", response=Document)
def pause_runners(request: Call, data: PauseIn, project: str = "") -> Any:
    """Stop the project's agents and start no more. Only a person can lift it."""
    where = access.project(request.auth, project)
    runner.pause(request.auth, where, paused=data.paused)
    return describe_runners(where)


@router.put("/runner-budget", response=Document)
def set_budget(request: Call, data: Budget, project: str = "") -> Any:
    """What the agents may spend on one cycle before the operator is asked. Only a person can set it."""
    where = access.project(request.auth, project)
    runner.set_budget(request.auth, where, data)
    return describe_runners(where)


@router.post("/cycles/{id}/agents", response=Document)
def start_agents(request: Call, id: str, project: str = "") -> Any:
    """Hand a cycle to the runners. It takes a person for what was stopped, and for what no person approved."""
    cycle = access.cycle(request.auth, id, project)
    runner.start(request.auth, cycle)
    return describe_runners(cycle.project)


@router.delete("/cycles/{id}/agents", response=Document)
def stop_agents(request: Call, id: str, project: str = "") -> Any:
    """End a cycle's agents with all their processes, and start no more. Their work is kept."""
    cycle = access.cycle(request.auth, id, project)
    runner.stop(request.auth, cycle)
    return describe_runners(cycle.project)


@router.get("/agent-runs", response=Items[Document])
def list_agent_runs(
    request: Call, project: str = "", cycle: str = "", limit: PageSize = 100, offset: Number = 0
) -> Any:
    """Runs of agents, newest first, with their tokens and cost. A cost of null is unpriced, and not zero."""
    found = access.agent_runs(request.auth).order_by("-id")
    found = found.filter(project__slug=project) if project else found
    found = found.filter(family(access.cycle(request.auth, cycle, project))) if cycle else found
    return page_of(found, offset, limit, describe_run)


@router.get("/agent-runs/{id}/activity", response=Document)
def get_activity(request: Call, id: Number, after: Number = 0) -> Any:
    """A page of what the agent said and did. Ask again with the last line's number as `after`."""
    run = access.agent_run(request.auth, id)
    return {"run": describe_run(run), "items": activity(run, after)}


@router.post("/agent-runs/{id}/reports", response=Document)
def report_run(request: Call, id: Number, data: ReportIn) -> Any:
    """The runner reports activity, usage and, at last, the ending. The answer says whether to stop."""
    run = access.agent_run(request.auth, id)
    access.runner(request.auth, run.runner_id)
    return agent_runs.orders(
        agent_runs.report(run, data.first, data.lines, data.usage, data.folder, data.ending, data.note)
    )
