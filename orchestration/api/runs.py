from typing import Any

from ninja import Router
from pydantic import BaseModel

from orchestration.actions import runs
from orchestration.models import Run
from orchestration.queries import access, logs
from orchestration.queries.cycles import current_checks

from .auth import Call
from .cycles import status
from .schemas import CycleOut, Items, Number, RunOut

router = Router(tags=["runs"])
MOST_RUNS = 500


class LogOut(BaseModel):
    text: str
    after: int
    more: bool
    active: bool


def _out(run: Run, current: bool) -> dict[str, Any]:
    return {name: getattr(run, name) for name in RunOut.model_fields if hasattr(run, name)} | {
        "command": run.check_data.get("verify"),
        "directory": run.check_data.get("directory"),
        "remedy": logs.likely_remedy(run) if current else "",
        "current": current,
    }


@router.get("/cycles/{id}/runs", response=Items[RunOut])
def list_runs(request: Call, id: str, project: str = "") -> Any:
    """The cycle's runs, newest first. Those that count now are `current`."""
    cycle = access.cycle(request.auth, id, project)
    current = {cycle.inspection_id, *(pk for run in current_checks(cycle) for pk in (run.pk, run.on_target_id))}
    return {
        "items": [_out(run, run.pk in current) for run in cycle.runs.order_by("-id")[:MOST_RUNS]],
        "count": cycle.runs.count(),
    }


@router.post("/cycles/{id}/runs", response=CycleOut)
def rerun(request: Call, id: str, project: str = "") -> Any:
    """Run again the checks that did not pass, or all of them. Every attempt is kept."""
    runs.rerun(request.auth, access.cycle(request.auth, id, project))
    return status(request, id, project)


@router.get("/runs/{id}/log", response=LogOut)
def get_log(request: Call, id: Number, after: Number = 0) -> Any:
    """A page of a run's raw output. Ask again with `after` while `more` or `active` is true."""
    run = access.run(request.auth, id)
    text, cursor, more = logs.after(run, after)
    return {"text": text, "after": cursor, "more": more, "active": run.active}


@router.post("/runs/{id}/cancel", response=RunOut)
def cancel_run(request: Call, id: Number) -> Any:
    """Stop a run. Its requirement becomes unknown."""
    runs.cancel(request.auth, access.run(request.auth, id))
    return _out(access.run(request.auth, id), current=False)
