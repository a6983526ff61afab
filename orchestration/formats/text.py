"""Other people's text, made safe to look at: nothing hidden, nothing that drives a terminal."""

import html
import json
import re
import unicodedata
from typing import Literal

from orchestration.rules.errors import BadInput

# Controls (but not tab or line feed), bidirectional overrides, zero-width and filler characters, tags.
HIDDEN = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\xad\u034f\u061c\u115f\u1160\u180e\u200b-\u200f\u2028-\u202e\u2060-\u2069"
    "\u3164\ud800-\udfff\ufeff\uffa0\ufff9-\ufffb\U000e0000-\U000e007f\U000e0100-\U000e01ef]"
)
WITHOUT_ASCII = re.compile(r"([^\x00-\x7f]{200})")
UNSTORABLE = re.compile("[\0\ud800-\udfff]")


def _marker(match: re.Match[str]) -> str:
    return f"⟨U+{ord(match[0]):04X}⟩"


def visible(text: str) -> str:
    return HIDDEN.sub(_marker, text)


def visible_line(text: str) -> str:
    """For paths and titles, where a line break is a surprise too."""
    return re.sub(r"[\n\t]", _marker, visible(text))


def visible_html(text: str) -> str:
    return HIDDEN.sub(lambda match: f'<mark class="unseen">{_marker(match)}</mark>', html.escape(text))


def with_line_feeds(text: str) -> str:
    """A carriage return by itself ends a line too."""
    return text.replace("\r\n", "\n").replace("\r", "\n")


def normalized(form: Literal["NFC", "NFD", "NFKC", "NFKD"], text: str) -> str:
    """In pieces, since sorting one endless run of combining marks takes quadratic time."""
    if text.isascii():
        return text
    return "".join(unicodedata.normalize(form, piece) for piece in WITHOUT_ASCII.split(text))


def folded(text: str) -> str:
    """For searching: no letter case, and one spelling of each accented letter.

    Store this beside the text and match it with `contains`, since SQLite knows the case of ASCII letters only.
    """
    return normalized("NFKC", normalized("NFKD", text).casefold())


def search_words(*texts: str) -> str:
    """Each word once, folded, and also without its accents, which is how Vietnamese is often typed."""
    words = folded(" ".join(dict.fromkeys(" ".join(texts).split())))
    bare = re.sub("[\u0300-\u036f]", "", normalized("NFD", words)).replace("đ", "d")
    return " ".join(dict.fromkeys(f"{words} {bare}".split()))


def storable(text: str) -> str:
    return UNSTORABLE.sub("\ufffd", text)


def require_storable(data: object, what: str) -> None:
    """PostgreSQL can store neither a NUL nor half of a surrogate pair, and JSON and YAML can spell both."""
    text = json.dumps(data, ensure_ascii=False)
    if UNSTORABLE.search(text) or "\\u0000" in text.replace("\\\\", ""):
        raise BadInput(f"{what} holds a NUL character, or text that is not valid Unicode. Remove it.")


def path_text(raw: bytes) -> str:
    """A path from git as text, losing nothing: bytes that are not UTF-8 become \\xNN, and a backslash is doubled."""
    return raw.replace(b"\\", b"\\\\").decode(errors="backslashreplace")
