"""What the parts start from: a repository to work in, and a real server that has it as a project."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from tests.support.repos import Repository
from tests.support.server import RemoteOperator, Server


class Ours(NamedTuple):
    server: Server
    operator: RemoteOperator
    repo: Repository
    token: str

    def cli(self, *args: str) -> dict:
        return self.server.cli(*args, "--json", token=self.token, directory=self.repo.path).json


@contextmanager
def serving(folder: Path, repo: Repository, **project: object) -> Iterator[Ours]:
    server = Server(folder)
    try:
        operator = server.start().operator()
        yield Ours(server, operator, repo, operator.add_project(repo.path, **{"setup": "", "verify": "true"} | project))
    finally:
        server.stop()


def generated(files: int, lines: int) -> dict[str, str]:
    body = "".join(f"value_{number} = {number}\n" for number in range(lines))
    return {f"src/part_{number % 60}/file_{number}.py": f"# {number}\n{body}" for number in range(files)}


def repository(folder: Path, source: str | None) -> Repository:
    """A clone of `source`, so that nothing is committed to the user's own."""
    if not source:
        repo = Repository.create(folder / "repository", generated(1_800, 400))
        repo.git("gc", "--quiet")
        return repo
    Repository(folder).git("clone", "--quiet", Path(source).resolve(), "repository")
    return Repository(folder / "repository")
