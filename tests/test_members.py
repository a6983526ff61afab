import pytest

from orchestration.models import Decision

from .support.members import colleague, require
from .support.stories import WORK


@pytest.fixture
def second(agent, operator):
    return colleague(operator, "second", admin=True)


def test_half_of_a_two_person_acceptance_is_no_acceptance(agent, operator, second):
    require(operator, accept={"people": 2})
    agent.work(WORK)
    (request,) = operator.queue()
    (first,) = operator.answer([request], land=True)
    assert (first["ok"], first["pending"]) == (False, True)
    assert "already" in operator.answer([request])[0]["error"]
    assert not any(row["ok"] for row in operator.answer([request, request]))
    now = agent.run("requests", "--json").json["items"][0]
    assert (now["state"], now["decision"], now["first_approval_by"]) == ("open", None, "operator")
    assert (agent.status().code, agent.run("land").code, Decision.objects.count()) == (3, 1, 0)
    assert "Not approved yet" in second.page("/")
    second.decide()
    assert "operator and second" in agent.status().reason("accept") and agent.status().code == 0


def test_a_first_approval_does_not_outlive_its_subject_and_one_can_refuse(agent, operator, second):
    require(operator, plan={"people": 2})
    agent.run("open", "Plan it", "--full")
    operator.answer(operator.queue())
    agent.run("revise", "1", "--title", "Something else")
    assert second.answer(second.queue())[0]["pending"]
    operator.decide("plan", outcome="reject")


def test_two_people_must_give_the_same_answer(agent, operator, second):
    require(operator, question={"people": 2})
    asked = [agent.run("ask", "Which?", "--option", "A", "--option", "B", "--json").json]
    operator.answer(asked, option="A")
    assert "operator answered “A”" in second.answer(asked, option="B")[0]["error"]
    path = f"/api/v1/requests/{asked[0]['id']}/approval"
    assert (second.send("DELETE", path).status_code, operator.send("DELETE", path).status_code) == (409, 200)
    assert second.answer(asked, option="B")[0]["pending"]
    operator.decide("question", option="B")
    assert "second and operator answered" in agent.run("wait", "--request", asked[0]["id"]).out


def test_someone_who_lost_the_role_no_longer_counts(agent, operator):
    second, third, fourth = (colleague(operator, name, "reviewer") for name in ("second", "third", "fourth"))
    require(operator, question={"people": 2, "role": "reviewer"})
    asked = [agent.run("ask", "May I?", "--json").json]
    assert "lacks the role reviewer" in operator.answer(asked, "reject")[0]["error"]
    second.answer(asked)
    operator.api("PATCH", "projects/shop/members", {"roles": {"second": []}})
    assert third.answer(asked)[0]["pending"]
    fourth.decide("question")
    assert operator.send("POST", f"/api/v1/requests/{asked[0]['id']}/revoke").status_code == 403


def test_the_rule_for_a_contract_row_holds_at_the_desk_too(agent, operator):
    owner = colleague(operator, "owner", "contract_owner")
    require(operator, escalation={"role": "contract_owner"})
    agent.open()
    operator.api("POST", "cycles/1/escalations", {"axis": "language", "question": "Go?"})
    pin = ("POST", "/api/v1/cycles/1/rows", {"axis": "language", "value": "Go", "reason": "It is Go"})
    assert (operator.send(*pin).status_code, owner.send(*pin).status_code) == (403, 200)


def test_a_viewer_decides_nothing_and_is_given_nothing(agent, operator):
    viewer = colleague(operator, "viewer", "viewer")
    asked = agent.run("ask", "May I?", "--json").json
    assert "only a viewer" in viewer.answer([asked])[0]["error"]
    assert operator.send("POST", f"/api/v1/requests/{asked['id']}/assign", {"to": "viewer"}).status_code == 403


def test_roles_and_rules_are_set_on_the_page_and_never_lock_a_project(agent, operator, second):
    path, people = "/projects/shop/people/", {"do": "roles", "person": ["operator", "second"]}
    rules = {"do": "policy", "people-accept": 2, "role-accept": "operator"}
    operator.post(path, people | {"roles-operator": "operator"})
    refused = operator.post(path, rules)
    assert refused.status_code == 422 and "two operators, and 1 account could" in refused.text
    assert "Only an operator" in second.post(path, people | {"roles-second": "operator"}).text
    operator.post(path, people | {"roles-operator": "operator", "roles-second": ["operator", "reviewer"]})
    operator.post(path, rules)
    assert operator.post(path, people | {"roles-operator": "operator"}).status_code == 422
    assert operator.api("GET", "projects/shop/members") == {
        "roles": {"operator": ["operator"], "second": ["operator", "reviewer"]},
        "policy": {"accept": {"people": 2, "role": "operator"}},
    }


def test_one_person_cannot_lift_a_rule_that_takes_two_unless_nobody_else_is_left(agent, operator, second):
    def rules():
        return operator.api("GET", "projects/shop/members")["policy"]

    two = {"people": 2, "role": ""}
    require(operator, accept=two)
    operator.post("/projects/shop/people/", {"do": "policy"})
    assert "Nothing has changed yet" in operator.page("/projects/shop/people/") and rules() == {"accept": two}
    assert "Any one operator</strong>, in place of two people" in second.page("/")
    assert "already" in operator.answer(operator.queue())[0]["error"]
    require(operator, accept=two, plan=two)  # Stricter rules hold at once, and overtake the wish.
    assert operator.queue() == []
    assert operator.api("PUT", "projects/shop/policy", {"policy": {"plan": two}})["request"]
    second.decide("policy")
    assert rules() == {"plan": two}
    (other,) = (each["id"] for each in operator.api("GET", "people")["items"] if each["username"] == "second")
    operator.api("PATCH", f"people/{other}", {"active": False})
    require(operator)
    assert rules() == {}


def test_an_operator_without_the_role_leaves_the_loosening_to_two_who_have_it(agent, operator):
    first, second = (colleague(operator, name, "reviewer") for name in ("first", "second"))
    require(operator, accept={"people": 2, "role": "reviewer"})
    require(operator)
    assert "lacks the role reviewer" in operator.answer(operator.queue())[0]["error"]
    assert first.answer(first.queue())[0]["pending"]
    second.decide("policy")
    assert operator.api("GET", "projects/shop/members")["policy"] == {}
