"""A line of the server's log, as text or JSON, with secrets masked. The supervisor uses it too: no Django here."""

import json
import logging
import os
import re
import socket
from collections.abc import Iterable
from datetime import UTC, datetime

from orchestration.formats.masking import Masker, secrets_of
from orchestration.formats.text import visible

# What stands before the host, and the codes that some of our own addresses end in.
IN_ADDRESSES = re.compile(r"(://)[^\s/@]+(?=@)|(/(?:setup|unsubscribe|login/reset|login/invitation)/)[^\s<]+")


class Formatter(logging.Formatter):
    """A record's `fields` become keys of their own."""

    def __init__(self, structured: bool, secrets: Iterable[str] = ()):
        super().__init__()
        self.structured, self.masker = structured, Masker([*secrets, *secrets_of(os.environ)])
        self.origin = {"part": os.environ.get("CYCLEGATE_PART", "supervisor"), "host": socket.gethostname()}

    def masked(self, text: str) -> str:
        return IN_ADDRESSES.sub(r"\1\2***", self.masker(text))

    def format(self, record: logging.LogRecord) -> str:
        message = record.getMessage()
        if match := getattr(request := getattr(record, "request", None), "resolver_match", None):
            message = message.replace(getattr(request, "path", ""), f"/{match.route}")
        fields = {name: value for name, value in getattr(record, "fields", {}).items() if value is not None}
        fields = {name: self.masked(value) if isinstance(value, str) else value for name, value in fields.items()}
        trace = self.masked(self.formatException(record.exc_info)) if record.exc_info else ""
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        if self.structured:
            line: dict[str, object] = {
                "time": time,
                "level": record.levelname.lower(),
                "logger": record.name,
                **self.origin,
            }
            line |= {"pid": os.getpid(), "message": self.masked(message), **fields}
            return json.dumps(line | ({"exception": trace} if trace else {}))
        pairs = "".join(f" {name}={json.dumps(value)}" for name, value in fields.items())
        return visible(f"{time} {record.levelname} {record.name}: {self.masked(message)}{pairs}\n{trace}".rstrip())


def log_to_stderr() -> None:
    """For the supervisor. The other processes have Django's LOGGING."""
    handler = logging.StreamHandler()
    handler.setFormatter(Formatter(os.environ.get("CYCLEGATE_LOG_FORMAT", "").lower() == "json"))
    logging.basicConfig(handlers=[handler])
