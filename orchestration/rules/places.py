"""What a file is for, as far as its path tells."""

import re
from functools import lru_cache
from typing import Literal

from .change import is_test

Place = Literal["fixture", "vendored", "example", "test", "tooling", "product"]

FOLDERS: dict[Place, re.Pattern[str]] = {
    "fixture": re.compile(r"_*+(?:test[-_]?data|(?:test[-_])?fixtures?|snapshots)_*"),
    "vendored": re.compile(r"node_modules|_?vendor(?:ed)?|third[-_]?party|\.venv|\.yarn"),
    "example": re.compile(r"_?(?:examples?|samples?|demos?|docs?|documentation|playgrounds?)"),
    "test": re.compile(r"_*+(?:(?:\w+[-_])?tests?(?:[-_]d)?|e2e|cypress|bench|benches|benchmarks?|fuzz)_*|__mocks__"),
    "tooling": re.compile(
        r"\..+|scripts?|tools?|tooling|hack|ci|dev|docker|deploy|packaging|contrib|xtask|complet(?:e|ions?)"
    ),
}


def place(path: str) -> Place:
    found = _of_folder(path.rpartition("/")[0])
    return "test" if found in ("tooling", "product") and (is_test(path) or ".test-d." in path) else found


@lru_cache(maxsize=4096)
def _of_folder(folder: str) -> Place:
    # In com/example the folder is a Java package, and in cmd/deploy it is a program.
    parts = re.sub(r"(?:^|/)(?:(?:com|org|net)/example\b.*|(?:cmd|src/bin)/[^/]+)", "", folder.lower()).split("/")
    for name, pattern in FOLDERS.items():
        # Under src, `tools` is a part of the product.
        outer = parts[: parts.index("src")] if name == "tooling" and "src" in parts else parts
        if any(map(pattern.fullmatch, outer)):
            return name
    return "product"
