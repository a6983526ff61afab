"""The gate as GitHub takes it: a commit status and a pull request, each within GitHub's limits."""

import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

from orchestration.rules.errors import BadInput
from orchestration.rules.words import one_line

from .receipt import receipt_markdown
from .status import status_text
from .text import visible_line

PUBLIC_API = "https://api.github.com"
STATES = {"accepted": "success", "blocked": "failure", "waiting": "pending"}
LONGEST_DESCRIPTION, LONGEST_TITLE, LONGEST_BODY = 140, 255, 65_536
BEGIN, END = "<!-- cyclegate -->", "<!-- /cyclegate -->"


def repository_name(typed: str) -> str:
    """`owner/name`, from that or from an address."""
    found = re.fullmatch(r"(?:\w+://[^/]+/|git@[^:]+:)?([\w-]+/\w[\w.-]*?)(?:\.git)?/?", typed.strip(), re.ASCII)
    if not found:
        raise BadInput(f"{one_line(typed)!r} does not name a GitHub repository. Write owner/name.", field="repository")
    return found[1]


def api_address(typed: str) -> str:
    address = typed.strip().rstrip("/") or PUBLIC_API
    if not re.fullmatch(r"(https://[\w.-]+|http://(127\.0\.0\.1|localhost))(:\d{1,5})?(/[\w/.-]*)?", address, re.ASCII):
        raise BadInput(f"The API's address must be https, as in {PUBLIC_API} or https://host/api/v3.", field="api_url")
    return address


def git_address(api_url: str, repository: str) -> str:
    parts = urlsplit(api_url)
    return f"{parts.scheme}://{parts.netloc.removeprefix('api.')}/{repository}.git"


def commit_status(state: str, description: str, url: str) -> dict[str, str]:
    # GitHub refuses a description with a four-byte character, as most emoji are.
    plain = re.sub("[\U00010000-\U0010ffff]", "\ufffd", visible_line(description))
    return {
        "state": state,
        "description": one_line(plain, LONGEST_DESCRIPTION),
        "target_url": url,
        "context": "cyclegate",
    }


def gate_status(cycle: Mapping[str, Any]) -> dict[str, str]:
    requirements = cycle["requirements"]
    telling = [
        r
        for wanted in ("fail", "unknown", "running", "stale", "waiting")
        for r in requirements
        if r["status"] == wanted
    ]
    description = f"{telling[0]['key']}: {telling[0]['reason']}" if telling else f"The cycle is {cycle['stage']}"
    if cycle["ok"]:
        waived = ", ".join(r["key"] for r in requirements if r["status"] == "waived")
        description = f"Accepted, with {waived} waived" if waived else "Proven and accepted"
    return commit_status(STATES[cycle["state"]], description, cycle["url"])


def pull_title(cycle: Mapping[str, Any]) -> str:
    return one_line(visible_line(cycle["title"]), LONGEST_TITLE)


def pull_body(cycle: Mapping[str, Any], existing: str = "", receipt: Mapping[str, Any] | None = None) -> str:
    """Our part, the gate or else the receipt, stands between two marks. Whatever people wrote around it is kept."""
    before, _, rest = existing.partition(BEGIN)
    after = rest.rpartition(END)[2] if END in rest else ""
    # An indented block, so that a path or a note can neither mention anyone nor pass for markup.
    gate = "\n".join(f"    {line}" for line in status_text({**cycle, "warnings": [], "news": []}).split("\n"))
    opening = f"{before.rstrip()}\n\n{BEGIN}\n[Cycle {cycle['id']} in Cyclegate]({cycle['url']})\n\n".lstrip()
    closing = f"\n\n{END}{after}"
    room = LONGEST_BODY - len(opening) - len(closing)
    if room <= 0:
        return existing
    return opening + (receipt_markdown(receipt, room) if receipt else gate[:room]) + closing
