"""Where cycles live under `.cdd/`, and what their files are called."""

import re
from collections.abc import Collection

ROOT = ".cdd"
UNRELEASED = f"{ROOT}/unreleased"
BRANCH_PREFIX = "cycle/"

CLAIM_REQUEST = "CLAIM-REQUEST.yml"
SCAFFOLD = "gamma-scaffold.md"
SELF_COHERENCE = "self-coherence.md"
CLARIFICATION = "gamma-clarification.md"
COORDINATION = "gamma-coordination.md"
REVIEW = "beta-review.md"
REVIEW_REQUEST = "REVIEW-REQUEST.yml"
OPERATOR_REVIEW = "operator-review.md"
BLOCK_REQUEST = "BLOCK-REQUEST.yml"
CLOSEOUT = "gamma-closeout.md"
CLOSEOUTS = (CLOSEOUT, "alpha-closeout.md", "beta-closeout.md")
REQUESTS = (CLAIM_REQUEST, REVIEW_REQUEST, BLOCK_REQUEST)
# In the order in which a cycle writes them. Any other file is an attachment.
PURPOSES = {
    CLAIM_REQUEST: "A worker claimed the issue",
    SCAFFOLD: "The coordinator's plan",
    CLARIFICATION: "Pinned or changed after dispatch",
    COORDINATION: "Skills that changed meanwhile",
    SELF_COHERENCE: "The writer's own account",
    REVIEW: "The review",
    REVIEW_REQUEST: "A person was asked to look",
    OPERATOR_REVIEW: "The operator's review",
    BLOCK_REQUEST: "Blocked, and escalated to a person",
    "alpha-closeout.md": "The writer's retrospective",
    "beta-closeout.md": "The reviewer's retrospective",
    CLOSEOUT: "The coordinator closed the cycle",
    "cdd-iteration.md": "Lessons about the process",
}
STATES = ("open", "merged", "released")
IN_A_FOLDER = re.compile(r"(\.cdd/(?:unreleased|releases/docs/[^/]+|releases/(?!docs/)[^/]+)/([^/]+))/(.+)", re.DOTALL)


def split_path(path: str) -> tuple[str, str, str] | None:
    """The folder, the id and the file's name, for a path where a cycle's file could be."""
    match = IN_A_FOLDER.fullmatch(path)
    return (match[1], match[2], match[3]) if match else None


def is_cycle(key: str, names: Collection[str]) -> bool:
    """Ids are issue numbers as a rule. A folder with another name must hold a scaffold to count."""
    return key[0] in "0123456789" or SCAFFOLD in names


def state(location: str, *, on_target: bool) -> str:
    """On the target branch, "unreleased" already means merged."""
    if not on_target:
        return "open"
    return "merged" if location.startswith(f"{UNRELEASED}/") else "released"


def mention(key: str) -> str:
    """A pattern for the id as a whole word: 34 is not in 344, in 34-b or in version 3.34.0."""
    return rf"(?<!\w)(?<!\d\.){re.escape(key)}(?!\w|\.\d|-[a-z]\b)"


def number(key: str) -> int:
    """For putting ids in order: 84 comes before 301-mci."""
    match = re.match("[0-9]{1,9}", key)
    return int(match[0]) if match else 0
