"""What happens to the merge of workstreams when a part of it is faulted, stopped or overtaken."""

import pytest

from orchestration.actions import findings
from orchestration.models import Cycle, Finding
from orchestration.queries.access import person

from .support.stories import judge, report, role
from .support.workstreams import API, TWO, WEB, merged, writers


def test_undoing_a_siblings_files_does_not_drop_its_work_from_the_merge(agent, operator, worker, repo):
    api, web = writers(agent, *TWO)
    web.submit(WEB)
    api.repo.git("merge", "--quiet", "cycle/1.web")  # to try both ends together
    assert "undo the change to src/web/w.py" in api.submit(API).json["next"]
    api.submit({"src/web/w.py": None}), worker.drain()  # as it was told
    operator.decide(land=True), worker.drain()
    assert (repo.read("src/api/a.py"), repo.read("src/web/w.py")) == ("a = 1\n", "w = 1\n")


def second_failure_on_a_workstream(agent, operator, worker, repo):
    api, _ = merged(agent, worker)
    reviewer = role(operator, repo, "reviewer")
    judge(reviewer, "--finding", "src/api/a.py:1", "P0", "Unsafe", cycle="1.api")
    api.submit({"src/api/a.py": "a = 2\n"}, "--fixed", "1"), worker.drain()
    operator.decide(cycle="1")
    judge(reviewer, "--finding", "src/api/a.py:1", "P0", "Still unsafe", cycle="1.api")
    assert api.status().gate["review"] == "fail"


def test_a_workstream_whose_review_failed_twice_stops_the_whole(agent, operator, worker, repo):
    second_failure_on_a_workstream(agent, operator, worker, repo)
    assert agent.run("land", "1").code != 0


def test_a_rejected_workstream_stops_the_whole(agent, operator, worker, repo):
    second_failure_on_a_workstream(agent, operator, worker, repo)
    operator.decide(cycle="1.api", outcome="reject", note="Not wanted")
    assert agent.run("land", "1").code != 0


def test_a_declined_p0_on_a_workstream_is_on_the_card(agent, operator, worker, repo):
    api, _ = merged(agent, worker)
    judge(role(operator, repo, "reviewer"), "--finding", "src/api/a.py:1", "P0", "Leaks passwords", cycle="1.api")
    api.run("findings", "--decline", "1", "I disagree"), worker.drain()
    assert operator.queue()
    assert "Leaks passwords" in operator.page("/") + operator.page(Cycle.objects.get(key="1").get_absolute_url())


def test_a_p0_on_a_workstream_after_acceptance_is_not_cleared_by_the_writer_alone(agent, operator, worker, repo):
    api, _ = merged(agent, worker)
    operator.decide()
    judge(role(operator, repo, "reviewer"), "--finding", "src/api/a.py:1", "P0", "Leaks passwords", cycle="1.api")
    assert agent.status("1").code != 0
    api.run("findings", "--decline", "1", "I disagree"), worker.drain()
    assert agent.run("land", "1").code != 0


def test_the_operators_p0_draft_on_a_workstream_is_not_passed_over(agent, operator, worker):
    merged(agent, worker)
    said = findings.Comment(path="src/api/a.py", line=1, severity="P0", text="Unsafe")
    findings.draft(person(operator.user), Cycle.objects.get(key="1.api"), said)
    operator.decide(outcome="revise", note="See my comment")
    assert Finding.objects.get().state == "open"


def test_a_workstream_that_the_operator_cancelled_stays_cancelled(agent, operator, worker):
    merged(agent, worker)
    operator.api("POST", "cycles/1.web/cancel", {"reason": "Not this"})
    operator.configure(verify="sh check.sh && true"), worker.drain()
    assert agent.status("1.web").json["stage"] == "cancelled"


def test_an_agent_cannot_lift_a_hold_on_a_workstream(agent, operator, worker):
    merged(agent, worker)
    operator.api("POST", "cycles/1.web/hold", {"reason": "Wait"})
    agent.run("cancel", "1.web"), agent.run("revise", "1", "--interface", "x")
    assert agent.status("1.web").json["stage"] in ("held", "cancelled")


@pytest.mark.parametrize("why", ["verify", "sent back"])
def test_the_merge_is_made_again_after_the_target_moves(agent, operator, worker, repo, why):
    operator.configure(verify="test $(grep -r only src | wc -l) -lt 2")
    api, web = writers(agent, *TWO)
    api.submit({"src/api/a.py": "only = 1\n"})
    web.submit({"src/web/w.py": "only = 2\n" if why == "verify" else "w = 0\n"}), worker.drain()
    if why == "sent back":
        operator.decide(outcome="revise", note="Change web")
    repo.commit({"README.md": "Moved on\n"})
    web.submit(WEB), worker.drain(), worker.sweep()
    agent.status("1"), api.status(), worker.drain(), worker.sweep()
    assert operator.queue("accept"), (agent.status("1").json["next"], api.status().gate)


def test_an_unfinished_workstream_does_not_hold_up_other_landings(agent, operator, worker, repo):
    api, _ = merged(agent, worker)
    operator.decide()
    api.submit({"src/api/a.py": "BROKEN\n"})
    first = agent.run("land", "1", "--timeout", "0.2")
    agent.work({"src/other.py": "x = 1\n"}, boundary="src/other.py")
    repo.git("switch", "main")
    operator.decide(cycle="2", land=True), worker.drain(), worker.sweep()
    assert agent.status("2").json["stage"] == "landed", first.code


@pytest.mark.parametrize("outcome", ["reject", "approve"])
def test_a_workstreams_writer_hears_the_decision_on_the_whole(agent, operator, worker, outcome):
    api, _ = merged(agent, worker)
    operator.decide(outcome=outcome, note="Said"), worker.drain()
    heard = api.run("wait", "--timeout", "0.3")
    assert heard.code == (outcome == "reject") and "Said" in heard.out


def test_a_writer_with_nothing_to_mend_can_wait(agent, operator, worker, repo):
    api, _ = merged(agent, worker)
    judge(role(operator, repo, "reviewer"), "--finding", "src/web/w.py:1", "P1", "Off by one")
    heard = api.run("wait", "--timeout", "0.3")
    assert heard.code == 3, heard.out


def test_a_finding_outside_every_workstream_reaches_a_writer(agent, operator, worker, repo):
    api, web = merged(agent, worker)
    text = "This caller " + "really " * 20 + "must be told about the new name"
    judge(role(operator, repo, "reviewer"), "--finding", "src/app.py:1", "P1", text)
    assert "must be told" in api.run("wait").out + web.run("wait").out + api.run("findings").out


def test_an_item_runs_after_its_workstreams_set_up_in_the_merge_too(agent, operator, worker):
    agent.open_brief("""
title: Both
workstreams: {api: {boundary: src/api/, setup: touch deps, verify: test -e deps}, web: src/web/}
checklist: [{text: Works, command: test -f deps, workstream: api}]
""")
    operator.decide("plan")
    for name, files in (("1.api", API), ("1.web", WEB)):
        agent.run("switch", name), agent.submit(files)
    worker.drain()
    assert agent.status("1.api").gate["checklist"] == "pass"
    assert agent.status("1").gate["checklist"] == "pass"


def test_taking_the_workstreams_out_keeps_their_open_p0(agent, operator, worker, repo):
    merged(agent, worker)
    judge(role(operator, repo, "reviewer"), "--finding", "src/api/a.py:1", "P0", "Leaks passwords", cycle="1.api")
    repo.write({".git/b.yaml": "workstreams: []"})
    assert agent.run("revise", "1", "-f", ".git/b.yaml").code != 2
    operator.decide("plan"), worker.drain()
    assert not operator.queue("accept") or "Leaks passwords" in operator.page("/")


def test_a_waived_command_is_not_asked_about_twice(agent, operator, worker):
    api, web = writers(agent, *TWO)
    api.submit({"src/api/a.py": "BROKEN\n"}), web.submit(WEB)
    api.run("exception", "--waive", "verify", "--reason", "Known")
    operator.decide(cycle="1.api", grants=operator.queue()[0]["exceptions"]), worker.drain()
    again = api.run("exception", "--waive", "verify", "--reason", "Known")
    assert operator.queue("accept", "1"), (api.status().json["next"], again.err)


def test_a_cycle_stacked_on_workstreams_starts_with_their_work(agent, operator, worker, repo):
    merged(agent, worker)
    operator.decide()
    agent.open("--after", "1", boundary="src/other.py")
    assert (repo.path / "src/api/a.py").exists()


def test_a_repin_is_logged_with_workstreams(agent, operator, worker, repo):
    operator.configure(commit_clarifications=True)
    api, _ = merged(agent, worker)
    operator.api("POST", "cycles/1/rows", {"axis": "language", "value": "Python 3", "reason": "r", "affects": "a"})
    worker.drain(), worker.sweep()
    assert not api.status().json["logging"] and operator.queue(), agent.status("1").warnings
    assert "has no branch" not in agent.status("1").warnings


def test_a_contradicted_report_of_a_workstream_is_on_the_card(agent, operator, worker, repo):
    api, web = writers(agent, *TWO)
    assert "The report says" in api.submit(API, *report(repo, "`sh check.sh` exited 1")).warnings
    web.submit(WEB), worker.drain()
    assert "The report says" in operator.page("/")


def test_a_workstream_that_fails_on_the_new_target_stops_the_whole(agent, operator, worker, repo):
    repo.commit({"src/api/x.py": "".join(f"v{n} = {n}\n" for n in range(30))})
    api, web = writers(agent, *TWO)
    api.submit(api.repo.edit("src/api/x.py", "v3 = 3", "v3 = 0")), web.submit(WEB), worker.drain()
    (repo.path / "src/web").mkdir(), repo.git("mv", "src/api/x.py", "src/web/x.py"), repo.commit()
    agent.status("1"), worker.drain()
    assert api.status().gate["boundary"] == "fail"
    assert agent.status("1").gate["integration"] != "pass"
