"""Wire contract and backward compatibility. A path cannot prove these, so they point a reviewer at the files."""

import re

from ..change import FileChange
from ..contract import COMPATIBILITY, WIRE
from ..languages import suffix
from ..places import place
from ..words import count, some
from . import wording
from .diff import Diff
from .programs import Programs
from .verdicts import AxisVerdict, Finding, finding, verdict

BY_SUFFIX = {
    "proto": "a Protocol Buffers file",
    **dict.fromkeys(("graphql", "graphqls", "gql"), "a GraphQL file"),
    **dict.fromkeys(("avsc", "avdl", "thrift", "capnp", "fbs", "xsd", "wsdl", "prisma", "smithy"), "a schema"),
}
API = re.compile(r"(?:openapi|swagger|asyncapi)(?![a-z])")
SCHEMA = re.compile(r"(?<![a-z])schemas?(?![a-z])")
MIGRATION = re.compile(r"(?:^|/)(?:migrations?|db/migrate|alembic/versions)/")
DATA = ("json", "yaml", "yml")
PROSE = ("md", "markdown", "rst", "adoc")
VERBS = {"A": "adds", "D": "deletes"}
ONLY_PRESERVES = re.compile(
    r"(?:preserved?(?: as[- ]is)?|additive[- ]only|unchanged|no changes?|none)\.?", re.IGNORECASE
)


def kind_of(path: str) -> str:
    ending, lower = suffix(path), path.lower()
    if ending in BY_SUFFIX:
        return BY_SUFFIX[ending]
    if ending in DATA and API.search(lower):
        return "an API description"
    if ending not in PROSE and SCHEMA.search(lower):
        return "a schema"
    if ending not in PROSE and MIGRATION.search(lower) and not lower.endswith("__init__.py"):
        return "a migration"
    return ""


def pointers(diff: Diff) -> list[Finding]:
    """A new file seldom breaks a reader, so it is a note. An edit or a deletion is a warning."""
    return [
        finding(file, "note" if file.status == "A" else "warning", f"{VERBS.get(file.status, 'edits')} {kind}")
        for file in diff.files
        if (kind := kind_of(file.path)) and _is_published(file.path)
    ]


def _is_published(path: str) -> bool:
    # To an API, `spec` means its description and not its tests.
    where = place(path if suffix(path) not in (*DATA, *BY_SUFFIX) else path.replace("spec", "api"))
    return where not in ("fixture", "test", "vendored")


def judge_wire(row: str, diff: Diff, found: list[Finding]) -> AxisVerdict:
    return _judge(WIRE, row, diff, found)


def judge_compatibility(row: str, diff: Diff, found: list[Finding], programs: Programs) -> AxisVerdict:
    removed = [finding(program.file, "warning", f"removes the program {program.name}") for program in programs.removed]
    return _judge(COMPATIBILITY, row, diff, removed + found)


def _judge(axis: str, row: str, diff: Diff, found: list[Finding]) -> AxisVerdict:
    if found:
        paths = list(dict.fromkeys(pointer.path for pointer in found))
        reason = f"Read {count(len(paths), 'file')} that others may rely on: {some(paths)}."
        return verdict(axis, "judgement", reason, found)
    if wording.not_applicable(row):
        return verdict(axis, "conforms", "The axis does not apply, and no schema or migration changed.")
    if ONLY_PRESERVES.fullmatch(row) and all(map(_is_inert, diff.files)):
        return verdict(axis, "conforms", "Nothing but documentation and tests changed.")
    return verdict(axis, "judgement", "No schema or migration changed; what the code itself promises takes reading it.")


def _is_inert(file: FileChange) -> bool:
    return suffix(file.path) in PROSE or (file.status == "A" and place(file.path) in ("test", "fixture"))
