"""What lands is what was verified and accepted, and nobody's files are lost on the way."""

import pytest

from orchestration.actions import landing
from orchestration.models import Cycle, Decision, Notice, Run, Stray

from .support.repos import Repository
from .support.servers import git_host
from .support.stories import WORK


@pytest.fixture
def accepted(agent, operator, repo):
    def accepted(files=WORK, **options):
        cycle = agent.work(files, **options).json["id"]
        operator.decide(cycle=cycle)
        repo.git("switch", "main")
        return cycle

    return accepted


def verified_trees():
    return {run.inspection.change.tree for run in Run.objects.filter(kind="verify", exit_code=0)}


def test_accept_and_land_is_the_one_decision_of_a_routine_cycle(agent, operator, worker, repo):
    head = agent.work(WORK).json["head"]
    (request,) = operator.queue()
    operator.post("/decide/", {"do": f"land:{request['id']}", f"subject-{request['id']}": request["subject"]})
    worker.drain()
    assert (repo.tip("main"), agent.status().json["stage"], agent.status().code) == (head, "landed", 0)
    assert (Decision.objects.count(), Notice.objects.count(), Stray.objects.count()) == (1, 1, 0)
    assert "has landed" in agent.run("submit").err


@pytest.mark.parametrize(("method", "commits", "parents"), [("merge", 3, 2), ("squash", 1, 1), ("fast-forward", 2, 1)])
def test_a_moved_target_is_verified_again_before_each_method_lands(agent, operator, repo, method, commits, parents):
    operator.configure(merge_method=method)
    agent.open()
    repo.commit({"src/first.py": "1\n"}, "First")
    agent.submit(WORK)
    operator.decide()
    tip = repo.commit_on("main", {"core/new.py": "y = 2\n"})
    assert agent.run("land").code == 0
    assert repo.tree("main") in verified_trees() and repo.show("main:core/new.py") == "y = 2"
    assert len(repo.git("rev-list", f"{tip}..main").split()) == commits
    assert len(repo.git("log", "-1", "--format=%P", "main").split()) == parents
    assert agent.run("gate", "main").code == 0


def test_several_cycles_land_in_order_and_one_that_breaks_is_left_out(agent, operator, worker, repo):
    operator.configure(verify="test $(ls src/*.only 2>/dev/null | wc -l) -lt 2", merge_method="squash")
    for name in ("c.py", "a.only", "b.only", "d.py"):
        agent.work({f"src/{name}": "x\n"}, title=name)
    assert all(outcome["ok"] for outcome in operator.answer(operator.queue(), land=True))
    worker.drain()
    assert repo.git("log", "--format=%s", "--reverse", "main").split() == ["Start", "c.py", "a.only", "d.py"]
    assert (agent.status("3").gate["verify"], agent.status("3").json["landing"]) == ("fail", False)
    assert {repo.tree(f"main~{back}") for back in range(3)} <= verified_trees()


def test_nothing_lands_unaccepted(agent, repo):
    agent.work(WORK)
    refused = agent.run("land")
    assert refused.code == 1 and "accept: in the operator's queue" in refused.err
    assert repo.tip("main") != repo.tip()


def test_unrelated_uncommitted_files_survive(accepted, agent, repo):
    accepted({**WORK, "src/app.py": None})
    repo.write({"core/auth.py": "staged\n", "notes.txt": "untracked\n"})
    repo.git("add", "core")
    repo.write({"core/auth.py": "and edited again\n"})
    assert agent.run("land", "1").code == 0
    assert repo.git("status", "--short").split("\n") == ["MM core/auth.py", "?? notes.txt"]
    assert (repo.show(":core/auth.py"), repo.read("src/new.py")) == ("staged", "x = 1\n")
    assert not (repo.path / "src/app.py").exists()


@pytest.mark.parametrize("mine", ["src/app.py", "src/new.py", "src/local.cfg", "src/deep", "src/new.py/inside"])
def test_overlapping_files_stop_it_by_name_even_ignored_ones(accepted, agent, operator, worker, repo, mine):
    accepted({**WORK, "src/app.py": "new\n", "src/local.cfg": "theirs\n", "src/deep/file.py": "x\n"})
    repo.write({".git/info/exclude": "*.cfg\ndeep\ninside\n", mine: "mine\n"})
    tip = repo.tip()
    refused = agent.run("land", "1")
    assert refused.code == 1 and f"overlap with this cycle: {mine.removesuffix('/inside')}" in refused.out
    assert (repo.tip(), repo.read(mine)) == (tip, "mine\n")
    worker.sweep()
    assert "You need to clear the way" in operator.page("/settings/deliveries/")

    repo.git("clean", "-fdx"), repo.git("checkout", ".")
    assert agent.run("land", "1").code == 0


def test_a_file_can_become_a_folder_and_back(agent, operator, repo):
    agent.open(boundary="**")
    repo.git("rm", "-r", "core", "README.md")
    agent.submit({"core": "now a file\n", "README.md/index.md": "now a folder\n"})
    operator.decide()
    repo.git("switch", "main")
    assert agent.run("land", "1").code == 0
    assert (repo.read("core"), repo.git("status", "--short")) == ("now a file\n", "")


def test_a_target_that_moves_at_the_last_moment_is_never_overwritten(accepted, agent, repo, monkeypatch):
    accepted()
    deliver, late = landing.deliver, []

    def racing(*args):
        if not late:
            late.append(repo.commit({"core/late.py": "1\n"}))
        deliver(*args)

    monkeypatch.setattr(landing, "deliver", racing)
    assert agent.run("land", "1").code == 0
    assert repo.run("merge-base", "--is-ancestor", late[0], "main").returncode == 0
    assert repo.tree("main") in verified_trees() and repo.git("status", "--short") == ""


@pytest.mark.parametrize("delivered", [False, True])
def test_a_worker_that_dies_while_landing_is_made_good(accepted, agent, worker, repo, monkeypatch, delivered):
    accepted()
    deliver = landing.deliver

    def dying(*args):
        if delivered:
            deliver(*args)
        raise SystemExit

    with monkeypatch.context() as crash, pytest.raises(SystemExit):
        crash.setattr(landing, "deliver", dying)
        agent.run("land", "1")
    assert "landing right now" in agent.run("hold", "1").err
    worker.sweep()
    assert (agent.status("1").json["stage"], agent.status("1").code, repo.read("src/new.py")) == (
        "landed",
        0,
        "x = 1\n",
    )


@pytest.mark.parametrize("how", [["--ff-only"], ["--no-ff"], ["--squash"]])
@pytest.mark.parametrize("was_accepted", [True, False])
def test_work_merged_by_hand_is_recognised(agent, operator, worker, repo, how, was_accepted):
    agent.open()
    repo.commit({"src/first.py": "1\n"})
    agent.submit(WORK)
    if was_accepted:
        operator.decide()
    repo.git("switch", "main")
    repo.git("merge", *how, "cycle/1")
    if how == ["--squash"]:
        repo.commit(message="Squashed")
    later = repo.commit({"src/new.py": "edited afterwards\n"})
    worker.sweep()
    status = agent.status("1")
    assert (status.json["stage"], status.json["ok"], operator.queue()) == ("landed", was_accepted, [])
    strays = list(Stray.objects.values_list("commit", flat=True))
    assert strays == [later] if was_accepted else len(strays) > 1
    assert ("landed unproven" in operator.page("/cycles/?stage=all")) != was_accepted


def test_a_squash_with_something_extra_in_it_is_not_accepted_work(accepted, agent, repo):
    accepted()
    repo.git("merge", "--squash", "cycle/1")
    repo.commit({"core/auth.py": "slipped in\n"})
    assert (agent.status("1").json["stage"], agent.status("1").code, agent.run("gate", "main").code) == ("landed", 1, 1)
    assert "core/auth.py" in Stray.objects.get().files


def test_two_green_heads_merged_by_hand_are_not_proven_together(accepted, agent, repo):
    accepted(), accepted({"src/other.py": "y = 2\n"})
    repo.git("merge", "cycle/1"), repo.git("merge", "cycle/2")
    assert (agent.status("1").code, agent.status("2").gate["verify"], agent.run("gate", "main").code) == (0, "stale", 1)


def test_nothing_lands_while_held_and_only_a_person_reopens(accepted, agent, operator, worker, repo):
    accepted()
    operator.api("POST", "cycles/1/land")
    agent.run("hold", "1", "--reason", "Release freeze")
    worker.drain()
    assert "Release freeze" in agent.run("land", "1").err and agent.run("gate", "cycle/1").code == 1
    assert not (repo.path / "src/new.py").exists()
    operator.api("POST", "cycles/1/reopen")
    assert agent.run("land", "1").code == 0


def test_a_cancelled_cycle_leaves_the_queue_and_comes_back_when_reopened(agent, operator, worker):
    agent.work(WORK)
    agent.run("ask", "Which?")
    agent.run("cancel")
    assert (operator.queue(), agent.run("submit").code, agent.run("wait").code) == ([], 1, 1)
    operator.api("POST", "cycles/1/reopen")
    worker.drain()
    assert len(operator.queue("accept")) == 1


def test_work_judged_against_a_fixed_base_does_not_land(agent, operator, worker, repo):
    agent.work(WORK, "--base", "main")
    operator.decide("plan"), worker.drain(), operator.decide()
    assert "fixed base" in agent.run("land").err


def test_a_private_url_is_read_sent_bundles_and_pushed_to(connect, operator, repo, tmp_path):
    remote = repo.clone(tmp_path / "host/shop.git", "--bare")
    with git_host(tmp_path / "host", "canary-password") as url:
        refused = operator.send("POST", "/api/v1/projects", {"repository": f"{url}/shop.git"})
        assert refused.status_code == 422 and "needs an access token" in refused.text
        agent = connect(url.replace("//", "//me:canary-password@") + "/shop.git", works_in=repo)
        assert agent.work(WORK).code == 3
        operator.decide()
        other = remote.clone(tmp_path / "other")
        other.commit({"core/new.py": "1\n"}), other.git("push")
        assert agent.run("land").code == 0
        assert remote.tree("main") in verified_trees() and remote.show("main:core/new.py") == "1"

        (
            other.git("pull"),
            other.git("switch", "--create", "cycle/2"),
            other.commit({"src/pushed.py": "1\n"}),
            other.git("push", "origin", "cycle/2"),
        )
        operator.api("POST", "cycles", {"title": "Pushed"})
        assert operator.api("POST", "cycles/2/submissions")["head"] == other.tip()
    assert not Stray.objects.exists()
    assert (
        "canary"
        not in operator.page("/projects/shop/") + (Cycle.objects.first().project.store.path / "config").read_text()
    )


def push(agent, repo, old):
    return agent.run("gate", "--hook", feed=f"refs/heads/main {repo.tip('main')} refs/heads/main {old}\n")


def test_the_hook_lets_through_landed_work_and_acknowledged_commits(accepted, agent, operator, repo):
    old = repo.tip()
    accepted()
    agent.run("land", "1")
    assert push(agent, repo, old).code == 0
    repo.commit({"core/auth.py": "by hand\n"}, "Quick fix")
    refused = push(agent, repo, old)
    assert refused.code == 1 and "Quick fix" in refused.out
    assert agent.run("gate", "--hook", feed=f"refs/heads/x {repo.tip()} refs/heads/x {'0' * 40}\n").code == 0
    operator.decide("commits")
    assert (push(agent, repo, old).code, agent.run("gate", "main").code) == (0, 1)


def test_the_hook_stops_deleting_and_rewinding_the_target(agent, repo):
    old, new = repo.tip(), repo.commit({"README.md": "x\n"})
    assert agent.run("gate", "--hook", feed=f"{new} {'0' * 40} refs/heads/main\n").code == 1
    assert "forced push" in agent.run("gate", "--hook", feed=f"{new} {old} refs/heads/main\n").out


@pytest.mark.parametrize("hook", ["pre-push", "pre-receive"])
def test_an_installed_hook_guards_a_real_push(server, repo, tmp_path, hook):
    central = repo.clone(tmp_path / "central.git", "--bare")
    clone = central.clone(tmp_path / "clone")
    operator = server.operator()
    token = operator.add_project(central.path)
    for place in (clone, central):
        server.env["XDG_CONFIG_HOME"] = str(tmp_path / "config")
        assert server.cli("connect", server.url, token, directory=place.path).code == 0
    assert server.cli("install-hook", hook, directory=(clone if hook == "pre-push" else central).path).code == 0

    server.cli("open", "Work", "--switch", directory=clone.path)
    head = clone.commit(WORK)
    assert server.cli("submit", "--wait", directory=clone.path).code == 3
    refused = clone.run("push", "origin", "HEAD:main")
    assert refused.returncode and "did not pass the gate" in refused.stderr + refused.stdout
    operator.decide()
    clone.git("push", "origin", "HEAD:main")
    assert Repository(central.path).tip("main") == head
    assert server.cli("status", "--json", directory=clone.path).json["stage"] == "landed"
    assert operator.queue() == []
