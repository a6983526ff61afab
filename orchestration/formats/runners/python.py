"""pytest, and unittest with Django's runner."""

import re

from .base import NUMBER, Runner, lines, numbers


class Pytest(Runner):
    name = "pytest"
    hints = ("===", "%]", " in ")
    pattern = lines(
        r"(?P<start>={1,400} test session starts ={1,400})",
        rf"(?:={{1,400}} )?(?P<figures>no tests ran|"
        rf"{NUMBER} [a-z ]{{1,30}}(?:, {NUMBER} [a-z ]{{1,30}}){{0,20}})"
        r" in [\d.]{1,20}(?:s| seconds)(?: \([^\n()]{1,40}\))?(?: ={1,400})?",
        r"[^\n]*(?P<complete>\[100%\])",
    )
    OUTCOMES = frozenset(("passed", "failed", "skipped", "xfailed", "xpassed", "deselected"))

    def line(self, found: re.Match[str]) -> None:
        if found["start"]:
            self.open = True
        elif found["complete"]:
            if found[0].strip(" \n") != "[100%]":  # With -qq, no summary follows.
                self.uncounted, self.open = True, False
        elif self.OUTCOMES & set(n := numbers(found["figures"])) or self.open or found["figures"] == "no tests ran":
            self.uncounted = False
            self.summary(
                n["passed"] + n["xpassed"], n["failed"] + n["error"] + n["errors"], n["skipped"] + n["xfailed"]
            )


class Unittest(Runner):
    name = "unittest"
    hints = ("\n.", "\ns", "ok\n", "skipped", "Ran ", "\nOK", "\nFAILED", "\nNO TESTS", "\nFound ")
    pattern = lines(
        rf"(?P<django>Found {NUMBER} test\(s\)\.)",
        rf"Ran (?P<total>{NUMBER}) tests? in [\d.]{{1,20}}s",
        r"(?P<verdict>OK|FAILED|NO TESTS RAN)(?: \((?P<figures>[a-z =,\d]{1,300})\))?",
        r"(?P<ok>(?:[^\n]* \.\.\. )?ok)",
        r"(?P<skip>s++|[^\n]* \.\.\. skipped ['\"])(?:(?<=['\"])[^\n]*+)?",
        r"(?P<progress>[sx]*+\.[.sxFEu]*+)(?![/\\])[^\n%]*+",
    )
    FIGURE = re.compile(rf"([a-z][a-z ]{{0,30}})=({NUMBER})")

    def __init__(self) -> None:
        super().__init__()
        self._total: int | None = None
        self._announced = 0
        self._passes, self._skips_shown = 0, False

    def line(self, found: re.Match[str]) -> None:
        if found["django"]:
            self.name, self._announced = "Django", self._announced + 1
        elif found["total"]:
            self._total = int(found["total"])
        elif found["skip"]:
            self._skips_shown = True
        elif not found["verdict"]:
            self._passes += 1 if found["ok"] else found["progress"].count(".")
        elif self._total is not None:
            self._verdict(self._total, {word: int(n) for word, n in self.FIGURE.findall(found["figures"] or "")})
            self._total, self._passes, self._skips_shown = None, 0, False

    def close(self) -> None:
        # Django announces its tests on standard output, which is buffered and may come after the summary.
        self.cut_short |= self._announced > self.summaries

    def _verdict(self, total: int, figures: dict[str, int]) -> None:
        failed = sum(figures.get(word, 0) for word in ("failures", "errors", "unexpected successes"))
        skipped = figures.get("skipped", 0) + figures.get("expected failures", 0)
        # A class that skips in setUpClass is among the skipped and not in the total, so subtracting can take too much.
        passed = max(total - skipped - failed, min(self._passes, total - failed), 0)
        self.uncounted |= skipped > total > 0 and not passed and not self._skips_shown
        self.summary(passed, failed, skipped)
