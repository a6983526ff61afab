"""Keeping GitHub's pull request and commit status in step with the gate."""

from datetime import timedelta
from typing import Any
from urllib.parse import urlencode

from django.utils import timezone

from orchestration.actions.base import record, writing
from orchestration.actions.github_calls import Rejected, call
from orchestration.formats import github
from orchestration.git.landing import push
from orchestration.git.source import Source
from orchestration.models import Project, Publication
from orchestration.models.sealed import unseal
from orchestration.queries.access import whole_cycle
from orchestration.queries.cycles import describe
from orchestration.queries.gate import verdict_for
from orchestration.queries.receipt import receipt
from orchestration.rules.errors import GitFailed
from orchestration.rules.roles import CYCLEGATE
from orchestration.rules.words import one_line


def publish_due(project: Project) -> None:
    # One at a time, so that an older status can never arrive after a newer one.
    with project.store.exclusive("github") as alone:
        while alone and (row := Publication.due().filter(cycle__project=project).order_by("due_at").first()):
            _publish(row)


def _publish(row: Publication) -> None:
    publisher, problem, retry = Publisher(row), "", None
    try:
        publisher.publish()
    except (Rejected, GitFailed) as error:
        problem = one_line(str(error), 400)
        if isinstance(error, GitFailed) or error.passing:
            pause = getattr(error, "pause", 0)
            retry = timezone.now() + timedelta(seconds=pause or min(15 * 2 ** min(row.attempts, 10), 3600))
            if pause:
                Project.objects.filter(pk=publisher.project.pk).update(github_paused_until=retry)
    with writing():
        rows = Publication.objects.filter(pk=row.pk)
        rows.update(problem=problem, branch=row.branch, pull=row.pull, pull_url=row.pull_url, sent=row.sent)
        # If the cycle changed meanwhile, the row is due again and stays so.
        rows.filter(due_at=row.due_at).update(due_at=retry, attempts=row.attempts + 1)
        if publisher.opened:
            record(CYCLEGATE, "github.opened", f"opened pull request {row.pull}", publisher.cycle, url=row.pull_url)
        if problem and problem != row.problem:
            record(CYCLEGATE, "github.failed", "could not update GitHub", publisher.cycle, note=problem)


class Publisher:
    def __init__(self, row: Publication):
        self.row, self.opened = row, False
        self.cycle = whole_cycle(row.cycle_id)
        self.project = self.cycle.project
        self.repository, self.api_url = self.project.github["repository"], self.project.github["api_url"]
        self.token = unseal(self.project.sealed_github_token, "")
        self.verdict = verdict_for(self.cycle)
        self.status = describe(self.cycle, self.verdict)

    def publish(self) -> None:
        head, sent = self.cycle.head, self.row.sent
        if sent.get("state") == "success" and sent["commit"] != head:
            replaced = github.commit_status("failure", "Replaced by a newer submission", self.status["url"])
            self._post_status(sent["commit"], replaced)
        if not head:
            return
        try:
            there = self._push()
        finally:
            # Also when the push failed: a commit that is there already must not keep a green that no longer holds.
            self._post_status(head, github.gate_status(self.status))
        if self.row.pull or there:
            self._pull_request()

    def _push(self) -> bool:
        """Put the submitted commit on GitHub if it may go, and say whether it is there."""
        cycle, row = self.cycle, self.row
        if (
            cycle.landed
            or cycle.halt
            or not (cycle.change and cycle.change.file_count)
            or cycle.change.own_commits is not None
        ):
            return False
        remote, ours = Source(github.git_address(self.api_url, self.repository), self.token), f"cyclegate/{cycle.key}"
        tips = remote.branches(cycle.branch, ours)
        row.branch = row.branch or (cycle.branch if cycle.branch in tips and not cycle.on_target else "")
        if row.branch and tips.get(row.branch) == cycle.head:
            return True
        # A file that was never offered, or that is only in the history, may be a secret. A person sees it first.
        in_bounds = all(r.through for r in self.verdict.requirements if r.key in ("boundary", "protected"))
        if not (self.verdict.ok or (in_bounds and not cycle.change.history_only)):
            return False
        row.branch = row.branch or ours
        # Only the branch that we named ourselves is ever replaced.
        replacing = tips.get(ours) if row.branch == ours else None
        push(self.project.store, remote, cycle.head, f"refs/heads/{row.branch}", replacing=replacing)
        return True

    def _post_status(self, commit: str, status: dict[str, str]) -> None:
        sending = status | {"commit": commit}
        if sending == self.row.sent:  # GitHub keeps at most 1,000 for a commit.
            return
        try:
            self._call("POST", f"statuses/{commit}", status)
            self.row.sent = sending
        except Rejected as error:
            if "No commit found" not in str(error):  # It has not been pushed, so nothing there needs a status.
                raise

    def _pull_request(self) -> None:
        row, target = self.row, self.project.target_branch
        accepted = receipt(self.cycle, self.verdict) if self.verdict.ok and self.cycle.change else None
        if row.pull:
            pull = self._call("GET", f"pulls/{row.pull}")
        else:
            query = urlencode(
                {"head": f"{self.repository.partition('/')[0]}:{row.branch}", "base": target, "state": "open"}
            )
            pull = next(iter(self._call("GET", f"pulls?{query}")), None)
        if pull is None:
            new = {
                "title": github.pull_title(self.status),
                "body": github.pull_body(self.status, receipt=accepted),
                "head": row.branch,
                "base": target,
            }
            pull, self.opened = self._call("POST", "pulls", new), True
        row.pull, row.pull_url = pull["number"], pull["html_url"]
        wanted = {"body": github.pull_body(self.status, pull["body"] or "", accepted)}
        cycle = self.cycle
        # GitHub marks it merged by itself only when its own commits reach the target.
        rewritten = cycle.landed and cycle.head and not self.project.store.is_ancestor(cycle.head, cycle.landed)
        if cycle.halt == "cancelled" or rewritten:
            wanted["state"] = "closed"
        if changes := {key: value for key, value in wanted.items() if pull[key] != value}:
            self._call("PATCH", f"pulls/{row.pull}", changes)

    def _call(self, method: str, path: str, body: dict[str, str] | None = None) -> Any:
        return call(self.api_url, self.repository, self.token, method, path, body)
