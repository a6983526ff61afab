"""The seven verdicts on a change. The worker and `cyclegate check contract` both come here."""

from collections.abc import Callable, Mapping

from .. import boundary
from ..change import FileChange, Violation
from ..contract import AXES, BINARY, CLI, COMPATIBILITY, DEPENDENCIES, LANGUAGE, SCOPING, WIRE, is_pinned
from ..globs import Globs
from ..words import some
from . import dependencies, entry_points, interfaces, language, wording
from .diff import Diff
from .manifests import Manifests
from .programs import Programs
from .verdicts import AxisVerdict, Finding, verdict, weighed


def judge_axes(
    rows: Mapping[str, str],
    files: list[FileChange],
    read: Callable[[str], bytes],
    scope: list[str] | None,
    tree: Callable[[], Mapping[str, str]],
) -> list[AxisVerdict]:
    """One verdict for each axis, in order.

    `rows` go by the axes' full names, and `files` come without bookkeeping. `read` gives a blob's content. `scope` is
    the globs that a person confirmed. `tree` gives the blob of every path on either side of the change, and is called
    at most once, when a rule needs to know what was there already.
    """
    diff = Diff(files, read, tree)
    manifests = Manifests(diff)
    programs = Programs(manifests)
    pointers = interfaces.pointers(diff)
    judges: dict[str, Callable[[str], AxisVerdict]] = {
        LANGUAGE: lambda row: language.judge(row, diff),
        CLI: lambda row: entry_points.judge_cli(row, programs),
        SCOPING: lambda row: _judge_scope(files, scope),
        BINARY: lambda row: entry_points.judge_binary(row, programs),
        DEPENDENCIES: lambda row: dependencies.judge(row, manifests),
        WIRE: lambda row: interfaces.judge_wire(row, diff, pointers),
        COMPATIBILITY: lambda row: interfaces.judge_compatibility(row, diff, pointers, programs),
    }
    found = (
        _unjudgeable(axis, rows.get(axis, "")) or judges[axis](wording.plain(rows[axis])) for axis in AXES.values()
    )
    return [_if_understood(each, rows.get(each.axis, "")) for each in found]


def _if_understood(found: AxisVerdict, row: str) -> AxisVerdict:
    """By English keywords, "Go, kein Python" would allow Python."""
    if found.outcome != "conforms" or found.axis == SCOPING or not wording.is_foreign(row):
        return found
    return verdict(found.axis, "judgement", "The row is not in English, and takes a reader.", found.findings)


def _unjudgeable(axis: str, row: str) -> AxisVerdict | None:
    if not is_pinned(row):
        return verdict(axis, "judgement", "The row is not pinned, so there is nothing to hold the change to.")
    if len(row) > wording.LONGEST_ROW and axis != SCOPING:
        return verdict(axis, "judgement", f"The row has over {wording.LONGEST_ROW:,} characters, and takes a reader.")
    return None


def _judge_scope(files: list[FileChange], scope: list[str] | None) -> AxisVerdict:
    if not scope:
        return verdict(SCOPING, "judgement", "Nobody has confirmed globs for this row, so it cannot be checked.")
    return judge_strays(boundary.violations(files, Globs(scope), Globs([])), some(scope))


def judge_strays(strays: list[Violation], scope: str) -> AxisVerdict:
    found = [Finding(path=stray.path, message=stray.reason, level="error", version=stray.version) for stray in strays]
    return weighed(SCOPING, found, "conforms", f"Every changed file is inside {scope}.")
