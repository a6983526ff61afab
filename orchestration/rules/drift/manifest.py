"""What a package's manifest declares, in the same terms for every ecosystem."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple

# indirect: recorded because something else needs it. unclear: it brings in dependencies that we cannot see.
Kind = Literal["runtime", "development", "local", "indirect", "unclear"]


class Entry(NamedTuple):
    """A dependency or a program."""

    name: str
    where: int | tuple[str, ...]  # its line, or the keys that lead to it
    kind: Kind = "runtime"
    detail: str = ""  # a dependency's version, or a program's source file


@dataclass
class Manifest:
    name: str = ""
    dependencies: list[Entry] = field(default_factory=list)
    programs: list[Entry] = field(default_factory=list)
    finds_programs: bool = False  # Cargo adds those that it finds by their place.

    @cached_property
    def names(self) -> set[str]:
        return {entry.name for entry in self.dependencies}


def table(document: Any, *keys: str) -> dict[str, Any]:
    for key in keys:
        document = table(document).get(key, {})
    if not isinstance(document, dict):
        raise ValueError(f"{'.'.join(keys) or 'a value'} is not a table")
    return document


def line_of(entry: Entry, text: str) -> int | None:
    """The TOML, JSON and INI parsers keep no positions, so look for each key after the one before it."""
    if isinstance(entry.where, int):
        return entry.where
    text = re.sub(r"(?m)^[ \t]*#.*", "", text)
    *keys, name = map(re.escape, entry.where)
    position = 0
    for key in keys:
        if found := re.compile(rf"""(?<![\w-]){key}["']?[ \t]*[=:.\]]""").search(text, position):
            position = found.end()
    word = re.compile(rf"(?<![\w@/-]){name}(?![\w/-])")
    found = word.search(text, position) or word.search(text)  # In setup.py, a list may stand above its key.
    return text.count("\n", 0, found.start()) + 1 if found else None
