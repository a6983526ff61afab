"""The data folder. The supervisor reads this too, so it imports no Django."""

import os
import secrets
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from orchestration.rules.errors import BadInput

DEFAULT_PORT = 8470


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
