"""Reading many blobs through one git process, one at a time."""

import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO

from orchestration.rules.errors import GitFailed
from orchestration.rules.words import short

from .repo import Repo


class Blobs:
    """The all-zero id stands for an absent file, which is empty."""

    def __init__(self, questions: IO[bytes], answers: IO[bytes]):
        self.questions, self.answers = questions, answers

    def size(self, blob: str) -> int:
        return self._ask("info", blob) if blob.strip("0") else 0

    def read(self, blob: str) -> bytes:
        """Ask for the size first: that also refuses an id that is not a blob's, before git starts to send it."""
        if not blob.strip("0"):
            return b""
        content = self.answers.read(self._ask("contents", blob))
        self.answers.read(1)
        return content

    def _ask(self, command: str, blob: str) -> int:
        with suppress(BrokenPipeError):  # Then there is no answer either.
            self.questions.write(f"{command} {blob}\n".encode())
            self.questions.flush()
        answer = self.answers.readline().split()
        if answer[1:2] != [b"blob"]:
            raise GitFailed(f"Our copy of the repository lacks the file {short(blob)}, as a partial clone may.")
        return int(answer[2])


@contextmanager
def reading(repo: Repo) -> Iterator[Blobs]:
    command, pipe = repo.command("cat-file", "--batch-command"), subprocess.PIPE
    process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, env=repo.env)
    assert process.stdin and process.stdout
    with suppress(BrokenPipeError), process:
        yield Blobs(process.stdin, process.stdout)
