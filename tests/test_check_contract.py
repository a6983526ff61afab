"""`cyclegate check contract`, on real repositories."""

import os

import pytest

from .support.inline import cli

CONTRACT = """## Implementation contract

| Axis | Pinned value |
|---|---|
| Language | Python |
| CLI integration target | library only |
| Package scoping | `src/` |
| Existing-binary disposition | N/A |
| Runtime dependencies | None |
| JSON/wire contract preservation | preserve as-is |
| Backward-compat invariant | additive only |
"""


@pytest.fixture
def check(repo, tmp_path):
    repo.git("switch", "--quiet", "--create", "work")

    def check(*options, text=CONTRACT, directory=repo.path):
        (tmp_path / "contract.md").write_text(text, encoding="utf-8")
        return cli("check", "contract", tmp_path / "contract.md", "--json", *options, directory=directory)

    return check


def said(result, kind="errors"):
    return [(found["location"], found.get("axis")) for found in result.json[kind]]


def outcomes(result):
    return {verdict["axis"]: verdict["outcome"] for verdict in result.json["axes"]}


def test_it_lists_missing_repeated_and_unpinned_rows(check, tmp_path):
    assert check(directory=tmp_path).code == 0
    text = CONTRACT.replace("library only", "see issue").replace("Runtime dependencies", "Language")
    result = check(text=text)
    assert result.code == 1 and result.json["tool"] == "contract-check"
    assert [(found["line"], found["rule"], found["axis"]) for found in result.json["errors"]] == [
        (3, "missing-axis", "Runtime dependencies"),
        (6, "unpinned", "CLI integration target"),
        (9, "repeated-axis", "Language"),
    ]
    assert check("--git-base", "main", text="# Notes\n").json["errors"][0]["rule"] == "no-contract"


def test_it_judges_the_working_tree_without_bookkeeping_or_the_progress_of_the_base(check, repo):
    repo.commit_on("main", {"core/new.go": "package core\n"})
    repo.commit({"src/retry.py": "x = 1\n", ".cdd/unreleased/1/notes.md": "x\n"})
    assert check("--git-base", "main", "--strict").code == 0
    repo.write({"src/validate": "#!/usr/bin/env ruby\n", "requirements.txt": "# ours\nhttpx\n"})
    result = check("--git-base", "main", directory=repo.path / "src")
    assert result.code == 1 and said(result) == [
        ("src/validate", "Language"),
        ("requirements.txt", "Package scoping"),
        ("requirements.txt", "Runtime dependencies"),
    ]
    assert result.json["errors"][2]["line"] == 2 and len(result.json["axes"]) == 7
    assert check("--git-base", "main", "--head", "work").code == 0


def test_scoping_from_prose_is_only_a_proposal(check, repo):
    repo.commit({"core/auth.py": "open\n"})
    prose = CONTRACT.replace("`src/`", "`src/` and whatever wires it in")
    result = check("--git-base", "main", "--strict", text=prose)
    assert (result.code, said(result, "warnings")) == (0, [("core/auth.py", "Package scoping")])
    assert (outcomes(result)["Package scoping"], result.json["proposed_scope"]) == ("judgement", ["src/**"])
    assert check("--git-base", "main", "--scope", "src/**", text=prose).code == 1
    assert check("--git-base", "main", "--scope", "src/**,core", text=prose).code == 0


def test_an_edit_in_another_language_fails_only_when_strict(check, repo):
    repo.commit({"check.sh": "true\n"})
    options = ("--git-base", "main", "--scope", "**")
    assert (check(*options).code, said(check(*options), "warnings")) == (0, [("check.sh", "Language")])
    assert check(*options, "--strict").code == 1


def test_a_contract_saved_into_the_checkout_is_not_a_stray(repo):
    repo.write({"core/contract.md": CONTRACT})
    result = cli("check", "contract", "contract.md", "--git-base", "main", directory=repo.path / "core")
    assert result.code == 0 and "conforms   Package scoping: Every changed file is inside src/**." in result.out


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--git-base", "nowhere"), "no commit or branch"),
        (("--head", "main"), "--head goes with --git-base"),
        (("--scope", "src/**"), "--scope goes with --git-base"),
        (("--git-base", "main", "--scope", " "), "no pattern"),
        (("--git-base", "main", "--scope", "/src"), "absolute path"),
    ],
)
def test_it_says_when_it_cannot_judge(check, options, cause):
    result = check(*options)
    assert result.code == 2 and cause in result.json["errors"][0]["message"]


@pytest.fixture
def cnos():
    return os.environ.get("TEST_CNOS") or pytest.skip("needs a clone of usurobor/cnos (TEST_CNOS)")


def test_cnos_389_shipped_python_and_392_mended_it(check, cnos):
    folder = "src/packages/cnos.cdd/commands/cdd-verify"
    text = CONTRACT.replace("Python", "Go").replace("`src/`", f"`{folder}/`")
    first = check("--git-base", "417b6227", "--head", "aa4dbd0a", "--scope", "**", text=text, directory=cnos)
    assert said(first) == [(f"{folder}/cn-cdd-validate-receipt", "Language")]
    second = check("--git-base", "5ec589a1", "--head", "feb6508b", text=text, directory=cnos)
    assert [axis for _, axis in said(second)] == ["Package scoping"] * 8
    assert outcomes(second)["Language"] == outcomes(second)["Runtime dependencies"] == "conforms"


def test_cnos_610_keeps_its_language_and_strays_from_six_files(cnos):
    scaffold, commits = ".cdd/unreleased/610/gamma-scaffold.md", ("--git-base", "55b5982f", "--head", "821e5290")
    result = cli("check", "contract", scaffold, *commits, "--json", directory=cnos)
    assert (result.code, outcomes(result)["Language"], len(result.json["proposed_scope"])) == (0, "conforms", 6)
    assert len(result.json["warnings"]) == 4


def test_no_contracted_cycle_of_cnos_drifts_in_language(check, cnos):
    cycles = [cycle for cycle in cli("scan", "--json", directory=cnos).json["cycles"] if cycle["contract"]]
    assert len(cycles) == 54
    for cycle in cycles:
        text = "".join(f"- {axis}: {value}\n" for axis, value in cycle["contract"].items())
        result = check("--git-base", cycle["base"], "--head", cycle["head"], text=text, directory=cnos)
        assert outcomes(result)["Language"] != "drifts", cycle["id"]
