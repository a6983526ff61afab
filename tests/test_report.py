import random
import time

import pytest

from orchestration.formats.report import SECTIONS, claimed_exits, lint_report


def report(**bodies):
    return "".join(f"## {name}\n{bodies.get(name.lower().replace(' ', '_'), 'none')}\n" for name in SECTIONS)


def faults(text):
    return [(fault.severity, fault.location) for fault in lint_report(text)]


def test_a_report_without_any_section_gets_one_error():
    assert faults("All done, tests pass.") == [("error", "document")]


@pytest.mark.parametrize(
    ("heading", "opens"),
    [
        ("### 3. What I VERIFIED", True),
        ("#### 已验证", True),
        ("## Not verified", True),
        ("## Unverified", False),
        ("# Verified", False),
        ("##### Verified", False),
        ("##Verified", False),
        ("## Verified findings", False),
    ],
)
def test_which_headings_open_a_section(heading, opens):
    assert faults(report().replace("## Verified", heading)) == ([] if opens else [("error", "document")])


def test_a_subheading_ends_its_section():
    assert faults(report(verified="### Tests\n- all fine")) == [("warning", "section 'Verified'")]


@pytest.mark.parametrize(
    ("line", "refused"),
    [
        ("- Skipped the browser tests, too slow", True),
        ("Didn't run e2e: no TIME", True),
        ("集成测试没跑 太慢", True),
        ("- did not run into the time limit", False),
        ("- not run: timeout of the registry", False),
        ("- skipped, costly", False),
        ("- the staging host is slow", False),
    ],
)
def test_a_choice_does_not_belong_under_not_covered(line, refused):
    assert faults(report(not_covered=line)) == ([("error", "line 8")] if refused else [])


@pytest.mark.parametrize(
    ("line", "refused"),
    [
        ("- `make` exit 0", False),
        ("1) see src/a.py:12", False),
        ("* at 12:30", False),
        ("+ https://example.org/run", False),
        ("- shots/home.PNG", False),
        ("|---|:-:|", False),
        ("Everything works.", False),
        ("- none", True),
        ("- `ls` and then `pwd`", True),
        ("- a.py:1234567", True),
        ("| Command | Exit |", True),
    ],
)
def test_a_verified_item_needs_evidence(line, refused):
    assert faults(report(verified=line)) == ([("error", "line 6")] if refused else [])


@pytest.mark.parametrize("seed", range(100))
def test_it_finds_exactly_the_planted_faults_in_any_order_and_line_ending(seed):
    rng = random.Random(seed)
    bad = {"Verified": "- it works", "Not covered": "- skipped for time"}
    lines, expected, filled = [], [], {}
    for name in rng.choices(list(SECTIONS), k=rng.randint(1, 9)):
        lines.append(f"{'#' * rng.randint(2, 4)} {rng.choice([name, name.upper()])}")
        filled.setdefault(name, False)
        for line in rng.choices(["", "- `make test` exit 0", *bad.values()], k=rng.randint(0, 3)):
            lines.append(line)
            filled[name] |= bool(line)
            if line == bad.get(name) or (name == "Verified" and line in bad.values()):
                expected.append(("error", f"line {len(lines)}"))
    expected += [("error", "document")] * (5 - len(filled))
    expected += [("warning", f"section '{name}'") for name in filled if not filled[name]]
    text = rng.choice(["", "\ufeff"]) + rng.choice(["\n", "\r\n", "\r"]).join(lines)
    assert sorted(faults(text)) == sorted(expected)


@pytest.mark.parametrize(
    ("written", "claims"),
    [
        ("- `pytest -q` → exit 0 (12 passed)", [("pytest -q", 0)]),
        ("- Ran `make test`; it exited with code 2.", [("make test", 2)]),
        ("- `npm test` **Exit code:** `1`", [("npm test", 1)]),
        ("- `go vet ./...` (rc=0), `go test ./...` (rc=1)", [("go vet ./...", 0), ("go test ./...", 1)]),
        ("- `ruff check .` and `mypy` both exit 0", [("ruff check .", 0), ("mypy", 0)]),
        ("- Changed `src/a.py`, ran `pytest`: `3 passed`, exit 0", [("pytest", 0)]),
        ("- `pytest`: exit 1 before the fix, exit 0 after", [("pytest", 1), ("pytest", 0)]),
        ("- exit 0 from `./check.sh`", [("./check.sh", 0)]),
        ("- `make lint` -> 0", [("make lint", 0)]),
        ("- `pytest` 退出码 0", [("pytest", 0)]),
        ("- Ran pytest -q tests/a.py: exit 0", [("pytest -q tests/a.py", 0)]),
        ("- Command: `cargo test`\n  - Exit code: 101", [("cargo test", 101)]),
        ("- Command: `cargo test`\n- Exit code: 0", [("cargo test", 0)]),
        ("| Exit | Command |\n|-|-|\n| 0 | `a \\| b` |\n| 3 | tox |", [("a | b", 0), ("tox", 3)]),
        ("| Check | Result |\n|-|-|\n| `tox -q` | exit 0 |", [("tox -q", 0)]),
        ("```sh\n$ pytest\n3 passed\n$ echo $?\n0\n```", [("pytest", 0)]),
        ('```\n$ make; echo "exit=$?"\nexit=2\n```', [("make", 2)]),
        ("```\nmake test  # exit 0\n```", [("make test", 0)]),
        ("- `make test`\n```\nok\n[exit 0]\n```", [("make test", 0)]),
        ("- `sh -c 'exit 1'` is the command", []),
        ("- `make lint` -> 0 warnings", []),
        ("- `make test` should exit 0", []),
        ("- `make test` passes\n- The server exits 1 on a bad port", []),
    ],
)
def test_it_reads_exit_codes_as_agents_write_them(written, claims):
    found = claimed_exits(report(verified=written, findings="- `other` exit 9"))
    assert [(claim.command, claim.exit_code) for claim in found] == claims


@pytest.mark.parametrize("piece", ["`", "`` `", " ", "|-", "not ", "exit ", "`a` exit 0 ", "a.", "~"])
def test_a_long_repetitive_line_is_read_quickly(piece):
    line = piece * (200_000 // len(piece))
    text = report(verified=f"- {line}x\n|{line}x\n{line}x", not_covered=line)
    started = time.process_time()
    lint_report(text)
    claimed_exits(text)
    assert time.process_time() - started < 3
