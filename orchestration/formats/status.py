"""The gate as lines of text, for terminals and mail."""

from collections.abc import Mapping
from typing import Any

from orchestration.rules.kinds import KINDS, verb
from orchestration.rules.words import short

from .text import visible, visible_line


def requirement_line(requirement: Mapping[str, Any]) -> str:
    status, key = requirement["status"], requirement["key"]
    label = status.upper() if status in ("fail", "unknown") else status
    if status == "fail" and key == "boundary":
        label += " P0"
    return f"  {label:<8} {key:<10} {visible_line(requirement['reason'])}"


def status_text(cycle: Mapping[str, Any]) -> str:
    at = f" at {short(cycle['head'])}" if cycle["head"] else ""
    state = cycle["state"] if cycle["stage"] not in ("landed", "held", "cancelled") else cycle["stage"]
    if cycle["stage"] == "landed":
        state += f" as {short(cycle['landed'])}" + ("" if cycle["ok"] else ", without passing the gate")
    lines = [f"cycle {cycle['id']}{at}: {state}"]
    lines += [
        requirement_line(r) for r in cycle["requirements"] if cycle["head"] or not r["reason"].startswith("needs a sub")
    ]
    lines += [
        f"  workstream {part['id']}: {'passes alone' if part['ready'] else visible_line(part['next'])}"
        for part in cycle["workstreams"]
        if not cycle["landed"]
    ]
    lines += [f"news: {visible_line(news)}" for news in cycle["news"]]
    lines += [f"warning: {visible_line(warning)}" for warning in cycle["warnings"]]
    if cycle["next"]:
        lines.append(f"next: {visible_line(cycle['next'])}")
    return "\n".join(lines)


def decision_text(decision: Mapping[str, Any]) -> str:
    kind = decision["kind"]
    people = " and ".join(filter(None, (decision["also_by"], decision["by"])))
    lines = [f"{visible_line(people)} {verb(kind, decision['outcome'])} the {KINDS[kind].noun}"]
    lines += [f"{name}: {visible(decision[name])}" for name in ("option", "note", "instead") if decision[name]]
    if decision["outcome"] == "revoke" and (again := decision["detail"].get("asked_again")):
        lines.append(f"next: do not build on the earlier answer; `cyclegate wait --request {again}`")
    return "\n".join(lines)
