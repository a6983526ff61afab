"""Running git, and the questions that can be put to any repository."""

import os
import re
import subprocess
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import IO, NamedTuple

from orchestration.formats.text import path_text
from orchestration.rules.errors import BadInput, GitFailed, NoRoomForGit
from orchestration.rules.limits import limit, require_within
from orchestration.rules.words import one_line

OLDEST_GIT = (2, 38)  # for `merge-tree --write-tree`
ALWAYS = {"GIT_NO_REPLACE_OBJECTS": "1", "GIT_LITERAL_PATHSPECS": "1", "GIT_OPTIONAL_LOCKS": "0", "LC_ALL": "C"}
QUIET_CONFIG = {"core.fsmonitor": "false", "core.hooksPath": os.devnull, "core.splitIndex": "false", "gc.auto": "0"}
# The server takes nothing from its user's git set-up, and reaches no network unless a caller allows it.
SEALED = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_ATTR_NOSYSTEM": "1",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_ALLOW_PROTOCOL": "none",
}
LS_TREE = ("ls-tree", "-r", "-z", "--full-tree")
NO_ROOM = re.compile(r"(?m)^(?!remote:).*(No space left on device|Disk quota exceeded|Out of diskspace)$")
NOT_IN_A_REF = re.compile(r"[\x00-\x20\x7f~^:?*\[\\]|\.\.|@\{|//|^[-/.]|/\.|[/.]$|\.lock(/|$)|^(@|HEAD)$|^refs/")


class Author(NamedTuple):
    name: str = "Cyclegate"
    email: str = "cyclegate@localhost"
    date: str = ""


CYCLEGATE = Author()
# A fixed date makes a helper commit's id depend on its content alone.
TIMELESS = Author(date="@946684800 +0000")


def check_branch(name: str, field: str = "branch") -> str:
    require_within("ref", name, field=field)
    if not name or NOT_IN_A_REF.search(name):
        raise BadInput(f"{name!r} is not a valid branch name. Use a plain one, such as main or fix/retry.", field=field)
    return name


def check_revision(revision: str, field: str = "commit") -> str:
    require_within("ref", revision, field=field)
    if not revision or revision.startswith("-") or re.search(r"[\x00-\x1f]", revision):
        raise BadInput(f"{revision!r} is not a revision. Give a branch name or a commit id.", field=field)
    return revision


def is_commit_id(text: str) -> bool:
    return bool(re.fullmatch(r"[0-9a-f]{40}|[0-9a-f]{64}", text))


def split0(output: bytes) -> list[bytes]:
    return output.split(b"\0")[:-1]


def join0(items: Iterable[bytes]) -> bytes:
    return b"".join(item + b"\0" for item in items)


def configured(settings: Mapping[str, str]) -> dict[str, str]:
    """Git's settings as variables. Unlike `-c`, they are on no command line, and a key may hold an equals sign."""
    env = {"GIT_CONFIG_COUNT": str(len(settings))}
    for index, (key, value) in enumerate(settings.items()):
        env |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
    return env


class Repo:
    """A repository as the server sees it: no hooks, no inherited variables, no global configuration."""

    def __init__(self, path: Path | str):
        self.path = Path(path)
        self.config = dict(QUIET_CONFIG)
        self.env = self.base_environment() | ALWAYS

    def base_environment(self) -> dict[str, str]:
        self.config |= {"safe.directory": "*", "core.attributesFile": os.devnull}
        return SEALED | {"PATH": os.environ.get("PATH", os.defpath), "GIT_CEILING_DIRECTORIES": str(self.path.parent)}

    def command(self, *args: str) -> list[str]:
        settings = [part for key, value in self.config.items() for part in ("-c", f"{key}={value}")]
        return ["git", "-C", str(self.path), *settings, *args]

    def run(
        self,
        *args: str,
        feed: bytes = b"",
        source: IO[bytes] | None = None,
        sink: IO[bytes] | None = None,
        env: Mapping[str, str] | None = None,
        ok: tuple[int, ...] = (0,),
        seconds: int | None = None,
    ) -> subprocess.CompletedProcess[bytes]:
        seconds = seconds or limit("git_time")
        try:
            result = subprocess.run(
                self.command(*args),
                input=None if source else feed,
                stdin=source,
                stdout=sink or subprocess.PIPE,
                stderr=subprocess.PIPE,
                env={**self.env, **(env or {})},
                timeout=seconds,
            )
        except subprocess.TimeoutExpired:
            raise GitFailed(f"git {args[0]} did not finish in {seconds} s. Try again.") from None
        except FileNotFoundError:
            raise GitFailed("git is not on PATH. Install git 2.38 or newer.") from None
        if result.returncode not in ok:
            said = re.sub(r"(?m)^(hint|warning):.*$|^(fatal|error): ", "", result.stderr.decode(errors="replace"))
            if NO_ROOM.search(said):
                raise NoRoomForGit(f"git {args[0]} found the disk full. Free some room, and try again.")
            raise GitFailed(f"git {args[0]} failed: {one_line(said, 600).rstrip('.')}.")
        return result

    def text(
        self, *args: str, feed: bytes = b"", env: Mapping[str, str] | None = None, ok: tuple[int, ...] = (0,)
    ) -> str:
        return self.run(*args, feed=feed, env=env, ok=ok).stdout.decode(errors="replace").removesuffix("\n")

    def location(self, option: str) -> Path:
        """A folder that `rev-parse` knows, such as --git-common-dir."""
        return Path(os.fsdecode(self.run("rev-parse", "--path-format=absolute", option).stdout.removesuffix(b"\n")))

    def commit_id(self, revision: str) -> str | None:
        peeled = f"{check_revision(revision)}^{{commit}}"
        return self.text("rev-parse", "--verify", "--quiet", "--end-of-options", peeled, ok=(0, 1)) or None

    def branches(self, *names: str) -> dict[str, str]:
        """The tips of the named branches that exist, or of all. By full name, since a tag outranks a short one."""
        patterns = [f"refs/heads/{name}" for name in names] or ["refs/heads"]
        lines = self.text("for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", *patterns).split("\n")
        tips = dict(line.split(" ") for line in lines if line)
        return {name: tip for name, tip in tips.items() if not names or name in names}

    def current_branch(self) -> str:
        return self.text("symbolic-ref", "--quiet", "HEAD", ok=(0, 1)).removeprefix("refs/heads/")

    def tree_of(self, commit: str) -> str:
        return self.text("rev-parse", "--verify", f"{commit}^{{tree}}")

    def is_ancestor(self, older: str, newer: str) -> bool:
        return older == newer or self.run("merge-base", "--is-ancestor", older, newer, ok=(0, 1)).returncode == 0

    def apart(self, one: str, other: str) -> tuple[int, int]:
        """How many commits each has that the other lacks."""
        left, right = self.text("rev-list", "--count", "--left-right", f"{one}...{other}").split()
        return int(left), int(right)

    def objects(self, names: Iterable[str]) -> list[tuple[str, str, int]]:
        """The id, type and size of each named object. The type of one that is not there is "missing"."""
        feed = "".join(f"{name}\n" for name in names).encode()
        lines = self.text("cat-file", "--batch-check", feed=feed).split("\n") if feed else []
        fields = (line.split(" ") for line in lines)
        return [(f[0], f[1], int(f[2])) if f[-1].isdecimal() else ("", "missing", 0) for f in fields]

    def blob(self, name: str) -> bytes:
        """A blob's content, or nothing for the all-zero id that stands for an absent file."""
        return self.run("cat-file", "blob", name).stdout if name.strip("0") else b""

    def entries(self, tree: str, *within: str) -> dict[bytes, tuple[str, str]]:
        """Every path of a tree, or of these files and folders in it, with its mode and object id."""
        listed = (entry.split(b"\t", 1) for entry in split0(self.run(*LS_TREE, tree, "--", *within).stdout))
        return {path: (info[:6].decode(), info.rsplit(b" ", 1)[1].decode()) for info, path in listed}

    def paths(self, tree: str) -> list[str]:
        """The same without the ids, which take most of the time to read."""
        return [path_text(path) for path in split0(self.run(*LS_TREE, "--name-only", tree).stdout)]

    def make_commit(self, tree: str, parents: Iterable[str], message: str, author: Author = TIMELESS) -> str:
        committer = author if author is TIMELESS else CYCLEGATE
        env = {
            f"GIT_{role}_{field}": value
            for role, who in (("AUTHOR", author), ("COMMITTER", committer))
            for field, value in zip(("NAME", "EMAIL", "DATE"), who, strict=True)
            if value
        }
        flags = [part for parent in dict.fromkeys(parents) for part in ("-p", parent)]
        return self.text("commit-tree", "--no-gpg-sign", tree, *flags, feed=message.encode(), env=env)

    def write_pack(
        self, commits: Iterable[str], without: Iterable[str], sink: IO[bytes], env: Mapping[str, str] | None = None
    ) -> None:
        """`allow-any` lets a partial clone hand over what it has."""
        wanted = "".join([*(f"{commit}\n" for commit in commits), *(f"^{commit}\n" for commit in without if commit)])
        self.run(
            "pack-objects", "-q", "--revs", "--missing=allow-any", "--stdout", feed=wanted.encode(), sink=sink, env=env
        )


def require_recent_git() -> None:
    version = Repo("/").text("--version")
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < OLDEST_GIT:
        raise GitFailed(f"Cyclegate needs git 2.38 or newer, and this is {version}. Upgrade git.")
