"""`go test`: verbose, as JSON, or under gotestsum."""

import re

from orchestration.rules.tally import Tally

from .base import NUMBER, Runner, lines, numbers

OUTCOMES = {"pass": Tally(ran=1), "fail": Tally(ran=1, failed=1), "skip": Tally(skipped=1)}


class Go(Runner):
    """A test with subtests counts as those, since it passes even when all of them are skipped."""

    name = "go test"
    hints = ("--- ", "\t", "PASS", "Benchmark", '"Action"', "DONE ")
    pattern = lines(
        r'\{(?:"Time":"[^"\n]{1,60}",)?"Action":"(?P<action>pass|fail|skip)","Package":"[^"\n]{1,2000}"'
        r'(?:,"Test":"(?P<event>(?:[^"\\\n]|\\.)*+)")?[^\n]*+',
        r"(?P<package>ok  |FAIL|\?   )\t[^\t\n]++\t(?P<rest>[^\n]*+)",
        r"(?P<untested>\t[^\t\n]++\t\tcoverage: 0\.0% of statements)",
        r"(?P<verbose>PASS)",
        r"(?P<benchmark>Benchmark[^\t\n]*+\t[^\n]* ns/op)[^\n]*+",
        rf"DONE (?:{NUMBER} runs, )?(?P<done>{NUMBER} tests?(?:, {NUMBER} [a-z]{{1,10}}){{0,3}}) in [\d.hms]{{1,30}}",
        # What a test printed without a line feed comes before its result.
        r"(?!\{\")[^\n]*?--- (?P<outcome>PASS|FAIL|SKIP): (?P<test>[^ \n]{1,2000}+) \([\d.]{1,20}s\)",
    )

    def __init__(self) -> None:
        super().__init__()
        self._package, self._verbose = Tally(), False
        self._last, self._last_outcome = "", Tally()
        self._events, self._event, self._failed_package = Tally(), "", False
        self._done: Tally | None = None

    def line(self, found: re.Match[str]) -> None:
        if found["outcome"]:
            if not found["test"].startswith(f"{self._last}/"):  # In text, a test comes before its subtests.
                self._package += self._last_outcome
            self._last, self._last_outcome = found["test"], OUTCOMES[found["outcome"].lower()]
        elif found["package"]:
            self._end_package(found["package"].strip(), found["rest"])
        elif found["event"]:
            if not self._event.startswith(f"{found['event']}/"):  # In JSON, it comes after them.
                self._events += OUTCOMES[found["action"]]
            self._event = found["event"]
        elif found["action"] or found["untested"]:
            self._failed_package |= found["action"] == "fail"
            self.summaries += 1
        elif found["done"]:
            n = numbers(found["done"])
            # After reruns, the failures include attempts that later passed.
            failed = 0 if " runs, " in found[0] else n["failure"] + n["failures"]
            ran = max(n["test"] + n["tests"] - n["skipped"], failed)
            self._done = (self._done or Tally()) + Tally(ran, failed, n["skipped"])
            self.summaries += 1
        elif found["benchmark"]:
            self._package += OUTCOMES["pass"]
        else:
            self._verbose = True

    def _end_package(self, verdict: str, rest: str) -> None:
        package = self._package + self._last_outcome
        if verdict == "?" and rest != "[no test files]":
            return
        # Under `ok`, a failure belongs to a run that a test made on purpose.
        failed = max(package.failed, 1) if verdict == "FAIL" else 0
        self.uncounted |= verdict == "ok" and not self._verbose and "[no tests to run]" not in rest
        self.summary(package.ran - package.failed, failed, package.skipped)
        self._package, self._verbose, self._last, self._last_outcome = Tally(), False, "", Tally()

    def close(self) -> None:
        failed = max(self._events.failed, 1) if self._failed_package else 0
        self.tally += Tally(self._events.ran - self._events.failed + failed, failed, self._events.skipped)
        if self._done:  # It sums up whatever gotestsum passed on.
            self.tally, self.uncounted = self._done, False
        # A compiled test binary prints results and no line for its package.
        self.uncounted |= bool(self._last)
