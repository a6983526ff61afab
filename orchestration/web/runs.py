"""A run and its output, which streams to the page."""

from collections.abc import Iterator
from typing import Any

from django.http import HttpResponse, JsonResponse, StreamingHttpResponse
from django.shortcuts import redirect, render
from django.utils.safestring import mark_safe

from orchestration.actions import runs
from orchestration.formats import ansi
from orchestration.models import Run
from orchestration.queries import access, logs

from . import pages
from .pages import Visit, page


def run_view(run: Run, tail: int) -> dict[str, Any]:
    text, cursor, whole = logs.tail(run, tail)
    return {
        "run": run,
        "log": mark_safe(ansi.coloured(text)),
        "cursor": cursor,
        "whole": whole,
        "remedy": logs.likely_remedy(run),
    }


@page("GET", "POST")
def show(request: Visit, number: int) -> HttpResponse:
    run = access.run(request.actor, number)
    if request.method == "POST":
        runs.cancel(request.actor, run)
        return redirect(run.cycle.get_absolute_url() + "checks/" if run.cycle else run)
    if run.cycle and run.kind == Run.Kind.INSPECT:
        return redirect(run.cycle)
    return render(request, "runs/show.html", {"view": run_view(run, tail=500_000), "run": run})


@page("GET")
def more(request: Visit, number: int) -> HttpResponse:
    run = access.run(request.actor, number)
    text, cursor, stored = logs.after(run, pages.number(request.GET.get("after")))
    return JsonResponse({"html": ansi.coloured(text), "after": cursor, "more": stored or run.active})


@page("GET")
def whole(request: Visit, number: int) -> Any:
    run = access.run(request.actor, number)

    def pieces() -> Iterator[str]:
        cursor, stored = 0, True
        while stored:
            text, cursor, stored = logs.after(run, cursor)
            yield ansi.plain(text)

    return StreamingHttpResponse(pieces(), content_type="text/plain; charset=utf-8")
