"""A Gitea on loopback that serves one public repository, with its default diff settings."""

import os
import pwd
import shutil
import subprocess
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
        self.program, self.folder, port = program, folder, free_port()
        self.url, self.process = f"http://127.0.0.1:{port}", None
        user = pwd.getpwuid(os.getuid()) if os.getuid() else pwd.getpwnam("nobody")  # Gitea does not run as root.
        self.options = {
            "cwd": folder,
            "env": {"PATH": os.environ["PATH"], "USER": user.pw_name, "HOME": folder, "GITEA_WORK_DIR": folder},
            **({} if os.getuid() else {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}),
        }
        (folder / "custom/conf").mkdir(parents=True)
        (folder / "custom/conf/app.ini").write_text(SETTINGS.format(user=user.pw_name, port=port))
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
        token = self.run("admin", "user", "generate-access-token", "-u", "bench", "--scopes", "all", "--raw").split()[
            -1
        ]
        self.start()
        headers = {"Authorization": f"token {token}"}
        with httpx.Client(base_url=f"{self.url}/api/v1/", headers=headers, timeout=120, trust_env=False) as api:
            api.post(f"admin/unadopted/{REPOSITORY}").raise_for_status()
            api.patch(f"repos/{REPOSITORY}", json={"private": False}).raise_for_status()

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
