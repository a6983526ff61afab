"""Where a run's commands live: their folders, the project's surroundings, and the sandbox around them."""

import hashlib
import os
import shutil
import tempfile
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from django.conf import settings

from orchestration.actions import runs
from orchestration.formats.masking import passwords_in
from orchestration.git.checkout import Checkout
from orchestration.models import Run
from orchestration.rules.errors import Refused
from orchestration.rules.words import duration, some

from . import environment, network, sandbox, toolchains
from .patience import patiently

shutting_down = threading.Event()
_networks: dict[str, network.Network] = {}  # by the lease of the run


def scratch_prefix() -> str:
    """Checkouts stay away from the data folder. The prefix tells this server's from another's."""
    return f"cyclegate-{hashlib.sha256(os.fsencode(settings.HOME)).hexdigest()[:8]}-"


@contextmanager
def scratch_folder(run: Run) -> Iterator[str]:
    """At isolation `full`, the run also has a network of its own for as long."""
    with ExitStack() as stack:
        if sandbox.isolation() == "full":
            _networks[run.lease] = stack.enter_context(network.private())
            stack.callback(_networks.pop, run.lease)
        yield stack.enter_context(
            tempfile.TemporaryDirectory(prefix=f"{scratch_prefix()}{run.pk}-", ignore_cleanup_errors=True)
        )


class Enclosure:
    """A run may have several, each with a scratch folder that the others cannot see."""

    def __init__(self, run: Run, scratch: Path):
        self.run, self.project, self.scratch = run, run.project, scratch
        self.conventions = run.project.conventions
        self.repository = self.project.source.local.path if self.project.source.local else None
        self.path = toolchains.search_path(without=self.repository)
        self.isolation = sandbox.isolation()
        self.network = _networks.get(run.lease)
        self.secrets = self.project.secrets
        self.masked = [*self.secrets.values(), settings.SECRET_KEY]
        # Each with whether the command may write to it.
        self.folders = {name: (scratch / name, True) for name in ("work", "home", "report")} | {
            "cache": (self.project.cache, True),
            "script": (scratch / "script", False),
            "objects": (self.project.store.path / "objects", False),
        }

    def seen(self, name: str) -> Path:
        """Where the command finds one of its folders."""
        return self.folders[name][0] if self.isolation == "none" else sandbox.INSIDE / name

    def prepare(self) -> None:
        if settings.SANDBOX == "full" and not self.network:
            raise Refused(network.UNAVAILABLE)
        if self.conventions.require_isolation and self.isolation == "none":
            raise Refused("the project requires a sandbox, and bubblewrap does not work on this worker")
        if not shutil.which("bash"):
            raise Refused("bash is not on the server's PATH")
        if missing := [socket for socket in self.conventions.sockets if not os.path.exists(socket)]:
            raise Refused(f"{some(missing)} does not exist on the server; is its service running?")
        for folder in (self.scratch / "tmp", *(folder for folder, _ in self.folders.values())):
            folder.mkdir(parents=True, exist_ok=True)
        environment.furnish(self.scratch / "home")

    def check_out(self, commit: str) -> Checkout:
        checkout = Checkout(self.project.store, self.project.source, commit, self.scratch)
        checkout.create(objects_at=self.seen("objects"))
        self._copy_in(checkout.path)
        return checkout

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

    def command(self, script: str, readable: Iterable[Path] = ()) -> tuple[list[str], dict[str, str]]:
        """The command line and the variables that run a shell script in here."""
        (self.scratch / "script/run").write_text(script)
        argv = [shutil.which("bash") or "bash", str(self.seen("script") / "run")]
        temporary = self.scratch / "tmp"
        seen = temporary if self.isolation == "none" else Path("/tmp")
        env = environment.variables(self.run.pk, self.path, self.seen("home"), seen, self.seen("cache"))
        env |= (network.VARIABLES if self.network else {}) | self.conventions.variables | self.secrets
        self.masked += passwords_in([*os.environ.values(), *env.values()])
        if self.isolation == "none":
            return argv, env
        readable = [*toolchains.folders(self.path), *environment.certificate_files(), *readable]
        hidden = [*settings.PRIVATE_PATHS, *filter(None, [self.repository])]
        around = sandbox.command(temporary, readable, hidden, map(Path, self.conventions.sockets), self.folders)
        # The loader obeys these in bubblewrap itself, before there is a sandbox.
        for name in [name for name in env if name.startswith(("LD_", "GCONV_PATH", "GLIBC_", "MALLOC_"))]:
            around += ["--setenv", name, env.pop(name)]
        return [*(self.network.enter if self.network else ()), *around, *argv], env

    def network_notes(self) -> list[str]:
        if not self.network or not self.network.denied:
            return []
        places = some(list(self.network.denied))
        return [f"The run was kept from reaching {places}. An administrator can add a host to CYCLEGATE_OUTBOUND."]

    def stop_reason(self, deadline: float) -> str:
        """The state that the run ends in, if it must end now."""
        if time.monotonic() > deadline:
            return Run.State.TIMED_OUT
        return Run.State.LOST if shutting_down.is_set() or not patiently(runs.is_wanted, self.run) else ""

    def why_stopped(self, state: str) -> str:
        if state == Run.State.TIMED_OUT:
            return f"stopped after {duration(self.conventions.timeout)}"
        return "the worker was stopped"

    def reported(self, name: str, most: int = 4096) -> str:
        """The command can write to this folder, so a link or a pipe left there is not followed."""
        file = self.scratch / "report" / name
        if file.is_symlink() or not file.is_file():
            return ""
        with file.open(errors="replace") as opened:
            return opened.read(most).replace("\0", "").strip()
