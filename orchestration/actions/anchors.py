"""The second half of an anchor's proof. Callers hold the write lock."""

from orchestration.models import Cycle, Run
from orchestration.rules.chain import digest

from . import scheduling


def is_probe(run: Run) -> bool:
    return run.kind != Run.Kind.INSPECT and run.revision is not None and run.position in run.revision.brief.probes()


def try_at_base(cycle: Cycle, run: Run) -> None:
    """Only a command that passed on the change is worth trying without it."""
    if run.kind != Run.Kind.VERIFY or run.state != Run.State.DONE or run.failed:
        return
    assert run.inspection and run.inspection.change
    base = run.inspection.change.base
    alike = digest([base, run.basis["key"]])
    earlier = cycle.runs.filter(kind=Run.Kind.RED, basis__key=alike).exclude(started_at=None)
    endings = list(earlier.values_list("state", "failed_step"))
    run.on_target = scheduling.queue(
        cycle.project,
        kind=Run.Kind.RED,
        cycle=cycle,
        submission=run.submission,
        revision=run.revision,
        commit=base,
        basis={"key": alike, "merged": run.commit},
        position=run.position,
        check_data=run.check_data,
        attempt=len(endings) + 1,
        failed_before=(Run.State.DONE, "") in endings,  # For this run, to pass is to fail.
    )
    run.save(update_fields=["on_target"])
