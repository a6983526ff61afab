"""Which files of a change a reviewer should read first, and which can wait."""

import re
from collections import Counter
from collections.abc import Collection

from .change import is_test

OUTSIDE, PROTECTED, DRIFTS = "outside the boundary", "protected", "drifts"
DELETED_TEST, SKIPPED_TEST, EDITED_TEST = "deleted test", "skips a test", "edited test"
BOOKKEEPING, GENERATED, LOCK = "bookkeeping", "generated", "lock file"
BLOCKING = (OUTSIDE, PROTECTED, DRIFTS)
RISKY = (*BLOCKING, DELETED_TEST, SKIPPED_TEST, EDITED_TEST)
QUIET = (BOOKKEEPING, GENERATED, LOCK)
ORDER = (*RISKY, "", *QUIET)

# By name alone: a header or an attribute that says "generated" is the author's to write.
LOCKS = re.compile(
    r"(?:^|/)(?:[^/]+\.lock|[^/]+\.lockfile|bun\.lockb|go(?:\.work)?\.sum|(?:package-lock|npm-shrinkwrap)\.json"
    r"|pnpm-lock\.yaml|packages\.lock\.json|Package\.resolved|\.terraform\.lock\.hcl|pylock\.toml)$"
)
MADE = re.compile(r"(?:\.min\.(?:js|css)|\.(?:js|css)\.map|\.pb\.(?:go|cc|h)|_pb2(?:_grpc)?\.pyi?|\.g\.dart)$")
# Each starts with a literal, which the regex engine can leap to. `only` skips every other test.
SKIPS = [
    re.compile(pattern)
    for pattern in (
        rb"\.(?:skip(?:[iI]f|Unless|Test)|xfail|importorskip|expectedFailure|Skip(?:f|Now|Test))\b",
        # Iterators and queries have a `skip` and an `only` too.
        rb"\.(?:(?<=\bit\.)|(?<=test\.)|(?<=describe\.)|(?<=mark\.)|(?<=\bthis\.)|(?<=\b[tb]\.))(?:[sS]kip|only|fixme)\b",
        rb"@(?:skip(?:If|Unless)?|expectedFailure|Disabled\w*|Ignore)\b",
        rb"x(?<![\w.]x)(?:it|test|describe|context)[ (]+['\"`]",
        rb"#\[ignore\b",
        rb"\[(?:Ignore\b|(?:Fact|Theory)\(Skip\b)",
        rb"markTestSkipped\b",
    )
]


def quiet_kind(path: str) -> str:
    return LOCK if LOCKS.search(path) else GENERATED if MADE.search(path) else ""


def may_hold_tests(path: str) -> bool:
    return is_test(path) or path.endswith(".rs")  # Rust keeps its tests beside the code.


def skips_more(old: bytes, new: bytes) -> bool:
    found = _skips(new)
    return bool(found and found - _skips(old))


def _skips(content: bytes) -> Counter[bytes]:
    return Counter(mark for pattern in SKIPS for mark in pattern.findall(content))


def in_order(flags: Collection[str]) -> list[str]:
    """The gravest first. A file at risk is never also called quiet."""
    return [flag for flag in RISKY if flag in flags] or [flag for flag in QUIET if flag in flags][:1]
