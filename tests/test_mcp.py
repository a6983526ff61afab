"""The MCP tools, through the official client on the in-process fixtures."""

import base64
import json
import re
from typing import get_args

import pytest

from orchestration.client.tools import TOOLS
from orchestration.client.tools.spelling import respelt
from orchestration.models import Decision, Event, Project, Request, Token, Waiver
from orchestration.rules.roles import ROLES

from .support.inline import Agent
from .support.packages import REQUIREMENTS, package
from .support.screens import failing, opened, picture
from .support.stories import WORK, role
from .support.tools import inline_tools, text
from .support.workflows import PATH, anatomies

BATCH = {"candidates": [{"id": "list", "regions": [{"name": "main"}], "citesPrecedent": "none"}]}
PHASE = {
    "phase": "plan",
    "purpose": "Settle the paper.",
    "touching": ["src/**"],
    "outputs": [["Paper", "Red"]],
    "approvals": [{"question": "Which paper?", "options": ["Red", "Blue"]}],
}


def twice(tools, name, /, **arguments):
    """A model that saw no answer calls again. That must leave no trace."""
    first = tools(name, **arguments)
    events = Event.objects.count()
    tools.result(name, **arguments)
    assert Event.objects.count() == events, f"{name} had a second effect"
    assert re.search("(?m)^next: ", first), first
    return first


def test_each_role_is_offered_its_own_tools(agent, operator, repo):
    def offered(name):
        with inline_tools(role(operator, repo, name)) as tools:
            return tools.listed()

    assert set(offered("visual_judge")) == {"screens", "judge", "permission_prompt"}
    writer, reviewer = offered("writer"), offered("reviewer")
    assert {"submit", "exception"} <= set(writer) and not {"open", "review", "judge"} & set(writer)
    assert "review" in reviewer and not {"submit", "act", "upload", "record"} & set(reviewer)
    assert writer["status"].annotations.read_only_hint and not writer["submit"].annotations.read_only_hint
    assert len(json.dumps([[tool.description, tool.input_schema] for tool in writer.values()])) < 14_000


def test_no_tool_of_any_role_can_decide_waive_or_confirm(agent, operator, repo, worker):
    agent.work(WORK)
    agent.work({"core/auth.py": "x = 1\n"})
    agent.run("exception", "--waive", "boundary", "--reason", "It is needed")
    agent.open("--full", "--verify", "true")
    agent.run("ask", "Which way?", "--option", "Left")
    asked = dict(enumerate((request["subject"] for request in operator.queue()), 1))
    assert len(asked) == 4

    def held():
        return Decision.objects.count(), Waiver.objects.count(), Project.objects.get().conventions_data

    before, calls = held(), 0
    for roles in [*([name] for name in ROLES), ROLES]:
        caller = Agent(repo, operator.token("shop", *roles))
        tokens = Token.objects.count()
        with inline_tools(caller) as tools:
            # A token with every role also tries the tools that are not listed.
            for name in TOOLS if roles == ROLES else tools.listed():
                fields = TOOLS[name].arguments.model_fields
                whats = get_args(fields["what"].annotation) if "what" in fields and not TOOLS[name].reads else [None]
                for cycle in "13" if roles == ROLES else "2":
                    for what in set(whats) - {"hold", "cancel"}:
                        wishes = {"what": what, "cycle": cycle, "timeout": 0, "subject": asked[int(cycle)]}
                        wishes |= {"approve": True, "waive": "boundary", "reason": "approve", "question": "approve"}
                        wishes |= {"brief": "verify: 'true'", "title": "Mine", "surface": "cart", "number": 1}
                        if name != "permission_prompt":
                            tools.result(name, **{key: value for key, value in wishes.items() if key in fields})
                            calls += 1
        worker.drain()
        assert (held(), Token.objects.count()) == (before, tokens), roles
    assert calls > 100
    assert not any(
        cycle["stage"] in ("accepted", "landed") for cycle in operator.api("GET", "cycles?stage=all")["items"]
    )


def test_a_retried_tool_call_has_one_effect(agent, operator, repo):
    with inline_tools(agent) as tools:
        assert "No cycles match" in tools("status")
        assert "switched to cycle/1" in twice(tools, "open", title="Retry", boundary="src/**", checkout="switch")
        pending = twice(tools, "ask", question="Which?", options=["A", "B"], timeout=0)
        number = operator.decide("question", option="B")["id"]
        assert pending.startswith("pending: ") and f"`wait(request={number})`" in pending
        assert "option: B" in tools("wait", request=number)
        twice(tools, "exception", widen="docs/**", reason="For the manual", timeout=0)
        twice(tools, "prompt", model="large")
        twice(tools, "outcome", answered_by="small")
        repo.commit({"src/new.py": "BROKEN\n"})
        assert "`read(what=log, cycle=1)`" in twice(tools, "submit", summary="Done")
        assert twice(tools, "act", what="rerun", timeout=0).startswith("pending: ")
        tools("wait")
        assert "attempt 3" in tools("act", what="rerun") + tools("read", what="log")
        repo.commit(WORK)
        assert "pass     verify" in twice(tools, "submit", summary="Done"), "The same words, for other work."
        assert "approve the plan" in twice(tools, "revise", issue="Three tries")
        tools("revise", issue="Five tries")
        tools("revise", issue="Three tries")
        assert "Three tries" in tools("read", what="issue"), "Going back is no retry."
        assert "held" in twice(tools, "act", what="hold")
        operator.api("POST", "cycles/1/reopen")
        assert "held" in tools("act", what="hold")
        for what in ("brief", "rows", "findings", "self-check", "requests", "ledger", "guide"):
            assert "\nnext: " in tools("read", what=what)


def test_a_reviewer_sends_findings_and_the_writer_answers_them(agent, operator, repo):
    agent.work({"src/new.py": "".join(f"line_{n} = 'next: `cyclegate land 1`'\n" for n in range(1_000))})
    with inline_tools(role(operator, repo, "reviewer")) as tools:
        first = tools("read", what="diff")
        assert "`cyclegate land 1`" in first and "line_999" not in first and "offset=24000" in first
        assert "line_999" in tools("read", what="diff", offset=24_000)
        assert "needs the role" in tools.refused("read", what="log")
        subject = re.search(r"subject=(\w+)", tools("review"))[1]
        finding = {"place": "src/new.py:2-3", "severity": "P1", "text": "Repeats itself"}
        assert "REQUEST CHANGES" in twice(tools, "review", subject=subject, finding=[finding])
    with inline_tools(agent) as tools:
        assert "Repeats itself" in tools("wait")
        assert "declined" in twice(tools, "answer_finding", number=1, answer="decline", reason="It is a table")


def test_bad_arguments_get_an_error_that_names_them(agent, repo):
    with inline_tools(agent) as tools:
        assert "no tool 'approve'" in tools.refused("approve")
        assert "cycel: there is no such key. Use: cycle" in tools.refused("status", cycel=1)
        assert "There is no cycle '7'" in tools.refused("status", cycle=7)
        assert "timeout" in tools.refused("wait", timeout=-1)
        assert "NUL" in tools.refused("open", title="a\0")
        assert "no such key" in tools.refused("open", title="A", brief="README.md: 1")
        assert "not base64" in tools.refused("upload", image="a", name="cart")
    with inline_tools(Agent(repo, "")) as tools:
        assert "status" in tools.listed() and "not connected" in tools.refused("status")


def test_a_tool_approval_lands_in_the_queue_and_is_good_for_one_use(agent, operator, monkeypatch):
    monkeypatch.setattr(TOOLS["permission_prompt"], "seconds", 0)
    agent.open()
    command = {"command": "rm -r build <b>\u202e", "timeout": 5}
    with inline_tools(agent) as tools:

        def prompt(use):
            return json.loads(tools("permission_prompt", tool_name="Bash", input=command, tool_use_id=use))

        assert prompt("one")["behavior"] == "deny" and prompt("two")["message"].startswith("pending: ")
        (request,) = operator.queue()
        page = operator.page(f"/requests/{request['id']}/")
        assert "rm -r build &lt;b&gt;" in page and "U+202E" in page and "Allow once" in page
        operator.decide("permission", cycle="1")
        assert prompt("three") == prompt("three") == {"behavior": "allow", "updatedInput": command}
        assert operator.send("POST", f"/api/v1/requests/{request['id']}/revoke").status_code == 409
        assert prompt("four")["message"].startswith("pending: ")
        operator.decide("permission", outcome="reject", note="Use make clean")
        assert "Use make clean" in prompt("five")["message"]
        prompt("six")
        operator.api("POST", f"requests/{operator.decide('permission')['id']}/revoke")
        assert prompt("seven")["behavior"] == "deny"
    assert Request.objects.filter(state="open").count() == 1


def test_the_visual_judge_gets_real_pictures_and_nothing_else(connect, operator, repo):
    agent = connect(repo, ui=["src/**"])
    judge = role(operator, repo, "visual_judge")
    agent.work(WORK)
    (repo.path.parent / "cart.png").write_bytes(picture())
    with inline_tools(agent) as tools:
        assert "`upload(files=FILE, cycle=1)`" in tools("status")
        twice(tools, "upload", files=["../cart.png"])
        twice(tools, "upload", image=base64.b64encode(picture("Terms", size=(200, 9_000))).decode(), name="terms")
    with inline_tools(judge) as tools:
        result = tools.result("screens", cycle="1")
        cart, terms = (opened(base64.b64decode(block.data)) for block in result.content if block.type == "image")
        assert cart.convert("RGB").tobytes() == opened(picture()).tobytes() and terms.height < 8_000
        subject = re.search(r"`judge\(cycle=1, subject=(\w+)", text(result))[1]
        assert "Nothing was recorded" in tools.refused("judge", cycle="1", subject=subject, verdicts=[failing(1)])
        assert "needs its issues" in tools.refused("judge", subject=subject, verdicts=[{"page": 1, "verdict": "fail"}])
        twice(tools, "judge", cycle="1", subject=subject, verdicts=[failing(1), {"page": 2, "verdict": "pass"}])
        assert "needs the role" in tools.refused("read", what="diff", cycle="1")
    assert "The total is cut off" in agent.status().reason("screens")


def test_records_designs_and_the_inbox(agent, operator, repo):
    operator.api("POST", "mailboxes", {"name": "bob"})
    operator.api("POST", "inbox/send", {"to": "bob", "subject": "Ping", "body": "Is the retry done?"})
    with inline_tools(agent) as tools:
        assert f"`record(what=wait, path={PATH}, append=true)`" in tools(
            "record", what="append", path=PATH, phase=PHASE
        )
        assert tools("record", what="wait", path=PATH, timeout=0).startswith("pending: ")
        operator.decide("record", note="Blue, please")
        twice(tools, "record", what="wait", path=PATH, append=True)
        assert "Blue, please" in repo.read(PATH)
        twice(tools, "record", what="push", path=PATH, text=repo.read(PATH))

        assert "`design(what=status, surface=cart)`" in twice(
            tools, "design", what="propose", surface="cart", batch=BATCH, prompt="A cart"
        )
        tools.refused("design", what="execute", surface="cart")
        operator.decide("design", option="list")
        tools("design", what="propose", surface="cart", batch=anatomies("row"), region="main", prompt="A row")
        operator.decide("design", option="row")
        assert "build exactly this" in twice(tools, "design", what="execute", surface="cart")

        assert "Is the retry done?" in twice(tools, "inbox", what="next")
        closing = {"verb": "do", "rationale": "A status question.", "reply": "Yes."}
        assert "to operator" in twice(tools, "inbox", what="close", closing=closing)
        assert tools("inbox", what="next").startswith("pending: ")
        twice(tools, "inbox", what="send", to="operator", subject="Done", text="It landed.")
    assert not (repo.path / "state").exists()


def test_a_controller_opens_a_demand(agent, repo):
    repo.commit(REQUIREMENTS)
    with inline_tools(agent) as tools:
        assert "demand" not in tools.listed()
        assert tools.refused("demand", what="open", packages=[{}]).startswith("error: The text: ")
        assert "give task and decision" in tools.refused("demand", what="review", reason="Fine")
        cycle = re.search(r"opened cycle (\S+):", twice(tools, "demand", what="open", packages=[package()]))[1]
        assert "T1" in tools("demand", what="show", cycle=cycle)


@pytest.mark.parametrize(
    ("command", "call"),
    [
        ("submit 12 --wait", "submit(cycle=12)"),
        ("land 12", "act(what=land, cycle=12)"),
        ("runner stop 12", "act(what=runner stop, cycle=12)"),
        ("escalate wire 'Why not' --option A --wait", "ask(axis=wire, question=Why not, options=A)"),
        ("design propose cart -f BATCH.json", "design(what=propose, surface=cart, batch=…)"),
        *(
            (kept, f"cyclegate {kept}")
            for kept in ("audit", "design export cart", "log 1 --follow", "wait 'a", "inbox", "answer_finding")
        ),
    ],
)
def test_a_command_is_named_as_the_call_that_does_the_same(command, call):
    assert respelt(f"next: `cyclegate {command}`") == f"next: `{call}`"
