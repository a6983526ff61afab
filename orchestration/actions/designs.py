"""Design rounds: offering candidates, and releasing what was accepted for execution."""

from collections.abc import Sequence

from django.utils import timezone

from orchestration.models import Design, DesignRound, Picture, Project, Request
from orchestration.queries import access
from orchestration.queries.designs import rounds_of
from orchestration.rules import designs, kinds
from orchestration.rules.batches import Batch, refusals
from orchestration.rules.chain import digest
from orchestration.rules.designs import Round
from orchestration.rules.errors import BadInput, Refused
from orchestration.rules.limits import require_within
from orchestration.rules.roles import BEYOND_REVIEW, CYCLEGATE, Actor
from orchestration.rules.verdict import OPEN
from orchestration.rules.words import one_line, some

from . import pictures
from .answers import Deciding
from .base import record, withdraw, writing
from .questions import put
from .settle import settle


def propose(actor: Actor, project: Project, surface: str, batch: Batch, prompt: str, region: str) -> Design:
    """Opens the design, or resumes it. The same batch and prompt, sent again, is the same round."""
    actor.require_role("offer a design", *BEYOND_REVIEW, within=project.pk)
    prompt, region = prompt or batch.envelope.get("prompt", ""), region or batch.envelope.get("region", "")
    _check(designs.surface_name(surface), batch, prompt, region)
    for each in batch.candidates:
        if each.image and not project.design_pictures.filter(picture=each.image).exists():
            raise BadInput(f"The picture for {each.id} has not been uploaded. Upload it first.", field="images")
    session = batch.envelope.get("session", "")
    with writing():
        key = session if len(session) <= 120 and designs.ID.fullmatch(session) else surface
        design, _ = Design.objects.get_or_create(project=project, surface=surface, defaults={"key": key})
        rounds = rounds_of(design)
        basis = _basis(design, rounds, region, batch.envelope.get("layoutHash", "")) if region else ""
        last = next((each for each in reversed(rounds) if (each.region, each.basis) == (region, basis)), None)
        if last and _repeats(last, batch, prompt):
            return design
        if not (prompt := prompt or (designs.feedback(last) if last and not last.accepted else "")):
            raise BadInput("Give the prompt that these candidates answer, word for word.", field="prompt")
        withdraw(Request.objects.filter(pk__in=[each.request for each in rounds if each.region == region]))
        row = design.rounds.create(
            number=len(rounds) + 1,
            region=region,
            basis=basis,
            prompt=prompt,
            refusal=batch.refusal,
            candidates=batch.candidates,
            by=actor.name,
        )
        _ask(actor, design, row, batch)
        design.progress = ""
        _moved(design)
    return design


def upload(actor: Actor, project: Project, content: bytes) -> Picture:
    """Pictures come before their round, so that a round never changes under the person who is looking at it."""
    actor.require_role("offer a design", *BEYOND_REVIEW, within=project.pk)
    picture = pictures.keep_upload(content)
    with writing():
        project.design_pictures.get_or_create(picture_id=picture.pk)
    return picture


def _repeats(last: Round, batch: Batch, prompt: str) -> bool:
    """A prompt or a picture that is left out this time makes no difference."""
    if [each.hash for each in last.candidates] != [each.hash for each in batch.candidates]:
        return False
    same_pictures = all(
        new.image in ("", old.image) for old, new in zip(last.candidates, batch.candidates, strict=True)
    )
    return same_pictures and prompt in ("", last.prompt) and last.state != "overtaken"


def _check(surface: str, batch: Batch, prompt: str, region: str) -> None:
    require_within("note", prompt + batch.refusal, field="prompt")
    require_within("title", region, field="region")
    if found := [f"{reason} ({fix})" for reason, fix in refusals(batch)]:
        raise BadInput(f"The batch is refused: {some(found, 10)}.", field="batch", code="bad_batch")
    if batch.is_layout == bool(region):
        message = "Candidates are for the whole layout, so name no region." if region else "Name the anatomies' region."
        raise BadInput(message, field="region")
    if (other := batch.envelope.get("surface", surface)) != surface:
        raise BadInput(f"The batch's envelope is for {one_line(other)}, and not for {surface}.", field="batch")


def _basis(design: Design, rounds: Sequence[Round], region: str, built_on: str) -> str:
    first = designs.parts(rounds)[0]
    if not (layout := first.accepted):
        raise Refused(f"Blocks come after an accepted layout. In {design.surface}, {first.obstacle()}.")
    if built_on not in ("", layout.hash):
        raise Refused(f"The batch is for layout {one_line(built_on)}, and the accepted one is {layout.hash}.")
    if layout.regions and region not in layout.region_names:
        known = some(layout.region_names, 20)
        raise BadInput(f"Layout {layout.id} has no region {one_line(region)!r}. It has {known}.", field="region")
    return designs.bases(layout)[region]


def _ask(actor: Actor, design: Design, row: DesignRound, batch: Batch) -> None:
    what = f"block {row.region}" if row.region else "layout"
    subject = digest([design.project.folder, design.surface, row.number, row.prompt, batch.candidates])
    fields = {
        "kind": kinds.DESIGN,
        "text": f"{design.surface}: {what}, round {row.number}",
        "options": [candidate.id for candidate in batch.candidates],
        "detail": {"design": design.pk, "round": row.number},
    }
    request, _ = put(actor, design.project, None, row.request_key, subject, fields)
    hashes = {candidate.id: candidate.hash for candidate in batch.candidates}
    text = f"offered the {what} of {design.surface}"
    record(actor, "request.opened", text, design.project, request=request.pk, hashes=hashes)


def advance(actor: Actor, design: Design, progress: str, hashes: Sequence[str] = ()) -> Design:
    """To execute, or on to complete. `hashes` are those that the caller means to build."""
    actor.require_role("execute a design", *BEYOND_REVIEW, within=design.project_id)
    with writing():
        design = Design.objects.get(pk=design.pk)
        parts = designs.parts(rounds_of(design))
        accepted = [part.accepted.hash for part in parts if part.accepted]
        obstacles = [part.obstacle() for part in parts if not part.accepted]
        obstacles += [
            f"{one_line(each, 70)} is not one of its accepted hashes" for each in hashes if each not in accepted
        ]
        if obstacles:
            raise Refused(f"{design.surface} cannot be executed: {some(obstacles, 20)}.", code="unaccepted")
        if progress == "complete" and not design.progress:
            raise Refused(f"{design.surface} has not been executed. Run `cyclegate design execute {design.surface}`.")
        if design.progress != progress:
            design.progress, design.executed = progress, sorted({*design.executed, *accepted})
            design.changed_at = timezone.now()
            design.save()
            verb = "completed" if progress == "complete" else "began to execute"
            record(actor, "design.advanced", f"{verb} the design of {design.surface}", design.project, hashes=accepted)
    return design


def require_choice(now: Deciding) -> None:
    if now.approves and not now.answer.option:
        raise BadInput("Choose the candidate that you accept. To ask for changes, give feedback instead.")


def follow_verdict(now: Deciding) -> None:
    follow_request(now.request)


def follow_request(request: Request) -> None:
    """Under a new layout, a region that it no longer has needs no answer."""
    design = Design.objects.get(pk=request.detail["design"])
    rounds = rounds_of(design)
    if (parts := designs.parts(rounds))[0].accepted:
        reached = {part.round.number for part in parts if part.round}
        withdraw(Request.objects.filter(pk__in=[each.request for each in rounds if each.number not in reached]))
    _moved(design)


def require_unexecuted(actor: Actor, request: Request) -> None:
    design = Design.objects.get(pk=request.detail["design"])
    rounds = rounds_of(design)
    own = rounds[request.detail["round"] - 1]
    if own.accepted and own.accepted.hash in design.executed:
        raise Refused(f"{own.accepted.id} is being built, so this cannot be taken back. Ask for a new round.")
    if any(each.region == own.region for each in rounds[own.number :]):
        raise Refused("A later round has taken this one's place. Decide that one.")


def _moved(design: Design) -> None:
    design.changed_at = timezone.now()
    design.save()
    cycles = access.whole_cycles().filter(project=design.project_id, stage__in=OPEN)
    for cycle in cycles.exclude(current_revision__content__designs=[]):
        if design.surface in cycle.brief.designs:
            record(CYCLEGATE, "design.moved", f"saw the design of {design.surface} move on", cycle)
            settle(access.whole_cycle(cycle.pk))
