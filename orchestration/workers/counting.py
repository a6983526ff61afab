"""How many tests the verification command ran. A wrong zero blocks honest work, so doubt gives no count at all."""

import os
from pathlib import Path
from typing import Any

from orchestration.formats.runners import commands
from orchestration.formats.runners.base import Runner
from orchestration.formats.runners.transcript import Transcript
from orchestration.rules.conventions import Check
from orchestration.rules.tally import Tally

from . import pytest_record
from .output import Section
from .pytest_record import Sessions
from .reports import Reports


class Counting:
    """Made once the checkout is ready, and before the commands start."""

    def __init__(self, check: Check, work: Path, plugins: Path, records: Path):
        self._check, self._records, self._transcript = check, records, Transcript()
        self._reports = Reports(work, check) if check.junit else None
        self.section = Section((lambda _: None) if check.junit else self._transcript.write)
        if not check.junit and pytest_record.is_welcome(check, work):
            pytest_record.offer(plugins)

    def result(self, exit_code: int) -> dict[str, Any] | None:
        if self._reports:
            # The script writes this file as each step begins.
            return self._reports.count(since=os.lstat(self._records / "step").st_mtime_ns)
        self._transcript.close()
        return observed(self._check.verify, exit_code, self._transcript, pytest_record.read(self._records))


def observed(command: str, exit_code: int, transcript: Transcript, sessions: Sessions) -> dict[str, Any] | None:
    pytest, unittest = transcript.pytest, transcript.unittest
    named = commands.certain(command)
    echoed = transcript.echoed if commands.is_plain(command) else set()
    expected = {name: max(named[name], name in echoed) for name in ("pytest", "unittest")}
    others = any(runner.summaries for runner in transcript.runners if runner is not pytest)
    # A pytest that shows nowhere may have been started by another runner's test, and meant to fail.
    shown = pytest.seen or "pytest" in command or "pytest" in transcript.echoed
    recorded = sessions.started > 0 and (shown or not (others or sessions.tally.failed))
    if recorded:
        _apply(sessions, pytest)
    pytest.cut_short |= not pytest.seen and expected["pytest"] > 0
    # `manage.py test` may hand over to pytest.
    unittest.cut_short |= unittest.summaries + pytest.summaries < expected["unittest"]

    runners = [runner for runner in transcript.runners if runner.seen]
    total = sum((runner.tally for runner in runners), Tally())
    if not exit_code:  # Otherwise the exit code says enough, and a missing summary is no surprise.
        if short := next((runner for runner in runners if runner.cut_short), None):
            return {
                "problem": f"{short.name} ended without saying how many tests ran; look for code that exits the "
                "process early, or declare a JUnit report for this check"
            }
        for runner, name in ((pytest, "pytest"), (unittest, "unittest")):
            if runner.recovered and runner.summaries > named[name]:  # perhaps a nested run that was meant to fail
                return None
    counted = [runner for runner in runners if runner.summaries]
    partial = any(runner.uncounted or runner.cut_short for runner in runners)
    if not counted or (not total.ran and (partial or commands.filters_output(command))):
        return None
    sources = ("pytest" if runner is pytest and recorded else f"{runner.name}'s output" for runner in counted)
    return total.stored(" and ".join(sources) + (", in part" if partial else ""))


def _apply(sessions: Sessions, pytest: Runner) -> None:
    """The plugin's record outranks the output, unless that shows sessions that ran without the plugin."""
    printed, unrecorded = pytest.tally, pytest.summaries > sessions.finished
    pytest.tally = sessions.tally
    if unrecorded and not sessions.tally.ran:
        pytest.tally = Tally(printed.ran - printed.failed, 0, printed.skipped)
    pytest.cut_short = sessions.finished < sessions.started
    pytest.summaries, pytest.uncounted, pytest.recovered = sessions.finished, False, False
