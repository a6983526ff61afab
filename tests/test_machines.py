"""Machines that share a database and a storage, and no disk."""

import itertools
from datetime import timedelta

import pytest
from django.utils import timezone

from orchestration.models import Pack, Project, copies
from orchestration.queries import files
from orchestration.workers import machine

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
