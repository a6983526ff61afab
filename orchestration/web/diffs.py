"""The diff: a complete list of files with the risky ones first, each loading its lines when it comes into view."""

import posixpath
from collections import Counter
from itertools import islice
from typing import Any, NamedTuple
from urllib.parse import urlencode

from django.http import HttpResponse
from django.shortcuts import render
from django.utils.safestring import mark_safe

from orchestration.formats import patch
from orchestration.formats.text import HIDDEN
from orchestration.git import compare
from orchestration.git.repo import is_commit_id
from orchestration.git.store import Store
from orchestration.models import Cycle, Project
from orchestration.queries import access
from orchestration.rules.change import ABSENT, LINK, SUBMODULE, FileChange, without_bookkeeping
from orchestration.rules.errors import BadInput, Problem
from orchestration.rules.limits import limit
from orchestration.rules.verdict import Verdict

from .pages import Visit, number, page, paged

FILES_A_PAGE = 100
ROWS_A_PAGE = 2_000
FLAGS = ("outside the boundary", "protected", "edited test", "", "bookkeeping")  # in the order shown
VERBS = {"A": "added", "D": "deleted", "T": "type changed"}
KINDS = {LINK: "link", SUBMODULE: "submodule", "100755": "executable", "100644": "file"}


class Entry(NamedTuple):
    path: str
    flag: str
    waived: bool
    facts: list[str]
    query: str  # for its lines; empty when there are none to show


def file_list(request: Visit, cycle: Cycle, verdict: Verdict) -> dict[str, Any]:
    change = cycle.change
    if change is None:
        return {"change": None}
    store = cycle.project.store
    since_judged = bool(change.earlier and request.GET.get("since"))
    start = change.earlier if since_judged else change.base
    try:
        files, renamed = _changes(store, start, change.tree)
    except Problem as problem:
        return {"change": change, "problem": problem.message}
    flags = _bookkeeping(files, cycle.brief.bookkeeping)
    flags |= dict.fromkeys(change.edited_tests, FLAGS[2])
    flags |= {v.path: flag for flag, found in ((FLAGS[1], change.protected), (FLAGS[0], change.outside)) for v in found}
    failing = {violation.path for requirement in verdict.requirements for violation in requirement.paths}
    judged = not cycle.landed and all(
        r.status in ("pass", "fail", "waived") for r in verdict.requirements if r.key == "boundary"
    )
    settled = set(flags) - failing if judged else set()
    return {"change": change, "since_judged": since_judged} | _listing(request, files, renamed, flags, settled)


def between(request: Visit, project: Project, base: str, head: str) -> dict[str, Any]:
    """The same list for any two commits, with nothing judged."""
    try:
        files, renamed = _changes(project.store, base, head)
    except Problem as problem:
        return {"problem": problem.message}
    return _listing(request, files, renamed, _bookkeeping(files, project.conventions.bookkeeping), set())


def _changes(store: Store, old: str, new: str) -> tuple[list[FileChange], dict[str, str]]:
    files = compare.changes(store, old, new)
    return files, compare.renames(store, old, new) if {"A", "D"} <= {file.status for file in files} else {}


def _bookkeeping(files: list[FileChange], patterns: list[str]) -> dict[str, str]:
    counted = {file.path for file in without_bookkeeping(files, patterns)}
    return {file.path: "" if file.path in counted else "bookkeeping" for file in files}


def _listing(
    request: Visit, files: list[FileChange], renamed: dict[str, str], flags: dict[str, str], settled: set[str]
) -> dict[str, Any]:
    wanted = request.GET.get("q", "").lower()
    shown = sorted((f for f in files if wanted in f.path.lower()), key=lambda file: FLAGS.index(flags[file.path]))
    rows = paged(request, shown, FILES_A_PAGE)
    by_path, moved = {file.path: file for file in files}, {old: new for new, old in renamed.items()}
    return {
        "page": rows,
        "totals": [(flag, total) for flag, total in Counter(flags[file.path] for file in shown).items() if flag],
        "entries": [
            _entry(f, flags[f.path], f.path in settled, by_path.get(renamed.get(f.path, "")), moved.get(f.path))
            for f in rows
        ],
    }


def _entry(file: FileChange, flag: str, settled: bool, renamed_from: FileChange | None, moved_to: str | None) -> Entry:
    old = renamed_from or file
    facts = [
        f"renamed from {old.path}"
        if renamed_from
        else f"moved to {moved_to}"
        if moved_to
        else VERBS.get(file.status, "")
    ]
    if ABSENT not in (old.old_mode, file.new_mode) and old.old_mode != file.new_mode:
        facts.append(f"{KINDS.get(old.old_mode)} → {KINDS.get(file.new_mode)} ({old.old_mode} → {file.new_mode})")
    elif old.old_mode == ABSENT and file.new_mode == "100755":
        facts.append("executable")
    if file.link_target is not None:
        facts.append(f"link to {file.link_target}")
    if SUBMODULE in (old.old_mode, file.new_mode):
        facts.append(f"submodule {old.old_blob[:10]} → {file.new_blob[:10]}")
    # A submodule's id names a commit elsewhere, so that side has no lines.
    blobs = [
        "0" * len(b) if mode == SUBMODULE else b
        for mode, b in ((old.old_mode, old.old_blob), (file.new_mode, file.new_blob))
    ]
    query = urlencode({"old": blobs[0], "new": blobs[1], "name": posixpath.basename(file.path)})
    return Entry(
        file.path,
        flag,
        settled and flag in FLAGS[:2],
        list(filter(None, facts)),
        "" if moved_to or blobs[0] == blobs[1] else query,
    )


@page("GET")
def lines(request: Visit, slug: str) -> HttpResponse:
    store = access.project(request.actor, slug).store
    old, new, name = (request.GET.get(key, "") for key in ("old", "new", "name"))
    if not is_commit_id(old) or not is_commit_id(new):
        raise BadInput("A diff needs the ids of two blobs.")
    if "raw" in request.GET:
        headers = {"Content-Disposition": 'attachment; filename="change.patch"'}
        return HttpResponse(compare.patch(store, old, new), content_type="application/octet-stream", headers=headers)
    context: dict[str, Any] = {
        "slug": slug,
        "query": urlencode({"old": old, "new": new, "name": name}),
        "start": number(request.GET.get("start")),
    }
    try:
        context |= _lines(store, old, new, name, context["start"], as_text="text" in request.GET)
    except Problem as problem:
        context["problem"] = f"{problem.message} A partial clone may lack this version of the file."
    return render(request, "cycles/lines.html", context)


def _lines(store: Store, old: str, new: str, name: str, start: int, *, as_text: bool) -> dict[str, Any]:
    sizes = [store.size(old), store.size(new)]
    if max(sizes) > limit("diff"):
        return {"too_large": max(sizes)}
    blobs = [store.blob(old), store.blob(new)]
    # By our own look at the content: a repository's attributes could call any file binary.
    if not as_text and any(b"\0" in blob for blob in blobs):
        return {"binary": sizes}
    rows = list(
        islice(
            patch.rows(compare.patch(store, old, new).decode(errors="backslashreplace")), start, start + ROWS_A_PAGE + 1
        )
    )
    shown = rows[:ROWS_A_PAGE]
    return {
        "rows": mark_safe(patch.rows_html(shown, name, *(blob.decode(errors="backslashreplace") for blob in blobs))),
        "hidden": any(HIDDEN.search(row.text.removesuffix("\r")) for row in shown if row.kind == "add"),
        "next": start + ROWS_A_PAGE if len(rows) > ROWS_A_PAGE else 0,
    }
