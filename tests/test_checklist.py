"""The checklist and the writer's report."""

from .support.stories import WORK, judge, report, role

BRIEF = """
title: Retry
boundary: src/**
checklist:
  - {text: It has a retry, severity: p0, command: grep -q retry src/new.py}
  - {text: The pause grows, bar: Twice as long each time}
  - It is logged
"""
RETRY = {"src/new.py": "retry = 3\n"}


def started(agent, operator):
    agent.open_brief(BRIEF)
    assert "grep -q retry" in agent.status().reason("plan")
    operator.decide("plan")


def test_an_item_is_settled_by_its_command_by_a_reference_or_by_a_waiver(agent, operator):
    started(agent, operator)
    assert "2. [P1] The pause grows Pass: Twice as long each time" in agent.run("prompt").out
    failed = agent.submit(WORK)
    assert (failed.gate["checklist"], failed.gate["verify"]) == ("fail", "pass") and "item 1 (P0)" in failed.reason(
        "checklist"
    )
    assert agent.submit(RETRY).gate["checklist"] == "unknown"
    assert (
        "Item 2, 3 of the checklist is not settled" in operator.answer(operator.queue(), settles={2: " "})[0]["error"]
    )
    subject = operator.api("GET", "cycles/1/waivers")["checklist"]
    operator.api(
        "POST", "cycles/1/waivers", {"requirement": "checklist", "item": 3, "reason": "Later", "subject": subject}
    )
    assert agent.status().gate["checklist"] == "unknown"
    operator.decide(settles={2: "src/new.py:1"})
    assert (agent.status().code, agent.status().gate["checklist"]) == (0, "waived")
    assert agent.submit({"src/new.py": "retry = 4\n"}).gate["checklist"] == "unknown"


def test_a_reviewer_settles_items_but_never_one_with_a_command(agent, operator, repo):
    started(agent, operator), agent.submit(RETRY)
    reviewer, approve = role(operator, repo, "reviewer"), ("--approve", "--confirm", "wire,compatibility")
    assert "not one that a reviewer settles" in judge(reviewer, *approve, "--pass-item", "1", "I looked").err
    assert "needs a reference" in judge(reviewer, *approve, "--pass-item", "2", "").err
    assert judge(reviewer, *approve, "--pass-item", "2", "new.py:1", "--fail-item", "3", "No log call").code == 1
    assert "item 3 (P1): failed by bot (agent): No log call" in agent.status().reason("checklist")
    assert judge(reviewer, *approve, "--pass-item", "3", "The caller logs it").code == 0
    operator.decide()
    assert agent.status().code == 0


def test_revoking_an_acceptance_takes_back_the_review_and_the_verdicts_that_came_with_it(agent, operator, repo):
    agent.open("--full", "--item", "The pause grows"), operator.decide("plan")
    agent.submit(WORK, *report(repo))
    before = agent.status().gate
    accepted = operator.decide(settles={1: "src/new.py:1"}, confirms=["wire", "compatibility"])
    assert (before["checklist"], before["review"], agent.status().code) == ("unknown", "waiting", 0)
    operator.api("POST", f"requests/{accepted['id']}/revoke")
    assert agent.status().gate == before
    assert "Item 1 of the checklist is not settled" in operator.answer(operator.queue())[0]["error"]


def test_a_change_to_the_checklist_is_a_visible_revision(agent, operator):
    started(agent, operator)
    agent.run("revise", "--item", "It is easier")
    assert agent.status().gate["plan"] == "waiting"
    page = operator.page("/")
    assert "What changed" in page and "It is logged" in page and "It is easier" in page


def test_the_full_path_takes_its_checklist_from_the_issue(agent):
    agent.open(
        "--full",
        "--issue",
        "Uploads fail.\n- not this\n\n## Acceptance\n- Three tries\n* A pause\n"
        "## Notes\n- nor this\nIt is urgent. Done when it is logged. Thanks.",
    )
    assert [item["text"] for item in agent.run("brief", "--json").json["brief"]["checklist"]] == [
        "Three tries",
        "A pause",
        "Done when it is logged.",
    ]


def test_the_full_path_needs_a_report_and_any_report_is_linted(agent, operator, repo):
    assert "report" not in agent.work(WORK).gate
    assert "line" in agent.submit(None, *report(repo, "it all works")).reason("report")
    agent.open("--full"), operator.decide("plan")
    assert agent.submit(WORK).gate["report"] == "fail" and not operator.queue(cycle="2")
    assert agent.submit(None, *report(repo)).gate["report"] == "pass" and operator.queue(cycle="2")


def test_an_exit_code_in_a_report_is_compared_with_our_own(agent, operator, repo):
    agent.open()
    result = agent.submit({"src/app.py": "BROKEN\n"}, *report(repo, "`/bin/sh check.sh` exited 0"))
    assert "(you reported 0)" in result.reason("verify") and "exited 0. Here it exited 1" in result.warnings
    assert "contradicts the claim" in operator.page("/projects/shop/cycles/1/")
