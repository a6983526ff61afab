"""Every limit, in one table. `CYCLEGATE_LIMIT_<NAME>` changes one."""

import os
from typing import NamedTuple

from .errors import BadInput

KIB = 1024
MIB = 1024 * KIB


class Limit(NamedTuple):
    default: int
    unit: str
    what: str


LIMITS = {
    "title": Limit(1_000, "characters", "A title"),
    "ref": Limit(1_024, "bytes", "A branch or revision name"),
    "path": Limit(4_096, "bytes", "A path or pattern"),
    "note": Limit(256 * KIB, "bytes", "A note, reason or question"),
    "document": Limit(4 * MIB, "bytes", "A brief or report"),
    "patterns": Limit(5_000, "patterns", "A list of patterns"),
    "checks": Limit(200, "checks", "A list of checks"),
    "command": Limit(64 * KIB, "bytes", "A command"),
    "body": Limit(16 * MIB, "bytes", "A request body"),
    "bundle": Limit(1024 * MIB, "bytes", "An uploaded bundle"),
    "files": Limit(100_000, "files", "A change"),
    "commits": Limit(20_000, "commits", "A submission"),
    "diff": Limit(20 * MIB, "bytes", "A file whose diff is shown"),
    "patch": Limit(64 * MIB, "bytes", "A patch from the API"),
    "highlight": Limit(MIB, "bytes", "A highlighted file"),
    "check_time": Limit(24 * 3600, "seconds", "A check's time limit"),
    "git_time": Limit(1_800, "seconds", "One git command"),
    "log": Limit(64 * MIB, "bytes", "The stored output of a run"),
    "activity": Limit(2_000, "lines", "The stored activity of an agent's run"),
    "agent_line": Limit(16 * MIB, "bytes", "A line that an agent prints"),
    "agent_output": Limit(1024 * MIB, "bytes", "All that an agent prints in one run"),
    "agent_runs": Limit(5, "runs", "A role's runs between two decisions of a person"),
    "ledger": Limit(64 * MIB, "bytes", "A ledger file"),
    "junit": Limit(256 * MIB, "bytes", "The JUnit reports of a run"),
    "free_disk": Limit(256 * MIB, "bytes", "The room that a check needs to start"),
    "message": Limit(MIB, "bytes", "A message between agents"),
    "records": Limit(2_000, "records", "A push of workflow records"),
    "record_lines": Limit(100_000, "lines", "A workflow record"),
    "phases": Limit(1_000, "phases", "A workflow record"),
    "questions": Limit(100, "questions", "A phase of a workflow record"),
    "imported_questions": Limit(10, "questions", "What one reading of many records puts in the queue"),
    "screenshot": Limit(50 * MIB, "bytes", "A screenshot's file"),
    "pixels": Limit(150_000_000, "pixels", "A screenshot"),
    "screens": Limit(1_000, "screens", "A submission"),
    "failed_logins": Limit(20, "in 15 minutes", "Wrong passwords and codes for one account"),
    "failed_logins_by_address": Limit(200, "in 15 minutes", "Wrong passwords and codes from one network address"),
    "reset_mails": Limit(3, "in 15 minutes", "Links to reset a password, for one email address"),
    "token_requests": Limit(6_000, "a minute", "Requests with one token"),
    "threads": Limit(200, "thread ids", "A Wakeflow file"),
    "batch": Limit(1_000, "decisions", "A batch"),
}


def setting_name(name: str) -> str:
    return f"CYCLEGATE_LIMIT_{name.upper()}"


def limit(name: str) -> int:
    return whole_number(setting_name(name), LIMITS[name].default)


def whole_number(variable: str, default: int) -> int:
    value = os.environ.get(variable) or str(default)
    if not value.isdecimal() or int(value) < 1:
        raise BadInput(f"{variable} is {value!r}. Set it to a whole number above 0, or unset it.")
    return int(value)


def require_within(name: str, actual: int | str, *, field: str = "") -> None:
    """Refuse a count, or a text measured in the limit's own unit, that is over the limit."""
    _, unit, what = LIMITS[name]
    if isinstance(actual, str):
        actual = len(actual.encode(errors="replace")) if unit == "bytes" else len(actual)
    if actual > limit(name):
        raise BadInput(
            f"{what} is limited to {limit(name):,} {unit}, and this has {actual:,}. "
            f"Make it smaller, or raise {setting_name(name)} on the server.",
            field=field,
            code="too_large",
        )
