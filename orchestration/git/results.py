"""What a result envelope says of a repository."""

from .repo import Repo, is_commit_id


def newest(repo: Repo, names: list[str]) -> str:
    """Targets list their commits in either order. One that has not arrived yet never loses to one that has."""
    found = ""
    for name in names:
        if (commit := repo.commit_id(name)) is None and is_commit_id(name):
            return name
        if commit and not (found and repo.is_ancestor(commit, found)):
            found = commit
    return found or names[-1]


def held(repo: Repo, commit: str, paths: list[str]) -> set[str]:
    """Those of the paths that the commit has, and those that name an object."""
    asked = [
        (path, name) for path in paths if path and not path.startswith("..") for name in (f"{commit}:{path}", path)
    ]
    asked = [(path, name) for path, name in asked if name != path or is_commit_id(path.ljust(40, "0"))]
    found = repo.objects(name for _, name in asked)
    return {path for (path, _), (_, kind, _) in zip(asked, found, strict=False) if kind in ("blob", "tree", "commit")}
