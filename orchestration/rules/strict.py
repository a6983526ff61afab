"""What every model of typed input is built from."""

import posixpath
from typing import Any

from pydantic import BaseModel, ConfigDict

from .errors import BadInput
from .globs import clean_patterns, split_patterns
from .limits import require_within


class Strict(BaseModel):
    """A misspelt key is an error: dropping `boundry:` in silence would open the whole repository."""

    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True, coerce_numbers_to_str=True)


def clean_command(command: str, field: str) -> str:
    require_within("command", command, field=field)
    return command.replace("\r\n", "\n").strip()  # Browsers send CRLF, and bash would keep the CR.


def inner_path(path: str, field: str) -> str:
    require_within("path", path, field=field)
    normal = posixpath.normpath(path.strip())
    if normal.startswith("/") or normal.split("/")[0] in ("..", ".git"):
        raise BadInput(f"{path!r} is not inside the repository. Write it from the repository's root.", field=field)
    return "" if normal == "." else normal


def as_patterns(value: Any, field: str) -> Any:
    """Accept a list of patterns or one text holding several."""
    if isinstance(value, str):
        value = split_patterns(value)
    valid = isinstance(value, list) and all(isinstance(item, str) for item in value)
    return clean_patterns(value, field) if valid else value
