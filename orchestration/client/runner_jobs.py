"""What a runner does around an agent for each kind of job: what it is given, and what becomes of its answer."""

import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from orchestration.formats import runner_prompts
from orchestration.formats.status import status_text
from orchestration.git.repo import check_branch
from orchestration.git.workspace import Workspace
from orchestration.rules.conventions import parse
from orchestration.rules.errors import BadInput, GitFailed, Refused
from orchestration.rules.inbox import Triage
from orchestration.rules.strict import inner_path
from orchestration.rules.words import some

from . import screens
from .agent_process import Reporter
from .api import Api, Document
from .branches import check_out, known_tip, worktree_for
from .runs import output
from .work import call_with_commit

LOG_TAIL = 6_000  # characters of each failed check
MOST_LOGS = 5
ONE_AT_A_TIME = threading.Lock()  # Git's own locks make two new worktrees fail each other.


@dataclass
class Job:
    run: Document
    api: Api  # with the job's own token
    runner_api: Api
    reporter: Reporter
    repository: Workspace
    directory: Path  # where the agent starts: an empty folder, unless `prepare` names another
    images: list[Path] = field(default_factory=list)

    def prepare(self) -> str:
        """Gives the prompt."""
        raise NotImplementedError

    def deliver(self, answer: str) -> str:
        """Gives the ending. It is called again if the server was away, and then hands nothing in twice."""
        raise NotImplementedError


class Writing(Job):
    def prepare(self) -> str:
        key = self.run["cycle"]
        self.cycle = cycle = self.runner_api.call("get_cycle", id=key)
        check_branch(cycle["branch"])
        self.directory = worktree_for(self.repository, inner_path(key, "cycle"))
        with ONE_AT_A_TIME:
            with suppress(GitFailed):  # Without an origin or a network, what is here will do.
                self.repository.run("fetch", "--quiet", "origin", env={"GIT_TERMINAL_PROMPT": "0"}, seconds=20)
            if not (self.directory / ".git").exists():
                self._keep_what_was_submitted()
                check_out(self.runner_api, self.repository, cycle, "")
        if Workspace(self.directory).common_dir != self.repository.common_dir:
            raise Refused(f"{self.directory} belongs to another repository. Move it away.")
        return runner_prompts.for_writer(
            self.run["prompt"],
            self.api.call("get_issue", id=key),
            full=self.api.call("get_brief", id=key)["brief"]["path"] == "full",
            status=status_text(cycle) if cycle["head"] else "",
            repair=cycle["repair"] or "",
            logs=self._failed_logs(),
        )

    def _keep_what_was_submitted(self) -> None:
        """A new branch would start at the target, and the repair would take the place of the work."""
        branch, head = self.cycle["branch"], self.cycle["head"]
        if not head or known_tip(self.repository, branch):
            return
        if not self.repository.commit_id(head):
            raise Refused(
                f"The last submission, {head[:7]}, is not in this repository. Push {branch} from where it is."
            )
        self.repository.run("branch", branch, head)

    def _failed_logs(self) -> list[str]:
        """A workstream may pass alone and fail in the merge."""
        keys = filter(None, (self.cycle["id"], self.cycle["whole"]))
        runs = [run for key in keys for run in self.runner_api.call("list_runs", id=key)["items"]]
        failed = [run for run in runs if run["current"] and run["command"] and run["exit_code"] != 0]
        return ["".join(output(self.runner_api, run, follow=False))[-LOG_TAIL:] for run in failed[:MOST_LOGS]]

    def deliver(self, answer: str) -> str:
        key, branch, here = self.cycle["id"], self.cycle["branch"], Workspace(self.directory)
        if here.current_branch() != branch:
            raise BadInput(f"It left its worktree off the branch {branch}, so nothing was submitted.")
        if self.reporter.orders["asking"]:
            return "asked"
        if unresolved := here.unresolved():
            raise BadInput(f"It left conflict markers in {some(unresolved)}, so nothing was committed or submitted.")
        commit = here.commit_all(self.cycle["title"])
        try:
            text, data = runner_prompts.last_object(answer)
            claims = parse(runner_prompts.Claims, data or {})
        except BadInput as fault:  # The work counts, and the words around it are only claims.
            self.reporter.add("malformed", f"Its claims were not read, and the work goes in without them. {fault}")
            text, claims = answer, runner_prompts.Claims()
        findings = self.api.call("list_findings", id=key)["items"]
        unanswered = {finding["number"] for finding in findings if finding["state"] == "open"}
        if not self.reporter.orders["delivered"] or self.api.call("get_cycle", id=key)["head"] != commit:
            said: Document = {"exit_code": claims.exit_code, "fixed": sorted(unanswered & set(claims.fixed))}
            said |= runner_prompts.summary_and_report(text)
            call_with_commit(self.api, here, "submit", id=key, commit=commit, tip=commit, **said)
            self.reporter.add("notice", f"The runner submitted {commit[:7]}.")
        screens.send(self.api, key, screens.named_files(str(self.directory / name) for name in claims.screenshots))
        for number in sorted(unanswered & set(claims.declined) - set(claims.fixed)):
            self.api.call("answer_finding", id=key, number=number, state="declined", reason=claims.declined[number])
        return "delivered"


class Reviewing(Job):
    def prepare(self) -> str:
        key = self.run["cycle"]
        form, patch = self.api.call("get_review", id=key), self.api.call("get_diff", id=key)["patch"]
        self.subject = form["subject"]
        (file := self.directory / "change.diff").write_text(patch, encoding="utf-8")
        brief = self.api.call("get_brief", id=key)["brief"]
        return runner_prompts.for_reviewer(self.run["prompt"], brief, form, patch, file.name)

    def deliver(self, answer: str) -> str:
        if self.reporter.orders["delivered"]:
            return "delivered"
        if (verdict := runner_prompts.last_object(answer)[1]) is None:
            if self.reporter.orders["asking"]:
                return "asked"
            raise BadInput("It ended without a verdict.")
        given = {name: verdict.get(name) for name in ("approve", "confirms", "drifts", "items", "findings", "note")}
        self.api.call("give_review", id=self.run["cycle"], subject=self.subject, **given)
        return "delivered"


class Judging(Job):
    def prepare(self) -> str:
        sheet = self.api.call("get_screens", id=self.run["cycle"])
        self.subject = sheet["subject"]
        screens.save(self.api, sheet, self.directory)
        self.images = [Path(file) for screen in sheet["items"] for file in screen.get("files", {}).values()]
        return runner_prompts.for_visual_judge(self.run["prompt"], sheet)

    def deliver(self, answer: str) -> str:
        if not self.reporter.orders["delivered"]:
            lines = "\n".join(line for line in answer.split("\n") if line.lstrip().startswith("{"))
            self.api.call("judge_screens", id=self.run["cycle"], subject=self.subject, lines=lines)
        return "delivered"


class Triaging(Job):
    """The runner holds the message and closes it, so the agent's own token opens nothing at all."""

    def prepare(self) -> str:
        message = self.runner_api.call("get_message", number=self.run["message"])
        target = self.repository.resolve(self.runner_api.project()["target_branch"])
        self.directory = worktree_for(self.repository, "_inbox")
        with ONE_AT_A_TIME:
            if not (self.directory / ".git").exists():
                self.repository.run("worktree", "add", "--quiet", "--detach", str(self.directory), target)
        with suppress(GitFailed):  # It moves only forward, so whatever an agent left here stays.
            Workspace(self.directory).run("merge", "--quiet", "--ff-only", target)
        return runner_prompts.for_message(message)

    def deliver(self, answer: str) -> str:
        if (triage := runner_prompts.last_object(answer)[1]) is None:
            raise BadInput("It ended without a verb.")
        self.runner_api.call("close_message", number=self.run["message"], **parse(Triage, triage).model_dump())
        return "delivered"


JOBS: dict[str, Callable[..., Job]] = {
    "writer": Writing,
    "reviewer": Reviewing,
    "visual_judge": Judging,
    "inbox": Triaging,
}
