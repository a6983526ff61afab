"""The JUnit reports that a check declares: found without following links, and counted only if they are fresh."""

import hashlib
import os
import stat
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, BinaryIO

from orchestration.formats import junit
from orchestration.rules.conventions import Check
from orchestration.rules.limits import MIB, limit, setting_name
from orchestration.rules.tally import Tally
from orchestration.rules.words import count, one_line

REMEDY = "have the verification command write a JUnit report there, or change the check's report path"


class Reports:
    """Made before the commands start, so that it knows what came with the commit."""

    def __init__(self, work: Path, check: Check):
        self._work, self._check = work, check
        self._committed = {_digest(path) for path in self._find() if _is_file(path)}

    def count(self, since: int) -> dict[str, Any]:
        """`since` is when the verification command started, in nanoseconds of the file system's clock."""
        try:
            return self._count(since)
        except OSError as error:
            return self._problem(f"cannot be read ({error.strerror})")

    def _count(self, since: int) -> dict[str, Any]:
        found = self._find()
        files = [path for path in found if _is_file(path)]
        if not files:
            return self._problem("is a link or not a plain file" if found else "was not written, or is behind a link")
        written = [path for path in files if min(path.lstat().st_mtime_ns, path.lstat().st_ctime_ns) >= since]
        if (size := sum(path.lstat().st_size for path in written)) > limit("junit"):
            remedy = f"leave the tests' output out of it, or raise {setting_name('junit')} on the server"
            return self._problem(f"has {size:,} bytes, and the limit is {limit('junit'):,}", remedy)
        # Touching or copying a committed report does not make it new.
        fresh = [path for path in written if not self._committed or _digest(path) not in self._committed]
        if not fresh:
            remedy = "keep reports out of the commit, and have the verification command write this one"
            return self._problem("was there before the verification command started", remedy)
        total, reports = Tally(), 0
        for path in fresh:
            try:
                with _opened(path) as file:
                    total += junit.read(iter(lambda: file.read(MIB), b""))
                reports += 1
            except junit.OtherDocument:  # A pattern may also match a coverage report.
                continue
            except junit.Unreadable as error:
                return self._problem(str(error), name=str(path.relative_to(self._work / self._check.directory)))
        if not reports:
            return self._problem("is not JUnit XML")
        return total.stored("JUnit report" if reports == 1 else count(reports, "JUnit report"))

    def _problem(self, cause: str, remedy: str = REMEDY, name: str = "") -> dict[str, Any]:
        shown = one_line(os.fsencode(name or self._check.junit).decode(errors="replace"))
        return {"problem": f"the report {shown} {cause}; {remedy}"}

    def _find(self) -> list[Path]:
        paths = {self._work}
        for name in Path(self._check.directory).parts:
            paths = {path / name for path in paths if _is_folder(path)}
        parts = self._check.junit.split("/")
        for pattern in [*parts, "*"] if parts[-1] == "**" else parts:
            paths = {match for path in paths if _is_folder(path) for match in _matches(path, pattern)}
        return sorted(paths)


def _matches(folder: Path, pattern: str) -> Iterator[Path]:
    for inner, folders, files in os.walk(folder):
        if pattern != "**":
            yield from (folder / name for name in folders + files if name == pattern or fnmatchcase(name, pattern))
            return
        yield Path(inner)


def _is_folder(path: Path) -> bool:
    return os.path.isdir(path) and not os.path.islink(path)


def _is_file(path: Path) -> bool:
    return stat.S_ISREG(path.lstat().st_mode)


def _opened(path: Path) -> BinaryIO:
    return open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb")


def _digest(path: Path) -> bytes:
    digest = hashlib.sha256()
    with _opened(path) as file:
        while chunk := file.read(MIB):
            digest.update(chunk)
    return digest.digest()
