"""Checkouts and branches, read from git's files: a hook has no time to start git, and a request little."""

import os
import re


class Checkout:
    def __init__(self, top: str, git_folder: str):
        self.top, self.git_folder = top, git_folder
        self.common = common_folder(git_folder)
        # During a rebase HEAD is detached, and the work is still that branch's.
        heads = (_line(git_folder, name) for name in ("HEAD", "rebase-merge/head-name", "rebase-apply/head-name"))
        self.branch = next((head.partition("refs/heads/")[2] for head in heads if "refs/heads/" in head), "")
        self.branch = self.branch or _last_branch(git_folder)
        if self.branch == ".invalid":  # It keeps its refs in a reftable.
            from .workspace import Workspace

            self.branch = Workspace(top).current_branch()

    @property
    def fresh_tip(self) -> str:
        """The branch's commit, unless it has not moved since git last packed its refs."""
        return _line(self.common, f"refs/heads/{self.branch}")


def checkout_of(path: str) -> Checkout | None:
    """`path` is a real path, and need not exist."""
    while True:
        if folder := git_folder_of(path):
            return Checkout(path, folder)
        if path == (path := os.path.dirname(path)):
            return None


def git_folder_of(top: str) -> str:
    """Nothing, unless this is the top of a checkout."""
    dot_git = os.path.join(top, ".git")
    if os.path.isfile(os.path.join(dot_git, "HEAD")):
        return dot_git
    linked = _line(top, ".git").partition("gitdir: ")[2]
    return linked and os.path.join(top, linked)


def common_folder(git_folder: str) -> str:
    """Where the objects and branches are, which linked worktrees share."""
    return os.path.realpath(os.path.join(git_folder, _line(git_folder, "commondir")))


def _last_branch(git_folder: str) -> str:
    """The one that a detached HEAD has left. Detaching is no way out of a cycle's boundary."""
    try:
        with open(os.path.join(git_folder, "logs/HEAD"), "rb") as log:
            left = re.findall(rb"\tcheckout: moving from (?![0-9a-f]{40,64} )(\S+) to ", log.read())
    except OSError:
        return ""
    return os.fsdecode(left[-1]) if left else ""


def _line(folder: str, name: str) -> str:
    try:
        with open(os.path.join(folder, name), "rb") as file:
            return os.fsdecode(file.readline().rstrip(b"\r\n"))
    except OSError:
        return ""
