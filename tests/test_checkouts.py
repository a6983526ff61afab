"""Landing into a checkout, when something is in the way or goes wrong halfway."""

import pytest

from orchestration.actions import landing
from orchestration.models import Cycle

from .support.repos import Repository
from .support.stories import WORK, accept

pytestmark = pytest.mark.any_storage


def uncommitted_on_main(agent, operator, repo):
    agent.run("open", "In place", "--boundary", "src/**", "--branch", "main")
    repo.write({**WORK, "src/app.py": "rewritten\n"})
    agent.submit(None, "--uncommitted")
    operator.decide()


def test_a_failed_landing_leaves_uncommitted_work_on_disk(agent, operator, repo):
    uncommitted_on_main(agent, operator, repo)
    repo.write({".git/refs/heads/main.lock": ""})
    assert agent.run("land").code == 1
    assert ((repo.path / "src/new.py").exists(), repo.read("src/app.py")[:9]) == (True, "rewritten")


def test_a_hand_commit_during_landing_is_not_undone_in_the_checkout(agent, operator, repo, monkeypatch):
    uncommitted_on_main(agent, operator, repo)
    deliver = landing.deliver
    monkeypatch.setattr(landing, "deliver", lambda *args: (repo.commit(message="By hand"), deliver(*args)))
    assert agent.run("land").code == 0
    assert repo.git("status", "--short") == ""


def test_replacing_a_submodule_keeps_the_files_in_it(connect, operator, repo, tmp_path):
    library = Repository.create(tmp_path / "library", {"lib.py": "1\n"})
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", library.path, "src/lib")
    repo.commit()
    agent = connect(repo)
    path = agent.run("open", "Link it", "--worktree", "--json").json["worktree"]
    other = type(agent)(Repository(path), agent.token)
    other.repo.git("rm", "src/lib")
    (other.repo.path / "src/lib").symlink_to("../core")
    assert other.submit({}).code == 3
    operator.decide()
    repo.write({"src/lib/notes.txt": "a day of work\n", "src/lib/lib.py": "edited\n"})
    result = other.run("land")
    assert (repo.path / "src/lib/notes.txt").exists(), result.out


def test_a_refused_landing_leaves_the_index_alone(agent, operator, repo):
    accept(agent, operator, repo, {"src/app.py": "new\n"})
    (repo.path / "src/app.py").chmod(0o755)
    result = agent.run("land", "1")
    assert (result.code, repo.git("diff", "--cached", "--summary")) == (1, ""), result.out


def test_landing_keeps_a_staged_version(agent, operator, repo):
    accept(agent, operator, repo, {"src/app.py": None, **WORK})
    repo.write({"src/app.py": "only in the index\n"}), repo.git("add", "src"), repo.write({"src/app.py": None})
    agent.run("land", "1")
    assert repo.run("show", ":src/app.py").stdout == "only in the index\n"


def test_a_landing_that_crashed_lets_go_when_the_cycle_turns_red(agent, operator, worker, repo, monkeypatch):
    accept(agent, operator, repo)

    def dying(*args):
        raise SystemExit

    with monkeypatch.context() as crash, pytest.raises(SystemExit):
        crash.setattr(landing, "deliver", dying)
        agent.run("land", "1")
    repo.commit({"src/new.py": "a conflict\n"})
    agent.status("1")  # The waiting `cyclegate land` asks before the first sweep.
    worker.sweep(), worker.sweep()
    result = agent.run("cancel", "1")
    assert result.code == 0, result.err


def test_a_child_stops_waiting_to_land_when_its_parent_cannot(agent, operator, worker, repo):
    agent.work({"src/parent.py": "1\n"}), operator.decide()
    agent.work(WORK, "--after", "1"), operator.decide()
    repo.git("switch", "main")
    repo.write({"src/parent.py": "in the way\n"})
    operator.api("POST", "cycles/1/land"), operator.api("POST", "cycles/2/land")
    worker.sweep()
    assert Cycle.objects.get(key="1").land_problem
    assert not agent.status("2").json["landing"]  # `cyclegate land 2` waits on this.


def test_the_next_cycle_opens_after_uncommitted_work_has_landed(agent, operator, repo):
    agent.open()
    repo.write({"src/app.py": "new\n"})
    agent.submit(None, "--uncommitted")
    operator.decide()
    assert agent.run("land").code == 0
    result = agent.run("open", "Next", "--boundary", "src/**", "--switch")
    assert result.code == 0, result.err


def test_a_landing_that_was_undone_is_not_reported_as_done(agent, operator, repo):
    accept(agent, operator, repo)
    assert agent.run("land", "1").code == 0
    repo.git("reset", "--hard", "HEAD~")
    assert "main no longer has that commit" in agent.run("land", "1").err
