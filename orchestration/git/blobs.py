"""Reading many blobs through one git process, one at a time."""

import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from typing import IO

from orchestration.rules.errors import GitFailed
from orchestration.rules.words import short

from .repo import Repo


class Blobs:
    """The all-zero id stands for an absent file, which is empty."""

    def __init__(self, repo: Repo, closing: ExitStack):
        self._repo, self._closing = repo, closing

    @cached_property
    def _pipes(self) -> tuple[IO[bytes], IO[bytes]]:
        """Git starts at the first question, since many a change needs no file read."""
        command, pipe = self._repo.command("cat-file", "--batch-command"), subprocess.PIPE
        process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, env=self._repo.env)
        assert process.stdin and process.stdout
        self._closing.enter_context(process)
        return process.stdin, process.stdout

    def size(self, blob: str) -> int:
        return self._ask("info", blob) if blob.strip("0") else 0

    def read(self, blob: str) -> bytes:
        """Ask for the size first: that also refuses an id that is not a blob's, before git starts to send it."""
        if not blob.strip("0"):
            return b""
        _, answers = self._pipes
        content = answers.read(self._ask("contents", blob))
        answers.read(1)
        return content

    def _ask(self, command: str, blob: str) -> int:
        questions, answers = self._pipes
        with suppress(BrokenPipeError):  # Then there is no answer either.
            questions.write(f"{command} {blob}\n".encode())
            questions.flush()
        answer = answers.readline().split()
        if answer[1:2] != [b"blob"]:
            raise GitFailed(f"Our copy of the repository lacks the file {short(blob)}, as a partial clone may.")
        return int(answer[2])


@contextmanager
def reading(repo: Repo) -> Iterator[Blobs]:
    with suppress(BrokenPipeError), ExitStack() as closing:
        yield Blobs(repo, closing)
