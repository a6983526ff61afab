"""A call whose answer was lost has one effect, however it is sent again."""

import pytest

from orchestration.client.api import Api, Interrupted
from orchestration.models import Cycle, Replay, Submission, Token

from .support.stories import WORK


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
    lose(*[Interrupted("reset")] * 5, KeyboardInterrupt())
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
    Replay.objects.update(status=None)
    assert call(agent.token).json()["error"]["code"] == "in_progress"
    assert Cycle.objects.count() == 2
