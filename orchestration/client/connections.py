"""What the client keeps outside the repository: tokens, and a few notes. Hooks load this, so it imports little."""

import hashlib
import json
import os
from typing import Any

from orchestration.rules.errors import BadInput

DEFAULT_URL = "http://127.0.0.1:8470"
# The roles whose token is kept apart from the writer's.
OWN_TOKEN = ("reviewer", "visual_judge")
JOB = "CYCLEGATE_JOB"  # A runner sets it for its agents, which then use no saved token.


def own_file(*parts: str) -> str:
    return os.path.join(os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config"), "cyclegate", *parts)


def connections_file() -> str:
    return own_file("connections.json")


def saved_connections() -> dict[str, dict[str, str]]:
    """By the repository's git folder, which its linked worktrees share."""
    try:
        with open(connections_file(), encoding="utf-8") as file:
            return dict(json.load(file))
    except FileNotFoundError:
        return {}
    except (OSError, ValueError, TypeError) as error:
        raise BadInput(f"Cannot read {connections_file()} ({error}). Delete it, and connect again.") from None


def save_connection(git_folder: str, connection: dict[str, str] | None) -> None:
    others = {folder: saved for folder, saved in saved_connections().items() if folder != git_folder}
    try:
        write_privately(connections_file(), others | ({git_folder: connection} if connection else {}))
    except OSError as error:
        raise BadInput(f"Cannot write {connections_file()}: {error.strerror}. Set CYCLEGATE_TOKEN instead.") from None


def write_privately(file: str, data: object) -> None:
    """Whole or not at all, and readable by its owner alone."""
    os.makedirs(os.path.dirname(file), mode=0o700, exist_ok=True)
    draft = f"{file}.{os.urandom(4).hex()}"
    with open(os.open(draft, os.O_WRONLY | os.O_CREAT, 0o600), "w", encoding="utf-8") as out:
        json.dump(data, out, indent=2)
    os.replace(draft, file)


def token_variable(role: str = "") -> str:
    return f"CYCLEGATE_{role.upper()}_TOKEN" if role else "CYCLEGATE_TOKEN"


def credentials(git_folder: str, role: str = "") -> tuple[str, str] | None:
    """The address and the token. A role of OWN_TOKEN never falls back on the writer's."""
    url = os.environ.get("CYCLEGATE_URL")
    if token := os.environ.get(token_variable(role)):
        return url or DEFAULT_URL, token
    saved = {} if JOB in os.environ else saved_connections().get(git_folder, {})
    # A saved token goes only to the server that it was saved for.
    if (token := saved.get(role or "token")) and (not url or url.rstrip("/") == saved["url"]):
        return saved["url"], token
    return None


def _note_file(key: tuple[str, ...]) -> str:
    return own_file("notes", f"{key[0]}-{hashlib.sha256(json.dumps(key).encode()).hexdigest()[:32]}.json")


def read_note(*key: str) -> Any:
    try:
        with open(_note_file(key), encoding="utf-8") as file:
            return json.load(file)
    except (OSError, ValueError):
        return None


def note(value: object, *key: str) -> bool:
    """Whether it could be kept: an agent's sandbox may have no folder to keep it in. None forgets it."""
    try:
        if value is None:
            os.unlink(_note_file(key))
        else:
            write_privately(_note_file(key), value)
    except OSError:
        return False
    return True
