"""Contracts read the same however they were saved, and what we write we read back."""

import time

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from orchestration.formats.contract_table import best_contract, find_contracts
from orchestration.formats.prompts import contract_table
from orchestration.rules.brief import Brief
from orchestration.rules.contract import AXES, LANGUAGE, SCOPING, is_pinned, named_rows

VALUES = ["Go", "`cn a|b` subcommand", "`src/go/**`", "preserve: **always**", "None", "N/A", "additive — no breaks"]
ROWS = dict(zip(AXES.values(), VALUES, strict=True))


def written(rows):
    return contract_table(Brief(title="t", contract=rows, boundary=["**"], checks=[], protected=[], bookkeeping=[]))


def each(pattern, above="", name=str):
    return above + "\n".join(pattern.format(name(a), v, n=n) for n, (a, v) in enumerate(ROWS.items(), 1))


TABLE = written(ROWS)
HEADER = "| Axis | Value |\n|:--|--:|\n"
SAVED = {
    "crlf": TABLE.replace("\n", "\r\n"),
    "bom": "\ufeff" + each("| {} | {} |", HEADER),
    "no-break spaces": TABLE.replace(" ", "\xa0"),
    "bold names": each("| **{}** | {} |", HEADER),
    "lower case": each("| {} | {} |", HEADER.lower(), str.lower),
    "no outer pipes": each("{} | {}", "Axis | Value\n--- | ---\n"),
    "title above": f"# Cycle 12: retries\n\nOwner: Ada\n{TABLE}\nThat is all.",
    "fenced": f"```text\nYou are α.\n{TABLE}\n```",
    "quoted": "> " + TABLE.replace("\n", "\n> "),
    "indented": "    " + TABLE.replace("\n", "\n    "),
    "empty rows": each("| {} | {} |\n| | |", HEADER),
    "blank lines": TABLE.replace("\n", "\n\n"),
    "third column": each("| {} | {} | δ |", "| Axis | Pinned value | Pinned by |\n|-|-|-|\n"),
    "numbered rows": each("| {n} | {} | {} |", "| # | Axis | Pin |\n|-|-|-|\n"),
    "other header": each("| {} | {} |", "| Row | Decision |\n|-|-|\n"),
    "bullets": each("- {}: {}"),
    "bold bullets": each("* **{}:** {}"),
    "colon after bold": each("+ **{}**: {}\n"),
    "numbered": each("{n}. **{}** — {}"),
    "nested": each("  - {} = {}", "- Contract: as follows\n"),
    "wrapped": each("- {}:\n  {}"),
    "bare lines": each("{}: {}"),
}


@pytest.mark.parametrize("text", SAVED.values(), ids=SAVED)
def test_it_reads_a_contract_however_it_was_saved(text):
    (found,) = find_contracts(text)
    assert (found.rows, found.extra, found.repeated, found.echo) == (ROWS, {}, [], False)
    assert "scoping" in text.split("\n")[found.lines[SCOPING] - 1]


def test_it_reads_cells_pasted_with_tabs():
    assert best_contract(each("{}\t{}", "Axis\tValue\n")).rows == ROWS


def test_it_keeps_extra_rows_blanks_and_repeats():
    (found,) = find_contracts(f"{HEADER}| Language | |\n| Package name | up |\n| language | Go |")
    assert (found.line, found.rows, found.extra) == (1, {LANGUAGE: ""}, {"Package name": "up"})
    assert found.repeated == [(LANGUAGE, 5)]


def test_it_tells_a_pin_from_its_look_alikes():
    form = each("| {} | pass/fail |", "| Axis | Status |\n|-|-|\n")
    echo = each("| {} | {} |", f"## Contract conformance\n{HEADER}")
    text = f"{form}\n\n{echo}\n\n{TABLE}\n\n{TABLE.replace('Go', 'Rust')}"
    assert [found.echo for found in find_contracts(text)] == [True, True, False, False]
    assert best_contract(text) == find_contracts(text)[2]
    assert best_contract(form) is None
    assert find_contracts("## Implementation contract\n\n- Language: Go\n- Tests: green") == []


@seed(7)
@settings(max_examples=300, database=None, deadline=None)
@given(st.lists(st.text() | st.text("ab |\\`*_:-#>~"), min_size=7, max_size=7))
def test_it_reads_back_what_we_write(values):
    rows = named_rows(dict(zip(AXES.values(), values, strict=True)))
    (found,) = find_contracts(written(rows))
    assert found.rows == {axis: value if is_pinned(value) else "TBD" for axis, value in rows.items()}


@pytest.mark.parametrize("piece", ["|", "| `", " ", "> ", "[", "[a](", "*", "`", "- Language: Go\n", "  more\n", "\t"])
def test_it_takes_linear_time(piece):
    started = time.process_time()
    find_contracts(f"{HEADER}| Language | x |\n- Language: a\n" + piece * 50_000 + "x")
    assert time.process_time() - started < 5
