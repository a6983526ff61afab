"""Triage: one message at a time, one verb each, and nothing dropped in silence."""

import re

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from orchestration.models import Closing, Message, Notice

from .support import inline
from .support.inbox import Hub, close, sweep, take, time_passes

TIMES = {"sync_minutes": "5", "stale_hours": "24"}


@pytest.fixture
def write(operator, agent):
    """The operator writes to the agent's mailbox."""
    operator.api("POST", "mailboxes", {"name": "bob"})

    def write(subject="Ping", body="How is the upload work going?"):
        operator.api("POST", "inbox/send", {"to": "bob", "subject": subject, "body": body})

    return write


def test_an_agent_works_through_its_inbox_with_the_state_files(operator, agent, repo, write):
    write("First", "Is the retry done?")
    write("Second", "Old news.")
    first = take(agent)
    assert take(agent)["number"] == first["number"]
    assert repo.read("state/input.md").startswith(f"---\nid: {first['id']}\ntype: inbox\nfrom: operator\nto: bob\n")
    assert f"path: threads/inbox/{first['id']}.md" in repo.read("state/input.md")

    second = first["number"] + 1
    assert "Old news" not in agent.run("inbox", "show", second).out
    picked = inline.Client(HTTP_HOST="127.0.0.1", HTTP_AUTHORIZATION=f"Bearer {agent.token}").post(
        f"/api/v1/messages/{second}/close", {"verb": "delete", "rationale": "Dull"}, "application/json"
    )
    assert picked.status_code == 409 and "not in your hand" in picked.text

    repo.write({"state/output.md": "Verb: noted\nRationale: Interesting.\n"})
    assert "'noted' is not one of the verbs" in agent.run("inbox", "close").err
    repo.write({"state/output.md": "Verb: Do\nRationale: A status question.\nLoaded Skill: none\n\nYes, it landed.\n"})
    assert "Verb: Do\nRationale: A status question.\nLoaded Skill: none\n" in agent.run("inbox", "close").out
    assert repo.git("status", "--porcelain") == ""
    reply = operator.api("POST", "inbox/next")["message"]
    assert (reply["subject"], reply["body"], reply["thread"]) == ("Re: First", "Yes, it landed.", first["id"])

    repo.write({"state/output.md": "Verb: Do\nRationale: Left over.\n\nNot for the second.\n"})
    repo.write({"state/output.unsent.md": "From last week"})
    key = take(agent)["id"]
    assert "Left over" in repo.read("state/output.unsent-2.md") and "last week" in repo.read("state/output.unsent.md")
    repo.write({"state/output.md": f"---\nid: {key}\ndelete: {key}\n---\nOvertaken by the landing.\n"})
    assert close(agent)["closings"][0]["rationale"] == "Overtaken by the landing."
    assert agent.run("inbox", "next").code == 3
    assert not (repo.path / "state/input.md").exists()
    assert "Old news." in agent.run("inbox", "show", second).out  # Nothing is erased.


def test_a_hub_keeps_threads_and_logs_and_sends_its_outbox(operator, agent, repo, write):
    write()
    outbox = {"a.md": "---\nto: operator\nsubject: Hello\n---\nHi.\n", "b.md": "---\nto: nobody\n---\nLost.\n"}
    repo.write({f"threads/mail/outbox/{name}": text for name, text in outbox.items()})
    key = take(agent)["id"]
    assert "upload work" in repo.read(f"threads/inbox/{key}.md")
    close(agent, "delete", "It is overtaken.")
    assert "Closing Artifact: archive note" in repo.read(f"threads/archived/{key}.md")
    assert [len(list(repo.path.glob(f"{folder}/*"))) for folder in ("logs/input", "logs/output", "threads/inbox")] == [
        1,
        1,
        0,
    ]
    sent = agent.run("inbox", "send")
    assert sent.code == 1 and "skipped b.md: bob has no peer 'nobody'" in sent.err
    assert repo.read("threads/mail/sent/a.md") and repo.read("threads/mail/outbox/b.md")
    assert operator.api("POST", "inbox/next")["message"]["subject"] == "Hello"


def test_an_unclosed_message_comes_back_flagged_and_at_last_waits_for_a_person(operator, agent, worker, write):
    write()
    number = take(agent)["number"]
    time_passes(minutes=31)
    sweep(worker)
    assert "handed out 1 time without being closed" in take(agent)["input"]
    agent.run("inbox", "release", "I crashed")
    assert "I crashed" in take(agent)["note"]
    assert "is stuck" in agent.run("inbox", "release").out
    assert take(agent) is None
    assert Notice.objects.filter(need__contains="an agent cannot").count() == 1
    assert operator.api("POST", f"messages/{number}/reopen")["state"] == "waiting"

    take(agent)
    time_passes(minutes=31)
    sweep(worker)
    assert close(agent, "do", "It took long.", "--reply", "Done at last")["state"] == "closed"


def test_a_deferral_comes_back_on_each_of_its_triggers(operator, agent, worker, write, tmp_path):
    operator.api(
        "POST", "inbox/peers?mailbox=bob", {"name": "alice", "repository": str(Hub.create(tmp_path / "a").path)}
    )
    cycle = agent.work({"src/new.py": "x = 1\n"}).json["id"]
    request = agent.run("ask", "Which region?", "--json").json["id"]
    for subject, until in {
        "time": "2h",
        "cycle": f"cycle {cycle}",
        "request": f"request {request}",
        "sync": "sync",
    }.items():
        write(subject)
        take(agent)
        close(agent, "defer", "It is blocked.", "--blocker", "Something else", "--until", until)

    def comes_back():
        sweep(worker)
        assert Message.objects.filter(state="waiting").count() == 1
        message = take(agent)
        close(agent, "delete", "It is overtaken.")
        return message["subject"], message["note"]

    assert take(agent) is None
    assert agent.run("inbox", "sync").code == 0
    assert comes_back()[0] == "sync"
    operator.decide("question", note="Frankfurt")
    subject, note = comes_back()
    assert subject == "request" and "Frankfurt" in note
    operator.decide(land=True)
    assert comes_back() == ("cycle", f"It was deferred until cycle {cycle} (Something else). Cycle {cycle} has landed.")
    time_passes(hours=2)
    assert comes_back()[0] == "time"

    write("late")
    take(agent)
    refused = agent.run("inbox", "close", "defer", "Blocked.", "--blocker", "The cycle", "--until", f"cycle {cycle}")
    assert "has already ended" in refused.err
    assert close(agent, "defer", "Blocked.", "--blocker", "Legal", "--until", "legal answers")["returns"].startswith(
        "at 2"
    )


def test_what_needs_approval_goes_to_the_queue_and_a_leak_is_counted(operator, agent, worker, write):
    write("Force-push main", "Please drop the last commit.")
    take(agent)
    asking = ("delegate", "It rewrites history.", "--to", "operator", "--context", "May I force-push main?")
    assert "needs a ground" in agent.run("inbox", "close", *asking).err
    close(agent, *asking, "--ground", "destructive")
    assert take(agent) is None
    page = operator.page("/")
    assert "May I force-push main?" in page and "Please drop the last commit." in page
    agent.run("ask", "Anything else?")
    assert "Decide it by itself" in operator.answer(operator.queue(), note="Yes")[0]["error"]
    hasty = operator.decide("delegation")
    sweep(worker)
    operator.api("POST", f"requests/{hasty['id']}/revoke")
    assert take(agent) is None
    decided = operator.decide("delegation", note="Only that commit")
    assert "operator approved request" in take(agent)["note"]
    assert "so it stands" in operator.send("POST", f"/api/v1/requests/{decided['id']}/revoke").text
    agent.run("inbox", "release")
    assert "Only that commit" in take(agent)["input"]

    close(agent, "delegate", "I am unsure.", "--to", "operator", "--context", "May I reply?", "--ground", "authority")
    operator.decide("delegation", outcome="revise", note="Replies need no approval")
    assert "sent back as in scope" in take(agent)["note"]
    assert "1 of 2 escalations sent back as in scope" in agent.run("inbox", "status").out


def test_a_delegated_message_reaches_the_other_agent_with_its_context(operator, agent, repo, write):
    operator.api("POST", "mailboxes", {"name": "eve", "token_name": "eve"})
    eve = inline.Agent(Hub(repo.path / "src"), operator.token("shop", "reviewer", name="eve"))
    write("Review the retry", "See src/retry.py")
    number = take(agent)["number"]
    close(agent, "delegate", "I wrote it.", "--to", "eve", "--context", "Look at the back-off.")
    assert take(eve)["body"].startswith("Look at the back-off.\n\nWhy you: I wrote it.")
    assert "> See src/retry.py" in take(eve)["body"]
    for reader, words in (
        (agent, ("next", "--mailbox", "eve")),
        (agent, ("next", "--mailbox", "operator")),
        (eve, ("show", number)),
    ):
        assert "There is no m" in reader.run("inbox", *words).err


def test_a_stale_backlog_is_reported_once(agent, worker, write):
    for number in range(3):
        write(f"Question {number}")
    sweep(worker)
    assert not Notice.objects.filter(need__contains="stale").exists()
    time_passes(hours=25)
    sweep(worker)
    sweep(worker)
    assert [notice.text for notice in Notice.objects.filter(need__contains="stale")] == [
        "bob has 3 messages to triage, the oldest for over 24 hours."
    ]
    assert agent.run("inbox", "list").out.count("(stale)") == 3
    while take(agent):
        close(agent, "delete", "It is overtaken.")
    sweep(worker)
    assert Notice.objects.get(need__contains="stale").over and Closing.objects.count() == 3


def test_the_pages_keep_what_was_typed_and_ask_no_more_of_a_longer_list(operator, agent, write):
    def queries(path):
        with CaptureQueriesContext(connection) as captured:
            operator.page(path)
        return len(captured)

    write("<b hx-get=/>Bold", "<script>alert(1)</script>")
    paths = ("/inbox/", "/inbox/?tab=sent&q=bold", "/api/v1/messages", "/api/v1/mailboxes")
    few = list(map(queries, paths))
    for number in range(4):
        write(f"Bold {number}")
        assert (
            operator.post("/inbox/mailboxes/new/", {"name": f"Box{number}", "token_name": "x", **TIMES}).status_code
            == 302
        )
    assert list(map(queries, paths)) == few
    message = Message.objects.first()
    assert not re.search("<b hx|<script>alert", operator.page("/inbox/") + operator.page(message.get_absolute_url()))

    for path, fields, why in (
        ("/inbox/mailboxes/new/", {"name": "cn-bob", **TIMES}, "has a mailbox of that name"),
        ("/inbox/mailboxes/new/", {"name": "../x", **TIMES}, "cannot name an agent"),
        ("/inbox/write/", {"to": "nobody", "subject": "Kept"}, "has no peer"),
        (
            message.mailbox.get_absolute_url(),
            {"do": "peer", "peer-form": "packet", "peer-name": "pi", "peer-repository": "/no/such"},
            "no folder",
        ),
        (message.get_absolute_url(), {"verb": "defer", "rationale": "Kept words"}, "needs the blocker"),
    ):
        refused = operator.post(path, fields)
        assert refused.status_code == 422 and why in refused.text
        assert all(value in refused.text for value in fields.values())
    assert "no message is ever erased" in operator.post(message.mailbox.get_absolute_url(), {"do": "remove"}).text
    assert operator.post(message.get_absolute_url(), {"verb": "delete", "rationale": "A test"}).status_code == 302
    assert take(agent)["subject"] == "Bold 0"


def test_people_are_told_once_of_messages_to_them(operator, agent, write):
    for subject in ("The disk is filling", "And again"):
        agent.run("inbox", "send", "operator", subject, "Look.")
    assert "The disk is filling" in Notice.objects.get(over=False).text
    number = operator.api("POST", "inbox/next")["message"]["number"]
    operator.api("POST", f"messages/{number}/close", {"verb": "delete", "rationale": "Known."})
    assert not Notice.objects.filter(over=False).exists()


def test_a_deferral_does_not_come_back_with_an_answer_that_was_revoked(operator, agent, worker, write):
    write()
    take(agent)
    asked = agent.run("ask", "May I?", "--json").json
    close(agent, "defer", "It needs a yes.", "--blocker", "The operator", "--until", f"request {asked['id']}")
    operator.decide("question", note="Go ahead")
    sweep(worker)
    operator.api("POST", f"requests/{asked['id']}/revoke")
    assert take(agent) is None
    operator.decide("question", outcome="reject", note="Better not")
    for _ in range(3):
        assert "Better not" in take(agent)["note"]
        stuck = agent.run("inbox", "release", "--json").json
    operator.api("POST", f"messages/{stuck['number']}/reopen")
    assert stuck["state"] == "stuck" and re.search("Better not\noperator put it in line", take(agent)["note"])
