"""What a role in a project allows, where that turns on more than the route. `test_access.py` walks the routes."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from orchestration.actions.base import record, writing
from orchestration.models import Project
from orchestration.queries import access
from orchestration.queries.history import WAIT_HEADER
from orchestration.rules.errors import Forbidden

from .support.inline import Bearer
from .support.members import colleague, require


def test_a_token_is_no_more_than_its_maker_and_ends_with_their_role(agent, operator):
    maker, admin = colleague(operator, "maker", "reviewer", "coordinator"), colleague(operator, "admin", admin=True)

    def make(name, *roles):
        return maker.send("POST", "/api/v1/projects/shop/tokens", {"name": name, "roles": roles}).status_code

    assert (make("a", "writer", "runner"), make("a", "contract_owner"), make("bot", "reviewer")) == (403, 403, 409)
    writes, reviews = (Bearer(maker.token("shop", role, name=role)) for role in ("writer", "reviewer"))
    assert [token["name"] for token in maker.api("GET", "projects/shop/tokens")["items"]] == ["writer", "reviewer"]
    code, theirs = Bearer(maker.api("POST", "projects/shop/codes")["code"]), Bearer(admin.token("shop", "writer"))
    operator.api("PATCH", "projects/shop/members", {"roles": {"maker": ["reviewer"]}})
    operator.api("PATCH", f"people/{admin.user.pk}", {"admin": False})
    assert [each.send("GET", "/api/v1/me").status_code for each in (writes, reviews, theirs)] == [401, 200, 401]
    assert code.send("POST", "/api/v1/connection").status_code == 403


def test_only_an_administrator_opens_the_sandbox_to_the_host(agent, operator):
    operator.configure(sockets=["/run/shop"], require_isolation=True)
    runs_it = colleague(operator, "second", "operator")
    wishes = {"sockets": [], "copy_in": [".env"], "screen_hosts": ["fonts.example.org"], "require_isolation": False}
    for name, value in wishes.items():
        refused = runs_it.send("PATCH", "/api/v1/projects/shop", {"conventions": {name: value}})
        assert refused.status_code == 403 and "Only an administrator" in refused.text
    form = {"timeout": 60, "turns": "auto", "default_path": "lite", "merge_method": "merge", "sockets": "/run/other"}
    assert runs_it.post("/projects/shop/conventions/", form).status_code == 302
    now = Project.objects.get().conventions
    assert (now.timeout, now.sockets, now.require_isolation) == (60, ["/run/shop"], True)


def test_a_coordinator_proposes_a_contract_owner_pins_and_a_reviewer_decides_only_if_named(agent, operator):
    lead, owner, reviewer = (colleague(operator, role, role) for role in ("coordinator", "contract_owner", "reviewer"))
    agent.open()
    pin = {"axis": "language", "reason": "It moved", "affects": "All of it"}
    owner.api("POST", "cycles/1/rows", pin | {"value": "Go"})
    assert not operator.queue()
    lead.api("POST", "cycles/1/rows", pin | {"value": "Rust"})
    assert "lacks the role operator" in reviewer.answer(reviewer.queue("plan"))[0]["error"]
    assert "This waits for an operator" in reviewer.page("/") and 'value="approve:' not in lead.page("/")
    require(operator, plan={"role": "reviewer"})
    assert 'value="approve:' in reviewer.page("/")
    reviewer.decide("plan")


def test_a_newcomer_hears_nothing_until_they_are_added_and_a_forgotten_check_refuses(agent, operator):
    person = colleague(operator, "second")
    assert "You are in no project yet" in person.page("/") and "roles-second" not in operator.page(
        "/projects/shop/people/"
    )
    agent.run("ask", "Which?")
    quiet = person.browser.get("/live/?after=0&wait=5")
    assert quiet.json()["event"] == 0 and WAIT_HEADER in quiet
    operator.post("/projects/shop/people/", {"do": "roles", "newcomer": "second", "newcomer-roles": "coordinator"})
    assert WAIT_HEADER not in person.browser.get("/live/?after=0&wait=5") and "Which?" in person.page("/")
    actor, project = access.person(person.user), Project.objects.get()
    with pytest.raises(Forbidden):
        actor.require_role("open a cycle", "coordinator")
    with pytest.raises(Forbidden), writing():
        record(actor, "something.new", "did what nobody checked", project)
    with CaptureQueriesContext(connection) as queries:
        access.person(operator.user).require_person("waive", within=project.pk)
    assert not queries
