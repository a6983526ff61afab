"""What a notification says: as a subject line, as a Slack message, and as a signed event."""

import base64
import hmac
import html
import json
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from orchestration.rules.words import count, one_line

from .text import visible

SECRET_PREFIX = "whsec_"
MOST_IN_SLACK = 15  # It takes 50 blocks, and an item is two.
TEST = "This is a test from Cyclegate. Nobody needs to act."


@dataclass(frozen=True)
class Item:
    """One thing that waits for a person, as it stands now."""

    notice: int
    event: str
    topic: str  # a request's kind, or else the event
    need: str  # "You need to …"
    text: str
    link: str
    since: datetime
    project: str
    project_id: int
    cycle: str = ""
    cycle_id: int | None = None
    cycle_title: str = ""
    request: int | None = None
    options: Sequence[str] = ()
    assignee: str = ""

    @property
    def where(self) -> str:
        return f"{self.project} {self.cycle}".strip()

    @property
    def headline(self) -> str:
        return visible(one_line(self.text))


def thread(items: Sequence[Item]) -> Item | None:
    """One of them, if they are all about the same cycle."""
    return items[0] if items[0].cycle and len({item.cycle_id for item in items}) == 1 else None


def subject(items: Sequence[Item]) -> str:
    if about := thread(items):  # Always the same, since Gmail starts a new thread when the subject changes.
        line = f"[{about.where}] {about.cycle_title}"
    elif len(items) == 1:
        line = f"[{items[0].where}] {items[0].need[:1].upper()}{items[0].need[1:]}: {items[0].text}"
    else:
        projects = {item.project for item in items}
        line = f"[{projects.pop() if len(projects) == 1 else 'Cyclegate'}] {count(len(items), 'thing')} need you"
    return one_line(visible(one_line(line, 150)), 150)


def slack_body(items: Sequence[Item], queue: str) -> str:
    """Slack shows the blocks, where others' words are plain text. Its imitators show `text`, where they are code."""
    lines: list[str] = []
    blocks: list[dict[str, Any]] = []

    def say(ours: str, theirs: str = "") -> None:
        lines.append(f"{ours}\n{_code(theirs)}" if theirs else ours)
        blocks.append({"type": "section", "text": {"type": "mrkdwn", "text": ours, "verbatim": True}})
        if theirs:
            blocks.append({"type": "section", "text": {"type": "plain_text", "text": _escaped(theirs), "emoji": False}})

    for item in items[:MOST_IN_SLACK]:
        who = _code(item.assignee) if item.assignee else "An operator"
        say(f"{who} needs to <{item.link}|{_escaped(item.need)}> in {_code(item.where)}", item.headline)
    if len(items) > MOST_IN_SLACK:
        say(f"<{queue}|And {len(items) - MOST_IN_SLACK:,} more in the queue>")
    if not items:
        say(TEST)
    return json.dumps({"text": "\n".join(lines), "blocks": blocks, "unfurl_links": False, "unfurl_media": False})


def _escaped(text: str) -> str:
    return html.escape(text, quote=False)


def _code(text: str) -> str:
    return "`" + _escaped(text).replace("`", "ˋ") + "`"  # The markup has no way to escape a backtick.


def event_body(item: Item | None, written: datetime) -> str:
    """In the shape of Standard Webhooks. Without an item it is a test."""
    if item is None:
        return json.dumps({"type": "webhook.test", "timestamp": written.isoformat(), "data": {"text": TEST}})
    data = {
        "project": item.project,
        "cycle": item.cycle or None,
        "request": item.request,
        "kind": item.topic if item.request else None,
        "assignee": item.assignee or None,
        "need": item.need,
        "text": item.text,
        "options": item.options,
        "url": item.link,
    }
    return json.dumps({"type": item.event, "timestamp": item.since.isoformat(), "data": data})


def signature_headers(secret: str, message: str, timestamp: int, body: str) -> dict[str, str]:
    key = base64.b64decode(secret.removeprefix(SECRET_PREFIX))
    signature = base64.b64encode(hmac.digest(key, f"{message}.{timestamp}.{body}".encode(), "sha256")).decode()
    return {"webhook-id": message, "webhook-timestamp": str(timestamp), "webhook-signature": f"v1,{signature}"}
