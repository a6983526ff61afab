"""Whether two boundaries could ever hold the same file, even one that does not exist yet."""

import re
from collections import deque
from collections.abc import Iterable
from functools import lru_cache

from .errors import BadInput
from .globs import tokens

WILD = ("optional", "**", "*", "?")
MOST_STEPS = 2_000_000
# How far a path's last part has got. It may end only once it is a name: not empty, `.` or `..`.
EMPTY, DOT, DOTS, NAME = range(4)


def common_path(ours: Iterable[str], theirs: Iterable[str]) -> str | None:
    """A path that a pattern of each covers."""
    others, steps = [(pattern, *_ends(pattern)) for pattern in theirs], 0
    for one in ours:
        head, tail = _ends(one)
        for other, other_head, other_tail in others:
            steps += 1
            if _agree(head, other_head) and _agree(tail, other_tail):
                steps += len(one) * len(other)
                if steps < MOST_STEPS and (path := _search(one, other)):
                    return path
            if steps >= MOST_STEPS:
                raise BadInput("These boundaries are too large to compare. Use fewer patterns.", field="workstreams")
    return None


def example(pattern: str) -> str:
    return _search(pattern, "**") or pattern


def _ends(pattern: str) -> tuple[str, str]:
    """The text that every match starts with, and, backwards, the text that it ends with."""
    pieces = re.split(r"\*\*/|[*?]", pattern)
    return pieces[0], pieces[-1][::-1]


def _agree(one: str, other: str) -> bool:
    return one.startswith(other) or other.startswith(one)


@lru_cache(maxsize=4096)
def _search(one: str, other: str) -> str | None:
    """Both patterns read one path in step. Breadth first, so the example is a shortest one."""
    first, second = tokens(one), tokens(other)
    queue, seen = deque([(0, 0, EMPTY, "")]), set()
    while queue:
        i, j, part, path = queue.popleft()
        if (i, j, part) in seen:
            continue
        seen.add((i, j, part))
        if i == len(first) and j == len(second) and part == NAME:
            return path
        # Skipping reads no character, so it goes to the front.
        queue.extendleft((skipped, j, part, path) for skipped in _skips(first, i))
        queue.extendleft((i, skipped, part, path) for skipped in _skips(second, j))
        if i < len(first) and j < len(second):
            for character in dict.fromkeys([t for t in (first[i], second[j]) if t not in WILD] or ["x", "/"]):
                state = (_after(first, i, character), _after(second, j, character), _part(part, character))
                if -1 not in state and state not in seen:
                    queue.append((*state, path + character))
    return None


def _skips(pattern: list[str], place: int) -> list[int]:
    token = pattern[place] if place < len(pattern) else ""
    return [place + 1, place + 3] if token == "optional" else [place + 1] if token in ("**", "*") else []


def _after(pattern: list[str], place: int, character: str) -> int:
    token = pattern[place]
    if token == "**" or (token == "*" and character != "/"):
        return place
    return place + 1 if (token == "?" and character != "/") or (token == character and token not in WILD) else -1


def _part(part: int, character: str) -> int:
    if character == "/":
        return EMPTY if part == NAME else -1
    return min(part + 1, NAME) if character == "." else NAME
