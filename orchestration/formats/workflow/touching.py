"""Whether a phase's CHANGES stay inside its Touching. Both are written freely, and often with Windows paths."""

import posixpath
import re
from collections.abc import Iterator

from orchestration.formats.markup import plain
from orchestration.rules.globs import Globs
from orchestration.rules.words import count, some

from . import layout
from .faults import Fault, in_phase
from .record import Phase, Record

LONGEST = 20_000  # characters of Touching that are matched against
QUOTED = re.compile(r"`([^`]++)`")
ABSOLUTE = re.compile(r"/|[A-Za-z]:/")
# What may stand between paths in a cell that is still only a list of them.
FILLER = re.compile(
    r"(?:only )?(?:this|the) (?:workflow )?(?:record|file|workflow)(?: only)?|(?:chỉ |mỗi )?(?:hồ sơ|workflow) này"
    r"|<br ?/?>|\b(?:and|và|only|chỉ|none)\b|->|[\s,;.+→]",
    re.IGNORECASE,
)


def paths_in(cell: str) -> tuple[list[str], bool]:
    """The paths that a cell names, and whether it says nothing else."""
    paths, rest = QUOTED.findall(cell), list[str]()
    for word in re.split(r"<br ?/?>|[\s,;]+", QUOTED.sub(" ", cell)):
        word = word.rstrip(".")
        (paths if re.search(r"[/\\*]|\w\.[A-Za-z]\w{0,7}$|^\.\w", word) else rest).append(word)
    exact = not FILLER.sub("", " ".join(rest)) and not any("{" in path or "<" in path for path in paths)
    return [posixpath.normpath(re.sub(r"^[A-Z]:", lambda m: m[0].lower(), p.replace("\\", "/"))) for p in paths], exact


class _Allowed:
    def __init__(self, phase: Phase, patterns: list[str]):
        named = ("Source", "Workdir", "Frontend", "Backend", "Role targets")
        cells = (phase.context[name].text[:LONGEST] for name in named if name in phase.context)
        whole = (posixpath.normpath(phase.said(name).replace("\\", "/")) for name in named)  # It may hold spaces.
        roots = {root for root in (*whole, *(p for cell in cells for p in paths_in(cell)[0])) if ABSOLUTE.match(root)}
        self.roots = sorted(roots)[:20]
        self.as_written = self._globs(patterns)
        self.in_any_root = self._globs([short for pattern in patterns for short in self._below_roots(pattern)])

    @staticmethod
    def _globs(patterns: list[str]) -> Globs:
        return Globs(each for pattern in patterns for each in ((pattern, f"{pattern}/**") if pattern else ("**",)))

    def _below_roots(self, path: str) -> list[str]:
        return [path[len(root) + 1 :] for root in self.roots if f"{path}/".lower().startswith(f"{root.lower()}/")]

    def covers(self, path: str) -> bool:
        if any(map(self.as_written.covers, [path, *self._below_roots(path)])):
            return True
        return not ABSOLUTE.match(path) and self.in_any_root.covers(path)


def touching_faults(record: Record, phase: Phase) -> Iterator[Fault]:
    own = (f"/{record.path}".lower(), phase.said("Workflow").replace("\\", "/").lower().rpartition(layout.ROOT)[2])
    written = [
        (row.line, path)
        for row in phase.rows("CHANGES")
        for path in paths_in(row.cells[0])[0] or [plain(row.cells[0])]
        if f"/{path}".lower().rpartition(layout.ROOT)[2] not in own and FILLER.sub("", path)
    ]
    if not written or not (touching := phase.context.get("Touching")):
        return
    patterns, exact = paths_in(touching.text) if len(touching.text) <= LONGEST else ([], False)
    allowed = _Allowed(phase, patterns)
    outside = [(line, path) for line, path in written if not allowed.covers(path)]
    if exact:
        fix = "undo the change, or ask its owner for a wider boundary"
        yield from (in_phase(phase, f"{path} is outside Touching", fix, line) for line, path in outside)
    elif outside:
        names = some([path for _, path in outside])
        message = f"Touching is prose, so {count(len(outside), 'path')} cannot be held against it: {names}"
        yield in_phase(phase, message, "list the exact paths", touching.line, "warning")
