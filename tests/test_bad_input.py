"""Bad input gets its cause and a next step. It never gets a traceback, and nothing typed is lost."""

import html
import re

import pytest

from orchestration.models import Cycle, Decision, Project

from .support.repos import Repository


@pytest.mark.parametrize(
    ("command", "said"),
    [
        (["open"], "needs a title"),
        (["open", "x" * 1_001], "limited to 1,000 characters, and this has 1,001"),
        (["open", "T", "--boundary", "../up"], "`..` part"),
        (["open", "T", "--boundary", "src/{a,b}/**"], "braces"),
        (["open", "T", "--boundary", " "], "no pattern"),
        (["open", "T", "--id", "a/b"], "cannot be an id"),
        (["open", "T", "--branch", "two words"], "not a valid branch name"),
        (["open", "T", "--base", "nowhere"], "no commit 'nowhere'"),
        (["open", "T", "--after", "99"], "no cycle '99'"),
        (["open", "T\udcff"], "not valid Unicode"),
        (["open", "T", "-f", "missing.yaml"], "Cannot read missing.yaml"),
        (["submit", "1", "--commit", "nowhere"], "no commit or branch 'nowhere'"),
        (["submit", "1", "--exit-code", "9" * 30], "exit_code"),
        (["status", "99"], "no cycle '99'"),
        (["status", "a/../b"], "nothing at this address"),
        (["wait", "1", "--timeout", "soon"], "--timeout"),
        (["gate", "nowhere"], "no commit or branch"),
        (["prompt", "1", "--role", "boss"], "no prompt for 'boss'"),
        (["log", "1"], "has run no command"),
        (["ask", " "], "question is empty"),
        (["list", "--stage", "done"], "stage"),
        (["-C", "/no/such/folder", "status"], "Cannot change to"),
        (["approve", "1"], "invalid choice"),
    ],
)
def test_a_bad_command(agent, command, said):
    agent.open()
    result = agent.run(*command, "--json")
    assert (result.code, result.json["ok"]) == (2, False) and said in result.err
    assert Cycle.objects.count() == 1


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (b"title: [", "not valid YAML. Line 1"),
        (b"title: T\nboundary:\n  - *.md\n", "must be in quotes"),
        (b"title: T\nboundry: src/**\n", "boundry: there is no such key"),
        (b"title: T\nboundary: a\nboundary: b\n", "given twice"),
        (b"- a list\n", "one YAML mapping"),
        (b"title: {a: b}\n", "title: Input should be a valid string"),
        (b"title: T\ncontract: {colour: red}\n", "not a contract axis"),
        (b'title: "a\\0b"\n', "NUL"),
        (b"title: caf\xe9\n", "not UTF-8"),
    ],
)
def test_a_bad_brief(agent, repo, text, said):
    repo.write({"brief.yaml": text})
    result = agent.run("open", "-f", "brief.yaml")
    assert result.code == 2 and said in result.err


@pytest.mark.parametrize(
    ("path", "body", "status", "said"),
    [
        ("cycles", "{not json", 400, "not valid JSON"),
        ("cycles", "[]", 400, "JSON object"),
        ("cycles", '{"title": "a\\u0000"}', 400, "NUL"),
        ("cycles", {"title": "T", "checks": [{"verify": "x", "directory": "../up"}]}, 400, "not inside the repository"),
        ("cycles/1/submissions", {"commit": "1" * 40}, 400, "cannot find commit"),
        ("cycles/1/submissions", {}, 400, "has no branch cycle/1"),
        ("decisions", {"items": [{"request": 1, "subject": "x", "outcome": "maybe"}]}, 400, "items.0.outcome"),
        ("decisions", {"items": [{"request": 10**30, "subject": "x", "outcome": "approve"}]}, 400, "items.0.request"),
        (
            "decisions",
            {"items": [{"request": 1, "subject": "x", "outcome": "approve"}] * 1_001},
            400,
            "CYCLEGATE_LIMIT_BATCH",
        ),
        ("decisions", {"items": [{"request": 404, "subject": "x", "outcome": "approve"}]}, 200, "no request 404"),
        ("bundles", "junk", 400, "not a git bundle"),
        ("bundles", "# v2 git bundle\n\nPACKjunk", 422, "git index-pack failed"),
        ("projects", {"repository": "/no/such/folder"}, 400, "There is no folder"),
        ("projects", {"repository": "/usr"}, 400, "not the top of a git repository"),
        ("projects/nowhere/tokens", {"name": "a", "roles": ["writer"]}, 404, "no project 'nowhere'"),
        ("projects/shop/tokens", {"name": "a", "roles": ["operator"]}, 400, "these roles"),
        ("nowhere", {}, 404, "nothing at this address"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_call(agent, operator, path, body, status, said):
    agent.run("open", "One")
    response = operator.send("POST", f"/api/v1/{path}", body)
    assert response.status_code == status and said in response.text and response.json()


def test_a_repository_that_cannot_be_added_leaves_nothing_behind(operator, repo, tmp_path):
    (tmp_path / "empty").mkdir()
    Repository(tmp_path / "empty").git("init")
    for body, said in [
        ({"repository": str(tmp_path / "empty")}, "no commits yet"),
        ({"repository": str(repo.path), "target_branch": "trunk"}, "no branch trunk. It has: main"),
        ({"repository": str(repo.path), "slug": "No Good"}, "cannot name a project"),
        ({"repository": str(repo.path), "ui": ["/abs"]}, "absolute path"),
        ({"repository": str(repo.path), "secrets": {"a b": "x"}}, "not a variable name"),
    ]:
        assert said in operator.send("POST", "/api/v1/projects", body).json()["error"]["message"]
    assert not Project.objects.exists()


@pytest.mark.parametrize(
    ("path", "form", "said"),
    [
        (
            "/projects/new/",
            {"repository": "/no/such/folder", "slug": "kept-slug", "access_token": "kept-token"},
            "There is no folder",
        ),
        (
            "/cycles/new/",
            {
                "title": "Kept title",
                "issue": "Kept issue",
                "axis_language": "Kept Go",
                "boundary": "/kept/bad",
                "path": "full",
            },
            "absolute path",
        ),
        (
            "/projects/shop/cycles/1/edit/",
            {"title": "Kept title", "path": "lite", "seen": "0"},
            "revised the brief while you were editing",
        ),
        (
            "/projects/shop/conventions/",
            {
                "variables": "kept line",
                "start": "kept start",
                "turns": "auto",
                "timeout": "5",
                "default_path": "lite",
                "merge_method": "merge",
            },
            "Line 1 has no",
        ),
        (
            "/projects/shop/cycles/1/",
            {"do": "waive", "requirement": "verify", "reason": "Kept reason"},
            "nothing to waive",
        ),
        ("/projects/shop/cycles/1/", {"do": "submit", "commit": "kept-ref"}, "no commit or branch"),
    ],
)
def test_a_rejected_form_keeps_what_was_typed(agent, operator, path, form, said):
    agent.open()
    response = operator.post(path, form)
    assert response.status_code == 422 and said in html.unescape(response.text)
    assert all(value in response.text for value in form.values() if "kept" in value.lower())


def test_a_note_for_a_request_that_moved_is_kept(agent, operator):
    agent.work({"src/a.py": "1\n"})
    form = dict(re.findall(r'<input type="hidden" name="([^"]+)" value="([^"]*)"', operator.page("/")))
    form |= {"do": f"revise:{form['request']}", f"note-{form['request']}": "A long, careful note"}
    agent.submit({"src/a.py": "2\n"})
    assert ">A long, careful note</textarea>" in operator.post("/decide/", form).text
    agent.run("cancel")
    assert "A long, careful note" in operator.post("/decide/", form).text
    assert not Decision.objects.exists()


def test_odd_addresses_and_oversized_bodies_are_refused_plainly(agent, operator, monkeypatch):
    agent.open()
    for path in (
        "/cycles/?q=%00",
        "/cycles/?page=x&stage=y",
        f"/runs/{10**30}/",
        "/requests/0/",
        "/projects/shop/cycles/1/x/",
        "/projects/shop/lines/?old=x",
        "/manual/..%2FREADME.md",
        "/live/?after=-1&cycle=²",
    ):
        assert operator.browser.get(path).status_code < 500
    monkeypatch.setenv("CYCLEGATE_LIMIT_BODY", "100")
    assert "CYCLEGATE_LIMIT_BODY" in agent.run("ask", "x" * 200).err


def test_a_brief_copied_from_a_chat_reads_the_same(agent):
    agent.open_brief("```yaml\r\ntitle:\xa0Retry\r\nboundary:\r\n\xa0\xa0-\xa0src/**\r\n```\r\n")
    brief = agent.run("brief", "--json").json["brief"]
    assert (brief["title"], brief["boundary"]) == ("Retry", ["src/**"])
