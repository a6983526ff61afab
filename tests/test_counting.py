"""A check that runs no tests is told apart from one that does, with the real runners where they are at hand."""

import os
import shutil
import sys

import pytest

from orchestration.models import Run

from .support import needs
from .test_verification import checked, stored_output  # noqa: F401  (a fixture)

pytestmark = pytest.mark.any_storage

PYTEST = "python -m pytest -p no:django -p no:hypothesispytest"
UNITTEST = "python -m unittest"
HEAD = "import os, subprocess, sys, unittest\nclass T(unittest.TestCase):\n"
PASSES = "    def test_passes(self): pass\n"
SKIPS = "    @unittest.skip('later')\n    def test_skips(self): pass\n"
FAILS = "    def test_fails(self): self.fail()\n"
EXITS = "    def test_that_exits(self): os._exit(0)\n"
REPORT = '<testsuite tests="9"><testcase name="a"/><testcase name="b"><skipped/></testcase></testsuite>'
WRITE = f"echo '{REPORT}' >"


@pytest.fixture
def counted(checked, operator, monkeypatch):  # noqa: F811
    """The gate's word for a check, and its count from the API as (ran, failed, skipped), a problem or None."""
    # The sandbox shows what is on PATH, and this interpreter has pytest and Django.
    monkeypatch.setenv("PATH", f"{os.path.dirname(sys.executable)}:{os.environ['PATH']}")

    def counted(verify, files=None, **check):
        result = checked(None, {"src/new.py": "", **(files or {})}, checks=[{"verify": verify, **check}])
        (tests,) = [run["tests"] for run in operator.api("GET", "cycles/1/runs")["items"] if run["kind"] == "verify"]
        return result.gate["verify"], tests and (
            tests.get("problem") or (tests["ran"], tests["failed"], tests["skipped"])
        )

    return counted


@pytest.mark.parametrize("runner", [f"{PYTEST} -q", UNITTEST])
@pytest.mark.parametrize(
    ("body", "gate", "tests"),
    [(PASSES + SKIPS, "pass", (1, 0, 1)), (SKIPS, "fail", (0, 0, 1)), ("    pass\n", "fail", (0, 0, 0))],
)
def test_pythons_runners_are_counted(counted, runner, body, gate, tests):
    assert counted(runner, {"test_a.py": HEAD + body}) == (gate, tests)


@pytest.mark.parametrize("runner", [f"{PYTEST} -qq", UNITTEST])
def test_a_failure_behind_exit_0_is_red(counted, runner):
    assert counted(f"{runner} || true", {"test_a.py": HEAD + PASSES + FAILS}) == ("fail", (2, 1, 0))


@pytest.mark.parametrize("verify", [PYTEST, f"env -u PYTHONPATH {PYTEST} -q", UNITTEST, "sh quiet.sh", "make test"])
def test_a_test_that_ends_the_process_is_not_green(counted, verify):
    files = {"test_a.py": HEAD + PASSES + EXITS, "quiet.sh": f"{PYTEST} -qq", "Makefile": f"test:\n\t{UNITTEST}\n"}
    gate, problem = counted(verify, files)
    assert gate == "unknown" and "ended without saying how many tests ran" in problem


def test_pytest_exit_with_code_0_is_not_green(counted):
    body = "def test_that_exits(): import pytest; pytest.exit('enough', 0)\n"
    assert counted(PYTEST, {"test_a.py": HEAD + PASSES + body})[0] == "unknown"


@pytest.mark.parametrize(
    "verify",
    [
        f"{PYTEST} -p no:junitxml",
        f"{PYTEST} -n 1",
        f"{PYTEST} -qq >/dev/null",
        f"{PYTEST} --help >/dev/null; {PYTEST}",
        f"{PYTEST} -o addopts= --junitxml own.xml; grep -q test_passes own.xml",
        f"PYTHONPATH=src {PYTEST} --color=yes",
    ],
)
def test_pytest_is_counted_however_it_is_run(counted, verify):
    assert counted(verify, {"test_a.py": HEAD + PASSES + SKIPS}) == ("pass", (1, 0, 1))


def test_a_makefiles_default_for_pythonpath_still_applies(counted):
    files = {"Makefile": f"export PYTHONPATH ?= src\ntest:\n\t{PYTEST}\n", "test_a.py": "import new\n" + HEAD + PASSES}
    assert counted("make test", files) == ("pass", (1, 0, 0))


def test_a_nested_pytest_is_not_counted(counted, isolation):
    nested = f"    def test_nested(self): assert subprocess.run('{PYTEST} inner.py'.split()).returncode == 1\n"
    assert counted(f"{PYTEST} -s", {"test_a.py": HEAD + nested, "inner.py": HEAD + FAILS}) == ("pass", (1, 0, 0))
    assert "1 failed" in stored_output()


def test_classes_that_skip_themselves_do_not_cancel_the_tests_that_ran(counted):
    skipping = "    @classmethod\n    def setUpClass(cls): raise unittest.SkipTest('no database')\n"
    files = {"test_a.py": HEAD + PASSES, "test_b.py": HEAD + skipping + PASSES}
    assert counted(UNITTEST, files) == ("pass", (1, 0, 1))


def test_an_empty_django_project_is_red(counted):
    verify = "python -m django test --settings conf --pythonpath ."
    assert counted(verify, {"conf.py": "SECRET_KEY = 'x'\n"}) == ("fail", (0, 0, 0))


def test_several_runners_add_up_and_the_count_is_shown(counted, agent, operator):
    assert counted(f"{PYTEST} && {UNITTEST}", {"test_a.py": HEAD + PASSES + SKIPS}) == ("pass", (2, 0, 2))
    assert "2 tests ran, 2 skipped (from pytest and unittest's output)" in agent.log()
    assert "2 tests ran, 2 skipped (from pytest" in operator.page(Run.objects.get(kind="verify").get_absolute_url())


def test_a_run_without_tests_does_not_look_green(counted, operator):
    counted(UNITTEST, {"test_a.py": HEAD + SKIPS})
    assert '"status fail">exit 0, too few tests' in operator.page(Run.objects.get(kind="verify").get_absolute_url())


def test_only_the_verification_command_is_counted(counted, checked, repo):  # noqa: F811
    repo.commit({"test_a.py": HEAD + SKIPS})
    result = checked("echo own runner", setup=f"{PYTEST}; {UNITTEST}", stop=UNITTEST)
    assert (result.gate["verify"], Run.objects.get(kind="verify").tests) == ("pass", None)
    assert stored_output().count("Ran 1 test") == 2 and "\x1e" not in stored_output()


@pytest.mark.parametrize(("tests", "expected"), [(True, ("pass", (1, 0, 0))), (False, ("fail", (0, 0, 0)))])
def test_go_is_counted_without_being_asked_to_be_verbose(counted, tests, expected):
    needs.need(shutil.which("go"), "Go")
    files = {"go.mod": "module shop\n", "a/a.go": "package a\n", "b/b.go": "package b\n"}
    test = {"a/a_test.go": 'package a\nimport "testing"\nfunc TestA(t *testing.T) {}\n'}
    assert counted("go test ./...", files | (test if tests else {})) == expected


def test_a_declared_report_is_counted_against_the_least_number(counted, isolation):
    verify = f"{PYTEST} --junitxml out/r.xml"
    files = {"api/test_a.py": HEAD + PASSES + SKIPS}
    assert counted(verify, files, directory="api", junit="out/r.xml", min_tests=2) == ("fail", (1, 0, 1))


def test_a_pattern_takes_every_fresh_report_and_nothing_else(counted):
    verify = f"mkdir -p a/b; {WRITE} one.xml; {WRITE} a/b/two.xml; echo '<coverage/>' > a/coverage.xml"
    assert counted(verify, {"a/old.xml": REPORT}, setup=f"{WRITE} early.xml", junit="**/*.xml") == ("pass", (2, 0, 2))


@pytest.mark.parametrize(
    ("setup", "verify", "files", "problem"),
    [
        ("", "true", {"out/r.xml": REPORT}, "was there before"),
        ("", "touch out/r.xml", {"out/r.xml": REPORT}, "was there before"),
        (f"mkdir out; {WRITE} out/r.xml", "true", {}, "was there before"),
        ("", "true", {}, "was not written"),
        ("mkdir out", f"{WRITE} real.xml; ln -s ../real.xml out/r.xml", {}, "is a link"),
        ("mkdir real; ln -s real out", f"{WRITE} out/r.xml", {}, "behind a link"),
        ("mkdir out", "mkfifo out/r.xml", {}, "not a plain file"),
        ("mkdir out", "echo '<testsuite>' > out/r.xml", {}, "not well-formed"),
        ("mkdir out", "head -c 2000 /dev/zero > out/r.xml", {}, "raise CYCLEGATE_LIMIT_JUNIT"),
    ],
)
def test_a_report_that_cannot_be_trusted_is_unknown(counted, monkeypatch, setup, verify, files, problem):
    monkeypatch.setenv("CYCLEGATE_LIMIT_JUNIT", "1000")
    gate, tests = counted(verify, files, setup=setup, junit="out/r.xml")
    assert problem in tests and gate == "unknown"
