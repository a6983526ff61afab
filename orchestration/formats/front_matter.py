"""A message's header. Much of it is flat `key: value` text that only looks like YAML, so each key is read alone."""

import json
import re
from contextlib import suppress
from typing import Any

import yaml

from orchestration.rules.errors import BadInput

from .text import storable, with_line_feeds
from .yaml_text import StrictLoader, reading

CLOSING = re.compile(r"(?m)^---[ \t]*$\n?")
ENTRY = re.compile(r"(?m)^([A-Za-z_][\w -]{0,60}):(.*(?:\n(?:[ \t].*|- .*))*)")
LONGEST_YAML = 8_192  # PyYAML is slow, and no address or subject is longer.


def plain(text: str) -> str:
    """With line feeds only, and nothing that a database cannot hold."""
    return storable(with_line_feeds(text.removeprefix("\ufeff")))


def split(text: str) -> tuple[list[tuple[str, str]], str]:
    """The entries, with keys in lower case, and the body. The opening `---` may be missing."""
    text = plain(text).lstrip("\n")
    opening = CLOSING.match(text)
    rest = text[opening.end() :] if opening else text
    closing = CLOSING.search(rest)
    if not closing or not (opening or ENTRY.match(rest)):
        return [], text.rstrip()
    entries = [
        (key.strip().lower(), value) for key, value in ENTRY.findall(rest[: closing.start()].replace("\xa0", " "))
    ]
    return entries, rest[closing.end() :].lstrip("\n").rstrip()


def _yaml(value: str) -> Any:
    with suppress(BadInput), reading("It"):
        return yaml.load(f"key: {value}", StrictLoader)["key"] if len(value) <= LONGEST_YAML else None
    return None


def scalar(value: str) -> str:
    """Unquoted text is taken as it stands, so that `fix #12: now` keeps its end."""
    parsed = _yaml(value) if value.strip().startswith(('"', "'", ">", "|")) else None
    text = " ".join(plain(parsed if isinstance(parsed, str) else value).split())
    return "" if parsed is None and text in ("null", "~") else text


def agents(value: str) -> list[str]:
    """From `bob`, `bob, eve`, a list, or the nested `agent:` of a dialogue file."""
    parsed = _yaml(value) if value.strip().startswith(("[", "{")) or "\n" in value else scalar(value).split(",")
    items = parsed if isinstance(parsed, list) else [parsed]
    names = (item.get("agent") if isinstance(item, dict) else item for item in items)
    return [" ".join(plain(name).split()) for name in names if isinstance(name, str) and name.strip()]


def joined(fields: dict[str, str], body: str) -> str:
    """Flat front matter, which `split` and `scalar` read back unchanged."""
    flat = {key: " ".join(value.split()) for key, value in fields.items() if value}
    lines = (f"{key}: {text if scalar(f' {text}') == text else quoted(text)}\n" for key, text in flat.items())
    return f"---\n{''.join(lines)}---\n\n{body}\n"


def quoted(text: str) -> str:
    """As YAML takes it: JSON's string, with the characters that YAML forbids escaped too."""
    return re.sub(r"[\x7f-\x9f\ufffe\uffff]", lambda c: f"\\u{ord(c[0]):04x}", json.dumps(text, ensure_ascii=False))
