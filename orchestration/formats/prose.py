"""Markdown that agents and users wrote, as inert HTML."""

from collections.abc import Sequence
from functools import lru_cache
from importlib import import_module
from typing import Any

import nh3
from markdown_it import MarkdownIt
from markdown_it.token import Token

from .text import visible

# No images: loading one would tell its host that, and when, the page was read.
# No link definitions: one is never shown, so it can hide text, and a long one would be copied into every use.
PARSER = MarkdownIt("commonmark", {"html": False, "breaks": True})
PARSER.enable(["table", "strikethrough"]).disable(["image", "reference"])
# Short rows are filled up to the header's width. By default, a table of 1 KB may so get 65,536 cells.
vars(import_module("markdown_it.rules_block.table"))["MAX_AUTOCOMPLETED_CELLS"] = 1_000
MOST_REMEMBERED = 256_000  # characters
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
    return (_remembered if len(text) < MOST_REMEMBERED else _rendered)(text, reflow)


def _rendered(text: str, reflow: bool) -> str:
    # Marked afterwards as well, because `&#x202E;` becomes the character only when it is rendered.
    return visible(CLEANER.clean(PARSER.render(visible(text.replace("\r\n", "\n")), {"reflow": reflow})))


_remembered = lru_cache(maxsize=16)(_rendered)  # An open page draws the same plan again at every event.
