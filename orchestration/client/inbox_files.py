"""The agent's side of its inbox, in the current folder. A hub, which has `threads/`, also keeps threads and logs."""

import re
from itertools import count
from pathlib import Path
from typing import Any

from orchestration.formats import front_matter
from orchestration.rules.errors import Refused

from .console import read_text, writing

INPUT, OUTPUT, ASIDE = "state/input.md", "state/output.md", "state/output.unsent.md"
ELSEWHERE = "Use -C for another folder."
FOLDERS = {"closed": "archived", "deferred": "deferred", "escalated": "deferred"}


def _field(text: str, name: str) -> str:
    return front_matter.scalar(dict(front_matter.split(text)[0]).get(name, ""))


def _file_name(message: dict[str, Any]) -> str:
    return re.sub(r"[^\w@.-]", "-", _field(message["input"] or "", "path").rpartition("/")[2])


class StateFiles:
    def __init__(self) -> None:
        self.top = Path.cwd().resolve()
        self.is_hub = (self.top / "threads").is_dir()

    def path(self, name: str) -> Path:
        if (file := self.top / name).resolve() != file:
            raise Refused(f"{name} leads through a link, so it was left alone. Remove the link.")
        return file

    def _write(self, name: str, text: str) -> None:
        self.path(name).parent.mkdir(parents=True, exist_ok=True)
        self.path(name).write_text(text, encoding="utf-8")

    def _move(self, file: Path, name: str) -> str:
        """Never over another file. Gives the name that it got."""
        names = (name if n == 1 else f"{name.removesuffix('.md')}-{n}.md" for n in count(1))
        file.replace(self.path(free := next(each for each in names if not self.path(each).exists())))
        return free

    def number(self) -> int:
        """Of the message that was handed out here."""
        said = _field(read_text(str(self.path(INPUT))), "number") if self.path(INPUT).exists() else ""
        return int(said) if re.fullmatch("[0-9]{1,18}", said) else 0

    def hand(self, message: dict[str, Any] | None) -> str:
        """No file means no work. Gives where an answer to an earlier message went, so that it closes no other."""
        ours = self.number()
        if self.path(INPUT).exists() and not ours:
            raise Refused(f"{INPUT} was not written by Cyclegate, so it was left alone. Move it, or use -C.")
        with writing(advice=ELSEWHERE):
            if message is None:
                self.path(INPUT).unlink(missing_ok=True)
                return ""
            stale = self.path(OUTPUT).exists() and ours != message["number"]
            aside = self._move(self.path(OUTPUT), ASIDE) if stale else ""
            self._write(INPUT, message["input"])
            if self.is_hub:
                self._write(f"threads/inbox/{_file_name(message)}", message["input"])
                self.path(f"threads/deferred/{_file_name(message)}").unlink(missing_ok=True)
        return aside

    def put_away(self, message: dict[str, Any], output: str, *, used: bool) -> None:
        """`used` says that the close came from `state/output.md`."""
        with writing(advice=ELSEWHERE):
            if self.is_hub and message["state"] in FOLDERS:
                name, closing = _file_name(message), message["closings"][-1]
                log = f"{message['number']}-{len(message['closings'])}-{name}"
                self._write(f"logs/input/{log}", message["input"])
                self._write(f"logs/output/{log}", output or f"{closing['record']}\n")
                thread = "\n\n".join(filter(None, [message["input"].rstrip(), closing["reply"], closing["record"]]))
                self._write(f"threads/{FOLDERS[message['state']]}/{name}", f"{thread}\n")
                self.path(f"threads/inbox/{name}").unlink(missing_ok=True)
            if self.number() == message["number"]:
                self.path(INPUT).unlink()
            if used:
                self.path(OUTPUT).unlink()

    def outbox(self) -> list[Path]:
        return [
            self.path(f"threads/mail/outbox/{file.name}") for file in sorted(self.top.glob("threads/mail/outbox/*.md"))
        ]

    def mark_sent(self, file: Path) -> None:
        with writing(advice=ELSEWHERE):
            self.path("threads/mail/sent").mkdir(exist_ok=True)
            self._move(file, f"threads/mail/sent/{file.name}")
