"""Each axis, on honest work and on work in the wrong shape."""

import hashlib
import json
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orchestration.rules.change import ABSENT, LINK, FileChange
from orchestration.rules.contract import AXES, BINARY, CLI, COMPATIBILITY, DEPENDENCIES, LANGUAGE, SCOPING, WIRE
from orchestration.rules.drift import AxisVerdict, judge_axes, literal_scope, propose_scope
from orchestration.rules.proposal import propose

ROWS = {
    LANGUAGE: "Go",
    CLI: "A subcommand of `shop`; no new program",
    SCOPING: "`src/**`",
    BINARY: "Preserve",
    DEPENDENCIES: "None new",
    WIRE: "Preserve as-is",
    COMPATIBILITY: "Additive only",
}
PYTHON_SCRIPT, SHELL_SCRIPT = "#!/usr/bin/env python3\nprint(1)\n", "#!/bin/sh\necho 1\n"
MAIN = "// Command x.\n\npackage main\n\nfunc main() {}\n"


def verdicts(before, changed, rows=ROWS, scope=None, reads=None):
    """`changed` maps a path to its new text, or to None for a deletion. A text with a shebang is executable."""
    contents = {}

    def stored(text):
        if text is None:
            return ABSENT, "0" * 40
        blob = hashlib.sha1(text.encode()).hexdigest()
        contents[blob] = text.encode()
        return "100755" if text.startswith("#!") else "100644", blob

    def read(blob):
        if reads is not None:
            reads.append(blob)
        return contents[blob]

    files = []
    for path, text in changed.items():
        (old_mode, old), (new_mode, new) = stored(before.get(path)), stored(text)
        status = "D" if text is None else "M" if path in before else "A"
        files.append(FileChange(path, status, old_mode, new_mode, old, new))
    tree = {path: stored(text)[1] for path, text in before.items()}
    return {verdict.axis: verdict for verdict in judge_axes(rows, files, read, scope, lambda: tree)}


def judged(axis, changed, before=None, row=None):
    return verdicts(before or {}, changed, ROWS | {axis: row or ROWS[axis]})[axis]


def located(verdict, level="error"):
    return [(found.path, found.line) for found in verdict.findings if found.level == level]


@pytest.mark.parametrize(
    ("row", "path", "outcome"),
    [
        ("Go", "src/a.go", "conforms"),
        ("Go", "src/a.py", "drifts"),
        ("Go, kein Python", "src/a.py", "judgement"),
        ("Go; không dùng Python", "src/a.py", "judgement"),
        ("Go; Python は禁止", "src/a.rs", "drifts"),
        ("Go (pinned by δ), in `việt/`", "src/a.go", "conforms"),
        ("go", "tools/gen.py", "drifts"),
        ("Go", "tests/test_a.py", "drifts"),
        ("Go", ".nvim.lua", "judgement"),
        ("Rust", "cli/completions/shop.zsh", "judgement"),
        ("JavaScript", "index.test-d.ts", "judgement"),
        ("Go", "src/Dockerfile.py", "drifts"),
        ("Go", "src/run.sh", "drifts"),
        ("Go", "scripts/release.sh", "judgement"),
        ("Go", "tests/smoke.sh", "judgement"),
        ("Go", "examples/client.py", "judgement"),
        ("Go", "vendor/x/a.c", "judgement"),
        ("Go", "src/testdata/a.py", "conforms"),
        *(("Go", name, "conforms") for name in ("a.md", "a.yml", "a.json", "Makefile", "Rakefile", "a.sql", "a.css")),
        ("Go. No shell scripts.", "scripts/release.sh", "drifts"),
        ("Go, not Python", "a.py", "drifts"),
        ("No Python, Go only", "a.go", "conforms"),
        ("Go; Python is not allowed", "a.py", "drifts"),
        ("Go, replacing the Python script", "a.py", "drifts"),
        ("Go (`rules.json` is data, not Go)", "a.go", "conforms"),
        ("**Shell** + Markdown. No Go; if option A wins, this becomes Go", "a.go", "judgement"),
        ("Markdown (`src/go/` and run.go are cited)", "a.go", "drifts"),
        ("Python 3.11+; tests go in tests/", "a.go", "drifts"),
        ("Mostly Go", "a.py", "judgement"),
        ("Any language except Python", "a.rs", "conforms"),
        ("Any language except Python", "a.py", "drifts"),
        ("What the team knows best, plus docs", "a.py", "judgement"),
        ("What the team knows best", "a.md", "judgement"),
        ("N/A", "a.py", "judgement"),
        ("N/A", "a.md", "conforms"),
        ("C/C++", "a.cc", "conforms"),
        ("C++", "a.h", "conforms"),
        ("C#", "a.c", "drifts"),
        ("JavaScript", "A.java", "drifts"),
        ("Java", "src/main/kotlin/com/example/A.kt", "drifts"),
        ("Java", "build.gradle.kts", "conforms"),
        ("Rust", "shop.pyi", "conforms"),
        ("TypeScript", "eslint.config.js", "conforms"),
        ("TypeScript", ".prettierrc.cjs", "conforms"),
        ("TypeScript", "src/App.vue", "conforms"),
        ("TypeScript", "src/a.mts", "conforms"),
        ("TypeScript", "scripts/build.mjs", "judgement"),
        ("TypeScript (Node 22)", "src/a.js", "drifts"),
        ("JavaScript", "index.d.ts", "conforms"),
        ("JavaScript", "src/a.ts", "drifts"),
        ("Python + React", "web/App.tsx", "conforms"),
        ("Python", "shop/static/cart.js", "judgement"),
        ("Go; Python only in `tools/`, `ci/`", "ci/a.py", "conforms"),
        ("Go; Python only in `tools/`, `ci/`", "src/a.py", "drifts"),
    ],
)
def test_a_new_file_is_held_to_the_language_row(row, path, outcome):
    assert judged(LANGUAGE, {path: "x\n"}, row=row).outcome == outcome


@pytest.mark.parametrize(
    ("shebang", "outcome"),
    [
        ("#!/usr/bin/env python3", "drifts"),
        ("#!/usr/bin/python3.12 -u\r", "drifts"),
        ("#! /bin/env -S A=1 node --no-warnings", "drifts"),
        ("#!/usr/bin/env -S uv run --script", "drifts"),
        ("#!/usr/bin/env janet", "judgement"),
        ("no shebang", "conforms"),
    ],
)
def test_a_script_without_an_extension_is_known_by_its_shebang(shebang, outcome):
    verdict = judged(LANGUAGE, {"src/validate": f"{shebang}\n"})
    assert verdict.outcome == outcome
    assert located(verdict) == ([("src/validate", 1)] if outcome == "drifts" else [])


def test_foreign_code_that_was_there_may_be_edited_moved_and_deleted():
    before = {"src/a.py": "1", "src/b.py": "2", "src/c.py": "3", "src/run": PYTHON_SCRIPT, "src/gone.rb": "4"}
    changed = dict.fromkeys(["src/b.py", "src/c.py", "src/gone.rb"])
    changed |= {"src/a.py": "11", "lib/b2.py": "2", "lib/c.py": "33", "src/run": PYTHON_SCRIPT + "\n"}
    verdict = judged(LANGUAGE, changed, before)
    assert verdict.outcome == "conforms" and len(located(verdict, "warning")) == 4
    assert located(judged(LANGUAGE, {"lib/new.py": "5", **changed}, before)) == [("lib/new.py", None)]


def test_one_deleted_file_excuses_only_one_new_file():
    assert judged(LANGUAGE, {"a.py": None, "b.py": "2"}, {"a.py": "1"}).outcome == "judgement"
    assert judged(LANGUAGE, {"a.py": None, "b.py": "2", "c.py": "3"}, {"a.py": "1"}).outcome == "drifts"


def test_a_script_rewritten_in_another_language_is_new_code():
    assert judged(LANGUAGE, {"src/run": PYTHON_SCRIPT}, {"src/run": SHELL_SCRIPT}).outcome == "drifts"


def test_tests_may_follow_the_tests_that_exist():
    assert judged(LANGUAGE, {"test/b.rb": "2"}, {"test/a.rb": "1"}).outcome == "judgement"


PYPROJECT = """[project]
name = "shop"
# httpx is what we would like
dependencies = [
    "Django>=5",
]

[project.optional-dependencies]
test = ["pytest"]
postgres = ["psycopg"]

[project.scripts]
shop = "shop:main"

[dependency-groups]
dev = ["ruff", {include-group = "lint"}]
"""
POETRY = '[tool.poetry.group.dev.dependencies]\nruff = "*"\n\n[tool.poetry.dependencies]\npython = "^3.11"\n'
SETUP_CFG = "[options]\ninstall_requires =\n    django\n\n[options.entry_points]\nconsole_scripts =\n    shop = a:b\n"
SETUP_PY = 'NEEDS = [\n"django",\n]\nsetup(version=v(), install_requires=NEEDS)\n'
PACKAGE = '{\n"name": "shop",\n"devDependencies": {\n"vitest": "1"\n},\n"dependencies": {\n"react": "18"\n}\n}\n'
GO_MOD = "module example.org/shop\n\ngo 1.24\n\nrequire (\n\tgithub.com/a/b v1.0.0\n\tx.org/i v1.0.0 // indirect\n)\n"
CARGO = '[package]\nname = "till"\n\n[dev-dependencies]\nproptest = "1"\n\n[dependencies]\nserde = "1"\n'
MANIFESTS = {
    "pyproject.toml": PYPROJECT,
    "poetry/pyproject.toml": POETRY,
    "old/setup.cfg": SETUP_CFG,
    "older/setup.py": SETUP_PY,
    "requirements.txt": "django==5.0  # web\n",
    "requirements/dev.txt": "-r base.txt\npytest\n",
    "package.json": PACKAGE,
    "go.mod": GO_MOD,
    "Cargo.toml": CARGO,
    "src/lib.rs": "",
}


def edited(path, old, new):
    assert old in MANIFESTS[path]
    return {path: MANIFESTS[path].replace(old, new, 1)}


@pytest.mark.parametrize(
    ("path", "old", "new", "line"),
    [
        ("pyproject.toml", '"Django>=5",', '"Django>=5",\n"httpx[http2]>=0.27; os_name == \'nt\'",', 6),
        ("pyproject.toml", '["psycopg"]', '["psycopg", "asyncpg"]', 10),
        ("pyproject.toml", '"Django>=5",', '"Django>=5",\n"ruff",', 6),
        ("poetry/pyproject.toml", '"^3.11"\n', '"^3.11"\nhttpx = {version = "1"}\n', 6),
        ("old/setup.cfg", "django\n", "django\n    httpx>=1  # new\n", 4),
        ("older/setup.py", '"django",\n', '"django",\n"httpx",\n', 3),
        ("requirements.txt", "web\n", "web\r\n\r\nhttpx==1 \\\n    --hash=sha256:00\n", 3),
        ("requirements.txt", "web\n", "web\n-e git+https://example.org/a/b.git@v1#egg=httpx\n", 2),
        ("package.json", '"react": "18"', '"react": "18",\n"vitest": "1"', 8),
        ("package.json", '"react": "18"', '"react": "npm:preact@10"', 7),
        ("go.mod", "// indirect\n)\n", "// indirect\n)\nrequire github.com/spf13/cobra v1.8.0\n", 9),
        ("Cargo.toml", 'serde = "1"\n', 'serde = "1"\nproptest = "1"\n', 9),
        ("Cargo.toml", 'serde = "1"\n', "serde = \"1\"\n[target.'cfg(unix)'.dependencies.libc]\nversion = '1'\n", 9),
    ],
)
def test_a_new_runtime_dependency_drifts_at_its_line(path, old, new, line):
    verdict = judged(DEPENDENCIES, edited(path, old, new), MANIFESTS)
    assert (verdict.outcome, located(verdict)) == ("drifts", [(path, line)])


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("pyproject.toml", "Django>=5", "django >= 5.2"),
        ("pyproject.toml", '["pytest"]', '["pytest", "hypothesis"]'),
        ("pyproject.toml", '"ruff"', '"ruff", "mypy"'),
        ("pyproject.toml", '["psycopg"]', '["psycopg", "shop[test]", "core @ file:///core"]'),
        ("poetry/pyproject.toml", 'ruff = "*"', 'ruff = "*"\nmypy = "*"'),
        ("poetry/pyproject.toml", '"^3.11"', '"^3.12"\ncore = {path = "../core"}'),
        ("requirements.txt", "django==5.0", "\ufeffdjango==5.1\n-e .\npsycopg\n--no-binary :all:"),
        ("requirements/dev.txt", "pytest", "pytest\ncoverage"),
        ("package.json", '"vitest": "1"', '"vitest": "2", "eslint": "9"'),
        ("package.json", '"react": "18"', '"react": "19", "@shop/ui": "workspace:*"'),
        ("go.mod", "github.com/a/b v1.0.0", "github.com/a/b/v2 v2.0.0\n\tx.org/j v1.0.0 // indirect"),
        ("go.mod", "go 1.24\n", "go 1.24\nrequire example.org/core v0.0.0\nreplace example.org/core => ../core\n"),
        ("go.mod", "go 1.24\n", "go 1.24\ntool x.org/tools/cmd/s\nrequire x.org/tools v1.0.0 // indirect\n"),
        ("Cargo.toml", 'serde = "1"', 'serde = "2"\ncore = { path = "core" }\n[build-dependencies]\ncc = "1"'),
    ],
)
def test_versions_development_tools_and_local_modules_are_no_new_dependency(path, old, new):
    assert judged(DEPENDENCIES, edited(path, old, new), MANIFESTS).outcome == "conforms"


@pytest.mark.parametrize(
    ("changed", "outcome"),
    [
        ({"pyproject.toml": "[project"}, "judgement"),
        ({"package.json": '{"dependencies": ["react"]}'}, "judgement"),
        ({"package.json": "[" * 100_000}, "judgement"),
        ({"go.mod": "require (\n"}, "judgement"),
        ({"older/setup.py": "setup(install_requires=read())"}, "judgement"),
        ({"requirements.txt": "-r requirements/dev.txt\n"}, "judgement"),
        ({"requirements.txt": "django==5.0\npre_commit\npytest-cov\n"}, "judgement"),
        ({"requirements.txt": "django==5.0\npre_commit\npytesseract\n"}, "drifts"),
        ({"requirements.txt": "# autogenerated by pip-compile\nidna==3\n    # via httpx\n"}, "judgement"),
        ({"Gemfile": "gem 'rails'"}, "judgement"),
        ({"web/package.json": '{"dependencies": {"react": "18"}}'}, "judgement"),
        ({"tools/package.json": '{"dependencies": {"zx": "8"}}'}, "judgement"),
        (edited("go.mod", " // indirect", ""), "judgement"),
        ({"web/package.json": PACKAGE, "package.json": None}, "conforms"),
        ({"web/package.json": '{"dependencies": {"shop": "1"}}'}, "conforms"),
        ({"examples/a/package.json": '{"dependencies": {"vue": "3"}}', "docs/requirements.txt": "sphinx"}, "conforms"),
        ({"uv.lock": "httpx", "package-lock.json": "{}", "go.sum": "x"}, "conforms"),
    ],
)
def test_what_the_manifests_leave_open_needs_judgement(changed, outcome):
    assert judged(DEPENDENCIES, changed, MANIFESTS).outcome == outcome


def test_moving_out_of_an_unreadable_manifest_is_no_drift():
    found = verdicts({"setup.py": "setup(**settings())"}, {"setup.py": None, "pyproject.toml": PYPROJECT})
    assert found[DEPENDENCIES].outcome == found[CLI].outcome == "judgement"


@pytest.mark.parametrize(
    ("comment", "importer", "outcome"),
    [("", "a_test.go", "conforms"), ("", "a.go", "drifts"), (" // indirect", "a.go", "drifts")],
)
def test_in_go_the_imports_say_who_needs_a_module(comment, importer, outcome):
    changed = {
        "go.mod": f"{GO_MOD}require github.com/s/testify/v2 v2.0.0{comment}\n",
        importer: 'package a\n\nimport "github.com/s/testify/v2/assert"\n',
    }
    assert judged(DEPENDENCIES, changed, MANIFESTS).outcome == outcome


@pytest.mark.parametrize(
    ("row", "outcome"),
    [
        ("None.", "drifts"),
        ("Standard library only", "drifts"),
        ("N/A — no new runtime dependency", "drifts"),
        ("httpx, attrs", "drifts"),
        ("`requests-mock` only", "drifts"),
        ("An HTTP client, but not `requests`", "drifts"),
        ("attrs, Requests>=2.31,<3", "conforms"),
        ("None except requests", "conforms"),
        ("`requests` for the uploads; nothing else", "conforms"),
        ("None new; the renderer already needs `requests`", "judgement"),
        ("None beyond what serves requests today", "judgement"),
        ("A small HTTP client", "judgement"),
        ("N/A", "judgement"),
    ],
)
def test_the_row_decides_which_dependency_may_be_added(row, outcome):
    assert judged(DEPENDENCIES, {"requirements.txt": "requests\n"}, row=row).outcome == outcome


@pytest.mark.parametrize(
    ("changed", "where"),
    [
        (edited("pyproject.toml", 'shop = "', 'sync = "a:b"\nshop = "'), ("pyproject.toml", 13)),
        (edited("old/setup.cfg", "a:b\n", "a:b\n    sync = a:c\n"), ("old/setup.cfg", 8)),
        (edited("package.json", '"shop",', '"@x/sync",\n"bin": "cli.js",'), ("package.json", 3)),
        (edited("Cargo.toml", "[dev", '[[bin]]\nname = "sync"\npath = "s.rs"\n[dev'), ("Cargo.toml", 5)),
        ({"src/bin/sync.rs": "fn main() {}"}, ("src/bin/sync.rs", None)),
        ({"src/main.rs": "fn main() {}"}, ("src/main.rs", None)),
        ({"cmd/deploy/run.go": MAIN, "cmd/deploy/run_test.go": MAIN}, ("cmd/deploy/run.go", 3)),
    ],
)
def test_a_new_program_drifts_and_so_does_its_removal(changed, where):
    assert located(judged(CLI, changed, MANIFESTS)) == [where]
    undone = verdicts(MANIFESTS | changed, {path: MANIFESTS.get(path) for path in changed})
    assert (undone[CLI].outcome, undone[BINARY].outcome) == ("conforms", "drifts")
    assert "removes the program" in undone[COMPATIBILITY].findings[0].message


@pytest.mark.parametrize(
    ("changed", "outcome"),
    [
        ({"cmd/shop/sync.go": MAIN}, "conforms"),
        ({"cmd/shop/main.go": MAIN + "\n"}, "conforms"),
        ({"cmd/shop/main.go": None, "cmd/shop/shop.go": MAIN}, "conforms"),
        ({"cmd/shop/main.go": None, "main.go": MAIN}, "conforms"),
        ({"sync/sync.go": "/* not\npackage main */\npackage sync\n"}, "conforms"),
        ({"sync/gen.go": "//go:build ignore\n\n" + MAIN, "sync/sync.go": "package sync\n"}, "conforms"),
        ({"examples/a/main.go": MAIN, "src/testdata/main.go": MAIN, "examples/a.rs": ""}, "conforms"),
        (edited("Cargo.toml", "\n\n", "\nautobins = false\n") | {"src/bin/a.rs": ""}, "conforms"),
        ({"tools/gen/main.go": MAIN}, "judgement"),
        ({"bin/sync": SHELL_SCRIPT}, "judgement"),
    ],
)
def test_subcommands_moves_generators_and_examples_are_no_new_program(changed, outcome):
    found = verdicts(MANIFESTS | {"cmd/shop/main.go": MAIN}, changed)
    assert (found[CLI].outcome, found[BINARY].outcome) == (outcome, "conforms")


@pytest.mark.parametrize(
    ("axis", "row", "outcome"),
    [
        (CLI, "library only", "drifts"),
        (CLI, "`shop` subcommand — not a standalone binary", "drifts"),
        (CLI, "standalone binary", "conforms"),
        (CLI, "A new binary, `sync`", "conforms"),
        (CLI, "A new binary, `other`", "judgement"),
        (CLI, "N/A", "judgement"),
        (BINARY, "Coexist; nothing is replaced", "drifts"),
        (BINARY, "Replace `old`; no new binary", "drifts"),
        (BINARY, "Preserve `old`; remove `older`", "drifts"),
        (BINARY, "Replace `old`", "conforms"),
        (BINARY, "deprecate", "judgement"),
        (BINARY, "N/A", "judgement"),
    ],
)
def test_the_rows_decide_which_programs_may_come_and_go(axis, row, outcome):
    changed = {"cmd/old/main.go": None, "cmd/sync/main.go": MAIN}
    assert judged(axis, changed, {"cmd/old/main.go": MAIN}, row).outcome == outcome


def test_interface_files_are_pointed_at_and_never_called_a_drift():
    paths = ["a.proto", "spec/openapi.yaml", "q.graphql", "order.schema.json", "shop/migrations/0002_x.py"]
    others = ["docs/schema.md", "shop/migrations/__init__.py", "tests/test_schema.py", "testdata/a.proto", "a.go"]
    found = verdicts({"a.proto": "1"}, dict.fromkeys(paths + others, "2"))
    for verdict in (found[WIRE], found[COMPATIBILITY]):
        assert verdict.outcome == "judgement" and [pointer.path for pointer in verdict.findings] == paths
        assert located(verdict, "warning") == [("a.proto", None)]


def test_only_a_change_without_code_proves_that_the_wire_is_preserved():
    assert judged(WIRE, {"README.md": "x", "a_test.go": "x"}).outcome == "conforms"
    assert judged(WIRE, {"a.go": "x"}).outcome == "judgement"
    assert judged(WIRE, {"a.go": "x"}, row="N/A — no JSON here").outcome == "conforms"


def test_scoping_needs_confirmed_globs():
    changed = {"src/a.go": "1", "core/b.go": "2"}
    assert verdicts({}, changed)[SCOPING].outcome == "judgement"
    assert verdicts({}, changed, scope=["src/**", "core/*"])[SCOPING].outcome == "conforms"
    assert located(verdicts({}, changed, scope=["src/**"])[SCOPING]) == [("core/b.go", None)]


TREE = ["README.md", "docs/a.md", "src/go/cli/run.go", "pkg/one/docs/map.md", "pkg/one/skills/a/S.md", "pkg/two/x.md"]


@pytest.mark.parametrize(
    ("prose", "globs", "literal"),
    [
        ("`src/go/`, `README.md` and `docs/*.md`", ["src/go/**", "README.md", "docs/*.md"], True),
        ("src/go/**, tests/**", ["src/go/**", "tests/**"], True),
        ("**`src/go/cli`** only.", ["src/go/cli/**"], True),
        ("`src/go/...`", ["src/go/**"], True),
        ("`lib/new/`", ["lib/new/**"], True),
        ("`pkg/{one,two}/`", ["pkg/one/**", "pkg/two/**"], True),
        ("Anywhere in the repository", ["**"], True),
        ("`src/go/cli/run.go` (+ `_test.go`)", ["src/go/cli/run.go", "src/go/cli/run_test.go"], False),
        ("`src/go/cli/` (new `Runner` in `sync.go`)", ["src/go/cli/**", "src/go/cli/sync.go"], False),
        ("`pkg/one/skills/a/S.md` + `docs/map.md`", ["pkg/one/skills/a/S.md", "pkg/one/docs/map.md"], False),
        ("`one/skills/b/S.md`", ["pkg/one/skills/b/S.md"], False),
        ("`two/`", ["pkg/two/**"], False),
        ("docs/ and/or README.md. No edits to `src/go/`; `pkg/` is read-only", ["docs/**", "README.md"], False),
        ("`pkg/three/` (a peer of `pkg/two/`), module `github.com/a/b`", ["pkg/three/**"], False),
        ("N/A", [], False),
        ("The upload package", [], False),
        ("`../secrets`", [], False),
    ],
)
def test_globs_are_proposed_from_the_prose(prose, globs, literal):
    assert propose_scope(prose, TREE) == globs
    assert literal_scope(prose, TREE) == (globs if literal else None)


def test_proposed_conventions_let_a_repository_grow_as_it_is():
    before = {f"shop/m{number}.py": str(number) for number in range(30)}
    before |= {"web/js/a.js": "a", "scripts/a.sh": "b", "eslint.config.js": "c", "setup.cfg": SETUP_CFG}
    rows = propose(list(before), lambda path: before[path].encode()).contract
    assert rows[LANGUAGE] == "Python; JavaScript only in `web/js/`"
    assert rows[CLI] == "A subcommand of `shop`; no new program"
    honest = {"shop/new.py": "x", "web/js/b.js": "y", "scripts/b.sh": "z"}
    assert "drifts" not in {verdict.outcome for verdict in verdicts(before, honest, rows).values()}
    assert verdicts(before, {"shop/new.js": "x"}, rows)[LANGUAGE].outcome == "drifts"


@pytest.mark.parametrize("ending", ["c", "cc", "cs", "fs", "m", "r", "bat", "ps1", "go", "java", "tsx", "sh", "ml"])
def test_a_proposed_language_row_is_one_that_the_check_understands(ending):
    paths = [f"src/com/example/a.{ending}", *(f"tests/etc/test_{number}.py" for number in range(9))]
    row = propose(paths, lambda path: b"").contract[LANGUAGE]
    assert judged(LANGUAGE, {f"src/b.{ending}": "1", "tests/etc/b.py": "2"}, row=row).outcome == "conforms"
    assert judged(LANGUAGE, {"src/b.py": "2"}, row=row).outcome == "drifts"


def test_verdicts_come_in_order_survive_json_and_name_the_version():
    found = verdicts({}, {"a.py": "1"}, ROWS | {BINARY: "TBD"})
    assert list(found) == list(AXES.values()) and found[BINARY].outcome == "judgement"
    assert [AxisVerdict(**json.loads(verdict.model_dump_json())) for verdict in found.values()] == [*found.values()]
    assert found[LANGUAGE].findings[0].version == f"100644:{hashlib.sha1(b'1').hexdigest()}"


def test_links_are_never_read_as_content():
    files = [FileChange(path, "A", ABSENT, LINK, "0" * 40, "1" * 40, "x") for path in ("run", "a.py", "package.json")]
    found = {verdict.axis: verdict.outcome for verdict in judge_axes(ROWS, files, pytest.fail, None, dict)}
    assert (found[LANGUAGE], found[DEPENDENCIES]) == ("conforms", "judgement")


def test_ordinary_work_reads_no_blob():
    reads = []
    verdicts({"src/a.go": "1", "src/b.go": "2"}, {"src/a.go": "3", "src/c.go": "4", "LICENSE": "5"}, reads=reads)
    assert reads == []


def test_a_huge_change_is_read_only_in_part_and_never_passed_unread():
    names = ("data", "a.go", "package.json", "a.py")
    changed, reads = {f"d{number}/{name}": "{}" for number in range(2_500) for name in names}, []
    found = verdicts({}, changed, reads=reads)
    assert len(reads) == 1_500 and len(located(found[LANGUAGE])) == 2_500
    assert found[CLI].outcome == found[DEPENDENCIES].outcome == "judgement"


@pytest.mark.parametrize("piece", ["`", "{a,b}", "{", "(", "no ", "a/", "*", "only in `a`, ", "1.", "new ", "a "])
def test_no_row_takes_long(piece):
    started = time.process_time()
    for row in (piece * (19_000 // len(piece)), piece * 200_000):
        verdicts(MANIFESTS, {"requirements.txt": "httpx", "a.py": ""}, dict.fromkeys(ROWS, row))
        propose_scope(row, TREE), literal_scope(row, TREE)
    assert time.process_time() - started < 5


@given(st.text('ab`/.*{},;() \n=[]"#-'), st.sampled_from(list(MANIFESTS)))
def test_any_text_gets_a_verdict_that_agrees_with_its_findings(text, path):
    propose_scope(text, TREE), literal_scope(text, TREE)
    for rows, content in ((ROWS, text), (dict.fromkeys(ROWS, text), MANIFESTS[path] + text)):
        for verdict in verdicts(MANIFESTS, {path: content, "a.py": ""}, rows).values():
            assert (verdict.outcome == "drifts") == bool(located(verdict))
