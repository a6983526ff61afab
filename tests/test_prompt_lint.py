"""The prompt rules, on upstream's form and on ours, and reading a pasted prompt."""

import subprocess
import sys
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orchestration.formats.prompt_lint import lint_prompt
from orchestration.formats.prompt_parts import read_pasted
from orchestration.formats.prompts import ROLES, WITH_SKILLS, Setting, prompt
from orchestration.rules.brief import Draft, first_brief, revised
from orchestration.rules.contract import AXES, THE_BOUNDARY
from orchestration.rules.conventions import Check
from orchestration.rules.proposal import propose

from .support.inline import cli

BRIEF = revised(first_brief(propose(["a.go"], bytes)), Draft(title="Retry", boundary=["src/**"], verify="make test"))
SKILLED = (WITH_SKILLS["role_skill"], WITH_SKILLS["write_skill"])
GAMMA, ALPHA, BETA = (prompt(role, BRIEF, Setting("shop", "12", "cycle/12", *SKILLED)) for role in ROLES)
OURS = prompt("writer", BRIEF, Setting("shop", "12", "cycle/12"))


def faults(text):
    return [(fault.line, fault.level, fault.rule) for fault in lint_prompt(text)]


@pytest.mark.parametrize(
    ("text", "old", "new", "line", "rule"),
    [
        (ALPHA, "You are α. Project: shop.", "Hello.", 1, "missing-part"),
        (GAMMA, " Project: shop.", "", 1, "missing-part"),
        (GAMMA, "shop", "<project>", 1, "placeholder"),
        (GAMMA, "Load ", "Read ", 1, "missing-part"),
        (ALPHA, "Branch: cycle/12\n", "", 1, "missing-part"),
        (BETA, "Branch: cycle/12", "Branch:", 4, "missing-part"),
        (ALPHA, "skills/write/", "skills/rewrite/", 5, "missing-part"),
        (OURS, "guide write`", "guide writer`", 5, "missing-part"),
        (ALPHA, "cdd/alpha", "cdd/beta", 2, "wrong-skill"),
        (OURS, "guide writer", "guide reviewer", 2, "wrong-skill"),
        (ALPHA, "cycle/12", "cycle/123", 4, "wrong-cycle"),
        (OURS, "cycle/12", "cycle/1", 4, "wrong-cycle"),
        (OURS, "submit 12", "submit 13", 21, "wrong-cycle"),
        (BETA, "cycle/12", "cycle/*", 4, "branch-glob"),
        (BETA, "cycle/12", "`cycle/12-*`", 4, "branch-glob"),
        (BETA, "cycle/12\n", "cycle/12\nBranch: main\n", 5, "repeated-part"),
        (GAMMA, " --json title,body,state,comments", "", 3, "issue-fields"),
        (OURS, ",comments", "", 3, "issue-fields"),
        (GAMMA, "view 12", "view", 3, "missing-part"),
        (ALPHA, "| Language | Go |", "| Language | *TBD* |", 11, "unpinned"),
        (ALPHA, "| Language | Go |", "| Language | α decides |", 11, "unpinned"),
        (ALPHA, "| Language | Go |\n", "", 9, "missing-axis"),
        (ALPHA, "| Language | Go |\n", "| Language | Go |\n| language | C |\n", 12, "repeated-axis"),
        (ALPHA, ALPHA[ALPHA.index("##") :], "", 1, "no-contract"),
        (GAMMA, "comments\n", "comments\nRun with --permission-mode acceptEdits\n", 4, "agent-flag"),
        (BETA, "12`.\n", "12`.\n\n## α's reasoning\nA map was simpler.\n", 8, "writer-reasoning"),
        (BETA, "12`.\n", "12`.\nThe writer chose a map because it is simpler.\n", 7, "writer-reasoning"),
        (BETA, "12`.\n", '12`.\n{"type": "assistant", "text": "Hm"}\n', 7, "writer-reasoning"),
    ],
)
def test_each_error_is_found_at_its_line(text, old, new, line, rule):
    assert old in text
    assert faults(text.replace(old, new, 1)) == [(line, "error", rule)]


@pytest.mark.parametrize(
    ("more", "rule"),
    [
        ("The issue asks for uploads to be retried.", "paraphrase"),
        ("## Acceptance criteria\n- Uploads are retried", "paraphrase"),
        ("Uploads fail now and then. " * 20, "paraphrase"),
        ("1. Read the issue\n2. Write the tests", "procedure"),
        ("First read the issue, then write the tests.", "procedure"),
        ("Also, you must keep the old flag.", "constraint"),
        ("Branch: cycle/12", "extra-part"),
    ],
)
def test_what_belongs_elsewhere_is_a_warning(more, rule):
    assert faults(f"{GAMMA}\n{more}\n") == [(5, "warning", rule)]


def test_an_issue_that_is_retold_and_a_reviewer_without_the_contract_are_warnings():
    assert faults(GAMMA[: GAMMA.index("gh issue")] + "retry the uploads") == [(3, "warning", "paraphrase")]
    assert faults(BETA[: BETA.index("Contract:")]) == [(1, "warning", "no-contract")]


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + ALPHA.replace("\n", "\r\n"),
        ALPHA.replace("Branch:", "\x1b[1mBranch:\x1b[0m"),
        f"# Dispatch\n\n{ALPHA}",
        f"You must read this first.\n\n```text\n{ALPHA}```\n\nNever mind the rest.\n",
        "```\n" + ALPHA.replace("\n## ", "```\n\n## "),
        "".join(f"> {line}\n" for line in ALPHA.split("\n")),
        "".join(f"    {line}\n" for line in ALPHA.split("\n")),
        ALPHA.replace("You are α", "You are Alpha").replace("Branch: cycle/12", "**Branch:** `cycle/12`"),
        ALPHA.replace("view 12 --json title,body", "view -R a/b 12 --json labels,body,title"),
        ALPHA.replace("skills: ", "skills:\n- eng/go\n- "),
        f"{GAMMA}\n{ALPHA}\n{BETA}\nYou get self-coherence.md, and not α's reasoning.\n",
    ],
)
def test_a_prompt_reads_the_same_however_it_was_saved(text):
    assert faults(text) == []
    assert read_pasted(text) == read_pasted(ALPHA)


def test_a_contract_alone_is_read_too():
    pasted = read_pasted("- Language: Go\n- Runtime deps: None\n")
    assert (pasted.role, pasted.contract) == ("", {"Language": "Go", "Runtime dependencies": "None"})
    assert not any(read_pasted(""))


WORDS = st.sampled_from(
    ["Go", "must not", "a | b", "`x|y`", "**/*.py", "Branch: x", "α's reasoning", "gh issue view 1"]
)
SENTENCES = st.lists(WORDS, min_size=1, max_size=4).map(" ".join)
GLOBS = st.lists(st.sampled_from(["src/**", "**/*.md", "a b/[id].ts", "**", "__init__.py"]), max_size=3, unique=True)
CHECKS = st.builds(
    Check,
    directory=st.sampled_from(["", "web", "a (old)"]),
    verify=st.lists(SENTENCES | st.sampled_from(["```", "1. x", "> log"]), min_size=1, max_size=3).map("\n".join),
)


@given(
    role=st.sampled_from(list(ROLES)),
    project=st.from_regex(r"[a-z0-9][a-z0-9_-]{0,8}", fullmatch=True),
    cycle=st.from_regex(r"[0-9]{1,3}|[A-Za-z0-9][A-Za-z0-9._-]{0,6}[a-z0-9]", fullmatch=True),
    branch=st.sampled_from(["cycle/{}", "cycle/{}-retry", "cycle/retry", "main", "fix/7"]),
    has_skills=st.booleans(),
    rows=st.dictionaries(st.sampled_from(list(AXES.values())), SENTENCES),
    boundary=GLOBS.filter(bool),
    forbidden=GLOBS,
    checks=st.lists(CHECKS, max_size=3),
)
def test_every_prompt_we_render_is_clean_and_reads_back(
    role, project, cycle, branch, has_skills, rows, boundary, forbidden, checks
):
    brief = revised(BRIEF, Draft(contract=rows, boundary=boundary, forbidden=forbidden, checks=checks))
    text = prompt(role, brief, Setting(project, cycle, branch.format(cycle), *SKILLED * has_skills))
    assert lint_prompt(text) == []
    pasted = read_pasted(text)
    assert pasted[:4] == (role, project, cycle, "" if role == "coordinator" else branch.format(cycle))
    if role == "writer":
        assert pasted[4:8] == (brief.contract, boundary, forbidden, [(c.directory, c.verify) for c in checks])


def test_a_scoping_row_that_spells_out_the_boundary_points_at_it_again():
    assert read_pasted(ALPHA).contract["Package scoping"] == THE_BOUNDARY
    assert read_pasted(ALPHA.replace("Boundary: src", "Boundary: lib")).contract["Package scoping"] == "`src/**`"


@pytest.mark.parametrize("piece", ["<", "α's ", "{", "first ", "no ", "gh issue view ", " ", "*", "Verify (in ", "x\n"])
def test_no_prompt_takes_long(piece):
    started = time.process_time()
    for label in ("", "Branch: ", "Issue: ", "Verify: "):
        lint_prompt(BETA.replace("Branch: ", f"{label}{piece * 20_000}\nSubmit: "))
    assert time.process_time() - started < 5


def test_the_command_prints_each_fault_with_its_line(tmp_path):
    def check(text, *options):
        (tmp_path / "p.md").write_text(text, encoding="utf-8")
        return cli("check", "prompt", "p.md", *options, directory=tmp_path)

    assert check(ALPHA).code == 0
    assert check(ALPHA.replace("cycle/12", "cycle/*")).out.startswith("ERROR p.md:4: cycle/* is a glob")
    result = check(ALPHA.replace("| Go |", "| ? |"), "--json")
    (error,) = result.json["errors"]
    assert (result.code, error["location"], error["line"], error["axis"]) == (1, "p.md", 11, "Language")
    assert (check(f"{ALPHA}Never use maps.").code, check(f"{ALPHA}Never use maps.", "--strict").code) == (0, 1)
    assert "the prompt is empty" in check("").out
    assert cli("check", "prompt", "absent.md", directory=tmp_path).code == 2


def test_the_command_reads_standard_input():
    command = [sys.executable, "-m", "orchestration.client", "check", "prompt", "-"]
    result = subprocess.run(command, input=OURS.replace("cycle/12", "cycle/13").encode(), capture_output=True)
    assert result.returncode == 1 and result.stdout.startswith(b"ERROR -:4: the branch is cycle/13")
