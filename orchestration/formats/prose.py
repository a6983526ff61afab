"""Markdown that agents and users wrote, as inert HTML."""

from collections.abc import Sequence
from typing import Any

import nh3
from markdown_it import MarkdownIt
from markdown_it.token import Token

from .text import visible

# No images: loading one would tell its host that, and when, the page was read.
PARSER = MarkdownIt("commonmark", {"html": False, "breaks": True}).enable(["table", "strikethrough"]).disable("image")
TAGS = {
    *("p", "br", "hr", "a", "em", "strong", "s", "code", "pre", "blockquote", "ul", "ol", "li"),
    *("h1", "h2", "h3", "h4", "h5", "h6", "table", "thead", "tbody", "tr", "th", "td"),
}
CLEANER = nh3.Cleaner(
    tags=TAGS,
    attributes={"a": {"href"}, "ol": {"start"}},
    url_schemes={"http", "https", "mailto"},
    set_tag_attribute_values={"table": {"tabindex": "0"}},  # It may scroll, so the keyboard must reach it.
    link_rel="noopener noreferrer nofollow",
)


def _line_end(renderer: Any, tokens: Sequence[Token], index: int, options: Any, env: dict[str, Any]) -> str:
    following = (token.type for token in tokens[index + 1 : index + 3] if token.content or token.type != "text")
    return "\n" if env["reflow"] and next(following, "") != "strong_open" else "<br>\n"


PARSER.add_render_rule("softbreak", _line_end)


def render(text: str, *, reflow: bool = False) -> str:
    """`reflow` is for files wrapped at a fixed width. A line then breaks only before a bold label."""
    # Marked afterwards as well, because `&#x202E;` becomes the character only when it is rendered.
    return visible(CLEANER.clean(PARSER.render(visible(text.replace("\r\n", "\n")), {"reflow": reflow})))
