"""CSV in which text stays text."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def _inert(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(FORMULA_STARTS) else cell


def csv_text(columns: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> str:
    """None is an empty cell."""
    text = io.StringIO()
    csv.writer(text).writerows([columns, *([_inert(row[column]) for column in columns] for row in rows)])
    return text.getvalue()
