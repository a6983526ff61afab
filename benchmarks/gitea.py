"""A Gitea on loopback that serves one public repository, with its default settings for diffs and issues."""

import os
import pwd
import shutil
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import httpx

from tests.support.repos import Repository
from tests.support.server import eventually, free_port

SETTINGS = """\
RUN_USER = {user}
RUN_MODE = prod
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
[security]
INSTALL_LOCK = true
[cron.update_checker]
ENABLED = false
[picture]
DISABLE_GRAVATAR = true
[actions]
ENABLED = false
[log]
LEVEL = Error
"""
REPOSITORY = "bench/project"


class Gitea:
    def __init__(self, program: str, folder: Path, repo: Repository):
        self.program, self.folder, self.port = program, folder, free_port()
        self.url, self.process = f"http://127.0.0.1:{self.port}", None
        self.api = httpx.Client(base_url=f"{self.url}/api/v1/", timeout=120, trust_env=False)
        user = pwd.getpwuid(os.getuid()) if os.getuid() else pwd.getpwnam("nobody")  # Gitea does not run as root.
        self.options = {
            "cwd": folder,
            "env": {"PATH": os.environ["PATH"], "USER": user.pw_name, "HOME": folder, "GITEA_WORK_DIR": folder},
            **({} if os.getuid() else {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}),
        }
        (folder / "custom/conf").mkdir(parents=True)
        (folder / "custom/conf/app.ini").write_text(SETTINGS.format(user=user.pw_name, port=self.port))
        # Adopted and not pushed, since a push fails if the clone lacks any old blob.
        bare = folder / f"data/gitea-repositories/{REPOSITORY}.git"
        repo.git("clone", "--quiet", "--bare", "--no-hardlinks", ".", bare)
        Repository(bare).git("commit-graph", "write", "--reachable")
        for path in (folder, *folder.rglob("*")):
            shutil.chown(path, user.pw_uid)
        self.name = "Gitea " + self.run("--version").split()[2]

    def run(self, *args: str) -> str:
        return subprocess.run([self.program, *args], capture_output=True, text=True, check=True, **self.options).stdout

    def set_up(self) -> None:
        self.run("migrate")
        account = ("--username", "bench", "--random-password", "--email", "bench@example.org")
        self.run("admin", "user", "create", "--admin", "--must-change-password=false", *account)
        token = self.run("admin", "user", "generate-access-token", "-u", "bench", "--scopes", "all", "--raw")
        self.api.headers["Authorization"] = f"token {token.split()[-1]}"
        self.start()
        self.api.post(f"admin/unadopted/{REPOSITORY}").raise_for_status()
        self.api.patch(f"repos/{REPOSITORY}", json={"private": False}).raise_for_status()

    def add_issues(self, titles: Iterable[str]) -> None:
        for title in titles:
            self.api.post(f"repos/{REPOSITORY}/issues", json={"title": title}).raise_for_status()

    def start(self) -> None:
        with (self.folder / "web.log").open("a") as log:
            self.process = subprocess.Popen([self.program, "web"], stdout=log, stderr=log, **self.options)
        eventually(self.healthy)

    def healthy(self) -> bool:
        assert self.process and self.process.poll() is None, (self.folder / "web.log").read_text()
        try:
            return httpx.get(f"{self.url}/api/healthz", trust_env=False).status_code == 200
        except httpx.TransportError:
            return False

    def stop(self) -> None:
        if self.process and self.process.poll() is None:
            self.process.terminate()
            self.process.wait(60)


@contextmanager
def running(program: str, repo: Repository) -> Iterator[Gitea]:
    with tempfile.TemporaryDirectory() as folder:  # of its own, since it may belong to another user
        gitea = Gitea(program, Path(folder), repo)
        try:
            gitea.set_up()
            yield gitea
        finally:
            gitea.stop()
