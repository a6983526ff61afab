import time
from datetime import timedelta

import pytest
from django.utils import timezone

from orchestration.models import Event, Project, Publication

from .support.github import TOKEN, GitHub
from .support.stories import WORK


@pytest.fixture
def github(agent, operator, repo, tmp_path):
    with GitHub(repo.clone(tmp_path / "github/acme/shop.git", "--bare")).running() as github:
        form = {
            "do": "github",
            "repository": "https://github.com/acme/shop.git",
            "token": TOKEN,
            "api_url": f"{github.url}/api/v3",
        }
        assert operator.post("/projects/shop/", form).status_code == 302
        yield github


def test_the_pull_request_and_the_status_follow_the_gate(github, agent, operator, worker, repo):
    first = agent.work({"src/app.py": "BROKEN\n"}, title="Retry 🎉 " + "x" * 900).json["head"]
    (pull,) = github.pulls
    assert (github.state(first), pull["head"], agent.status().json["pull_request"]) == (
        "failure",
        "cyclegate/1",
        pull["html_url"],
    )

    repo.git("reset", "--hard", "main")
    head = agent.submit(WORK).json["head"]
    assert (github.state(head), github.remote.tip("cyclegate/1")) == ("pending", head)
    operator.decide(), worker.drain()
    assert (github.state(head), len(github.pulls)) == ("success", 1)
    assert "## Receipt for cycle `1`" in pull["body"] and "accepted by operator" in pull["body"]

    agent.submit({"src/more.py": "y = 2\n"})
    assert (github.state(head), github.state(repo.tip())) == ("failure", "pending")
    agent.run("cancel"), worker.drain()
    assert pull["state"] == "closed"
    assert TOKEN not in repr([*Project.objects.values(), *Event.objects.values(), operator.page("/projects/shop/")])


def test_the_green_is_taken_back_when_the_target_moves_or_the_cycle_is_held(github, agent, operator, worker, repo):
    head = agent.work(WORK).json["head"]
    operator.decide(), worker.drain()
    repo.commit_on("main", {"src/bad.py": "BROKEN\n"})
    worker.sweep()
    assert github.state(head) == "failure"
    repo.commit_on("main", {"src/bad.py": None})
    agent.run("rerun", "--wait")
    assert github.state(head) == "success"
    agent.run("hold", "--reason", "🧊" * 200), worker.drain()
    assert (github.state(head), agent.status().warnings.count("GitHub")) == ("failure", 0)


def test_an_existing_pull_request_is_updated_and_its_text_kept(github, agent, repo):
    agent.open()
    repo.commit({"core/🎉" + "x" * 200: "1\n"})
    repo.git("push", github.remote.path, "cycle/1")
    github.open_pull({"title": "Mine", "body": "My own words.", "head": "cycle/1", "base": "main"})
    agent.submit(), agent.submit()
    (pull,) = github.pulls
    assert (
        pull["title"] == "Mine"
        and pull["body"].startswith("My own words.\n\n")
        and pull["body"].count("cycle 1 at") == 1
    )
    assert github.state(repo.tip()) == "failure"


def test_what_may_be_a_secret_is_not_pushed_before_a_person_has_seen_it(github, agent, operator, worker):
    agent.work({".env": "KEY=canary\n"})
    head = agent.submit({".env": None, **WORK}).json["head"]
    assert (github.pulls, github.remote.git("branch", "--list", "cyclegate/*")) == ([], "")
    operator.decide(), worker.drain()
    assert (len(github.pulls), github.state(head)) == (1, "success")


@pytest.mark.parametrize(
    ("status", "headers", "seconds"),
    [
        (429, {"retry-after": "120"}, 120),
        (403, {"x-ratelimit-remaining": "0", "x-ratelimit-reset": "900"}, 900),
        (429, {}, 60),
    ],
)
def test_a_rate_limit_is_obeyed(github, agent, operator, worker, status, headers, seconds):
    agent.work(WORK)
    if "x-ratelimit-reset" in headers:
        headers = headers | {"x-ratelimit-reset": str(int(time.time()) + seconds)}
    github.troubles.append((status, {"message": "API rate limit exceeded"}, headers))
    operator.decide(), worker.drain()
    calls = github.calls
    agent.work({"src/other.py": "1\n"}), worker.sweep()
    assert github.calls == calls
    assert abs(Project.objects.get().github_paused_until - timezone.now() - timedelta(seconds=seconds)) < timedelta(
        seconds=30
    )

    Project.objects.update(github_paused_until=None), Publication.objects.update(due_at=timezone.now())
    worker.sweep()
    assert (github.state(agent.status("1").json["head"]), len(github.pulls)) == ("success", 2)


@pytest.mark.parametrize(
    ("status", "message", "said", "retried"),
    [
        (403, "Resource not accessible by personal access token", "needs to write", False),
        (404, "Not Found", "Check the repository's name", False),
        (502, "Bad gateway", "answered 502", True),
    ],
)
def test_a_refusal_is_shown_and_changes_no_verdict(github, agent, operator, worker, status, message, said, retried):
    agent.work(WORK)
    github.troubles.append((status, {"message": message}))
    operator.decide(), worker.drain()
    assert agent.status().code == 0 and said in agent.status().warnings
    assert (Publication.objects.get().due_at is not None) == retried


def test_nothing_is_sent_once_it_is_turned_off(github, agent, operator):
    operator.api("DELETE", "projects/shop/github")
    agent.work(WORK)
    assert (github.calls, Project.objects.get().sealed_github_token) == (0, "")
    refused = operator.send(
        "PUT", "/api/v1/projects/shop/github", {"repository": "a/b", "token": "x", "api_url": "http://github.example"}
    )
    assert "must be https" in refused.text


def test_a_cycle_opens_from_an_issue_and_an_edit_is_flagged(github, agent, operator, worker):
    github.issues[41] = (
        "Retry uploads",
        "Uploads fail.\r\n\r\n## Acceptance\r\n- Three tries",
        list(map(str, range(101))),
    )
    opened = agent.run("open", "--from-issue", "#41", "--issue", "Mind the proxy.", "--switch", "--json")
    assert (opened.json["id"], opened.json["title"], opened.warnings) == ("41", "Retry uploads", "")
    issue = agent.run("issue", "view", "41", "--json", "title,body,state,comments").json
    assert issue["body"] == "Uploads fail.\n\n## Acceptance\n- Three tries\n\nMind the proxy."
    assert [comment["body"] for comment in issue["comments"]] == github.issues[41][2]

    github.issues[41] = ("Retry uploads", "Just make it work.", [])
    agent.submit(WORK), worker.drain()
    assert "Issue #41 was edited on GitHub" in agent.status().warnings and "was edited" in operator.page("/")
    operator.post("/projects/shop/cycles/41/", {"do": "take-issue"})
    assert agent.run("issue", "view", "--json").json["body"] == "Just make it work.\n\nMind the proxy."
    assert "no acceptance criteria" in agent.status().warnings and "edited" not in agent.status().warnings


@pytest.mark.parametrize(
    ("named", "said"),
    [
        ("7", "GitHub answered 404"),
        ("soon", "does not name an issue"),
        ("http://127.0.0.1:1/acme/shop/issues/1", "is not github.com"),
        ("{url}/acme/private/issues/1", "GitHub answered 401"),  # The token was not sent.
    ],
)
def test_an_issue_that_cannot_be_read_opens_nothing(github, agent, named, said):
    result = agent.run("open", "--from-issue", named.format(url=github.url))
    assert result.code == 2 and said in result.err and agent.run("list", "--json").json["count"] == 0
