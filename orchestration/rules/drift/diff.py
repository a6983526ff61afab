"""A change, and the trees on its two sides. Nothing is read until a rule asks for it."""

from collections.abc import Callable, Mapping
from functools import cached_property

from ..change import LINK, SUBMODULE, FileChange

POINTERS = (LINK, SUBMODULE)
# Of one kind: scripts, manifests or Go files. Each read may start a process, and what is left unread needs judgement.
MOST_READS = 500
UNREAD = f"was not read, because the change has more than {MOST_READS} files of its kind"


class Diff:
    def __init__(self, files: list[FileChange], read: Callable[[str], bytes], tree: Callable[[], Mapping[str, str]]):
        self.files = files
        # A link or a submodule has no content of its own.
        self.regular = [
            file for file in files if (file.new_mode if file.status != "D" else file.old_mode) not in POINTERS
        ]
        self._read, self._tree = read, tree

    def read(self, blob: str) -> bytes:
        return self._read(blob) if blob.strip("0") else b""

    @cached_property
    def by_path(self) -> dict[str, FileChange]:
        return {file.path: file for file in self.files}

    @cached_property
    def after(self) -> dict[str, str]:
        """Every path of the result, with its blob."""
        return self._unchanged | {file.path: file.new_blob for file in self.regular if file.status != "D"}

    @cached_property
    def before(self) -> dict[str, str]:
        return self._unchanged | {file.path: file.old_blob for file in self.regular if file.status != "A"}

    @cached_property
    def _unchanged(self) -> dict[str, str]:
        return {path: blob for path, blob in self._tree().items() if path not in self.by_path}


def folder_of(path: str) -> str:
    return path.rpartition("/")[0]


def name_of(path: str) -> str:
    return path.rpartition("/")[2]
