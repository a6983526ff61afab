"""Logs move to the storage and may expire, a machine tidies its own disk, and a full disk loses nothing."""

import errno
from datetime import timedelta

import pytest
from django.db import connection
from django.db.models import F
from django.utils import timezone

from orchestration.models import LogChunk, Project, Run
from orchestration.queries import files
from orchestration.workers import machine

from .support.stories import WORK


def age(**time):
    Run.objects.update(**{name: F(name) - timedelta(**time) for name in ("started_at", "finished_at")})


def tidy(worker):
    worker.messages.append(("tidy", []))
    worker.drain()


def test_a_log_reads_the_same_from_the_storage_and_expires_only_when_told_to(connect, repo, worker, operator, settings):
    agent = connect(repo, verify="seq 800000; echo é")
    agent.work(WORK)
    whole, folder = agent.log(), f"logs/{Project.objects.get().folder}"
    tidy(worker)
    assert not list(files.under(folder))  # Someone may still be following it.
    age(days=400)
    tidy(worker)
    assert not LogChunk.objects.exclude(text="") and len(list(files.under(folder))) >= 4
    assert agent.log() == whole and "800000\né\n" in whole
    assert "800000" in operator.page(Run.objects.get(kind="verify").get_absolute_url())

    settings.KEEP_LOGS_DAYS = 30
    tidy(worker)
    assert agent.log() == whole  # The cycle is still open.
    agent.run("cancel")
    tidy(worker)
    assert "has been removed" in agent.log("1") and not list(files.under(folder))


def test_a_cache_goes_once_its_project_has_been_idle(agent):
    cache = Project.objects.get().cache
    machine.tidy()
    assert cache.exists()
    age(days=31)
    machine.tidy()
    assert not cache.exists() and agent.work(WORK).gate["verify"] == "pass"


def test_checks_wait_while_the_disk_is_nearly_full(agent, repo, operator, worker, monkeypatch):
    agent.open()
    repo.commit(WORK)
    with monkeypatch.context() as short:
        short.setenv("CYCLEGATE_LIMIT_FREE_DISK", str(2**60))
        agent.run("submit")
        worker.drain()
        assert agent.status().gate["verify"] == "running" and "Checks wait until" in operator.page("/")
    Run.objects.update(sent_at=timezone.now() - timedelta(minutes=10))
    worker.sweep()
    assert agent.status().gate["verify"] == "pass"


@pytest.mark.any_storage
def test_a_full_disk_refuses_a_write_and_takes_it_once_there_is_room(agent, operator, monkeypatch):
    operator.browser.raise_request_exception = False
    question = {"question": "Which? " * 20_000}
    if connection.vendor == "sqlite":
        connection.cursor().execute("VACUUM").execute("PRAGMA max_page_count = 1")
        refused = operator.send("POST", "/api/v1/requests", question)
        connection.cursor().execute("PRAGMA max_page_count = 1000000")
        assert (refused.status_code, refused.json()["error"]["code"]) == (507, "disk_full") and not operator.queue()
    assert operator.api("POST", "requests", question)["state"] == "open"

    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("orchestration.queries.history.head", full)
    assert "disk is full" in operator.browser.get("/").text
