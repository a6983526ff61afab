"""Offering our plugin to a project's pytest, and reading what it recorded."""

import os
import re
import zipfile
from dataclasses import dataclass, field
from pathlib import Path

from orchestration.rules.conventions import Check
from orchestration.rules.limits import MIB
from orchestration.rules.tally import Tally

# Found through PYTHONPATH alone, so a command that replaces that variable loses the plugin and breaks nothing.
# pip does not take a wheel on the path for an installed package, so `pip freeze` is undisturbed.
WHEEL = "cyclegate_count-1-py3-none-any.whl"
VARIABLE = "CYCLEGATE_PYTEST_RECORD"
RECORD = "pytest"
# Ways to give PYTHONPATH a value only where it has none.
DEFAULTED = re.compile(r'PYTHONPATH[ \t]{0,40}\?=|\$\{PYTHONPATH:?[-=][^}]|(?:ifndef |-z "?\$\{?)PYTHONPATH')
FINISHED = re.compile(rb"finished (\d{1,12}) (\d{1,12}) (\d{1,12})\n")


@dataclass
class Sessions:
    started: int = 0
    finished: int = 0
    tally: Tally = field(default_factory=Tally)


def is_welcome(check: Check, work: Path) -> bool:
    """Not if our PYTHONPATH would keep the command, or a script or Makefile that it names, from setting its own."""
    texts = [check.verify]
    for path in (work / name for name in check.judges()):
        if os.path.isfile(path) and path.resolve().is_relative_to(work.resolve()):
            with path.open(errors="replace") as file:
                texts.append(file.read(MIB))
    return not any(map(DEFAULTED.search, texts))


def offer(folder: Path) -> None:
    with zipfile.ZipFile(folder / WHEEL, "w") as wheel:
        wheel.writestr("cyclegate_count.py", Path(__file__).with_name("pytest_plugin.py").read_bytes())
        wheel.writestr(
            "cyclegate_count-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: cyclegate-count\nVersion: 1\n"
        )
        wheel.writestr(
            "cyclegate_count-1.dist-info/entry_points.txt", "[pytest11]\ncyclegate_count = cyclegate_count\n"
        )


def read(folder: Path) -> Sessions:
    sessions, path = Sessions(), folder / RECORD
    if os.path.islink(path) or not os.path.isfile(path):
        return sessions
    with path.open("rb") as file:
        while line := file.readline(1024):
            sessions.started += (line == b"started\n") - (line == b"unused\n")
            if found := FINISHED.fullmatch(line):
                sessions.finished += 1
                sessions.tally += Tally(*map(int, found.groups()))
    return sessions
