"""Issues: naming one on GitHub, what `gh issue view` prints of it, and whether it says when it is done."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from orchestration.rules.errors import BadInput
from orchestration.rules.words import one_line

from . import markup
from .github import PUBLIC_API, git_address

REPOSITORY = r"[\w-]+/\w[\w.-]*"
REFERENCE = re.compile(
    rf"(?:(?P<origin>https?://[^/\s]+)/(?P<of>{REPOSITORY})/(?:issues|pull)/|(?P<repository>{REPOSITORY})#|#?)"
    r"(?P<number>[1-9]\d{0,11})(?:[/?#]\S*)?",
    re.ASCII,
)
CRITERIA = re.compile(
    r"acceptance|\bACs?[ -]?\d*[:.)*]|\bAC[ -]?\d|(?:accept(?:ed)?|done|complete|finished) (?:when|once|if)"
    r"|definition of done|(?:success|exit|done) criteria|expected (?:behaviou?r|result|output)|\[[ x]\] \S"
    r"|\bgiven\b.{0,200}\bthen\b",
    re.IGNORECASE,
)


CRITERION = re.compile(r"\W{0,3}(?:AC[ -]?\d|(?:accept(?:ed)?|done) (?:when|once|if)\b|acceptance:)", re.IGNORECASE)


class Issue(NamedTuple):
    api_url: str
    repository: str
    number: int


def locate_issue(typed: str, api_url: str, repository: str) -> Issue:
    """`api_url` and `repository` are the project's own. No host is ever asked but that one and github.com."""
    found = REFERENCE.fullmatch(typed.strip())
    if not found:
        raise BadInput(f"{one_line(typed)!r} does not name an issue. Give its number or its URL.", field="from_issue")
    origin = (found["origin"] or "").lower()
    if re.fullmatch(r"https?://(www\.)?github\.com", origin):
        api_url = PUBLIC_API
    elif origin and not git_address(api_url, "").startswith(f"{origin}/"):
        message = f"{origin} is not github.com. To use that host, turn GitHub on for the project with its API address."
        raise BadInput(message, field="from_issue")
    if not (repository := found["of"] or found["repository"] or repository):
        message = "This project is not known to be on GitHub. Give the issue's URL, or turn GitHub on for the project."
        raise BadInput(message, field="from_issue")
    return Issue(api_url, repository, int(found["number"]))


def criteria(text: str) -> list[str]:
    """The list items under a heading about acceptance, and any line elsewhere that is one by its own words."""
    found, listing = [], False
    for _, line, fenced in markup.read_lines(text):
        words, listed = markup.unbulleted(line).strip(), bool(markup.BULLET.match(line))
        if fenced or not words:
            continue
        if not listed and (markup.heading(line)[0] or markup.plain(words).endswith(":")):
            listing = has_criteria(line)
        elif (listed and listing) or CRITERION.match(words) or (listed and "[ ]" in line[:12]):
            found.append(words)
        else:
            found += filter(CRITERION.match, re.split(r"(?<=\.) ", words))
    return list(dict.fromkeys(found))


def has_criteria(text: str) -> bool:
    return bool(CRITERIA.search(text))


def comment(name: str, author: str, body: str, created: str, url: str, **known: Any) -> dict[str, Any]:
    """With every key that `gh` prints."""
    return {
        "id": name,
        "author": {"login": author},
        "authorAssociation": "MEMBER",
        "body": body,
        "createdAt": created,
        "includesCreatedEdit": False,
        "isMinimized": False,
        "minimizedReason": "",
        "reactionGroups": [],
        "url": url,
        "viewerDidAuthor": False,
    } | known


def comment_from_rest(given: Mapping[str, Any]) -> dict[str, Any]:
    author = (given["user"] or {"login": "ghost"})["login"]  # The account may have been deleted.
    known = {
        "authorAssociation": given["author_association"],
        "includesCreatedEdit": given["updated_at"] != given["created_at"],
    }
    return comment(given["node_id"], author, given.get("body") or "", given["created_at"], given["html_url"], **known)
