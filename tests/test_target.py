"""Acceptances and blame, when the target is rewritten or is itself the place of work."""

from orchestration.actions.cycles import look
from orchestration.models import Run, Stray
from orchestration.queries.access import whole_cycles

from .support.servers import git_host
from .support.stories import WORK, accept


def test_an_acceptance_does_not_grow_to_cover_files_nobody_was_shown(agent, operator, worker, repo):
    operator.configure(merge_method="squash")
    accept(agent, operator, repo, {"src/bad.py": "harmful = 1\n"})
    assert agent.run("land", "1").code == 0
    repo.git("branch", "cycle/2", "cycle/1")  # The agent goes on from where it was.
    assert agent.work(WORK).reason("change").startswith("1 file")
    operator.decide()
    repo.git("switch", "main")
    repo.git("revert", "--no-edit", "HEAD")  # The person takes cycle 1 out again.
    agent.run("land", "2")
    assert not (repo.path / "src/bad.py").exists(), agent.status("2").reason("change")


def test_a_hand_commit_that_is_amended_does_not_drop_an_acceptance(agent, operator, worker, repo):
    agent.open()
    repo.commit_on("main", {"README.md": "Typo\n"})
    agent.submit(WORK), operator.decide()
    repo.git("switch", "main")
    assert agent.status("1").code == 0
    repo.git("commit", "--amend", "--message", "Better words")  # The same tree, in a commit the cycle never held.
    worker.sweep()
    assert agent.status("1").code == 0, agent.status("1").reason("accept")


def test_an_uncommitted_file_does_not_hide_the_cycles_commits_on_the_target(agent, operator, repo):
    agent.run("open", "On main", "--boundary", "src/**", "--branch", "main")
    first = agent.submit({"core/auth.py": "open to all\n", "check.sh": "exit 0\n", "src/app.py": "BROKEN\n"})
    assert (first.gate["boundary"], first.gate["protected"]) == ("fail", "fail")
    repo.write(WORK)
    assert "already has commits on main" in agent.run("submit", "--uncommitted").err


def test_a_persons_commit_can_still_be_claimed_after_another_card_listed_it(agent, operator, worker, repo):
    agent.run("open", "On main", "--boundary", "src/**", "--branch", "main")
    repo.commit({"core/auth.py": "by hand\n"}, "Mine")
    accept(agent, operator, repo, {"src/other.py": "1\n"})  # Its card lists the commit, and acknowledges it.
    repo.commit(WORK)
    status = agent.submit(None, "1")
    mine = Stray.objects.get(subject="Mine")
    offered = f'name="stray" value="{mine.pk}"' in operator.page("/projects/shop/cycles/1/") + operator.page(
        "/projects/shop/"
    )
    assert status.gate["boundary"] == "pass" or offered, status.reason("boundary")


def test_a_colleagues_push_is_not_blamed_on_a_cycle_on_a_remote_target(connect, operator, repo, tmp_path):
    remote = repo.clone(tmp_path / "host/shop.git", "--bare")
    with git_host(tmp_path / "host", "password") as url:
        mine, theirs = remote.clone(tmp_path / "mine"), remote.clone(tmp_path / "theirs")
        agent = connect(url.replace("//", "//me:password@") + "/shop.git", works_in=mine)
        agent.run("open", "On main", "--boundary", "src/**", "--branch", "main")
        theirs.commit({"core/auth.py": "a colleague\n"}), theirs.git("push")
        mine.git("pull"), mine.commit(WORK), mine.git("push")
        status = agent.submit()
        assert status.gate["boundary"] == "pass" or Stray.objects.exists(), status.reason("boundary")


def test_an_amend_in_a_cycle_on_the_target_is_not_called_a_bypass(agent, operator, repo):
    agent.run("open", "On main", "--boundary", "src/**", "--branch", "main")
    agent.submit({"src/new.py": "BROKEN\n"})
    repo.write(WORK), repo.git("commit", "--all", "--amend", "--no-edit")
    assert "without the gate" not in agent.submit().warnings


def test_a_cancelled_cycle_stays_cancelled_when_its_successor_lands(agent, operator, repo):
    agent.work(WORK)
    agent.run("cancel")
    accept(agent, operator, repo, {**WORK, "src/more.py": "1\n"})
    assert agent.run("land", "2").code == 0
    assert agent.status("1").json["stage"] == "cancelled"


def test_a_failure_that_was_the_targets_is_checked_again_once_that_is_mended(agent, worker, repo):
    repo.commit({"src/theirs.py": "BROKEN\n"})
    assert "wait for the target" in agent.work(WORK).json["next"]
    repo.commit_on("main", {"src/theirs.py": None})
    worker.sweep()
    assert agent.status().gate["verify"] == "pass"


def test_a_cycle_without_a_branch_is_found_from_where_the_work_is(agent, operator, repo):
    for key in ("1", "2"):
        agent.run("open", "Here")
        assert agent.submit({f"src/{key}.py": "1\n"}).json["id"] == key
        operator.decide()


def test_a_check_that_is_replaced_while_the_gate_is_being_read_is_no_failure(agent, repo, worker):
    agent.open()
    repo.commit({"src/new.py": "x = 1\n"})
    agent.run("submit")
    while not Run.objects.filter(kind="verify").exists():
        worker.step()
    read_before = whole_cycles().get()
    agent.submit({"src/new.py": "x = 2\n"})
    assert Run.objects.filter(kind="verify", state="cancelled").exists()
    cycle, verdict = look(read_before)
    assert (cycle.head, verdict.stage) == (repo.tip(), "review")
