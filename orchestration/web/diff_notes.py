"""What a reader adds to a diff: findings and viewed marks. The page's script posts these, and shows what comes back."""

from django.http import HttpResponse, JsonResponse
from django.template.loader import render_to_string

from orchestration.actions import findings, viewed
from orchestration.models import Cycle
from orchestration.queries import access
from orchestration.queries.findings import placed
from orchestration.rules.conventions import parse
from orchestration.rules.errors import Problem

from .pages import Visit, no_such_button, number, page


@page("POST")
def note(request: Visit, slug: str, key: str) -> HttpResponse:
    cycle = access.cycle(request.actor, key, slug)
    try:
        pk = _act(request, cycle)
    except Problem as problem:
        return JsonResponse({"error": problem.message, "code": problem.code}, status=422)
    each = next((each for each in placed(cycle, request.actor) if each.finding.pk == pk), None) if pk else None
    return JsonResponse(
        {
            "pk": pk,
            "html": render_to_string("diffs/note.html", {"each": each, "cycle": cycle, "actor": request.actor})
            if each
            else "",
            "drafts": len(findings.drafts_of(request.actor, cycle)),
        }
    )


def _act(request: Visit, cycle: Cycle) -> int:
    """Gives the finding to show afterwards, or 0."""
    actor, form, pk = request.actor, request.POST, number(request.POST.get("pk"))
    text = form.get("text", "").replace("\r\n", "\n")
    remark = {"severity": form.get("severity"), "text": text, "uncertain": "uncertain" in form}
    match form.get("do"):
        case "save" if pk:
            findings.edit(actor, cycle, pk, parse(findings.Remark, remark))
        case "save":
            place = {name: form.get(name) for name in ("path", "side", "blob")}
            lines = {name: number(form.get(name)) for name in ("line", "end_line")}
            return findings.draft(actor, cycle, parse(findings.Comment, remark | place | lines)).pk
        case "discard":
            findings.discard(actor, cycle, pk)
        case "fixed" | "declined" as state:
            findings.answer(actor, cycle, number(form.get("number")), state, text)
        case "reopen":
            findings.reopen(actor, cycle, number(form.get("number")), text)
        case "viewed":
            viewed.mark(actor, cycle, form.get("path", ""), form.get("version", ""), viewed=form.get("on") == "true")
        case _:
            raise no_such_button()
    return pk
