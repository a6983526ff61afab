"""How far a waiver reaches, and asking for one while the target moves."""

from orchestration.models import Notice, Run

from .support.stories import WORK, accept


def two_checks(operator, worker):
    operator.configure(checks=[{"verify": "false # known flaky"}, {"verify": "test ! -e core/x -o ! -e src/new.py"}])
    worker.drain()


def test_a_verify_waiver_does_not_cover_a_new_failure_of_another_check(agent, operator, worker, repo):
    two_checks(operator, worker)
    assert agent.work(WORK).reason("verify").startswith("1 of 2 checks")
    operator.waive("1", "verify", "The first check is known to be flaky")
    operator.decide()
    repo.commit_on("main", {"core/x": "1\n"})  # Together with the cycle, this breaks the second check.
    worker.sweep()
    status = agent.status()
    assert status.code != 0, status.reason("verify")


def test_a_verify_waiver_does_not_go_green_while_another_check_is_queued(agent, operator, worker, repo):
    two_checks(operator, worker)
    agent.work(WORK)
    operator.waive("1", "verify", "The first check is known to be flaky")
    operator.decide()
    repo.commit_on("main", {"core/other": "1\n"})
    agent.status()
    worker.step(), worker.step()  # the merge, and the first check
    assert Run.objects.filter(kind="verify", position=1).latest("id").state == "queued"
    assert agent.run("gate", "cycle/1").code != 0


def test_an_exception_asked_after_acceptance_reaches_the_operator(agent, operator, worker, repo):
    agent.work(WORK)
    operator.decide()
    repo.commit_on("main", {"src/theirs.py": "BROKEN\n"})
    worker.sweep()
    assert "also fails on the target" in agent.status().reason("verify")
    mails = Notice.objects.count()
    assert agent.run("exception", "--waive", "verify", "--reason", "main is broken").code == 0
    assert operator.queue() or Notice.objects.count() > mails, agent.status().json["next"]


def test_an_exception_can_be_granted_while_the_target_is_rechecked(agent, operator, worker, repo):
    accept(agent, operator, repo, {"src/first.py": "1\n"})
    agent.work({"src/app.py": "BROKEN\n"})
    agent.run("exception", "--waive", "verify", "--reason", "A fixture.")
    (shown,) = operator.queue()
    operator.api("POST", "cycles/1/land")
    worker.step()
    assert operator.queue() == [shown]
    (outcome,) = operator.answer([shown], grants=shown["exceptions"])
    assert outcome["ok"], outcome


def test_a_lapsed_path_waiver_can_be_asked_for_again(agent, operator, worker, repo):
    agent.work(repo.edit("src/app.py", "line_1 = 1\n", "line_1 = 'ours'\n"), boundary="docs/**")
    agent.run("exception", "--waive", "boundary", "--reason", "Needed.")
    operator.decide(grants=operator.queue()[0]["exceptions"])
    repo.git("switch", "main")
    repo.commit(repo.edit("src/app.py", "line_18 = 18", "line_18 = 'theirs'"))
    repo.git("switch", "cycle/1")
    worker.sweep()
    if agent.status().code:
        agent.submit(), agent.run("exception", "--waive", "boundary", "--reason", "Needed.")
        assert operator.queue(), agent.status().json["next"]
