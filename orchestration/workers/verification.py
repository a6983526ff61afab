"""One check: its commands in a fresh checkout, and what came of them."""

import time
from pathlib import Path
from typing import Any

from orchestration.actions import runs
from orchestration.models import Run
from orchestration.rules import shell
from orchestration.rules.tally import shortfall
from orchestration.rules.words import one_line, some

from . import process, toolchains
from .counting import Counting
from .enclosure import Enclosure
from .output import Output, Section
from .patience import patiently


class Verification(Enclosure):
    def __init__(self, run: Run, scratch: Path):
        super().__init__(run, scratch)
        self.check = run.commands

    def carry_out(self) -> tuple[str, dict[str, Any]]:
        """The run's state, and what was observed."""
        self.prepare()
        checkout = self.check_out(self.run.commit)
        counting = Counting(self.check, checkout.path, self.scratch / "script", self.scratch / "report")
        output, code, stopped = self._execute(counting.section)

        step, versions = self.reported("step"), self.reported("versions")
        notes = checkout.notes[:10] + self._editable_installs() + self.network_notes()
        if changed := [path for path in checkout.changed_files() if path not in self.conventions.copy_in]:
            notes.append(f"The run changed tracked files: {some(changed, 10)}.")
        toolchain = [one_line(line) for line in output.masked(versions.encode()).decode().splitlines()]
        observed: dict[str, Any] = {"isolation": self.isolation, "toolchain": toolchain, "notes": notes}
        if stopped:
            return stopped, observed | {"problem": self.why_stopped(stopped)}
        if not step:
            return Run.State.ERROR, observed | {"problem": "the commands could not be started; the log says why"}
        if step == "verify" and (tests := counting.result(code)):
            if "problem" in tests:  # It may name a file that the command made.
                tests["problem"] = output.masked(tests["problem"].encode()).decode()
            observed["tests"] = tests
        failed_step = step[:16] if code else "count" if shortfall(observed.get("tests"), self.check.min_tests) else ""
        return Run.State.DONE, observed | {"exit_code": code, "failed_step": failed_step}

    def _execute(self, section: Section) -> tuple[Output, int, str]:
        work, report, plugins = map(self.seen, ("work", "report", "script"))
        argv, env = self.command(process.script(self.check, self.conventions, work, report, plugins, section.mark))
        output = Output(lambda chunk: patiently(runs.append_log, self.run, chunk), self.masked, section)
        deadline = time.monotonic() + self.conventions.timeout
        code, stopped = process.run(
            argv, env, output, lambda: self.stop_reason(deadline), process.grace(self.conventions)
        )
        output.close()
        return output, code, stopped

    def _editable_installs(self) -> list[str]:
        programs = [Path(words[0]) for _, words in shell.invocations(self.check.verify) if words[0].startswith("/")]
        # In the sandbox the working tree is hidden, so such an import fails by itself.
        if self.isolation != "none" or not self.repository:
            return []
        found = toolchains.editable_installs([*self.path, *(program.parent for program in programs)], self.repository)
        doubt = "so Python may have tested that working tree and not the commit"
        return [f"{some(found)} points at {self.repository}, {doubt}."] if found else []
