"""What task packages ask for, as the terms of a brief."""

import re

from orchestration.rules.anchors import Anchor
from orchestration.rules.conventions import parse
from orchestration.rules.words import one_line

from .package import Package


def cycle_key(demand: str) -> str:
    return re.sub(r"[^A-Za-z0-9_]+|_{2,}", "-", demand)[:36].strip("-_")


def workstream_name(package: str, taken: list[str]) -> str:
    stem = re.sub(r"[^a-z0-9]+", "-", package.lower()).strip("-")[:20] or "package"
    names = (stem if number == 1 else f"{stem}-{number}" for number in range(1, len(taken) + 3))
    return next(name for name in names if name not in (*taken, "lock"))


def changes_files(package: Package) -> bool:
    return bool(package.file_boundary) or package.work_type not in ("research", "test")


def anchors_of(package: Package, workstream: str) -> list[Anchor]:
    place = {"workstream": workstream, "package": package.task_package_id}
    return [
        parse(
            Anchor,
            anchor.model_dump(include={"id", "claim", "expected"})
            | {"probe": "" if anchor.probe == f"`{anchor.command}`" else anchor.probe, "command": anchor.command}
            | {"tests": anchor.probe_tests or [], **place},
        )
        for anchor in package.acceptance_anchors
    ]


def issue_text(package: Package) -> str:
    """For the person who approves and accepts, and who should not have to read JSON."""
    card = package.test_execution
    lists = {
        "Context": package.context_summary,
        "Acceptance criteria": package.completion_expectations,
        "In scope": package.boundaries.in_scope,
        "Out of scope": package.boundaries.out_of_scope,
        "Forbidden": package.boundaries.forbidden,
        "Requirements": [f"`{each.ref}` ({each.role})" for each in package.requirement_refs],
        "Approved test plan": card.approved_plan if card else [],
    }
    blocks = [f"## {package.task_package_id}: {one_line(package.summary, 1000)}", package.objective]
    for name, entries in lists.items():
        blocks += [f"### {name}", "\n".join(f"- {' '.join(each.split())}" for each in entries)] if entries else []
    return "\n\n".join(filter(None, blocks))
