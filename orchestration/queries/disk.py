"""Whether this machine has room to work."""

import errno
import shutil
import tempfile

from django.conf import settings
from django.db import OperationalError

from orchestration.rules.errors import NoRoomForGit
from orchestration.rules.limits import MIB, limit, setting_name

SQLITE_FULL, POSTGRES_FULL = 13, "53100"


def shortage() -> str:
    """A check that ran out of room would fail, and the agent would be blamed. So none starts."""
    for folder in (settings.HOME, tempfile.gettempdir()):
        if (free := shutil.disk_usage(folder).free) < limit("free_disk"):
            needed = f"{limit('free_disk') // MIB} MiB ({setting_name('free_disk')})"
            return f"The disk of {folder} has {free // MIB} MiB free. Checks wait until it has {needed}."
    return ""


def is_full(error: BaseException | None) -> bool:
    if isinstance(error, OperationalError):
        cause = error.__cause__
        return getattr(cause, "sqlite_errorcode", 0) == SQLITE_FULL or getattr(cause, "sqlstate", "") == POSTGRES_FULL
    if isinstance(error, OSError):
        return error.errno in (errno.ENOSPC, errno.EDQUOT)
    return isinstance(error, NoRoomForGit)
