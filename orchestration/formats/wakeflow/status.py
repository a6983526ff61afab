"""A demand's account as text."""

from collections.abc import Iterator

from orchestration.formats.text import visible_line
from orchestration.rules.words import one_line

from .base import Document


def account_text(account: Document) -> str:
    return "\n".join(map(visible_line, _lines(account)))


def _lines(account: Document) -> Iterator[str]:
    yield f"demand {account['key']}: {account['state']}, at state revision {account['revision']}"
    for task in account["tasks"]:
        status = "accepted by the controller" if task["status"] == "accepted" else task["status"]
        decision = f", marked {task['decision']}" if task["decision"] not in ("", "accept") else ""
        yield f"  task {task['id']} for {task['window']}: {status}{decision}"
        if result := task["result"]:
            yield f"    says {result['status']} (result {result['result_revision']}): {one_line(result['summary'])}"
            yield from (f"    for review: {note['code']}: {note['message']}" for note in result["for_review"])
    for group in account["groups"]:
        yield f"  group {group['id']} ({group['policy']})" + (f": {group['return']}" if "return" in group else "")
        for each in group["deliveries"]:
            changed = "; its digests do not match" if each["intact"] is False else ""
            yield f"    {each['id']} to {each['window']}: {each['standing']}{changed}"
    for lease in account["leases"]:
        yield f"  lease on {lease['window_name']} until {lease['expires_at']}"
    for refused in account.get("refused", []):
        yield f"  refused envelope {refused['id']}: {', '.join(reason['code'] for reason in refused['reasons'][:5])}"
    yield from (f"  unreadable: {fault}" for fault in account["faults"])
