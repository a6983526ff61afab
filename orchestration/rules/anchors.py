"""Anchors: claims about behaviour, each with a probe that must fail without the change and pass with it."""

import re
from collections import Counter
from collections.abc import Callable
from typing import Any

from pydantic import Field, field_validator, model_validator

from . import protected
from .change import FileChange, is_test
from .checklist import Item
from .conventions import Check, overridden
from .errors import BadInput
from .globs import Globs
from .limits import require_within
from .shell import invocations
from .strict import Strict, as_patterns, clean_command

# What tests need beside themselves. Without it they would fail at the base for the wrong reason.
SUPPORT = re.compile(r"(?:^|/)(?:conftest\.py$|(?:fixtures|__fixtures__|__mocks__|__snapshots__|e2e|specs)/)")
RULE = re.compile(r"(?m)^@?([^\s#:][^\n#:]*+):(?!=)")  # what a line of a Makefile or a justfile makes


class Anchor(Strict):
    id: str = ""
    claim: str
    probe: str = ""  # how to try it, in words. It is never run.
    expected: str = ""
    command: str = ""
    tests: list[str] = []  # more files to lay over the base, where their names do not show that they are tests
    workstream: str = ""
    package: str = ""  # the task package that it came with

    @model_validator(mode="before")
    @classmethod
    def _plain(cls, value: Any) -> Any:
        return {"claim": value} if isinstance(value, str) else value

    @field_validator("id", "claim", "probe", "expected")
    @classmethod
    def _line(cls, value: str) -> str:
        return " ".join(value.split())

    @field_validator("command")
    @classmethod
    def _command(cls, value: str) -> str:
        return clean_command(value, "anchors")

    @field_validator("tests", mode="before")
    @classmethod
    def _tests(cls, value: Any) -> Any:
        return as_patterns(value, "anchors")

    @field_validator("workstream")
    @classmethod
    def _workstream(cls, value: str) -> str:
        return value.lower()

    def test_files(self, paths: list[str]) -> list[str]:
        """Those that are laid over the base."""
        named = Globs(self.tests)
        return [path for path in paths if is_test(path) or SUPPORT.search(path) or named.covers(path)]

    def check(self, usual: list[Check]) -> "Probe":
        return Probe(setup=overridden(usual, None, self.command)[0].setup, verify=self.command, anchor=self)

    def item(self) -> Item:
        """Without a command nothing can prove it, so a reviewer settles it as an item of the checklist."""
        name = f"Anchor {self.id}" + (f" of {self.package}" if self.package else "")
        bar = " → ".join(filter(None, (self.probe, self.expected)))
        return Item(text=f"{name}: {self.claim}", bar=bar, workstream=self.workstream)

    def line(self) -> str:
        said = {"Probe": self.probe, "Expected": self.expected, "Command": self.command and f"`{self.command}`"}
        return f"- {self.id}: {self.claim}" + "".join(f" {name}: {text}" for name, text in said.items() if text)


class Probe(Check):
    """An anchor's command. It never equals a check of the conventions, so a person always approves it."""

    anchor: Anchor = Field(exclude=True)

    def judges(self) -> list[str]:
        """Its tests are the writer's to write: they run at the base too, so one that cannot fail proves nothing."""
        named = super().judges()
        own = self.anchor.test_files([entry for entry in named if "*" not in entry])
        return [entry for entry in named if entry not in own]

    def lacking(self, files: list[FileChange], read: Callable[[str], bytes]) -> list[str]:
        """Those that bring what the command starts. Without that, it would exit as a failing test does."""
        scripts = [entry for entry in self.judges() if "*" not in entry and "#" not in entry]
        entries = [entry for entry in self.judges() if "#scripts." in entry]
        found = protected.violations([file for file in files if file.status == "A"], scripts, read)
        found += protected.violations(files, entries, read)
        goals = {word for _, words in invocations(self.verify) if words[0] in ("make", "just") for word in words[1:]}

        def defined(blob: str) -> set[str]:
            return goals.intersection(" ".join(RULE.findall(read(blob).decode(errors="replace"))).split())

        edited = (file for file in files if goals and file.status == "M" and file.path in scripts)
        return [each.path for each in found] + [f.path for f in edited if defined(f.new_blob) - defined(f.old_blob)]


def named(anchors: list[Anchor], workstreams: list[str]) -> list[Anchor]:
    """Each with an id of its own."""
    require_within("checks", len(anchors), field="anchors")
    taken = {anchor.id for anchor in anchors}
    free = (name for number in range(1, 2 * len(anchors) + 1) if (name := f"A{number}") not in taken)
    anchors = [anchor.model_copy(update={"id": anchor.id or next(free)}) for anchor in anchors]
    times = Counter((anchor.package, anchor.id) for anchor in anchors)
    for anchor in anchors:
        require_within("title", anchor.id, field="anchors")
        if not anchor.claim:
            raise BadInput(f"Anchor {anchor.id} needs its claim. Say what the change makes true.", field="anchors")
        if times[anchor.package, anchor.id] > 1:
            raise BadInput(f"Two anchors are called {anchor.id}. Give each its own id.", field="anchors")
        if anchor.workstream not in ("", *workstreams):
            message = f"Anchor {anchor.id} is for {anchor.workstream!r}, and no workstream has that name."
            raise BadInput(message, field="anchors")
    return anchors


def with_items(items: list[Item], old: list[Anchor], new: list[Anchor]) -> list[Item]:
    """The checklist with one item for each anchor that has no command, and none for anchors that have gone."""
    wanted = {item.text: item for anchor in new if not anchor.command and (item := anchor.item())}
    gone = {anchor.item().text for anchor in old} - set(wanted)
    kept = [wanted.pop(item.text, item) for item in items if item.text not in gone]
    return [*kept, *wanted.values()]
