"""The short cuts that spare a git process must answer as git does."""

from orchestration.git.compare import hunks
from orchestration.git.repo import Repo
from orchestration.git.source import Local
from orchestration.rules.findings import Hunk


def test_a_tip_that_is_read_from_its_file_is_the_one_that_git_gives(repo, tmp_path):
    repo.git("branch", "packed")
    repo.git("pack-refs", "--all")
    repo.git("tag", "v1")
    moved = repo.commit({"src/new.py": "x = 1\n"})  # The packed entry for main is out of date now.
    repo.git("branch", "cycle/1")
    repo.git("symbolic-ref", "refs/heads/alias", "refs/heads/main")
    repo.git("worktree", "add", "--quiet", tmp_path / "linked", "cycle/1")
    bare = repo.clone(tmp_path / "bare.git", "--bare")
    bare.git("branch", "--force", "packed", moved)
    for path in (repo.path, tmp_path / "linked", bare.path):
        assert Local(path).branches("main", "cycle/1") == {"main": moved, "cycle/1": moved}
        for name in ("packed", "alias", "cycle", "absent", "../tags/v1", "x" * 300):
            assert Local(path).branches(name) == Repo(path).branches(name), (path, name)


def test_one_diff_gives_the_hunks_of_many_pairs(repo):
    def blob(text):
        return repo.git("hash-object", "-w", "--stdin", feed=text)

    misleading = "diff --git a/0 b/0\n@@ -9 +9 @@\n\0\n"
    pairs = [(blob(misleading), blob(misleading + "new\n" * count)) for count in range(12)]
    assert hunks(Repo(repo.path), pairs) == [[Hunk(3, 0, 4, count)] if count else [] for count in range(12)]
