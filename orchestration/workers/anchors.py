"""An anchor's command on the base, with the submission's test files laid over it."""

from pathlib import Path
from typing import Any

from orchestration.git.anchors import overlay
from orchestration.git.compare import raw_changes
from orchestration.models import Run
from orchestration.queries import logs
from orchestration.rules.anchor_proof import weakness
from orchestration.rules.errors import Refused
from orchestration.rules.words import some

from .verification import Verification


def at_base(run: Run, scratch: Path) -> tuple[str, dict[str, Any]]:
    assert run.revision
    probe, store = run.revision.brief.probes()[run.position], run.project.store
    files = raw_changes(store, run.commit, run.basis["merged"])
    tests = set(probe.anchor.test_files([file.path for file in files.values()]))
    if lacking := probe.lacking([file for file in files.values() if file.path not in tests], store.blob):
        raise Refused(
            f"what it runs from {some(lacking)} is new. Put that among the tests, or name it in the anchor's `tests`"
        )
    run.commit = overlay(store, run.commit, {path: file for path, file in files.items() if file.path in tests})
    state, observed = Verification(run, scratch).carry_out()
    if observed.get("failed_step") == "verify":
        observed["problem"] = weakness(logs.tail(run, logs.PAGE)[0])
    laid = f"Laid over the base: {some(sorted(tests), 10)}." if tests else "The change has no test file to lay over."
    return state, observed | {"notes": [laid, *observed["notes"]]}
