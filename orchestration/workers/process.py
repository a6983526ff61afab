"""Running a check's commands to their end, and leaving nothing behind."""

import os
import selectors
import signal
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from shlex import quote

from orchestration.rules.conventions import Check, Conventions

from . import pytest_record
from .output import CHUNK, Output
from .toolchains import version_commands

TICK = 0.25
DRAIN_SECONDS = 1


def grace(conventions: Conventions) -> int:
    """How long a command has between TERM and KILL."""
    return 30 if conventions.stop else 2


def script(check: Check, conventions: Conventions, work: Path, report: Path, plugins: Path, mark: str) -> str:
    """One shell for all steps, so that a service outlives the command that started it. Its exit code is the verdict.

    It prints `mark` where the verification command's output begins, and again if other output follows.
    """

    def step(name: str, command: str, directory: str) -> str:
        return f"step {name} {quote(str(work / directory))} {quote(command)}" if command else ":"

    asks = "".join(f"{ask} | head -n 1; " for ask in version_commands(f"{check.setup}\n{check.verify}"))
    # File times are coarse, and a report from the set-up must be older than the start of the next step.
    pause = "sleep 0.02" if check.junit else ":"
    wheel, record = quote(str(plugins / pytest_record.WHEEL)), quote(str(report / pytest_record.RECORD))
    return f"""{{
# Standard input closes when the worker wants this to stop, or dies.
exec 3<&0 </dev/null
{{ read -r -u 3; trap '' TERM; kill -TERM 0; sleep {grace(conventions)}; kill -KILL 0; }} >/dev/null 2>&1 &
exec 3<&-
step() {{
  [ "$1" != stop ] || printf %s {quote(mark)}
  printf '\\033[36m$ %s\\033[0m\\n' "$3"
  [ "$1" = stop ] || echo "$1" >{quote(str(report / "step"))}
  [ "$1" != verify ] || printf %s {quote(mark)}
  (cd "$2" && exec bash -e -o pipefail -c "$3")
}}
finish() {{ {step("stop", conventions.stop, "")}; }}
trap finish EXIT
trap 'exit 143' TERM
(cd {quote(str(work / check.directory))}; {asks}) >{quote(str(report / "versions"))} 2>/dev/null
if [ -d "$GOCACHE" ]; then go clean -testcache >/dev/null 2>&1 || GOCACHE=$TMPDIR/go-build; fi
{step("start", conventions.start, "")} || exit
{step("setup", check.setup, check.directory)} || exit
{pause}
[ ! -e {wheel} ] || export PYTHONPATH=${{PYTHONPATH:+$PYTHONPATH:}}{wheel} {pytest_record.VARIABLE}={record}
{step("verify", check.verify, check.directory)}
exit
}}
"""


def run(
    argv: list[str], env: dict[str, str], output: Output, stop: Callable[[], str], grace_seconds: int
) -> tuple[int, str]:
    """The exit code, and the reason that `stop` gave if it ended the command early."""
    process = subprocess.Popen(
        argv,
        env=env,
        cwd="/",
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,
    )
    assert process.stdin and process.stdout
    reason = ""
    with process, selectors.DefaultSelector() as selector:
        pipe = process.stdout.fileno()
        selector.register(pipe, selectors.EVENT_READ)

        def pump(seconds: float, done: Callable[[], bool]) -> None:
            deadline = time.monotonic() + seconds
            while not done() and time.monotonic() < deadline:
                if not selector.get_map():
                    time.sleep(0.002)
                elif selector.select(0.02):
                    if data := os.read(pipe, CHUNK):
                        output.write(data)
                    else:
                        selector.unregister(pipe)

        try:
            # The command's exit ends the run, not the end of its output: a child may hold the pipe for ever.
            while process.poll() is None and not (reason := stop()):
                pump(TICK, lambda: process.poll() is not None)
                output.flush()
            if reason:
                process.stdin.close()
                pump(grace_seconds, lambda: process.poll() is not None)
            _signal(process, signal.SIGTERM)
            pump(DRAIN_SECONDS, lambda: not selector.get_map())
        finally:
            _signal(process, signal.SIGKILL)
    return process.returncode if process.returncode >= 0 else 128 - process.returncode, reason


def _signal(process: subprocess.Popen[bytes], number: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, number)
