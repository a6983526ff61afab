"""Runtime dependencies: what the manifests gained, against what the row allows."""

import re
from collections import defaultdict
from functools import cached_property

from ..contract import DEPENDENCIES
from ..places import place
from . import wording
from .diff import MOST_READS, folder_of, name_of
from .manifest import Entry
from .manifests import REQUIREMENTS, Changed, Manifests, format_of, is_shipped
from .verdicts import AxisVerdict, Finding, Level, finding, weighed

NOTHING_NEW = re.compile(
    r"^(?:none|nothing|unchanged|no$)\b|^only (?:the )?(?:stdlib|standard library|existing)"
    r"|^(?:\w+ )?(?:stdlib|standard library)$"
    r"|\b(?:no|zero) (?:(?:new|more|additional|extra|external|third-party|runtime) )*(?:dep|package|librar|module|tool)"
    r"|\b(?:stdlib|standard library|existing(?: ones| dependencies)?) only\b|\bnothing (?:else|new|more)|\bno other",
    re.IGNORECASE,
)
EXCEPTION = re.compile(r"^(?:except(?: for)?|beyond|besides|but|other than|apart from)\b", re.IGNORECASE)
LIST_ITEM = re.compile(
    r"`[^`]+`|@?\w[\w./-]*+(?:\[[\w,-]*+\])?(?: ?(?:[<>=~^!@]++ ?v?|v)?\d[\w.*]*+)?|[<>=!]+ ?\d[\w.*]*"
)
NOT_NAMES = re.compile(r"any|anything|whatever|minimal|few|some|yes|allowed|unrestricted|free|n/?a", re.IGNORECASE)
# Many projects list these in their one requirements.txt, and few products import them.
PYTHON_TOOLS = re.compile(
    r"(?:pytest|flake8|types|sphinx|mkdocs)(?:-.+)?|ruff|black|isort|mypy|pyright|pylint|tox|nox|coverage|hypothesis"
    r"|pre-commit|build|twine|wheel|bump(?:2?|-my-)version"
)
GO_BODY = re.compile(r"(?m)^(?:func|type|var|const)\b")
GO_IMPORT = re.compile(r'"([\w.~-]++/[\w./~-]{1,500}+)"')


class Row:
    def __init__(self, text: str):
        clauses = wording.clauses(text)
        self.affirmed, self.denied = wording.said(text, denied=False), wording.said(text, denied=True)
        self.closed = bool(NOTHING_NEW.search(text.strip("`_."))) or _is_list(text)
        # After "None new", a name is an exception only where it is said to be one.
        strict = bool(clauses and clauses[0].denied and self.closed)
        offers = [
            EXCEPTION.sub("", c.text) for c in clauses if not c.denied and (EXCEPTION.match(c.text) or not strict)
        ]
        # In a sentence, only what is in backticks is surely a name: `requests` is also a word.
        self.allowed = "\n".join(o if _is_list(o) else " ".join(wording.CODE.findall(o)) for o in offers)

    def weigh(self, name: str) -> tuple[Level, str]:
        names = {name, name_of(name), name.partition("/")[2]} - {""} if "." in name.partition("/")[0] else {name}
        allowed, affirmed, denied = (
            any(wording.mentions(text, spelling) for spelling in names)
            for text in (self.allowed, self.affirmed, self.denied)
        )
        if allowed and not denied:
            return "note", "which the row allows"
        if affirmed:
            return "warning", "which the row mentions without plainly allowing it"
        if denied or self.closed:
            return "error", "which the row does not allow"
        return "warning", "and the row does not say whether that is allowed"


def _is_list(text: str) -> bool:
    bare = re.sub(r"(?i)\([^()]*\)|^(?:only|just|add)\b|\bonly\b", "", text).strip(" .")
    items = [item.strip() for item in re.split(r"[,;+]|\band\b", wording.CODE.sub("`x`", bare)) if item.strip()]
    return bool(items) and all(LIST_ITEM.fullmatch(item) and not NOT_NAMES.fullmatch(item) for item in items)


def judge(text: str, manifests: Manifests) -> AxisVerdict:
    row = Row(text)
    additions = Additions(row, manifests)
    found = [*manifests.unreadable, *manifests.unsupported]
    for changed in manifests.changed:
        found += additions.of(changed)
    if additions.allowed:
        return weighed(DEPENDENCIES, found, "conforms", "The row allows every runtime dependency that is added.")
    if row.closed or wording.not_applicable(text):
        return weighed(DEPENDENCIES, found, "conforms", "No manifest gains a runtime dependency.")
    reason = "No manifest gains a runtime dependency, but the row is prose that may ask for more."
    return weighed(DEPENDENCIES, found, "judgement", reason)


class Additions:
    def __init__(self, row: Row, manifests: Manifests):
        self.row, self.manifests = row, manifests
        self.allowed = 0
        self._importers: dict[str, dict[str, set[str]]] = {}
        self._known: dict[str, tuple[set[str], dict[str, list[str]]]] = {}
        # A new direct dependency, or a new version of one, explains what comes along with it.
        self._moved = {
            changed.ecosystem
            for changed in manifests.changed
            if _direct(changed.new.dependencies) - _direct(changed.old.dependencies)
        }

    def of(self, changed: Changed) -> list[Finding]:
        had: dict[str, set[str]] = defaultdict(set)
        for entry in changed.old.dependencies:
            had[entry.name].add(entry.kind)
        found = []
        for entry in changed.new.dependencies:
            if not had[entry.name] & {entry.kind, "runtime"}:
                level, message = self._weigh(changed, entry, was_indirect="indirect" in had[entry.name])
                found.append(finding(changed.file, level, message, self.manifests.line(changed.file, entry)))
                had[entry.name].add(entry.kind)
        return found

    def _weigh(self, changed: Changed, entry: Entry, *, was_indirect: bool) -> tuple[Level, str]:
        name, path = entry.name, changed.file.path
        if entry.kind == "development":
            return "note", f"adds the development dependency {name}"
        if entry.kind == "unclear":
            return "warning", f"takes runtime dependencies from {name}"
        importers = self._go_importers(changed).get(name) if changed.ecosystem == "Go" else None
        if entry.kind == "indirect" and importers and "product" in importers:
            entry = entry._replace(kind="runtime")  # `go get` writes "indirect" until someone tidies.
        if entry.kind == "indirect" and changed.ecosystem in self._moved:
            return "note", f"records {name}, which another dependency or package needs"
        if entry.kind == "local" or name in self._context(changed.ecosystem)[0]:
            return "note", f"adds {name}, which is a part of this repository"
        users = self._context(changed.ecosystem)[1].get(name, [])
        # A manifest that was moved, split or converted brings its dependencies along.
        if same := [user for user in users if folder_of(user) == folder_of(path) or self._lost(user, name)]:
            return "note", f"adds {name}, which {same[0]} had already"
        if importers == {"tests"}:
            return "note", f"adds {name}, which only tests and tools import"
        level, why = self.row.weigh(name)
        self.allowed += level == "note"
        if level == "error" and not wording.mentions(self.row.denied, name):
            if entry.kind == "indirect":
                return "warning", f"records {name} as indirect, though no direct dependency changed"
            if users or was_indirect:
                return "warning", f"adds {name}, which so far only {users[0] if users else 'a dependency'} needed"
            if folder_of(path) in self.manifests.obscure:
                return "warning", f"adds {name}, which a manifest that we cannot read may have had already"
            if format_of(path) is REQUIREMENTS and PYTHON_TOOLS.fullmatch(name):
                return "warning", f"adds {name}, which is usually a development tool"
            if place(path) == "tooling":
                return "warning", f"adds {name} to what seems to be a development tool"
        return level, f"adds the runtime dependency {name}, {why}"

    def _context(self, ecosystem: str) -> tuple[set[str], dict[str, list[str]]]:
        """The repository's own packages, and the manifests that had each runtime dependency before."""
        if ecosystem not in self._known:
            earlier = self.manifests.earlier(ecosystem)
            own = {manifest.name for manifest in earlier.values()}
            own |= {changed.new.name for changed in self.manifests.changed if changed.ecosystem == ecosystem}
            users = defaultdict(list)
            for path, manifest in earlier.items():
                for entry in manifest.dependencies:
                    if entry.kind == "runtime":
                        users[entry.name].append(path)
            self._known[ecosystem] = own, users
        return self._known[ecosystem]

    def _lost(self, path: str, name: str) -> bool:
        return name not in self.manifests.at(path, self.manifests.diff.after).names

    def _go_importers(self, changed: Changed) -> dict[str, set[str]]:
        """For each module, whether tests or the product import it. go.mod does not say, so the changed files must."""
        if changed.file.path not in self._importers:
            found = self._importers[changed.file.path] = defaultdict(set)
            modules = {entry.name for entry in changed.new.dependencies}
            for imported, importer in self._go_imports:
                while imported and imported not in modules:
                    imported = folder_of(imported)
                found[imported].add(importer)
        return self._importers[changed.file.path]

    @cached_property
    def _go_imports(self) -> set[tuple[str, str]]:
        diff = self.manifests.diff
        files = [file for file in diff.regular if file.path.endswith(".go") and file.status != "D"]
        files = [file for file in files if place(file.path) != "vendored"]
        found = set()
        for file in files if len(files) <= MOST_READS else []:
            head = GO_BODY.split(diff.read(file.new_blob).decode(errors="replace"), maxsplit=1)[0]
            importer = "product" if is_shipped(file.path) and "//go:build tools" not in head else "tests"
            found |= {(re.sub(r"\.v\d+\b", "", path), importer) for path in GO_IMPORT.findall(head)}
        return found


def _direct(entries: list[Entry]) -> set[tuple[str, str]]:
    return {(entry.name, entry.detail) for entry in entries if entry.kind != "indirect"}
