"""How people really work: uncommitted files, commits by hand, stacked cycles and exceptions."""

import io
from pathlib import Path

import pytest

from orchestration.models import Decision, Plea, Stray

from .support.inline import Agent
from .support.repos import Repository
from .support.stories import WORK


def changed_paths(operator, cycle="1"):
    page = operator.page(f"/projects/shop/cycles/{cycle}/diff/").partition('id="diff"')[2]
    return [part.partition("<")[0] for part in page.split('<span class="mono strong">')[1:]]


def test_uncommitted_work_is_submitted_without_touching_anything(agent, operator, repo):
    repo.write({"core/auth.py": "the user's own edit\n", "notes.txt": "mine\n", "src/draft.py": "old\n"})
    agent.open()
    repo.write({**WORK, "src/draft.py": "the agent went on here\n", "src/app.py": None})
    repo.git("add", "src/new.py")

    def everything():
        files = [file for file in repo.path.rglob("*") if file.is_file() and ".git/objects" not in str(file)]
        return {file: (file.read_bytes(), file.stat().st_mtime_ns) for file in files}

    before = everything()
    result = agent.submit(None, "--uncommitted")
    assert everything() == before
    assert (result.code, changed_paths(operator)) == (3, ["src/app.py", "src/draft.py", "src/new.py"])
    assert "left out what was already dirty when the cycle opened: core/auth.py, notes.txt" in result.err
    assert agent.submit(None, "--uncommitted", "--all").requirement("boundary")["paths"] == [
        "core/auth.py",
        "notes.txt",
    ]


def test_a_person_at_a_terminal_is_told_what_they_wait_for_and_an_agent_is_not(agent, monkeypatch):
    assert agent.work(WORK).err == ""
    monkeypatch.setattr(io, "StringIO", type("Terminal", (io.StringIO,), {"isatty": lambda self: True}))
    assert agent.submit({"src/more.py": "y = 2\n"}).err == "... merging with the target\n"
    assert "`cyclegate submit --help`" in agent.run("submit", "--wiat").err


def test_uncommitted_work_on_the_target_lands_in_place(agent, operator, repo):
    repo.write({"core/auth.py": "the user's own edit\n"})
    agent.run("open", "In place", "--boundary", "src/**")
    repo.git("commit", "--allow-empty", "--message", "Nothing")
    repo.write({**WORK, "src/app.py": None})
    assert agent.submit(None, "1", "--uncommitted").code == 3
    operator.decide()
    assert agent.run("land").code == 0
    assert (repo.git("status", "--short"), repo.show("main:src/new.py")) == ("M core/auth.py", "x = 1")
    assert repo.git("log", "-1", "--format=%s") == "In place"


def test_accepted_uncommitted_work_can_be_committed_by_hand(agent, operator, repo):
    agent.run("open", "In place", "--boundary", "src/**", "--branch", "main")
    repo.write(WORK)
    agent.submit(None, "--uncommitted")
    operator.decide()
    repo.commit(message="My own words")
    assert (agent.status().json["stage"], agent.run("gate", "main").code, Stray.objects.count()) == ("landed", 0, 0)


def test_work_on_whatever_branch_is_checked_out_can_be_a_cycle(agent, repo):
    repo.git("switch", "--create", "feature")
    agent.run("open", "Here", "--boundary", "src/**")
    repo.commit(WORK)
    assert agent.submit(None, "1").json["branch"] == "feature"
    assert agent.status().json["id"] == "1"


def test_commits_on_the_target_itself_can_be_a_cycle(agent, operator, repo):
    agent.run("open", "On main", "--boundary", "src/**", "--branch", "main")
    assert agent.submit({"src/new.py": "BROKEN\n"}).gate["verify"] == "fail"
    assert agent.submit(WORK).code == 3
    assert "bypassed" not in operator.page("/")
    operator.decide()
    assert (agent.status().json["stage"], agent.status().code) == ("landed", 0)
    assert operator.api("GET", "projects/shop/commits")["items"] == []


def test_a_persons_commit_amid_work_on_the_target_is_taken_out_of_it(agent, operator, worker, repo):
    agent.run("open", "On main", "--boundary", "src/**", "--branch", "main")
    repo.commit(WORK)
    mine = repo.commit({"core/auth.py": "by hand\n"})
    assert agent.submit({"src/more.py": "y = 2\n"}).gate["boundary"] == "fail"
    assert "yours, and not the agent" in operator.page("/projects/shop/cycles/1/")
    operator.post("/projects/shop/cycles/1/", {"do": "acknowledge", "stray": Stray.objects.get(commit=mine).pk})
    worker.drain()
    assert (agent.status().code, changed_paths(operator)) == (3, ["src/more.py", "src/new.py"])


def test_a_worktree_gives_a_parallel_agent_its_own_checkout(agent, operator, repo):
    second = Agent(
        Repository(agent.run("open", "Parallel", "--boundary", "src/**", "--worktree", "--json").json["worktree"]),
        agent.token,
    )
    assert second.repo.path == Path(f"{repo.path}-cycles/1") and repo.git("branch", "--show-current") == "main"
    assert second.submit(WORK).code == 3
    operator.decide()
    assert second.run("land").code == 0
    assert repo.read("src/new.py") == "x = 1\n"


def test_a_linked_worktree_can_be_the_repository(connect, operator, repo, tmp_path):
    repo.git("worktree", "add", "--detach", tmp_path / "linked")
    agent = connect(Repository(tmp_path / "linked"))
    agent.work(WORK)
    operator.decide()
    assert agent.run("land").code == 0 and repo.read("src/new.py") == "x = 1\n"


def test_a_persons_own_commit_is_shown_and_never_blamed(agent, operator, worker, repo):
    agent.work({"src/first.py": "1\n"})
    agent.open()
    repo.commit(WORK)
    repo.commit_on("main", {"core/auth.py": "by hand\n"}, "Fix the login")
    assert agent.submit().gate["boundary"] == "pass"
    card = operator.page("/")
    assert "Fix the login" in card and "core/auth.py" in card and "Decide this one by itself" in card
    assert not any(outcome["ok"] for outcome in operator.answer(operator.queue()))
    shown = operator.queue(cycle="1")
    operator.decide(cycle="2")
    assert Stray.objects.get().acknowledged_by == "operator"
    assert operator.answer(shown)[0]["ok"]


def test_a_forbidden_edit_moved_onto_the_target_shows_on_the_card(agent, operator, repo):
    agent.open()
    repo.commit({"core/auth.py": "open to all\n"}, "Tidy")
    repo.git("branch", "--force", "main")
    result = agent.submit(WORK)
    assert "1 commit reached the target without the gate" in result.warnings
    assert "core/auth.py" in operator.page("/").partition("without the gate")[2]


def test_a_commit_that_was_not_on_the_card_is_not_acknowledged(agent, operator, repo):
    agent.work(WORK)
    shown = operator.queue()
    repo.commit_on("main", {"core/auth.py": "slipped in\n"})
    assert not operator.answer(shown)[0]["ok"]
    assert Stray.objects.get().acknowledged_by == ""


def test_a_rewritten_target_makes_runs_stale_and_drops_the_acceptance(agent, operator, worker, repo):
    before = repo.tip()
    repo.commit({"src/unwanted.py": "x\n"})
    agent.work(WORK)
    operator.decide()
    repo.git("branch", "--force", "main", before)
    assert agent.status().code == 3
    worker.drain()
    assert (agent.status().gate["accept"], agent.status().reason("change")) == ("stale", "2 files, merges cleanly")
    assert "main was rewritten" in operator.page("/")


def test_a_failure_is_not_retried_just_because_the_target_moved(agent, worker, repo):
    agent.work({"src/app.py": "BROKEN\n"})
    repo.commit_on("main", {"core/new.py": "1\n"})
    worker.sweep()
    status = agent.status()
    assert (status.gate["verify"], status.gate["boundary"], status.json["running"]) == ("fail", "stale", False)


def test_after_a_conflict_only_the_resolution_needs_another_look(agent, operator, worker, repo):
    agent.work({**WORK, **repo.edit("src/app.py", "line_3 = 3", "line_3 = 'ours'")})
    operator.decide()
    repo.git("switch", "main")
    repo.commit(repo.edit("src/app.py", "line_3 = 3", "line_3 = 'theirs'"))
    repo.git("switch", "cycle/1")
    worker.sweep()
    assert agent.status().gate["change"] == "fail"
    repo.git("merge", "--strategy-option=ours", "main")
    assert agent.submit().gate["accept"] == "stale"
    page = operator.page("/projects/shop/cycles/1/diff/?since=judged").partition('id="diff"')[2]
    assert "src/app.py" in page and "src/new.py" not in page


@pytest.mark.parametrize("method", ["merge", "squash", "fast-forward"])
@pytest.mark.parametrize("submitted", ["before the parent lands", "after it"])
def test_a_stacked_cycle_is_judged_on_its_own_change(agent, operator, worker, repo, method, submitted):
    operator.configure(merge_method=method)
    agent.work({"core/auth.py": "version = 1\n", "src/parent.py": "a = 1\n"}, boundary="**")
    agent.open("--after", "1")
    repo.commit({"src/parent.py": "a = 2\n"})
    if submitted == "before the parent lands":
        child = agent.submit()
        assert (child.gate["boundary"], child.gate["dependencies"], operator.queue(cycle="2")) == (
            "pass",
            "waiting",
            [],
        )
    repo.commit_on("main", {"README.md": "moved on\n"})
    agent.status("1"), worker.drain()
    operator.decide(cycle="1")
    if submitted == "before the parent lands":
        operator.decide(cycle="2")
        assert "Land that one first" in agent.run("land", "2").err
    assert agent.run("land", "1").code == 0
    if submitted == "after it":
        assert agent.submit().reason("change").startswith("1 file,")
        operator.decide(cycle="2")
    assert agent.run("land", "2").code == 0
    assert [repo.show(f"main:{name}") for name in ("src/parent.py", "core/auth.py", "README.md")] == [
        "a = 2",
        "version = 1",
        "moved on",
    ]
    assert Decision.objects.count() == 2


def test_a_stacked_cycle_waits_for_its_parent_and_falls_with_it(agent, operator, worker, repo):
    agent.open()
    repo.commit({"src/parent.py": "1\n"})
    assert "no clean submission yet" in agent.work(WORK, "--after", "1").reason("change")
    agent.submit(None, "1"), worker.drain()
    assert agent.status("2").gate["verify"] == "pass"
    agent.run("cancel", "1")
    assert agent.status("2").gate["dependencies"] == "fail"


def test_exceptions_are_granted_one_by_one_and_accepted_in_one_visit(agent, operator, worker, repo):
    agent.work({"core/auth.py": "needed\n", "src/app.py": "BROKEN\n"})
    assert "still leave core/auth.py outside" in agent.run("exception", "--widen", "docs/**", "--reason", "x").err
    agent.run("exception", "--widen", "core/auth.py", "--reason", "The retry needs the session.")
    assert operator.queue() == []
    agent.run("exception", "--waive", "verify", "--reason", "The word is in a fixture.")
    (request,) = operator.queue()
    assert (agent.status().code, len(request["exceptions"])) == (3, 2)
    assert "The retry needs the session." in operator.page("/")
    assert "Tick each exception" in operator.answer([request], grants=request["exceptions"][:1])[0]["error"]

    operator.decide(grants=request["exceptions"], land=True)
    worker.drain()
    status = agent.status()
    assert (status.json["stage"], status.code, status.gate["boundary"], status.gate["verify"]) == (
        "landed",
        0,
        "pass",
        "waived",
    )
    assert repo.show("main:core/auth.py") == "needed" and operator.queue() == []


def test_an_exception_that_is_reworded_is_a_new_subject(agent, operator):
    agent.work({"core/auth.py": "needed\n"})
    agent.run("exception", "--widen", "core/auth.py", "--reason", "Just this.")
    shown = operator.queue()
    agent.run("exception", "--widen", "**", "--reason", "Just this.")
    assert not operator.answer(shown, grants=[Plea.objects.get().pk])[0]["ok"]


def test_a_waiver_for_a_path_lasts_while_that_file_is_unchanged(agent, operator):
    agent.work({"core/auth.py": "needed\n"})
    agent.run("exception", "--waive", "boundary", "--reason", "Needed.")
    operator.decide(grants=operator.queue()[0]["exceptions"])
    assert agent.status().code == 0
    assert agent.submit(WORK).gate["boundary"] == "waived"
    assert agent.submit({"core/other.py": "x\n"}).requirement("boundary")["paths"] == ["core/other.py"]
    assert agent.submit({"core/other.py": None, "core/auth.py": "more\n"}).gate["boundary"] == "fail"
