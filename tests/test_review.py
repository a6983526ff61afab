"""Drift at the gate, and β's guard."""

import pytest

from .support.inline import Agent
from .support.stories import WORK

GO = {"src/tool.go": "package tool\n"}
UNSURE = ["wire", "compatibility"]


@pytest.fixture
def reviewer(operator, repo, agent):
    return Agent(repo, operator.token("shop", "reviewer"))


@pytest.fixture
def full(agent, operator):
    agent.open("--full", "--issue", "Done when it retries."), operator.decide("plan")


def judge(reviewer, *options):
    return reviewer.run("review", "1", "--subject", reviewer.run("review", "1", "--json").json["subject"], *options)


def axes(agent):
    return {axis["axis"]: axis["outcome"] for axis in agent.run("review", "--json").json["axes"]}


def test_work_that_passes_its_tests_in_the_wrong_shape_is_blocked(agent, operator, repo):
    result = agent.work({**GO, "requirements.txt": "# ours\nleft-pad\n"}, boundary="**")
    assert (result.gate["verify"], result.gate["drift"], operator.queue()) == ("pass", "fail", [])
    assert "src/tool.go" in result.reason("drift") and "requirements.txt (line 2)" in result.reason("drift")
    operator.waive("1", "drift")
    assert agent.status().gate["drift"] == "waived" and axes(agent)["Language"] == "judgement"
    assert agent.submit({"requirements.txt": "right-pad\n"}).requirement("drift")["paths"] == ["requirements.txt"]


def test_honest_work_on_the_lite_path_needs_no_review(agent, operator):
    result = agent.work(WORK)
    assert result.gate["drift"] == "pass" and "review" not in result.gate
    operator.decide()
    assert agent.status().code == 0


def test_one_file_out_of_bounds_needs_one_waiver(agent, operator):
    result = agent.work({"core/auth.py": ""})
    assert (result.gate["boundary"], result.gate["drift"], axes(agent)["Package scoping"]) == ("fail", "pass", "drifts")


@pytest.mark.parametrize(
    ("row", "scope", "outcome"),
    [
        ("`core/`", [], "drifts"),
        ("Near the login code", ["core/**"], "drifts"),
        ("Near the login code", [], "judgement"),
    ],
)
def test_scoping_is_checked_against_globs_that_a_person_confirmed(agent, operator, worker, row, scope, outcome):
    agent.open_brief(f"{{title: T, contract: {{scoping: '{row}'}}, scope: {scope}}}")
    operator.decide("plan")
    assert agent.submit(WORK).gate["drift"] == ("fail" if outcome == "drifts" else "pass")
    assert axes(agent)["Package scoping"] == outcome


def test_globs_are_proposed_from_prose_with_the_files_they_cover(agent, operator):
    page = operator.post("/projects/shop/scope/", {"value": "Only `auth.py`; no change to `src/`"}).text
    assert 'value="core/auth.py"' in page and "Covers 1 file" in page
    assert "nothing there matches" in operator.post("/projects/shop/scope/", {"scope": "scr/**"}).text


def test_a_command_decides_its_axis(agent, operator):
    operator.configure(checks=[{"verify": "true"}, {"verify": "test ! -e src/new.py", "axis": "language"}])
    result = agent.work(GO)
    assert (result.gate["drift"], axes(agent)["Language"]) == ("pass", "conforms")
    result = agent.submit(WORK)
    assert (result.gate["drift"], result.gate["verify"], axes(agent)["Language"]) == ("fail", "pass", "drifts")
    assert "for Language exited 1" in result.reason("drift")


def test_a_command_for_an_axis_is_no_test(agent, operator):
    operator.configure(checks=[{"verify": "true", "axis": "wire"}])
    assert agent.work(WORK).gate["verify"] == "unknown"


def test_an_operator_who_also_reviews_gets_one_form(full, agent, operator):
    agent.submit({**WORK, "src/migrations/0002_more.py": "pass\n"})
    assert "src/migrations/0002_more.py" in operator.page("/")
    assert "are not confirmed" in operator.answer(operator.queue())[0]["error"]
    operator.decide(confirms=UNSURE)
    assert agent.status().code == 0 and agent.status().reason("review") == "7 axes confirmed by operator"


def test_a_reviewer_cannot_approve_while_an_axis_is_unconfirmed(full, agent, reviewer, operator):
    reviewer.run("prompt", "--role", "reviewer")
    assert agent.submit(WORK).json["next_actor"] == "reviewer" and not operator.queue()
    refused = judge(reviewer, "--approve", "--confirm", "wire")
    assert refused.code == 1 and "Backward-compat invariant is not confirmed" in refused.err
    assert judge(reviewer, "--approve", "--confirm", ",".join(UNSURE)).code == 0
    operator.decide()
    assert agent.status().code == 0
    assert agent.submit({"src/more.py": "1\n"}).gate["review"] == "waiting"


@pytest.mark.parametrize(("files", "options"), [(GO, []), (WORK, ["--drift", "wire", "src/new.py:1 renames a key"])])
def test_a_drift_makes_the_verdict_request_changes(agent, reviewer, operator, files, options):
    agent.work(files)
    given = judge(reviewer, "--approve", "--confirm", "language,wire,compatibility", "--json", *options)
    (found,) = given.json["findings"]
    assert (given.code, given.json["verdict"]) == (1, "changes_requested")
    assert (found["severity"], found["type"]) == ("D", "implementation-contract")
    assert (
        "REQUEST CHANGES by bot (agent): D, implementation-contract" in agent.run("wait").out and not operator.queue()
    )


def test_the_writer_cannot_review_and_a_review_is_for_what_was_read(connect, operator, repo):
    connect(repo)
    both, other = (Agent(repo, operator.token("shop", "coordinator", "writer", "reviewer")) for _ in range(2))
    both.work(WORK)
    assert "cannot review it" in judge(both, "--request-changes", "--note", "No").err
    read = other.run("review", "--json").json["subject"]
    both.submit({"src/new.py": "x = 2\n"})
    assert "changed after you read it" in other.run("review", "--subject", read, "--approve").err


def test_a_drift_can_be_excused_reviewed_and_accepted_in_one_visit(full, agent, operator, worker):
    agent.submit({**GO, "core/new.py": "1\n"})
    agent.run("exception", "--waive", "drift", "--reason", "A generated client")
    agent.run("exception", "--widen", "core/new.py", "--reason", "It belongs there")
    (request,) = operator.queue()
    assert "Language" in operator.answer([request], grants=request["exceptions"], confirms=UNSURE)[0]["error"]
    operator.decide(grants=request["exceptions"], confirms=[*UNSURE, "language", "scoping"]), worker.drain()
    assert agent.status().code == 0 and not operator.queue()
