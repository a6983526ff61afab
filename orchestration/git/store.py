"""Our own bare copy of a repository. Everything is judged here, under configuration that we wrote."""

import fcntl
import hashlib
import shutil
import tempfile
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from subprocess import CompletedProcess
from typing import IO, Any

from orchestration.rules.errors import BadInput, GitFailed, NoRoomForGit
from orchestration.rules.words import short

from .repo import Repo, is_commit_id
from .source import Local, Source

# These outrank any .gitattributes in the tree, so a checkout holds each blob exactly as it was committed.
NO_CONVERSIONS = "* -text -ident -filter -working-tree-encoding !eol !diff !merge\n"


class Store(Repo):
    def run(self, *args: str, **options: Any) -> CompletedProcess[bytes]:
        try:
            return super().run(*args, **options)
        except NoRoomForGit:  # Git leaves what it had written of a pack, and that would keep the disk full.
            for half in self.path.glob("objects/pack/tmp_*"):
                half.unlink(missing_ok=True)
            raise

    def create(self, tip: str) -> None:
        shutil.rmtree(self.path, ignore_errors=True)
        self.path.mkdir(parents=True, mode=0o700)
        self.run(
            "init", "--quiet", "--bare", "--template=", f"--object-format={'sha1' if len(tip) == 40 else 'sha256'}"
        )
        (self.path / "info").mkdir(exist_ok=True)
        (self.path / "info" / "attributes").write_text(NO_CONVERSIONS)

    @contextmanager
    def exclusive(self, job: str, *, wait: bool = False) -> Iterator[bool]:
        """Gives whether we are alone at this job. The lock goes with its holder, even after `kill -9`."""
        locks = self.path.with_name("locks")
        locks.mkdir(parents=True, exist_ok=True)
        with open(locks / f"{self.path.stem}.{job}", "w") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX if wait else fcntl.LOCK_EX | fcntl.LOCK_NB)
                alone = True
            except BlockingIOError:
                alone = False
            yield alone

    def folders(self, commit: str, paths: list[str]) -> set[str]:
        """Those of the paths that are folders in the commit."""
        found = self.objects(f"{commit}:{path}" for path in paths)
        return {path for path, (_, kind, _) in zip(paths, found, strict=True) if kind == "tree"}

    def tree_with(self, commit: str, path: str, content: bytes) -> str:
        """The commit's tree, with one plain file put in."""
        blob = self.text("hash-object", "-w", "--stdin", feed=content)
        with tempfile.TemporaryDirectory(prefix="cyclegate-") as folder:
            env = {"GIT_INDEX_FILE": f"{folder}/index"}
            self.run("read-tree", commit, env=env)
            self.run("update-index", "--add", "--cacheinfo", f"100644,{blob},{path}", env=env)
            return self.text("write-tree", "--missing-ok", env=env)

    def has(self, commit: str) -> bool:
        return self.commit_id(commit) == commit

    def keep(self, *commits: str) -> None:
        """A judged commit must outlive the branch it came from."""
        if new := {commit for commit in commits if not (self.path / "refs/kept" / commit).is_file()}:
            updates = "".join(f"update refs/kept/{commit} {commit}\n" for commit in new)
            with self.exclusive("refs", wait=True):
                self.run("update-ref", "--stdin", feed=updates.encode())

    def kept(self, *commits: str) -> list[str]:
        """Those of the commits that are kept, or all that are."""
        patterns = [f"refs/kept/{commit}" for commit in commits] or ["refs/kept"]
        return self.text("for-each-ref", "--format=%(objectname)", *patterns).split()

    def cut(self) -> list[str]:
        """The commits at which a shallow history ends."""
        return sorted(_commits_in(self.path / "shallow"))

    @property
    def exists(self) -> bool:
        return (self.path / "info/attributes").exists()

    def adopt(self, pack: IO[bytes], commits: list[str], cut: list[str]) -> None:
        """Take in what another of our own copies packed: from another machine, or from a backup."""
        if not self.exists:
            self.create(commits[0])
        with tempfile.TemporaryFile() as file:
            shutil.copyfileobj(pack, file)
            self._index(file, check=False)
        self._cut_history(cut)
        self.keep(*commits)

    def take(self, source: Source, commit: str, branch: str, *, known: Iterable[str] = (), check: bool = True) -> bool:
        """Bring a commit in, and say whether it arrived. `known` are commits that need no copying.

        `check` runs fsck on what comes. The target's own history is spared: many old repositories would fail it.
        """
        had = self.has(commit)
        if source.local:
            self._copy(source.local, commit, had, known, check)
        elif not had and source.branches(branch):
            self._fetch(source, [f"refs/heads/{branch}"], check)
        # Git can exit 0 and bring nothing, so only the commit's presence counts.
        if arrived := had or self.has(commit):
            self.keep(commit)
        return arrived

    def take_refs(self, source: Source, refs: Iterable[str], tips: Collection[str], *, known: Iterable[str]) -> None:
        """Bring in the tips of many refs with one transfer. A ref is named in full, and may end in `*`."""
        if source.local:
            theirs = source.local.common_dir
            with self.exclusive("fetch", wait=True):
                self._pack_from(theirs, tips, known, check=True)
                if cut := _commits_in(theirs / "shallow"):
                    self._cut_history(cut)
        else:
            self._fetch(source, refs, check=True)
        self.keep(*tips)

    def _fetch(self, source: Source, refs: Iterable[str], check: bool) -> None:
        ours = {ref: hashlib.sha256(ref.encode()).hexdigest() + ("/*" if ref.endswith("*") else "") for ref in refs}
        refspecs = "".join(f"+{ref}:refs/fetched/{name}\n" for ref, name in ours.items()).encode()
        options = ("--quiet", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head", "--update-shallow")
        fetcher = Store(self.path)
        fetcher.config["fetch.fsckObjects"] = str(check).lower()
        with self.exclusive("fetch", wait=True):
            fetcher.run("fetch", *options, "--stdin", "--", source.location, feed=refspecs, env=source.network)

    def _copy(self, origin: Local, commit: str, had: bool, known: Iterable[str], check: bool) -> None:
        theirs, last_cut = origin.common_dir, self.path / "cyclegate-source-shallow"
        cut = _commits_in(theirs / "shallow")
        recut = cut != _commits_in(last_cut)
        if had and not recut:
            return
        if self.run("cat-file", "-e", f"{commit}^{{commit}}", env=_borrowing(theirs), ok=(0, 1, 128)).returncode:
            return
        with self.exclusive("fetch", wait=True):
            # When their history grew deeper, what lies behind the commits that we know is new to us too.
            self._pack_from(theirs, [commit], [] if recut else known, check and not recut)
            if recut:
                self._cut_history(cut)
                last_cut.write_text("\n".join(cut))

    def _pack_from(self, git_dir: Path, wanted: Iterable[str], known: Iterable[str], check: bool) -> None:
        # `git fetch` fails on a partial clone and does nothing on a shallow one. Packing their objects works on both.
        with tempfile.TemporaryFile() as pack:
            self.write_pack(wanted, known, pack, _borrowing(git_dir))
            self._index(pack, check)

    def _index(self, pack: IO[bytes], check: bool, *options: str) -> None:
        pack.flush()
        pack.seek(0)
        self.run("index-pack", "--stdin", "--promisor", *options, *(["--fsck-objects"] if check else []), source=pack)

    def _cut_history(self, theirs: list[str]) -> None:
        """Our history ends at the commits whose parents we lack."""
        file = self.path / "shallow"
        cut = []
        for commit in {*theirs, *self.cut()}:
            if is_commit_id(commit) and self.has(commit):
                header = self.text("cat-file", "commit", commit).partition("\n\n")[0].split("\n")
                if not all(self.has(line.split()[1]) for line in header if line.startswith("parent ")):
                    cut.append(commit)
        if cut:
            file.write_text("".join(f"{commit}\n" for commit in cut))
        else:
            file.unlink(missing_ok=True)

    def take_snapshot(self, git_dir: Path, commit: str) -> str | None:
        """Copy one commit's files, without its history, from another local repository. Gives the tree."""
        env = _borrowing(git_dir)
        tree = self.text("rev-parse", "--verify", "--quiet", f"{commit}^{{tree}}", env=env, ok=(0, 1, 128))
        if tree and self.run("cat-file", "-e", tree, ok=(0, 1, 128)).returncode:
            self._pack_from(git_dir, [tree], [], check=False)
        return tree or None

    def complete(self, source: Source, *commits: str) -> None:
        """Copy the files of these commits that a partial clone lacked earlier, or say what is still missing."""
        if source.local and (missing := self._missing(commits)):
            with tempfile.TemporaryFile() as pack:
                env = _borrowing(source.local.common_dir)
                found = self.text("cat-file", "--batch-check=%(objectname)", feed="\n".join(missing).encode(), env=env)
                present = "".join(f"{line}\n" for line in found.split("\n") if is_commit_id(line))
                self.run("pack-objects", "-q", "--stdout", feed=present.encode(), sink=pack, env=env)
                self._index(pack, check=False)
        for commit in commits:
            if missing := self._missing([commit]):
                raise GitFailed(
                    f"{source.location} lacks {len(missing)} of the objects that {short(commit)} needs, as a partial "
                    "clone can. Run `git fetch --refetch --no-filter` there."
                )

    def _missing(self, commits: Iterable[str]) -> list[str]:
        listed = self.text("rev-list", "--objects", "--no-object-names", "--no-walk", "--missing=print", *commits)
        return [line[1:] for line in listed.split("\n") if line.startswith("?")]

    def unbundle(self, bundle: IO[bytes]) -> list[str]:
        """Take in an uploaded git bundle, and give its tips. `git bundle unbundle` would skip fsck."""
        if not bundle.readline(64).startswith((b"# v2 git bundle", b"# v3 git bundle")):
            raise BadInput("That is not a git bundle. Make one with `git bundle create`.")
        lines = iter(lambda: bundle.readline(8192).decode(errors="replace").strip(), "")
        tips = [name for line in lines if is_commit_id(name := line.split()[0])]
        with tempfile.TemporaryFile() as pack:
            shutil.copyfileobj(bundle, pack)
            self._index(pack, True, "--fix-thin")
        for tip in tips:
            if (
                not self.has(tip)
                or self.run("rev-list", "--quiet", tip, "--not", "--glob=refs/kept", ok=(0, 128)).returncode
            ):
                raise BadInput(f"The bundle lacks part of the history of {short(tip)}. Fetch it, and submit again.")
        self.keep(*tips)
        return tips

    def tidy(self, *, always: bool = False) -> None:
        tidier = Store(self.path)
        tidier.config |= {"gc.auto": "6700", "gc.autoDetach": "false", "gc.writeCommitGraph": "false"}
        # Without this, gc stops at the first blob that a partial clone did not give us. It is set only here, since
        # every other command would then die on a missing object instead of saying that it is missing.
        tidier.config["remote.nowhere.promisor"] = "true"
        tidier.run("gc", "--quiet", *([] if always else ["--auto"]))


def _commits_in(file: Path) -> list[str]:
    return file.read_text().split() if file.exists() else []


def _borrowing(git_dir: Path) -> dict[str, str]:
    """The variables with which our git reads another repository's objects, and none of its configuration."""
    quoted = str(git_dir / "objects").replace("\\", "\\\\").replace('"', '\\"')
    return {
        "GIT_ALTERNATE_OBJECT_DIRECTORIES": f'"{quoted}"',
        "GIT_SHALLOW_FILE": str(git_dir / "shallow"),
        "GIT_CONFIG_PARAMETERS": "'core.commitGraph=false'",  # Theirs could claim other parents than the commits have.
    }
