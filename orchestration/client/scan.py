"""`cyclegate scan`: what a repository records under `.cdd/` and `.workflows/`, without a server."""

import os
from argparse import Namespace
from collections import Counter
from typing import Any

from orchestration.formats.text import visible_line
from orchestration.formats.workflow.layout import ROOT, is_record
from orchestration.formats.workflow.record import Record
from orchestration.git import recorded
from orchestration.git import workflows as git
from orchestration.git.ranges import find_ranges
from orchestration.git.repo import Repo, split0
from orchestration.git.workspace import Workspace
from orchestration.rules.errors import BadInput
from orchestration.rules.words import count, one_line, short

from .console import PASSED, complain, say
from .workflow_files import find, summary, summary_line


def scan(args: Namespace) -> int:
    if not os.path.isdir(args.repository):
        raise BadInput(f"There is no folder {args.repository}. Give the path of a git repository on this machine.")
    here = Workspace(args.repository).required()
    repo = Repo(here.common_dir or "")  # Not as the user has git set up: their settings can change what `log` prints.
    branches = recorded.known_branches(repo)
    name = args.target or _usual_target(here, branches)
    target, tips = branches.get(name) or here.resolve(name), recorded.cycle_tips(branches)
    folders = recorded.find_folders(repo, target, tips)
    ranges = find_ranges(repo, target, name, tips, folders)
    cycles: list[dict[str, Any]] = []
    lines = []
    for folder, records in recorded.read_records(repo, folders):
        for file, reason in records.problems.items():
            complain(visible_line(f"warning: cannot read {folder.location}/{file}. {reason}"))
        cycle = {
            "id": folder.key,
            "location": folder.location,
            "title": records.title,
            "contract": records.contract.rows if records.contract else None,
            "verdict": records.review.verdict,
            "review_rounds": len(records.review.rounds),
            "base": ranges[folder.key].base or None,
            "head": ranges[folder.key].head or None,
        }
        cycles.append(cycle)
        lines.append(_line(cycle, folder.state))
    nothing = f"No cycle is recorded under .cdd/ on {name} or on a cycle branch, and {ROOT}/ holds no record."
    workflows = _workflows(here, repo, name, branches | {name: target})
    lines += [*([_totals(cycles)] if cycles else []), *map(summary_line, workflows)]
    say(args, {"cycles": cycles, "records": workflows}, "\n".join(lines) or nothing)
    return PASSED


def _workflows(here: Workspace, repo: Repo, target: str, tips: dict[str, str]) -> list[dict[str, Any]]:
    """Those of every branch. These files are often not committed, so a checkout's own changes come on top."""
    found = {version.path: text for version, text in git.texts(repo, git.newest(repo, target, tips))}
    if here.text("rev-parse", "--is-inside-work-tree") == "true":
        top = here.location("--show-toplevel")
        listed = Workspace(top).run("status", "--porcelain", "-z", "--no-renames", "-uall", "--ignored", "--", ROOT)
        changed = {top / os.fsdecode(entry[3:]) for entry in split0(listed.stdout)}
        found |= {f.path: git.Text(f.text, f.unreadable) for f in find(str(top)) if f.file in changed}
    for path, text in found.items():
        if text.unreadable:
            complain(visible_line(f"warning: cannot read {ROOT}/{path}. {text.unreadable}"))
    return [summary(Record(path, text)) for path, (text, _) in sorted(found.items()) if is_record(path, text)]


def _usual_target(here: Workspace, branches: dict[str, str]) -> str:
    origin = here.text("symbolic-ref", "--quiet", f"{recorded.ORIGIN}HEAD", ok=(0, 1)).removeprefix(recorded.ORIGIN)
    if found := next((name for name in ("main", "master", origin, here.current_branch()) if name in branches), ""):
        return found
    if not here.commit_id("HEAD"):
        raise BadInput(f"{here.path.resolve()} has no commit on its default branch. Make one, or give --target.")
    return "HEAD"


def _line(cycle: dict[str, Any], state: str) -> str:
    review = f"{cycle['verdict'].replace('_', ' ')} ({cycle['review_rounds']})" if cycle["review_rounds"] else "-"
    commits = f"{short(cycle['base'])}..{short(cycle['head'])}" if cycle["base"] else "-"
    contract = "contract" if cycle["contract"] else "-"
    return visible_line(
        f"{cycle['id']:<8} {state:<9} {contract:<9} {review:<22} {commits:<17} {one_line(cycle['title'], 70)}"
    )


def _totals(cycles: list[dict[str, Any]]) -> str:
    verdicts = Counter(cycle["verdict"] for cycle in cycles)
    return (
        f"{count(len(cycles), 'recorded cycle')}, {sum(bool(cycle['contract']) for cycle in cycles)} with a contract: "
        f"{verdicts['approved']} approved, {verdicts['changes_requested']} with changes requested, "
        f"{verdicts['none']} without a verdict"
    )
