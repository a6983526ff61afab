"""Runs inside the project's own pytest, on whatever Python 3 that uses, and records how each session ended.

Asking for a JUnit report through PYTEST_ADDOPTS would displace the one in a project's `addopts`, be inherited by
nested runs, and be a usage error under `-p no:junitxml`.
"""

import os
from contextlib import suppress
from typing import Any

import pytest

VARIABLE = "CYCLEGATE_PYTEST_RECORD"


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: Any) -> None:
    # With the variable gone, neither xdist's workers nor a pytest that a test starts are recorded.
    path = os.environ.pop(VARIABLE, "")
    if path:
        recorder = Recorder(path)
        early_config.pluginmanager.register(recorder)
        early_config.add_cleanup(recorder.close)
        recorder.write("started")


class Recorder:
    def __init__(self, path: str):
        self.path, self.process = path, os.getpid()
        self.passed = self.failed = self.skipped = 0
        self.began = self.interrupted = False

    def write(self, line: str) -> None:
        if os.getpid() == self.process:  # A test may have forked.
            with suppress(OSError), open(self.path, "a", encoding="ascii") as file:
                file.write(line + "\n")

    def pytest_sessionstart(self) -> None:
        self.began = True

    def pytest_collectreport(self, report: Any) -> None:
        self.failed += report.failed
        self.skipped += report.skipped

    def pytest_runtest_logreport(self, report: Any) -> None:
        self.failed += report.failed
        self.skipped += report.skipped
        # A subtest's report has a context, and its test is reported as well.
        self.passed += report.passed and report.when == "call" and not hasattr(report, "context")

    def pytest_keyboard_interrupt(self) -> None:
        self.interrupted = True  # `pytest.exit()` comes here too, and it can choose exit code 0.

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_sessionfinish(self) -> Any:
        # Before the project's own hooks, which sometimes end the process to be rid of its threads.
        if self.failed or not self.interrupted:
            self.write(f"finished {self.passed + self.failed} {self.failed} {self.skipped}")
        yield

    def close(self) -> None:
        os.environ[VARIABLE] = self.path
        if not self.began:  # as with --help
            self.write("unused")
