"""Language: a new file in a language that the row does not name is a drift, and an edit to one is a warning."""

import re
from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property

from .. import languages
from ..change import FileChange
from ..contract import LANGUAGE
from ..places import place
from ..words import count
from . import wording
from .diff import MOST_READS, UNREAD, Diff, folder_of, name_of
from .verdicts import AxisVerdict, Finding, Level, finding, verdict, weighed

EXECUTABLE = "100755"
KIN = {"JavaScript": "TypeScript", "TypeScript": "JavaScript"}
ASSETS = {"static", "assets", "public", "templates"}
NO_CODE = re.compile(r"`?(?:markdown|yaml|json|toml|cue|html|css|sql|prose|docs|documentation)\b", re.IGNORECASE)
WEB = re.compile(r"(?<![\w.])(?:node(?:js)?|deno|react|vue|svelte|angular)\b", re.IGNORECASE)
HEDGE = re.compile(r"\b(?:mostly|mainly|primarily|prefer\w*|such as|e\.g|etc|whatever|or similar)\b", re.IGNORECASE)
ANY = re.compile(r"any(?:thing| language)?(?:$|[.,;]| (?:but|except|other than)\b)", re.IGNORECASE)
# In "Go, replacing the Python script", Python is on its way out.
LEAVING = re.compile(r"\b(?:replac(?:es|ing)|port of|(?:ported|rewritten|migrated) from)\b", re.IGNORECASE)
CONFINED = re.compile(r"(?:only (?:in|under)|(?:in|under) only) (`[^`]+`(?:(?:, | and | or )`[^`]+`)*)$")


@dataclass
class Row:
    allowed: list[str] = field(default_factory=list)
    banned: set[str] = field(default_factory=set)
    doubtful: set[str] = field(default_factory=set)  # ruled out, and then named again
    confined: dict[str, tuple[str, ...]] = field(default_factory=dict)  # "Python only in `scripts/`"
    anything: bool = False
    closed: bool = False  # What it does not name, it does not allow.

    def allows(self, language: str, path: str) -> bool:
        if language in self.confined:
            return path.startswith(self.confined[language])
        return language in self.allowed or (self.anything and language not in self.banned)


def read_row(text: str) -> Row:
    row, web = Row(anything=bool(ANY.match(text))), False
    for clause in wording.clauses(LEAVING.sub("not", text)):
        words = wording.CODE.sub(lambda code: " " if re.search(r"[/. ]", code[0]) else code[0][1:-1], clause.text)
        web |= not clause.denied and bool(WEB.search(words))
        for name in languages.named_in(words):
            if name in row.allowed:
                continue
            if clause.denied:
                row.banned.add(name)
            elif name in row.banned:
                row.doubtful.add(name)
            else:
                row.allowed.append(name)
                if folders := CONFINED.search(clause.text):
                    row.confined[name] = tuple(f"{f.strip('`/*')}/" for f in wording.CODE.findall(folders[1]))
    if web and KIN.keys().isdisjoint(row.allowed):  # A platform alone does not say which of the two.
        row.allowed += [name for name in KIN if name not in row.banned]
    left_open = wording.not_applicable(text) or HEDGE.search(wording.CODE.sub("", text))
    row.closed = bool(row.allowed or NO_CODE.match(text)) and not left_open
    return row


def judge(text: str, diff: Diff) -> AxisVerdict:
    row = read_row(text)
    files = Files(row, diff)
    if not (row.closed or row.allowed or row.anything or wording.not_applicable(text) or files.added):
        return verdict(LANGUAGE, "judgement", "The row names no language that can be told from a file.", files.remarks)
    reason = f"Every new source file is in {' or '.join(row.allowed)}" if row.allowed else "No source file is added"
    if row.anything:
        reason = "No new file is in a language that the row rules out"
    if edited := sum(remark.level == "warning" for remark in files.remarks):
        reason += f"; the change edits {count(edited, 'file')} in another language"
    return weighed(LANGUAGE, files.added, "conforms", f"{reason}.", files.remarks)


class Files:
    """The files of a change that are in a language the row does not allow."""

    def __init__(self, row: Row, diff: Diff):
        self.row, self.diff = row, diff
        self.added: list[Finding] = []
        self.remarks: list[Finding] = []
        gone = [file for file in diff.regular if file.status == "D" and place(file.path) != "fixture"]
        self._gone_blobs = Counter((file.old_blob, languages.suffix(file.path)) for file in gone)
        self._gone_names = Counter(name_of(file.path) for file in gone if languages.suffix(file.path))
        self._gone_kinds = Counter(languages.by_extension(file.path) for file in gone)
        self._new: list[tuple[FileChange, tuple[str, ...], int | None]] = []
        scripts = []
        for file in diff.regular:
            if file.status == "D" or languages.is_build_file(file.path):
                continue
            if found := languages.by_extension(file.path):
                self._judge(file, found, new=file.status != "M")
            elif (file.new_mode == EXECUTABLE or not languages.suffix(file.path)) and place(file.path) != "fixture":
                scripts.append(file)
        scripts.sort(key=lambda file: (file.status == "M", file.new_mode != EXECUTABLE))
        for file in scripts[:MOST_READS]:
            self._judge_script(file)
        for file, found, line in self._new:  # only now, when the plain moves have been counted
            self._judge_new(file, found, line)
        self.added += [finding(file, "warning", UNREAD) for file in scripts[MOST_READS:]]

    def _judge_script(self, file: FileChange) -> None:
        if not (program := languages.interpreter(self.diff.read(file.new_blob))):
            return
        found = languages.by_interpreter(program)
        if any(self.row.allows(name, file.path) for name in found):
            return
        # A script that is rewritten under its old name is new code in its language.
        new = file.status != "M" or found != self._script_languages(file.old_blob)
        if found:
            self._judge(file, found, new=new, line=1)
        elif new and not self.row.anything:
            self.added.append(finding(file, "warning", f"is a new script for {program}, whose language is unknown", 1))

    def _script_languages(self, blob: str) -> tuple[str, ...]:
        return languages.by_interpreter(languages.interpreter(self.diff.read(blob)))

    def _judge(self, file: FileChange, found: tuple[str, ...], *, new: bool, line: int | None = None) -> None:
        if any(self.row.allows(name, file.path) for name in found):
            return
        language = found[0]
        if place(file.path) == "fixture":
            self.remarks.append(finding(file, "note", f"is a {language} fixture", line))
        elif not new:
            self.remarks.append(finding(file, "warning", f"is an edit to existing {language}", line))
        elif self._was_moved(file):
            self.remarks.append(finding(file, "warning", f"is existing {language} that was moved", line))
        else:
            self._new.append((file, found, line))

    def _judge_new(self, file: FileChange, found: tuple[str, ...], line: int | None) -> None:
        level, why = self._weigh(file.path, found[0])
        if level == "error" and self._gone_kinds[found] > 0:
            self._gone_kinds[found] -= 1
            level, why = "warning", ", unless it is a deleted file under a new name"
        self.added.append(finding(file, level, f"is new {found[0]}{' by its shebang' if line else ''}{why}", line))

    def _was_moved(self, file: FileChange) -> bool:
        """Each deleted file accounts for one new file with its content, or else with its name."""
        content, name = (file.new_blob, languages.suffix(file.path)), name_of(file.path)
        if file.status != "A" or not (self._gone_blobs[content] > 0 or self._gone_names[name] > 0):
            return False
        self._gone_blobs[content] -= 1
        self._gone_names[name] -= 1
        self._gone_kinds[languages.by_extension(file.path)] -= 1
        return True

    def _weigh(self, path: str, language: str) -> tuple[Level, str]:
        row, where = self.row, place(path)
        if language in row.doubtful:
            return "warning", ", which the row both rules out and names"
        if where in ("vendored", "example"):
            return "warning", " in vendored code" if where == "vendored" else " in documentation or an example"
        if language in row.banned:
            return "error", ", which the row rules out"
        if not row.closed:
            return "warning", ", and the row does not say whether that is allowed"
        if name_of(path).startswith("."):
            return "warning", " in what seems to be a tool's configuration"
        helper = where != "product" or name_of(folder_of(path)) == "bin"
        if (language in languages.GLUE and (helper or "/" not in path)) or (
            helper and KIN.get(language) in row.allowed
        ):
            return "warning", " in a test" if where == "test" else " in a supporting script"
        if where == "test" and language in self._test_languages:
            return "warning", " in a test, as some existing tests are"
        if language == "JavaScript" and not ASSETS.isdisjoint(path.split("/")):
            return "warning", " among a site's assets"
        if language in row.confined:
            return "error", f" outside {', '.join(row.confined[language])}"
        return "error", f", and the row allows {', '.join(row.allowed) or 'no source code'}"

    @cached_property
    def _test_languages(self) -> set[str]:
        return {name for path in self.diff.before if place(path) == "test" for name in languages.by_extension(path)}
