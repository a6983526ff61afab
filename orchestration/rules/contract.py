"""The seven axes that say what the work must be, beside what it must do."""

import re
from collections.abc import Mapping

from .errors import BadInput

AXES = {
    "language": "Language",
    "cli": "CLI integration target",
    "scoping": "Package scoping",
    "binary": "Existing-binary disposition",
    "dependencies": "Runtime dependencies",
    "wire": "JSON/wire contract preservation",
    "compatibility": "Backward-compat invariant",
}
LANGUAGE, CLI, SCOPING, BINARY, DEPENDENCIES, WIRE, COMPATIBILITY = AXES.values()
# The scoping row can point at the boundary, so that nobody types the same paths twice.
THE_BOUNDARY = "The cycle's boundary"

OTHER_SPELLINGS = {
    "Runtime deps": DEPENDENCIES,
    "JSON/wire contract": WIRE,
    "JSON/wire preservation": WIRE,
    "JSON schema": WIRE,
    "JSON schema contract": WIRE,
    "Backward compat": COMPATIBILITY,
    "Backward compatibility": COMPATIBILITY,
    "Backwards compatibility": COMPATIBILITY,
    "Backward compatibility invariant": COMPATIBILITY,
}
UNPINNED = re.compile(r"|tbd|tbc|todo|to do|see (the )?issue|(α|alpha) decides|\?+|[-‐-―]+|<[^<>]*>|…", re.IGNORECASE)


def _letters(name: str) -> str:
    return re.sub(r"[^a-z]", "", name.lower())


BY_LETTERS = {
    _letters(name): axis for name, axis in {**AXES, **{a: a for a in AXES.values()}, **OTHER_SPELLINGS}.items()
}


def axis_named(name: str) -> str | None:
    return BY_LETTERS.get(_letters(name))


def full_name(name: str) -> str:
    if axis := axis_named(name):
        return axis
    message = f"{name[:200]!r} is not a contract axis. Use {', '.join(AXES.values())}; or for short, {', '.join(AXES)}."
    raise BadInput(message, field="contract")


def named_rows(rows: Mapping[str, str]) -> dict[str, str]:
    """The given rows under their axes' full names, each value on one line."""
    named = {}
    for name, value in rows.items():
        axis = full_name(name)
        if axis in named:
            raise BadInput(f"The contract gives {axis} twice. Keep one.", field="contract")
        named[axis] = " ".join(value.split())
    return named


def is_pinned(value: str) -> bool:
    return not UNPINNED.fullmatch(value.strip(" *_`~.\"'"))


def unpinned(contract: Mapping[str, str]) -> list[str]:
    return [axis for axis in AXES.values() if not is_pinned(contract.get(axis, ""))]
