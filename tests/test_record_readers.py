"""Reading free-form `.cdd` records: verdicts, rounds, findings, titles and clarifications."""

import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orchestration.formats import prose
from orchestration.formats.cdd import layout
from orchestration.formats.cdd.clarifications import read_clarifications
from orchestration.formats.cdd.cycle import Records
from orchestration.formats.cdd.findings import read_findings
from orchestration.formats.cdd.review import read_review
from orchestration.formats.cdd.title import read_title

from .support.records import REVIEW, SCAFFOLD

YES, NO, NONE = "approved", "changes_requested", "none"
REVIEWS = {
    "label": ("**Verdict:** `converge`", [YES]),
    "word below a heading": ("## Verdict\n\n**R1 APPROVED.** All good.", [YES]),
    "word in a fence below a heading": ("## Overall verdict\n```\nverdict: iterate\n```", [NO]),
    "round headings": ("## Round 1 — REQUEST CHANGES\n## Round 2 — APPROVED", [NO, YES]),
    "lower round headings": ("### Round 1\nVerdict: RC\n### R2 plans\n### Round 2\nVerdict: approve", [NO, YES]),
    "round below its verdict": ("Verdict: RC\nRound: 1\n\ntext\n\nVerdict: APPROVED\nRound: 2", [NO, YES]),
    "round above its verdict": ("Round: 1\nVerdict: RC\nRound: 2\nVerdict: APPROVED", [NO, YES]),
    "summary on top": ("## Verdict\nAPPROVED\n## Round 1\nVerdict: RC\n## Round 2\nVerdict: APPROVED", [NO, YES]),
    "newest on top": ("## Round 2\nVerdict: APPROVED\n## Round 1\nVerdict: REQUEST CHANGES", [NO, YES]),
    "unnamed first round": ("Verdict: iterate\n## §R1\nverdict: converge", [NO, YES]),
    "stale front matter": ("---\nverdict: APPROVED\n---\n## §R0\nVerdict: iterate", [NO]),
    "front matter alone": ("---\nverdict: converge\n---\nLooks right.", [YES]),
    "repeated sub-headings": ("## §R0 Verdict\nCONVERGE\n## §R0 Findings\n## §R0.1 Walk", [YES]),
    "one number, two passes": ("## R1\nVerdict: approved\n## R1 again\nround: R1\nVerdict: iterate", [YES, NO]),
    "nested numbers": ("# Review R6\nVerdict: RC\nRound: R6/R1\n# R6/R2 Review\nVerdict: CONVERGE", [NO, YES]),
    "looking back": ("## R1\nVerdict: RC\n## R2\nVerdict: APPROVED\n## R1 findings\n- R1 verdict: RC", [NO, YES]),
    "one criterion": ("## Round 1\n### AC1\n**Verdict:** PASS\n**AC2 verdict:** approved", [NONE]),
    "only a pass": ("## Verdict\n**AC1–AC3 all PASS**", [YES]),
    "quoted": ("It could be APPROVED.\n```\nVerdict: APPROVED\n```\n| Verdict: APPROVED |", []),
    "blank form": ("**Verdict:** APPROVED / REQUEST CHANGES", []),
    "pending": ("Verdict: PENDING CI\nRound: 1", [NONE]),
    "no review": ("# Review\n\nNone took place.", []),
}


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize(("text", "verdicts"), REVIEWS.values(), ids=REVIEWS)
def test_it_finds_each_round_and_the_final_verdict(text, verdicts, ending):
    review = read_review(text.replace("\n", ending))
    assert [found.verdict for found in review.rounds] == verdicts
    assert review.verdict == (verdicts[-1] if verdicts else NONE)


def findings(text):
    return [(f.round, f.label, f.priority or f.severity, f.outcome) for f in read_findings(read_review(text).rounds)]


def test_it_maps_severities_with_d_as_the_worst_and_skips_placeholders():
    rows = "| 1 | a | `x | y` | **D** | t |\n| 2 | b | x | y | C | t |\n| 3 | c | | B (tooling) | |\n| 4 | d | | A | |"
    text = f"Verdict: RC\n\n| # | Finding | Evidence | Severity | Type |\n|-|-|-|-|-|\n{rows}\n| — | None | — | — | — |"
    assert findings(text) == [(1, "1", "P0", ""), (1, "2", "P1", ""), (1, "3", "P2", ""), (1, "4", "P3", "")]


def test_it_lists_a_finding_once_although_later_rounds_repeat_it():
    assert findings(REVIEW) == [(1, "F1", "P0", "fixed")]
    assert findings(REVIEW.replace("— fixed", "— not fixed")) == [(1, "F1", "P0", "")]


def test_it_reads_findings_from_headings_but_not_deliverables_or_checks():
    text = """Verdict: RC
## Deliverables
### D1 — the manual
## Findings
### Finding 1 (C) — wrong count
### F2 — slow start
**Severity:** binding
### D3 — data loss
### B4 — wording kept: PASS
"""
    assert findings(text) == [(1, "1", "P1", ""), (1, "F2", "binding", ""), (1, "D3", "P0", "")]


@pytest.mark.parametrize(
    ("header", "title"),
    [
        ("**Issue:** [shop#12](https://x.example/12) — Retry `up*` loads\n**Mode:** docs", "Retry up* loads"),
        ('- Issue: #12 — "Retry: failed\n  uploads" (part of #3)', "Retry: failed uploads"),
        ("| Cycle | 12 — Retry uploads |", "Retry uploads"),
        ("**Title**: Retry uploads", "Retry uploads"),
        ("# γ scaffold — shop#12: Retry uploads", "Retry uploads"),
        ("**Issue**: Retry uploads", "Retry uploads"),
        ("- **Issue:** the test is missing", ""),
        ("**Issue:** #123 — Another cycle's title", ""),
        ("Issue: gh issue view 12 --json title,body", ""),
        ("# β review — cycle/12 R0", ""),
    ],
)
def test_it_finds_a_title_or_says_that_there_is_none(header, title):
    assert read_title("12", [header]) == title


def test_it_gives_each_clarification_with_its_fields():
    first = "# Re-pin\n\n**Date:** 2026-01-02\n- **Axis**: Language\n**Reason:** too\nslow\n\nMore.\n```\n# no\n```\n"
    one, two = read_clarifications(f"\ufeff<!-- note -->\n{first}\n# Second\n**Old value:**\n".replace("\n", "\r\n"))
    assert (one.title, one.line) == ("Re-pin", 2)
    assert one.fields == {"Date": "2026-01-02", "Axis": "Language", "Reason": "too\nslow"}
    assert (two.title, two.fields) == ("Second", {"Old value": ""})


def test_an_unreadable_record_gives_its_reason_and_stops_no_other():
    records = Records(
        "7",
        {
            layout.SCAFFOLD: SCAFFOLD.format(key=7, title="Retry").encode(),
            layout.REVIEW: "Verdict:\nRévisé".encode("latin-1"),
            layout.SELF_COHERENCE: "Gap".encode("utf-16"),
            layout.REVIEW_REQUEST: b"issue: 7\nreason: a: b\n",
            layout.CLAIM_REQUEST: b"head_commit: 0012345\nnote: >\n  one\n  two\nsteps:\n  - a\n  - b\n",
        },
    )
    assert records.problems == {
        layout.REVIEW: "Line 2 is not UTF-8 text.",
        layout.SELF_COHERENCE: "It holds NUL bytes, so it is not UTF-8 text.",
        layout.REVIEW_REQUEST: "It is not valid YAML. Line 2: mapping values are not allowed here.",
    }
    assert records.requests == {
        layout.CLAIM_REQUEST: {"head_commit": "0012345", "note": "one two", "steps": "- a\n- b"}
    }
    assert (records.title, records.progress, len(records.contract.rows)) == ("Retry", "waiting for the operator", 4)


def test_a_contract_outside_the_scaffold_is_only_an_echo():
    records = Records("7", {layout.SELF_COHERENCE: SCAFFOLD.encode()})
    assert records.contract is None
    assert (records.echo[0], records.echo[1].rows["Language"]) == (layout.SELF_COHERENCE, "Python")


def test_a_wrapped_record_reflows_but_keeps_its_labels_apart():
    assert prose.render("**A:** one\ntwo\n**B:** three", reflow=True).count("<br>") == 1
    assert prose.render("**A:** one\ntwo\n**B:** three").count("<br>") == 2


def read_all(text):
    records = Records("7", dict.fromkeys(layout.PURPOSES, text.encode()))
    assert records.title and records.progress and not (records.contract and records.echo)
    assert all(1 <= finding.round <= len(records.review.rounds) for finding in records.findings)
    assert all(entry.line > 0 for entry in records.clarifications)


LINES = sorted({*SCAFFOLD.split("\n"), *REVIEW.split("\n"), *"\n".join(t for t, _ in REVIEWS.values()).split("\n")})


@given(st.lists(st.sampled_from(LINES) | st.text(max_size=12), max_size=40))
def test_no_mixture_of_lines_makes_a_reader_fail(lines):
    read_all("\n".join(lines))


@pytest.mark.parametrize("piece", ["<!-- ", "Issue: #7 ", "# R1\n", "Verdict: RC\n", "### F1 (", "**", " ", "| ", "(a"])
def test_a_long_record_is_read_in_linear_time(piece):
    started = time.process_time()
    read_all(f"Verdict: RC\n{piece * 20_000}")
    assert time.process_time() - started < 10
