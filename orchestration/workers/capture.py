"""A run that takes the screens without the change and with it, and compares them."""

import time
from pathlib import Path
from typing import Any

from orchestration.actions import pictures, runs
from orchestration.formats import pixels
from orchestration.models import Run, Shot
from orchestration.rules.errors import BadInput
from orchestration.rules.limits import limit, require_within
from orchestration.rules.words import one_line, short, some

from . import environment
from .studio import NoApp, Stopped, Studio, Taken, browser


def capture(run: Run, scratch: Path) -> tuple[str, dict[str, Any]]:
    screens = run.revision.brief.all_screens() if run.revision else run.project.conventions.screens
    if screens.pages:
        browser()  # Its absence is told at once, and not after a long set-up.
    port, deadline = environment.free_port(), time.monotonic() + run.project.conventions.timeout
    sides: dict[str, list[Taken]] = {"base": []}
    observed: dict[str, Any] = {"notes": []}
    # The base goes first, so that nothing of the change has run when it is taken.
    for side, commit in (("base", run.basis.get("base")), ("head", run.commit)):
        if not commit:
            continue
        studio = Studio(run, scratch / side, screens, port, deadline)
        observed["isolation"] = studio.isolation
        studio.log(
            f"\033[1m{'With' if side == 'head' and run.cycle else 'Without'} the change: {short(commit)}\033[0m\n"
        )
        try:
            sides[side] = studio.take(commit)
        except Stopped as stopped:
            return str(stopped), observed | {"problem": studio.why_stopped(str(stopped))}
        except NoApp as failure:
            if side == "head":
                ending = {"problem": failure.problem, "failed_step": failure.step, "exit_code": failure.exit_code}
                return Run.State.DONE, observed | ending
            observed["notes"].append(f"Every screen counts as new, because without the change {failure.problem}.")
    shots = _compared(run, sides["base"], sides["head"])
    if not runs.is_wanted(run):
        return Run.State.LOST, observed
    Shot.objects.bulk_create(shots)
    observed["notes"] += studio.notes + studio.network_notes()
    if noisy := [shot.name for shot in shots if any(error["new"] for error in shot.errors)]:
        observed["notes"].append(f"The browser met new errors on {one_line(some(noisy))}. Each is beside its screen.")
    return Run.State.DONE, observed | {"exit_code": 0}


def _compared(run: Run, base: list[Taken], head: list[Taken]) -> list[Shot]:
    before, names = {taken.name: taken for taken in base if taken.file and not taken.problem}, {t.name for t in head}
    removed = [Taken(name, in_document=True) for name in before if name not in names]
    require_within("screens", len(head) + len(removed))
    return [_shot(run, before.get(taken.name), taken) for taken in (*head, *removed)]


def _shot(run: Run, old: Taken | None, new: Taken) -> Shot:
    shot = Shot(project=run.project, cycle=run.cycle, submission_id=run.submission_id, run=run, name=new.name)
    shot.problem, shot.in_document = new.problem, new.in_document
    known = old.errors if old else []
    shot.errors = [{"kind": kind, "text": text, "new": [kind, text] not in known} for kind, text in new.errors]
    base, head = _content(old), _content(new)
    try:
        if base and head and base != head:
            before, after = pixels.decode_pair(base, head)
            shot.base, shot.picture = pictures.keep(before), pictures.keep(after)
            shot.changed, mask = pixels.difference(before, after)
            if shot.changed:
                marked, shot.first_change = pixels.highlighted(after, mask)
                shot.highlight = pictures.keep(marked, around=shot.first_change[1])
        elif base or head:
            kept = pictures.keep(pixels.decode(base or head))
            shot.base, shot.picture = kept if base else None, kept if head else None
    except BadInput as problem:
        shot.problem = problem.message
    return shot


def _content(taken: Taken | None) -> bytes:
    if taken is None or taken.file is None:
        return b""
    with taken.file.open("rb") as file:
        return file.read(limit("screenshot") + 1)
