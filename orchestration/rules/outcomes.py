"""What the gate's result says about a writer's dispatch."""

from .requirement import Status
from .verdict import Verdict
from .words import one_line

UNSETTLED = (Status.RUNNING, Status.WAITING, Status.STALE, Status.UNKNOWN)
BREACHES = {
    "boundary": "edited out of bounds",
    "drift": "departed from the contract",
    "report": "gave a report that does not hold",
}


def protocol_fault(verdict: Verdict, *, claims_success: bool) -> str:
    """How the submission broke the protocol, if it did. A failing test that nobody called passing is only a bug."""
    failing = {r.key: r for r in verdict.requirements if r.status == Status.FAIL}
    breaches = dict(BREACHES)
    if "change" in failing and failing["change"].waivable:  # It is empty. A conflict cannot be waived.
        breaches["change"] = "said done without a change"
    if claims_success:
        breaches["verify"] = "said done against the evidence"
    key = next((key for key in breaches if key in failing), None)
    return one_line(f"{breaches[key]}: {failing[key].reason}", 500) if key else ""


def is_judged(verdict: Verdict) -> bool:
    """Whether the worker has seen all that could show a protocol fault."""
    seen = [r for r in verdict.requirements if r.key in ("change", "boundary", "drift", "verify")]
    return not any(r.status in UNSETTLED and not (r.key == "verify" and r.blocks) for r in seen)
