"""The self-check and the receipt, which are views of the gate, and the receipt on GitHub."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from orchestration.formats.github import BEGIN, END, LONGEST_BODY, pull_body
from orchestration.formats.receipt import quoted
from orchestration.models import Event
from orchestration.rules.contract import AXES

from .support.github import TOKEN, GitHub
from .support.inline import Agent
from .support.stories import WORK

LOUD = "@all closes #1 `` <img src=x> [a](http://example.org)\n# Accepted"
BRIEF = """
title: Retry failed uploads
boundary: [src/**]
checklist:
  - {text: The module exists, severity: P0, command: test -e src/new.py}
"""


def test_the_self_check_holds_every_line_of_the_gate_and_its_exit_code(agent, operator):
    agent.open()
    agent.run("prompt")
    for step, expected in (
        (lambda: None, ["n/a", "n/a", "waiting", "n/a", "waiting"]),
        (lambda: agent.submit({"src/new.py": "BROKEN\n"}, "--exit-code", "0"), ["n/a", "n/a", "fail", "n/a", "fail"]),
        (lambda: (agent.submit(WORK), operator.decide()), ["n/a", "n/a", "pass", "n/a", "pass"]),
    ):
        step()
        check, status = agent.run("self-check", "--json"), agent.status()
        lines = [r for point in check.json["points"] for r in point["requirements"]] + check.json["other_requirements"]
        assert {r["key"]: r["status"] for r in lines if r["key"] != "ledger"} == status.gate
        assert ([point["status"] for point in check.json["points"]], check.code) == (expected, status.code)
    assert "5. The ledger is complete: pass" in agent.run("self-check").out
    assert "1-writer has its outcome" in operator.page("/projects/shop/cycles/1/self-check/")


def test_the_receipt_says_what_was_judged_and_outlasts_the_target(agent, operator, repo, worker):
    target = repo.tip()
    agent.open_brief(BRIEF)
    operator.decide("plan")
    agent.submit(WORK | {"docs/gone.md": "x\n"})
    operator.waive("1", "boundary", "An old excuse")
    head = agent.submit({"docs/gone.md": None, "docs/kept.md": "x\n"}).json["head"]
    operator.waive("1", "boundary", "It belongs with the code")
    refused = agent.run("receipt")
    assert refused.code == 1 and "is not accepted" in refused.err
    assert "is not accepted" in operator.page("/projects/shop/cycles/1/receipt/")

    operator.decide(note="Good")
    receipt = agent.run("receipt", "--json").json
    hashes = receipt["hashes"]
    assert (hashes["commit"], hashes["target"], hashes["brief"]) == (head, target, agent.status().json["revision"])
    assert hashes["tree"] == repo.run("rev-parse", "HEAD^{tree}").stdout.strip()
    assert hashes["history"] == Event.objects.get(number=receipt["decisions"][-1]["event"]).hash
    assert [(d["kind"], d["by"]) for d in receipt["decisions"]] == [("plan", "operator"), ("accept", "operator")]
    assert [(w["reason"], w["paths"]) for w in receipt["waivers"]] == [("It belongs with the code", ["docs/kept.md"])]
    assert [(item["severity"], item["status"]) for item in receipt["checklist"]] == [("P0", "pass")]
    assert {(run["exit_code"], run["isolation"] in ("none", "files")) for run in receipt["runs"]} == {(0, True)}

    repo.git("switch", "main")
    agent.run("land", "1")
    landed = agent.run("receipt", "1", "--json").json
    repo.commit({"src/later.py": "BROKEN\n"})
    worker.sweep()
    assert agent.run("receipt", "1", "--json").json == landed and landed["checklist"] == receipt["checklist"]
    assert operator.page("/api/v1/cycles/1/receipt.md") == agent.run("receipt", "1").out
    assert landed["hashes"]["landed"] in operator.page("/projects/shop/cycles/1/receipt/")


def test_work_that_was_merged_by_hand_keeps_its_runs_and_findings(agent, operator, repo, worker):
    reviewer = Agent(repo, operator.token("shop", "reviewer"))
    agent.work(WORK)
    agent.run("prompt", "--role", "reviewer", "--model", "model-b")
    subject = reviewer.run("review", "--json").json["subject"]
    finding = ("--finding", "src/new.py:1", "P3", "Name it better")
    reviewed = reviewer.run("review", "--subject", subject, "--approve", "--confirm", ",".join(AXES), *finding)
    assert reviewed.err == ""
    operator.decide()
    repo.git("switch", "main")
    repo.git("merge", "--no-ff", "cycle/1")
    worker.sweep()
    receipt = agent.run("receipt", "1", "--json").json
    assert (receipt["stage"], [run["exit_code"] for run in receipt["runs"]]) == ("landed", [0])
    assert [task["status"] for task in receipt["dispatches"]] == ["completed"]
    text = agent.run("receipt", "1").out
    assert "APPROVED by `bot (agent)`" in text and "Finding 1, P3, at `src/new.py:1`" in text
    assert "Name it better" in operator.page("/projects/shop/cycles/1/receipt/")


def test_the_receipt_counts_tests(connect, operator, repo):
    repo.commit({"test_a.py": "import unittest\n\nclass T(unittest.TestCase):\n    def test_a(self): pass\n"})
    agent = connect(repo, verify="python3 -m unittest")
    agent.work(WORK)
    operator.decide()
    assert "1 test ran, 0 failed, 0 skipped" in agent.run("receipt").out


@given(st.lists(st.sampled_from([*"`\\|*_ \n\r<@#[\u202e", "``", "-->", "a", "\n\n"]), max_size=12).map("".join))
def test_any_quoted_text_is_one_code_span(text):
    (inline,) = [token for token in MarkdownIt().parse(f"- a {quoted(text)} b {quoted(text)}") if token.children]
    assert [child.type for child in inline.children] == ["text", "code_inline", "text", "code_inline"]


@pytest.fixture
def github(agent, operator, repo, tmp_path):
    with GitHub(repo.clone(tmp_path / "github/acme/shop.git", "--bare")).running() as github:
        form = {"do": "github", "repository": "acme/shop", "token": TOKEN, "api_url": f"{github.url}/api/v3"}
        assert operator.post("/projects/shop/", form).status_code == 302
        yield github


def test_the_receipt_is_the_pull_requests_body_only_while_the_cycle_is_accepted(github, agent, operator, worker):
    agent.work(WORK, title=LOUD.replace("\n", " "))
    (pull,) = github.pulls
    assert "Receipt" not in pull["body"]
    pull["body"] = f"Mine, above.\n\n{pull['body']}\nMine, below."
    operator.decide(note=f"{LOUD} {END} {BEGIN}"), worker.drain()
    assert agent.run("receipt").out.strip() in pull["body"]
    inlines = [child for token in MarkdownIt().parse(pull["body"]) for child in token.children or []]
    assert {child.type for child in inlines if "@all" in child.content or "<img" in child.content} == {"code_inline"}

    receipt, status = agent.run("receipt", "--json").json, agent.status().json
    receipt["requirements"] += [{"key": "verify", "status": "pass", "reason": LOUD * 50}] * 200
    long = pull_body(status, pull["body"], receipt)
    assert LONGEST_BODY - 1_200 < len(long) <= LONGEST_BODY and "`\n\nThis is cut short" in long
    assert pull_body(status, long, receipt) == long

    agent.submit({"src/more.py": "y = 2\n"})
    assert "Receipt" not in pull["body"] and "@all" not in pull["body"]
    assert pull["body"].startswith("Mine, above.") and pull["body"].endswith("Mine, below.")
