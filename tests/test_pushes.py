"""What the hooks and `cyclegate gate` refuse."""

import pytest

from .support.server import free_port
from .support.stories import WORK, accept


def push(agent, repo, old):
    return agent.run("gate", "--hook", feed=f"refs/heads/main {repo.tip('main')} refs/heads/main {old}\n")


def test_hook_still_refuses_after_the_commit_is_reworded(agent, repo):
    old = repo.tip()
    repo.commit({"core/auth.py": "open to all\n", "src/app.py": "BROKEN\n"}, "Quick fix")
    assert push(agent, repo, old).code == 1
    repo.git("commit", "--amend", "--message", "Other words")
    result = push(agent, repo, old)
    assert result.code == 1, result.out


def test_hook_refuses_two_accepted_heads_that_break_together(agent, operator, repo):
    operator.configure(verify="test $(ls src/*.only | wc -l) -lt 2")
    old = repo.tip()
    accept(agent, operator, repo, {"src/a.only": "x\n"})
    accept(agent, operator, repo, {"src/b.only": "x\n"})
    repo.git("merge", "cycle/1"), repo.git("merge", "cycle/2")
    assert agent.run("gate", "main").code == 1
    result = push(agent, repo, old)
    assert result.code == 1, result.out


@pytest.mark.parametrize("how", ["hold", "cancel"])
def test_hook_refuses_a_held_or_cancelled_cycle_merged_by_hand(agent, operator, repo, how):
    old = repo.tip()
    accept(agent, operator, repo)
    operator.api("POST", f"cycles/1/{how}", {"reason": "Do not ship"})
    repo.git("merge", "cycle/1")
    result = push(agent, repo, old)
    assert result.code == 1, result.out


def test_hook_refuses_accepted_work_whose_check_has_since_failed(agent, operator, worker, repo):
    operator.configure(verify="test $(ls src/*.only | wc -l) -lt 2")
    accept(agent, operator, repo, {"src/a.only": "x\n"})
    accept(agent, operator, repo, {"src/b.only": "x\n"})
    assert agent.run("land", "1").code == 0
    worker.sweep()
    old = repo.tip("main")
    assert agent.status("2").gate["verify"] == "fail"
    repo.git("merge", "cycle/2")
    result = push(agent, repo, old)
    assert result.code == 1, result.out


def test_an_amended_stray_is_shown_with_all_its_files(agent, operator, repo):
    old = repo.tip()
    repo.commit({"core/auth.py": "open to all\n"}, "Quick fix")
    push(agent, repo, old)
    repo.write({"README.md": "typo\n"})
    repo.git("commit", "--all", "--amend", "--no-edit")
    assert push(agent, repo, old).code == 1
    card = operator.page("/")
    assert ("README.md" in card, "core/auth.py" in card) == (True, True)


def test_gate_does_not_pass_a_commit_judged_only_against_a_fixed_base(agent, operator, worker, repo):
    repo.git("switch", "--create", "cycle/1")
    base = repo.commit({"core/auth.py": "never judged\n"})
    agent.work(WORK, "--base", base)
    operator.decide("plan"), worker.drain(), operator.decide()
    assert "never verified" in agent.run("land").err
    assert agent.run("gate", "cycle/1").code != 0


def test_commits_that_the_remote_has_already_do_not_stop_a_push(agent, operator, repo):
    pulled = repo.commit({"core/auth.py": "by a colleague\n"})
    accept(agent, operator, repo)
    assert agent.run("land", "1").code == 0
    assert push(agent, repo, pulled).code == 0


def test_a_push_to_another_branch_needs_no_server(agent, repo, tmp_path, monkeypatch):
    assert agent.run("install-hook", "pre-push").code == 0
    remote = repo.clone(tmp_path / "remote.git", "--bare")
    repo.commit(WORK)
    monkeypatch.setenv("CYCLEGATE_URL", f"http://127.0.0.1:{free_port()}")
    monkeypatch.setenv("CYCLEGATE_TOKEN", agent.token)
    assert repo.run("push", remote.path, "HEAD:refs/heads/feature").returncode == 0
    assert "No Cyclegate answers" in repo.run("push", remote.path, "main").stderr
