"""Runs an agent's command, and leaves none of its processes behind: `keeper.py LIFELINE COMMAND...`.

The lifeline is a pipe that closes when the runner wants the agent to stop, or dies. Agents start their shells in
sessions of their own, so ending a process group is not enough.
"""

import ctypes
import os
import select
import signal
import subprocess
import sys
from contextlib import suppress

import psutil

PR_SET_CHILD_SUBREAPER = 36
GRACE_SECONDS = 3


def _exit_code(agent: int) -> int | None:
    """Also reaps the orphans that were handed to us."""
    while (ended := os.waitpid(-1, os.WNOHANG))[0]:
        if ended[0] == agent:
            code = os.waitstatus_to_exitcode(ended[1])
            return code if code >= 0 else 128 - code
    return None


def _end_all(group: int, number: int, seconds: float) -> bool:
    left = psutil.Process().children(recursive=True)
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(group, number)
    for process in left:
        with suppress(psutil.Error):
            process.send_signal(number)
    psutil.wait_procs(left, timeout=seconds)
    return not left


def keep(lifeline: int, command: list[str]) -> int:
    if sys.platform == "linux":  # A process whose parent ends stays our descendant.
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        agent = subprocess.Popen(command, start_new_session=True)
    except OSError as error:
        print(f"Cannot start {command[0]}: {error.strerror}", file=sys.stderr)
        return 127
    code = None
    with suppress(KeyboardInterrupt):
        while (code := _exit_code(agent.pid)) is None and not select.select([lifeline], [], [], 0.05)[0]:
            pass
    _end_all(agent.pid, signal.SIGTERM, GRACE_SECONDS)
    any(_end_all(agent.pid, signal.SIGKILL, 0.5) for _ in range(10))  # One may have forked meanwhile.
    return 128 + signal.SIGTERM if code is None else code


if __name__ == "__main__":
    sys.exit(keep(int(sys.argv[1]), sys.argv[2:]))
