"""A mailbox called bob, and the repository of its peer alice."""

import hashlib
import json
from datetime import timedelta

from django.db.models import F

from orchestration.models import Mailbox, Message

from .repos import Repository


def letter(subject="Review the retry", body="Is five tries enough?", sender="alice", to="bob", **more):
    fields = {"from": sender, "to": to, "subject": subject, **more}
    return "---\n" + "".join(f"{key}: {value}\n" for key, value in fields.items()) + f"---\n\n{body}\n"


class Hub(Repository):
    """Writes messages as a peer's own tools would, many in one git process."""

    def put(self, refs, parent=""):
        stream = ""
        for ref, files in refs.items():
            stream += f"commit {ref}\ncommitter Test <test@example.org> now\ndata 0\n"
            stream += f"from {parent}\n" if parent else ""
            stream += "".join(f"M 644 inline {p}\ndata {len(text.encode())}\n{text}\n" for p, text in files.items())
        self.git("fast-import", "--quiet", "--force", "--date-format=now", feed=stream)

    def topics(self, **texts):
        self.put({f"refs/heads/bob/{name}": {"threads/in/note.md": text} for name, text in texts.items()}, self.tip())


def packet(key, payload, **changes):
    envelope = {
        "schema": "cn.packet.v1",
        "msg_id": key,
        "sender": "alice",
        "recipient": "bob",
        "created_at": "2999-01-01T00:00:00Z",
        "topic": "a-topic",
        "content_type": "text/markdown",
        "payload_path": "packet/message.md",
        "payload_sha256": hashlib.sha256(payload.encode()).hexdigest(),
        "payload_bytes": len(payload.encode()),
        "protocol": {"transport_kind": "git", "packet_version": 1},
    }
    files = {"packet/envelope.json": json.dumps(envelope | changes), "packet/message.md": payload}
    return {f"refs/cn/msg/alice/{key}": files}


def time_passes(**span):
    back = timedelta(**span)
    Message.objects.update(since=F("since") - back, until=F("until") - back, copied_at=F("copied_at") - back)
    Mailbox.objects.update(loop_at=F("loop_at") - back)


def take(agent):
    return agent.run("inbox", "next", "--json").json["message"]


def close(agent, *words):
    result = agent.run("inbox", "close", *words, "--json")
    assert result.code == 0, result.err
    return result.json


def sweep(worker):
    worker.send_task("sweep_inbox", [])
    worker.drain()
