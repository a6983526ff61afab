"""The data folder and the address. The supervisor reads this too, so it imports no Django."""

import fcntl
import os
import secrets
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from orchestration.rules.errors import BadInput

DEFAULT_PORT = 8470


def host() -> str:
    return os.environ.get("CYCLEGATE_HOST") or "127.0.0.1"


def data_home() -> Path:
    usual = "~/Library/Application Support" if sys.platform == "darwin" else "~/.local/share"
    named = os.environ.get("CYCLEGATE_HOME") or f"{os.environ.get('XDG_DATA_HOME') or usual}/cyclegate"
    home = Path(named).expanduser().resolve()
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=home).close()
    except OSError as error:
        raise BadInput(
            f"Cannot keep data in {home}: {error.strerror}. Set CYCLEGATE_HOME to a folder you can write to."
        ) from None
    return home


@contextmanager
def using(home: Path, *, alone: bool) -> Iterator[None]:
    """Parts of one server may share the folder. A whole server, or a restore, must have it to itself."""
    with open(home / "serve.lock", "w") as lock:
        try:
            fcntl.flock(lock, (fcntl.LOCK_EX if alone else fcntl.LOCK_SH) | fcntl.LOCK_NB)
        except BlockingIOError:
            raise BadInput(
                f"Another Cyclegate is already using {home}. Stop it, or set another CYCLEGATE_HOME."
            ) from None
        yield


def secret_key(home: Path) -> str:
    file = home / "secret_key"
    if not file.exists():
        # Linked into place when whole, so that two processes starting together agree on one key.
        with tempfile.NamedTemporaryFile("w", dir=home) as draft, suppress(FileExistsError):
            draft.write(secrets.token_urlsafe(50))
            draft.flush()
            os.fsync(draft.fileno())
            os.link(draft.name, file)
    return file.read_text().strip()
