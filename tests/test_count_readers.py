"""The readers of JUnit reports and of what runners print. The samples are cut down from the real tools' output."""

import re
import time
import tracemalloc
from itertools import chain, pairwise, repeat
from urllib.parse import urlencode
from xml.sax.saxutils import escape

import pytest
from django.http import QueryDict
from django.template.loader import render_to_string
from hypothesis import given
from hypothesis import strategies as st

from orchestration.formats import junit
from orchestration.formats.runners.transcript import Transcript
from orchestration.rules.conventions import Check
from orchestration.rules.proposal import propose
from orchestration.rules.tally import Tally
from orchestration.web.forms import PinningForm
from orchestration.workers.counting import observed
from orchestration.workers.output import Output, Section
from orchestration.workers.pytest_record import Sessions

GO = (
    "=== RUN   TestA\nno newline--- PASS: TestA (0.00s)\n--- SKIP: TestS (0.00s)\n--- PASS: TestSub (0.00s)\n"
    "    --- PASS: TestSub/one (0.00s)\n    --- SKIP: TestSub/two (0.00s)\nPASS\nok  \tex/a\t0.005s\n"
)
NO_GO = "?   \tex/b\t[no test files]\n"
EVENT = '{{"Time":"2026-01-04T04:53:30Z","Action":"{}","Package":"ex/a"{},"Elapsed":0}}\n'
CARGO = "running {0} tests\n\ntest result: ok. {0} passed; 0 failed; 0 ignored; 0 measured; 0 filtered out\n"
TARGET = "     Running tests/a.rs (target/debug/deps/a-1f)\n"
NODE = "# tests 5\n# suites 0\n# pass 2\n# fail 1\n# cancelled 0\n# skipped 1\n# todo 1\n# duration_ms 69.9\n"
SAMPLES = {
    "pytest": ("=== test session starts ===\n=== 2 passed, 1 xfailed, 3 warnings in 61.02s (0:01:01) ===\n", (2, 0, 1)),
    "unittest": ("..s\n------\nRan 3 tests in 0.001s\n\nOK (skipped=1)\n", (2, 0, 1)),
    "go": (GO + NO_GO, (2, 0, 2)),
    "cargo": (TARGET + CARGO.format(2) + "   Doc-tests x\n" + CARGO.format(0), (2, 0, 0)),
    "node": (NODE, (3, 1, 2)),
    "jest": (
        "Test Suites: 1 failed, 1 total\nTests:       1 failed, 1 skipped, 1 todo, 2 passed, 5 total\n",
        (3, 1, 2),
    ),
    "vitest": (" Test Files  1 failed (1)\n      Tests  1 failed | 2 passed | 1 skipped | 1 todo (5)\n", (3, 1, 2)),
    "mocha": ("  2 passing (3ms)\n  2 pending\n  1 failing\n", (3, 1, 2)),
    "ava": ("  ─\n\n  3 tests passed\n  1 known failure\n  1 test skipped\n", (3, 0, 2)),
}


def count(chunks, command="./run", exit_code=0):
    transcript = Transcript()
    for chunk in chunks:
        transcript.write(chunk)
    transcript.close()
    tests = observed(command, exit_code, transcript, Sessions())
    return tests and ("problem" if "problem" in tests else (tests["ran"], tests["failed"], tests["skipped"]))


def cut(data, places):
    return [data[a:b] for a, b in pairwise([0, *sorted(place % (len(data) + 1) for place in places), len(data)])]


places = st.lists(st.integers(0, 10_000), max_size=30)


@given(st.lists(st.sampled_from(sorted(SAMPLES)), min_size=1, unique=True), st.booleans(), st.booleans(), places)
def test_runners_add_up_whatever_the_colours_line_endings_and_chunks(names, coloured, crlf, places):
    text = "building\n".join(SAMPLES[name][0] for name in names)
    text = text.replace(" ", "\x1b[1;32m \x1b[0m") if coloured else text
    text = text.replace("\n", "\r\n") if crlf else text
    expected = tuple(map(sum, zip(*(SAMPLES[name][1] for name in names), strict=True)))
    assert count(cut(text.encode(), places)) == expected


@given(st.lists(st.sampled_from([line for text, _ in SAMPLES.values() for line in text.splitlines()]) | st.text()))
def test_any_output_gives_a_sound_count_or_none(lines):
    tests = count(["\n".join(lines).encode()])
    assert tests in (None, "problem") or (tests[0] >= tests[1] >= 0 and tests[2] >= 0)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (NO_GO, (0, 0, 0)),
        ("\tex/b\t\tcoverage: 0.0% of statements\n", (0, 0, 0)),
        ("--- PASS: TestA (0.00s)\n    --- SKIP: TestA/x (0.00s)\nPASS\nok  \tex/a\t0.1s\n", (0, 0, 1)),
        ("--- FAIL: Inner (0.00s)\n" + GO, (2, 0, 2)),
        ("--- FAIL: TestA (0.00s)\nFAIL\nFAIL\tex/a\t0.1s\n", (1, 1, 0)),
        ("ok  \tex/a\t0.003s\n" + NO_GO, None),
        (
            EVENT.format("pass", ',"Test":"A/x"') + EVENT.format("pass", ',"Test":"A"') + EVENT.format("pass", ""),
            (1, 0, 0),
        ),
        (GO + "DONE 7 tests, 3 skipped in 0.512s\n", (4, 0, 3)),
        (TARGET + "running 3 tests\n   Doc-tests x\n" + CARGO.format(1), "problem"),
        (TARGET + "my own harness\n   Doc-tests x\n" + CARGO.format(0), None),
        ("     Summary [   0.061s] 2 tests run: 1 passed, 1 failed, 1 skipped\n", (2, 1, 1)),
        (NODE.replace("#", "ℹ"), (3, 1, 2)),
        ("No tests found, exiting with code 0\n", (0, 0, 0)),
        ("No test files found, exiting with code 0\n", (0, 0, 0)),
        ('  ●  process.exit called with "0"\n', "problem"),
        ("Ran 2 tests in 0.001s\n\nOK\nFound 2 test(s).\n", (2, 0, 0)),
        ("Found 2 test(s).\n.", "problem"),
        ("Ran 1 test in 0.0s\n\nFAILED (errors=1)\nRan 4 tests in 0.1s\n\nOK\n", None),
        ("=== test session starts ===\n..   [100%]\n", None),
        ("=== test session starts ===\n..", "problem"),
        ("py: commands[0]> pytest -q\n.", "problem"),
        ("  2 tests passed\n2 errors in 3.0s\nOK\n", None),
    ],
)
def test_the_odd_cases_of_each_runner(text, expected):
    assert count([text.encode()]) == expected


@pytest.mark.parametrize(
    ("command", "text", "exit_code"),
    [
        ("python -m unittest 2>log", "", 0),
        ("test -e tests || exit 0; pytest", "", 0),
        ("pytest --version", "", 0),
        ("pytest", "No module named pytest\n", 1),
        ("make test 2>/dev/null", "python3 -m unittest\n", 0),
        ("go test ./... | tail -1", NO_GO, 0),
    ],
)
def test_doubt_gives_no_count(command, text, exit_code):
    assert count([text.encode()], command, exit_code) is None


@pytest.mark.parametrize("unit", ["\0", ".", "s", "--- PASS: ", " ... ", "1 passed, ", "=", "\t", "python", "\x1b]"])
def test_long_lines_take_little_time_and_memory(unit):
    chunk = (unit * (65_536 // len(unit))).encode()
    tracemalloc.start()
    began = time.process_time()
    tests = count([*repeat(chunk, 200), *repeat(chunk + b" test\n", 20), SAMPLES["mocha"][0].encode()])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert tests == (3, 1, 2) and peak < 4 * 2**20 and time.process_time() - began < 10


@given(st.lists(st.text("a\x1e\n"), min_size=3, max_size=3), places)
def test_only_what_is_between_the_marks_is_read_and_the_marks_are_not_stored(parts, places):
    read, stored = [], []
    section = Section(read.append)
    output = Output(stored.append, [], section)
    for chunk in cut(section.mark.join(parts).encode(), places):
        output.write(chunk)
    output.close()
    assert (b"".join(read).decode(), "".join(stored)) == (parts[1], "".join(parts))


CASES = {
    "": Tally(ran=1),
    '<flakyFailure message="once"><system-out/></flakyFailure>': Tally(ran=1),
    "<system-out><![CDATA[<testcase><failure/></testcase>]]></system-out>": Tally(ran=1),
    "<failure/><rerunFailure/>": Tally(ran=1, failed=1),
    "<failure/><error/>": Tally(ran=1, failed=1),
    "<skipped/><error/>": Tally(ran=1, failed=1),
    '<skipped type="pytest.xfail"/>': Tally(skipped=1),
}


@given(st.lists(st.lists(st.sampled_from(sorted(CASES)))), st.text(st.characters(categories=["L", "S"])), places)
def test_a_report_is_the_sum_of_its_cases_whatever_its_header_claims(suites, name, places):
    body = "".join(
        '<testsuite tests="99" failures="7">'
        + "".join(f'<testcase name="{escape(name)}">{case}</testcase>' for case in suite)
        + "</testsuite>"
        for suite in suites
    )
    expected = sum((CASES[case] for suite in suites for case in suite), Tally())
    assert junit.read(cut(f"<testsuites>{body}</testsuites>".encode(), places)) == expected


@pytest.mark.parametrize(
    ("chunks", "cause"),
    [
        ([b'<!DOCTYPE t [<!ENTITY a "b">]><testsuite/>'], "DTD"),
        ([b""], "not well-formed"),
        ([b'<?xml version="1.0" encoding="nonsense"?><testsuite/>'], "not well-formed"),
        ([b"<html/>"], "not a JUnit report"),
        ([b"<testsuite>" * 2_000], "more levels"),
        ([b'<testsuite name="', *repeat(b"a" * 2**20, 20)], "tag longer"),
    ],
)
def test_a_bad_report_is_refused_with_its_cause(chunks, cause):
    with pytest.raises(junit.Unreadable, match=cause):
        junit.read(chunks)


def test_a_large_report_is_read_in_flat_memory():
    case = b"<testcase><system-out><![CDATA[", *repeat(b"x" * 2**20, 32), b"]]></system-out></testcase>"
    tracemalloc.start()
    tally = junit.read(chain([b"<testsuite>"], case, repeat(b"<testcase/>" * 1_000, 20), [b"</testsuite>"]))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert tally == Tally(ran=20_001) and peak < 8 * 2**20


def test_a_go_module_without_tests_is_proposed_with_no_least_number():
    paths = ["go.mod", "testdata/x_test.go", "_old/x_test.go", "api/go.mod", "api/v1/a_test.go", "tools/go.mod"]
    checks = propose(paths, lambda path: b"").checks
    assert {check.directory: check.min_tests for check in checks} == {"": 0, "api": 1, "tools": 0}


@pytest.mark.parametrize("check", [Check(verify="a"), Check(verify="a", junit="out/*.xml", min_tests=0)])
def test_the_form_keeps_a_checks_report_and_least_number(check):
    page = render_to_string("parts/checks.html", {"form": PinningForm(None, {}, {}, [check])})
    data = QueryDict(urlencode([("check_verify", "a"), *re.findall(r'name="(check_\w+)" value="([^"]*)"', page)]))
    assert PinningForm(data, {}, {}, []).typed_checks() == [check]
