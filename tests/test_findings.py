"""Findings: from the reviewer to the writer, through a repair, and back."""

import pytest
from django.test import Client
from hypothesis import given
from hypothesis import strategies as st

from orchestration.actions import findings
from orchestration.models import Cycle
from orchestration.queries.access import person
from orchestration.rules.findings import Hunk, follow

from .support.inline import Agent
from .support.stories import judge, report, role

LINES = "".join(f"step_{number}()\n" for number in range(1, 31))
APPROVE = ("--approve", "--confirm", "wire,compatibility")


@pytest.fixture
def reviewer(agent, operator, repo):
    agent.work({"src/new.py": LINES})
    return Agent(repo, operator.token("shop", "reviewer", name="critic"))


def listed(agent):
    return [(f["state"], f["location"], f["outdated"]) for f in agent.run("findings", "--json").json["items"]]


def comment(operator, severity="P1"):
    said = findings.Comment(path="src/new.py", line=5, severity=severity, text="This can raise")
    findings.draft(person(operator.user), Cycle.objects.get(), said)


def test_findings_reach_the_writer_as_one_prompt_and_follow_their_lines(agent, reviewer, operator, repo):
    found = ("--finding", "src/new.py:10-11", "P1", "Runs twice", "--finding", "src/new.py:20", "p3?", "Odd name")
    assert judge(reviewer, *APPROVE, *found).code == 1 and not operator.queue()
    heard = agent.run("wait").out
    assert "Finding 1 (P1) at src/new.py:10-11:\n    Runs twice" in heard and "Finding 2 (P3, uncertain)" in heard
    repaired = agent.submit({"src/new.py": None, "src/moved.py": "import a\n\n" + LINES.replace("step_11()\n", "")})
    assert listed(agent) == [("open", "src/moved.py:12", True), ("open", "src/moved.py:21", False)]
    assert "finding 1 (P1) is open" in repaired.reason("review")
    agent.run("findings", "--fixed", "1")
    assert agent.status().json["next_actor"] == "reviewer" and not operator.queue()
    judge(reviewer, *APPROVE), operator.decide()
    assert agent.status().code == 0


def test_a_decline_needs_a_reason_and_a_second_failure_goes_to_the_operator(agent, reviewer, operator):
    judge(reviewer, "--finding", "src/new.py:1", "P0", "Unsafe")
    assert "Say why" in agent.run("findings", "--decline", "1", " ").err
    assert reviewer.run("findings", "--fixed", "1").code == 1
    agent.run("findings", "--decline", "1", "The caller checks it")
    reviewer.run("findings", "--reopen", "1", "It does not")
    agent.submit({"src/new.py": "safe()\n" + LINES}, "--fixed", "1")
    judge(reviewer, "--finding", "src/new.py:2", "P1", "Still unsafe")
    status = agent.status()
    assert (status.gate["review"], status.json["next_actor"]) == (
        "fail",
        "operator",
    ) and "Still unsafe" in operator.page("/")
    assert "one repair round is used up" in agent.run("submit").err
    assert "say why in the note" in operator.answer(operator.queue())[0]["error"]
    operator.decide(note="It is a test tool")
    assert (agent.status().code, agent.status().gate["review"]) == (0, "waived")


def test_the_operator_can_allow_another_round(agent, reviewer, operator):
    for number in (1, 2):
        judge(reviewer, "--request-changes", "--note", "No")
        if number == 2:
            operator.decide(outcome="revise", note="Once more")
        assert agent.submit({"src/new.py": f"{number}\n"}).json["next_actor"] == "reviewer"


def test_an_operators_comments_go_out_with_the_decision_and_cost_no_more_paperwork(agent, reviewer, operator):
    comment(operator)
    assert listed(agent) == [] and "You have a P1 comment" in operator.answer(operator.queue())[0]["error"]
    operator.decide(outcome="revise")
    assert "Finding 1 (P1) at src/new.py:5" in agent.run("wait").out
    agent.run("findings", "--decline", "1", "It cannot")
    assert "Marked declined by bot (agent): It cannot" in operator.page("/")
    comment(operator, "P3"), operator.decide()
    assert agent.status().code == 0 and [state for state, *_ in listed(agent)] == ["declined", "open"]


@pytest.mark.parametrize(
    ("place", "severity", "said"),
    [
        ("src/new.py:31", "P1", "has 30 lines"),
        ("src/no.py:1", "P1", "no file"),
        ("here", "P1", "FILE:LINE"),
        ("src/new.py:1", "bad", "severity"),
    ],
)
def test_a_finding_needs_a_real_place_and_a_severity(agent, reviewer, place, severity, said):
    result = judge(reviewer, "--finding", "src/new.py:1", "P1", "Fine", "--finding", place, severity, "Text")
    assert result.code == 2 and said in result.err and listed(agent) == []


def test_an_agent_reviewer_has_the_brief_and_not_the_writers_side_and_never_fixes(agent, reviewer, operator, repo):
    agent.run("ask", "May I skip the hard part?")
    assert reviewer.run("brief").code == 0 and reviewer.run("prompt", "--role", "reviewer").code == 0
    assert [reviewer.run(*command).code for command in (["log"], ["prompt"], ["export"], ["submit"])] == [1] * 4
    assert reviewer.run("wait", "--request", operator.queue("question")[0]["id"]).code == 2
    both = Agent(repo, operator.token("shop", "reviewer", "writer"))
    judge(both, "--request-changes", "--note", "I would do it better")
    assert "a reviewer never fixes" in both.run("submit").err


@given(st.lists(st.tuples(st.integers(1, 4), st.integers(0, 3), st.integers(0, 3)), max_size=6), st.data())
def test_a_line_that_no_edit_touched_is_followed_to_itself(edits, data):
    old, new, hunks = [], [], []
    for kept, removed, added in [*edits, (1, 0, 0)]:
        same = [f"same {len(old) + number}" for number in range(kept)]
        old, new = old + same, new + same
        if removed or added:
            hunks.append(Hunk(len(old) + bool(removed), removed, len(new) + bool(added), added))
        old, new = old + ["gone"] * removed, new + ["new"] * added
    first = data.draw(st.integers(1, len(old)))
    last = data.draw(st.integers(first, len(old)))
    start, end, touched = follow(hunks, first, last)
    assert 1 <= start <= end <= len(new) and touched == (old[first - 1 : last] != new[start - 1 : end])


def test_a_p0_that_the_operator_reopens_is_not_cleared_by_the_writer_alone(agent, operator, worker, repo):
    agent.work({"src/new.py": "x = 1\n"})
    said = findings.Comment(path="src/new.py", line=1, severity="P0", text="Unsafe")
    findings.draft(person(operator.user), Cycle.objects.get(), said)
    operator.decide(outcome="revise")
    agent.submit({"src/new.py": "x = 2\n"}, "--fixed", "1")
    operator.decide()
    operator.api("POST", "cycles/1/findings/1", {"state": "open", "reason": "It is still unsafe"})
    assert agent.status().code == 1
    agent.run("findings", "--fixed", "1")  # with no commit
    assert agent.run("land", "1").code != 0


def test_a_cycle_that_waits_for_its_reviewer_does_not_hold_up_other_landings(agent, operator, worker, repo):
    agent.work({"src/new.py": "x = 1\n"}), operator.decide()
    judge(role(operator, repo, "reviewer"), "--finding", "src/new.py:1", "P1", "Unsafe")
    agent.run("findings", "--decline", "1", "It is safe")
    first = agent.run("land", "1", "--timeout", "0.2")
    agent.work({"src/other.py": "x = 1\n"}, boundary="src/other.py")
    repo.git("switch", "main")
    operator.decide(cycle="2", land=True), worker.drain(), worker.sweep()
    assert agent.status("2").json["stage"] == "landed", first.code


def test_one_repair_round_also_when_an_item_fails(agent, operator, repo):
    agent.work({"src/new.py": "x = 0\n"}, "--item", "It retries")
    reviewer = role(operator, repo, "reviewer")
    judge(reviewer, "--fail-item", "1", "new.py:1")
    agent.submit({"src/new.py": "x = 1\n"})
    judge(reviewer, "--fail-item", "1", "new.py:1")
    assert operator.queue("accept"), (agent.status().json["next"], agent.submit({"src/new.py": "x = 2\n"}).code)


def test_a_plea_for_an_unsettled_item_does_not_send_the_reviewer_away(agent, operator, repo):
    agent.open("--full"), operator.decide("plan")
    role(operator, repo, "reviewer").run("prompt", "1", "--role", "reviewer")
    assert agent.submit({"src/new.py": "x = 0\n"}, *report(repo)).json["next_actor"] == "reviewer"
    asked = agent.run("exception", "--waive", "checklist", "--reason", "Cannot be shown here")
    queue = operator.queue("accept")
    assert asked.code == 1 and not queue


def test_a_reviewer_does_not_get_the_writers_repair_prompt(agent, operator, repo):
    agent.work({"src/new.py": "x = 0\n"})
    reviewer = role(operator, repo, "reviewer")
    judge(reviewer, "--finding", "src/new.py:1", "P1", "Unsafe")
    assert not reviewer.status("1").json["repair"]


@pytest.mark.parametrize(("name", "roles"), [("bot", ["reviewer"]), ("critic", ["reviewer", "visual_judge"])])
def test_a_reviewer_does_not_get_the_writers_questions(agent, operator, repo, name, roles):
    agent.work({"src/new.py": "x = 0\n"})
    agent.run("ask", "CANARY may I skip the hard case?")
    token = operator.token("shop", *roles, name=name)
    got = Client(HTTP_HOST="127.0.0.1").get("/api/v1/requests", headers={"Authorization": f"Bearer {token}"})
    assert "CANARY" not in got.text


def test_a_reviewer_does_not_get_the_writers_dispatched_prompt(agent, operator, repo):
    agent.open()
    prompt = agent.run("prompt").out
    got = role(operator, repo, "reviewer").run("prompt", "1", "--role", "writer", "--revision", "1")
    assert prompt and got.code and not got.out


def test_a_reviewer_can_write_the_checklist_and_nothing_else_of_the_brief(agent, reviewer):
    assert reviewer.run("revise", "--item", "It retries", "--boundary", "**").code == 1
    assert reviewer.run("revise", "--item", "It retries").code == 0 and agent.status().gate["plan"] == "waiting"
