"""The base of a change, with some of the change's files laid over it."""

import tempfile
from collections.abc import Mapping

from orchestration.rules.change import FileChange

from .repo import Repo, join0


def overlay(repo: Repo, base: str, files: Mapping[bytes, FileChange]) -> str:
    """A file that the change deletes has mode 0, which takes it out of the index."""
    if not files:
        return base
    entries = join0(f"{file.new_mode} {file.new_blob}\t".encode() + path for path, file in files.items())
    with tempfile.TemporaryDirectory(prefix="cyclegate-") as folder:
        env = {"GIT_INDEX_FILE": f"{folder}/index"}
        repo.run("read-tree", base, env=env)
        repo.run("update-index", "-z", "--index-info", feed=entries, env=env)
        tree = repo.text("write-tree", "--missing-ok", env=env)
    return repo.make_commit(tree, [base], "The base with the submission's tests")
