"""Drift at the gate, and β's guard."""

import pytest

from .support.inline import Agent
from .support.stories import WORK, judge, report, role

GO = {"src/tool.go": "package tool\n"}
WHY = {"reason": "It changed", "affects": "AC1"}
UNSURE = ["wire", "compatibility"]


@pytest.fixture
def reviewer(operator, repo, agent):
    return Agent(repo, operator.token("shop", "reviewer"))


@pytest.fixture
def full(agent, operator):
    agent.open_brief("{title: T, path: full, boundary: src/**, checklist: [{text: It runs, command: 'true'}]}")
    operator.decide("plan")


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
    agent.submit({**WORK, "src/migrations/0002_more.py": "pass\n"}, *report(agent.repo))
    assert "src/migrations/0002_more.py" in operator.page("/")
    assert "are not confirmed" in operator.answer(operator.queue())[0]["error"]
    operator.decide(confirms=UNSURE)
    assert agent.status().code == 0 and agent.status().reason("review") == "7 axes confirmed by operator"


def test_a_reviewer_cannot_approve_while_an_axis_is_unconfirmed(full, agent, reviewer, operator):
    reviewer.run("prompt", "--role", "reviewer")
    assert agent.submit(WORK, *report(agent.repo)).json["next_actor"] == "reviewer" and not operator.queue()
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
    agent.submit({**GO, "core/new.py": "1\n"}, *report(agent.repo))
    agent.run("exception", "--waive", "drift", "--reason", "A generated client")
    agent.run("exception", "--widen", "core/new.py", "--reason", "It belongs there")
    (request,) = operator.queue()
    assert "Language" in operator.answer([request], grants=request["exceptions"], confirms=UNSURE)[0]["error"]
    operator.decide(grants=request["exceptions"], confirms=[*UNSURE, "language", "scoping"]), worker.drain()
    assert agent.status().code == 0 and not operator.queue()


def test_a_drift_waiver_does_not_cover_an_axis_pinned_later(agent, operator, worker):
    agent.work(GO)
    operator.waive("1", "drift", "Go is fine here")
    operator.api("POST", "cycles/1/rows", {"axis": "scoping", "value": "`core/`", **WHY})
    worker.drain()
    assert agent.status().gate["drift"] == "fail", agent.status().reason("drift")


def test_a_waived_review_does_not_cover_a_later_finding(agent, operator, repo):
    reviewer = role(operator, repo, "reviewer")
    agent.work(WORK)
    judge(reviewer, "--request-changes", "--note", "A naming nit")
    operator.waive("1", "review", "Only a nit"), operator.decide()
    judge(reviewer, "--drift", "wire", "src/new.py:1 drops the key 'id'")
    assert not agent.status().json["ok"], agent.status().reason("review")


def test_a_second_token_of_the_same_name_does_not_erase_request_changes(agent, operator, repo):
    first, second = role(operator, repo, "reviewer"), role(operator, repo, "reviewer")
    agent.work(WORK)
    judge(first, "--drift", "wire", "src/new.py:1 drops a key")
    judge(second, "--approve", "--confirm", ",".join(UNSURE))
    assert agent.status().gate["review"] == "fail", agent.status().reason("review")


def test_a_waiting_reviewer_is_woken_when_it_is_next(agent, operator, repo):
    reviewer = role(operator, repo, "reviewer")
    agent.open("--full"), operator.decide("plan"), reviewer.run("prompt", "--role", "reviewer")
    assert agent.submit(WORK, *report(repo)).json["next_actor"] == "reviewer"
    assert "next: reviewer" in reviewer.run("wait", "1").out


def test_one_exception_covers_both_kinds_of_drift(agent, operator, worker):
    operator.configure(checks=[{"verify": "true"}, {"verify": "test ! -e src/tool.go", "axis": "wire"}])
    agent.work(GO), agent.run("exception", "--waive", "drift", "--reason", "A generated client")
    (request,) = operator.queue()
    operator.decide(grants=request["exceptions"]), worker.drain()
    assert agent.status().json["ok"], agent.status().reason("drift")


def test_a_persons_prose_scope_is_not_proved_by_the_agents_boundary(agent, operator):
    agent.open()  # The agent chose src/**.
    row = {"axis": "scoping", "value": "Only the login code in `core/`; do not touch `src/`", **WHY}
    operator.api("POST", "cycles/1/rows", row)
    agent.submit(WORK)
    axis = agent.run("review", "--json").json["axes"][2]
    assert axis["outcome"] != "conforms", axis


def test_the_reviewers_prompt_in_a_cnos_project_says_how_to_give_the_verdict(agent, operator):
    operator.configure(role_skill="src/packages/cnos.cdd/skills/cdd/{role}/SKILL.md")
    agent.open()
    assert "cyclegate review" in agent.run("prompt", "--role", "reviewer").out
