"""A project's rule for who decides also holds where the same thing can be done outside the queue."""

import pytest

from orchestration.models import Stray

from .support.members import colleague, require
from .support.stories import WORK
from .test_pushes import push


@pytest.fixture
def second(agent, operator):
    return colleague(operator, "second", admin=True)


def both(operator, second, kind):
    assert operator.answer(operator.queue(kind))[0]["pending"]
    return second.decide(kind)


def test_one_person_cannot_waive_what_two_accepted(agent, operator, second, repo, worker):
    require(operator, accept={"people": 2})
    agent.work(WORK)
    both(operator, second, "accept")
    repo.commit_on("main", {"src/theirs.py": "BROKEN\n"})
    worker.sweep()
    assert not operator.waive("1", "verify", "Main is <b>broken</b>")["ok"]
    assert "already" in operator.answer(operator.queue("waiver"))[0]["error"]
    assert "Main is &lt;b&gt;broken" in second.page("/")
    given = second.decide("waiver")
    status = agent.status()
    assert status.code == 0 and "waived by operator and second: Main is" in status.reason("verify")

    second.api("POST", f"requests/{given['id']}/revoke")
    assert agent.status().code == 1 and len(operator.queue("waiver")) == 1
    agent.submit({"src/more.py": "y = 1\n"})
    assert not operator.queue("waiver")

    reviewer = colleague(operator, "reviewer", "reviewer")
    require(operator, accept={"role": "reviewer"})
    second.decide("policy")
    with pytest.raises(AssertionError, match="lacks the role reviewer"):
        operator.waive("1", "verify")
    assert reviewer.waive("1", "verify")["next_actor"] == "operator"


def test_one_person_cannot_write_their_way_past_a_plan_that_takes_two(agent, operator, second):
    require(operator, plan={"people": 2})
    agent.run("open", "Plan it", "--full")
    both(operator, second, "plan")
    operator.api("POST", "cycles/1/rows", {"axis": "language", "value": "Go", "reason": "It is Go"})
    assert agent.status("1").gate["plan"] == "waiting"
    agent.run("open", "Plan another", "--full")
    operator.api("POST", "cycles/2/brief", {"path": "lite"})
    assert agent.status("2").gate["plan"] == "waiting"


def test_one_acceptance_does_not_let_through_a_push_that_takes_two(agent, operator, second, repo):
    require(operator, commits={"people": 2})
    old = repo.tip()
    repo.commit({"core/auth.py": "open to all\n"})
    agent.work(WORK)
    assert "Accepting does not acknowledge them" in operator.page("/")
    operator.decide()
    operator.post("/projects/shop/", {"do": "acknowledge", "stray": Stray.objects.get().pk})
    (asked,) = second.queue("commits")
    assert push(agent, repo, old).code == 1
    assert second.answer([asked])[0]["ok"] and not second.queue()
    assert push(agent, repo, old).code == 0


def test_a_revoked_acceptance_no_longer_acknowledges_commits(agent, operator, repo):
    old = repo.tip()
    repo.commit({"core/auth.py": "open to all\n"})
    agent.work(WORK)
    operator.api("POST", f"requests/{operator.decide()['id']}/revoke")
    assert push(agent, repo, old).code == 1


def test_a_wider_boundary_that_takes_two_is_no_tick_on_the_acceptance_card(agent, operator, second):
    require(operator, widening={"people": 2})
    agent.work({"core/new.py": "x = 1\n"})
    agent.run("exception", "--widen", "core/**", "--reason", "It belongs there.")
    assert [request["kind"] for request in operator.queue()] == ["widening"]
