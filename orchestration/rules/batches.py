"""A batch of layout candidates or block anatomies, and what makes it unfit to be shown to a person."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from .canonical import canonical, canonical_hash
from .errors import BadInput
from .limits import require_within
from .words import one_line, some

MOST_CANDIDATES = 20
SPACING = ("gap", "space", "divide", "m", "mx", "my", *(f"p{side}" for side in ("", *"xytblr")))
SIZES = (f"{bound}{axis}" for bound in ("", "min-", "max-") for axis in "wh")
LOOKS = ("bg", "border", "flex", "grid", "ring", "rounded", "shadow", "text")
STEPS = ("xs", "sm", "md", "lg", "xl", "background", "card", "foreground", "muted")
# A utility class, such as `gap-4` or `text-muted`. A design decides the structure, and leaves the looks to the code.
CLASS = re.compile(
    rf"\b(?:{'|'.join([*SPACING, *SIZES, *LOOKS])})-(?:[\d\[]|[xy]-|(?:{'|'.join(STEPS)})\b)[\w.\]-]*", re.ASCII
)


class Candidate(NamedTuple):
    id: str
    hash: str
    text: str  # the canonical JSON. A database's own JSON type would reorder its keys and reformat its numbers.
    regions: list[list[str]]  # each one's name, and a hash of its definition
    image: str = ""  # the name of a stored picture. The hash does not cover it.

    @property
    def region_names(self) -> list[str]:
        return [name for name, _ in self.regions]

    @property
    def entry(self) -> dict[str, Any]:
        return dict(json.loads(self.text))


class Batch(NamedTuple):
    is_layout: bool
    candidates: list[Candidate]
    envelope: dict[str, str]
    refusal: str


def read_batch(data: Any) -> Batch:
    lists = [key for key in ("candidates", "anatomies") if key in data] if isinstance(data, dict) else []
    if len(lists) != 1 or not isinstance(entries := data[lists[0]], list):
        raise _bad("A batch is a JSON object with one list: `candidates` for a layout, or `anatomies` for a block.")
    if not 0 < len(entries) <= MOST_CANDIDATES:
        raise _bad(f"A batch has 1 to {MOST_CANDIDATES} entries, best 3 or 4, and this has {len(entries)}.")
    candidates = [_candidate(place, entry) for place, entry in enumerate(entries, 1)]
    require_within("document", "".join(candidate.text for candidate in candidates), field="batch")
    if len({candidate.id for candidate in candidates}) < len(candidates):
        raise _bad("Two entries of the batch have the same id. Give each its own.")
    envelope, refusal = data.get("envelope"), data.get("refusal") or ""
    said = (
        {key: value for key, value in envelope.items() if isinstance(value, str)} if isinstance(envelope, dict) else {}
    )
    missing = refusal.get("missing", "") if isinstance(refusal, dict) else refusal
    return Batch(lists == ["candidates"], candidates, said, str(missing))


def with_images(batch: Batch, images: Mapping[str, str]) -> Batch:
    ids = [candidate.id for candidate in batch.candidates]
    if stray := next((name for name in images if name not in ids), None):
        raise BadInput(f"A picture is for {one_line(stray)!r}, and the batch has {some(ids, 20)}.", field="images")
    return batch._replace(candidates=[each._replace(image=images.get(each.id, "")) for each in batch.candidates])


def _bad(message: str) -> BadInput:
    return BadInput(message, field="batch")


def _is_name(value: Any) -> bool:
    return isinstance(value, str) and value != "" and value == one_line(value)


def _candidate(place: int, entry: Any) -> Candidate:
    if not isinstance(entry, dict) or not _is_name(entry.get("id")):
        raise _bad(f"Entry {place} of the batch needs an `id`: a short name on one line.")
    listed = entry["regions"] if isinstance(entry.get("regions"), list) else []
    named = ((region.get("name") if isinstance(region, dict) else region, region) for region in listed)
    regions = [[str(name), canonical_hash(region)] for name, region in named if _is_name(name)]
    return Candidate(entry["id"], canonical_hash(entry), canonical(entry), regions)


def refusals(batch: Batch) -> Iterator[tuple[str, str]]:
    """Each reason to refuse it, with the fix."""
    entries, by_axes = [candidate.entry for candidate in batch.candidates], dict[str, str]()
    for entry in entries:
        name, axes = entry["id"], entry.get("axes") or {}
        if token := next(filter(None, map(CLASS.search, _strings(entry))), None):
            yield f"{name} holds the CSS class {one_line(token[0], 40)}", "describe the structure, without classes"
        if (twin := by_axes.setdefault(canonical(axes), name)) != name:
            yield f"{name} has the same axes as {twin}", "make them differ on an axis, or drop one"
        if isinstance(axes, dict) and axes.get("repetition") == "repeats" and "restingCount" not in entry:
            yield f"{name} repeats, and has no restingCount", "say how many are shown at rest"
    if len(entries) > 1 and all(entry.get("citesPrecedent") != "none" for entry in entries):
        yield "no entry departs from precedent", 'offer one with `citesPrecedent: "none"`'


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _strings(inner)
