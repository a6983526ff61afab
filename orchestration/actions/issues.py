"""Taking a cycle's issue from GitHub, and noticing when it is edited there."""

import re
from datetime import timedelta
from typing import Any

from django.utils import timezone

from orchestration.formats.github import PUBLIC_API, repository_name
from orchestration.formats.issues import Issue, comment_from_rest, locate_issue
from orchestration.formats.text import require_storable
from orchestration.models import Cycle, IssueLink, Project
from orchestration.models.sealed import unseal
from orchestration.rules.brief import Draft
from orchestration.rules.errors import BadInput
from orchestration.rules.roles import CYCLEGATE

from .base import enqueue, record, writing
from .github_calls import Rejected, call

PAGE, MOST_PAGES = 100, 10
# Without a token, GitHub allows a machine sixty calls an hour.
WITH_TOKEN, WITHOUT_TOKEN = timedelta(minutes=2), timedelta(hours=1)


def fetch(project: Project, typed: str) -> IssueLink:
    """Not saved yet."""
    issue = locate_issue(typed, project.github.get("api_url", PUBLIC_API), _repository(project))
    try:
        found = _read(project, issue)
    except Rejected as error:
        private = "" if _token(project, issue) else " A private repository needs GitHub turned on for the project."
        message = f"Cannot read issue {issue.number} of {issue.repository}. {str(error).strip()}{private}"
        raise BadInput(message, field="from_issue") from None
    return IssueLink(**issue._asdict(), **found, pinned=found["latest"])


def _repository(project: Project) -> str:
    local = project.source.local
    address = local.text("config", "remote.origin.url", ok=(0, 1)) if local else project.repository
    on_github = re.match(r"(\w+://)?([^/@]+@)?github\.com[/:]", address)
    return project.github.get("repository") or (repository_name(address) if on_github else "")


def _token(project: Project, issue: Issue) -> str:
    """An agent names the issue, so the token goes only to the repository that it was given for."""
    ours = (project.github.get("api_url"), project.github.get("repository", "").lower())
    return unseal(project.sealed_github_token, "") if ours == (issue.api_url, issue.repository.lower()) else ""


def _read(project: Project, issue: Issue) -> dict[str, Any]:
    token = _token(project, issue)

    def get(path: str) -> Any:
        return call(issue.api_url, issue.repository, token, "GET", f"issues/{issue.number}{path}")

    try:
        found = get("")
        pages = range(1, min(-(-found["comments"] // PAGE), MOST_PAGES) + 1)
        comments = [comment_from_rest(each) for page in pages for each in get(f"/comments?per_page={PAGE}&page={page}")]
        latest = {"title": found["title"], "body": (found["body"] or "").replace("\r\n", "\n").strip()}
        read = {"latest": latest, "comments": comments, "url": found["html_url"]}
        require_storable(read, "The issue")
    except (KeyError, TypeError, BadInput):
        raise Rejected("The answer was not an issue that can be stored.") from None
    return read | {"due_at": timezone.now() + (WITH_TOKEN if token else WITHOUT_TOKEN)}


def drafted(draft: Draft, link: IssueLink, cycle: Cycle | None = None) -> Draft:
    """GitHub's text, followed by whatever was written here."""
    earlier = getattr(cycle, "issue_link", None)
    own = cycle.brief.issue if cycle and draft.issue is None else draft.issue or ""
    own = own.removeprefix(earlier.pinned["body"]).strip() if earlier else own
    issue = "\n\n".join(filter(None, (link.pinned["body"], own)))
    return draft.model_copy(update={"title": draft.title or link.pinned["title"], "issue": issue})


def attach(cycle: Cycle, link: IssueLink) -> None:
    """The caller holds the write lock."""
    IssueLink.objects.filter(cycle=cycle).delete()
    link.cycle = cycle
    link.save()


def read_soon(cycle: Cycle) -> None:
    if IssueLink.objects.filter(cycle=cycle).update(due_at=timezone.now()):
        enqueue("read_issue", cycle.pk)


def read_again(cycle_id: int) -> None:
    now = timezone.now()
    due = IssueLink.objects.filter(cycle=cycle_id, due_at__lte=now)
    link = due.select_related("cycle__project").first()
    if link is None or not due.update(due_at=now + timedelta(minutes=10)):
        return
    try:
        found = _read(link.cycle.project, Issue(link.api_url, link.repository, link.number)) | {"problem": ""}
    except Rejected as error:
        found = {"problem": str(error).strip(), "due_at": now + timedelta(seconds=max(error.pause, 600))}
    with writing():
        if IssueLink.objects.filter(pk=link.pk).update(**found) and found.get("latest", link.latest) != link.latest:
            record(CYCLEGATE, "issue.edited", f"saw that issue #{link.number} was edited on GitHub", link.cycle)
