import re
import threading
from datetime import UTC, datetime, time, timedelta
from zoneinfo import ZoneInfo

import pytest
from celery import current_app
from django.contrib.auth.models import User
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.utils import timezone
from hypothesis import given, settings
from hypothesis import strategies as st

from orchestration.actions import mail, outbox, triage
from orchestration.models import Decision, Event, Notice, Notification, Preferences, Project, Request
from orchestration.queries import access
from orchestration.queries.notifications import topics
from orchestration.rules.pacing import after_quiet

from .support.mail import html, paths, plain
from .support.members import colleague, require

WORK = {"src/new.py": "x = 1\n"}


@pytest.fixture
def ask(agent, worker):
    def ask(*questions):
        for question in questions:
            assert agent.run("ask", question, "--option", "Yes", "--option", "No").code in (0, 3)
            worker.drain()

    return ask


def prefer(operator, **changes):
    usual = {"mail": "on", "gap_minutes": 5, "remind_hours": 24, "time_zone": "UTC", "topics": list(topics())}
    projects = list(Project.objects.values_list("pk", flat=True))
    return operator.post("/settings/notifications/", usual | {"projects": projects} | changes)


def test_a_mail_says_who_must_act_and_its_links_change_nothing(connect, repo, operator, mails):
    agent = connect(repo, verify="echo CANARY | tr A-Z a-z")
    agent.work(WORK, title="Fix <b>\r\nBcc: thief@evil.example\r\n\r\n" + "long " * 100)
    ((recipients, message),) = mails
    assert (recipients, message["Bcc"]) == (["operator@example.org"], None)
    subject = message["Subject"].strip()  # A long header is folded, and may start on its second line.
    assert subject.startswith("[shop 1] Fix <b> Bcc:") and len(subject) <= 150
    text, page = plain(mails[0]), html(mails[0])
    assert text.startswith("You need to accept a change in shop 1.\n") and "pass     verify" in text
    assert "&lt;b&gt;" in page and "<b>" not in page
    assert "canary" in agent.log() and "canary" not in text + page
    assert Event.objects.last().hash in text

    decision, events = paths(text)[0], Event.objects.count()
    assert decision == f"/requests/{operator.queue()[0]['id']}/" and set(paths(page)) == set(paths(text))
    scanner = Client(HTTP_HOST="127.0.0.1")
    for path in paths(text):
        for browser in (scanner, operator.browser):
            assert browser.get(path, follow=True).status_code == browser.head(path, follow=True).status_code == 200
    assert Event.objects.count() == events and not Decision.objects.exists() and not Preferences.objects.exists()
    signed_in = scanner.post(scanner.get(decision).url, {"username": "operator", "password": "a long phrase"})
    assert signed_in.url == decision


def test_a_burst_is_one_mail_and_one_digest_of_what_still_waits(ask, operator, mails, later):
    ask(*(f"Question {number}?" for number in range(20)))
    assert len(mails) == 1 and "Question 0?" in plain(mails[0]) and "1. Yes" in plain(mails[0])
    operator.answer(operator.queue()[1:4], option="Yes")
    Request.objects.filter(text="Question 4?").update(snoozed_until=timezone.now() + timedelta(days=1))
    later(minutes=4)
    assert len(mails) == 1
    later(minutes=1), later(hours=1)
    assert len(mails) == 2 and mails[1][1]["Subject"] == "[shop] 15 things need you"
    assert re.findall(r"Question (\d+)", plain(mails[1])) == [str(number) for number in range(5, 20)]


def test_a_digest_with_nothing_left_is_not_sent_and_the_next_request_goes_at_once(ask, agent, operator, mails, later):
    ask("First?")
    agent.work(WORK)
    operator.api("POST", "cycles/1/cancel", {"reason": "No longer needed"})
    later(minutes=6)
    assert len(mails) == Notification.objects.count() == 1
    ask("Next?")
    assert "Next?" in plain(mails[1])


def test_mails_of_a_cycle_are_one_thread(agent, worker, mails, later):
    agent.work(WORK)
    later(minutes=6)
    agent.run("ask", "And the docs?"), worker.drain()
    later(minutes=6)
    agent.work({"src/other.py": "y = 1\n"})
    first, second, other = (message for _, message in mails)
    assert (first["References"], first["Subject"]) == (second["In-Reply-To"], second["Subject"])
    assert other["References"] != first["References"] and first["Message-ID"] != second["Message-ID"]


def test_a_request_that_is_reworded_before_the_digest_is_still_in_it(ask, agent, operator, repo, mails, later):
    ask("First?")
    agent.work(WORK)
    (before,) = operator.queue("accept")
    repo.commit_on("main", {"core/theirs.py": "x\n"})
    later(seconds=5)
    (after,) = operator.queue("accept")
    later(minutes=5)
    assert after["id"] != before["id"] and paths(plain(mails[1]))[0] == f"/requests/{after['id']}/"


def test_with_the_mail_server_down_and_then_back_everything_arrives(ask, operator, smtp, later):
    User.objects.create_superuser("second", "second@example.org")
    ask("One?", "Two?")
    for _ in range(5):
        later(hours=4)
    ask("Three?")
    assert "2 notifications could not be delivered" in operator.page("/settings/")
    assert "The mail server did not take it" in operator.page("/settings/deliveries/?state=failing")
    with smtp.running():
        later(minutes=5), later(minutes=30)
    assert sorted(recipients for recipients, _ in smtp.received) == [["operator@example.org"], ["second@example.org"]]
    assert all(re.findall(r"> (\w+)\?", plain(each)) == ["One", "Two", "Three"] for each in smtp.received)
    assert "could not be delivered" not in operator.page("/settings/")


def test_a_mail_that_is_refused_for_good_is_shown_and_can_be_tried_again(ask, operator, worker, smtp, later):
    async def refuse(*_):
        return "550 No such mailbox"

    smtp.handle_RCPT = refuse
    with smtp.running():
        ask("One?"), later(hours=1)
    (failed,) = operator.api("GET", "notifications?state=failed")["items"]
    assert (failed["attempts"], failed["problem"]) == (1, "The mail server answered 550: No such mailbox")
    del smtp.handle_RCPT
    with smtp.running():
        operator.post("/settings/deliveries/", {"notification": failed["id"]}), worker.drain()
    assert len(smtp.received) == 1


def test_a_lost_message_and_a_dead_worker_lose_nothing(agent, worker, mails, later):
    agent.run("ask", "Which?")
    worker.messages.clear()
    outbox.spread()
    abandoned = outbox.claim()
    later(seconds=30)
    assert mails == []
    later(seconds=31)
    outbox.fail(abandoned, outbox.Undelivered("It woke up late."))
    later(hours=1)
    assert len(mails) == 1 and Notification.objects.get().standing == "sent"


def test_several_workers_send_each_mail_once(agent, mails):
    for number in range(5):
        User.objects.create_superuser(f"person{number}", f"person{number}@example.org")
    agent.run("ask", "Which?")
    together = threading.Barrier(4)

    def work():
        together.wait()
        current_app.tasks["notify"]()
        connection.close()

    threads = [threading.Thread(target=work) for _ in range(4)]
    [thread.start() for thread in threads], [thread.join() for thread in threads]
    assert sorted(to for (to,), _ in mails) == sorted(User.objects.values_list("email", flat=True))


def test_who_hears_is_decided_again_when_it_is_sent(ask, operator, mails, later):
    chosen, _ = (User.objects.create_superuser(name, f"{name}@example.org") for name in ("chosen", "leaver"))
    User.objects.create_user("outsider", "outsider@example.org")
    ask("First?", "For one?", "For all?")
    assert len(mails) == 3
    mails.clear()
    Request.objects.filter(text="For one?").update(assigned_to=chosen)
    User.objects.filter(username="leaver").update(is_active=False)
    later(minutes=5)
    told = {each[0][0]: re.findall(r"For (\w+)", plain(each)) for each in mails}
    assert told == {"operator@example.org": ["all"], "chosen@example.org": ["one", "all"]}


def test_reminders_list_what_still_blocks(ask, operator, worker, mails, later):
    ask("Open?", "Answered?", "Snoozed?")
    later(minutes=5)
    operator.answer(operator.queue()[1:2], option="Yes")
    Request.objects.filter(text="Snoozed?").update(snoozed_until=timezone.now() + timedelta(hours=30))
    worker.messages.append(("tidy", []))
    later(hours=23)
    assert len(mails) == 2 and Notice.objects.filter(over=True).count() == 1
    later(hours=1), later(hours=1)
    assert len(mails) == 3 and plain(mails[2]).startswith("You still need to answer a question in shop.\n\n> Open?")
    later(hours=24)
    assert re.findall(r"> (\w+)\?", plain(mails[3])) == ["Open", "Snoozed"]
    prefer(operator, remind_hours=0), later(days=3)
    assert len(mails) == 4


def test_quiet_hours_hold_mail_until_morning_where_the_person_is(ask, operator, mails, later):
    there = timezone.now().astimezone(ZoneInfo("Asia/Kathmandu"))
    start, end = (f"{there + timedelta(hours=hours):%H:%M}" for hours in (-1, 8))
    refused = prefer(operator, quiet_from=start, time_zone="Asia/Kathmandu")
    assert refused.status_code == 422 and "two different times" in refused.text and start in refused.text
    prefer(operator, quiet_from=start, quiet_until=end, time_zone="Asia/Kathmandu")
    ask("One?", "Two?"), later(hours=7, minutes=58)
    assert mails == [] and operator.browser.get("/live/news/?after=0").json() == {"after": 0, "show": None}
    later(minutes=2)
    assert len(mails) == 1 and "2 things" in plain(mails[0])
    assert operator.browser.get("/live/news/?after=0").json()["show"]["title"] == "2 things need you"


@settings(max_examples=40)
@given(
    st.sampled_from([datetime(2027, 3, 27, 12, tzinfo=UTC), datetime(2027, 10, 30, 12, tzinfo=UTC)]),
    st.integers(0, 2_000),
    st.sampled_from(["Europe/Berlin", "Australia/Lord_Howe", "UTC"]),
    st.lists(st.builds(time, st.integers(0, 23), st.sampled_from([0, 30])), min_size=2, max_size=2, unique=True),
    st.booleans(),
)
def test_quiet_always_ends_even_when_the_clocks_change(day, minutes, zone, hours, weekends):
    moment = day + timedelta(minutes=minutes)
    end = after_quiet(moment, zone, *hours, weekends)
    assert moment <= end < moment + timedelta(days=4) and after_quiet(end, zone, *hours, weekends) == end
    if end > moment:
        local = end.astimezone(ZoneInfo(zone))
        jumped = local.utcoffset() != (end - timedelta(minutes=1)).astimezone(ZoneInfo(zone)).utcoffset()
        assert jumped or local.time() == hours[1] or (weekends and (local.weekday(), local.time()) == (0, time(0)))


@pytest.mark.parametrize("changes", [{"topics": ["accept"]}, {"projects": []}, {"mail": ""}])
def test_a_person_chooses_what_to_hear_of(ask, operator, mails, later, changes):
    assert prefer(operator, **changes).status_code == 302
    ask("Which?"), later(days=2)
    assert mails == []


def test_one_click_unsubscribes_without_a_session(ask, operator, mails, later):
    ask("One?", "Two?")
    message, program = mails[0][1], Client(enforce_csrf_checks=True, HTTP_HOST="127.0.0.1")
    (path,) = paths(message["List-Unsubscribe"])
    assert message["List-Unsubscribe-Post"] == "List-Unsubscribe=One-Click"
    for wrong in (path[:-2] + "/", "/unsubscribe/x/", "/unsubscribe/99999999999999999999-x/"):
        assert program.post(wrong).status_code == 404
    assert program.post(path, {"List-Unsubscribe": "One-Click"}).status_code == 200
    later(days=2)
    assert len(mails) == 1 and path not in operator.page("/settings/deliveries/")
    User.objects.update(email="new@example.org")
    assert program.post(path).status_code == 404


def test_an_alert_is_sent_once_until_it_is_cleared(agent, mails, later):
    def alert():
        mail.alert(Project.objects.get(), "runner:7", "restart a runner", "It fell silent.", "/ledger/")
        later(days=2)

    alert(), alert()
    assert [message["Subject"] for _, message in mails] == ["[shop] Restart a runner: It fell silent."]
    mail.all_clear(Project.objects.get(), "runner:7"), alert()
    assert len(mails) == 2 and paths(plain(mails[1]))[0] == "/ledger/"


def test_a_test_mail_ignores_the_gap_and_says_at_once_if_it_failed(ask, operator, worker, smtp):
    operator.post("/settings/notifications/", {"do": "test"}), worker.drain()
    assert Notification.objects.get().standing == "failed"
    with smtp.running():
        ask("Which?")
        operator.post("/settings/notifications/", {"do": "test"}), worker.drain()
    assert plain(smtp.received[1]).startswith("This is a test")


def test_without_a_mail_server_it_is_kept_to_be_read(ask, operator, worker, later):
    def queries():
        with CaptureQueriesContext(connection) as made:
            assert "You need to answer a question" in operator.page("/settings/deliveries/")
        return len(made)

    ask("Which queue?"), worker.sweep()
    few = queries()
    for number in range(3):
        ask(f"And {number}?"), later(minutes=5)
    assert queries() == few and [row.standing for row in Notification.objects.all()] == ["kept"] * 4


def test_a_new_assignee_is_told_and_a_first_approver_is_not_reminded(ask, operator, worker, mails, later):
    User.objects.create_superuser("second", "second@example.org")
    Project.objects.update(approval_rules={"question": {"people": 2}})
    ask("Which?"), later(minutes=5), mails.clear()
    (request,) = operator.queue()
    triage.assign(access.person(operator.user), request["id"], "second"), worker.drain()
    triage.assign(access.person(operator.user), request["id"], None)
    operator.answer([request], option="Yes"), later(days=1)
    assert [to for (to,), _ in mails] == ["second@example.org"] * 2


def test_once_the_last_mail_is_answered_the_next_request_goes_at_once(ask, operator, mails):
    ask("First?", "Seen in the queue?")
    operator.answer(operator.queue(), option="Yes")
    ask("Next?", "And this?")
    assert len(mails) == 2 and "Next?" in plain(mails[1])


def test_a_request_that_is_withdrawn_and_asked_anew_earns_no_mail(agent, worker, mails):
    agent.open()
    for question in ("Go?", "C?", "Rust?"):
        assert agent.run("escalate", "language", question).code in (0, 3)
        worker.drain()
    assert len(mails) == 1


def test_the_second_of_two_hears_of_what_the_assignee_approved(agent, operator, worker, mails):
    colleague(operator, "second", admin=True)
    require(operator, question={"people": 2})
    asked = agent.run("ask", "May I?", "--json").json
    operator.api("POST", f"requests/{asked['id']}/assign", {"to": "operator"})
    worker.drain()
    operator.answer([asked])
    worker.drain()
    assert [recipients for recipients, _ in mails] == [["operator@example.org"], ["second@example.org"]]
