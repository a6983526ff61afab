"""Backups, restores and upgrades, through the real commands."""

import json
import os
import sqlite3
import zipfile
from contextlib import closing

import pytest

from .support.server import RemoteOperator, Server, eventually, free_port


def test_a_running_server_is_backed_up_and_comes_back_whole_on_either_database(tmp_path, new_server, storage_url, repo):
    old = Server(tmp_path / "old")
    try:
        operator = old.start().operator()
        token = operator.add_project(repo.path, verify='test "$KEY" = canary-value && sh check.sh')
        operator.configure(secrets={"KEY": "canary-value"})
        agent = {"token": token, "directory": repo.path}
        assert old.cli("open", "Thử lại", "--boundary", "src/**", "--switch", **agent).code == 0
        head = repo.commit({"src/new.py": "only_in_the_backup = 1\n"})
        before = old.cli("submit", "--wait", "--json", **agent)
        (old.folder / "data/files/notes").mkdir(parents=True)
        (old.folder / "data/files/notes/a.bin").write_bytes(b"\0stored")
        made = old.cli("backup", backup := tmp_path / "all.zip", "--json")
        assert made.code == 0 and backup.stat().st_mode & 0o077 == 0, made.err
        assert "exists already" in old.cli("backup", backup).err
        assert "already using" in old.cli("restore", backup).err
    finally:
        old.stop()
    refused = old.cli("restore", backup)
    assert refused.code == 1 and "never overwrites" in refused.err

    repo.git("switch", "main")
    repo.git("branch", "-D", "cycle/1")
    repo.git("reflog", "expire", "--expire=now", "--all")
    repo.git("gc", "--quiet", "--prune=now")
    assert repo.run("cat-file", "-e", head).returncode
    new = new_server(STORAGE_URL=storage_url)
    restored = new.cli("restore", backup)
    assert restored.code == 0 and "The history is whole" in restored.out, restored.err
    (new.folder / "data/repositories").rename(tmp_path / "as-on-another-machine")
    operator = RemoteOperator(new.start().url)
    assert new.cli("status", "1", "--json", **agent).gate == before.gate
    assert "checking" in new.cli("log", "1", **agent).out
    assert "+only_in_the_backup = 1" in new.cli("diff", "1", **agent).out
    assert new.cli("rerun", "1", "--wait", "--json", **agent).gate["verify"] == "pass"  # with the secret
    operator.decide(land=True)
    eventually(lambda: operator.api("GET", "cycles/1")["stage"] == "landed")
    assert new.cli("backup", tmp_path / "again.zip").code == 0
    with zipfile.ZipFile(tmp_path / "again.zip") as again:
        assert again.read("files/notes/a.bin") == b"\0stored"
        assert any(name.startswith("repositories/shop-") for name in again.namelist())
    new.stop()
    del new.env["STORAGE_URL"]
    assert "was written with STORAGE_URL" in new.cli("serve", "--port", free_port()).err


@pytest.fixture
def idle(tmp_path):
    """A data folder with an account in it, and no server."""
    server = Server(tmp_path / "idle")
    server.create_operator()
    return server


def in_database(server, *statements):
    with closing(sqlite3.connect(server.folder / "data/cyclegate.sqlite3", isolation_level=None)) as database:
        return [database.execute(statement).fetchall() for statement in statements][-1]


@pytest.mark.any_storage
def test_an_upgrade_backs_up_first_and_newer_data_is_refused(idle):
    in_database(idle, "DROP TABLE django_session", "DELETE FROM django_migrations WHERE app = 'sessions'")
    upgraded = idle.cli("audit")
    (backup,) = (idle.folder / "data/backups").iterdir()
    assert upgraded.code == 0 and str(backup) in upgraded.err

    in_database(idle, "INSERT INTO django_migrations (app, name, applied) VALUES ('orchestration', '9999_x', 0)")
    refused = idle.cli("serve", "--port", free_port())
    assert refused.code == 2 and "written by a newer Cyclegate (orchestration.9999_x)" in refused.err

    os.rename(idle.folder / "data/cyclegate.sqlite3", idle.folder / "aside.sqlite3")
    assert idle.cli("restore", backup).code == 0
    assert in_database(idle, "SELECT 1 FROM django_session", "SELECT username FROM auth_user") == [("operator",)]


@pytest.mark.any_storage
def test_a_backup_that_cannot_be_trusted_is_refused_with_its_cause(idle, tmp_path):
    good = tmp_path / "good.zip"
    assert idle.cli("backup", good).code == 0
    (tmp_path / "short.zip").write_bytes(good.read_bytes()[:-200])
    with zipfile.ZipFile(good) as source, zipfile.ZipFile(tmp_path / "newer.zip", "w") as newer:
        manifest = json.loads(source.read("cyclegate.json"))
        newer.writestr("cyclegate.json", json.dumps(manifest | {"migrations": [["orchestration", "9999_x"]]}))
    empty = Server(tmp_path / "empty", CYCLEGATE_SECRET_KEY="another")
    for name, cause in (("short", "cut short"), ("newer", "newer Cyclegate"), ("good", "under another key")):
        refused = empty.cli("restore", tmp_path / f"{name}.zip", "--json")
        assert refused.code and cause in refused.json["error"]["message"]
