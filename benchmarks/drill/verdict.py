"""Afterwards: the database and the repository, held against what was acknowledged."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress

from tests.support.repos import Repository
from tests.support.server import Server, eventually

from .work import Job, Notes

UNFINISHED = {
    "runs": "orchestration_run WHERE state IN ('queued', 'running') OR lease_until IS NOT NULL",
    "requests": "orchestration_request WHERE state = 'open'",
    "landings": "orchestration_cycle WHERE land_asked_at IS NOT NULL OR landing <> ''",
    "notices": "orchestration_notice WHERE NOT spread",
}
SUBMISSIONS = """
    SELECT c.key, s."commit" FROM orchestration_submission s JOIN orchestration_cycle c ON c.id = s.cycle_id
"""
PASSED = """
    SELECT s."commit", r."commit" FROM orchestration_run r JOIN orchestration_submission s ON s.id = r.submission_id
    WHERE r.kind = 'verify' AND r.state = 'done' AND r.exit_code = 0
"""


def count(server: Server, rows: str) -> int:
    return server.sql(f"SELECT COUNT(*) FROM {rows}")[0][0]


def _compare(what: str, acknowledged: Iterable, stored: Iterable) -> Iterator[str]:
    ours, theirs = Counter(acknowledged), Counter(stored)
    if lost := ours - theirs:
        yield f"lost {what}: {list(lost)[:10]}"
    if extra := theirs - ours:
        yield f"doubled or unacknowledged {what}: {list(extra)[:10]}"


def _unfinished(server: Server) -> list[str]:
    left = [name for name, rows in UNFINISHED.items() if count(server, rows)]
    return left if server.healthy() else [*left, "a part of the server"]


def faults(server: Server, repo: Repository, jobs: list[Job], notes: Notes) -> Iterator[str]:
    with suppress(AssertionError):
        eventually(lambda: not _unfinished(server))
    yield from (f"stuck: {name}" for name in _unfinished(server))

    yield from _compare("cycles", notes.endings, server.sql("SELECT key, stage FROM orchestration_cycle"))
    yield from _compare("submissions", notes.submissions, server.sql(SUBMISSIONS))
    asked = server.sql("SELECT id, text FROM orchestration_request WHERE kind = 'question'")
    yield from _compare("questions", notes.questions, asked)
    yield from _compare(
        "decisions", notes.decisions, server.sql("SELECT request_id, option FROM orchestration_decision")
    )
    landed = [job for job in jobs if job.lands]
    expected = {
        "work.submitted": len(notes.submissions),
        "request.decided": len(notes.decisions),
        "request.repeated": 0,
        "cycle.cancelled": len(jobs) - len(landed),
        "cycle.landed": len(landed),
    }
    kinds = [kind for (kind,) in server.sql("SELECT kind FROM orchestration_event") if kind in expected]
    yield from _compare("events", Counter(expected).elements(), kinds)

    passed = server.sql(PASSED)
    broken = {job.commits[0] for job in jobs if job.versions[0] == "BROKEN"}
    yield from (f"false green: {submitted} passed" for submitted, _ in passed if submitted in broken)
    yield from _on_main(server, repo, landed, passed)
    if (audit := server.cli("audit")).code:
        yield audit.out + audit.err


def _on_main(server: Server, repo: Repository, landed: list[Job], passed: list[tuple[str, str]]) -> Iterator[str]:
    work = repo.git("rev-list", "--min-parents=1", "--no-merges", "main").split()
    yield from _compare("commits on main", (job.commits[-1] for job in landed), work)
    store = Repository(next(server.folder.glob("data/repositories/*.git")))
    verified = set(store.git("rev-parse", *(f"{merged}^{{tree}}" for _, merged in passed)).split())
    for tree in repo.git("log", "--first-parent", "--min-parents=1", "--format=%T", "main").split():
        if tree not in verified:
            yield f"false green: main once held the tree {tree}, which no check had passed"
    if changed := repo.git("status", "--short"):
        yield f"a landing left the checkout half moved: {changed}"
