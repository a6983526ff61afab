"""A dispatch prompt taken apart: upstream's form or ours, bare, quoted or in a code fence."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import takewhile
from typing import NamedTuple

from orchestration.rules.boundary import spelt_out
from orchestration.rules.contract import SCOPING, THE_BOUNDARY

from . import ansi, markup
from .contract_faults import contract_in
from .contract_table import FoundContract
from .prompts import FROZEN, ROLES

ROLE_NAMES = {name: role for role, names in ROLES.items() for name in (role, *names)}
GREETING = re.compile(rf"You are (?:the )?({'|'.join(ROLE_NAMES)})\b", re.IGNORECASE)
PROJECT = re.compile(r"\bProject: *(\S+)", re.IGNORECASE)
LABELS = "issue|branch|tier[ -]?3(?: skills?)?|project|contract|boundary|forbidden|submit|verify"
LABELLED = re.compile(rf"(\*\*|__|)({LABELS})(?: \(in (.{{1,4096}}?)\))?(?::\1|\1:)(.*)", re.IGNORECASE)
TERMS = ("Boundary:", "Forbidden:", "Verify", "Screenshots", "Submit:")
LOAD = re.compile(r"\**Load\b[:*]* (.*)", re.IGNORECASE)
WRITE = re.compile(r"(?<![\w-])write(?![\w-])")
ISSUE_COMMAND = re.compile(r"\b(gh|cyclegate) issue view\b([^`]*)")
ISSUE_ELSEWHERE = re.compile(r"(?:#|/issues/|^)(\d+)\b")


class Part(NamedTuple):
    line: int
    text: str


class Verify(NamedTuple):
    directory: str
    command: str


@dataclass
class Prompt:
    line: int
    role: str = ""  # coordinator, writer or reviewer
    parts: dict[str, Part] = field(default_factory=dict)  # by label: load, issue, branch, tier, …
    repeated: list[tuple[str, Part]] = field(default_factory=list)
    checks: list[Verify] = field(default_factory=list)
    contract: FoundContract | None = None
    prose: list[Part] = field(default_factory=list)  # every line that is no part of the form

    def text(self, label: str) -> str:
        return self.parts[label].text if label in self.parts else ""

    @property
    def branch(self) -> str:
        word = next(iter(self.text("branch").split()), "").removesuffix(".")
        bold = re.fullmatch(r"\*\*(.+)\*\*", word)
        return (bold[1] if bold else word).strip("`")

    @property
    def issue(self) -> str:
        """The id that the Issue line points at."""
        text = self.text("issue")
        if command := ISSUE_COMMAND.search(text):
            words = command[2].split()
            # Each of the options that may come first takes a value.
            operands = (w for before, w in zip(["", *words], words, strict=False) if not _is_option(before, w))
            return next(operands, "").lstrip("#").rstrip("/").rpartition("/")[2]
        return found[1] if (found := ISSUE_ELSEWHERE.search(text)) else ""


def _is_option(before: str, word: str) -> bool:
    return word.startswith("-") or before in ("--json", "--repo", "-R", "--jq", "-q", "--template", "-t")


def read_prompts(text: str) -> list[Prompt]:
    """Each prompt of a text. Where nothing says "You are …", the whole text is one prompt without a role."""
    lines = list(markup.read_lines(ansi.ESCAPE.sub("", text)))  # It may have been copied from a terminal.
    if all(markup.QUOTE.match(line.text) for line in lines if line.text.strip()):
        lines = list(markup.read_lines("\n".join(markup.unquoted(line.text) for line in lines)))
    starts = [index for index, line in enumerate(lines) if _greeting(line.text)] or [0]
    if not lines[starts[0]].fenced:
        starts[0] = 0  # An agent would be handed what stands above, too.
    return [_read(lines[start:end]) for start, end in zip(starts, [*starts[1:], len(lines)], strict=True)]


def _greeting(line: str) -> re.Match[str] | None:
    return GREETING.match(markup.plain(markup.unquoted(line)[:200]))


def _bare(line: str) -> str:
    return markup.unbulleted(markup.unquoted(line)).strip()


def _read(lines: list[markup.Line]) -> Prompt:
    prompt = Prompt(lines[0].number)
    lines = lines[:1] + list(takewhile(lambda line: line.text.strip() not in FROZEN, lines[1:]))  # That is the brief's.
    # A fenced prompt ends with its fence. Its contract and its terms may still stand below.
    fenced = lines[0].fenced and _greeting(lines[0].text)
    end = next((line.number for line in lines if fenced and not line.fenced), lines[-1].number + 1)
    submit = max((line.number for line in lines if line.text.startswith("Submit:")), default=0)
    rest: dict[int, str] = {}
    continued: dict[int, list[str]] = defaultdict(list)  # further lines of each verify command
    skills: list[str] = []
    label = ""
    for number, text, _ in lines:
        bare = _bare(text)
        labelled = LABELLED.fullmatch(bare) if number < end or text.startswith(TERMS) else None
        if label == "verify" and number < submit and not text.startswith(("Verify:", "Verify (in ")):
            continued[len(prompt.checks) - 1].append(text)
        elif label == "tier" and bare and not labelled and (text[0].isspace() or markup.BULLET.match(text)):
            skills.append(bare)
        elif greeting := _greeting(text):
            prompt.line, prompt.role, label = number, ROLE_NAMES[greeting[1].lower()], ""
            _read_greeting(prompt, Part(number, markup.plain(bare)))
        elif labelled:
            label = "tier" if labelled[2].lower().startswith("tier") else labelled[2].lower()
            _keep(prompt, label, Part(number, labelled[4].strip()), labelled[3] or "")
        elif (load := LOAD.fullmatch(bare)) and "load" not in prompt.parts and number < end:
            prompt.parts["load"], label = Part(number, load[1]), ""
        else:
            rest[number], label = text, ""
    for index, more in continued.items():
        directory, command = prompt.checks[index]
        prompt.checks[index] = Verify(directory, "\n".join([command, *more]))
    if skills:
        prompt.parts["tier"] = Part(prompt.parts["tier"].line, " ".join([prompt.text("tier"), *skills]))
    _read_rest(prompt, rest, end)
    return prompt


def _read_greeting(prompt: Prompt, greeting: Part) -> None:
    if project := PROJECT.search(greeting.text):
        prompt.parts["project"] = Part(greeting.line, project[1].rstrip(".,"))
    if more := greeting.text[project.end() if project else 0 :].strip():
        prompt.prose.append(Part(greeting.line, more))


def _keep(prompt: Prompt, label: str, part: Part, directory: str) -> None:
    if label == "verify":
        prompt.checks.append(Verify(directory, part.text))
    elif label in prompt.parts:
        prompt.repeated.append((label, part))
    else:
        prompt.parts[label] = part


def _read_rest(prompt: Prompt, rest: dict[int, str], end: int) -> None:
    first = min(rest, default=1)
    contract = contract_in("\n".join(rest.get(number, "") for number in range(first, max(rest, default=0) + 1)))
    rows = range(0)
    if contract:
        contract.line += first - 1
        contract.lines = {axis: line + first - 1 for axis, line in contract.lines.items()}
        contract.repeated = [(axis, line + first - 1) for axis, line in contract.repeated]
        last = max(*contract.lines.values(), *(line for _, line in contract.repeated), 0)
        while (following := rest.get(last + 1, "")).strip() and ("|" in following or following[0].isspace()):
            last += 1
        prompt.contract, rows = contract, range(contract.line, last + 1)
    prompt.prose += [
        Part(number, markup.unquoted(text).strip())
        for number, text in rest.items()
        if number < end and number not in rows and text.strip() and not markup.FENCE.fullmatch(text)
    ]


class Pasted(NamedTuple):
    """Empty where the text does not say."""

    role: str
    project: str
    cycle: str
    branch: str
    contract: dict[str, str]
    boundary: list[str]
    forbidden: list[str]
    checks: list[Verify]
    skills: list[str]  # beside the write skill


def read_pasted(text: str) -> Pasted:
    """What a prompt, or a contract alone, says. Of several prompts the writer's is read, which says the most."""
    prompt = min(read_prompts(text), key=lambda prompt: prompt.role != "writer")
    contract = prompt.contract or contract_in(text)
    rows = dict(contract.rows) if contract else {}
    boundary, forbidden = (_patterns(prompt.text(label)) for label in ("boundary", "forbidden"))
    if boundary and rows.get(SCOPING) == spelt_out(boundary):
        rows[SCOPING] = THE_BOUNDARY
    return Pasted(
        prompt.role,
        prompt.text("project"),
        prompt.issue or (prompt.branch.removeprefix("cycle/") if prompt.branch.startswith("cycle/") else ""),
        prompt.branch,
        rows,
        boundary,
        forbidden,
        [Verify(directory, _unticked(command.strip())) for directory, command in prompt.checks],
        [skill for skill in _patterns(prompt.text("tier")) if not WRITE.search(skill)],
    )


def _patterns(text: str) -> list[str]:
    return [_unticked(part.strip()) for part in text.split(",") if part.strip()]


def _unticked(text: str) -> str:
    return text[1:-1] if re.fullmatch(r"`[^`]+`", text) else text
