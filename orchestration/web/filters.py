"""Template filters. Whatever an agent or a repository wrote goes through one of the first six."""

import hashlib
import re
from datetime import datetime
from functools import cache
from pathlib import Path

from django import template
from django.contrib.staticfiles import finders
from django.templatetags.static import static
from django.utils import timezone
from django.utils.html import format_html
from django.utils.safestring import SafeString, mark_safe

from orchestration.formats import prose as markdown
from orchestration.formats.text import visible_html
from orchestration.rules import words

register = template.Library()
register.filter("short", words.short)
register.filter("duration", words.duration)
register.filter("count", words.count)
register.filter("headline", lambda text: words.one_line(text.partition("\n")[0], 160))


@register.filter
def text(value: object) -> SafeString:
    return mark_safe(visible_html(str(value)))


@register.filter
def line(value: object) -> SafeString:
    return mark_safe(visible_html(str(value)).replace("\n", '<mark class="unseen">⟨U+000A⟩</mark>'))


@register.filter
def sentence(value: object) -> SafeString:
    """One of the gate's sentences, in which backticks mark code."""
    return mark_safe(re.sub(r"`([^`]+)`", r"<code>\1</code>", line(value)))


@register.filter
def cell(value: object) -> SafeString:
    """A record's table cell: code, bold and breaks. Markdown proper would eat the backslashes of a Windows path."""
    bold = re.sub(r"`[^`]*+`|\*\*([^*]++)\*\*", lambda m: f"<strong>{m[1]}</strong>" if m[1] else m[0], line(value))
    return mark_safe(re.sub(r"&lt;br ?/?&gt;", "<br>", re.sub(r"`([^`]+)`", r"<code>\1</code>", bold)))


@register.filter
def prose(value: str) -> SafeString:
    return format_html('<div class="prose" hx-disable>{}</div>', mark_safe(markdown.render(value)))


@register.filter
def document(value: str) -> SafeString:
    return format_html('<div class="prose" hx-disable>{}</div>', mark_safe(markdown.render(value, reflow=True)))


@register.filter
def ago(moment: datetime) -> SafeString:
    seconds = (timezone.now() - moment).total_seconds()
    units = ((86_400, "d"), (3_600, "h"), (60, "min"))
    shown = next((f"{seconds // size:.0f} {unit} ago" for size, unit in units if seconds >= size), "just now")
    exact = moment.isoformat()
    return SafeString(f'<time datetime="{exact}" title="{exact[:19].replace("T", " ")} UTC">{shown}</time>')


@register.simple_tag
@cache
def asset(name: str) -> str:
    """A static file's address with a hash of its content, so that browsers can keep it for good."""
    content = Path(str(finders.find(name))).read_bytes()
    return f"{static(name)}?v={hashlib.sha256(content).hexdigest()[:10]}"
