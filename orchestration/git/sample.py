"""A repository that we build ourselves, for the demo."""

from collections.abc import Mapping
from pathlib import Path
from typing import Self

from .repo import Repo

AGENT = {"user.name": "Demo script", "user.email": "demo@localhost"}


class Sample(Repo):
    @classmethod
    def create(cls, path: Path, files: Mapping[str, str]) -> Self:
        path.mkdir(parents=True)
        sample = cls(path)
        sample.config |= AGENT
        sample.run("init", "--quiet", "--template=", "--initial-branch=main")
        sample._write(files, "Start the pantry")
        return sample

    def commit(self, branch: str, files: Mapping[str, str], message: str, start: str) -> None:
        self.run("switch", "--quiet", "--create", branch, start)
        self._write(files, message)
        self.run("switch", "--quiet", "main")

    def _write(self, files: Mapping[str, str], message: str) -> None:
        for name, text in files.items():
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (self.path / name).write_text(text)
        self.run("add", "--all")
        self.run("commit", "--quiet", "--message", message)
