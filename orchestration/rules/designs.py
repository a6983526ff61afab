"""How a design stands: which hashes can be reached from its layout, and which of those a person has accepted."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from .batches import Candidate
from .errors import BadInput
from .words import one_line

SLUG = re.compile(r"[a-z0-9]+(?:-[a-z0-9]+)*")
ID = re.compile(rf"{SLUG.pattern}(?:/[0-9]{{4}}-[0-9]{{2}}-[0-9]{{2}})?")
STATES = {"approve": "accepted", "revise": "feedback", "reject": "rejected"}


@dataclass(frozen=True)
class Round:
    number: int
    region: str
    basis: str
    prompt: str
    refusal: str
    candidates: list[Candidate]
    state: str  # pending, accepted, feedback, rejected or overtaken
    request: int
    chosen: str = ""  # the id of the accepted candidate
    note: str = ""
    instead: str = ""
    by: str = ""

    @property
    def phase(self) -> str:
        return "block" if self.region else "layout"

    @property
    def accepted(self) -> Candidate | None:
        return next((each for each in self.candidates if self.state == "accepted" and each.id == self.chosen), None)


class Part(NamedTuple):
    """The layout, or one region of the accepted layout."""

    region: str
    round: Round | None  # the one that counts
    layout: str = ""  # the hash that a region is reached from

    @property
    def accepted(self) -> Candidate | None:
        return self.round.accepted if self.round else None

    @property
    def pending(self) -> bool:
        return self.round is not None and self.round.state == "pending"

    def obstacle(self, digits: int = 64) -> str:
        name = f"region {self.region}" if self.region else "the layout"
        if self.round is None:
            return f"{name} of layout {self.layout[:digits]} has no round yet" if self.region else "it has no round yet"
        hashes = ", ".join(candidate.hash[:digits] for candidate in self.round.candidates)
        why = {"pending": "waits for the operator", "feedback": "got feedback"}.get(self.round.state)
        return f"{name} is not accepted: round {self.round.number} ({hashes}) {why or f'was {self.round.state}'}"


def surface_name(typed: str) -> str:
    if len(typed) > 100 or not SLUG.fullmatch(typed):
        message = (
            f"{one_line(typed, 100)!r} cannot name a surface. Use small letters, digits and dashes, as in cart-page."
        )
        raise BadInput(message, field="surface")
    return typed


def bases(layout: Candidate) -> dict[str, str]:
    """By region. A block stays accepted under a new layout that defines its region in the same way."""
    return defaultdict(lambda: layout.hash, {region[0]: region[1] for region in layout.regions})


def _counting(rounds: Sequence[Round]) -> Round | None:
    """The newest. When that was turned down outright, what was accepted before it still stands."""
    standing = [each for each in rounds if each.state not in ("rejected", "overtaken")]
    return standing[-1] if standing and standing[-1].state == "accepted" else rounds[-1] if rounds else None


def parts(rounds: Sequence[Round]) -> list[Part]:
    first = Part("", _counting([each for each in rounds if not each.region]))
    if not (layout := first.accepted):
        return [first]
    blocks: dict[str, list[Round]] = {region: [] for region in layout.region_names}
    basis = bases(layout)
    for each in rounds:
        if each.region and each.basis == basis[each.region]:
            blocks.setdefault(each.region, []).append(each)
    return [first, *(Part(region, _counting(own), layout.hash) for region, own in blocks.items())]


def unaccepted(rounds: Sequence[Round]) -> list[Part]:
    return [part for part in parts(rounds) if not part.accepted]


def phase_of(rounds: Sequence[Round], progress: str) -> str:
    if left := unaccepted(rounds):
        return "block" if left[0].region else "layout"
    return progress or "execute"


def registry(key: str, project: str, surface: str, progress: str, rounds: Sequence[Round]) -> dict[str, Any]:
    """The file that the design tools keep. It may have no key but these."""
    queue: dict[tuple[str, str], dict[str, str]] = {}
    for each in (each for each in rounds if each.state != "overtaken"):
        for candidate in each.candidates:
            place = {"hash": candidate.hash, "phase": each.phase} | ({"region": each.region} if each.region else {})
            entry = queue.setdefault((each.region, candidate.hash), place)
            # A hash that was accepted once stays so, even if it is offered again and passed over.
            if candidate == each.accepted or entry.get("state") == "accepted":
                entry["state"] = "accepted"
            else:
                entry["state"] = "queued" if each.state == "pending" else "rejected"
    head = {"schema": 1, "id": key, "project": project, "surface": surface, "phase": phase_of(rounds, progress)}
    return head | {"rounds": [_registered(each) for each in rounds], "queue": list(queue.values())}


def _registered(round: Round) -> dict[str, Any]:
    state = {"rejected": "feedback", "overtaken": "pending"}.get(round.state, round.state)
    verdict: dict[str, Any] = {"state": state} | ({"acceptedHash": round.accepted.hash} if round.accepted else {})
    if round.note:  # Only the person's own words are given as a reason.
        instead = round.accepted.id if round.accepted else round.instead
        said = {"instead": instead, "reason": round.note} if SLUG.fullmatch(instead) else {"reason": feedback(round)}
        verdict["rejected"] = [{"hash": each.hash} | said for each in round.candidates if each != round.accepted]
    return (
        {"number": round.number, "phase": round.phase, "prompt": round.prompt}
        | {name: value for name, value in (("region", round.region), ("refusal", round.refusal)) if value}
        | {"produced": [{"id": each.id, "hash": each.hash} for each in round.candidates], "verdict": verdict}
    )


def feedback(round: Round) -> str:
    return "\n".join(filter(None, (round.note, round.instead)))
