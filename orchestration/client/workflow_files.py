"""Finding workflow records on this machine, and `cyclegate check record`."""

from argparse import Namespace
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from orchestration.formats.text import visible_line
from orchestration.formats.workflow import history, layout
from orchestration.formats.workflow.checks import faults_of
from orchestration.formats.workflow.faults import Fault
from orchestration.formats.workflow.record import Record
from orchestration.git import workflows as git
from orchestration.git.repo import Repo
from orchestration.git.workspace import Workspace
from orchestration.rules.errors import BadInput
from orchestration.rules.limits import require_within
from orchestration.rules.words import count, short

from .checks import Report, finding, run_check


class File(NamedTuple):
    file: Path
    path: str  # below the root; empty when its place does not say
    text: str
    unreadable: str


def read_file(file: Path) -> git.Text:
    try:
        require_within("document", file.stat().st_size)
        return git.decoded(file.read_bytes())
    except OSError as error:
        return git.Text("", f"{error.strerror}.")
    except BadInput as problem:
        return git.Text("", problem.message)


def below_root(file: Path, folder: Path | None = None) -> str:
    """Outside any `.workflows`, the folder that was named stands in for it."""
    parts = file.resolve().parts
    if layout.ROOT in parts:
        return "/".join(parts[len(parts) - parts[::-1].index(layout.ROOT) :])
    if len(parts) > 3 and any(parts[-3] in kinds for kinds in layout.KINDS.values()):
        return "/".join(parts[-3:])
    return file.relative_to(folder).as_posix() if folder else ""


def _records_in(given: Path) -> Path:
    return given / layout.ROOT if (given / layout.ROOT).is_dir() or (given / ".git").exists() else given


def find(name: str) -> Iterator[File]:
    """The record of this name, or those in this folder or repository. A link in a folder is not followed."""
    given = Path(name)
    if not given.exists():
        raise BadInput(f"There is no {name}. Give a record, or a folder such as {layout.ROOT}.")
    if not given.is_dir():
        yield File(given, below_root(given), *read_file(given))
        return
    folder = _records_in(given)
    for file in sorted(folder.rglob("*")):
        if layout.may_be_record(file.relative_to(folder).as_posix()) and file.is_file() and not file.is_symlink():
            found = File(file, below_root(file, folder), *read_file(file))
            if layout.is_record(found.path, found.text):
                yield found


def summary(record: Record) -> dict[str, Any]:
    return {
        "path": f"{layout.ROOT}/{record.path}",
        "phases": [phase.name for phase in record.phases],
        "open_approvals": len(record.open_rows(layout.APPROVALS)),
        "open_owed": len(record.open_rows("OWED")),
    }


def summary_line(record: dict[str, Any]) -> str:
    phases = " > ".join(record["phases"]) or "no phase"
    left = f"{record['open_approvals']} to approve, {record['open_owed']} owed"
    return visible_line(f"{record['path']}: {phases}; {left}")


def check(args: Namespace) -> int:
    return run_check(args, "record-lint", args.path, _judge)


def _judge(args: Namespace) -> Report:
    files = list(find(args.path))
    if not files:
        raise BadInput(f"{args.path} holds no record. They are .md files in {layout.ROOT}/<kind>/<app>/")
    readable = [file.file for file in files if not file.unreadable]
    past, report, records = _Past(Path(args.path), args.git_base, readable), Report(), []
    for file in files:
        record = Record(file.path or _stated_path(file), file.text)
        if file.unreadable:
            faults = [Fault(1, f"it cannot be read. {file.unreadable.rstrip('.')}", "mend the file")]
        else:
            faults = faults_of(record) + past.faults(file.file, record)
        report.findings += [finding(f.level, str(file.file), f.message, f.fix, line=f.line) for f in faults]
        records.append(summary(record) | {"path": str(file.file), "dialect": record.dialect})
    legacy = sum(record["dialect"] == "legacy" for record in records) - sum(bool(file.unreadable) for file in files)
    report.checked = len(files) - legacy
    report.lines = [f"{count(legacy, 'legacy record')} read, and not checked"] if legacy else []
    report.extra = {"checked": report.checked, "legacy": legacy, "records": records}
    return report


def _stated_path(file: File) -> str:
    """A copy that lies elsewhere is judged for the place that its CONTEXT names."""
    phases = Record("", file.text).phases
    stated = phases[0].said("Workflow").replace("\\", "/") if phases else ""
    return stated.partition(f"{layout.ROOT}/")[2] or f"feature/app/{file.file.name}"


class _Past:
    """What git holds of the files below a path. Outside a repository that is nothing."""

    def __init__(self, path: Path, base: str | None, files: list[Path]):
        """`faults` is then asked of the files in this order, so that git can read many versions at once."""
        here = Workspace(path if path.is_dir() else path.parent)
        self.versions: dict[Path, list[git.Version]] = {}
        self.texts: Iterator[tuple[git.Version, git.Text]] = iter(())
        if base:
            base = here.required().resolve(base)
        if here.common_dir and (head := here.commit_id("HEAD")):
            self.top, repo = here.location("--show-toplevel").resolve(), Repo(here.common_dir)
            found = git.earlier_versions(repo, head, base or "", self._name(_records_in(path)))
            self.versions = {file: found.get(self._name(file), []) for file in files}
            self.texts = git.texts(repo, [version for each in self.versions.values() for version in each])

    def _name(self, file: Path) -> str:
        return (file.resolve() if file.is_dir() else file.parent.resolve() / file.name).relative_to(self.top).as_posix()

    def faults(self, file: Path, record: Record) -> list[Fault]:
        kept: list[history.Kept] = []
        before = kept
        for version, old in islice(self.texts, len(self.versions.get(file, []))):
            before = kept
            kept = history.keep(kept, Record(record.path, old.text), f"in commit {short(version.commit)}")
        now = history.keep(kept, record, "here")
        return [*history.edited_draft(before if now == kept else kept, record), *history.rewritten(now, record)]
