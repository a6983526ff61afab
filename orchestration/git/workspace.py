"""The checkout that a user or an agent runs the CLI in."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cached_property
from pathlib import Path
from typing import IO, Self

from orchestration.formats.text import path_text
from orchestration.rules.errors import BadInput

from .compare import raw_changes
from .repo import CYCLEGATE, Author, Repo, check_revision, join0, split0

# Where relative paths start. None while the server runs a command for a remote caller, whose files it does not have.
FOLDER: ContextVar[str | None] = ContextVar("folder", default=".")


class Workspace(Repo):
    """Unlike the server, the CLI runs git as its user has it set up: their ignore rules and their filters apply."""

    def __init__(self, path: Path | str):
        folder = FOLDER.get()
        super().__init__(os.devnull if folder is None else Path(folder, path))

    def base_environment(self) -> dict[str, str]:
        # Git's hooks and filters may run code that an agent wrote.
        return {name: value for name, value in os.environ.items() if not re.fullmatch(r"CYCLEGATE_\w*TOKEN", name)}

    @cached_property
    def common_dir(self) -> Path | None:
        if FOLDER.get() is None:
            return None
        result = self.run("rev-parse", "--path-format=absolute", "--git-common-dir", ok=(0, 128))
        return None if result.returncode else Path(os.fsdecode(result.stdout.removesuffix(b"\n"))).resolve()

    def required(self) -> Self:
        if FOLDER.get() is None:
            raise BadInput("That needs your checkout, which the server does not have. Use the command line for it.")
        if self.common_dir is None:
            raise BadInput(f"{self.path.resolve()} is not in a git repository. Go to one, or name it with -C DIR.")
        return self

    def resolve(self, revision: str) -> str:
        """A branch wins over a tag of the same name."""
        commit = self.required().branches(check_revision(revision)).get(revision) or self.commit_id(revision)
        if commit is None:
            raise BadInput(
                f"There is no commit or branch {revision!r} in this repository. Check the name, or fetch it."
            )
        return commit

    def main_folder(self) -> Path:
        """The repository's own folder, also from inside a linked worktree."""
        first = split0(self.run("worktree", "list", "--porcelain", "-z").stdout)[0]
        return Path(os.fsdecode(first.removeprefix(b"worktree ")))

    def checkouts(self) -> dict[str, str]:
        """The folder of each branch that is checked out."""
        found, folder = {}, ""
        for line in map(os.fsdecode, split0(self.run("worktree", "list", "--porcelain", "-z").stdout)):
            if line.startswith("worktree "):
                folder = line.removeprefix("worktree ")
            elif line.startswith("branch refs/heads/"):
                found[line.removeprefix("branch refs/heads/")] = folder
        return found

    def uncommitted(self) -> list[str]:
        status = self.run("status", "--porcelain", "-z", "--no-renames", "--untracked-files=normal", ok=(0, 128))
        return [path_text(entry[3:]) for entry in split0(status.stdout)]

    @contextmanager
    def scratch(self) -> Iterator[Self]:
        """The same repository, except that new objects go to a folder that is thrown away."""
        with tempfile.TemporaryDirectory(prefix="cyclegate-") as objects:
            os.mkdir(f"{objects}/info")
            Path(objects, "info/alternates").write_bytes(os.fsencode(f"{self.required().common_dir}/objects\n"))
            copy = type(self)(self.path)
            copy.env["GIT_OBJECT_DIRECTORY"] = objects
            yield copy

    def working_tree(self, leave_out: Mapping[str, str] | None = None) -> tuple[str, list[str]]:
        """The tree of the files as they are now, made through a temporary index, and what was left out of it.

        A path of `leave_out` is put back to HEAD if it is still at the version given there.
        """
        top = type(self)(self.location("--show-toplevel"))
        with tempfile.TemporaryDirectory(prefix="cyclegate-") as folder:
            top.env = self.env | {"GIT_INDEX_FILE": f"{folder}/index"}
            if (index := self.location("--git-dir") / "index").exists():
                shutil.copy2(index, folder)
            # Git would not look at a file that is marked assume-unchanged.
            assumed = [entry[2:] for entry in split0(top.run("ls-files", "-v", "-z").stdout) if entry[:1].islower()]
            top.run("update-index", "--no-assume-unchanged", "-z", "--stdin", feed=join0(assumed))
            top.run("add", "--all")
            tree = top.text("write-tree")
            changed = raw_changes(top, "HEAD", tree) if leave_out else {}
            same = {
                raw: file for raw, file in changed.items() if leave_out and leave_out.get(file.path) == file.version
            }
            if same:
                entries = (f"{file.old_mode} {file.old_blob}\t".encode() + raw for raw, file in same.items())
                top.run("update-index", "--replace", "-z", "--index-info", feed=join0(entries))
                tree = top.text("write-tree")
        return tree, [file.path for file in same.values()]

    def dirty_versions(self) -> dict[str, str]:
        if not self.uncommitted() or not self.commit_id("HEAD"):
            return {}
        with self.scratch() as scratch:
            return {
                file.path: file.version for file in raw_changes(scratch, "HEAD", scratch.working_tree()[0]).values()
            }

    def stage_what_landed(self, start: str) -> None:
        """Work that landed uncommitted is still dirty here, and git switches over it only once it is staged."""
        dirty = self.dirty_versions()
        files = raw_changes(self, "HEAD", start) if dirty else {}
        staged = set(split0(self.run("diff-index", "--cached", "--name-only", "-z", "HEAD").stdout)) if files else ()
        if same := [raw for raw, file in files.items() if dirty.get(file.path) == file.version and raw not in staged]:
            top = type(self)(self.location("--show-toplevel"))
            top.run("update-index", "--add", "--remove", "-z", "--stdin", feed=join0(same))

    def snapshot(self, message: str, leave_out: Mapping[str, str] | None = None) -> tuple[str, list[str]]:
        """A commit of the working tree on top of HEAD. No file, index entry or ref changes."""
        head = self.resolve("HEAD")
        tree, left_out = self.working_tree(leave_out)
        if tree == self.tree_of(head):
            return head, left_out
        return self.make_commit(tree, [head], message, self._author()), left_out

    def _author(self) -> Author:
        name, email = (self.text("config", f"user.{key}", ok=(0, 1)) for key in ("name", "email"))
        return Author(name or CYCLEGATE.name, email or CYCLEGATE.email)

    def unresolved(self) -> list[str]:
        """The files of a merge that still hold its markers. One that was only never added is resolved."""
        unmerged = map(os.fsdecode, split0(self.run("diff", "--name-only", "--diff-filter=U", "-z").stdout))
        return [name for name in unmerged if self.run("grep", "-lE", "^(<{7}|>{7}) ", "--", name, ok=(0, 1)).stdout]

    def commit_all(self, message: str) -> str:
        """Commit whatever is uncommitted, which also concludes a merge. Gives HEAD."""
        if self.uncommitted() or self.commit_id("MERGE_HEAD"):
            author = self._author()
            self.config |= {"user.name": author.name, "user.email": author.email}
            self.run("add", "--all")
            self.run("commit", "--quiet", "--allow-empty", "--no-gpg-sign", "--file=-", feed=message.encode())
        return self.resolve("HEAD")

    def write_bundle(self, commit: str, server_has: list[str], sink: IO[bytes]) -> None:
        """By hand, because `git bundle create` wants a ref, and a submitted commit may have none."""
        shared = [known for known in server_has if self.commit_id(known)]
        # A clone that is behind the server's tip still shares what it last fetched.
        shared = shared or self.text("rev-parse", "--remotes").split()
        sink.write(f"# v2 git bundle\n{commit} HEAD\n\n".encode())
        sink.flush()
        self.write_pack([commit], [known for known in shared if not self.is_ancestor(commit, known)], sink)
        sink.seek(0)

    def as_user(self) -> "Workspace":
        """For commands that the user asked for by name, which run their hooks as git would."""
        plain = Workspace(self.path)
        plain.config = {}
        return plain
