"""Real git repositories for tests."""

import os
import subprocess
from pathlib import Path

GIT_ENV = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_AUTHOR_NAME": "Test",
    "GIT_AUTHOR_EMAIL": "test@example.org",
    "GIT_COMMITTER_NAME": "Test",
    "GIT_COMMITTER_EMAIL": "test@example.org",
    "GIT_EDITOR": "true",
}
# `check.sh` passes unless a file under src/ says BROKEN.
START = {
    "README.md": "# Shop\n",
    "check.sh": "echo checking\n! grep -rn BROKEN src\n",
    "core/auth.py": "def allowed(user):\n    return user.admin\n",
    "src/app.py": "".join(f"line_{number} = {number}\n" for number in range(20)),
}


class Repository:
    def __init__(self, path):
        self.path = Path(path)

    @classmethod
    def create(cls, path, files=START):
        Path(path).mkdir(parents=True)
        repo = cls(path)
        repo.git("init", "--quiet", "--initial-branch=main")
        repo.commit(files, "Start")
        return repo

    def run(self, *args, feed=None):
        command = ["git", "-C", self.path, *args]
        return subprocess.run(
            command, input=feed, env=os.environ | GIT_ENV, capture_output=True, text=True, errors="replace"
        )

    def git(self, *args, feed=None):
        result = self.run(*args, feed=feed)
        assert result.returncode == 0, result.stderr + result.stdout
        return result.stdout.strip()

    def write(self, files):
        """A content of None deletes the file."""
        for name, content in files.items():
            file = self.path / name
            if content is None:
                file.unlink()
            else:
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(content.encode() if isinstance(content, str) else content)

    def read(self, name):
        return (self.path / name).read_text()

    def edit(self, name, old, new):
        assert old in self.read(name)
        return {name: self.read(name).replace(old, new)}

    def commit(self, files=None, message="Work"):
        self.write(files or {})
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "--message", message)
        return self.tip()

    def commit_on(self, branch, files, message="A commit by hand"):
        here = self.git("branch", "--show-current")
        self.git("switch", "--quiet", branch)
        commit = self.commit(files, message)
        self.git("switch", "--quiet", here)
        return commit

    def tip(self, name="HEAD"):
        return self.git("rev-parse", name)

    def tree(self, name="HEAD"):
        return self.git("rev-parse", f"{name}^{{tree}}")

    def show(self, name):
        return self.git("show", name)

    def clone(self, path, *options):
        self.git("clone", "--quiet", *options, f"file://{self.path}", path)
        return Repository(path)
