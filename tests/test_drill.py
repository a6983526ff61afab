"""Crashes: the drill's short form, and the moments that a random kill seldom meets."""

import errno
import subprocess
import threading
from unittest import mock

import pytest
from django.db import InterfaceError, OperationalError
from kombu import Connection

from benchmarks.drill.run import drill
from benchmarks.drill.services import Service
from orchestration.actions import landing, runs
from orchestration.git import landing as delivery
from orchestration.models import Event, Project, Run
from orchestration.site.celery import ON_REDIS
from orchestration.workers import inspection, patience

from .support import needs
from .support.server import free_port
from .support.stories import WORK, first_time


def test_three_kills_lose_nothing(stack, tmp_path):
    """`stack` has put a migrated SQLite where the drill's server looks. PostgreSQL and Redis must be its own."""
    team = "DATABASE_URL" in stack
    faults, figures = drill(tmp_path, team=team, writes=10, kills=3, agents=2, seed=1)
    assert faults == [] and figures["landings"] and figures["broken submissions"]
    assert set(figures["kills"]) == ({"postgres", "redis", "checks"} if team else {"web", "desk", "checks"})


def test_a_task_that_ends_while_redis_is_away_frees_its_place(tmp_path, request):
    port = free_port()
    redis = Service([needs.program("redis-server"), "--bind", "127.0.0.1", "--port", port, "--save", ""], tmp_path)
    request.addfinalizer(redis.stop)
    broker = Connection(f"redis://127.0.0.1:{port}/0", transport_options=ON_REDIS | {"max_retries": 600})
    request.addfinalizer(broker.collect)
    broker.ensure_connection(interval_start=0.1, interval_step=0)
    queue, room = broker.SimpleQueue("desk"), broker.default_channel.qos
    room.prefetch_count = 1
    queue.put("a task")
    task = queue.get(timeout=60)
    assert not room.can_consume()
    redis.kill()
    task.ack()
    assert room.can_consume()


def failing(error):
    return mock.Mock(side_effect=error)


@pytest.mark.parametrize("step", ["is_wanted", "append_log", "finish"])
def test_a_check_goes_on_while_the_database_restarts(agent, monkeypatch, step):
    monkeypatch.setattr(patience, "PAUSE_SECONDS", 0)
    first_time(monkeypatch, runs, step, away := failing(OperationalError("the connection is lost")))
    assert agent.work(WORK).gate["verify"] == "pass" and "checking" in agent.log()
    assert away.called and not Run.objects.exclude(state="done")


@pytest.mark.parametrize("error", [OperationalError("the connection is lost"), OSError(errno.ENOSPC, "No space")])
def test_a_run_that_the_server_let_down_starts_again_by_itself(agent, monkeypatch, error):
    first_time(monkeypatch, inspection, "inspect", failing(error))
    assert agent.work(WORK).gate["verify"] == "pass"
    assert list(Run.objects.filter(kind="inspect").order_by("id").values_list("state", flat=True)) == ["lost", "done"]


def test_no_error_ends_a_heartbeat(monkeypatch):
    monkeypatch.setattr(patience, "PAUSE_SECONDS", 0)
    errors, beaten = [InterfaceError("closed"), OSError("full")], threading.Event()

    def beat():
        if errors:
            raise errors.pop()
        beaten.set()

    with patience.every(0.001, beat):
        assert beaten.wait(60)


class Killed(BaseException):
    pass


@pytest.mark.parametrize("step", [(delivery, "_without_filters"), (delivery, "_move_files"), (landing, "deliver")])
def test_a_landing_that_is_cut_off_is_finished_once(agent, operator, worker, repo, monkeypatch, step):
    def die_after(go_on):
        go_on()
        raise Killed

    agent.work(WORK)
    repo.git("switch", "main")
    operator.decide(land=True)
    first_time(monkeypatch, *step, die_after)
    with pytest.raises(Killed):
        worker.drain()
    worker.sweep()
    assert agent.status("1").json["stage"] == "landed" and repo.git("status", "--short") == ""
    assert [event.data["green"] for event in Event.objects.filter(kind="cycle.landed")] == [True]
    assert repo.tip("main") == repo.tip("cycle/1")


def test_a_pack_that_found_no_room_is_refused_and_removed(agent, operator, repo, monkeypatch):
    agent.open()
    repo.commit(WORK)
    half, run = Project.objects.get().store.path / "objects/pack/tmp_pack_half", subprocess.run

    def full(command, **options):
        if "index-pack" not in command:
            return run(command, **options)
        half.write_bytes(b"PACK")
        return subprocess.CompletedProcess(command, 128, b"", b"fatal: write error: No space left on device\n")

    with monkeypatch.context() as no_room:
        no_room.setattr(subprocess, "run", full)
        refused = operator.send("POST", "/api/v1/cycles/1/submissions", {})
    assert (refused.status_code, refused.json()["error"]["code"], half.exists()) == (507, "disk_full", False)
    assert agent.submit().gate["verify"] == "pass"
