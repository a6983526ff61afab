"""What an agent is told before an edit, and when it wants to stop."""

import shlex
from collections.abc import Sequence

from .boundary import violations
from .brief import Brief
from .change import FileChange, without_bookkeeping
from .globs import Globs
from .requirement import WRITER, Requirement, Status
from .verdict import Verdict
from .words import one_line, some

ROOM = 7_500  # for the reasons. Claude Code cuts a hook's answer at 10,000 characters, and the next step comes last.


def edit_refusal(cycle: str, brief: Brief, paths: Sequence[str], outside: Sequence[str], *, shared: bool) -> str:
    """By the rule that the worker will hold the commit to. A `shared` boundary is divided among workstreams."""
    if outside:
        return (
            f"{some(outside)} is outside the worktree of cycle {cycle}, or is git's own. Change only files in the "
            "worktree. If the work needs more, ask the operator with `cyclegate ask`."
        )
    files = without_bookkeeping([FileChange(path) for path in paths], brief.bookkeeping)
    if not (found := violations(files, Globs(brief.boundary), Globs(brief.forbidden))):
        return ""
    said = f"In cycle {cycle}, {some([f'{each.path} {each.reason}' for each in found], 5)}."
    if shared or any(Globs(brief.forbidden).covers(each.path) for each in found):
        return f"{said} If the work cannot do without it, ask the operator with `cyclegate ask`."
    wanted = ",".join(each.path for each in found[:5])
    return (
        f"{said} If the work needs it, ask for a wider boundary and wait for the answer: "
        f"`cyclegate exception {cycle} --widen {shlex.quote(wanted)} --reason WHY --wait`. "
        "To undo a change there, use `git restore`."
    )


def writers_to_mend(verdict: Verdict) -> list[Requirement]:
    if verdict.actor != WRITER or verdict.state != "blocked":
        return []
    return [r for r in verdict.requirements if r.actor == WRITER and (r.blocks or r.status == Status.STALE)]


def stop_refusal(cycle: str, commit: str, verdict: Verdict) -> str:
    if rows := writers_to_mend(verdict):
        lines = [f"{row.key}: {one_line(row.reason, min(1_000, ROOM // len(rows)))}" for row in rows]
        return "\n".join([f"Cycle {cycle} is blocked at {commit}.", *lines, f"next: {one_line(verdict.action, 1_500)}"])
    if any(r.status == Status.RUNNING for r in verdict.requirements) and verdict.stage == "checking":
        return f"The checks of cycle {cycle} at {commit} have not ended.\nnext: `cyclegate wait {cycle}`"
    return ""


def unseen_refusal(cycle: str, paths: Sequence[str]) -> str:
    if not paths:
        return ""
    return (
        f"You changed what people see ({some(paths)}), and cycle {cycle} has no screenshots of that.\n"
        f"next: commit, and run `cyclegate submit {cycle} --wait`; the gate then says which screens it needs. "
        "If nothing here can be shown, say `no runnable ui`, and why"
    )
