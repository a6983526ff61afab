"""The diff page: every file in a tree, and a page of them with the risky ones first. Their lines come later."""

import posixpath
from collections import Counter, defaultdict
from typing import Any, NamedTuple

from django.contrib import messages
from django.core.paginator import Paginator

from orchestration.formats.text import path_text, visible_line
from orchestration.git import blobs
from orchestration.git.store import Store
from orchestration.models import Cycle, Finding, Project
from orchestration.queries import changed_files, comparisons, findings
from orchestration.queries.changed_files import Listed
from orchestration.queries.comparisons import Comparison
from orchestration.rules import risk
from orchestration.rules.change import ABSENT, LINK, SUBMODULE
from orchestration.rules.errors import Problem
from orchestration.rules.findings import SEVERITIES
from orchestration.rules.verdict import CLOSED, Verdict

from . import diff_files
from .pages import Visit, number

FILES_A_PAGE = 100
FIRST_ROWS = 60  # a screenful, sent with the page
VERBS = {"A": "added", "D": "deleted", "T": "type changed"}
KINDS = {LINK: "link", SUBMODULE: "submodule", "100755": "executable", "100644": "file"}
REQUIREMENTS = {risk.OUTSIDE: "boundary", risk.PROTECTED: "protected", risk.DRIFTS: "drift"}


class Marks(NamedTuple):
    """What people have added to a diff."""

    waived: set[tuple[str, str]]  # flag and path
    viewed: set[tuple[str, str]]  # path and version
    notes: list[findings.Placed]


def file_list(request: Visit, cycle: Cycle, verdict: Verdict) -> dict[str, Any]:
    change, actor = cycle.change, request.actor
    if change is None or cycle.submission is None:
        return {"change": None}
    if "Cyclegate-Reading" in request.headers:  # An open page, which only asks whether the change is still the same.
        return {"change": change}
    newest = cycle.submission.number
    first, last = number(request.GET.get("from")), number(request.GET.get("to")) or newest
    since_judged = bool(change.earlier and request.GET.get("since"))
    reviewed = comparisons.last_reviewed(cycle, actor) if newest > 1 else 0
    context = {
        "change": change,
        "submissions": cycle.submissions.order_by("number").values("number", "commit") if newest > 1 else [],
        "first": first,
        "last": last,
        "reviewed": reviewed if reviewed < newest else 0,
        "since_judged": since_judged,
        "partial": since_judged or first or last != newest,
        "jump": _came_for_the_diff(request),
        "severities": SEVERITIES,
    }
    try:
        sides = Comparison(change.earlier, change.tree) if since_judged else comparisons.between(cycle, first, last)
        faults = changed_files.faults_of(change)
        files = changed_files.listed(cycle.project.store, sides.old, sides.new, cycle.brief.bookkeeping, faults)
        viewed = set(cycle.viewed.filter(by=actor.name).values_list("path", "version"))
        marks = Marks(_waived(verdict, faults), viewed, findings.placed(cycle, actor))
        # Findings are placed in the present change, so their numbers hold only for a side that is part of it.
        present = [
            side for side, same in (("old", sides.old == change.base), ("new", sides.new == change.tree)) if same
        ]
        return (
            context
            | _listing(request, cycle.project, sides, files, marks)
            | {
                "present": present,
                "commentable": verdict.stage not in CLOSED and actor.holds("reviewer", within=cycle.project_id),
                "drafts": _drafts(marks.notes),
            }
        )
    except Problem as problem:
        return context | {"problem": problem.message}


def between(request: Visit, project: Project, base: str, head: str) -> dict[str, Any]:
    """The same page for any two commits, with nothing judged."""
    try:
        files = changed_files.listed(project.store, base, head, project.conventions.bookkeeping, {})
        return _listing(request, project, Comparison(base, head), files, Marks(set(), set(), []))
    except Problem as problem:
        return {"problem": problem.message}


def _came_for_the_diff(request: Visit) -> bool:
    """Then the page opens at the diff. After a form, it stays at the top, where the answer is."""
    again = request.headers.get("Referer", "").endswith(request.get_full_path())
    return (
        request.method == "GET" and request.path.endswith("/diff/") and not again and not messages.get_messages(request)
    )


def _drafts(notes: list[findings.Placed]) -> int:
    return sum(each.finding.state == Finding.State.DRAFT and bool(each.finding.text) for each in notes)


def _waived(verdict: Verdict, faults: dict[str, set[str]]) -> set[tuple[str, str]]:
    found: set[tuple[str, str]] = set()
    for flag, key in REQUIREMENTS.items():
        requirement = verdict.get(key)
        if requirement and (requirement.status == "waived" or (requirement.status == "fail" and requirement.paths)):
            failing = {violation.path for violation in requirement.paths if requirement.status == "fail"}
            found |= {(flag, path) for path, flags in faults.items() if flag in flags and path not in failing}
    return found


def _listing(request: Visit, project: Project, sides: Comparison, files: list[Listed], marks: Marks) -> dict[str, Any]:
    query, look = request.GET, diff_files.Look.of(request)
    wanted = query.get("q", "").lower()
    shown = [each for each in files if wanted in each.file.path.lower() or wanted in each.old_path.lower()]
    if query.get("order") != "path":
        shown.sort(key=lambda each: each.rank)
    anchors = [each.anchor for each in shown]
    linked = anchors.index(query["file"]) // FILES_A_PAGE + 1 if query.get("file") in anchors else 1
    page = Paginator(shown, FILES_A_PAGE).get_page(query.get("page") or linked)

    homes = {path: each.file.path for each in files for path in (each.old_path, each.file.path)} if marks.notes else {}
    notes = defaultdict(list)
    for note in marks.notes:
        notes[homes.get(note.path)].append(note)
    # Nothing is folded away when there is nothing else to read.
    unfold = query.get("unfold") == "all" or all(_quiet(each) for each in shown)
    entries = [_entry(project.store, each, marks, notes[each.file.path], unfold) for each in page]
    if opening := next((entry for entry in entries if entry["lines"] and not entry["folded"]), None):
        with blobs.reading(project.store) as reader:
            opening["body"] = diff_files.body(project, reader, opening["lines"], look, most_rows=FIRST_ROWS)
    totals = Counter(flag for each in shown for flag in each.flags)
    return {
        "slug": project.slug,
        "sides": sides,
        "look": look,
        "page": page,
        "entries": entries,
        "unfiltered": len(files),
        "totals": [(flag, totals[flag], _tone(flag)) for flag in risk.ORDER if totals[flag]],
        "groups": [flag.capitalize() or "Other files" for flag in risk.ORDER],
        "elsewhere": notes[None],
        "tree": [
            (
                anchor,
                visible_line(each.file.path),
                each.file.status,
                each.rank,
                int((each.file.path, each.version) in marks.viewed),
                len(notes.get(each.file.path, ())),
            )
            for anchor, each in zip(anchors, shown, strict=True)
        ],
    }


def _quiet(each: Listed) -> bool:
    return bool(each.flags) and each.flags[0] in risk.QUIET


def _tone(flag: str) -> str:
    return "fail" if flag in risk.BLOCKING else "waiting" if flag in risk.RISKY else ""


def _entry(store: Store, each: Listed, marks: Marks, notes: list[findings.Placed], unfold: bool) -> dict[str, Any]:
    file, (old, new) = each.file, each.sides
    viewed = (file.path, each.version) in marks.viewed
    waived = {flag for flag in each.flags if {(flag, file.path), (flag, each.old_path)} & marks.waived}
    return {
        "anchor": each.anchor,
        "path": file.path,
        "old_path": each.old_path,
        "version": each.version,
        "facts": " · ".join(_facts(store, each)),
        "tags": [(f"{flag}, waived", "waived") if flag in waived else (flag, _tone(flag)) for flag in each.flags],
        "lines": "" if old == new else f"{old}:{new}:{posixpath.basename(file.path)}",
        "renders": file.path.lower().endswith((".md", ".markdown")) and file.new_mode != LINK,
        "viewed": viewed,
        "folded": viewed or (_quiet(each) and not unfold and not notes),
        "notes": notes,
    }


def _facts(store: Store, each: Listed) -> list[str]:
    file = each.file
    facts = [f"renamed from {each.old_path}" if file.status == "R" else VERBS.get(file.status, "")]
    if ABSENT not in (file.old_mode, file.new_mode) and file.old_mode != file.new_mode:
        facts.append(f"{KINDS.get(file.old_mode)} → {KINDS.get(file.new_mode)} ({file.old_mode} → {file.new_mode})")
    elif file.old_mode == ABSENT and file.new_mode == "100755":
        facts.append("executable")
    if file.new_mode == LINK:
        facts.append(f"link to {path_text(store.blob(file.new_blob))}")
    if SUBMODULE in (file.old_mode, file.new_mode):
        facts.append(f"submodule {file.old_blob[:10]} → {file.new_blob[:10]}")
    return list(filter(None, facts))
