"""A new directory holding exactly one commit, for one check."""

import hashlib
import os
import re
import shutil
from pathlib import Path

from orchestration.formats.text import path_text
from orchestration.rules.change import LINK, SUBMODULE
from orchestration.rules.errors import GitFailed

from .repo import configured, split0
from .source import Local, Source
from .store import NO_CONVERSIONS, Store

LFS_POINTER = re.compile(rb"version https://git-lfs\.github\.com/spec/v1\noid sha256:([0-9a-f]{64})\nsize \d+\n")
POINTER_SIZES = range(100, 200)
IN_PARALLEL = configured({"checkout.workers": str(min(os.cpu_count() or 1, 8))})  # Git does so from 100 files on.


class Checkout:
    def __init__(self, store: Store, source: Source, commit: str, scratch: Path):
        """`scratch` is a private folder. The files go into `work` inside it, and nothing else there is shared."""
        self.store, self.source, self.commit = store, source, commit
        self.path = scratch / "work"
        self.notes: list[str] = []  # what the checkout lacks, and how to supply it
        self._index = scratch / "index"
        self._top = os.fsencode(self.path) + b"/"
        self._stats: dict[bytes, tuple[int, ...] | None] = {}

    def create(self, objects_at: Path) -> None:
        """`objects_at` is where the command will find our objects, which a sandbox mounts elsewhere."""
        try:
            self._read_tree(self.commit, self.path, self._index)
        except GitFailed:
            self.store.complete(self.source, self.commit)
            self._read_tree(self.commit, self.path, self._index)
        entries = self.store.entries(self.commit)
        self._fill_submodules(entries, self.path, self.source.local.path if self.source.local else None)
        self._fill_large_files(entries)
        self._write_git_dir(objects_at)
        self._stats = {path: self._stat(path) for path, (mode, _) in entries.items() if mode != SUBMODULE}

    def _read_tree(self, tree: str, folder: Path, index: Path) -> None:
        # `git checkout` exits 0 with blobs missing, and `git archive` drops export-ignore files.
        folder.mkdir(exist_ok=True)
        self.store.run("read-tree", "-u", "--reset", tree, env=self._working_in(folder, index) | IN_PARALLEL)

    def _working_in(self, folder: Path, index: Path) -> dict[str, str]:
        return {"GIT_INDEX_FILE": str(index), "GIT_WORK_TREE": str(folder), "GIT_DIR": str(self.store.path)}

    def _write_git_dir(self, objects_at: Path) -> None:
        """Enough of a repository for tools that ask git about the tree. It has no remote and no link to ours."""
        git_dir = self.path / ".git"
        for folder in ("objects/info", "refs", "info"):
            (git_dir / folder).mkdir(parents=True)
        sha256 = "[extensions]\n\tobjectFormat = sha256\n" if len(self.commit) == 64 else ""
        (git_dir / "config").write_text(f"[core]\n\trepositoryformatversion = 1\n{sha256}")
        (git_dir / "HEAD").write_text(f"{self.commit}\n")
        (git_dir / "objects/info/alternates").write_text(f"{objects_at}\n")
        (git_dir / "info/attributes").write_text(NO_CONVERSIONS)
        shutil.copy2(self._index, git_dir / "index")
        if (self.store.path / "shallow").exists():
            shutil.copy(self.store.path / "shallow", git_dir)

    def _fill_submodules(self, entries: dict[bytes, tuple[str, str]], folder: Path, theirs: Path | None) -> None:
        """From the copies that the user already has. Nothing is fetched."""
        for raw, (mode, commit) in entries.items():
            if mode != SUBMODULE:
                continue
            name, tree = os.fsdecode(raw), None
            if theirs and (theirs / name / ".git").exists():
                tree = self.store.take_snapshot(Local(theirs / name).common_dir, commit)
            if theirs and tree:
                self._read_tree(tree, folder / name, self._index.with_name(f"index-{os.urandom(4).hex()}"))
                self._fill_submodules(self.store.entries(tree), folder / name, theirs / name)
            else:
                where = f"`git submodule update --init --recursive` in {self.source.location}"
                remedy = f"Run {where}" if theirs else "Add `git submodule update --init` to the set-up command"
                self.notes.append(f"The submodule {path_text(raw)} is empty in this checkout. {remedy}.")

    def _fill_large_files(self, entries: dict[bytes, tuple[str, str]]) -> None:
        attributes = (
            self.path / os.fsdecode(path)
            for path, (mode, _) in entries.items()
            if path.endswith(b".gitattributes") and mode not in (LINK, SUBMODULE)
        )
        if not any(b"filter=lfs" in file.read_bytes() for file in attributes):
            return
        cache = self.source.local.common_dir / "lfs/objects" if self.source.local else None
        for raw, (mode, _) in entries.items():
            file = self.path / os.fsdecode(raw)
            if mode in (LINK, SUBMODULE) or file.stat().st_size not in POINTER_SIZES:
                continue
            if pointer := LFS_POINTER.fullmatch(file.read_bytes()):
                oid = pointer[1].decode()
                if not (cache and _copy_if_intact(cache / oid[:2] / oid[2:4] / oid, file)):
                    remedy = (
                        f"Run `git lfs fetch` in {self.source.location}" if cache else "Fetch it in the set-up command"
                    )
                    self.notes.append(f"{path_text(raw)} is only a Git LFS pointer in this checkout. {remedy}.")

    def _stat(self, path: bytes) -> tuple[int, ...] | None:
        try:
            found = os.lstat(self._top + path)
        except OSError:
            return None
        return found.st_ino, found.st_size, found.st_mode, found.st_mtime_ns, found.st_ctime_ns

    def changed_files(self) -> list[str]:
        """The tracked files that the command changed, asked of our own index, which it could not reach."""
        touched = {path for path, before in self._stats.items() if self._stat(path) != before}
        if not touched:
            return []
        env = self._working_in(self.path, self._index)
        self.store.run("update-index", "-q", "--ignore-submodules", "--refresh", env=env, ok=(0, 1))
        differing = self.store.run("diff-files", "--name-only", "-z", "--ignore-submodules=all", env=env).stdout
        return [path_text(path) for path in split0(differing) if path in touched]


def _copy_if_intact(stored: Path, file: Path) -> bool:
    if not stored.is_file():
        return False
    with stored.open("rb") as content:
        intact = hashlib.file_digest(content, "sha256").hexdigest() == stored.name
    if intact:
        shutil.copyfile(stored, file)
    return intact
