"""A state root on this machine's disk: reading anyone's, and writing ours."""

import os
from pathlib import Path
from typing import Any

from orchestration.formats.wakeflow.base import OURS, STATE, TRANSPORT, file_text, read_json, thread_ids
from orchestration.formats.wakeflow.root import parse_files
from orchestration.git.workspace import FOLDER, Workspace
from orchestration.rules.errors import BadInput, Problem, Refused
from orchestration.rules.limits import limit, require_within
from orchestration.rules.words import some

from .api import Api
from .console import complain, reading, writing

FOLDERS = ("dispatch-packets", "dispatch-groups", "delivery-envelopes", "delivery-runs", "target-results", "locks")


def workspace(named: str | None = None) -> Path | None:
    """None for a remote caller, whose files the server does not have."""
    if (folder := FOLDER.get()) is None:
        return None
    here = Workspace(".")
    return Path(folder, named or (here.main_folder() if here.common_dir else ".")).resolve()


def text_of(file: Path) -> str:
    """Past the limit, one more character is enough for the reader to refuse it."""
    with file.open(encoding="utf-8-sig", errors="replace") as opened:
        return opened.read(limit("ledger" if file.suffix == ".jsonl" else "document") + 1)


def known_threads(folder: Path | None) -> list[str]:
    """Read only so that they can be taken out of whatever leaves this machine."""
    files = folder.glob(f"{TRANSPORT}/hosts/*/thread-registry/*.json") if folder else []
    return [name for file in files if file.is_file() for name in thread_ids(text_of(file))]


def find(named: str) -> Path:
    """A state root, its state file, or a workspace that has only one."""
    path = Path(named).resolve()
    roots = [file.parent for file in (path / STATE, *sorted(path.glob(f".wakeflow-active/current/*/{STATE}")))]
    roots = [root for root in (*roots, *[path.parent] * (path.name == STATE)) if (root / STATE).is_file()]
    if not roots:
        raise BadInput(f"{named} holds no {STATE}. Name a folder under .wakeflow-active/current/.")
    if roots[1:]:
        raise BadInput(f"{named} holds several demands: {some([root.name for root in roots], 10)}. Name one's folder.")
    return roots[0]


def read(root: Path) -> tuple[dict[str, Any], list[str]]:
    home = next((folder for folder in root.parents if (folder / TRANSPORT).is_dir()), None)
    patterns = ("*.json", "*.jsonl", "task-packages/*.json", "target-results/**/*.json")
    files = {str(file.relative_to(root)): file for pattern in patterns for file in sorted(root.glob(pattern))}
    for folder in FOLDERS if home else ():
        assert home
        files |= {str(file.relative_to(home)): file for file in sorted(home.glob(f"{TRANSPORT}/{folder}/*.json"))}
    require_within("files", len(files))
    with reading():
        return parse_files({name: text_of(file) for name, file in files.items() if file.is_file()}, known_threads(home))


def _ours(file: Path) -> dict[str, Any] | None:
    try:
        document = read_json(text_of(file), "file")
    except (OSError, BadInput):
        return None
    return document if OURS.items() <= document.items() else None


def export(api: Api, cycle: str, folder: Path) -> Path:
    """It never writes over a state root or a lock that another program keeps."""
    answer = api.call("export_demand", id=cycle)
    root, files = folder / answer["stateRoot"], {folder / name: each for name, each in answer["files"].items()}
    if (root / STATE).exists() and not _ours(root / STATE):
        raise Refused(f"{root} is another program's state root. Name another folder with --workspace.")
    locks = {lock: _ours(lock) for lock in folder.glob(f"{TRANSPORT}/locks/*.json")}
    gone = [lock for lock, ours in locks.items() if ours and ours.get("stateRoot") == answer["stateRoot"]]
    gone += filter(_ours, root.glob("target-results/*.json"))  # Any other is a target's, and not recorded yet.
    with writing(advice="Name a folder with --workspace."):
        for ignoring in (root / ".gitignore", folder / TRANSPORT / ".gitignore"):
            if not ignoring.exists():
                _write(ignoring, "*\n")
        for file, content in files.items():
            if file.is_relative_to(root / "target-results") and _says_more(file, content):
                complain(f"note: {file} holds an envelope that is not recorded, and was left as it is.")
            elif locks.get(file, True):
                _write(file, file_text(file.name, content))
        for file in set(gone) - set(files):
            file.unlink(missing_ok=True)
    return Path(root)


def _says_more(file: Path, recorded: dict[str, Any]) -> bool:
    """A target writes its envelope under the very name that an earlier result is exported to."""
    try:
        there = read_json(text_of(file), "file") if file.exists() else {}
    except BadInput:
        return True
    return not (OURS.items() <= there.items() or there.items() <= recorded.items())


def _write(file: Path, text: str) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    draft = file.with_name(f".{os.urandom(4).hex()}.tmp")
    draft.write_text(text, encoding="utf-8")
    draft.replace(file)


def refresh(api: Api, cycle: str, folder: Path | None) -> None:
    """Keep an earlier export up to date. The server has the truth, so a failure here fails nothing."""
    if folder and any(_ours(state) for state in folder.glob(f".wakeflow-active/current/{cycle}/{STATE}")):
        try:
            export(api, cycle, folder)
        except Problem as problem:
            complain(f"warning: the exported state root is out of date. {problem.message}")
