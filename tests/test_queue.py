import html
import re
import unicodedata
from datetime import timedelta
from urllib.parse import quote

from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from orchestration.client.api import Api
from orchestration.models import Decision, Event, Waiver

from .support.members import colleague
from .support.stories import WORK, role


def ask(agent, question, *more):
    return agent.run("ask", question, "--json", *more).json


def form_of(page):
    fields = re.findall(r'<input type="hidden" name="([^"]+)" value="([^"]*)"', page)
    return dict(fields) | {"request": [value for name, value in fields if name == "request"]}


def cards(page):
    return [html.unescape(label) for label in re.findall(r'<article class="card[^>]* aria-label="\w+: ([^"]*)"', page)]


def revoke(operator, request, **body):
    return operator.send("POST", f"/api/v1/requests/{request['id']}/revoke", body)


def test_rounds_keep_a_cycle_together_and_the_longest_wait_comes_first(agent, operator):
    for title in ("One", "Two"):
        agent.run("open", title)
    for question, cycle in (("A", "2"), ("B", "1"), ("C", "2"), ("D", "1")):
        ask(agent, question, "--cycle", cycle)
    ask(agent, "E")
    assert cards(operator.page("/")) == ["A", "C", "B", "D", "E"]
    assert operator.page("/").count("round-head") == 3
    assert cards(operator.page("/?cycle=1")) == ["B", "D"]
    assert "No request matches" in operator.page("/?kind=accept")


def test_one_submit_carries_different_answers_and_reports_each(agent, operator):
    agent.run("open", "Plan it", "--full")
    (plan,) = operator.queue()
    which, may, vague = (
        ask(agent, "Which?", "--option", "A", "--option", "B"),
        ask(agent, "May I?"),
        ask(agent, "Hm?", "--option", "A"),
    )
    form = form_of(operator.page("/")) | {"do": "batch", "note": "for all"}
    form |= {"selected": form["request"], f"outcome-{plan['id']}": "revise", f"note-{plan['id']}": "Smaller"}
    form |= {f"outcome-{which['id']}": "approve", f"option-{which['id']}": "2", f"outcome-{vague['id']}": "approve"}
    form |= {f"outcome-{may['id']}": "reject", f"note-{may['id']}": "Too slow", f"instead-{may['id']}": "Cache it"}
    page = operator.post("/decide/", form).text
    assert re.findall(r'<span class="tag \w+">([^<]*)</span></a></li>', page) == [
        "sent back",
        "answered",
        "rejected",
        "not decided",
    ]
    assert cards(page) == ["Hm?"]  # The note for all was not taken for its answer.
    assert "option: B\nnote: for all" in agent.run("wait", "--request", which["id"]).out
    heard = agent.run("wait", "--request", may["id"])
    assert heard.code == 1 and "note: Too slow\ninstead: Cache it" in heard.out
    assert agent.run("requests", "cache").out.split()[:2] == [str(may["id"]), "decided"]


def test_bad_rows_are_refused_and_the_rest_go_through(agent, operator):
    one, two = ask(agent, "One?"), ask(agent, "Two?")
    rows = operator.answer([one, one, two | {"id": 10**9}])
    assert [row["ok"] for row in rows] == [True, False, False]
    assert "twice" in rows[1]["error"] and "no request" in rows[2]["error"]
    assert "goes with a refusal" in operator.answer([two], instead="Something else")[0]["error"]
    assert Decision.objects.count() == 1


def test_a_waiver_is_not_swept_up_even_as_the_only_row_and_goes_with_its_acceptance(agent, operator, worker):
    agent.work(WORK | {"core/a.py": "1\n"})
    agent.run("exception", "--waive", "boundary", "--reason", "It belongs there")
    (request,) = operator.queue()
    pk, page = request["id"], operator.page("/")
    assert re.search(r'name="selected"[^>]* disabled', page)
    form = form_of(page) | {"selected": pk, f"outcome-{pk}": "approve", f"grant-{pk}": request["exceptions"]}
    assert "Decide it by itself" in operator.post("/decide/", form | {"do": "batch"}).text
    operator.post("/decide/", form | {"do": f"approve:{pk}"})
    assert agent.status().gate["boundary"] == "waived"
    revoke(operator, request)
    assert agent.status().gate["boundary"] == "fail" and not Waiver.objects.exists()


def test_a_wider_boundary_goes_with_its_acceptance(agent, operator, worker):
    agent.work(WORK | {"core/a.py": "1\n"})
    agent.run("exception", "--widen", "core/**", "--reason", "It belongs there")
    request = operator.decide(grants=operator.queue()[0]["exceptions"])
    worker.drain()
    assert agent.status().code == 0
    revoke(operator, request)
    worker.drain()
    assert agent.status().gate["boundary"] == "fail"


def test_a_repeated_question_joins_the_open_one(agent, operator, repo):
    reviewer = role(operator, repo, "reviewer")
    first = ask(agent, "Dùng hàng đợi nào?")
    assert ask(agent, unicodedata.normalize("NFD", "DÙNG  hàng đợi nào?"))["id"] == first["id"]
    assert ask(reviewer, "Dùng hàng đợi nào?")["asked_by"] == {"bot (agent)": 3}
    assert "asked 3 times" in operator.page("/")
    operator.decide("question", note="Redis")
    assert "Redis" in reviewer.run("wait", "--request", first["id"]).out


def test_the_history_is_searched_in_any_case_and_normal_form(agent, operator):
    ask(agent, unicodedata.normalize("NFD", "Có ĐỔI giỏ hàng không?"))
    operator.decide("question", outcome="reject", note="Quá chậm", instead="Dùng bộ NHỚ đệm, 100%")
    ask(agent, "Another")
    operator.decide("question")
    for words in ("đổi GIỎ", unicodedata.normalize("NFD", "QUÁ CHẬM"), "nhớ hàng", "%"):
        assert operator.api("GET", f"requests?state=decided&q={quote(words)}")["count"] == 1
    assert "Quá chậm" in operator.page("/decided/?q=" + quote("CHẬM"))
    assert "Quá chậm" not in operator.page("/decided/?outcome=approve")
    assert "No decision matches" in operator.page("/decided/?q=_")


def test_a_snoozed_request_comes_back_and_time_never_decides(agent, operator, later):
    request = ask(agent, "Later?")
    operator.post("/decide/", {"do": f"day:{request['id']}"})
    page = operator.page("/")
    assert cards(page) == [] and "<title>Queue" in page and cards(operator.page("/?snoozed=1")) == ["Later?"]
    past = {"until": (timezone.now() - timedelta(hours=1)).isoformat()}
    assert operator.send("POST", f"/api/v1/requests/{request['id']}/snooze", past).status_code == 400
    later(days=2)
    assert cards(operator.page("/")) == ["Later?"] and Event.objects.filter(kind="request.woken").count() == 1
    later(days=400)
    assert agent.run("wait", "--request", request["id"], "--timeout", "0").code == 3


def test_an_assignment_follows_the_request_that_overtakes_it(agent, operator):
    second = colleague(operator, "second", admin=True)
    agent.run("open", "Plan it", "--full")
    ask(agent, "Unassigned")
    plan = operator.queue("plan")[0]
    operator.post("/decide/", {"do": f"assign:{plan['id']}", f"assign-{plan['id']}": "second"})
    agent.run("revise", "1", "--title", "Plan it again")
    assert cards(second.page("/?assigned=second")) == ["Plan it again"]
    assert cards(second.page("/?assigned=-")) == ["Unassigned"]
    assert "was overtaken" in second.page(f"/requests/{plan['id']}/")
    path = f"/api/v1/requests/{operator.queue('plan')[0]['id']}/assign"
    assert "Nobody here is called" in operator.send("POST", path, {"to": "third"}).text


def test_a_revoked_answer_is_asked_again_and_the_agent_hears(agent, operator, worker):
    agent.open()
    ask(agent, "Which?", "--option", "A")
    request = operator.decide("question", option="A")
    operator.post(f"/requests/{request['id']}/", {"reason": "I misread it"})
    (again,) = operator.queue()
    heard = agent.run("wait", "--request", request["id"])
    assert heard.code == 1 and "I misread it" in heard.out and f"--request {again['id']}" in heard.out
    assert f"revoked the decision on request {request['id']}" in agent.run("status").out
    assert revoke(operator, request).status_code == 409
    assert "revoked" in agent.submit(WORK).json["news"][0]
    operator.decide("question", option="A")
    operator.decide(land=True)
    worker.drain()
    assert "has landed on this decision" in revoke(operator, again).text
    assert "Revoke this" not in operator.page(f"/requests/{again['id']}/")


def test_revoking_a_pin_puts_the_row_back(agent, operator):
    agent.open()
    before = operator.api("GET", "cycles/1/brief")["contract"]["Language"]
    operator.api("POST", "cycles/1/escalations", {"axis": "language", "question": "Go?", "options": ["Go"]})
    assert revoke(operator, operator.decide("escalation", option="Go")).status_code == 200
    assert operator.api("GET", "cycles/1/brief")["contract"]["Language"] == before
    assert len(operator.queue("escalation")) == 1 and agent.status().gate["contract"] != "pass"


def test_leave_to_push_can_be_revoked_until_it_is_used(agent, operator, repo):
    old = repo.tip()
    repo.git("switch", "--create", "by-hand")
    repo.commit(WORK)
    assert agent.run("gate", "HEAD", "--since", old).code == 1
    assert revoke(operator, operator.decide("commits")).status_code == 200
    assert agent.run("gate", "HEAD", "--since", old).code == 1
    request = operator.decide("commits")
    assert agent.run("gate", "HEAD", "--since", old).code == 0
    assert "has gone through" in revoke(operator, request).text


def test_more_requests_take_no_more_queries(agent, operator):
    def queries(more):
        for _ in range(more):
            cycle = operator.api("POST", "cycles", {"title": "Work"})["id"]
            operator.api("POST", f"cycles/{cycle}/escalations", {"axis": "language", "question": "Go?"})
            asked = [operator.api("POST", "requests", {"question": text, "cycle": cycle}) for text in "AAB"]
            operator.answer(asked[-1:])
        waiting = operator.queue("question")
        counts = []
        for path in ("/", "/decided/", "/api/v1/requests?state=all", None):
            with CaptureQueriesContext(connection) as captured:
                operator.page(path) if path else operator.answer(waiting)
            counts.append(len(captured))
        return counts

    assert queries(2) == queries(3)


def test_leave_for_a_tool_call_can_be_revoked_until_it_is_used(agent, operator):
    def call():
        return Api("http://127.0.0.1", agent.token).call(
            "ask_permission", tool="Bash", input={"command": "ls"}, use="1"
        )

    call()
    assert revoke(operator, operator.decide("permission")).status_code == 200
    assert call()["state"] == "open"
    request = operator.decide("permission")
    assert call()["decision"]["outcome"] == "approve"
    assert "has acted on this answer" in revoke(operator, request).text


def test_a_plan_that_was_revoked_after_a_row_was_pinned_can_be_approved_again(agent, operator):
    agent.run("open", "Plan it", "--full")
    approved = operator.decide("plan")
    operator.api("POST", "cycles/1/rows", {"axis": "language", "value": "Go", "reason": "It is Go"})
    operator.api("POST", f"requests/{approved['id']}/revoke")
    operator.decide("plan")
    assert not operator.queue()
