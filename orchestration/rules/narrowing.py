"""Whether one brief asks for less than another, as a re-dispatch after a protocol failure must."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from .globs import TOKEN, Globs

# Past this many steps only identical patterns count as contained, since agents choose the patterns.
MOST_STEPS = 2_000_000


class Scope(NamedTuple):
    boundary: Sequence[str]
    forbidden: Sequence[str]
    items: Collection[str]  # of the checklist


def is_narrower(new: Scope, old: Scope) -> bool:
    """Nothing is added, and some files or some checklist items are taken away."""
    if not _no_wider(new, old) or not set(new.items) <= set(old.items):
        return False
    return set(new.items) < set(old.items) or not _no_wider(old, new)


def _no_wider(new: Scope, old: Scope) -> bool:
    allowed = Globs(new.boundary)
    # Forbidding one file that the boundary never allowed changes nothing.
    binding = [pattern for pattern in old.forbidden if set(pattern) & set("*?") or allowed.covers(pattern)]
    return all_within(new.boundary, old.boundary) and all_within(binding, new.forbidden)


def all_within(inner: Sequence[str], outer: Sequence[str]) -> bool:
    """True only if `outer` covers every path that `inner` does. When that cannot be shown, it is False."""
    left = set(inner) - set(outer)
    if sum(map(len, left)) * sum(map(len, outer)) > MOST_STEPS:
        return False
    return all(any(_within(pattern, other) for other in outer) for pattern in left)


def _within(inner: str, outer: str) -> bool:
    """Match `outer` against the tokens of `inner`, where a wildcard takes only wildcards that are no wider."""
    tokens = TOKEN.findall(inner)
    reached = [True] + [False] * len(tokens)  # whether `outer` so far can take the first so many tokens
    for token in TOKEN.findall(outer):
        following, started = [reached[0] and token in ("*", "**", "**/")], False
        for place, taken in enumerate(tokens):
            started |= reached[place]
            if token == "**":
                fits = started or reached[place + 1]
            elif token == "**/":
                fits = reached[place + 1] or (started and taken == "/") or (following[place] and taken == "**/")
            elif token == "*":
                fits = reached[place + 1] or (following[place] and taken not in ("/", "**", "**/"))
            elif token == "?":
                fits = reached[place] and taken not in ("/", "*", "**", "**/")
            else:
                fits = reached[place] and taken == token
            following.append(fits)
        reached = following
    return reached[-1]
