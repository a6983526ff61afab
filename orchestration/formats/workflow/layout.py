"""The fixed names of the format: where a record lives, and what each phase holds in the two dialects."""

from orchestration.formats.text import with_line_feeds
from orchestration.rules.errors import BadInput
from orchestration.rules.limits import require_within
from orchestration.rules.words import one_line

ROOT = ".workflows"
MARKER = "<!-- starci-workflow: v2 -->"
KINDS = {
    "V": ("designs", "feature", "fidel", "consolidation", "data-backup", "data-restore", "lint", "drift", "upgrade"),
    "S": ("designs", "feature", "setup"),
}
EVENTS = ("start", "feedback", "end", "finality")  # the phases of a `fidel` session
APPROVING = ("review", "approve")
PHASES = ("plan", *APPROVING, "apply", "layout", "block", "execute", "complete", *EVENTS)
FIELDS = {
    "V": (
        *("Workdir", "Source", "Project", "Frontend", "Backend", "Trust", "Skills", "App", "Repo / branch"),
        *("Purpose", "Workflow root", "Workflow", "Language", "Phase", "Touching"),
    ),
    "S": (
        *("Workdir", "Source", "Project", "Role targets", "Trust", "Purpose", "Workflow", "Phase", "Touching"),
        *("Read", "Missing"),
    ),
}
CONTEXT, APPROVALS = "CONTEXT", "NEED APPROVALS"
OUTPUTS = {
    "OUTPUTS": ("Concept", "Result"),
    "CHANGES": ("Tree", "Details"),
    APPROVALS: ("Question", "Options"),
    "WARNINGS": ("Warning", "Impact"),
    "REJECTED": ("Rejected", "Instead", "Why"),
    "OWED": ("Owed", "Cleared by"),
}
COMPONENTS, PROPS = "COMPONENT DELTA", "PROPS DELTA"
DELTAS = {
    COMPONENTS: ("Layer", "Owner", "Action", "Current path", "Final path", "Parent / call sites", "Contract", "Reason"),
    PROPS: ("Owner", "Prop / API", "Action", "Before", "After", "Producers / call sites", "Migration proof"),
}
APPROVED, APPLIED, BASELINE, TRACKED = "Approved revision", "Applied revision", "Baseline commit", "Tracked diff"
BOUND = "Approved text"  # Our own line: the hash of what the approval was for.
SESSION, STATUS, FINALIZED, CONTINUES = "Session id", "Session status", "Session finalized", "Continuation of"
LINES = (APPROVED, BOUND, APPLIED, BASELINE, TRACKED, SESSION, STATUS, FINALIZED, CONTINUES)


def table_line(cells: tuple[str, ...] | list[str]) -> str:
    return f"| {' | '.join(cells)} |"


def may_be_record(path: str) -> bool:
    """`path` is below the root. Folders such as `.previews/` hold other things."""
    return path.lower().endswith(".md") and not any(part.startswith(".") for part in path.split("/"))


def is_record(path: str, text: str) -> bool:
    """A file at the top level is a loose note, unless it says that it is a record."""
    return may_be_record(path) and ("/" in path or MARKER in text)


def within_limits(text: str) -> str:
    require_within("document", text)
    lines = with_line_feeds(text)
    require_within("record_lines", lines.count("\n"))
    require_within("phases", lines.count("\n## "))
    return text


def record_path(typed: str) -> str:
    """A record's path below the root, from one that may start with the root."""
    require_within("ref", typed, field="path")
    path = typed.strip().replace("\\", "/").removeprefix("./").removeprefix(f"{ROOT}/")
    if not may_be_record(path) or "" in path.split("/") or not path.isprintable():
        example = f"{ROOT}/feature/shop/retry.md"
        raise BadInput(f"{one_line(typed)!r} is not the path of a record. Write it as in {example}.", field="path")
    return path
