"""`cyclegate serve` as real processes: starting, stopping, dying, and waking those who wait."""

import signal
import socket

import psutil
import pytest

from .support.server import descendant, eventually, finished, free_port, gone


@pytest.fixture
def desk(server, repo):
    """The operator, and a way to start an agent's command."""
    operator = server.operator()
    token = operator.add_project(repo.path)

    def start(*args):
        return server.spawn(*args, token=token, directory=repo.path)

    assert finished(start("open", "Retry", "--boundary", "src/**", "--switch")).code == 0
    return operator, start


@pytest.mark.any_storage
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_nothing_outlives_the_server(server, desk, repo, ending):
    operator, _ = desk
    operator.configure(verify="sleep 600")
    supervisor = psutil.Process(server.process.pid)
    eventually(lambda: descendant(supervisor, "sleep", "600"))
    family = supervisor.children(recursive=True)
    server.process.send_signal(ending)
    assert server.process.wait(60) == (0 if ending == signal.SIGINT else -ending)
    eventually(lambda: all(map(gone, family)))


def test_a_part_that_dies_is_started_again(server, desk, repo):
    _, start = desk
    for name in ("web", "desk", "checks"):
        old = server.part(name)
        old.kill()
        eventually(lambda name=name, old=old: server.part(name) not in (None, old))
    repo.commit({"src/new.py": "x = 1\n"})
    assert finished(start("submit", "--wait", "--json")).gate["verify"] == "pass"


def test_a_run_whose_worker_is_killed_is_never_green_and_runs_again(server, desk, repo):
    operator, start = desk
    # The project's cache is the one folder that lasts from run to run.
    hang_once = 'if test -e src/new.py && mkdir -p "$UV_CACHE_DIR" && mkdir "$UV_CACHE_DIR/1"; then sleep 600; fi'
    operator.configure(verify=hang_once)
    repo.commit({"src/new.py": "x = 1\n"})
    waiting = start("submit", "--wait", "--json")
    worker = server.part("checks")
    eventually(lambda: descendant(worker, "sleep", "600"))
    orphans = worker.children(recursive=True)
    worker.kill()
    eventually(lambda: all(map(gone, orphans)))
    assert finished(start("status", "--json")).gate["verify"] == "running" and not operator.queue()
    assert finished(waiting).gate["verify"] == "pass"
    checks = [run["state"] for run in operator.api("GET", "cycles/1/runs")["items"] if run["kind"] == "verify"]
    assert sorted(checks) == ["done", "lost"]


@pytest.mark.parametrize(
    ("outcome", "code", "said"), [("approve", 0, "accepted"), ("revise", 1, "sent back"), ("reject", 1, "rejected")]
)
def test_a_waiting_agent_hears_every_outcome_with_its_note(desk, repo, outcome, code, said):
    operator, start = desk
    repo.commit({"src/new.py": "x = 1\n"})
    assert finished(start("submit", "--wait")).code == 3
    waiting = start("wait")
    assert finished(start("wait", "--timeout", "0.5")).code == 3
    operator.decide(outcome=outcome, note="Mind the back-off")
    heard = finished(waiting, 30)  # One long poll lasts 45 s, so this was woken.
    assert heard.code == code and f"operator {said} the change\nnote: Mind the back-off" in heard.out


def test_a_waiting_agent_survives_a_restart(server, desk):
    operator, start = desk
    waiting = start("ask", "Which queue?", "--option", "Redis", "--option", "SQS", "--wait")
    eventually(operator.queue)
    server.stop()
    assert "Still waiting" in waiting.stderr.readline()
    server.start()
    operator.decide("question", option="SQS")
    heard = finished(waiting, 30)
    assert heard.code == 0 and "option: SQS" in heard.out


def test_a_port_in_use_and_a_second_server_are_named(server):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        refused = server.cli("serve", "--port", taken.getsockname()[1])
    assert refused.code == 2 and "it is in use" in refused.err and "--port" in refused.err
    second = server.cli("serve", "--port", free_port())
    assert second.code == 2 and "Another Cyclegate is already using" in second.err


@pytest.mark.any_storage
@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("DATABASE_URL", "mysql://user:hunter2@host/name"),
        ("DATABASE_URL", "postgres://user:hunter2@127.0.0.1:{closed}/name"),
        ("REDIS_URL", "redis://:hunter2@127.0.0.1:{closed}/0"),
        ("EMAIL_URL", "mail.example.org"),
        ("CYCLEGATE_BASE_URL", "example.org"),
        ("CYCLEGATE_SANDBOX", "maybe"),
        ("CYCLEGATE_LIMIT_TITLE", "-1"),
        ("CYCLEGATE_HOME", "/dev/null/data"),
    ],
)
def test_a_bad_setting_stops_the_start_and_is_named(new_server, name, value):
    refused = new_server(**{name: value.format(closed=free_port())}).cli("serve", "--port", free_port())
    assert refused.code == 2 and name in refused.err
    assert refused.err.count("error: ") == 1, "The parts that were already loading must not say it again."
    assert "Traceback" not in refused.err and "hunter2" not in refused.err
