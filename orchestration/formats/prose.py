"""Markdown that agents and users wrote, as inert HTML."""

import nh3
from markdown_it import MarkdownIt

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
    link_rel="noopener noreferrer nofollow",
)


def render(text: str) -> str:
    # Marked afterwards as well, because `&#x202E;` becomes the character only when it is rendered.
    return visible(CLEANER.clean(PARSER.render(visible(text.replace("\r\n", "\n")))))
