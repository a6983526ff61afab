"""The manual."""

import re
from functools import cache

import markdown
from django.conf import settings
from django.http import HttpResponse
from django.shortcuts import render
from django.utils.safestring import mark_safe

from orchestration.rules.errors import NotFound

from .pages import Visit, page

MANUAL = (
    *("tutorial", "concepts"),  # Start
    *("projects", "agents", "cycles", "queue", "diffs", "landing", "notifications"),  # Daily work
    *("contracts", "drift", "reviews", "anchors", "screens"),  # More proof
    *("workstreams", "runner", "insights"),  # More agents
    *("delivery", "records", "workflows", "packages", "inbox"),  # Protocols
    *("trust", "configuration", "deployment", "people", "data", "operations"),  # Running it
    *("cli", "api", "mcp"),  # Reference
    *("architecture", "performance", "scaling"),  # Inside
)


def _text(file: str) -> str:
    return (settings.ASSETS / "docs" / file).read_text(encoding="utf-8")


@cache
def titles() -> dict[str, str]:
    return {f"{topic}.md": _text(f"{topic}.md").partition("\n")[0].removeprefix("# ") for topic in MANUAL}


@page("GET")
def manual(request: Visit, name: str = f"{MANUAL[0]}.md") -> HttpResponse:
    if name not in titles():
        raise NotFound("The manual has no such page.")
    html = markdown.markdown(_text(name), extensions=["tables", "fenced_code", "toc"])
    html = re.sub(r"<(pre|table)>", r'<\1 tabindex="0">', html)  # They may scroll, so the keyboard must reach them.
    html = html.replace("<th></th>", "<td></td>")  # A screen reader would announce a heading that says nothing.
    context = {"titles": titles(), "name": name, "title": titles()[name], "html": mark_safe(html)}
    return render(request, "manual.html", context)
