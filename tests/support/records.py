"""A small repository that keeps `.cdd/` records, with one cycle for each way of finding a range."""

SCAFFOLD = """# γ scaffold — cycle/{key}

**Issue:** [shop#{key}](https://example.org/{key}) — "{title}"

## Implementation contract (pinned by δ; α MUST NOT improvise)

| Axis | Pinned value |
|---|---|
| Language | Python |
| CLI integration target | N/A |
| Package scoping | `src/` |
| Runtime dependencies | None |
| Owner | the upload team |
"""
REVIEW = """# β review

**Verdict:** REQUEST CHANGES
**Round:** 1

| # | Finding | Evidence | Severity | Type |
|---|---|---|---|---|
| F1 | The delay never grows | `src/retry.py:3` | D | judgment |

## Round 2

### F1 — fixed

**Verdict:** APPROVED
"""


def filed(key, files, under="unreleased"):
    return {f".cdd/{under}/{key}/{name}": content for name, content in files.items()}


def scaffold(key, title):
    return filed(key, {"gamma-scaffold.md": SCAFFOLD.format(key=key, title=title)})


def work_on_branch(repo, key, files):
    """Gives the base and the head."""
    base = repo.tip("main")
    repo.git("branch", f"cycle/{key}", "main")
    return base, repo.commit_on(f"cycle/{key}", files)


def record_history(repo):
    """7 was merged and released, 8 was committed straight to main, and 9 is open. Gives each one's range."""
    work = scaffold(7, "Retry uploads") | filed(7, {"beta-review.md": REVIEW}) | {"src/retry.py": "delay = 1\n"}
    ranges = {"7": work_on_branch(repo, 7, work)}
    repo.commit({"README.md": "# Shop\n\nMeanwhile.\n"})
    repo.git("merge", "--no-ff", "--message", "Merge cycle/7 into main", "cycle/7")
    (repo.path / ".cdd/releases/1.0.0").mkdir(parents=True)
    repo.git("mv", ".cdd/unreleased/7", ".cdd/releases/1.0.0/7")
    before = repo.commit({".cdd/releases/1.0.0/RELEASE.md": "# 1.0.0\n"}, "Release")
    repo.commit(filed(8, {"self-coherence.md": "# Self-coherence — #8: Trim the log\n"}))
    ranges["8"] = (before, repo.commit(filed(8, {"gamma-closeout.md": "Done.\n"}) | {"src/log.py": "keep = 5\n"}))
    ranges["9"] = work_on_branch(repo, 9, scaffold(9, "Resume downloads") | {"src/resume.py": "offset = 0\n"})
    return ranges
