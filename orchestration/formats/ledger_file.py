"""A ledger on disk. Neither it nor its folder may be a link, since a repository's content decides what those are."""

import fcntl
import os
import stat
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO

from orchestration.rules.errors import BadInput, NotFound
from orchestration.rules.limits import require_within

from .ledger import Entry, Ledger, entry_line, numbered, read_ledger

USUAL_PLACE = Path(".dispatch/ledger.jsonl")


def load(path: Path) -> Ledger:
    """It takes no lock, so that whoever holds one cannot stall a reader."""
    with _opened(path, os.O_RDONLY) as file:
        return read_ledger(_content(file))


def extend(path: Path, drafts: Callable[[Ledger], list[Entry]], *, create: bool = True) -> tuple[list[Entry], Ledger]:
    """Append what `drafts` asks for on seeing the ledger, all under one lock. Gives that, and the ledger afterwards."""
    with _opened(path, os.O_RDWR | os.O_APPEND | (os.O_CREAT if create else 0)) as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        content = _content(file)
        before = read_ledger(content)
        if not (entries := numbered(before, drafts(before))):
            return [], before
        unfinished = b"\n" if content and not content.endswith(b"\n") else b""
        addition = unfinished + b"".join(map(entry_line, entries))
        file.write(addition)
    return entries, read_ledger(content + addition)


def _content(file: IO[bytes]) -> bytes:
    require_within("ledger", size := os.fstat(file.fileno()).st_size)
    return file.read(size)


@contextmanager
def _opened(path: Path, flags: int) -> Iterator[IO[bytes]]:
    creating = bool(flags & os.O_CREAT)
    try:
        with ExitStack() as stack:
            # A folder that is someone's own, such as the repository's root, must not start ignoring everything.
            ours = creating and (path.parent.name == USUAL_PLACE.parent.name or not path.parent.exists())
            if creating:
                path.parent.mkdir(parents=True, exist_ok=True)
            folder = os.open(path.parent, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
            stack.callback(os.close, folder)
            if ours:
                _ignore_everything(folder)
            descriptor = os.open(path.name, flags | os.O_NOFOLLOW | os.O_NONBLOCK, 0o666, dir_fd=folder)
            stack.callback(os.close, descriptor)
            if not stat.S_ISREG(os.fstat(descriptor).st_mode):
                raise BadInput(f"{path} is not a plain file. Name the ledger itself.")
            yield stack.enter_context(open(descriptor, "r+b" if flags & os.O_RDWR else "rb", closefd=False))
    except FileNotFoundError:
        raise NotFound(f"There is no ledger at {path}. `cyclegate ledger append` starts one.") from None
    except OSError as error:
        if os.path.islink(path) or os.path.islink(path.parent):
            raise BadInput(
                f"{path} leads through a link, which is not followed. Put the ledger itself there."
            ) from None
        raise BadInput(f"Cannot use {path}: {error.strerror}. Check the path.") from None


def _ignore_everything(folder: int) -> None:
    with suppress(FileExistsError):
        descriptor = os.open(".gitignore", os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666, dir_fd=folder)
        with open(descriptor, "wb") as file:
            file.write(b"*\n")
