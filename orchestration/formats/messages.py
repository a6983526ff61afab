"""A message between agents in its three forms: a file on a topic branch, a packet, and a dialogue file."""

import hashlib
import json
from dataclasses import dataclass, replace
from datetime import datetime

from orchestration.rules.chain import digest
from orchestration.rules.errors import BadInput
from orchestration.rules.inbox import handle, moment
from orchestration.rules.words import one_line

from . import front_matter
from .front_matter import agents, plain, quoted, scalar

PACKET_SCHEMA = "cn.packet.v1"
DIALOGUE_SCHEMA = "cnos.agent-message.v1"
PACKET_REFS = "refs/cn/msg/"
ENVELOPE, PAYLOAD = "packet/envelope.json", "packet/message.md"
REQUIRED = ("schema", "msg_id", "sender", "recipient", "created_at", "topic", "content_type", "payload_path")
LONGEST_NAME = 200


@dataclass(frozen=True)
class Post:
    """What a message says, whichever form it came in. What it does not say is empty."""

    id: str = ""
    sender: str = ""
    recipients: tuple[str, ...] = ()
    subject: str = ""
    body: str = ""
    date: datetime | None = None
    kind: str = ""
    thread: str = ""
    reply_to: str = ""
    wants_reply: bool = False

    @property
    def fingerprint(self) -> str:
        """The same for copies, which may differ in id and date."""
        return digest([self.subject, self.body, self.reply_to])


def read_message(text: str) -> Post:
    """A topic branch's file, a dialogue file, a packet's payload or `state/input.md`."""
    entries, body = front_matter.split(text)
    header = dict(entries)
    if not header.keys() & {"id", "from", "to", "subject", "date", "schema"} and not plain(text).startswith("---"):
        header, body = {}, plain(text).strip()  # Prose with a colon and a rule in it.

    def first(*keys: str, most: int = LONGEST_NAME) -> str:
        return one_line(next(filter(None, (scalar(header.get(key, "")) for key in keys)), ""), most)

    return Post(
        id=first("id", "msg_id"),
        sender=one_line("".join(agents(header.get("from", ""))[:1]), LONGEST_NAME),
        recipients=tuple(one_line(name, LONGEST_NAME) for name in agents(header.get("to", ""))[:100]),
        subject=first("subject", most=1_000) or one_line(body.lstrip("# \n").partition("\n")[0], 120),
        body=body,
        date=moment(first("ts", "date", "created")),
        kind=first("class", most=40),
        thread=first("thread_id", "thread"),
        reply_to=first("in_reply_to", "in-reply-to", "reply_to"),
        wants_reply=first("requires_response").lower() == "true",
    )


def read_packet(ref: str, envelope: bytes, payload: bytes) -> Post:
    try:
        said = json.loads(envelope)
    except (ValueError, RecursionError):
        raise BadInput("Its envelope is not JSON.") from None
    said = said if isinstance(said, dict) else {}
    text = {key: one_line(plain(value), LONGEST_NAME) for key, value in said.items() if isinstance(value, str)}
    if missing := [key for key in REQUIRED if key not in text]:
        raise BadInput(f"Its envelope lacks {', '.join(missing)}.")
    faults = {
        f"Its schema is {text['schema']}, and not {PACKET_SCHEMA}.": text["schema"] != PACKET_SCHEMA,
        f"Its payload is not at {PAYLOAD}.": text["payload_path"] != PAYLOAD,
        "Its ref and its envelope name different senders or ids.": ref != packet_ref(text["sender"], text["msg_id"]),
        "Its payload is not of the size in its envelope.": said.get("payload_bytes") != len(payload),
        "Its payload does not have the hash in its envelope.": text.get("payload_sha256") != _sha256(payload),
    }
    if fault := next((fault for fault, found in faults.items() if found), ""):
        raise BadInput(fault)
    inner = read_message(payload.decode(errors="replace"))
    return replace(
        inner,
        id=text["msg_id"],
        sender=text["sender"],
        recipients=(text["recipient"],),
        subject=inner.subject or text["topic"],
        date=moment(text["created_at"]),
        thread=text.get("thread", inner.thread),
        reply_to=text.get("reply_to", inner.reply_to),
    )


def packet_ref(sender: str, key: str) -> str:
    return f"{PACKET_REFS}{sender}/{key}"


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def stamp(date: datetime | None) -> str:
    return f"{date:%Y-%m-%dT%H:%M:%SZ}" if date else ""


def write_message(post: Post) -> str:
    fields = {"id": post.id, "from": post.sender, "to": ", ".join(post.recipients), "subject": post.subject}
    fields |= {"date": stamp(post.date), "thread": post.thread, "in_reply_to": post.reply_to}
    return front_matter.joined(fields, post.body)


def write_packet(post: Post, topic: str) -> dict[str, bytes]:
    payload = write_message(post).encode()
    envelope = {
        "schema": PACKET_SCHEMA,
        "msg_id": post.id,
        "sender": handle(post.sender),
        "recipient": handle(post.recipients[0]),
        "created_at": stamp(post.date),
        "content_type": "text/markdown",
        "payload_path": PAYLOAD,
        "payload_sha256": _sha256(payload),
        "payload_bytes": len(payload),
        "topic": topic,
        "protocol": {"transport_kind": "git", "packet_version": 1},
    }
    envelope |= {key: value for key, value in (("thread", post.thread), ("reply_to", post.reply_to)) if value}
    return {ENVELOPE: json.dumps(envelope).encode(), PAYLOAD: payload}


def write_dialogue(post: Post) -> str:
    lines = [
        f"schema: {DIALOGUE_SCHEMA}",
        f"id: {post.id}",
        f"ts: {stamp(post.date)}",
        f"class: {'response' if post.reply_to else 'request' if post.wants_reply else 'note'}",
        f"from:\n  agent: {quoted(post.sender)}",
        "to:" + "".join(f"\n  - agent: {quoted(name)}" for name in post.recipients),
        f"thread_id: {quoted(post.thread or post.id)}",
        f"in_reply_to: {quoted(post.reply_to) if post.reply_to else 'null'}",
        f"subject: {quoted(post.subject)}",
        f"requires_response: {str(post.wants_reply).lower()}",
    ]
    return "---\n" + "\n".join(lines) + f"\n---\n\n{post.body}\n"
