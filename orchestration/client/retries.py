"""The Idempotency-Key of a call, kept until it is answered, so that running the command again has no second effect."""

import fcntl
import hashlib
import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from .connections import own_file

KEPT_SECONDS = 600


@contextmanager
def key_for(call: bytes) -> Iterator[str]:
    """The key is forgotten only if the block ends without an exception."""
    key, name = os.urandom(16).hex(), own_file("unanswered", hashlib.sha256(call).hexdigest())
    with ExitStack() as stack:
        try:
            os.makedirs(own_file(), mode=0o700, exist_ok=True)
            os.makedirs(os.path.dirname(name), mode=0o700, exist_ok=True)
            file = stack.enter_context(open(name, "a+", encoding="ascii"))
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            file.seek(0)
            state = os.fstat(file.fileno())
            if state.st_size and time.time() - state.st_mtime < KEPT_SECONDS:
                key = file.read()
            file.truncate(0)
            file.write(key)
            file.flush()
            kept = state.st_nlink > 0
        except OSError:  # The folder is read-only, or a live process is making the same call for itself.
            kept = False
        yield key
        if kept:
            file.truncate(0)
            os.unlink(name)
