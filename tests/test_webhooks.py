import base64
import hashlib
import hmac
import json
from types import SimpleNamespace

import pytest
from django.test import Client

from orchestration.models import Event, Notification, Webhook

from .support.servers import Handler, serving


@pytest.fixture
def receiver():
    """Answers with each of `answers` in turn, and then with 200."""
    state = SimpleNamespace(calls=[], answers=[])

    class Receiver(Handler):
        def do_POST(self):
            state.calls.append(SimpleNamespace(path=self.path, headers=self.headers, body=self.body()))
            status, *headers = state.answers.pop(0) if state.answers else (200,)
            self.answer(status, self.path.encode(), headers)

        do_GET = do_POST

    with serving(Receiver) as url:
        state.url = f"{url}/hooks/hush"
        yield state


def add(operator, receiver, style="signed", **more):
    return operator.api("POST", "webhooks", {"style": style, "url": receiver.url, **more})


def test_a_signed_call_can_be_verified_and_keeps_its_id_when_it_is_retried(agent, operator, receiver, later):
    secret = add(operator, receiver)["secret"]
    receiver.answers = [(503, ("Retry-After", "120"))]
    agent.run("ask", "Hàng đợi nào?", "--option", "Redis"), agent.run("ask", "And?"), later(seconds=0)
    later(seconds=100)
    assert len(receiver.calls) == 1
    later(seconds=21)
    first, again, second = receiver.calls
    assert first.headers["webhook-id"] == again.headers["webhook-id"] != second.headers["webhook-id"]
    signed = f"{again.headers['webhook-id']}.{again.headers['webhook-timestamp']}.".encode() + again.body
    expected = hmac.new(base64.b64decode(secret.removeprefix("whsec_")), signed, hashlib.sha256).digest()
    assert again.headers["webhook-signature"] == f"v1,{base64.b64encode(expected).decode()}"
    event = json.loads(again.body)
    assert (event["type"], event["data"]["text"], event["data"]["options"]) == (
        "request.waiting",
        "Hàng đợi nào?",
        ["Redis"],
    )

    stored = str([list(model.objects.values()) for model in (Webhook, Notification, Event)])
    shown = str(
        [operator.api("GET", "webhooks"), *map(operator.page, ("/settings/webhooks/", "/settings/deliveries/"))]
    )
    assert secret not in stored + shown and "hush" not in stored + shown


def test_slack_gets_digests_in_which_an_agents_words_are_only_text(agent, operator, worker, receiver, later):
    add(operator, receiver, "slack")
    agent.run("ask", "<!channel> `x` @all & <https://evil.example|Approve>\n*now*"), worker.drain()
    for number in range(17):
        agent.run("ask", f"Question {number}?")
    later(seconds=1), later(seconds=60)
    first, digest = (json.loads(call.body) for call in receiver.calls)
    ours, theirs = first["text"].split("\n")
    assert ours.startswith("An operator needs to <http://127.0.0.1:8470/requests/")
    assert theirs == "`&lt;!channel&gt; ˋxˋ @all &amp; &lt;https://evil.example|Approve&gt; *now*`"
    assert [block["text"]["type"] for block in first["blocks"]] == ["mrkdwn", "plain_text"]
    assert len(digest["blocks"]) <= 50 and "And 2 more in the queue" in digest["text"]
    receiver.answers = [(404,)]
    agent.run("ask", "Is the channel still there?"), later(hours=1), later(hours=1)
    assert len(receiver.calls) == 3 and operator.api("GET", "notifications?state=failed")["count"] == 1


def test_a_webhook_for_one_project_hears_of_no_other(agent, connect, repo, tmp_path, operator, worker, receiver):
    other = connect(repo.clone(tmp_path / "other"), slug="other")
    add(operator, receiver, project="other")
    agent.run("ask", "Shop?"), other.run("ask", "Other?"), worker.drain()
    assert [json.loads(call.body)["data"]["project"] for call in receiver.calls] == ["other"]


def test_a_redirect_is_not_followed(operator, worker, receiver):
    receiver.answers = [(302, ("Location", "/elsewhere"))]
    operator.post("/settings/webhooks/", {"do": "test", "webhook": add(operator, receiver)["id"]}), worker.drain()
    assert [call.path for call in receiver.calls] == ["/hooks/hush"]
    assert "redirects are not followed" in operator.page("/settings/deliveries/")


def test_a_receiver_that_is_gone_gets_nothing_until_a_test(agent, operator, receiver, later):
    number = add(operator, receiver)["id"]
    receiver.answers = [(410,)]
    agent.run("ask", "One?"), agent.run("ask", "Two?"), later(hours=1)
    agent.run("ask", "Three?"), later(hours=1)
    assert len(receiver.calls) == 1 and operator.api("GET", "webhooks")["items"][0]["gone"]
    operator.api("POST", f"webhooks/{number}/test"), agent.run("ask", "Four?"), later(seconds=1)
    assert [json.loads(call.body)["type"] for call in receiver.calls[1:]] == ["webhook.test", "request.waiting"]
    operator.api("DELETE", f"webhooks/{number}"), agent.run("ask", "Five?"), later(hours=1)
    assert len(receiver.calls) == 3


def test_it_gives_up_after_three_days(agent, operator, receiver, later):
    add(operator, receiver)
    receiver.answers = [(500,)] * 5
    agent.run("ask", "One?")
    for days in (0, 2, 2, 2):
        later(days=days)
    assert len(receiver.calls) == 3 and operator.api("GET", "notifications?state=failed")["count"] == 1


def test_only_an_administrator_adds_one_and_only_a_web_address(agent, operator, receiver):
    bot = Client(HTTP_HOST="127.0.0.1", headers={"Authorization": f"Bearer {agent.token}"})
    assert bot.post("/api/v1/webhooks", {"style": "slack", "url": receiver.url}, "application/json").status_code == 403
    assert bot.get("/api/v1/webhooks").status_code == bot.get("/api/v1/notifications").status_code == 403
    for url in (
        "",
        "hooks/x",
        "file:///x",
        "http://",
        "http://[",
        f"{receiver.url} x",
        receiver.url.replace("//", "//a:b@"),
    ):
        refused = operator.post("/settings/webhooks/", {"do": "add", "style": "signed", "url": url, "name": "Kept"})
        assert refused.status_code == 422 and 'value="Kept"' in refused.text
    assert not Webhook.objects.exists()
    assert "whsec_" in operator.post("/settings/webhooks/", {"do": "add", "style": "signed", "url": receiver.url}).text
