"""The workflow records on a repository's branches, and the versions that they had before."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from orchestration.formats.text import path_text
from orchestration.formats.workflow import layout
from orchestration.rules.change import LINK, SUBMODULE
from orchestration.rules.errors import BadInput

from .recorded import BATCH, contents, list_trees
from .repo import Repo, split0


class Version(NamedTuple):
    path: str
    blob: str
    commit: str = ""
    time: int = 0  # of the commit
    branch: str = ""


class Text(NamedTuple):
    text: str
    unreadable: str = ""  # why there is no text


def decoded(content: bytes | str) -> Text:
    """`content` may be the reason why there is none."""
    if isinstance(content, str):
        return Text("", content)
    if b"\0" in content:
        return Text("", "It holds a NUL character, so it is not UTF-8 text.")
    try:
        return Text(layout.within_limits(content.decode()))
    except BadInput as problem:
        return Text("", problem.message)
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        return Text("", f"Line {line} is not UTF-8. Save the file as UTF-8.")


def texts(repo: Repo, versions: list[Version]) -> Iterator[tuple[Version, Text]]:
    for start in range(0, len(versions), BATCH):
        batch = versions[start : start + BATCH]
        read = contents(repo, (version.blob for version in batch))
        yield from ((version, decoded(read[version.blob])) for version in batch)


def folders(repo: Repo, tips: Mapping[str, str]) -> dict[str, str]:
    """The tree of records of each branch that has one."""
    named = repo.objects(f"{tip}:{layout.ROOT}" for tip in tips.values())
    return {branch: tree for branch, (tree, kind, _) in zip(tips, named, strict=True) if kind == "tree"}


def log(repo: Repo, revisions: Iterable[str], folder: str, *options: str) -> list[Version]:
    """Every version that a commit gave to a file below a folder, oldest first, with its path from the top."""
    shape = ("--raw", "-z", "--no-abbrev", "--no-renames", "--diff-merges=first-parent", "--format=%H %ct")
    feed = "".join(f"{revision}\n" for revision in revisions).encode()
    listed = repo.run("log", *shape, "--reverse", "--date-order", *options, "--stdin", "--", folder, feed=feed)
    fields, versions, commit, time = iter(split0(listed.stdout)), [], "", "0"
    for field in fields:
        words = field.decode().split()
        if not words[0].startswith(":"):
            commit, time = words
        elif (path := path_text(next(fields))) and words[1] not in ("000000", LINK, SUBMODULE):
            versions.append(Version(path, words[3], commit, int(time)))
    return versions


def newest(repo: Repo, target: str, tips: Mapping[str, str]) -> list[Version]:
    """Each record once, as it was last written on any branch. A branch speaks only for what it changed itself."""
    if not (trees := folders(repo, tips)):
        return []
    files = list_trees(repo, set(trees.values()))
    others = {tree: name for name, tree in sorted(trees.items(), reverse=True) if tree != trees.get(target)}
    on_target = log(repo, [tips[target]], layout.ROOT)
    beside = log(repo, [*(tips[name] for name in trees), f"^{tips[target]}"], layout.ROOT) if others else []
    merged = {version[:2] for version in on_target}
    holders: dict[tuple[str, str], str] = {}
    for tree, name in others.items():
        held = ((f"{layout.ROOT}/{path}", blob) for path, blob in files[tree].items())
        holders |= {key: name for key in held if key not in merged}
    holders |= {(f"{layout.ROOT}/{path}", blob): target for path, blob in files[trees.get(target, "")].items()}
    found: dict[str, Version] = {}
    for version in sorted(on_target + beside, key=lambda version: version.time):
        path = version.path.removeprefix(f"{layout.ROOT}/")
        if version[:2] in holders and layout.may_be_record(path):
            found[path] = version._replace(path=path, branch=holders[version[:2]])
    return sorted(found.values())


def earlier_versions(repo: Repo, head: str, base: str, folder: str) -> dict[str, list[Version]]:
    """By path from the top, along the first parents. With a base, they start from what it holds."""
    versions: dict[str, list[Version]] = defaultdict(list)
    start = log(repo, [base], folder, "--first-parent") if base else []
    versions |= {version.path: [version] for version in start}
    for version in log(repo, [head, *([f"^{base}"] if base else [])], folder, "--first-parent"):
        versions[version.path].append(version)
    return versions
