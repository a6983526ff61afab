"""Bubblewrap hides our data and the user's credentials. That is isolation `files`; `full` adds a private network."""

import os
import pwd
import shutil
import subprocess
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from django.conf import settings

from . import network

BASE = (
    *("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"),
    *("--unshare-user-try", "--unshare-pid", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try"),
    *(
        "--cap-drop",
        "ALL",
        "--die-with-parent",
        "--new-session",
    ),  # Root keeps its capabilities unless they are dropped.
)
# Where a run's own folders appear. The same for every run, since Go's build cache goes by path.
INSIDE = Path("/tmp/cyclegate")


@cache
def _works() -> bool:
    """Some hosts have bubblewrap and forbid the namespaces that it needs."""
    program = shutil.which("bwrap")
    return program is not None and subprocess.run([program, *BASE, "true"], capture_output=True).returncode == 0


def isolation() -> str:
    if settings.SANDBOX == "off" or not _works():
        return "none"
    return "full" if settings.SANDBOX == "full" and network.works("bwrap", *BASE) else "files"


def _private() -> list[Path]:
    """A Unix socket can be reached through a read-only mount, so the folders that hold sockets are covered too."""
    named = (
        os.environ.get(name, "") for name in ("HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_RUNTIME_DIR", "TMPDIR")
    )
    accounts = (entry.pw_dir for entry in pwd.getpwall() if entry.pw_uid == os.getuid())
    folders = {Path(name).resolve() for name in ("/home", "/root", "/run", "/var/tmp", *named, *accounts) if name}
    return sorted(
        folder for folder in folders if folder.is_dir() and folder != Path("/") and not folder.is_relative_to("/tmp")
    )


def command(
    temporary: Path,
    readable: Iterable[Path],
    hidden: Iterable[Path],
    sockets: Iterable[Path],
    own: dict[str, tuple[Path, bool]],
) -> list[str]:
    """`own` maps a name under INSIDE to a folder of the host, and whether the run may write to it."""
    private = _private()
    covered = [*private, Path("/tmp")]
    parts: list[object] = [shutil.which("bwrap"), *BASE, "--bind", temporary, "/tmp"]
    for folder in private:
        parts += ["--tmpfs", folder]
    for path in sorted({*readable, Path("/etc/resolv.conf").resolve()}):
        for place in dict.fromkeys((path, path.resolve())):
            if place not in covered and any(place.is_relative_to(folder) for folder in covered):
                parts += ["--ro-bind-try", place, place]
    for folder in hidden:
        parts += (
            ["--tmpfs", folder.resolve()]
            if folder.is_dir()
            else ["--ro-bind", os.devnull, folder]
            if folder.exists()
            else []
        )
    for socket in sockets:
        parts += ["--ro-bind", socket.resolve(), socket.resolve()]
    for name, (folder, writable) in own.items():
        parts += ["--bind" if writable else "--ro-bind", folder, INSIDE / name]
    return [str(part) for part in (*parts, "--chdir", INSIDE)]
