"""A command's output on its way to storage: secrets masked, and only its head and tail if it is huge."""

import codecs
from collections.abc import Callable, Iterable
from secrets import token_hex

from orchestration.formats.masking import secret_lines
from orchestration.rules.limits import KIB, MIB, limit, setting_name

MASK = b"***"
CHUNK = 64 * KIB


class Section:
    """The part of the output between two marks, which goes to a reader as well. The marks themselves go nowhere."""

    def __init__(self, read: Callable[[bytes], None]):
        self.mark = f"\x1e{token_hex(16)}"
        self.held = b""
        self._read, self._marks = read, 0

    def unmarked(self, data: bytes) -> bytes:
        mark = self.mark.encode()
        data = self.held + data
        cut = len(data) - _overlap(data, mark)
        self.held, pieces = data[cut:], data[:cut].split(mark)
        for marks, piece in enumerate(pieces, self._marks):
            if marks == 1:
                self._read(piece)
        self._marks += len(pieces) - 1
        return b"".join(pieces)


class Output:
    def __init__(self, store: Callable[[str], None], secrets: Iterable[str], section: Section | None = None):
        self._store, self._section = store, section
        self._secrets = [line.encode() for line in secret_lines(secrets)]
        self._tail_size = min(limit("log") // 2, 4 * MIB)
        self._room = limit("log") - self._tail_size
        self._held = b""
        self._head, self._tail, self._omitted = bytearray(), bytearray(), 0
        self._decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")

    def write(self, data: bytes) -> None:
        data = self._held + (self._section.unmarked(data) if self._section else data)
        # What might be the first half of a secret waits for the next piece, and so does a secret that overlaps it.
        cut = len(data) - max((_overlap(data, secret) for secret in self._secrets), default=0)
        for secret in self._secrets if cut < len(data) else ():
            start = data.find(secret, max(0, cut - len(secret) + 1))
            cut = start if 0 <= start < cut else cut
        self._held = data[cut:]
        self._keep(self.masked(data[:cut]))

    def masked(self, data: bytes) -> bytes:
        for secret in self._secrets:
            data = data.replace(secret, MASK)
        return data

    def _keep(self, data: bytes) -> None:
        self._head += data[: self._room]
        self._tail += data[self._room :]
        self._room = max(0, self._room - len(data))
        if (excess := len(self._tail) - self._tail_size) > 0:
            del self._tail[:excess]
            self._omitted += excess
        if len(self._head) >= CHUNK:
            self.flush()

    def flush(self, *, final: bool = False) -> None:
        text = self._decoder.decode(bytes(self._head), final).replace("\0", "\ufffd")
        self._head.clear()
        for start in range(0, len(text), CHUNK):
            self._store(text[start : start + CHUNK])

    def close(self) -> None:
        self._keep(self.masked(self._held + (self._section.held if self._section else b"")))
        if self._omitted:
            self._head += f"\n[{self._omitted:,} bytes left out; the limit is {setting_name('log')}]\n".encode()
        self._head += self._tail
        self.flush(final=True)


def _overlap(data: bytes, secret: bytes) -> int:
    """The length of the longest end of `data` that is a beginning of `secret`, short of all of it."""
    start = max(0, len(data) - len(secret) + 1)
    while (start := data.find(secret[:1], start)) >= 0:
        if secret.startswith(data[start:]):
            return len(data) - start
        start += 1
    return 0
