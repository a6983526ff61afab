"""The one path matcher: anchored, case-sensitive, and linear in the length of the path.

`**/` is nothing or any text ending in a slash, `**` any text, `*` any text without a slash and `?` one character that
is not a slash. Everything else stands for itself.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from .errors import BadInput
from .limits import require_within

TOKEN = re.compile(r"\*\*/|\*\*|.", re.DOTALL)
MOST_CACHED_STEPS = 5_000
LONGEST_AUTOMATON = 2_000  # characters of patterns. Each of its steps takes time for all of them.


def tokens(pattern: str) -> list[str]:
    """`optional` may skip the `**` and the slash that follow it."""
    return [
        part for token in TOKEN.findall(pattern) for part in (("optional", "**", "/") if token == "**/" else [token])
    ]


class Globs:
    """Of many patterns, a path meets only those that could match it: each is filed under a name that it requires."""

    def __init__(self, patterns: Iterable[str]):
        self.patterns = list(patterns)
        filed: dict[str, list[str]] = defaultdict(list)
        if sum(map(len, self.patterns)) <= LONGEST_AUTOMATON:
            filed[""] = self.patterns
        else:
            required = {pattern: _required_names(pattern) for pattern in self.patterns}
            uses = Counter(name for names in required.values() for name in names)
            for pattern, names in required.items():
                filed[min(names, key=uses.__getitem__, default="")].append(pattern)
        self._by_name = {name: list(map(_Automaton, _batches(own))) for name, own in filed.items()}
        self._for_all = self._by_name.pop("", [])

    def covers(self, path: str) -> bool:
        automata = self._for_all
        if self._by_name:
            automata = automata + [each for name in set(path.split("/")) for each in self._by_name.get(name, ())]
        covered = False
        for automaton in automata:  # All of them, so that `unused` is right.
            covered |= automaton.covers(path)
        return covered

    def unused(self) -> list[str]:
        """The patterns that covered none of the paths asked about so far."""
        automata = [*self._for_all, *(each for own in self._by_name.values() for each in own)]
        used = {pattern for automaton in automata for pattern in automaton.used()}
        return [pattern for pattern in self.patterns if pattern not in used]


def _required_names(pattern: str) -> list[str]:
    """The folders and the file that every match has. `a**/b` has none, since it covers `ab`."""
    if re.search(r"[^/]\*\*", pattern):
        return []
    return [name for name in pattern.split("/") if name and "*" not in name and "?" not in name]


def _batches(patterns: list[str]) -> Iterator[list[str]]:
    start = length = 0
    for end, pattern in enumerate(patterns, 1):
        length += len(pattern)
        if length > LONGEST_AUTOMATON or end == len(patterns):
            yield patterns[start:end]
            start, length = end, 0


class _Automaton:
    """Its patterns run as one, with a bit for each position in a pattern.

    Agents choose patterns, and a regular expression for `*a*a*a*a*a*b` backtracks for minutes.
    """

    def __init__(self, patterns: list[str]):
        self.patterns = patterns
        bits: dict[str, int] = defaultdict(int)
        self._ends = []
        start = position = 0
        for pattern in self.patterns:
            start |= 1 << position
            for token in tokens(pattern):
                bits[token] |= 1 << position
                position += 1
            self._ends.append(position)
            position += 1
        self._optional, self._any, self._star, self._one = (bits.pop(key, 0) for key in ("optional", "**", "*", "?"))
        self._literals = dict(bits)
        self._accepting = sum(1 << end for end in self._ends)
        self._start = self._close(start)
        self._steps: dict[tuple[int, str], int] = {}
        self._matched = 0

    def covers(self, path: str) -> bool:
        state = self._start
        for character in path:
            following = self._steps.get((state, character))
            state = self._step(state, character) if following is None else following
            if not state:
                return False
        self._matched |= state
        return bool(state & self._accepting)

    def used(self) -> list[str]:
        return [pattern for pattern, end in zip(self.patterns, self._ends, strict=True) if self._matched >> end & 1]

    def _step(self, state: int, character: str) -> int:
        moves, stays = self._literals.get(character, 0), self._any
        if character != "/":
            moves, stays = moves | self._one, stays | self._star
        if len(self._steps) > MOST_CACHED_STEPS:
            self._steps.clear()
        following = self._steps[state, character] = self._close((state & moves) << 1 | state & stays)
        return following

    def _close(self, state: int) -> int:
        """Add every position that can be reached without reading a character."""
        skippable = self._optional | self._any | self._star
        while (wider := state | (state & skippable) << 1 | (state & self._optional) << 3) != state:
            state = wider
        return state


def split_patterns(text: str) -> list[str]:
    """Patterns as people type them: by line or by comma, with blank lines and `#` lines dropped."""
    lines = (line for line in text.splitlines() if not line.lstrip().startswith("#"))
    return [part.strip() for line in lines for part in line.split(",") if part.strip()]


def clean_patterns(patterns: Iterable[str], field: str) -> list[str]:
    """Patterns fit to be pinned. Plain slips are mended; what could never match as meant is refused."""
    patterns = list(patterns)
    require_within("patterns", len(patterns), field=field)
    return list(dict.fromkeys(_clean(pattern, field) for pattern in patterns if pattern.strip()))


def _clean(typed: str, field: str) -> str:
    require_within("path", typed, field=field)
    pattern = typed.strip().replace("\\", "/").removeprefix("./")
    if pattern in ("", "."):
        return "**"
    if pattern.endswith("/"):
        pattern += "**"
    if fault := _fault(pattern):
        raise BadInput(f"The pattern {typed.strip()!r} {fault}.", field=field, code="bad_glob")
    return pattern


def _fault(pattern: str) -> str:
    if pattern.startswith(("/", "~/")) or re.match(r"[A-Za-z]:/", pattern):
        return "is an absolute path. Write it from the repository's root, as in src/**"
    if {"", ".", ".."} & set(pattern.split("/")):
        return "has an empty, `.` or `..` part. Write it from the repository's root, as in src/**"
    if pattern.startswith("!"):
        return "starts with `!`, which does not negate here. List it under `forbidden` (--forbid) instead"
    if pattern.count("{") != pattern.count("}") or re.search(r"\{[^{},]*+,[^{}]*+\}", pattern):
        return "uses braces, which are not expanded. Write one pattern for each alternative"
    if pattern.count("[") != pattern.count("]"):
        return "has an unmatched bracket. Brackets stand for themselves; the wildcards are **, * and ?"
    if "***" in pattern:
        return "has three stars in a row. Use * within a folder and ** across folders"
    return ""
