"""Which removed line became which added line, and which words changed within it."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import accumulate

Edit = tuple[int, int]  # from and to, in characters
WORD = re.compile(r"\w+|\s+|.", re.DOTALL)
LOOK_AHEAD = 12
LEAST_LIKENESS = 0.4
MOST_WORDS = 300  # Matching is quadratic. Beyond this, all between the first and the last change is marked.


def pairs(removed: list[str], added: list[str]) -> Iterator[tuple[int, int]]:
    """Positions of lines that are alike, in rising order on both sides."""
    if not removed or not added:
        return
    words = [set(re.findall(r"\w+|\S", line)) for line in added]
    free = 0
    for place, line in enumerate(removed):
        own = set(re.findall(r"\w+|\S", line))
        ahead = enumerate(words[free : free + LOOK_AHEAD], free)
        likeness, nearest = max(
            ((len(own & other) / (len(own | other) or 1), -at) for at, other in ahead), default=(0, 0)
        )
        if likeness >= LEAST_LIKENESS or len(removed) == len(added) == 1:
            yield place, -nearest
            free = 1 - nearest


def alike_for(old: Sequence[str], new: Sequence[str]) -> int:
    differences = (place for place, (one, other) in enumerate(zip(old, new, strict=False)) if one != other)
    return next(differences, min(len(old), len(new)))


def within(old: str, new: str) -> tuple[list[Edit], list[Edit]]:
    before, after = WORD.findall(old), WORD.findall(new)
    head = alike_for(before, after)
    tail = alike_for(before[head:][::-1], after[head:][::-1])
    middles = before[head : len(before) - tail], after[head : len(after) - tail]
    kept = []
    if max(map(len, middles)) <= MOST_WORDS:
        matches = SequenceMatcher(str.isspace, *middles, autojunk=False).get_matching_blocks()
        # A lone space or comma in common is chance, and would cut one edit into confetti.
        kept = [match for match in matches if len("".join(middles[0][match.a : match.a + match.size]).strip()) > 1]
    return (
        _between(before, head, tail, [(match.a, match.size) for match in kept]),
        _between(after, head, tail, [(match.b, match.size) for match in kept]),
    )


def _between(words: list[str], head: int, tail: int, kept: list[tuple[int, int]]) -> list[Edit]:
    offsets = [0, *accumulate(map(len, words))]
    starts = [head, *(head + start + size for start, size in kept)]
    ends = [*(head + start for start, _ in kept), len(words) - tail]
    return [(offsets[start], offsets[end]) for start, end in zip(starts, ends, strict=True) if end > start]
