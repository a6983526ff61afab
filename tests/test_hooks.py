"""`cyclegate hook`, as Claude Code and Codex call it."""

import json

import pytest
from django.test import Client

from orchestration.client import hook

from .support.inline import Agent
from .support.repos import Repository
from .support.runner import Played
from .support.screens import picture, upload
from .support.server import free_port
from .support.stories import WORK, role
from .support.tools import edit

BROKEN = {"src/new.py": "BROKEN\n"}


@pytest.fixture(autouse=True)
def server_goes_away(monkeypatch):
    real = hook._post

    def post(url, token, body, patience):
        client = Client(HTTP_HOST="127.0.0.1", HTTP_AUTHORIZATION=f"Bearer {token}")
        response = client.post("/api/v1/hooks", body, "application/json")
        assert response.status_code == 200, response.text
        return response.json()

    def go():
        monkeypatch.setattr(hook, "_post", real)
        monkeypatch.setenv("CYCLEGATE_URL", f"http://127.0.0.1:{free_port()}")

    monkeypatch.setattr(hook, "_post", post)
    return go


def denied(agent, event):
    """The reason, or nothing if the hook stood aside."""
    result = agent.run("hook", feed=json.dumps(event))
    assert (result.code, result.err) == (0, "")
    if not result.out:
        return ""
    assert result.json["hookSpecificOutput"]["permissionDecision"] == "deny"
    return result.json["hookSpecificOutput"]["permissionDecisionReason"]


def stop(agent, again=False, session="one", **more):
    event = {"hook_event_name": "Stop", "session_id": session, "cwd": str(agent.repo.path), "stop_hook_active": again}
    return agent.run("hook", feed=json.dumps(event | more))


def sent_back(agent, **options):
    result = stop(agent, **options)
    assert result.code == 0, result.err
    return result.json["reason"] if result.out and result.json.get("decision") == "block" else ""


def test_an_edit_is_held_to_the_boundary_and_the_worktree(agent, operator, repo, tmp_path, monkeypatch):
    assert not denied(agent, edit(repo, "core/auth.py")), "Outside a cycle, it stays out of the way."
    assert not denied(agent, edit(repo, tmp_path / "elsewhere.py"))
    agent.open("--forbid", "src/secret/**")
    (repo.path / "src/link").symlink_to("../core")
    repo.git("worktree", "add", "-q", "src/nested", "main")
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / "claude"))

    for path in ("src/app.py", "src/new/é [1].py", "src/\udcff.py", ".cdd/1/notes.md", tmp_path / "claude/plans/a.md"):
        assert not denied(agent, edit(repo, path)), path
    for path in ("core/auth.py", "SRC/app.py", "src/../core/auth.py", "src/link/auth.py"):
        assert "is outside src/**" in denied(agent, edit(repo, path)), path
    for path in ("../other.py", ".git/hooks/pre-push", "src/nested/src/app.py", tmp_path / "claude/settings.json"):
        assert "outside the worktree" in denied(agent, edit(repo, path)), path
    assert "forbidden" in denied(agent, edit(repo, "src/secret/key.py"))
    for tool in ("Edit", "MultiEdit", "NotebookEdit"):
        assert denied(agent, edit(repo, "core/auth.py", tool))
    assert not denied(agent, edit(repo, "core/auth.py", "Read"))
    assert "never fixes" in denied(role(operator, repo, "reviewer"), edit(repo, "src/app.py"))

    def patch(*lines):
        given = {"command": "\n".join(["*** Begin Patch", *lines, "*** End Patch"])}
        return edit(repo, "", "apply_patch") | {"tool_input": given, "cwd": str(repo.path / "src")}

    assert not denied(agent, patch("*** Add File: a.py", "+*** Add File: ../b.py"))
    assert "core/a.py" in denied(agent, patch("*** Update File: app.py", "*** Move to: ../core/a.py"))
    assert "README.md" in denied(agent, patch("*** Add File: a.py", "+x", "*** Delete File: ../README.md"))


def test_a_denied_writer_asks_for_more_as_it_was_told_and_goes_on(agent, operator, repo):
    agent.open()
    writer = role(operator, repo, "writer")
    told = "`cyclegate exception 1 --widen core/auth.py --reason WHY --wait`"
    assert told in denied(writer, edit(repo, "core/auth.py"))
    for _ in range(2):
        assert (
            "in the operator's queue"
            in writer.run("exception", "--widen", "core/auth.py", "--reason", "It <b>checks").out
        )
    assert "It &lt;b&gt;checks" in operator.page("/")
    declined = operator.decide("widening", outcome="reject", note="Use the public one")
    assert "Use the public one" in writer.run("wait", "--request", declined["id"]).out
    assert denied(writer, edit(repo, "core/auth.py"))

    writer.run("exception", "--widen", "core/auth.py", "--reason", "There is no public one")
    widened = operator.decide("widening")
    assert not denied(writer, edit(repo, "core/auth.py"))
    assert writer.submit({"core/auth.py": "x = 1\n"}).gate["boundary"] == "pass"
    assert [request["kind"] for request in operator.queue()] == ["accept"]
    operator.api("POST", f"requests/{widened['id']}/revoke")
    assert denied(writer, edit(repo, "core/auth.py"))


def test_an_agents_own_revision_widens_nothing_until_it_is_approved(agent, operator, repo):
    agent.open()
    wish = agent.run("exception", "--widen", "core/auth.py", "--reason", "It checks", "--json").json
    agent.run("revise", "--boundary", "src/**,core/**")
    assert denied(agent, edit(repo, "core/auth.py")) and operator.queue(kind="widening")
    operator.decide("plan")
    heard = agent.run("wait", "--request", wish["id"])
    assert (operator.queue(), heard.code) == ([], 0) and "has widened the boundary" in heard.out
    agent.run("revise", "--boundary", "**")
    assert not denied(agent, edit(repo, "core/auth.py"))
    assert denied(agent, edit(repo, "README.md"))


def test_the_cycle_is_found_in_a_worktree_from_beside_it_and_with_a_detached_head(agent, repo, tmp_path):
    agent.run("open", "Retry", "--boundary", "src/**", "--worktree", tmp_path / "own")
    own = Repository(tmp_path / "own")
    assert denied(agent, edit(repo, own.path / "core/auth.py"))
    assert not denied(agent, edit(repo, own.path / "src/app.py"))
    assert "outside the worktree" in denied(agent, edit(own, repo.path / "src/app.py"))
    own.commit({"src/app.py": "ours\n"})
    repo.commit({"src/app.py": "theirs\n"})
    assert own.run("rebase", "main").returncode
    assert denied(agent, edit(own, "core/auth.py"))
    own.git("rebase", "--abort")
    for detached in ("HEAD", "main"):
        own.git("switch", "--detach", detached)
        assert denied(agent, edit(own, "core/auth.py")) and not denied(agent, edit(own, "src/app.py"))
    repo.git("switch", "--detach")
    assert not denied(agent, edit(repo, "core/auth.py"))


def test_inside_a_cycle_it_fails_closed_and_outside_it_stands_aside(agent, repo, tmp_path, server_goes_away):
    agent.open("--branch", "fix/retry")
    nameless = json.dumps(edit(repo, "") | {"tool_input": {"file_path": 7}})
    faults = ("", "[]", "{", nameless, json.dumps(edit(repo, "src/a\0")))
    assert {agent.run("hook", feed=fault).code for fault in faults} == {2}
    assert Agent(repo, "").run("hook", feed=json.dumps(edit(repo, "src/app.py"))).code == 2

    server_goes_away()
    result = agent.run("hook", feed=json.dumps(edit(repo, "src/app.py")))
    assert result.code == 2 and "No Cyclegate answers" in result.err
    assert [stop(agent).code, stop(agent, again=True).code] == [2, 0]
    repo.git("switch", "-c", "cycle/9")
    assert agent.run("hook", feed=json.dumps(edit(repo, "src/app.py"))).code == 2

    assert not denied(Agent(repo, ""), edit(repo, "core/auth.py")), "A clone that was never connected."
    repo.git("switch", "main")
    assert not denied(agent, edit(repo, "core/auth.py"))
    assert not denied(agent, edit(Repository(tmp_path), "a.py"))
    assert {agent.run("hook", feed=fault).code for fault in faults} == {stop(agent).code} == {0}


def test_stop_sends_the_writer_back_while_the_failure_is_its_own(agent, operator, repo, worker):
    assert not sent_back(agent)
    agent.open()
    assert not sent_back(agent), "Nothing has been claimed yet."
    repo.commit(BROKEN)
    agent.run("submit")
    assert "`cyclegate wait 1`" in sent_back(agent)
    worker.drain()
    assert "verify: `sh check.sh` exited 1" in sent_back(agent, again=True)
    assert not stop(role(operator, repo, "reviewer"), session="two").out

    agent.submit(WORK | {"core/auth.py": "x = 1\n"})
    assert "core/auth.py is outside" in sent_back(agent, again=True)
    agent.run("exception", "--widen", "core/**", "--reason", "It is needed")
    assert not stop(agent, again=True).out, "It is the operator's turn."
    repo.commit({"src/more.py": "y = 1\n"})
    assert "is what was submitted" in sent_back(agent)


def test_stop_leaves_a_runner_s_writer_to_the_runner(agent, operator, repo):
    agent.work(BROKEN)
    operator.api("POST", "cycles/1/agents")
    assert not stop(Agent(repo, Played(operator.token("shop", "runner")).claim()["token"])).out


def test_stop_sees_ui_edits_in_a_clone_that_is_behind_the_target(connect, repo, tmp_path):
    token, clone = connect(repo, ui=["src/**/*.html"]).token, repo.clone(tmp_path / "laptop")
    repo.commit({"README.md": "Newer.\n"})
    (writer := Agent(clone, token)).open()
    clone.commit({"src/cart.html": "<p>Cart</p>\n"})
    assert "src/cart.html" in sent_back(writer)


def test_stop_never_loops(agent, repo):
    agent.work(BROKEN)
    assert sent_back(agent)
    assert "is not done" in stop(agent, again=True).json["systemMessage"], "It did nothing about it."
    assert [bool(sent_back(agent)) for _ in range(4)] == [True, True, False, False]
    blocks = []
    for attempt in range(6):
        repo.commit({"src/new.py": f"BROKEN {attempt}\n"})
        blocks.append(bool(sent_back(agent, again=attempt > 0, session="two")))
    assert blocks == [True] * 5 + [False]


def test_stop_sends_back_ui_edits_that_nobody_has_seen(connect, repo):
    agent = connect(repo, ui=["src/**/*.html"])
    agent.open()
    repo.write(WORK)
    assert not sent_back(agent)
    repo.write({"src/cart.html": "<p>Cart</p>\n"})
    assert "src/cart.html" in sent_back(agent)
    assert not sent_back(agent, last_assistant_message="No runnable UI: it is a mail's template.")
    repo.commit()
    assert "no screenshots" in sent_back(agent)
    assert agent.submit().gate["screens"] == "fail"
    assert "screens: src/cart.html changed, and no screenshot" in sent_back(agent)
    upload(agent, "cart", picture())
    assert not sent_back(agent)
