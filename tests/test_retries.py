"""A call whose answer was lost has one effect, however it is sent again."""

from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import pytest
from django.db import OperationalError, connections
from django.test import Client

from orchestration.actions import briefs
from orchestration.api import cycles, replay
from orchestration.client.api import Api
from orchestration.client.transport import Interrupted
from orchestration.models import Cycle, Decision, Replay, Submission, Token

from .support.stories import WORK, first_time


@pytest.fixture
def lose(monkeypatch, worker):
    """The next writes reach the server, and end as these say: an exception, or a proxy's status."""
    real, fates = Api.send, []

    def send(api, method, *rest):
        answer = real(api, method, *rest)
        if method == "GET" or not fates:
            return answer
        if isinstance(fate := fates.pop(0), int):
            return fate, b"<h1>Gateway Timeout</h1>"
        raise fate

    monkeypatch.setattr(Api, "send", send)
    monkeypatch.setattr(Api, "pause", lambda api, seconds: None)
    return lambda *more: fates.extend(more)


def test_a_command_sends_its_call_again_by_itself(agent, lose):
    lose(Interrupted("reset"), 504)
    assert agent.open() == "1" and Cycle.objects.count() == 1


def test_a_command_that_is_run_again_gets_the_answer_that_it_missed(agent, lose):
    lose(*[Interrupted("reset")] * 7, KeyboardInterrupt())
    assert "Run the same command again" in agent.run("open", "Retry").err
    assert agent.run("open", "Retry").code == 130
    assert agent.run("open", "Retry", "--json").json["id"] == "1"
    assert agent.run("open", "Retry", "--json").json["id"] == "2", "It had its answer, so this one is meant."


def test_submitting_again_joins_the_checks_that_are_running(agent, repo):
    agent.open()
    repo.commit(WORK)
    assert agent.run("submit", "--wait", "--timeout", "0").code == 3
    assert agent.submit().gate["verify"] == "pass" and Submission.objects.count() == 1


def test_a_stored_answer_goes_only_to_its_caller_while_the_credential_holds(agent, operator):
    def call(token):
        headers = {"Authorization": f"Bearer {token}", "Idempotency-Key": "one"}
        return operator.send("POST", "/api/v1/cycles", {"title": "Retry"}, **headers)

    other = operator.token("shop", "coordinator", name="other")
    assert [call(token).json()["id"] for token in (agent.token, other, agent.token)] == ["1", "2", "1"]
    operator.post("/projects/shop/", {"do": "revoke", "token": Token.objects.get(name="other").pk})
    assert call(other).status_code == 401
    assert Cycle.objects.count() == 2


@pytest.fixture
def once(operator):
    return lambda path, body: operator.send("POST", f"/api/v1/{path}", body, **{"Idempotency-Key": path})


def die(_):
    raise OperationalError("server closed the connection unexpectedly")


@pytest.mark.parametrize("where", [(briefs, "open_cycle"), (cycles, "status")], ids=["before", "after"])
def test_a_command_rides_through_a_database_that_dies_around_its_effect(agent, monkeypatch, where):
    monkeypatch.setattr(Client, "store_exc_info", lambda *_, **__: None)
    first_time(monkeypatch, *where, die)
    assert agent.open() == "1" and Cycle.objects.count() == 1


def test_lost_answers_are_made_again_from_what_was_done(agent, operator, once):
    def twice(path, body):
        first = once(path, body).json()
        Replay.objects.update(status=None, sealed_body="")
        return first, once(path, body).json()

    asked, again = twice("requests", {"question": "Which?"})
    assert again == asked
    items = [{"request": number, "subject": asked["subject"], "outcome": "approve"} for number in (asked["id"], 0)]
    assert [item["ok"] for item in twice("decisions", {"items": items})[1]["items"]] == [True, False]
    lost = twice("projects/shop/tokens", {"name": "second", "roles": ["writer"]})[1]["error"]
    assert lost["code"] == "answer_lost" and "second" in lost["message"]
    assert (Decision.objects.count(), Token.objects.filter(name="second").count()) == (1, 1)


def test_of_two_tries_at_once_only_one_commits(agent, once, monkeypatch):
    answers = []

    def retry_meanwhile(go_on):
        with ThreadPoolExecutor(1) as thread:
            answers.append(thread.submit(once, "cycles", {"title": "Retry"}).result())
            with mock.patch.object(replay, "_under_way", {}):  # as in another web process
                answers.append(thread.submit(once, "cycles", {"title": "Retry"}).result())
            thread.submit(connections.close_all)
        return go_on()

    first_time(monkeypatch, briefs, "open_cycle", retry_meanwhile)
    assert once("cycles", {"title": "Retry"}).json() == answers[1].json()
    assert answers[0].json()["error"]["code"] == "in_progress" and Cycle.objects.count() == 1
