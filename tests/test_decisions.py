"""A decision counts for its subject and nothing else, and only a person makes one."""

import re
import threading

import pytest
from django.db import connection
from django.test import Client
from django.urls import get_resolver

from orchestration.actions import requests
from orchestration.models import Decision, Event, Notice, Project, Request, Run, Token, Waiver
from orchestration.rules.roles import ROLES, Actor

from .support.inline import Agent

WORK = {"src/retry.py": "if failed:\n    retry()\nfinish()\n"}


def test_an_honest_cycle_takes_one_decision(agent, operator, repo):
    submitted = agent.work(WORK)
    assert (submitted.code, submitted.json["stage"], submitted.json["ok"]) == (3, "review", False)
    assert submitted.gate == dict.fromkeys(
        ("contract", "change", "boundary", "protected", "drift", "verify"), "pass"
    ) | {"accept": "waiting"}
    assert agent.run("gate", "HEAD").code == 3

    operator.decide(note="Nice")
    status = agent.status()
    assert (status.code, status.json["stage"], status.json["ok"], status.json["head"]) == (
        0,
        "accepted",
        True,
        repo.tip(),
    )
    assert agent.run("gate", "HEAD").code == 0
    assert agent.run("gate", "main").code == 1
    assert Decision.objects.count() == 1


def test_a_failure_goes_back_to_the_agent_and_not_to_the_queue(agent, operator, repo):
    agent.open()
    repo.commit({"src/app.py": "BROKEN\n", "core/auth.py": "pass\n"})
    result = agent.run("submit", "--wait", "--exit-code", "0")
    assert result.code == 1
    assert f"cycle 1 at {repo.tip()[:7]}: blocked" in result.out
    assert "FAIL P0  boundary   core/auth.py is outside src/**" in result.out
    assert "(you reported 0); it passes on the target" in result.out
    assert "next: writer: undo the change to core/auth.py" in result.out
    assert "src/app.py:1:BROKEN" in agent.log()
    assert operator.queue() == []
    assert not Notice.objects.exists()


def test_reindenting_one_line_loses_the_acceptance(agent, operator, repo):
    agent.work(WORK)
    operator.decide()
    repo.write(repo.edit("src/retry.py", "finish()", "    finish()"))
    repo.git("commit", "--amend", "--all", "--no-edit")
    again = agent.submit()
    assert (again.code, again.gate["accept"]) == (3, "stale")
    assert "1 file since you last judged it" in operator.page("/")


def test_a_clean_rebase_keeps_the_acceptance_and_runs_the_checks_again(agent, operator, repo):
    agent.work(WORK)
    operator.decide()
    repo.commit_on("main", {"core/new.py": "x = 1\n"})
    repo.git("rebase", "main")
    assert agent.run("submit").code == 0
    assert agent.status().code == 3
    assert agent.run("wait").code == 0
    assert Run.objects.filter(kind="verify", commit=repo.tip(), exit_code=0).exists()
    assert Decision.objects.count() == 1


def test_in_a_batch_of_three_the_one_that_moved_is_refused(agent, operator):
    for number in range(3):
        agent.work({f"src/{number}.py": "x = 1\n"})
    on_screen = operator.queue()
    agent.submit({"src/late.py": "x = 2\n"})
    outcomes = operator.answer(on_screen)
    assert [outcome["ok"] for outcome in outcomes] == [True, True, False]
    assert "changed after you opened it" in outcomes[2]["error"]
    assert [agent.status(cycle).code for cycle in "123"] == [0, 0, 3]


def test_a_wrong_subject_decides_nothing(agent, operator):
    agent.work(WORK)
    (request,) = operator.queue()
    assert not operator.answer([request | {"subject": "0" * 64}])[0]["ok"]
    assert operator.answer([request])[0]["ok"]


def test_a_commit_after_approval_makes_status_fail(agent, operator, repo):
    agent.work(WORK)
    operator.decide()
    accepted = repo.tip()
    repo.commit({"src/more.py": "x = 1\n"})
    status = agent.status()
    assert (status.code, status.json["ok"], status.gate["accept"]) == (1, False, "stale")
    assert [agent.run("gate", rev).code for rev in ("cycle/1", accepted)] == [1, 0]
    assert agent.run("land").code == 1


def test_a_commit_in_a_clone_that_the_server_cannot_see_makes_status_fail_too(connect, operator, repo, tmp_path):
    agent = connect(repo, works_in=repo.clone(tmp_path / "clone"))
    agent.work(WORK)
    operator.decide()
    assert agent.status().code == 0
    agent.repo.commit({"src/more.py": "x = 1\n"})
    assert agent.status().code == 1


def test_bookkeeping_makes_nothing_stale(agent, operator, repo):
    agent.work(WORK)
    operator.decide()
    repo.commit({".cdd/unreleased/1/closeout.md": "Done.\n"})
    assert agent.status().code == 0
    assert agent.submit().code == 0
    assert agent.submit({".cdd/hook.py": "print()\n"}).gate["boundary"] == "fail"


def test_widening_the_boundary_takes_a_person_and_voids_the_green(agent, operator, worker):
    agent.work(WORK)
    operator.decide()
    agent.run("revise", "--boundary", "**")
    worker.drain()
    status = agent.status()
    assert status.code == 3
    assert (status.gate["plan"], status.gate["verify"], status.gate["accept"]) == ("waiting", "stale", "stale")
    assert "<ins>**</ins>" in operator.page("/")

    operator.decide("plan")
    worker.drain()
    assert agent.status().gate["verify"] == "pass"
    assert len(operator.queue("accept")) == 1


def test_going_back_to_an_approved_brief_takes_a_person_again(agent, operator):
    agent.open("--full")
    operator.decide("plan")
    operator.api("POST", "cycles/1/brief", {"boundary": ["src/one.py"]})
    operator.decide("plan")
    agent.run("revise", "--boundary", "src/**")
    assert agent.status().gate["plan"] == "waiting"


def test_a_new_command_runs_only_once_a_person_approves_it(agent, operator, worker):
    submitted = agent.work(WORK, "--verify", "echo the agent chose this")
    assert (submitted.code, submitted.gate["plan"], submitted.gate["verify"]) == (3, "waiting", "waiting")
    assert agent.run("rerun", "--wait").code == 3
    assert not Run.objects.filter(kind="verify").exists()

    operator.decide("plan")
    worker.drain()
    assert "the agent chose this" in agent.log()


def test_the_full_path_waits_for_the_plan_before_dispatch(agent, operator):
    agent.open("--full", "--plan", "Add a retry loop.")
    refused = agent.run("prompt", "--role", "writer")
    assert refused.code == 1 and "approve the plan" in refused.err
    assert agent.run("prompt", "--role", "coordinator").out.startswith("You are γ.")

    operator.decide("plan", outcome="revise", note="Say how often.")
    woken = agent.run("wait")
    assert woken.code == 1 and "note: Say how often." in woken.out
    agent.run("revise", "--plan", "Retry three times.")
    operator.decide("plan", note="Go on.")
    assert "operator approved the plan\nnote: Go on." in agent.run("wait").out
    assert agent.run("prompt", "--role", "writer").code == 0


def test_an_unpinned_row_blocks_dispatch_and_tells_the_operator(agent, operator, worker, tmp_path):
    (tmp_path / "brief.yaml").write_text("contract:\n  language: α decides\n")
    agent.open("-f", tmp_path / "brief.yaml")
    refused = agent.run("prompt")
    assert refused.code == 1 and "not pinned: Language" in refused.err
    assert agent.status().gate["contract"] == "fail"
    assert "pin every contract row" in operator.page("/")
    worker.sweep()
    assert "You need to unblock a cycle" in operator.page("/settings/deliveries/")


@pytest.mark.parametrize("outcome", ["reject", "revise"])
def test_a_no_stands_until_the_work_changes(agent, operator, outcome):
    agent.work(WORK)
    operator.decide(outcome=outcome, note="Use the existing helper.")
    woken = agent.run("wait")
    assert woken.code == 1 and "Use the existing helper." in woken.out
    assert agent.submit().gate["accept"] == "fail"
    assert operator.queue() == []
    assert agent.submit({"src/retry.py": "helper()\n"}).code == 3


def test_a_revoked_acceptance_is_asked_for_again(agent, operator):
    agent.work(WORK)
    request = operator.decide()
    operator.api("POST", f"requests/{request['id']}/revoke")
    assert agent.run("gate", "HEAD").code == 3
    assert len(operator.queue("accept")) == 1
    assert list(Decision.objects.values_list("outcome", flat=True)) == ["approve", "revoke"]


def test_a_question_is_answered_with_an_option_and_asked_only_once(agent, operator):
    agent.open()
    question = ("ask", "Which queue?", "--option", "Redis", "--option", "SQLite", "--json")
    asked = agent.run(*question).json
    assert agent.run(*question).json["id"] == asked["id"] and asked["cycle"] == "1"
    assert "not one of the options" in operator.answer([asked], option="Kafka")[0]["error"]
    operator.decide("question", option="SQLite", note="Fewer parts.")
    answer = agent.run("wait", "--request", asked["id"])
    assert (answer.code, answer.out) == (0, "operator answered the question\noption: SQLite\nnote: Fewer parts.\n")
    assert (
        "SQLite" in agent.run("issue", "view", "1", "--json", "title,body,state,comments").json["comments"][0]["body"]
    )


def _paths(patterns, prefix="/"):
    for pattern in patterns:
        if hasattr(pattern, "url_patterns"):
            yield from _paths(pattern.url_patterns, prefix + str(pattern.pattern))
        else:
            yield prefix + str(pattern.pattern)


def every_address(request):
    values = {"slug": "shop", "key": "1", "id": "1", "tab": "diff", "role": "writer", "name": "cli.md", "code": "x"}
    for path in _paths(get_resolver().url_patterns):
        numbered = {"id": request["id"]} if "requests/" in path else {}
        yield re.sub(
            r"<(?:\w+:)?(\w+)>", lambda part, more=numbered: str((values | more).get(part[1], request["id"])), path
        )


def test_no_address_lets_an_agent_decide_waive_confirm_or_write_a_result(agent, operator, repo):
    agent.work(WORK)
    agent.work({"src/app.py": "BROKEN\n"})
    (request,) = operator.queue()
    answer = {"request": request["id"], "subject": request["subject"], "outcome": "approve"}
    waiver = {"requirement": "verify", "reason": "x", "subject": operator.api("GET", "cycles/2/waivers")["verify"]}
    bodies = [
        {"items": [answer]},
        waiver,
        {"verify": "true"},
        {"name": "x", "roles": ["writer"]},
        {"repository": str(repo.path)},
        {"ids": [1]},
    ]
    client = Client(HTTP_HOST="127.0.0.1", headers={"Authorization": f"Bearer {operator.token('shop', *ROLES)}"})

    def state():
        results = Run.objects.filter(state="done").values_list("pk", "exit_code")
        return (
            Decision.objects.count(),
            Waiver.objects.count(),
            Token.objects.count(),
            set(results),
            list(Project.objects.values()),
        )

    before = state()
    for path in [*every_address(request), "/api/v1/cycles/2/waivers"]:
        for method in ("GET", "POST", "PATCH", "PUT", "DELETE"):
            for body in bodies if method != "GET" else [{}]:
                response = getattr(client, method.lower())(path, body, content_type="application/json")
                assert response.status_code < 500 or path == "/healthz"
                if not path.startswith(("/api/", "/login/", "/healthz", "/unsubscribe/", "/metrics")):
                    assert response.status_code in (302, 405), path
    assert state() == before
    refused = client.post("/api/v1/decisions", bodies[0], content_type="application/json")
    assert refused.status_code == 403 and "Wait for the operator" in refused.text


def test_a_token_keeps_to_its_roles_and_its_project(agent, operator, connect, repo, tmp_path):
    agent.open()
    assert "needs the role coordinator" in Agent(repo, operator.token("shop", "writer")).run("open", "More").err
    assert Agent(repo, operator.token("shop", "reviewer")).run("submit").code == 1
    assert Agent(repo, operator.token("shop", "visual_judge")).run("status", "1").code == 1
    assert connect(repo.clone(tmp_path / "other"), slug="other").run("status", "1").code == 2
    operator.post("/projects/shop/", {"do": "revoke", "token": Token.objects.earliest("id").pk})
    assert "revoked" in agent.run("status").err


def test_fetching_every_address_changes_nothing(agent, operator):
    agent.work(WORK)
    agent.run("ask", "Which?")
    events = Event.objects.count()
    for path in every_address(operator.queue()[0]):
        for method in ("GET", "HEAD"):
            operator.send(method, path)
    assert Event.objects.count() == events and not Decision.objects.exists()


def test_approve_racing_reject_gives_one_decision_and_one_event(agent, operator):
    agent.work(WORK)
    (request,) = operator.queue()
    outcomes, together = [], threading.Barrier(2)

    def decide(outcome):
        together.wait()
        answer = requests.Answer(request=request["id"], subject=request["subject"], outcome=outcome)
        outcomes.extend(requests.decide(Actor("operator", is_person=True, is_admin=True), [answer]))
        connection.close()

    threads = [threading.Thread(target=decide, args=[outcome]) for outcome in ("approve", "reject")]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert sorted(bool(outcome.error) for outcome in outcomes) == [False, True]
    assert (Decision.objects.count(), Event.objects.filter(kind="request.decided").count()) == (1, 1)


def test_a_call_sent_twice_with_one_key_has_one_effect(agent, operator):
    def send(title):
        return operator.send("POST", "/api/v1/cycles", {"title": title}, **{"Idempotency-Key": "abc"})

    assert send("Once").json() == send("Once").json()
    assert send("Another").json()["error"]["code"] == "key_reused"
    assert operator.api("GET", "cycles")["count"] == 1


def test_an_empty_change_is_blocked_until_it_is_waived(agent, operator):
    agent.open()
    empty = agent.submit()
    assert (empty.code, empty.gate["change"]) == (1, "fail")
    assert operator.queue() == []
    operator.waive("1", "change")
    operator.decide()
    assert (agent.status().code, agent.status().gate["change"]) == (0, "waived")


def test_having_no_command_is_unknown_until_it_is_waived(connect, operator, repo):
    agent = connect(repo, verify="")
    assert (agent.work(WORK).gate["verify"], agent.status().code) == ("unknown", 1)
    operator.waive("1", "verify")
    assert agent.status().gate["verify"] == "waived"
    assert agent.submit({"src/other.py": "x = 1\n"}).gate["verify"] == "unknown"


@pytest.mark.parametrize(
    ("requirement", "reason", "said"),
    [
        ("accept", "x", "cannot be waived"),
        ("plan", "x", "cannot be waived"),
        ("verify", " ", "written reason"),
        ("boundary", "x", "nothing to waive"),
    ],
)
def test_what_cannot_be_waived(agent, operator, requirement, reason, said):
    agent.work({"src/app.py": "BROKEN\n"})
    subject = operator.api("GET", "cycles/1/waivers")["verify"]
    body = {"requirement": requirement, "reason": reason, "subject": subject}
    assert said in operator.send("POST", "/api/v1/cycles/1/waivers", body).text
    assert not Waiver.objects.exists()


def test_a_waiver_cannot_reach_a_later_submission(agent, operator):
    agent.work({"core/a.py": "1\n"})
    seen = operator.api("GET", "cycles/1/waivers")["boundary"]
    agent.submit({"core/b.py": "2\n"})
    body = {"requirement": "boundary", "reason": "Only a.py", "subject": seen}
    assert operator.send("POST", "/api/v1/cycles/1/waivers", body).status_code == 409


def test_a_hostile_page_gets_nowhere(agent, operator):
    agent.work(WORK)
    (request,) = operator.queue()
    body = {"items": [{"request": request["id"], "subject": request["subject"], "outcome": "approve"}]}
    for path in ("/", "/healthz", "/api/v1/requests", "/static/cyclegate/base.css"):
        assert operator.browser.get(path, HTTP_HOST="evil.example").status_code == 400
    for headers in ({"Origin": "http://evil.example"}, {"Origin": "http://127.0.0.1:3000"}, {"X-CSRFToken": ""}):
        assert operator.send("POST", "/api/v1/decisions", body, **headers).status_code == 403
        assert operator.send("POST", "/decide/", body, **headers).status_code == 403
    page = operator.browser.get("/")
    assert page["X-Frame-Options"] == "DENY" and "default-src 'self'" in page["Content-Security-Policy"]
    stranger = Client(HTTP_HOST="127.0.0.1")
    assert (stranger.get("/").status_code, stranger.get("/api/v1/requests").status_code) == (302, 401)
    assert not Decision.objects.exists()


@pytest.mark.parametrize("tampering", ["edit", "delete", "forge"])
def test_a_broken_history_blocks(agent, operator, worker, tampering):
    agent.work(WORK)
    if tampering == "forge":
        request = Request.objects.get()
        identity = request.inspection.change.identity
        Decision.objects.create(
            request=request, outcome="approve", by="operator", revision=request.revision, identity=identity, event=1
        )
    else:
        operator.decide()
        assert agent.run("gate", "HEAD").code == 0
        events = Event.objects.filter(kind="work.submitted")
        events.update(actor="someone else") if tampering == "edit" else events.delete()
        worker.messages.append(("tidy", []))
        worker.drain()
    refused = agent.run("gate", "HEAD")
    assert refused.code == 1 and "history" in refused.out
