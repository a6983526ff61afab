"""The contact sheet, and the screens on an acceptance card."""

from typing import Any

from django.contrib import messages

from orchestration.actions import screens
from orchestration.formats.screen_verdicts import CATEGORIES
from orchestration.formats.text import visible, visible_line
from orchestration.models import Cycle, Picture, ScreenVerdict, Shot
from orchestration.queries.screens import Entry, Sheet
from orchestration.rules.sheet import STATES
from orchestration.rules.words import short

from .pages import Visit

DEEDS = ("judge-screens", "pass-screens", "remove-screen")
ON_A_CARD = 12


def tab(cycle: Cycle) -> dict[str, Any]:
    sheet = Sheet(cycle)
    rounds = sheet.last_round()
    # One that was mended back to how it was needs no verdict, but whoever failed it will look for it.
    mended = {page for page, (_, verdict) in rounds.items() if verdict and not verdict.passed}
    entries = sorted(sheet.entries, key=lambda entry: (STATES.index(entry.state), entry.page not in mended))
    quiet = {entry.page for entry in entries if entry.state == "unchanged"} - mended
    bases = Picture.objects.in_bulk({entry.shot.base_id for entry in entries} - {None})
    return {
        "sheet": sheet,
        "sheet_version": sheet.subject + "".join(entry.state[0] for entry in sheet.entries),
        "notable": [entry for entry in entries if entry.page not in quiet],
        "quiet": [entry for entry in entries if entry.page in quiet],
        "screens": [_for_viewer(entry, bases.get(entry.shot.base_id), rounds.get(entry.page)) for entry in entries],
        "categories": CATEGORIES,
    }


def _for_viewer(entry: Entry, base: Picture | None, last: tuple[Shot, ScreenVerdict | None] | None) -> dict[str, Any]:
    shot = entry.shot
    found = {
        "page": entry.page,
        # A draft is kept for these pixels, until a verdict has been recorded on them.
        "key": f"{shot.name} {shot.judged} {entry.verdict.pk if entry.verdict else ''}",
        "name": visible_line(shot.name),
        "state": entry.state,
        "pending": entry.pending,
        "fault": visible(entry.fault),
        "uploadedBy": visible_line(shot.uploaded_by),
        "upload": shot.name if shot.uploaded_by else "",
        "criteria": visible(entry.criteria),
        "picture": _picture(shot.picture),
        "base": _picture(base),
        "highlight": shot.highlight_id and Picture(shot.highlight_id).get_absolute_url(),
        "changed": shot.changed,
        "firstChange": shot.first_change,
        "errors": [error | {"text": visible(error["text"])} for error in shot.errors],
        "verdict": _verdict(entry.verdict),
    }
    if last and (earlier := last[0]).submission:
        commit = short(earlier.submission.commit)
        found["last"] = {"picture": _picture(earlier.picture), "commit": commit, "verdict": _verdict(last[1])}
    return found


def _picture(picture: Picture | None) -> dict[str, Any] | None:
    return {"url": picture.get_absolute_url(), "width": picture.width, "height": picture.height} if picture else None


def _verdict(given: ScreenVerdict | None) -> dict[str, Any] | None:
    if given is None:
        return None
    notes = [
        {"text": visible(note), "x": issue.get("x"), "y": issue.get("y")}
        for note, issue in zip(given.notes, given.issues, strict=True)
    ]
    return {"passed": given.passed, "by": visible_line(given.by), "evidence": visible(given.evidence), "notes": notes}


def on_card(cycle: Cycle) -> dict[str, Any]:
    sheet = Sheet(cycle)
    pending = [] if cycle.whole_id else sheet.pending
    shown = (pending or [entry for entry in sheet.entries if entry.state != "unchanged"])[:ON_A_CARD]
    more = max(0, len(pending) - ON_A_CARD)
    return {"sheet": sheet, "pending": len(pending), "shown": shown, "more": more} if shown else {}


def act(request: Visit, cycle: Cycle) -> None:
    form = request.POST
    if form["do"] == "remove-screen":
        screens.withdraw_upload(request.actor, cycle, form.get("name", ""))
        return
    pass_rest = form["do"] == "pass-screens"
    screens.judge(request.actor, cycle, form.get("subject", ""), form.get("lines", ""), pass_rest=pass_rest)
    messages.success(request, "Recorded your verdicts.")
