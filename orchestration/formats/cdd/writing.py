"""A cycle's own records, in the shapes that the readers beside this file take back unchanged."""

import hashlib
import json
import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

from orchestration.formats import markup

from .layout import SCAFFOLD

if TYPE_CHECKING:
    from orchestration.rules.review import Judgement

SEAL = re.compile(r"\n<!-- Exported by Cyclegate, and left alone once edited: (\w{12}) -->\n\Z")


class Record(NamedTuple):
    path: str
    entries: list[str]  # Each starts with a first-level heading of its own. A scaffold is one entry.


def entry(heading: str, fields: Mapping[str, str], *more: str) -> str:
    labelled = [f"**{label}:** {' '.join(value.split())}".rstrip() for label, value in fields.items()]
    return "\n\n".join(filter(None, (f"# {heading}", *labelled, *more))) + "\n"


def fenced(text: str) -> str:
    """Someone's own words, which no reader may take for a heading, a label or a verdict."""
    fence = markup.fence_around(text)
    return text and f"{fence}text\n{text}\n{fence}"


def scaffold(cycle: str, title: str, fields: Mapping[str, str], contract: str, sections: Mapping[str, str]) -> str:
    """The contract stands first, since a reader takes the first one and an issue may quote another."""
    body = entry(f"γ scaffold: cycle {cycle}", fields, contract, *(f"## {h}\n\n{t}" for h, t in sections.items() if t))
    text = f"---\ntitle: {json.dumps(title, ensure_ascii=False)}\n---\n\n{body}"
    return f"{text}\n<!-- Exported by Cyclegate, and left alone once edited: {_checksum(text)} -->\n"


def review(heading: str, fields: Mapping[str, str], judgement: "Judgement", note: str) -> str:
    rows = [
        (str(number), f"{found.axis}: {found.message}", found.location, found.severity, found.type)
        for number, found in enumerate(judgement.findings, 1)
    ]
    table = [("#", "Finding", "Evidence", "Severity", "Type"), ("---",) * 5, *rows] if rows else []
    lines = ("| " + " | ".join(" ".join(cell.split()).replace("|", "\\|") for cell in row) + " |" for row in table)
    return entry(
        heading, {**fields, "Axes confirmed": ", ".join(judgement.confirmed) or "none"}, "\n".join(lines), fenced(note)
    )


def merged(existing: str, record: Record) -> str | None:
    """The file with our record in it and nobody's words lost, or None if that cannot be done."""
    if record.path.endswith(SCAFFOLD):
        text = existing.replace("\r\n", "\n")
        seal = SEAL.search(text)
        return record.entries[0] if not text or (seal and seal[1] == _checksum(text[: seal.start()])) else None
    present = set(markup.split_lines(existing))
    new = [text for text in record.entries if text.partition("\n")[0] not in present]
    return "\n".join([existing.removesuffix("\n") + "\n"] * bool(existing) + new) if new else existing


def _checksum(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]
