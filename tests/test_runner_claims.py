"""What the server hands a runner, and what a job's token reaches. The test plays the runner over REST."""

import re
from datetime import timedelta

import pytest
from django.contrib.auth.models import User
from django.test import Client
from django.utils import timezone

from orchestration.actions.runner import MOST_MISSED
from orchestration.client.api import Api, operations
from orchestration.models import Notice, Runner, Task, Token
from orchestration.rules.errors import Problem

from .support.inline import Agent
from .support.members import colleague
from .support.runner import GOOD, URL, Played, activity, runs
from .support.stories import judge, report, role


@pytest.fixture
def token(agent, operator):
    return operator.token("shop", "runner")


def opened(operator, boundary="src/**", **more):
    return operator.api("POST", "cycles", {"title": "Retry failed uploads", "boundary": [boundary], **more})["id"]


def refusal(call, *arguments, **named):
    with pytest.raises(Problem) as raised:
        call(*arguments, **named)
    return raised.value.status


def test_it_takes_only_approved_work_that_nobody_has_begun(agent, operator, token):
    agent.run("open", "The agent's own", "--boundary", "a/**")
    agent.run("open", "Not approved yet", "--boundary", "b/**", "--full")
    agent.run("prompt", opened(operator, "c/**"), "--role", "writer")
    branched, free = opened(operator, "d/**"), opened(operator, "e/**")
    overlapping, stacked = opened(operator, "e/f/**"), opened(operator, "g/**", after=[free])
    runner = Played(token, jobs=9)
    first = runner.claim(branches=[f"cycle/{branched}"])
    assert first["cycle"] == free and "command" not in first
    assert runner.claim(branches=[f"cycle/{branched}"]) is None, (overlapping, stacked)
    operator.decide("plan")
    assert "no person has had a say" in agent.run("runner", "start", "1").err
    assert agent.run("runner", "start", branched).code == 0
    operator.api("POST", "cycles/1/agents")
    assert [runner.claim()["cycle"] for _ in range(3)] == ["1", "2", branched]


def test_a_job_s_token_reaches_its_own_cycle_in_its_own_role_and_nothing_else(agent, operator, repo, token):
    other = agent.work({"src/other.py": "CANARY = 1\n"}, title="CANARY").json["id"]
    repo.git("switch", "main")
    own = opened(operator)
    runner = Played(token)
    run = runner.claim()
    writer, client = Api(URL, run["token"]), Client(HTTP_HOST="127.0.0.1", HTTP_AUTHORIZATION=f"Bearer {run['token']}")
    assert [cycle["id"] for cycle in writer.call("list_cycles")["items"]] == [own]
    answered = set()
    for name, operation in operations().items():
        path = re.sub(r"\{\w+\}", other, operation["path"].replace("{slug}", "shop"))
        response = client.generic(operation["method"], path, "{}", "application/json")
        assert response.status_code < 500 and "CANARY" not in response.text, name
        if response.status_code == 200 and response.json().get("items") != []:
            answered.add(name)
    assert answered - {"get_activity"} == {"get_caller", "list_cycles", "list_agent_runs"}
    assert refusal(writer.call, "give_review", id=own, subject="s", approve=True) == 403
    assert refusal(Played, run["token"]) == refusal(Played, operator.token("shop", "runner", "writer")) == 403
    assert refusal(Api(URL, operator.token("shop", "runner")).call, "report_run", id=run["id"]) == 404
    Token.objects.filter(for_one_job=True).update(expires_at=timezone.now())
    assert refusal(writer.call, "list_cycles") == 401


def test_a_reviewer_s_token_sees_nothing_of_the_writer_s_run(operator, repo, token):
    opened(operator, path="full"), operator.decide("plan")
    runner = Played(token, reviewers=("opus", "codex"))
    run = runner.claim()
    repo.git("switch", "-c", "cycle/1")
    writer = Agent(repo, run["token"])
    assert writer.submit(GOOD, *report(repo)).reason("review") == "with the reviewer"
    assert runner.claim() is None
    assert "writer is still at work" in judge(role(operator, repo, "reviewer"), "--approve").err
    Token.objects.filter(roles=["reviewer"]).delete()
    runner.report(run, ending="delivered")
    reviewer = Agent(repo, runner.claim()["token"])
    assert runs(operator)[-1]["agent"] == "codex", "Another family than the writer's goes first."
    assert writer.run("status", "1").code == 2 and "+x = 1" in reviewer.run("diff", "1").out
    assert [reviewer.run(*command).code for command in (("runner", "log", "1"), ("log", "1"), ("submit",))] == [1] * 3
    runner.api.call("sign_off", id=runner.id)
    assert operator.queue("accept") and runs(operator)[-1]["ending"] == "interrupted"


def test_reports_and_claims_that_are_sent_again_have_one_effect(operator, token, monkeypatch):
    monkeypatch.setenv("CYCLEGATE_LIMIT_ACTIVITY", "3")
    opened(operator)
    runner = Played(token)
    runner.claim(), runner.holding.clear()  # The answer never arrived.
    run = runner.claim()
    assert [each["ending"] for each in runs(operator)] == ["interrupted", None] and Task.objects.count() == 1
    for first in (1, 1, 2, 3):
        runner.report(run, first=first, lines=[["said", str(first)], ["said", str(first + 1)]], usage={"cost": 0.5})
    assert [text for _, text in activity(operator, 2)] == ["2", "3", "4"] and runs(operator)[1]["cost"] == 0.5


def test_a_question_holds_the_cycle_and_its_answer_reaches_the_next_run(operator, repo, token):
    opened(operator)
    runner = Played(token)
    run = runner.claim()
    Api(URL, run["token"]).call("ask_permission", tool="Bash", use="1", cycle="1")
    Agent(repo, run["token"]).run("ask", "How many tries?", "--cycle", "1")
    assert runner.report(run, ending="asked")["asking"] and runner.claim() is None
    assert [request["kind"] for request in operator.queue()] == ["question"]
    operator.decide("question", note="Five")
    run = runner.claim()
    assert "Five" in Agent(repo, run["token"]).run("issue", "view", "1").out
    runner.report(run, ending="asked")
    assert [each["ending"] for each in runs(operator)] == ["asked", "overtaken"]


def test_one_switch_pauses_a_project_and_a_refused_budget_halts_a_cycle(agent, operator, token):
    opened(operator)
    runner = Played(token)
    run = runner.claim()
    assert agent.run("runner", "pause").code == 0 and runner.report(run)["stop"] == "paused"
    assert refusal(Api(URL, run["token"]).call, "get_cycle", id="1") == 401
    runner.report(run, ending="paused")
    assert runner.claim() is None and "paused by bot" in agent.run("runner", "status").out
    for caller in (Api(URL, agent.token), runner.api):
        assert refusal(caller.call, "pause_runners", paused=False) == refusal(caller.call, "set_budget") == 403
    operator.post("/projects/shop/runner/", {"do": "resume"})
    assert 'value="-1"' in operator.post("/projects/shop/runner/", {"do": "budget", "dollars": "-1"}).text
    operator.post("/projects/shop/runner/", {"do": "budget", "dollars": "2"})
    run = runner.claim()
    assert run["dollars_left"] == 2 and runner.report(run, usage={"cost": 2.5})["stop"] == "budget"
    runner.report(run, ending="budget")
    assert runner.claim() is None
    operator.api("POST", f"requests/{operator.decide('budget')['id']}/revoke")
    assert runner.claim() is None
    operator.decide("budget", outcome="reject", note="Too dear")
    assert runner.claim() is None and operator.queue() == []
    assert "operator gave it no more budget" in operator.page("/projects/shop/cycles/1/")


def test_parallel_workstreams_are_never_allowed_more_than_the_budget_together(operator, token):
    operator.api("PUT", "runner-budget", {"dollars": 6})
    operator.api("POST", "cycles", {"title": "Three ends", "workstreams": {name: f"src/{name}/**" for name in "abc"}})
    runner = Played(token, jobs=9)
    first, second, third = (runner.claim() for _ in range(3))
    assert [run["dollars_left"] for run in (first, second, third)] == [2, 2, 2]
    runner.report(first, usage={"cost": 2}, ending="budget")
    assert runner.claim() is None and operator.queue() == []
    runner.report(second, usage={"cost": 0.5}, ending="crashed")
    assert [runner.claim()["dollars_left"] for _ in range(2)] == [0.75, 0.75]


def test_deactivating_someone_also_ends_the_jobs_of_their_runner(agent, operator):
    leaver = colleague(operator, "leaver", "operator")
    opened(operator)
    job = Api(URL, Played(leaver.token("shop", "runner", name="theirs")).claim()["token"])
    assert job.call("get_cycle", id="1")["id"] == "1"
    operator.api("PATCH", f"people/{User.objects.get(username='leaver').pk}", {"active": False})
    assert refusal(job.call, "get_cycle", id="1") == 401


def test_a_lost_runner_is_noticed_and_another_takes_over(operator, worker, token):
    opened(operator)
    runner = Played(token)
    run = runner.claim()
    Runner.objects.update(seen_at=timezone.now() - timedelta(hours=8))
    worker.sweep()  # The server was asleep too, so that alone proves nothing.
    assert runner.report(run)["stop"] == ""
    Runner.objects.update(seen_at=timezone.now() - timedelta(minutes=1), missed=MOST_MISSED - 1)
    worker.sweep()
    alerts = Notice.objects.filter(kind=Notice.Kind.ALERT, over=False)
    assert "laptop stopped answering, with 1 agent at work" in alerts.get().text
    assert Task.objects.get().status == "failed-transport" and "lost" in operator.page("/projects/shop/runner/")
    assert runner.report(run, usage={"cost": 1})["stop"] == "lost" and refusal(runner.claim) == 409
    assert runs(operator)[0]["cost"] == 1
    assert Played(token).claim()["cycle"] == "1" and not alerts.exists()
