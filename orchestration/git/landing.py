"""Putting a verified tree on the target branch. Never by force, and never over anyone's files."""

import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from subprocess import PIPE, STDOUT, Popen

from orchestration.rules.change import ABSENT, SUBMODULE, FileChange
from orchestration.rules.errors import GitFailed, Refused
from orchestration.rules.words import short, some

from .compare import apply_step, raw_changes
from .repo import CYCLEGATE, Author, Repo, configured, join0, split0
from .source import Source
from .store import Store

IN_THE_REFLOG = {"GIT_COMMITTER_NAME": CYCLEGATE.name, "GIT_COMMITTER_EMAIL": CYCLEGATE.email}


def landing_commit(store: Store, method: str, tip: str, head: str, tree: str, message: str, own_from: str) -> str:
    """A descendant of `tip` that holds exactly `tree`. The cycle's own commits are those not behind `own_from`."""
    if method == "squash":
        return store.make_commit(tree, [tip], message, _author(store, head)._replace(date=""))
    if store.is_ancestor(tip, head) and store.tree_of(head) == tree:
        return head
    if method == "merge":
        return store.make_commit(tree, [tip, head], f"Merge: {message}", CYCLEGATE)
    replayed = tip
    for commit in store.text("rev-list", "--reverse", "--topo-order", "--no-merges", head, f"^{own_from}").split():
        before = store.tree_of(replayed)
        step = apply_step(store, before, f"{commit}^", commit).clean_tree
        if step is None:
            break
        if step != before:
            replayed = store.make_commit(
                step, [replayed], store.text("log", "-1", "--format=%B", commit), _author(store, commit)
            )
    if store.tree_of(replayed) != tree:
        raise Refused("The commits do not replay onto the target as the verified tree. Rebase them, and submit again.")
    return replayed


def _author(repo: Repo, commit: str) -> Author:
    name, email, date = repo.text("log", "-1", "--format=%an%n%ae%n%aI", commit).split("\n")
    return Author(name or CYCLEGATE.name, email or CYCLEGATE.email, date)


def push(store: Store, remote: Source, commit: str, ref: str, *, replacing: str | None = None) -> None:
    """A fast-forward, unless `replacing` names the very tip that may be given up."""
    lease = [f"--force-with-lease={ref}:{replacing}"] if replacing else []
    store.run("push", "--quiet", "--no-verify", *lease, "--", remote.location, f"{commit}:{ref}", env=remote.network)


def hand_over(store: Store, repo: Repo, commit: str, they_have: str) -> None:
    """Copy a commit's objects into a local repository. A push would run the programs that its configuration names."""
    with tempfile.TemporaryFile() as pack:
        store.write_pack([commit], [they_have], pack)
        pack.seek(0)
        repo.run("unpack-objects", "-q", source=pack)


def deliver(store: Store, source: Source, branch: str, old: str, new: str, *, into_checkout: bool = True) -> None:
    if source.local is None:
        push(store, source, new, f"refs/heads/{branch}")
        return
    repo = _without_filters(source.local)
    hand_over(store, repo, new, old)
    with _moving(repo, branch, old, new):
        if checkout := _checkout_of(repo, branch):
            if not into_checkout:
                raise Refused(f"{branch} is checked out in {checkout.path}.")
            _move_files(checkout, raw_changes(store, old, new), old, new)


@contextmanager
def _moving(repo: Repo, branch: str, old: str, new: str) -> Iterator[None]:
    """Lock the branch at `old`, and move it if the block ends well. So no file ever has to be moved back."""
    command = repo.command("update-ref", "-m", "cyclegate: land", "--stdin")
    with Popen(command, stdin=PIPE, stdout=PIPE, stderr=STDOUT, env=repo.env | IN_THE_REFLOG, bufsize=0) as git:

        def step(name: str, before: str = "") -> None:
            assert git.stdin and git.stdout
            git.stdin.write(f"{before}{name}\n".encode())
            if (said := git.stdout.readline().decode(errors="replace")) != f"{name}: ok\n":
                raise GitFailed(f"git could not move {branch}: {said.removeprefix('fatal: ').strip().rstrip('.')}.")

        step("start")
        step("prepare", f"update refs/heads/{branch} {new} {old}\n")
        yield  # If standard input closes first, git lets go and changes nothing.
        step("commit")


def _without_filters(repo: Repo) -> Repo:
    """An agent can write this repository's configuration, so no program named there may run."""
    safe = Repo(repo.path)
    names = repo.text("config", "--name-only", "--get-regexp", r"^filter\..*\.", ok=(0, 1)).split("\n")
    drivers = {name.rpartition(".")[0] for name in names if name}
    settings = {f"{d}.{key}": "" for d in drivers for key in ("clean", "smudge", "process", "required")}
    safe.env |= configured(settings)
    safe.config["submodule.recurse"] = "false"
    return safe


def _checkout_of(repo: Repo, branch: str) -> Repo | None:
    ref = f"refs/heads/{branch}"
    for entry in repo.run("worktree", "list", "--porcelain", "-z").stdout.split(b"\0\0"):
        fields = dict(os.fsdecode(field).partition(" ")[::2] for field in entry.split(b"\0"))
        if "worktree" not in fields or "bare" in fields or "prunable" in fields:
            continue
        checkout = _without_filters(Repo(fields["worktree"]))
        git_dir = checkout.location("--git-dir")
        rebasing = any(file.read_text().strip() == ref for file in git_dir.glob("rebase-*/head-name"))
        if rebasing or (fields.get("branch") == ref and (git_dir / "MERGE_HEAD").exists()):
            raise Refused(f"A merge or rebase of {branch} is under way in {checkout.path}. Finish it, and land again.")
        if fields.get("branch") == ref:
            return checkout
    return None


def _move_files(checkout: Repo, files: dict[bytes, FileChange], old: str, new: str) -> None:
    # Git leaves a submodule's folder alone, unless a file takes its place.
    files = {path: file for path, file in files.items() if not {file.old_mode, file.new_mode} <= {SUBMODULE, ABSENT}}
    attributes = split0(checkout.run("check-attr", "-z", "--stdin", "filter", feed=join0(files)).stdout)
    if filtered := [
        files[p].path for p, value in zip(attributes[::3], attributes[2::3], strict=True) if not value.startswith(b"un")
    ]:
        raise Refused(
            f"{some(filtered)} goes through a git filter such as LFS, which Cyclegate does not run. "
            f"In {checkout.path}, run `git merge --ff-only {short(new)}`."
        )
    staged, sparse = _index(checkout)
    on_disk = _on_disk(checkout, files)
    overlapping, ready = [], []
    for path, file in files.items():
        before, after = (blob if blob.strip("0") else None for blob in (file.old_blob, file.new_blob))
        if path in sparse and path not in on_disk:
            continue
        if staged.get(path) == before and on_disk.get(path) == (None if file.old_mode == SUBMODULE else before):
            continue
        # A file that already holds the landing content is this cycle's own uncommitted work.
        if on_disk.get(path) != after or staged.get(path) not in (before, after):
            overlapping.append(file.path)
        elif path in on_disk or path in staged:
            ready.append(path)
    if overlapping:
        raise Refused(
            f"Uncommitted changes in {checkout.path} overlap with this cycle: {some(overlapping, 20)}. "
            "Commit, stash or move them, and land again."
        )
    checkout.run("update-index", "--add", "--remove", "--replace", "-z", "--stdin", feed=join0(ready))
    checkout.run("update-index", "-q", "--ignore-submodules", "--refresh", ok=(0, 1))
    checkout.run("read-tree", "-m", "-u", old, new)


def _index(checkout: Repo, env: dict[str, str] | None = None) -> tuple[dict[bytes, str], set[bytes]]:
    """Each path's blob in the index, and the paths that a sparse checkout leaves out."""
    entries = [entry.split(b"\t", 1) for entry in split0(checkout.run("ls-files", "-s", "-t", "-z", env=env).stdout)]
    return {path: info.split()[2].decode() for info, path in entries}, {p for info, p in entries if info[:1] == b"S"}


def _on_disk(checkout: Repo, files: dict[bytes, FileChange]) -> dict[bytes, str]:
    """What stands at each path. Git would overwrite an ignored file without a word, so we look for ourselves."""
    top = os.fsencode(checkout.path)
    found, hashable = {}, []
    for path in files:
        full = os.path.join(top, path)
        folders = [path[: slash.start()] for slash in re.finditer(b"/", path)]
        blockers = [folder for folder in folders if _is_file(os.path.join(top, folder))]
        if blockers:
            if blockers[0] not in files:
                found[path] = "a file in place of its folder"
        elif _is_file(full):
            hashable.append(path)
        elif any(
            os.path.relpath(os.path.join(at, name), top) not in files
            for at, _, names in os.walk(full)
            for name in names
        ):
            found[path] = "a folder with other files"
    with tempfile.TemporaryDirectory(prefix="cyclegate-") as folder:
        env = {"GIT_INDEX_FILE": str(Path(folder, "index"))}
        checkout.run("update-index", "--add", "--info-only", "-z", "--stdin", feed=join0(hashable), env=env)
        return found | _index(checkout, env)[0]


def _is_file(path: bytes) -> bool:
    return os.path.islink(path) or os.path.isfile(path)
