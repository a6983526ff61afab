"""One check: a fresh checkout, the project's surroundings, the sandbox, and what came of it."""

import hashlib
import os
import shutil
import tempfile
import threading
import time
from pathlib import Path
from typing import Any

from django.conf import settings

from orchestration.actions import runs
from orchestration.git.checkout import Checkout
from orchestration.models import Run
from orchestration.rules import shell
from orchestration.rules.errors import Refused
from orchestration.rules.tally import shortfall
from orchestration.rules.words import duration, one_line, some

from . import environment, process, sandbox, toolchains
from .counting import Counting
from .output import Output, Section

shutting_down = threading.Event()


def scratch_prefix() -> str:
    """Checkouts stay away from the data folder. The prefix tells this server's from another's."""
    return f"cyclegate-{hashlib.sha256(os.fsencode(settings.HOME)).hexdigest()[:8]}-"


def scratch_folder(run: Run) -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix=f"{scratch_prefix()}{run.pk}-", ignore_cleanup_errors=True)


class Verification:
    def __init__(self, run: Run, scratch: Path):
        self.run, self.project, self.scratch = run, run.project, scratch
        self.check, self.conventions = run.commands, run.project.conventions
        self.repository = self.project.source.local.path if self.project.source.local else None
        self.path = toolchains.search_path(without=self.repository)
        self.isolation = sandbox.isolation()
        self.secrets = self.project.secrets
        self.masked = [*self.secrets.values(), settings.SECRET_KEY]
        self.folders = {name: (scratch / name, True) for name in ("work", "home", "report")} | {
            "cache": (self.project.cache, True),
            "script": (scratch / "script", False),
            "objects": (self.project.store.path / "objects", False),
        }

    def seen(self, name: str) -> Path:
        """Where the command finds one of its folders."""
        return sandbox.INSIDE / name if self.isolation == "files" else self.folders[name][0]

    def carry_out(self) -> tuple[str, dict[str, Any]]:
        """The run's state, and what was observed."""
        self._require_surroundings()
        for folder in (self.scratch / "tmp", *(folder for folder, _ in self.folders.values())):
            folder.mkdir(parents=True, exist_ok=True)
        checkout = Checkout(self.project.store, self.project.source, self.run.commit, self.scratch)
        checkout.create(objects_at=self.seen("objects"))
        self._copy_in(checkout.path)
        environment.furnish(self.scratch / "home")
        counting = Counting(self.check, checkout.path, self.scratch / "script", self.scratch / "report")
        output, code, stopped = self._execute(counting.section)

        step, versions = self._reported("step"), self._reported("versions")
        notes = checkout.notes[:10] + self._editable_installs()
        if changed := [path for path in checkout.changed_files() if path not in self.conventions.copy_in]:
            notes.append(f"The run changed tracked files: {some(changed, 10)}.")
        toolchain = [one_line(line) for line in output.masked(versions.encode()).decode().splitlines()]
        observed: dict[str, Any] = {"isolation": self.isolation, "toolchain": toolchain, "notes": notes}
        if stopped == Run.State.TIMED_OUT:
            return stopped, observed | {"problem": f"stopped after {duration(self.conventions.timeout)}"}
        if stopped:
            return stopped, observed | {"problem": "the worker was stopped"}
        if not step:
            return Run.State.ERROR, observed | {"problem": "the commands could not be started; the log says why"}
        if step == "verify" and (tests := counting.result(code)):
            if "problem" in tests:  # It may name a file that the command made.
                tests["problem"] = output.masked(tests["problem"].encode()).decode()
            observed["tests"] = tests
        failed_step = step[:16] if code else "count" if shortfall(observed.get("tests"), self.check.min_tests) else ""
        return Run.State.DONE, observed | {"exit_code": code, "failed_step": failed_step}

    def _require_surroundings(self) -> None:
        if self.conventions.require_isolation and self.isolation == "none":
            raise Refused("the project requires a sandbox, and bubblewrap does not work on this worker")
        if not shutil.which("bash"):
            raise Refused("bash is not on the server's PATH")
        if missing := [socket for socket in self.conventions.sockets if not os.path.exists(socket)]:
            raise Refused(f"{some(missing)} does not exist on the server; is its service running?")

    def _copy_in(self, work: Path) -> None:
        for name in self.conventions.copy_in:
            assert self.repository
            source, target = self.repository / name, work / name
            if not source.is_file() or source.resolve().is_relative_to(settings.HOME):
                raise Refused(f"the conventions copy in {name}, and {source} is not a file that can be copied")
            # The commit could hold a link here, and copying through it would write outside the checkout.
            if not target.parent.resolve().is_relative_to(work.resolve()):
                raise Refused(f"{name} cannot be copied in, because its folder is a link that leaves the checkout")
            target.parent.mkdir(parents=True, exist_ok=True)
            target.unlink(missing_ok=True)
            shutil.copy(source, target)
            with source.open(errors="replace") as file:
                self.masked += environment.secrets_in(file.read(1_000_000))

    def _execute(self, section: Section) -> tuple[Output, int, str]:
        work, report, plugins = map(self.seen, ("work", "report", "script"))
        text = process.script(self.check, self.conventions, work, report, plugins, section.mark)
        (self.scratch / "script/run").write_text(text)
        argv = [shutil.which("bash") or "bash", str(self.seen("script") / "run")]
        temporary = self.scratch / "tmp"
        if self.isolation == "files":
            readable = [*toolchains.folders(self.path), *environment.certificate_files()]
            hidden = [*settings.PRIVATE_PATHS, *filter(None, [self.repository])]
            sockets = map(Path, self.conventions.sockets)
            argv, temporary = sandbox.command(temporary, readable, hidden, sockets, self.folders) + argv, Path("/tmp")
        env = environment.variables(self.run.pk, self.path, self.seen("home"), temporary, self.seen("cache"))
        env |= self.conventions.variables | self.secrets
        self.masked += environment.passwords_in([*os.environ.values(), *env.values()])
        output = Output(lambda chunk: runs.append_log(self.run, chunk), self.masked, section)
        deadline = time.monotonic() + self.conventions.timeout

        def stop() -> str:
            if time.monotonic() > deadline:
                return Run.State.TIMED_OUT
            return Run.State.LOST if shutting_down.is_set() or not runs.is_wanted(self.run) else ""

        code, stopped = process.run(argv, env, output, stop, process.grace(self.conventions))
        output.close()
        return output, code, stopped

    def _reported(self, name: str) -> str:
        """The command can write to this folder, so a link or a pipe left there is not followed."""
        file = self.scratch / "report" / name
        if file.is_symlink() or not file.is_file():
            return ""
        with file.open(errors="replace") as opened:
            return opened.read(4096).replace("\0", "").strip()

    def _editable_installs(self) -> list[str]:
        programs = [Path(words[0]) for _, words in shell.invocations(self.check.verify) if words[0].startswith("/")]
        # In the sandbox the working tree is hidden, so such an import fails by itself.
        if self.isolation == "files" or not self.repository:
            return []
        found = toolchains.editable_installs([*self.path, *(program.parent for program in programs)], self.repository)
        doubt = "so Python may have tested that working tree and not the commit"
        return [f"{some(found)} points at {self.repository}, {doubt}."] if found else []
