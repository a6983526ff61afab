"""The manual."""

import re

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


@page("GET")
def manual(request: Visit, name: str = f"{MANUAL[0]}.md") -> HttpResponse:
    texts = {f"{topic}.md": (settings.ASSETS / "docs" / f"{topic}.md").read_text(encoding="utf-8") for topic in MANUAL}
    if name not in texts:
        raise NotFound("The manual has no such page.")
    titles = {file: text.partition("\n")[0].removeprefix("# ") for file, text in texts.items()}
    html = markdown.markdown(texts[name], extensions=["tables", "fenced_code", "toc"])
    html = re.sub(r"<(pre|table)>", r'<\1 tabindex="0">', html)  # They may scroll, so the keyboard must reach them.
    return render(
        request, "manual.html", {"titles": titles, "name": name, "title": titles[name], "html": mark_safe(html)}
    )
