"""`check record` and `scan` on workflow records, with no server."""

import json
import os
import unicodedata
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from orchestration.formats.workflow import layout
from orchestration.formats.workflow.answers import Answer, answer_phase
from orchestration.formats.workflow.checks import faults_of
from orchestration.formats.workflow.questions import open_questions, options_of
from orchestration.formats.workflow.record import Record
from orchestration.formats.workflow.writing import NewPhase, appended, render

from .support import needs
from .support.inline import cli
from .support.workflows import APPLY, APPROVE, DONE, MARKER, PAPER, PATH, PLAN, REVIEW, phase, phase_in_s, table

NAME = PATH.removeprefix(".workflows/")
HERE = {"Source": "/work/shop", "Project": "shop"}
SAVED = {
    "plain": lambda text: text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "bom": lambda text: "\ufeff" + text,
    "decomposed": lambda text: unicodedata.normalize("NFD", text),
}


def said(text, name=NAME, level="error"):
    return [fault.message for fault in faults_of(Record(name, text)) if fault.level == level]


def check(repo, *args):
    return cli("check", "record", *args, "--json", directory=repo.path)


@pytest.mark.parametrize("saved", SAVED)
def test_it_agrees_with_every_label_of_the_sample_however_it_is_saved(saved):
    sample = Path(os.environ.get("TEST_CORPUS", os.devnull), "workflows")
    needs.need(sample.is_dir(), "sample workflow records (TEST_CORPUS)")
    labels = {n: v for n, v in json.loads((sample / "expected.json").read_text())["files"].items() if n.endswith(".md")}
    assert len(labels) == 3
    for name, label in labels.items():
        record = Record(name.removeprefix("records/"), SAVED[saved]((sample / name).read_text()))
        errors = [fault.message for fault in faults_of(record) if fault.level == "error"]
        read = {
            "legacy": record.dialect == "legacy",
            "valid": None if record.dialect == "legacy" else not errors,
            "errors": errors,
            "phases": [each.name for each in record.phases],
            "need_approvals_by_phase": [len(each.rows(layout.APPROVALS)) for each in record.phases],
            "owed_by_phase": [len(each.rows("OWED")) for each in record.phases],
            "open_need_approvals": len(record.open_rows(layout.APPROVALS)),
            "open_owed": len(record.open_rows("OWED")),
            "approved_revision": record.latest(layout.APPROVED),
            "applied_revision": record.latest(layout.APPLIED),
            "baseline": record.latest(layout.BASELINE),
        }
        label.pop("note", None)
        assert {key: read[key] for key in label} == label


@pytest.mark.parametrize("saved", SAVED)
def test_a_record_saved_another_way_has_the_same_hash_and_questions(saved):
    plain, other = Record(NAME, PLAN), Record(NAME, SAVED[saved](PLAN))
    assert (other.hash, open_questions(other), faults_of(other)) == (plain.hash, open_questions(plain), [])
    assert other.phases[0].rows("OUTPUTS")[0].cells == ["Gói quà", "Tính phí theo `price | null`."]


OWED, WARNINGS = table("OWED", "Owed | Cleared by", []), table("WARNINGS", "Warning | Impact", [])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (PLAN + REVIEW.replace(WARNINGS, "") + WARNINGS, "review[1]: tables out of order: WARNINGS comes after OWED"),
        (PLAN + REVIEW.replace(OWED, OWED.replace("| None | None |\n", "")), "OWED is empty, and has no None row"),
        (DONE.replace("Applied revision: gift-wrap-r1", "Applied revision: gift-wrap-r2"), "the approved one is"),
        (PLAN + REVIEW + REVIEW.replace("-r1", "-r2") + APPLY, "the approved one is gift-wrap-r2"),
        (DONE.replace("Baseline commit: 9b1f3c7", ""), "apply[2]: missing baseline commit"),
        (DONE.replace("9b1f3c7", "later"), "missing baseline commit"),
        (DONE.replace("`src/wrap/fee.ts`", "`src/auth.ts`"), "src/auth.ts is outside Touching"),
        (DONE.replace("`src/wrap/fee.ts`", "`src/wrap/../auth.ts`"), "src/auth.ts is outside Touching"),
        (PLAN + APPLY, "no earlier phase has `Approved revision:`"),
        (DONE.replace("`gift-wrap-r1`.", "pending"), "no earlier phase has"),
        (DONE.replace("Applied revision: gift-wrap-r1", ""), "missing Applied revision"),
        (DONE.replace("Approved revision:", "Approved text: sha256:00\nApproved revision:"), "not the text that was"),
        (MARKER + REVIEW, "the first phase must be plan"),
        (PLAN.replace("| Language | vi |", "| Language | en |"), "Language must be vi"),
        (PLAN.replace("| Phase | plan |", "| Phase | apply |"), "Phase is not the heading's word"),
        (PLAN.replace(r"shop\.claude\skills", r"shop\skills"), "Skills must be Trust + /skills"),
        (PLAN.replace("### OWED", "OWED"), "plan[0]: missing OWED"),
        (phase_in_s("plan").replace("Missing: None\n", ""), "plan[0]: missing context row Missing"),
    ],
    ids=lambda value: value if len(value) < 80 else "",
)
def test_each_fault_is_named_alone(text, message):
    assert said(DONE) == said(DONE, level="warning") == []
    (only,) = said(text)
    assert message in only


@pytest.mark.parametrize(
    ("touching", "written", "level"),
    [
        (r"D:\work\shop\src\wrap", "src/wrap/fee.ts", None),
        ("src/wrap/, this record", r"d:\work\shop\src\wrap\fee.ts", None),
        ("Chỉ hồ sơ này.", PATH, None),
        ("Chỉ hồ sơ này.", "src/wrap/fee.ts", "error"),
        (r"`D:\work\shop-web\src\**`", r"D:\work\shop\src\fee.ts", "error"),
        ("`src/wrap/a.ts`", "src/wrap/a.ts` → `lib/a.ts", "error"),
        ("`src/wrap/fee.ts` và bài kiểm thử", "test/fee.ts", "warning"),
    ],
)
def test_changes_are_held_against_touching(touching, written, level):
    record = Record(NAME, MARKER + phase("plan", touching=touching, changes=[f"`{written}` | modified"]))
    assert [fault.level for fault in faults_of(record)] == ([level] if level else [])


def test_dialect_s_approves_in_a_phase_of_its_own():
    applying = phase_in_s("apply", "Applied revision: r1\nBaseline commit: 9b1f3c7")
    record = Record(NAME, phase_in_s("plan") + phase_in_s("approve", "Approved revision: r1") + applying)
    assert (record.dialect, [each.name for each in record.phases]) == ("S", ["plan", "approve", "apply"])
    assert faults_of(record) == []


def test_a_design_needs_its_preview_and_its_deltas():
    name = "designs/shop/gift-wrap.md"
    assert len(said(PLAN, name)) == 2
    plan = MARKER + phase("plan", "Session id: cart")
    components = table(
        layout.COMPONENTS, " | ".join(layout.DELTAS[layout.COMPONENTS]), ["leaf | Bow | ADD | - | a | b | c | d"]
    )
    props = table(layout.PROPS, " | ".join(layout.DELTAS[layout.PROPS]), ["Bow | size | ADD | - | 1 | a | b"])
    assert said(plan + REVIEW + components + props, name) == []
    assert said(plan + REVIEW + components + props.replace("| size", "| TBD").replace("Bow", "Box"), name) == [
        "review[1]: Bow has no row in PROPS DELTA",
        "review[1]: PROPS DELTA defers with `TBD`",
    ]
    asking = Record(name, plan + phase("review", asks=[APPROVE]) + components + props)
    answered = appended(asking, answer_phase(asking, [Answer(*open_questions(asking), "approve")], HERE))
    assert (said(answered, name), Record(name, answered).latest(layout.APPROVED)) == ([], "gift-wrap-r1")


def test_a_fidelity_session_is_written_and_checked_in_order():
    name, record = "fidel/shop/bow.md", Record("fidel/shop/bow.md", "")
    bugs = [{"heading": "RELATED BUGS", "columns": ["Finding", "Evidence", "Classification", "Route"]}]

    def after(word):
        return appended(record, render(record, NewPhase(phase=word, purpose="Sửa nơ.", evidence=bugs), HERE))

    for word, wrong in (("start", "finality"), ("feedback", "start"), ("end", "start"), ("finality", "feedback")):
        record = Record(name, after(word))
        assert (said(record.text, name), len(said(after(wrong), name))) == ([], 1)
    assert said(after("start"), name) == []


def test_nothing_hides_a_question():
    unclosed = MARKER + phase("plan", "```", asks=[PAPER])
    split = PLAN.replace(f"| {APPROVE}", f"\n| {APPROVE}")
    quoted = PLAN + "```\n## apply\n```\n"
    assert [len(open_questions(Record(NAME, text))) for text in (unclosed, split, quoted)] == [1, 2, 2]


@pytest.mark.parametrize(
    ("cell", "options"),
    [
        ("**A — có (mặc định; nhanh)**; B — `a; b`.", ["A — có (mặc định; nhanh)", "B — a; b"]),
        ("A) keep it. B) drop it", ["A) keep it", "B) drop it"]),
        ("Yes<br>or leave it", ["Yes", "leave it"]),
        ("Tell me the price.", []),
    ],
)
def test_options_are_taken_apart(cell, options):
    assert options_of(cell) == options


WORDS = st.text("aơ |`\\*#\n<>;:-", max_size=12).map(lambda text: f"None {text}.")


@settings(max_examples=60)
@given(WORDS, WORDS, WORDS)
def test_whatever_is_said_the_written_phases_are_valid_and_lose_no_row(question, note, instead):
    new = NewPhase(phase="plan", purpose=note, approvals=[{"question": question}], owed=[[note, instead]])
    asking = Record(NAME, appended(Record(NAME, ""), render(Record(NAME, ""), new, HERE)))
    answer = Answer(*open_questions(asking), "reject", note=note, instead=instead, by="operator")
    record = Record(NAME, appended(asking, answer_phase(asking, [answer], HERE)))
    assert faults_of(record) == []
    assert [[len(row.cells) for row in record.open_rows(name)] for name in ("REJECTED", "OWED")] == [[3], [2]]


@settings(max_examples=100)
@given(st.lists(st.sampled_from([*DONE.split("\n"), "## start", "|", "```", "| | |"]), max_size=60), st.booleans())
def test_any_jumble_of_lines_is_read_and_faulted_on_a_line_that_exists(lines, design):
    record = Record("designs/a/b.md" if design else "fidel/a/b.md", MARKER + "\n".join(lines))
    assert all(0 < fault.line <= len(record.lines) for fault in faults_of(record))
    assert len(open_questions(record)) <= len(record.lines)


def test_a_broken_record_is_shown_by_line_and_stops_no_other(repo):
    broken = PLAN.replace("| Owed | Cleared by |", "| Owed | State |")
    others = {
        ".workflows/notes.md": "Ghi chú.\n",
        ".workflows/.previews/a/b.md": MARKER,
        ".workflows/lint/a/old.md": "# Cũ",
    }
    repo.write({PATH: DONE, ".workflows/drift/shop/a.md": b"\n\xff", ".workflows/lint/shop/b.md": broken} | others)
    result = check(repo, ".")
    assert (result.code, result.json["checked"], result.json["legacy"]) == (1, 3, 1)
    assert [(error["location"], error["line"], error["message"]) for error in result.json["errors"]] == [
        (".workflows/drift/shop/a.md", 1, "it cannot be read. Line 2 is not UTF-8. Save the file as UTF-8"),
        (
            ".workflows/lint/shop/b.md",
            broken.split("\n").index("### OWED") + 1,
            "plan[0]: missing table | Owed | Cleared by |",
        ),
    ]
    repo.write({"copy.md": DONE, ".workflows/misc/shop/c.md": DONE})
    assert [check(repo, path).code for path in (PATH, "copy.md", ".workflows/misc", "absent.md", "src")] == [
        0,
        0,
        1,
        2,
        2,
    ]


def test_a_rewritten_phase_is_found_in_the_history(repo):
    repo.commit({PATH: PLAN})
    repo.commit({PATH: PLAN + phase("review")})
    first = repo.commit({PATH: (PLAN + REVIEW).replace("\n", "\r\n")})
    repo.write({PATH: DONE})
    assert (check(repo, PATH).json["errors"], check(repo, PATH).json["warnings"]) == ([], [])

    repo.write({PATH: DONE.replace("giấy bóng", "lụa")})
    (error,) = check(repo, PATH).json["errors"]
    assert "plan[0]: an old phase was rewritten" in error["message"]
    assert "giấy bóng" in error["message"]
    assert "lụa" in repo.read(PATH).split("\n")[error["line"] - 1]
    accepted = repo.commit()
    assert [
        check(repo, ".workflows", *more).code for more in ((), ("--git-base", first), ("--git-base", accepted))
    ] == [1, 1, 0]

    repo.write({PATH: PLAN + REVIEW})
    assert "`## apply` was there in commit" in check(repo, PATH).json["errors"][0]["message"]
    repo.write({PATH: DONE.replace(layout.MARKER, "")})
    assert "has lost its marker" in check(repo, PATH).json["errors"][0]["message"]
    repo.write({PATH: DONE.replace("| added", "| modified")})
    assert "the last phase was edited" in check(repo, PATH).json["warnings"][0]["message"]


def test_scan_takes_each_record_from_where_it_was_last_written(repo):
    gone, fresh = ".workflows/lint/shop/gone.md", ".workflows/lint/shop/mới.md"
    repo.commit({PATH: PLAN, gone: PLAN, ".workflows/notes.md": "Ghi chú.\n"})
    repo.git("branch", "stale")
    repo.commit({gone: None})
    repo.git("branch", "wrap")
    repo.commit_on("wrap", {PATH: DONE})
    repo.write({fresh: PLAN})
    assert cli("scan", "--json", directory=repo.path).json["records"] == [
        {"path": PATH, "phases": ["plan", "review", "apply"], "open_approvals": 0, "open_owed": 0},
        {"path": fresh, "phases": ["plan"], "open_approvals": 2, "open_owed": 1},
    ]
