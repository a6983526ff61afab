"""JUnit XML, counted as it streams by. The totals in its headers are claims, so only test cases count."""

from collections.abc import Iterable
from xml.parsers import expat

from orchestration.rules.limits import MIB
from orchestration.rules.tally import Tally

# The parser keeps an unfinished tag, the open elements and every name that it has met, so these bound its memory.
LONGEST_TAG = 16 * MIB
MOST_LEVELS = MOST_NAMES = LONGEST_NAME = 1_000
ROOTS = ("testsuites", "testsuite")
# Surefire and nextest also write flakyFailure and flakyError, for the earlier attempts of a test that then passed.
FAILURES = ("failure", "error")


class Unreadable(Exception):
    """The message completes a sentence that begins with the file's name."""


class OtherDocument(Unreadable):
    pass


def read(chunks: Iterable[bytes]) -> Tally:
    report, parser, size = _Report(), expat.ParserCreate(), 0
    parser.StartElementHandler, parser.EndElementHandler = report.start, report.end
    parser.StartDoctypeDeclHandler = _refuse_doctype
    try:
        for chunk in chunks:
            parser.Parse(chunk)
            size += len(chunk)
            if size - parser.CurrentByteIndex > LONGEST_TAG:
                raise Unreadable(f"has a tag longer than {LONGEST_TAG // MIB} MiB")
        parser.Parse(b"", True)
    except (expat.ExpatError, LookupError, ValueError) as error:  # The last two are for a declared encoding.
        raise Unreadable(f"is not well-formed XML ({str(error)[:100]})") from None
    return report.tally


def _refuse_doctype(*_: object) -> None:
    raise Unreadable("has a DTD, which is not allowed")


class _Report:
    def __init__(self) -> None:
        self.tally = Tally()
        self._open: list[str] = []
        self._names: set[str] = set()
        self._failed = self._skipped = False

    def start(self, name: str, attributes: dict[str, str]) -> None:
        if not self._open and name not in ROOTS:
            raise OtherDocument("is not a JUnit report")
        parent = self._open[-1] if self._open else ""
        self._open.append(name)
        self._names.update((name, *attributes))
        longest = max(map(len, (name, *attributes)))
        if len(self._open) > MOST_LEVELS or len(self._names) > MOST_NAMES or longest > LONGEST_NAME:
            raise Unreadable("has more levels or names than any JUnit report")
        if name == "testcase":
            self._failed, self._skipped = False, attributes.get("status") in ("notrun", "disabled", "skipped")
        elif parent == "testcase":
            self._failed |= name in FAILURES
            self._skipped |= name == "skipped"
        elif parent in ROOTS and name in FAILURES:  # A suite that could not be loaded.
            self.tally += Tally(ran=1, failed=1)

    def end(self, name: str) -> None:
        self._open.pop()
        if name == "testcase":
            skipped = self._skipped and not self._failed
            self.tally += Tally(skipped=1) if skipped else Tally(ran=1, failed=int(self._failed))
