"""Machines that share a database and a storage, and no disk."""

import itertools
from datetime import timedelta

import pytest
from django.utils import timezone

from orchestration.models import Pack, Project, copies
from orchestration.queries import files
from orchestration.workers import machine

from .support.server import Server, eventually
from .support.servers import git_host
from .support.stories import WORK


@pytest.fixture
def new_machines(settings, tmp_path, worker, monkeypatch):
    """Every task runs on a machine that has never seen the repository."""
    settings.SHARED_STORAGE, numbers, step = True, itertools.count(), worker.step

    def elsewhere():
        web, settings.HOME = settings.HOME, tmp_path / f"machine-{next(numbers)}"
        settings.HOME.mkdir()
        step()
        settings.HOME = web

    monkeypatch.setattr(worker, "step", elsewhere)


def test_uploaded_work_is_merged_checked_and_landed_by_different_machines(
    new_machines, connect, repo, operator, worker, tmp_path, monkeypatch, settings
):
    private = repo.clone(tmp_path / "laptop")
    agent = connect(repo, works_in=private)
    agent.open()
    repo.commit({"README.md": "The target moves on.\n"})
    assert agent.submit(WORK).gate["verify"] == "pass"
    assert "+x = 1" in agent.run("diff").out

    monkeypatch.setattr(copies, "FOLD_FROM", 2)
    Pack.objects.update(created_at=timezone.now() - timedelta(days=2))
    worker.messages.append(("tidy", []))
    worker.drain()
    project = Project.objects.get()
    assert [pack.file for pack in Pack.objects.all()] == list(files.under(f"packs/{project.folder}"))
    assert Pack.objects.count() == 1
    operator.decide(land=True)
    worker.drain()
    assert agent.status().json["stage"] == "landed" and repo.show("main:src/new.py") == "x = 1"

    operator.post("/projects/shop/", {"do": "remove", "confirm": "shop"})
    settings.HOME = tmp_path / "machine-0"
    assert project.store_path.exists()
    machine.tidy()
    assert not project.store_path.exists() and not list(files.under(f"packs/{project.folder}"))


def test_a_shallow_history_reaches_the_others_and_so_does_its_deepening(new_machines, connect, repo, tmp_path):
    repo.commit({"README.md": "Second\n"})
    repo.commit({"README.md": "Third\n"})
    shallow = repo.clone(tmp_path / "shallow", "--depth=1")
    agent = connect(shallow, verify="git rev-list --count HEAD")
    assert agent.work(WORK).gate["verify"] == "pass" and "\n2\n" in agent.log()
    shallow.git("fetch", "--quiet", "--unshallow")
    assert agent.submit({"src/more.py": "y = 2\n"}).gate["verify"] == "pass" and "\n5\n" in agent.log()


def test_each_part_runs_by_itself_with_a_disk_of_its_own(tmp_path, stack, storage_url, repo, request):
    if not {"DATABASE_URL", "REDIS_URL"} <= set(stack):
        refused = Server(tmp_path / "web", CYCLEGATE_ONLY="web", **stack).cli("serve")
        assert refused.code == 2 and "Parts that run apart need" in refused.err
        return
    shared = stack | {"STORAGE_URL": storage_url, "CYCLEGATE_SECRET_KEY": "the same on every machine"}
    parts = {name: Server(tmp_path / name, CYCLEGATE_ONLY=name, **shared) for name in ("desk", "checks", "scheduler")}
    web = Server(tmp_path / "web", CYCLEGATE_ONLY="web", CYCLEGATE_WEB_PROCESSES="2", **shared)
    for part in (*parts.values(), web):
        request.addfinalizer(part.stop)
        part.launch()
    eventually(web.healthy)
    operator = web.operator()
    repo.git("clone", "--quiet", "--bare", ".", tmp_path / "host/shop.git")
    with git_host(tmp_path / "host", "phrase") as host:
        token = operator.add_project(f"{host}/shop.git".replace("//", "//git:phrase@"))
        agent = {"token": token, "directory": repo.path}
        assert web.cli("open", "Retry", "--boundary", "src/**", "--switch", **agent).code == 0
        repo.commit(WORK)
        assert web.cli("submit", "--wait", "--json", **agent).gate["verify"] == "pass"
        operator.decide(land=True)
        eventually(lambda: operator.api("GET", "cycles/1")["stage"] == "landed")
    assert all("Traceback" not in part.output.read_text() for part in (*parts.values(), web))
