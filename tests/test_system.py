"""Turns and limits, superseded runs, the System page, metrics and logs."""

import json
import logging
import re
import sys
import threading
import time
from datetime import timedelta

import httpx
from django.contrib.auth.models import User
from django.test import Client
from django.utils import timezone

from orchestration.actions import runs, scheduling, system
from orchestration.actions.base import writing
from orchestration.models import Heartbeat, Project, Run, Tally
from orchestration.rules.conventions import Check
from orchestration.site.logs import Formatter
from orchestration.site.system import beating
from orchestration.workers import inspection

from .support.server import descendant, eventually, gone
from .support.servers import Mailbox

TOKEN = "a-token-for-prometheus"


def queued(**counts):
    """Projects that each have so many checks waiting, the first project's first."""
    with writing():
        for slug, count in counts.items():
            project = Project.objects.create(slug=slug, folder=slug)
            for _ in range(count):
                scheduling.on_target(project, "0" * 40, Check(verify="true"))


def samples(text):
    return {name: float(value) for name, value in re.findall(r"(?m)^cyclegate_(\S+) (\S+)$", text)}


def test_projects_take_turns_however_many_checks_one_has_queued(worker):
    queued(big=4, small=2, late=1)
    order = []
    while run := runs.claim_next():  # one thread
        order.append(run.project.slug)
        runs.finish(run, Run.State.DONE, exit_code=0)
    assert order == ["big", "small", "late", "big", "small", "big", "big"]


def test_a_limit_holds_a_projects_checks_back_and_no_others(operator, worker, settings):
    settings.CHECKS_PER_PROJECT = 1
    queued(big=4, small=2)
    operator.api("PUT", "projects/big/limit", {"checks_at_once": 2})
    held = [runs.claim_next(), runs.claim_next(), runs.claim_next()]
    assert [run.project.slug for run in held] == ["big", "small", "big"] and runs.claim_next() is None
    assert runs.claim(Run.objects.filter(state="queued").first().pk) is None
    assert "2 running, 2 queued" in operator.page("/settings/system/")

    scheduling.cancel(Run.objects.filter(pk=held[0].pk), "stopped")
    assert runs.claim_next() is None  # Its command is still being ended.
    worker.messages.clear()
    runs.finish(held[0], Run.State.LOST)
    assert [name for name, _ in worker.messages] == ["check"] and runs.claim_next().project.slug == "big"

    refused = operator.post("/settings/system/", {"project": "small", "most": "two"})
    assert refused.status_code == 422 and 'value="two"' in refused.text
    worker.messages.clear()
    operator.post("/settings/system/", {"project": "small", "most": "5"})
    assert worker.messages and runs.claim_next().project.slug == "small"


def test_a_comparison_on_the_target_is_cancelled_with_the_last_cycle_that_waits_for_it(agent, operator, worker, repo):
    operator.configure(verify="test ! -e src/bad.py")
    Run.objects.update(state="cancelled", exit_code=None)  # or the trial would serve as the comparison
    for cycle in "12":
        repo.git("switch", "--quiet", "main")
        agent.open()
        repo.commit({"src/bad.py": cycle})
        agent.run("submit")
        worker.messages.clear()
        run = runs.claim(Run.objects.get(kind="inspect", state="queued").pk)
        runs.finish(run, "done", result=inspection.inspect(run).model_dump(mode="json"))
        runs.finish(runs.claim(run.checks.get().pk), "done", exit_code=1, failed_step="verify")
    comparison = Run.objects.get(state="queued")
    repo.commit({"src/bad.py": None, "src/good.py": ""})
    agent.run("submit")
    assert Run.objects.get(pk=comparison.pk).state == "queued"
    assert agent.run("cancel", "1", "--reason", "Not needed").code == 0
    assert Run.objects.get(pk=comparison.pk).state == "cancelled"


def test_each_process_has_its_row_and_a_part_is_up_while_any_of_them_is(operator):
    system.beat("checks", key="a", threads=4, isolation="full")
    system.beat("checks", key="b", threads=2, busy=1, isolation="none")
    system.beat("sweep", key="sweep")
    assert "1 of 6 threads busy, in 2 workers" in operator.page("/settings/system/")
    assert "<code>none</code>" in operator.page("/settings/")
    Heartbeat.objects.filter(key="b").update(at=timezone.now() - timedelta(hours=2))
    assert "4 threads busy, in 1 worker" in operator.page("/settings/system/")
    assert operator.browser.get("/healthz").status_code == 200
    system.forget_silent()
    assert [process["threads"] for process in operator.api("GET", "system")["processes"]] == [4]


def test_the_system_is_for_administrators_and_the_metrics_token(operator, settings):
    queued(shop=1)
    agents = operator.token("shop", "coordinator")
    stranger, member = Client(HTTP_HOST="127.0.0.1"), Client(HTTP_HOST="127.0.0.1")
    member.force_login(User.objects.create_user("member"))

    def status(token, path="/metrics"):
        return stranger.get(path, headers={"Authorization": f"Bearer {token}"}).status_code

    assert (status(""), status(TOKEN), stranger.get("/metrics").status_code) == (401, 401, 401)
    settings.METRICS_TOKEN = TOKEN
    assert (status(TOKEN), status(agents), status(agents, "/api/v1/system"), status(TOKEN, "/api/v1/system")) == (
        200,
        401,
        403,
        401,
    )
    assert [member.get(path).status_code for path in ("/metrics", "/settings/system/", "/api/v1/system")] == [
        401,
        403,
        403,
    ]

    for seconds in (0.02, 0.02, 7):
        system.timed("task", seconds, task="probe")
        system.report("desk")
    found = samples(operator.page("/metrics"))
    assert [found[f'task_seconds_bucket{{task="probe",le="{edge}"}}'] for edge in ("0.01", "0.025", "5", "+Inf")] == [
        0,
        2,
        2,
        3,
    ]
    assert (found['task_seconds_sum{task="probe"}'], found['checks_queued{project="shop"}']) == (7.04, 1)


def test_a_process_that_stops_during_a_beat_counts_once_and_leaves_the_list(worker, monkeypatch):
    regular, beat = threading.Event(), system.beat

    def slow_beat(part, **state):
        if threading.current_thread() is not threading.main_thread():
            regular.set()
            time.sleep(0.1)
        beat(part, **state)

    def state():
        if threading.current_thread() is not threading.main_thread() and not regular.is_set():
            system.timed("task", 1, task="last")
        return {}

    monkeypatch.setattr(system, "beat", slow_beat)
    monkeypatch.setattr("orchestration.site.system.BEAT_SECONDS", 0.01)
    with beating("desk", state):
        assert regular.wait(30)
    assert Tally.objects.get(labels__contains="last", bucket="1").value == 1
    assert not Heartbeat.objects.exists()


def test_a_log_line_holds_no_secret(monkeypatch):
    monkeypatch.setenv("DATABASE_URL", "postgres://app:canary-1@db/app")
    said = "canary-1 canary-key https://me:canary-2@host/x /setup/canary-3/"
    said += f" /login/reset/MQ/canary-4/ cg_canary{'x' * 34}\nforged\x1b[2J"
    try:
        raise ValueError(said)
    except ValueError:
        record = logging.LogRecord("x", logging.ERROR, "", 0, "Failed: %s", (said,), sys.exc_info())
    record.fields = {"actor": said}
    text, line = (Formatter(structured, ["canary-key"]).format(record) for structured in (False, True))
    assert "canary" not in text + line and "\x1b" not in text + line and "\n" not in line
    assert json.loads(line)["exception"].startswith("Traceback") and json.loads(line)["level"] == "error"


def test_an_hour_of_tests_delays_no_boundary_check_or_mail_and_ends_when_superseded(new_server, repo):
    with Mailbox().running() as mailbox:
        server = new_server(
            CYCLEGATE_CHECKS_AT_ONCE="1",
            CYCLEGATE_WEB_PROCESSES="2",
            CYCLEGATE_LOG_FORMAT="json",
            CYCLEGATE_LOG_LEVEL="info",
            CYCLEGATE_METRICS_TOKEN=TOKEN,
            EMAIL_URL=f"smtp://127.0.0.1:{mailbox.port}",
        ).start()
        operator = server.operator()
        token = operator.add_project(repo.path, verify="test ! -e src/slow.py || sleep 3600")

        def submit(cycle, files):
            operator.api("POST", f"cycles/{cycle}/submissions", {"commit": repo.commit_on(f"cycle/{cycle}", files)})

        def gate(cycle):
            return {each["key"]: each["status"] for each in operator.api("GET", f"cycles/{cycle}")["requirements"]}

        for cycle in "12":
            operator.api("POST", "cycles", {"title": "Work", "boundary": ["src/**"]})
            repo.git("branch", f"cycle/{cycle}")
        submit(1, {"src/slow.py": ""})
        sleep = eventually(lambda: descendant(server.part("checks"), "sleep", "3600"))
        submit(2, {"core/auth.py": ""})
        eventually(lambda: gate(2)["boundary"] == "fail")
        assert server.cli("ask", "Still there?", token=token).code == 0
        eventually(lambda: mailbox.received)
        assert sleep.is_running() and gate(2)["verify"] == "running"

        submit(1, {"src/slow.py": None, "src/quick.py": ""})
        eventually(lambda: gate(1)["verify"] == gate(2)["verify"] == "pass")
        assert gone(sleep)

    def scrape():  # on a new connection, so either web process may answer
        return samples(
            httpx.get(f"{server.url}/metrics", headers={"Authorization": f"Bearer {TOKEN}"}, trust_env=False).text
        )

    for _ in range(10):
        httpx.get(f"{server.url}/api/v1/system?token={token}", trust_env=False)
    eventually(lambda: scrape().get('http_request_seconds_count{kind="api",status="4xx"}') == 10)
    assert [scrape()[f'processes{{part="{part}"}}'] for part in ("web", "desk", "checks")] == [2, 1, 1]
    assert scrape()['queue_depth{queue="checks"}'] == 0
    server.stop()
    logged = [
        json.loads(line) for line in server.output.read_text().splitlines() if not line.startswith("Cyclegate is at")
    ]
    assert {(line["part"], line["message"]) for line in logged} >= {
        ("web", "request"),
        ("desk", "task"),
        ("checks", "task"),
    }
    assert token not in server.output.read_text() and TOKEN not in server.output.read_text()
