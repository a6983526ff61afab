"""JSON as JavaScript writes it with sorted keys, so that our hash of a design or a packet is its own tools'."""

import hashlib
import json
import sys
from decimal import Decimal
from typing import Any

from .errors import BadInput

DEEPEST = 100


def canonical(value: Any, depth: int = 0) -> str:
    if depth > DEEPEST:
        raise BadInput(f"The JSON is nested more than {DEEPEST} levels deep. Flatten it.")
    if isinstance(value, dict):
        keys = sorted(value, key=lambda key: key.encode("utf-16-be"))  # JavaScript compares UTF-16 code units.
        return "{" + ",".join(f"{canonical(key)}:{canonical(value[key], depth + 1)}" for key in keys) + "}"
    if isinstance(value, list):
        return "[" + ",".join(canonical(item, depth + 1) for item in value) + "]"
    if isinstance(value, int | float) and not isinstance(value, bool):
        return _number(value)
    return json.dumps(value, ensure_ascii=False)


def canonical_hash(value: Any) -> str:
    return hashlib.sha256(canonical(value).encode()).hexdigest()


def _number(value: float) -> str:
    """Every number is a double. Both languages pick the same shortest digits, and lay them out differently."""
    if not abs(value) <= sys.float_info.max:
        raise BadInput("The JSON holds a number that is not finite. Remove it.")
    if value == 0:
        return "0"
    shortest = Decimal(repr(float(value))).normalize()
    return format(shortest, "f" if -7 < shortest.adjusted() < 21 else "e")
