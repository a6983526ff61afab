"""Globs read from the prose of the scoping row. They are a proposal until a person confirms them."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress

from ..boundary import ANYWHERE
from ..errors import BadInput
from ..globs import clean_patterns
from ..languages import suffix
from ..limits import limit
from . import wording
from .diff import folder_of, name_of

TOKEN = re.compile(r"`([^`]+)`|((?:\{[^{}`]*+\}|[^\s`,;(){}\"“”])++)")
BRACES = re.compile(r"\{([^{}]*)\}")
PATH = re.compile(r"[\w.*?@\[/-][\w.*?@\[\]/+ -]*")
EVERYWHERE = re.compile(r"(?:anywhere(?: in the repo(?:sitory)?)?|(?:the )?(?:whole|entire) repo(?:sitory)?)\.?", re.I)
# These name a path to learn from, not one to change.
REFERENCE = re.compile(r"\b(?:peer of|mirror(?:s|ing)?|reus(?:es|ing)|cop(?:y|ies)|per|see|like|outside)(?= )", re.I)
JOINERS = {"and", "or", "+", "&", "only", "."}
MOST_PATHS = 500


class Tree:
    def __init__(self, paths: Iterable[str]):
        self.files = set(paths)
        self.folders: set[str] = set()
        for path in self.files:
            while (path := folder_of(path)) and path not in self.folders:
                self.folders.add(path)
        self.suffixes = set(map(suffix, self.files)) - {""}
        self._by_name = defaultdict(list)
        for path in (*self.files, *self.folders):
            self._by_name[name_of(path)].append(path)

    def has(self, path: str) -> bool:
        return path in self.files or path in self.folders

    def ending_in(self, tail: str) -> list[str]:
        return [path for path in self._by_name.get(name_of(tail), []) if path.endswith(f"/{tail}")]


def propose_scope(prose: str, tree_paths: Iterable[str]) -> list[str]:
    """The paths that the row offers, as globs from the root. Paths that it only forbids or cites are left out."""
    row, tree = wording.plain(prose[: wording.LONGEST_ROW]), Tree(tree_paths)
    if EVERYWHERE.fullmatch(row):
        return list(ANYWHERE)
    seen: list[str] = []
    offered = []
    for clause in wording.clauses(REFERENCE.sub("not", row)):
        for written, quoted in _paths(clause.text):
            if len(seen) >= MOST_PATHS:
                break
            if path := _resolve(written, quoted, seen, tree):
                seen.append(path)
                offered += [] if clause.denied else _globs(path, written, tree)
    return list(dict.fromkeys(offered))


def literal_scope(prose: str, tree_paths: Iterable[str]) -> list[str] | None:
    """The row's own globs, if it is nothing but paths from the root. Then there is nothing left to confirm."""
    row, tree = wording.plain(prose), Tree(tree_paths)
    if EVERYWHERE.fullmatch(row):
        return list(ANYWHERE)
    if len(row) > wording.LONGEST_ROW or wording.not_applicable(row) or re.search(r"[()]", wording.CODE.sub("", row)):
        return None
    found = []
    for token in TOKEN.finditer(row):
        if token[0].lower().rstrip(".") in JOINERS or token[0] == ".":
            continue
        paths = list(_paths(token[0]))
        for written, quoted in paths:
            path = written.rstrip("/")
            if _resolve(written, quoted, [], tree) != path:
                return None
            found += _globs(path, written, tree)
        if not paths or len(found) > limit("patterns"):
            return None
    return list(dict.fromkeys(found)) or None


def _paths(text: str) -> Iterator[tuple[str, bool]]:
    for token in TOKEN.finditer(text):
        written = re.sub(r"^[\w-]+:(?=[\w.])|:\d[\d-]*$| ?§.*", "", token[1] or token[2]).strip()
        written = re.sub(r"/(?:\.\.\.|…)$", "/", written.replace("\\", "/"))
        for path in _expanded(written if token[1] else written.rstrip(".:")):
            # Words with spaces between them are a command, unless they start as a path does.
            if PATH.fullmatch(path) and (" " not in path or "/" in path.split()[0]):
                yield path.removeprefix("./").lstrip("/"), bool(token[1])


def _expanded(pattern: str) -> list[str]:
    done, waiting = [], [pattern]
    for _ in range(MOST_PATHS):
        if not waiting:
            break
        current = waiting.pop()
        if braces := BRACES.search(current):
            options = reversed(braces[1].split(","))
            waiting += [current[: braces.start()] + option.strip() + current[braces.end() :] for option in options]
        else:
            done.append(current)
    return done


def _stem(path: str) -> str:
    """The part before the first wildcard, in whole folders."""
    wildcard = re.search(r"[*?]", path)
    return folder_of(path[: wildcard.start()]) if wildcard else path


def _resolve(written: str, quoted: bool, seen: list[str], tree: Tree) -> str:
    path = written.rstrip("/")
    stem, first = _stem(path), path.partition("/")[0]
    if not path or not (quoted or "/" in written or ("." in path and path in tree.files)):
        return ""
    if path.startswith("_") and "/" not in path and seen and seen[-1].endswith(ending := path[path.rfind(".") :]):
        return seen[-1].removesuffix(ending) + path  # "`install.go` (+ `_test.go`)"
    nearby = list(dict.fromkeys(folder for earlier in reversed(seen[-20:]) for folder in _folders(earlier, tree)))
    if "/" not in path and nearby and tree.has(f"{nearby[0]}/{stem}") and seen[-1] == nearby[0]:
        return f"{nearby[0]}/{path}"
    if not stem:
        return path if re.search(r"[./]|\*\*", path) else ""  # `*Options` is a pointer.
    if tree.has(stem):
        return path
    if not (quoted or tree.has(first) or written.endswith("/") or "*" in path or suffix(path) in tree.suffixes):
        return ""  # "and/or"
    for folder in nearby:
        if tree.has(f"{folder}/{stem}"):
            return f"{folder}/{path}"
    if len(matches := tree.ending_in(stem)) == 1:
        return matches[0] + path.removeprefix(stem)
    return "" if matches else _new_path(written, nearby, tree)


def _new_path(written: str, nearby: list[str], tree: Tree) -> str:
    """Where a path that does not exist yet would go: under whichever known folder has the most of it."""
    path = written.rstrip("/")
    if "/" not in written:
        # A bare word is a function or a type. Only a known extension makes it a file.
        return posixpath.join(*nearby[:1], path) if suffix(path) in tree.suffixes else ""
    parent = path
    while parent := folder_of(parent):
        for folder in ("", *(f"{folder}/" for folder in nearby)):
            if folder + parent in tree.folders:
                return folder + path
        if len(matches := tree.ending_in(parent)) == 1:
            return matches[0] + path.removeprefix(parent)
    return "" if re.match(r"[\w-]+\.(?:com|org|net|io|dev)/", path) else path  # a module's path is not a folder


def _folders(path: str, tree: Tree) -> Iterator[str]:
    folder = path if path in tree.folders else folder_of(_stem(path) + ("/" if "*" in path else ""))
    while folder:
        yield folder
        folder = folder_of(folder)


def _globs(path: str, written: str, tree: Tree) -> list[str]:
    unknown = not tree.has(path) and not re.search(r"[.*?]", name_of(path))
    with suppress(BadInput):  # Then it was never a path.
        return clean_patterns([f"{path}/" if path in tree.folders or written.endswith("/") or unknown else path], "")
    return []
